"""Robustness against the obfuscation of copied code."""

import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import astvec
from tests.support.files import ROOT, write_files

ORIGINAL = (ROOT / "tests/cases/submissions/padded-copy/original.c").read_text()


@pytest.mark.parametrize(
    ("case", "unit", "members"),
    [
        ("padded-copy", "file", ["copy.c", "original.c"]),
        ("dead-statements", "file", ["copy.c", "original.c"]),
        ("ring-of-four", "file", [f"ring_{letter}.c" for letter in "abcd"]),
        ("submission-zip/subs", "folder", ["s1", "s2"]),
    ],
)
def test_obfuscated_copies_form_one_cluster(case, unit, members):
    report = astvec.find_clones(ROOT / "tests/cases/submissions" / case, unit=unit)
    assert [[Path(path).name for path in cluster["members"]] for cluster in report["clusters"]] == [
        members
    ]


@given(st.randoms(), st.booleans(), st.booleans())
@settings(max_examples=10)
def test_score_stays_high_with_dead_code_and_rewritten_loops(random, adds_dead_code, changes_loops):
    def append_dead_code(terminator):
        name = f"z{terminator.start()}"
        choices = ["", f"long {name};", f"int {name} = 3; {name} *= 2;"]
        return terminator[0] + random.choice(choices if adds_dead_code else [""])

    copy = re.sub(r";\n", append_dead_code, ORIGINAL)
    if changes_loops:
        copy = re.sub(r"for \((.*?);(.*?);(.*?)\) \{", r"\1; while (\2) { \3;", copy)
    with tempfile.TemporaryDirectory() as directory:
        write_files(Path(directory), {"a.c": ORIGINAL, "b.c": copy})
        (pair,) = astvec.find_clones(directory, unit="file")["groups"]
    assert pair["score"] > (0.4 if changes_loops else 0.85)
