"""The analysis of a text query."""

import pytest

from astvec.retrieval.description import parse_symbol


@pytest.mark.parametrize(
    ("text", "expected_parts"),
    [
        ("function utils.split", ["utils", "split"]),
        ("local function assert_arg", ["assert_arg"]),
        ("case class StatInfo", ["StatInfo"]),
        ("extension ConstraintView", ["ConstraintView"]),
        ("prepare(item:closure:)", ["prepare"]),
        ("function composition", []),
        ("object pool", []),
    ],
)
def test_declaration_is_a_symbol_and_a_phrase_is_not(text, expected_parts):
    assert parse_symbol(text) == expected_parts
