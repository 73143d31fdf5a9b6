"""The model card that `Model.save` writes."""

from dataclasses import replace

import yaml

import astvec
from tests.support.files import TESTS

SMALL_CLASSIFIER = TESTS / "stored/model-1"
SMALL_SIMILARITY_MODEL = TESTS / "stored/model-2"


def test_card_has_hub_metadata_and_training_results(classifier):
    _, metadata, body = (classifier / "README.md").read_text().split("---\n", 2)
    assert yaml.safe_load(metadata) == {
        "library_name": "astvec",
        "pipeline_tag": "text-classification",
        "language": ["code"],
        "tags": ["astvec", "code", "python"],
    }
    assert "| Classes | adding, counting, opening, printing, sorting |" in body
    assert "| Validation `accuracy` | 1.0000" in body
    assert astvec.load(classifier).digest in body


def test_card_escapes_class_names(tmp_path):
    classes = ["<b>", "a|b", "![x](y)", "line\nbreak", "plain"]
    astvec.Model(replace(astvec.load(SMALL_CLASSIFIER).saved, classes=classes)).save(tmp_path)
    expected = r"| Classes | \<b\>, a\|b, \!\[x\]\(y\), line\\nbreak, plain |"
    assert expected in (tmp_path / "README.md").read_text()


def test_save_replaces_generated_card_and_keeps_edited_one(tmp_path):
    card = tmp_path / "README.md"
    astvec.load(SMALL_CLASSIFIER).save(tmp_path)
    astvec.load(SMALL_SIMILARITY_MODEL).save(tmp_path)
    assert "feature-extraction" in card.read_text()
    card.write_text("My notes")
    astvec.load(SMALL_CLASSIFIER).save(tmp_path)
    assert card.read_text() == "My notes"
