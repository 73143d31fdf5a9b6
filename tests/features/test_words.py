"""The words that the subword text encoder reads, with their fields, roles and weights."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from astvec.features.programs import extract_programs
from astvec.features.statements import PreprocessingConfig
from astvec.features.subtokens import ProgramTexts
from astvec.features.words import Field, Role, count_words, split_documentation, split_prose
from astvec.syntax.batch import Source


def list_words(entries, field, role=Role.PLAIN):
    is_selected = (entries["field"] == field) & (entries["role"] == role)
    return {text.decode() for text in entries["text"][is_selected]}


@pytest.mark.parametrize(
    ("documentation", "expected_summary"),
    [
        ('"""Sort the rows. It is stable."""', "sort the rows"),
        ('r"""Sort the rows\n\n    It is stable\n"""', "sort the rows"),
        ("/**\n * Sort\n * the rows\n *\n * It is stable\n */", "sort the rows"),
        ("/**\n * Sort the rows\n * @param stable\n */", "sort the rows"),
        ("/// <summary>\n/// Sort the rows\n/// </summary>\n/// stable", "sort the rows"),
        ("/*! \\brief Sort the rows. It is stable. */", "sort the rows"),
        ("--- Sort the rows\n-- @param stable", "sort the rows"),
        ("/** @param stable */", ""),
    ],
)
def test_summary_is_the_first_sentence(documentation, expected_summary):
    summary, details = split_documentation(documentation)
    assert " ".join(split_prose(summary)) == expected_summary
    assert "stable" in split_prose(details)


def test_function_has_whole_words_in_each_field():
    code = "/// Serializes a transaction. Never panics.\nfn text_to_bytes(buffer: u8) { flush(); }"
    preprocessing = PreprocessingConfig(with_subtokens=True, tokenizer="subwords")
    entries = extract_programs([Source(code, "rust")], preprocessing).forest.subtoken_counts[0]
    assert list_words(entries, Field.NAME) == {"text", "to"}
    assert list_words(entries, Field.NAME, Role.TARGET) == {"bytes"}
    assert list_words(entries, Field.SUMMARY) == {"serializes", "a", "transaction"}
    assert list_words(entries, Field.DETAILS) == {"never", "panics"}
    assert list_words(entries, Field.BODY) >= {"buffer", "flush"}


def test_targets_are_next_to_a_preposition_of_their_own_text():
    texts = ["read bytes from text", "from text to", "cast to a big integer quickly"]
    counts = count_words(ProgramTexts.from_prose(texts))
    targets = [list_words(counts[row], Field.SUMMARY, Role.TARGET) for row in range(len(texts))]
    assert targets == [{"bytes"}, set(), {"a", "big", "integer"}]


def test_earlier_word_weighs_more():
    entries = count_words(ProgramTexts.from_prose(["width height"]))[0]
    weights = dict(entries[["text", "weight"]].tolist())
    assert weights[b"width"] > weights[b"height"]


@given(st.lists(st.text(), max_size=4))
def test_entries_do_not_depend_on_the_other_texts(texts):
    counts = count_words(ProgramTexts.from_prose(texts))
    assert len(counts) == len(texts)
    for row, text in enumerate(texts):
        expected = count_words(ProgramTexts.from_prose([text]))[0]
        assert np.sort(counts[row]).tolist() == np.sort(expected).tolist()
