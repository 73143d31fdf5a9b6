"""`astvec review` as an executable, which imports lazily and reads git in a worker process."""

import json
import os
import re
import subprocess
import sys

import pytest

import astvec
from tests.support.billing import NOTICES, TOTAL
from tests.support.repositories import change, commit
from tests.support.reviews import RENAMED_TOTAL


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_script(*arguments, **variables):
    command = [sys.executable, "-v", "-m", "astvec", "review", *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)


@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_script_reports_the_findings_of_the_api(tmp_path, start_method):
    commit(tmp_path, {"a.py": TOTAL, "b.py": NOTICES})
    change(tmp_path, {"c.py": RENAMED_TOTAL})
    result = run_script("--format", "json", "--fail-on-new", ASTVEC_START_METHOD=start_method)
    assert (result.returncode, json.loads(result.stdout)) == (1, astvec.review())


def test_script_reports_an_error_of_git_once(tmp_path):
    commit(tmp_path, {"a.py": TOTAL})
    result = run_script("--since", "missing")
    assert result.returncode == 2
    assert result.stderr.count("git knows no commit 'missing'") == 1


def test_review_without_a_new_function_imports_only_what_it_uses(tmp_path):
    commit(tmp_path, {"a.py": TOTAL, "b.py": NOTICES})
    change(tmp_path, {"a.py": f"# A comment.\n{TOTAL}"})
    result = run_script()
    modules = set(re.findall(r"^import '([\w.]+)'", result.stderr, re.MULTILINE))
    assert "astvec.changes.comparison" in modules
    assert modules.isdisjoint(
        ["astvec.model", "astvec.cli.train", "astvec.clones.families", "loky"]
    )
