"""Reading a changeset from git, without side effects on the repository."""

import os

import pytest

import astvec
from tests.support.billing import EXPORT, NOTICES, TOTAL
from tests.support.repositories import change, commit, git, summarize_findings

EXPECTED_FINDINGS = [("copy!", "b.py:invoice_total", "a.py:invoice_total")]


@pytest.fixture
def list_findings(cli, tmp_path):
    """Commit `a.py`, and return a function that reviews with the given options."""
    commit(tmp_path, {"a.py": TOTAL + NOTICES})
    return lambda *options: summarize_findings(cli("review", "--format", "json", *options).json)


def test_since_compares_with_the_merge_base(list_findings, tmp_path):
    git("switch", "--create", "work")
    commit(tmp_path, {"b.py": TOTAL})
    git("switch", "main")
    commit(tmp_path, {"b.py": TOTAL + EXPORT})
    git("switch", "work")
    assert (list_findings(), list_findings("--since", "main")) == ([], EXPECTED_FINDINGS)


def test_staged_reads_the_index_and_not_the_work_tree(list_findings, cli, tmp_path):
    change(tmp_path, {"b.py": TOTAL, "README.md": "words"})
    git("add", "README.md")
    assert (list_findings("--staged"), cli("clones", ".", "--staged", "--fail-on-new").status) == (
        [],
        0,
    )
    git("add", "b.py")
    for unstaged in (EXPORT, None):
        change(tmp_path, {"b.py": unstaged})
        assert (list_findings(), list_findings("--staged")) == ([], EXPECTED_FINDINGS)
        assert "subtotal = 0" in cli("review", "--staged").out.split("in a.py")[0]
        assert cli("clones", ".", "--staged", "--fail-on-new").status == 1


def test_all_files_are_new_before_the_first_commit(cli, tmp_path):
    git("init")
    change(tmp_path, {"a.py": TOTAL + NOTICES, "b.py": TOTAL})
    assert summarize_findings(astvec.review()) == EXPECTED_FINDINGS


def test_directory_limits_the_corpus_and_file_only_the_changeset(
    list_findings, tmp_path, monkeypatch
):
    change(tmp_path, {"b.py": TOTAL, "sub/c.py": NOTICES})
    assert (list_findings("sub"), list_findings("b.py")) == ([], EXPECTED_FINDINGS)
    monkeypatch.chdir("sub")
    assert list_findings("c.py") == [("copy!", "c.py:overdue_notices", "../a.py:overdue_notices")]


@pytest.mark.parametrize("options", [[], ["--staged"], ["--since", "HEAD"]])
def test_renamed_directory_as_path_is_not_new(list_findings, tmp_path, options):
    commit(tmp_path, {"src/b.py": EXPORT, "src/c.py": EXPORT})
    git("mv", "src", "app")
    assert list_findings("app", *options) == []
    change(tmp_path, {"app/d.py": EXPORT})
    git("add", "app")
    assert [finding[0] for finding in list_findings("app", *options)] == ["copy!"]


@pytest.mark.parametrize("options", [[], ["--staged"]])
def test_files_outside_a_sparse_checkout_are_compared(list_findings, tmp_path, options):
    commit(tmp_path, {"x/b.py": "b = 1", "y/c.py": EXPORT})
    git("sparse-checkout", "set", "--sparse-index", "x")
    assert astvec.review(staged=bool(options))["summary"]["changed_files"] == 0
    change(tmp_path, {"x/b.py": EXPORT})
    git("add", "x")
    ((finding_type, _, original),) = list_findings(*options)
    assert (finding_type, original.partition(":")[0]) == ("copy!", "y/c.py")


def test_renamed_script_without_a_suffix_is_not_new(list_findings, tmp_path):
    commit(tmp_path, {"bin/tool": "#!/usr/bin/env python\n" + TOTAL})
    git("mv", "bin/tool", "bin/renamed")
    assert list_findings() == list_findings("--staged") == []


def test_scan_names_what_a_sparse_checkout_leaves_out(cli, tmp_path):
    commit(tmp_path, {"x/a.py": TOTAL, "y/b.py": TOTAL, "y/z/c.py": TOTAL, "docs/d.md": ""})
    git("sparse-checkout", "set", "x")
    assert [file["path"] for file in astvec.find_clones(".", semantic=False)["skipped"]] == ["y"]
    assert astvec.review()["skipped"] == []


