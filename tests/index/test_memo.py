"""The reuse of results between scans."""

import json
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from astvec.clones import report_builder, semantic
from astvec.matching import pair_classifier
from tests.support.billing import EXPORT, NOTICES, TOTAL, with_steps
from tests.support.helpers import IS_RECORD, TRUNCATE, TRUNCATE_LABEL

FILES = {
    "b.py": TOTAL + with_steps(EXPORT),
    "c.py": TOTAL.replace("0.95", "0.5") + with_steps(NOTICES),
    "d.py": NOTICES.replace("(", "(1, ", 3).replace("(1, ", "(", 1),
    "text.js": TRUNCATE + IS_RECORD,
    "cart.js": TRUNCATE_LABEL + IS_RECORD,
}

SCAN_WITH_WORKERS = """
from astvec.cli.main import run_script
from astvec.clones import detector, report_builder

detector._MIN_PARALLEL_FUNCTION_COUNT = report_builder._MIN_PARALLEL_DIFF_COUNT = 1
run_script()
"""


@pytest.fixture
def call_counts(monkeypatch):
    """Count the calls of the functions whose results a scan stores."""
    counts = Counter()

    def count_calls(module, name):
        function = getattr(module, name)
        monkeypatch.setattr(
            module, name, lambda *arguments: counts.update([name]) or function(*arguments)
        )

    count_calls(report_builder, "find_differing_lines")
    count_calls(pair_classifier, "compute_pair_features")
    count_calls(semantic, "find_nearest_pairs")
    return counts


def test_unrelated_change_recomputes_no_result(scan, call_counts):
    groups = scan(FILES)["groups"]
    assert len(call_counts) == 3
    call_counts.clear()
    assert scan({"a.py": "LIMITS = [1, 2, 3]\n"})["groups"] == groups  # it shifts all tokens
    assert not call_counts


def test_results_of_worker_processes_are_equal_and_stored(scan, call_counts):
    expected = scan(FILES, "--no-cache")
    command = [sys.executable, "-c", SCAN_WITH_WORKERS, "clones", ".", "--format", "json"]
    assert json.loads(subprocess.check_output(command)) == expected
    call_counts.clear()
    assert scan({}) == expected
    assert not call_counts


def test_scan_without_cache_reuses_no_result(scan, call_counts):
    scan(FILES)
    call_counts.clear()
    scan({}, "--no-cache")
    assert len(call_counts) == 3


def test_equal_helpers_are_classified_once(scan, call_counts):
    report = scan(dict.fromkeys(("a.js", "b.js"), IS_RECORD), "--no-semantic", "--no-cache")
    assert len(report["groups"]) == call_counts["compute_pair_features"] == 1


def test_edited_comment_changes_the_neighbors(scan):
    comment = "/** " + "Parse the HTTP cookie header of a request. " * 9 + "*/\n"
    files = {"text.js": comment + TRUNCATE, "other.js": IS_RECORD}
    kind_counts = []
    for first_line in (comment, "/** Draw a sprite's pixels on the canvas. */\n", comment):
        report = scan(files | {"cart.js": first_line + TRUNCATE_LABEL})
        assert report == scan({}, "--no-cache")
        kind_counts.append(report["summary"]["kinds"]["semantic"])
    assert kind_counts == [1, 0, 1]


@pytest.mark.parametrize("seed", range(3))
def test_report_equals_that_of_a_fresh_scan_after_random_changes(scan, tmp_path, seed):
    rng = np.random.default_rng(seed)
    files = dict(FILES)
    scan(files)
    for _ in range(5):
        path, action = rng.choice(list(files)), rng.choice(["shift", "edit", "copy", "move"])
        if action == "shift":
            files[path] = "\n" + files[path]
        elif action == "edit":
            files[path] = files[path].replace(rng.choice([" = ", "return "]), " x = -", 1)
        else:
            files[f"{rng.choice(['a', 'scripts', 'utils'])}/{path}"] = files[path]
        if action == "move":
            del files[path]
            (tmp_path / path).unlink()
        assert scan(files) == scan({}, "--no-cache")
