from dataclasses import replace

import numpy as np
import pytest

from astvec.features.programs import extract_programs
from astvec.network.serialization import load_model
from astvec.syntax.batch import Source
from tests.support.files import TESTS

pytest.importorskip("torch")

from recipes import finetune_tree_encoder


def test_finetuning_keeps_the_text_encoder(
    run_recipe,
    data_directory,
    corpus_directory,
    repositories_directory,
    work_directory,
    bundled_model,
    monkeypatch,
):
    schedule = replace(finetune_tree_encoder.SCHEDULE, epochs=1, steps=2, batch_size=24)
    monkeypatch.setattr(finetune_tree_encoder, "SCHEDULE", schedule)
    directories = data_directory, corpus_directory, repositories_directory, work_directory
    model = load_model(run_recipe(finetune_tree_encoder, *directories))
    assert model.training["operand_tuning"]["steps"] == 2
    weights, bundled_weights = model.encoder.weights, bundled_model.encoder.weights
    assert weights.keys() == bundled_weights.keys()
    assert np.array_equal(weights["words/embedding"], bundled_weights["words/embedding"])


def test_reversed_comparison_starts_as_its_mirror_image():
    base = load_model(TESTS / "stored/model-2").encoder
    base = replace(base, architecture=replace(base.architecture, hide_names=True))
    encoder = finetune_tree_encoder.add_operand_order(base)
    expressions = "b < a", "a > b", "b - a", "a - b"
    sources = [Source(f"def f(a, b):\n    return {code}", "python") for code in expressions]
    vectors = encoder.encode(extract_programs(sources, encoder.preprocessing).forest)
    np.testing.assert_allclose(vectors[0], vectors[1], atol=1e-4)
    assert not np.allclose(vectors[2], vectors[3], atol=1e-4)
