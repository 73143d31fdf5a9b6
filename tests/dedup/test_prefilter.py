"""Tests of the lexical prefilter of `astvec dedup`."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from astvec.dedup import deduplicator, sketches
from astvec.dedup.prefilter import LexicalTable, select_candidate_rows, sketch_lexically
from astvec.sources.source_file import SourceEntry
from tests.support.billing import EXPORT, NOTICES, TOTAL
from tests.support.files import write_jsonl
from tests.support.samples import SAMPLES, disguise_sample, prefixes


def sketch_sources(sources, language="python"):
    entries = [SourceEntry("table", language, code=source) for source in sources]
    return LexicalTable.deserialize([memoryview(sketch_lexically(entries)[1])])[0]


def select_sources(sources, language="python"):
    """Return which `sources` are selected, after an empty row, since row 0 always is."""
    table = sketch_sources(["", *sources], language)
    return select_candidate_rows(table, 0, deduplicator.DEFAULT_THRESHOLD)[1:].tolist()


def test_only_rows_with_a_candidate_are_parsed(cli, tmp_path, monkeypatch):
    parsed_ids = []

    def record_rows(shard):
        parsed_ids.extend(entry.id for entry in shard)
        return sketches.sketch_rows(shard)

    monkeypatch.setattr(deduplicator, "MIN_PREFILTER_ROW_COUNT", 1)
    monkeypatch.setattr(deduplicator, "sketch_rows", record_rows)
    edited = TOTAL.replace("    tax =", "    check(subtotal)\n    tax =")
    rows = [{"code": code} for code in (TOTAL, NOTICES, EXPORT, edited, "# comment")]
    table = write_jsonl(tmp_path / "table.jsonl", rows)
    result = cli("dedup", table, "--language", "python", "-o", "output.csv")
    assert parsed_ids == ["0", "3", "4"]
    assert "kept 4 of 5 rows; copies: 1 near-miss; 1 kept unread" in result.err


@pytest.mark.parametrize("language", SAMPLES)
@given(prefixes, st.randoms())
@settings(max_examples=3)
def test_renaming_and_comments_preserve_skeleton_hash(language, prefix, rng):
    table = sketch_sources([SAMPLES[language], disguise_sample(language, prefix, rng)], language)
    assert table.skeleton_hash[0] == table.skeleton_hash[1]


def test_edited_copy_of_frequent_row_is_selected():
    edited = TOTAL.replace("    tax =", "    check(subtotal)\n    tax =")
    assert select_sources([*[TOTAL] * 50, NOTICES, edited]) == [*[True] * 50, False, True]


def test_short_row_with_inserted_statement_is_selected():
    source = "public Zone setOffset(int n) {{ getRules().setOffset(n); {} return this; }}"
    sources = [source.format(""), source.format("int spare = 42;")]
    assert select_sources(sources, "java") == [True, True]


def test_lifetimes_are_not_strings():
    source = "fn {0}<'a>({1}: &'a Path, b: &'a Path) -> Option<&'a Path> {{ {1}.join(b) }}"
    table = sketch_sources([source.format("f", "x"), source.format("g", "y")], "rust")
    assert table.skeleton_hash[0] == table.skeleton_hash[1]


@given(st.lists(st.text("ab.(\"'`#/*\\{\n -", max_size=30), min_size=1, max_size=4))
@settings(max_examples=50)
def test_sketch_is_independent_of_other_rows(sources):
    for language in ("python", "c"):
        together = sketch_sources(sources, language)
        alone = sketch_sources(sources[-1:], language)
        assert together.skeleton_hash[-1] == alone.skeleton_hash[0]
        assert together.feature_bits[-1].tolist() == alone.feature_bits[0].tolist()