def test_sparse_partial_clone_names_the_files_that_it_lacks(cli, tmp_path, monkeypatch):
    commit(tmp_path, {"a.py": TOTAL, "y/c.py": EXPORT})
    git("config", "uploadpack.allowFilter", "true")
    git("clone", "--sparse", "--filter=blob:none", tmp_path.as_uri(), "partial")
    monkeypatch.chdir("partial")
    change(tmp_path, {"partial/b.py": TOTAL})
    assert summarize_findings(astvec.review()) == EXPECTED_FINDINGS
    assert "skipped y/c.py: outside the sparse checkout" in cli("review").out


@pytest.mark.parametrize(("git_name", "disk_name"), [("Utils", "utils"), ("caf\xe9", "cafe\u0301")])
def test_directory_spelled_unlike_the_index_is_read(list_findings, tmp_path, git_name, disk_name):
    git("config", "core.ignorecase", "true")
    commit(tmp_path, {f"{git_name}/b.py": EXPORT, f"{git_name}/c.py": EXPORT})
    os.rename(git_name, disk_name)
    change(tmp_path, {f"{disk_name}/untracked.txt": ""})
    for path in (".", disk_name):
        assert astvec.review(path)["summary"]["changed_files"] == 0
        assert astvec.find_clones(path, semantic=False)["groups"]
    change(tmp_path, {f"{disk_name}/b.py": EXPORT + TOTAL})
    assert [finding[0] for finding in list_findings()] == ["copy!"]


def test_changed_line_endings_and_encoding_give_no_findings(list_findings, cli, tmp_path):
    commit(tmp_path, {"b.py": TOTAL})
    change(tmp_path, {"b.py": TOTAL.replace("\n", "\r\n")})
    assert cli("review").out == "No findings in 0 changed files\n"
    change(tmp_path, {"b.py": TOTAL.encode("utf-16")})
    assert list_findings() == []


def test_skipped_files_are_reported(list_findings, cli, tmp_path):
    change(tmp_path, {"b.py": bytes(range(256)), "node_modules/c.py": TOTAL, "d.zig": "let a = 1"})
    output = cli("review").out
    assert "skipped b.py: binary data" in output
    assert "1 vendored; files in other languages: 1 Zig" in output
    assert len(astvec.review()["skipped"]) == 3


def test_review_modifies_no_file_and_runs_no_configured_command(list_findings, tmp_path):
    commit(tmp_path, {".gitattributes": "*.py filter=x diff=x\n"})
    for key in ("filter.x.clean", "filter.x.smudge", "diff.x.textconv", "diff.external", "core.fsmonitor", "core.pager"):  # fmt: skip
        git("config", key, "touch ran; cat")
    change(tmp_path, {"a.py": TOTAL, "b.py": TOTAL})

    def read_mtimes():
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}

    initial_mtimes = read_mtimes()
    assert (list_findings(), list_findings("--staged"), list_findings("--since", "HEAD~")) == (
        EXPECTED_FINDINGS,
        [],
        EXPECTED_FINDINGS,
    )
    assert read_mtimes() == initial_mtimes


def test_errors_state_their_cause_or_remedy(cli, tmp_path, monkeypatch):
    assert cli("review").failed_with("not in a git repository")
    commit(tmp_path, {"a.py": TOTAL})
    git("branch", "side")
    commit(tmp_path, {"a.py": NOTICES})
    assert cli("review", "--since", "mian").failed_with("no commit 'mian'; check the name")
    assert cli("review", "--since=--output=x").failed_with("no commit")
    assert cli("review", "--since", "").failed_with("must name a commit")
    assert cli("review", "nowhere").failed_with("no such file")
    assert cli("review", "-o", "a.py").failed_with("would overwrite")
    assert cli("review", "-o", "r.html").failed_with("writes no .html")
    git("clone", "--depth", "1", "--no-single-branch", tmp_path.as_uri(), "shallow")
    monkeypatch.chdir("shallow")
    assert cli("review").status == 0
    for since in ("HEAD~", "origin/side"):
        assert cli("review", "--since", since).failed_with("git fetch --unshallow")
    monkeypatch.setenv("PATH", os.devnull)
    assert cli("review").failed_with("git was not found")


def test_partial_clone_fails_instead_of_fetching(cli, tmp_path, monkeypatch):
    commit(tmp_path, {"a.py": TOTAL})
    commit(tmp_path, {"a.py": NOTICES})
    git("config", "uploadpack.allowFilter", "true")
    git("clone", "--filter=blob:none", tmp_path.as_uri(), "partial")
    monkeypatch.chdir("partial")
    assert cli("review", "--since", "HEAD~").failed_with("partial clone")
