"""Tests of finding source files, with and without git."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from astvec.sources.discovery import find_sources
from tests.support.billing import EXPORT, NOTICES, TOTAL
from tests.support.files import write_files
from tests.support.repositories import git

path_segments = st.sampled_from(["a", "b", "*", "**", "*.py", "x.py", "?"])
gitignore_rules = st.tuples(
    st.sampled_from(["", "!", "/", "!/"]),
    st.lists(path_segments, min_size=1, max_size=3).map("/".join),
    st.sampled_from(["", "/"]),
).map("".join)


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def list_source_paths(root="."):
    return [entry.path for entry in find_sources([root]) if not entry.skip_reason]


@pytest.mark.parametrize("is_repository", [True, False])
def test_negated_gitignore_rule_includes_directories(tmp_path, is_repository):
    files = {"a.py": "", "sub/deep/b.py": "", "sub/c.js": "", ".gitignore": "*\n!*/\n!*.py\n"}
    write_files(tmp_path, files)
    if is_repository:
        git("init")
    assert list_source_paths() == ["a.py", "sub/deep/b.py"]


@given(st.lists(gitignore_rules, max_size=4))
def test_gitignore_matching_agrees_with_git(tmp_path_factory, rules):
    root = tmp_path_factory.mktemp("tree")
    directories = "", "a/", "b/", "a/b/", "a/a/b/"
    files = {f"{directory}{stem}.py": "" for directory in directories for stem in "xy"}
    write_files(root, files | {".gitignore": "\n".join(rules)})
    paths_without_git = list_source_paths(root)
    git("init", root)
    assert paths_without_git == list_source_paths(root)


def test_repository_lists_tracked_and_unignored_files(scan, tmp_path):
    files = {"a.py": TOTAL, "forced.py": NOTICES, "deleted.py": EXPORT, ".gitignore": "f*.py\nout/"}
    write_files(tmp_path, files)
    git("init")
    git("add", "--force", ".")
    git("commit", "--message", "Add files")
    git("worktree", "add", "trees/other")
    (tmp_path / "deleted.py").unlink()

    report = scan({"untracked.py": "x = 1", "fresh.py": TOTAL, "out/a.py": "y = 1"})
    assert list_source_paths() == ["a.py", "forced.py", "untracked.py"]
    assert report["groups"] == []
    (skipped,) = report["skipped"]
    assert skipped["path"] == "trees/other"
    assert "another repository" in skipped["reason"]

    # An explicit path overrides the ignore rules and the repository boundary.
    assert list_source_paths("out") == ["out/a.py"]
    assert "trees/other/deleted.py" in list_source_paths("trees/other")


def test_commands_in_repository_config_are_not_executed(tmp_path):
    write_files(tmp_path, {"a.py": TOTAL, ".gitattributes": "* filter=custom"})
    git("init")
    git("add", ".")
    for key in ("core.fsmonitor", "filter.custom.clean", "core.pager"):
        git("config", key, "touch executed; true")
    assert list_source_paths() == ["a.py"]
    assert not (tmp_path / "executed").exists()
