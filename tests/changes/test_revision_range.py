"""The change that a git hook, or a run of pre-commit, reviews."""

import sys
from pathlib import Path

import pytest

from tests.support.billing import EXPORT, NOTICES, TOTAL
from tests.support.repositories import change, commit, commit_on_branch, git

GATE = f'"{Path(sys.executable).as_posix()}" -m astvec review --staged --fail-on-new --no-semantic'


def install_hook(root, name, command):
    change(root, {f".git/hooks/{name}": f"#!/bin/sh\n{command}\n"})
    (root / ".git/hooks" / name).chmod(0o755)


@pytest.mark.parametrize("directory", [".", "backend"])
@pytest.mark.parametrize("selection", ["--all", "backend/b.py"])
def test_hook_reads_the_temporary_index_of_a_commit(cli, tmp_path, directory, selection):
    commit(tmp_path, {"backend/a.py": TOTAL, "backend/b.py": EXPORT})
    install_hook(tmp_path, "pre-commit", f"cd {directory} && {GATE}")
    change(tmp_path, {"backend/b.py": EXPORT + TOTAL})
    with pytest.raises(AssertionError, match="invoice_total repeats"):
        git("commit", "--message", "Copy", selection)


def test_index_of_another_repository_is_ignored(list_blocked_paths, set_variables, tmp_path):
    commit(tmp_path, {"a.py": TOTAL})
    commit(tmp_path / "inner", {"a.py": TOTAL})
    change(tmp_path, {"inner/b.py": TOTAL})
    git("add", "b.py", cwd="inner")
    set_variables(GIT_INDEX_FILE=tmp_path / ".git/index")
    assert list_blocked_paths("--staged", "inner") == ["inner/b.py"]


def test_pre_merge_commit_hook_accepts_incoming_code(cli, tmp_path):
    commit(tmp_path, {"a.py": TOTAL})
    commit_on_branch(tmp_path, "side", "main", {"b.py": TOTAL})
    git("switch", "main")
    install_hook(tmp_path, "pre-merge-commit", GATE)
    git("merge", "--no-ff", "--no-edit", "side")


def test_from_ref_and_to_ref_select_the_commits(list_blocked_paths, set_variables, tmp_path):
    commit(tmp_path, {"a.py": TOTAL + EXPORT})
    commit_on_branch(tmp_path, "side", "main", {"b.py": TOTAL})
    git("switch", "main")
    change(tmp_path, {"untracked.py": EXPORT})
    set_variables(PRE_COMMIT=1, PRE_COMMIT_FROM_REF="main", PRE_COMMIT_TO_REF="side")
    assert list_blocked_paths("--staged") == ["b.py"]


def test_unknown_from_ref_is_an_error(cli, set_variables, tmp_path):
    commit(tmp_path, {"a.py": TOTAL})
    set_variables(PRE_COMMIT=1, PRE_COMMIT_FROM_REF="gone", PRE_COMMIT_TO_REF="HEAD")
    assert cli("review", "--staged").failed_with("no commit 'gone'")


def test_push_accepts_code_merged_from_the_default_branch(
    list_blocked_paths, set_variables, tmp_path
):
    commit(tmp_path, {"a.py": TOTAL + EXPORT})
    pushed = commit_on_branch(tmp_path, "side", "main", {"notices.py": NOTICES})
    upstream = commit_on_branch(tmp_path, "upstream", "main", {"upstream.py": TOTAL})
    git("update-ref", "refs/remotes/origin/main", upstream)
    git("switch", "side")
    git("merge", "--no-edit", upstream)
    commit(tmp_path, {"side.py": EXPORT})
    set_variables(
        PRE_COMMIT_FROM_REF=pushed, PRE_COMMIT_TO_REF="HEAD", PRE_COMMIT_REMOTE_NAME="origin"
    )
    assert list_blocked_paths("--staged") == ["side.py"]


def test_all_files_reviews_the_branch_or_the_last_commit(
    list_blocked_paths, set_variables, tmp_path
):
    commit(tmp_path, {"a.py": TOTAL + EXPORT})
    commit(tmp_path, {"b.py": TOTAL})
    commit(tmp_path, {"c.py": EXPORT})
    assert list_blocked_paths("--staged") == []
    set_variables(PRE_COMMIT=1)
    assert list_blocked_paths("--staged") == ["c.py"]
    git("update-ref", "refs/remotes/origin/main", "HEAD~2")
    assert list_blocked_paths("--staged") == ["b.py", "c.py"]
    git("update-ref", "-d", "refs/remotes/origin/main")
    set_variables(PRE_COMMIT_REMOTE_NAME="origin")  # as in the first push
    assert len(list_blocked_paths("--staged")) == 2
    set_variables(GIT_INDEX_FILE=".git/index")  # as in `git commit --amend`
    assert list_blocked_paths("--staged") == []
