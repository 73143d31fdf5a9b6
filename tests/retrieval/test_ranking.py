"""Tests of the rank penalties for tests and closures."""

from pathlib import Path

import pytest

import astvec
from tests.support.billing import TOTAL, with_steps
from tests.support.files import write_files

PARSE_DURATION = """\
def parse_duration(text):
    hours, minutes = text.split(':')
    return timedelta(hours, minutes)
"""
RETRY_DECORATOR = """\
def retrying(action):
    def retry_action(*args):
        for attempt in range(3):
            with suppress(OSError):
                return action(*args)
    return retry_action
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"a_test.py": PARSE_DURATION, "b.py": PARSE_DURATION, "c.py": RETRY_DECORATOR}
    return write_files(tmp_path, files)


def test_test_code_ranks_below_production_code(project):
    assert astvec.search("parse a duration", ["."])[0]["path"] == "b.py"


def test_closure_ranks_below_enclosing_function(project):
    assert astvec.search("retry an action for three attempts", ["."])[0]["name"] == "retrying"


@pytest.mark.parametrize(
    ("query", "is_penalized"), [("latest invoice total", True), ("test the invoice total", False)]
)
def test_only_whole_word_test_disables_test_penalty(tmp_path, query, is_penalized):
    write_files(tmp_path, {"a.py": TOTAL, "test_a.py": TOTAL})
    scores = {
        Path(hit["path"]).name: hit["score"] for hit in reversed(astvec.search(query, tmp_path))
    }
    assert (scores["a.py"] > 2 * scores["test_a.py"]) == is_penalized


def test_code_score_is_lowered_for_other_parameters_but_not_for_a_copy(tmp_path):
    rewrite = with_steps(TOTAL)
    variants = {
        "copy.py": TOTAL,
        "same.py": rewrite,
        "more.py": rewrite.replace("):", ", log):", 1),
    }
    write_files(tmp_path, variants)
    scores = {Path(hit["path"]).name: hit["score"] for hit in astvec.search(TOTAL, tmp_path)}
    similarities = astvec.load().compare([TOTAL], list(variants.values()), language="python")[0]
    copy, same, more = [scores[name] for name in variants] / similarities
    assert (copy, same) == pytest.approx((1, 1), abs=0.02)
    assert more < 0.95
