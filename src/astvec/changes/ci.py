"""The base of the change that a GitHub Actions or GitLab CI job runs for."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from astvec.errors import AstvecError
from astvec.sources.git import GitError, Repository
from astvec.utils.messages import logger

# One more commit suffices for a pull request, and 100 for most pushes. None is the whole history.
_EXTRA_DEPTHS = (1, 100, None)


class CiEvent(NamedTuple):
    """What a CI service says about the change. An empty string is an unknown value."""

    base: str  # the commit before a push, which is all zeros for a new branch, or a request's base
    target_branch: str  # that of a pull request, or else the default branch if the job is not on it
    may_be_test_merge: bool  # whether the service merges the change into its target for the job
    head: str = ""  # the last commit of a pull request


def read_ci_event() -> CiEvent | None:
    """Return the event of the current CI job, or None outside GitHub Actions and GitLab CI."""
    if "GITHUB_EVENT_NAME" in os.environ:
        return _read_github_event()
    return _read_gitlab_event() if "GITLAB_CI" in os.environ else None


def correct_stale_base(repository: Repository, since: str) -> str:
    """Return `since`, or the commit that has replaced it as the base of the job's test merge."""
    event = read_ci_event()
    return (event and since == event.base and _find_test_merge_base(repository, event)) or since


def find_ci_revisions(repository: Repository, event: CiEvent, fetch: bool) -> list[str]:
    """Return the revisions whose code is not part of the change. With `fetch`, download them."""
    if os.getenv("GITHUB_EVENT_NAME") == "pull_request_target" and (
        repository.resolve_commit("HEAD") == os.getenv("GITHUB_SHA")
    ):
        raise AstvecError(
            "pull_request_target checks out the base branch, which lacks the change;"
            " run on pull_request instead"
        )
    if test_merge_base := _find_test_merge_base(repository, event):
        revisions = [test_merge_base]
    elif event.base or event.target_branch:
        # What a branch has merged from its target is not its change, so both revisions count.
        revisions = [event.base] if event.base.strip("0") else []
        revisions += [f"origin/{event.target_branch}"] if event.target_branch else []
    else:  # a scheduled or manual job on the default branch
        revisions = repository.list_parents("HEAD")[:1]
    if fetch:
        fetch_history(repository, revisions)
    # The commit before a force push may be gone. If all are, resolving them reports the error.
    return list(filter(repository.resolve_commit, revisions)) or revisions


def fetch_history(repository: Repository, revisions: Sequence[str]) -> None:
    """Fetch `revisions` from `origin`, with enough history to find their merge base with HEAD."""
    head = repository.resolve_commit("HEAD")
    refspecs = {name: _to_refspec(name) for name in revisions if not name.startswith("HEAD")}
    if head and repository.is_shallow():
        refspecs["HEAD"] = head
    for extra_depth in _EXTRA_DEPTHS:
        if not revisions or repository.has_history_since(revisions):
            return
        for name, refspec in list(refspecs.items()):
            try:
                repository.fetch(refspec, extra_depth)
            except GitError as error:
                logger.warning("cannot fetch %s: %s", name, error)
                del refspecs[name]
        revisions = [name for name in revisions if name in refspecs or name.startswith("HEAD")]


def _to_refspec(revision: str) -> str:
    """Return the refspec that fetches a remote branch, a commit hash or a tag."""
    name = re.split(r"[~^]", revision)[0]
    if name.startswith("origin/"):
        return f"+refs/heads/{name.removeprefix('origin/')}:refs/remotes/{name}"
    return name if re.fullmatch(r"[0-9a-f]{40,}", name) else f"refs/tags/{name}:refs/tags/{name}"


def _find_test_merge_base(repository: Repository, event: CiEvent) -> str | None:
    """Return the first parent of HEAD if the service made HEAD. It can be newer than the base."""
    if not event.may_be_test_merge:
        return None
    parents = repository.list_parents("HEAD")
    return parents[0] if len(parents) == 2 and event.head in ("", parents[1]) else None


def _read_github_event() -> CiEvent:
    payload_path = os.getenv("GITHUB_EVENT_PATH")
    try:
        payload = json.loads(Path(payload_path).read_bytes()) if payload_path else {}
    except (OSError, ValueError) as error:
        raise AstvecError(f"cannot read GITHUB_EVENT_PATH={payload_path}: {error}") from None
    if request := payload.get("pull_request"):
        base = request["base"]
        return CiEvent(base["sha"], base.get("ref", ""), True, request["head"]["sha"])
    if group := payload.get("merge_group"):
        return CiEvent(group["base_sha"], "", may_be_test_merge=False)
    default_branch = payload.get("repository", {}).get("default_branch", "")
    return CiEvent(
        base=payload.get("before", ""),
        target_branch="" if default_branch == os.getenv("GITHUB_REF_NAME") else default_branch,
        may_be_test_merge=os.environ["GITHUB_EVENT_NAME"] == "pull_request",
    )


def _read_gitlab_event() -> CiEvent:
    if base := os.getenv("CI_MERGE_REQUEST_DIFF_BASE_SHA"):
        return CiEvent(
            base=base,
            target_branch=os.getenv("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", ""),
            may_be_test_merge=os.getenv("CI_MERGE_REQUEST_EVENT_TYPE", "detached") != "detached",
        )
    default_branch = os.getenv("CI_DEFAULT_BRANCH", "")
    is_push = os.getenv("CI_PIPELINE_SOURCE") == "push"  # in other jobs the variable is all zeros
    return CiEvent(
        base=os.getenv("CI_COMMIT_BEFORE_SHA", "") if is_push else "",
        target_branch="" if default_branch == os.getenv("CI_COMMIT_BRANCH") else default_branch,
        may_be_test_merge=False,
    )
