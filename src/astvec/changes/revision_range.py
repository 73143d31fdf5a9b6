"""The versions that a review compares, by its options and by the hook or job that runs it."""

import os
from typing import NamedTuple

from astvec.changes.ci import correct_stale_base, fetch_history, find_ci_revisions, read_ci_event
from astvec.errors import AstvecError
from astvec.sources.git import Blobs, Repository
from astvec.sources.snapshots import list_staged_blobs
from astvec.utils.messages import logger


class RevisionRange(NamedTuple):
    """The version under review, and the commits whose code is old."""

    bases: list[str]  # several for a merge, and none before the first commit
    blobs: Blobs | None = None  # the files under review; None for those of the work tree


def resolve_range(
    repository: Repository, since: str | None, staged: bool, ci: bool
) -> RevisionRange:
    """Return the range that the options `since`, `staged` and `ci` of a review select."""
    if staged:
        return _resolve_staged_range(repository)
    if since:
        revisions = [correct_stale_base(repository, since)]
        if ci:
            fetch_history(repository, revisions)
    elif not ci:
        revisions = ["HEAD"]
    elif event := read_ci_event():
        revisions = find_ci_revisions(repository, event, fetch=True)
    else:
        raise AstvecError("--ci found neither GitHub Actions nor GitLab CI; add --since REF")
    heads = repository.list_heads()
    if revisions == ["HEAD"]:
        return RevisionRange(heads)
    return RevisionRange(repository.find_merge_bases(revisions, heads))


def _resolve_staged_range(repository: Repository) -> RevisionRange:
    """Return the staged change or, when pre-commit runs for no commit, the change that it means."""
    from_ref, to_ref = os.getenv("PRE_COMMIT_FROM_REF"), os.getenv("PRE_COMMIT_TO_REF")
    if from_ref and to_ref:
        target = repository.require_commit(to_ref)
        revisions = [correct_stale_base(repository, from_ref)]
        remote = os.getenv("PRE_COMMIT_REMOTE_NAME")  # set before a push
        if remote and (default_branch := _find_default_branch(repository, remote)):
            revisions.append(default_branch)
        return RevisionRange(
            repository.find_merge_bases(revisions, [target]), repository.list_blobs(target)
        )

    heads, blobs = repository.list_heads(), list_staged_blobs(repository)
    # pre-commit does not pass `--all-files` on. It shows as nothing staged, outside `git commit`.
    is_manual_run = "PRE_COMMIT" in os.environ and "GIT_INDEX_FILE" not in os.environ
    if is_manual_run and len(heads) == 1 and blobs == repository.list_blobs(heads[0]):
        revisions = _find_branch_revisions(repository, heads)
        since = " and ".join(revisions) or "the empty repository"
        logger.info("nothing is staged; reviewing the changes since %s", since)
        return RevisionRange(repository.find_merge_bases(revisions, heads))
    return RevisionRange(heads, blobs)


def _find_branch_revisions(repository: Repository, heads: list[str]) -> list[str]:
    """Return the base of the CI job, or else of the current branch, or else of the last commit."""
    if event := read_ci_event():
        return find_ci_revisions(repository, event, fetch=False)
    if "PRE_COMMIT_REMOTE_NAME" in os.environ:  # the remote has none of the pushed commits
        return []
    default_branch = _find_default_branch(repository, "origin")
    if default_branch and repository.find_merge_bases([default_branch], heads) != heads:
        return [default_branch]
    return repository.list_parents("HEAD")


def _find_default_branch(repository: Repository, remote: str) -> str | None:
    """Return the default branch of `remote`. Only a clone records it as the remote's HEAD."""
    names = (f"{remote}/{branch}" for branch in ("HEAD", "main", "master"))
    return next(filter(repository.resolve_commit, names), None)
