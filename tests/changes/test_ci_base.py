"""The change that a CI job reviews, in clones of a local repository, and the GitHub action."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.billing import EXPORT, NOTICES, TOTAL
from tests.support.files import ROOT
from tests.support.repositories import commit, commit_on_branch, git

NULL_COMMIT = "0" * 40


@pytest.fixture
def origin(cli, tmp_path, monkeypatch):
    """Return the remote repository, which is the working directory until the checkout."""
    commit(tmp_path / "origin", {"a.py": TOTAL + EXPORT + NOTICES})
    monkeypatch.chdir("origin")
    return tmp_path / "origin"


@pytest.fixture
def check_out(origin, tmp_path, monkeypatch):
    """Return a function that fetches only the remote's HEAD, as `actions/checkout` does."""

    def run():
        head = git("rev-parse", "HEAD", cwd=origin)
        git("init", tmp_path / "work")
        monkeypatch.chdir(tmp_path / "work")
        git("remote", "add", "origin", origin.as_uri())
        git("fetch", "--no-tags", "--depth=1", "origin", head)
        git("checkout", head)

    return run


@pytest.fixture
def set_github_event(set_variables, tmp_path):
    def set_event(name, branch, **payload):
        payload["repository"] = {"default_branch": "main"}
        (tmp_path / "event.json").write_text(json.dumps(payload))
        set_variables(
            GITHUB_EVENT_NAME=name,
            GITHUB_REF_NAME=branch,
            GITHUB_EVENT_PATH=tmp_path / "event.json",
        )

    return set_event


@pytest.fixture
def pull_request(origin):
    """Return the payload of a request that adds a copy, as its target does later."""
    base = git("rev-parse", "HEAD")
    head = commit_on_branch(origin, "side", "main", {"side.py": EXPORT})
    git("switch", "main")
    commit(origin, {"main.py": TOTAL})
    git("switch", "--detach")
    git("merge", "--no-ff", "--no-edit", "side")
    return {"base": {"sha": base, "ref": "main"}, "head": {"sha": head}}


def test_push_reviews_all_its_commits(origin, check_out, set_github_event, list_blocked_paths):
    commit(origin, {"old.py": NOTICES})
    set_github_event("push", "main", before=git("rev-parse", "HEAD"))
    for files in ({"b.py": TOTAL}, {}, {}, {"c.py": EXPORT}):
        commit(origin, files)
    check_out()
    assert list_blocked_paths("--ci") == ["b.py", "c.py"]


@pytest.mark.parametrize("before", [NULL_COMMIT, "1" * 40])
def test_new_or_rewritten_branch_starts_at_the_default_branch(
    origin, check_out, set_github_event, list_blocked_paths, before
):
    commit(origin, {"old.py": NOTICES})
    commit_on_branch(origin, "side", "main", {"b.py": TOTAL})
    commit(origin, {})
    set_github_event("push", "side", before=before)
    check_out()
    assert list_blocked_paths("--ci") == ["b.py"]


def test_lost_base_of_the_default_branch_is_an_error(check_out, set_github_event, cli):
    set_github_event("push", "main", before="1" * 40)
    check_out()
    assert cli("review", "--ci").failed_with("git knows no commit '1111")


def test_scheduled_job_reviews_the_last_commit(
    origin, check_out, set_github_event, list_blocked_paths
):
    commit(origin, {"old.py": NOTICES})
    commit(origin, {"b.py": TOTAL})
    set_github_event("schedule", "main")
    check_out()
    assert list_blocked_paths("--ci") == ["b.py"]


@pytest.mark.parametrize("since", ["v1", "origin/release", "HEAD~2"])
def test_explicit_base_is_fetched(origin, check_out, list_blocked_paths, since):
    git("tag", "v1")
    git("branch", "release")
    commit(origin, {"b.py": TOTAL})
    commit(origin, {})
    check_out()
    assert list_blocked_paths("--ci", "--since", since) == ["b.py"]


@pytest.mark.parametrize("is_test_merge", [True, False])
def test_pull_request_ignores_what_its_target_gained(
    pull_request, check_out, set_github_event, list_blocked_paths, is_test_merge
):
    if not is_test_merge:  # the author merged the target, and the job checks out the branch
        git("switch", "side")
        git("merge", "--no-edit", "main")
        pull_request["head"]["sha"] = git("rev-parse", "HEAD")
    set_github_event("pull_request", "1/merge", pull_request=pull_request)
    check_out()
    assert list_blocked_paths("--ci") == ["side.py"]


def test_gitlab_merged_result_corrects_the_base(pull_request, set_variables, list_blocked_paths):
    base = pull_request["base"]["sha"]
    assert list_blocked_paths("--since", base) == ["main.py", "side.py"]
    set_variables(
        GITLAB_CI="true",
        CI_MERGE_REQUEST_DIFF_BASE_SHA=base,
        CI_MERGE_REQUEST_EVENT_TYPE="merged_result",
    )
    assert list_blocked_paths("--since", base) == list_blocked_paths("--ci") == ["side.py"]


def test_pre_commit_reviews_the_pull_request_or_fails(
    pull_request, check_out, set_github_event, set_variables, list_blocked_paths, cli
):
    set_github_event("pull_request", "1/merge", pull_request=pull_request)
    set_variables(PRE_COMMIT=1)
    assert list_blocked_paths("--staged") == ["side.py"]
    check_out()
    assert cli("review", "--staged").failed_with("fetch-depth: 0")


def test_job_without_a_change_is_an_error(origin, cli, set_variables):
    assert cli("review", "--ci").failed_with("neither GitHub Actions nor GitLab CI")
    assert cli("review", "--ci", "--staged").failed_with("conflicts with --staged")
    set_variables(GITHUB_EVENT_NAME="pull_request_target", GITHUB_SHA=git("rev-parse", "HEAD"))
    assert cli("review", "--ci").failed_with("checks out the base branch")


@pytest.mark.skipif(os.name == "nt", reason="needs symbolic links and the runner's bash")
@pytest.mark.parametrize(("fail_input", "expected_status"), [("true", 1), ("false", 0)])
def test_action_reviews_a_shallow_checkout_in_a_subdirectory(
    origin, check_out, set_github_event, set_variables, tmp_path, fail_input, expected_status
):
    set_github_event("push", "main", before=git("rev-parse", "HEAD"))
    commit(origin, {"b.py": TOTAL})
    check_out()
    (tmp_path / "astvec").symlink_to(Path(sys.executable).parent.parent)
    step = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][-1]
    inputs = {"PYTHON": sys.executable, "FOLDER": "work", "SINCE": "", "FAIL": fail_input}
    assert inputs.keys() == step["env"].keys()
    set_variables(RUNNER_TEMP=tmp_path, GITHUB_STEP_SUMMARY=tmp_path / "summary", **inputs)
    process = subprocess.run(
        ["bash", "-ec", step["run"]], cwd=tmp_path, capture_output=True, text=True
    )
    assert process.returncode == expected_status, process.stderr
    assert process.stdout.startswith("::error file=")
    assert "**Copy:**" in (tmp_path / "summary").read_text()
