"""Access to a git repository that runs none of the commands that it configures.

Nothing here compares or converts files of the work tree, since `git diff` and `git status` run
filters. Only `Repository.fetch` writes to the repository or connects to a remote.
"""

import hashlib
import io
import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from astvec.errors import AstvecError
from astvec.sources.path_spelling import PathSpeller
from astvec.utils.messages import logger
from astvec.utils.paths import to_relative_path

# The blob id of each regular file, by its path from the repository's root.
type Blobs = dict[str, str]

# A repository's settings can name a program to watch files, and a partial clone can fetch through
# one. With those off, it is safe to read a checkout that belongs to another user, as CI's often do.
_OPTIONS = (
    *("-c", "core.fsmonitor=false", "-c", "safe.directory=*", "--no-optional-locks"),
    *("-c", f"core.hooksPath={os.devnull}", "-c", "advice.sparseIndexExpanded=false"),
)
_ENVIRONMENT = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "GIT_TERMINAL_PROMPT": "0"}
_FETCH_ENVIRONMENT = {"GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh"}
# A hook inherits these, and they would point git at another directory than the requested one.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_TIMEOUT_SECONDS = 120
_FETCH_TIMEOUT_SECONDS = 1800  # the whole history of a large project
# An entry of `git ls-files -z --stage --debug`: blob, path, modification time and size.
_INDEX_STAT = re.compile(
    r"\d+ (\w+) 0\t([^\0]*)\0.*\n +mtime: (\d+):(\d+)\n.*\n.*\n +size: (\d+).*\n"
)
_REGULAR_FILE_MODE = "100"  # the prefix of the mode of what is neither link nor submodule
_UNSHALLOW_ADVICE = "run `git fetch --unshallow`, or check out with `fetch-depth: 0`"
_MISSING_BLOB_MESSAGE = (
    "git lacks some of the files to compare; in a partial clone, clone without --filter"
)


class GitError(AstvecError):
    """A git command exited with an error."""


def list_files(root: str, directory: str) -> dict[str, bool] | None:
    """Return the tracked and unignored paths below `directory`, or None if git cannot list them.

    `root` is that of the work tree. The paths are relative to `directory`, and spelled as on disk.
    A submodule or a nested work tree is one path. The value is git's skip-worktree bit, which
    marks the files that a sparse checkout leaves out.
    """
    speller = PathSpeller(root)
    git_path = speller.to_disk_path(Path(directory).relative_to(root).as_posix())
    prefix = "" if git_path == os.curdir else f"{git_path}/"
    # A pathspec can ignore only the case of ASCII letters.
    pathspecs = [f":(icase,literal){git_path}"] if prefix and prefix.isascii() else []
    try:
        listing = _run_git(root, "ls-files", "-z", "-cot", "--exclude-standard", "--", *pathspecs)
    except AstvecError:
        return None
    rows = (record.partition(" ") for record in _split_records(listing))
    return {
        path.removeprefix(prefix): tag == "S"
        for tag, _, git_name in rows
        if (path := speller.to_disk_path(git_name.rstrip("/"))).startswith(prefix)
    }


def find_repository(directory: str) -> Repository:
    """Return the repository whose work tree contains `directory`."""
    try:
        root = _run_git(directory, "rev-parse", "--show-toplevel")
    except GitError:
        raise AstvecError(
            f"{os.path.abspath(directory)} is not in a git repository; `astvec clones` needs none"
        ) from None
    return Repository(os.path.realpath(os.fsdecode(root).removesuffix("\n")))


def matches_blob(blob: str, data: bytes) -> bool:
    """Return whether `data` is the content of `blob`, possibly with CRLF line endings."""

    def hash_blob(content: bytes) -> str:
        algorithm = "sha1" if len(blob) == 40 else "sha256"
        digest = hashlib.new(algorithm, b"blob %d\0" % len(content), usedforsecurity=False)
        digest.update(content)
        return digest.hexdigest()

    return hash_blob(data) == blob or hash_blob(data.replace(b"\r\n", b"\n")) == blob


@dataclass(frozen=True)
class GitIndex:
    """The content of git's index."""

    blobs: Blobs
    absent: Blobs  # those of `blobs` that a sparse checkout leaves out
    conflicts: list[str]


@dataclass(frozen=True)
class Repository:
    """A git repository with a work tree."""

    root: str

    @cached_property
    def speller(self) -> PathSpeller:
        """Spells git's paths as the work tree does."""
        return PathSpeller(self.root)

    @cached_property
    def common_directory(self) -> str:
        """The git directory that all work trees of the repository share."""
        return self._locate("--git-common-dir")

    @cached_property
    def _git_directory(self) -> Path:
        """The git directory of this work tree alone."""
        return Path(self._locate("--git-dir"))

    def to_git_path(self, path: str) -> str:
        """Return `path` relative to the root, which is itself `.`, and spelled as on disk."""
        return self.speller.to_disk_path(to_relative_path(os.path.realpath(path), self.root))

    def resolve_commit(self, name: str) -> str | None:
        """Return the hash of the commit `name`, or None if there is none."""
        try:
            output = _run_git(
                self.root, "rev-parse", "--verify", "--end-of-options", name + "^{commit}"
            )
        except GitError:
            return None
        return output.decode().strip()

    def require_commit(self, name: str) -> str:
        """Return the hash of the commit `name`, or raise `AstvecError`."""
        if commit := self.resolve_commit(name):
            return commit
        advice = "check the name, or fetch it"
        if self.is_shallow():
            advice = f"this clone is shallow, so {_UNSHALLOW_ADVICE}"
        raise AstvecError(f"git knows no commit {name!r}; {advice}")

    def list_heads(self) -> list[str]:
        """Return the parents of the next commit: HEAD, and those of a merge in progress."""
        try:
            merged = (self._git_directory / "MERGE_HEAD").read_text("ascii").split()
        except FileNotFoundError:  # the pre-merge-commit hook runs before git writes the file
            prefix = "GITHEAD_"
            merged = [name.removeprefix(prefix) for name in os.environ if name.startswith(prefix)]
        return list(dict.fromkeys(filter(None, map(self.resolve_commit, ["HEAD", *merged]))))

    def list_parents(self, name: str) -> list[str]:
        """Return the parents of the commit `name`, even those that a shallow clone lacks."""
        commit = _run_git(self.root, "cat-file", "commit", self.require_commit(name))
        header = commit.partition(b"\n\n")[0].decode(errors="replace")
        return re.findall(r"^parent (\w+)$", header, re.MULTILINE)

    def find_common_ancestors(self, commit: str, others: Sequence[str]) -> list[str]:
        """Return the best common ancestors of `commit` and a merge of `others`, if any."""
        try:
            return _run_git(self.root, "merge-base", "--all", commit, *others).decode().split()
        except GitError:
            return []

    def find_merge_bases(self, names: Sequence[str], heads: Sequence[str]) -> list[str]:
        """Return the latest commits that `heads` share with `names`, or raise `AstvecError`."""
        commits = list(map(self.require_commit, names))
        bases = [base for commit in commits for base in self.find_common_ancestors(commit, heads)]
        if len(bases) > 1:
            return _run_git(self.root, "merge-base", "--independent", *bases).decode().split()
        if bases or not names:
            return bases
        if self.is_shallow():
            raise AstvecError(
                f"this clone is too shallow to show where HEAD left {names[0]!r}; "
                f"{_UNSHALLOW_ADVICE}"
            )
        raise AstvecError(
            f"HEAD shares no history with {names[0]!r}; name the branch that it came from"
        )

    def is_shallow(self) -> bool:
        """Return whether the clone lacks the parents of some commits."""
        return _run_git(self.root, "rev-parse", "--is-shallow-repository").strip() == b"true"

    def has_history_since(self, names: Sequence[str]) -> bool:
        """Return whether the clone has `names`, and all commits between them and HEAD."""
        commits = list(filter(None, map(self.resolve_commit, names)))
        if len(commits) < len(names):
            return False
        # The last commit of a shallow history appears to have no parents.
        arguments = ("rev-list", "--max-parents=0", "HEAD", "--not", *commits, "--")
        return not (self.is_shallow() and _run_git(self.root, *arguments))

    def fetch(self, refspec: str, extra_depth: int | None) -> None:
        """Fetch from `origin`. A shallow clone grows by `extra_depth` commits; by all if None."""
        options = ["--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc"]
        if self.is_shallow():
            depth = int(_run_git(self.root, "rev-list", "--count", "HEAD", "--"))
            options.append(f"--depth={depth + extra_depth}" if extra_depth else "--unshallow")
        _run_git(
            self.root,
            *("fetch", *options, "--end-of-options", "origin", refspec),
            variables=_FETCH_ENVIRONMENT,
            timeout_seconds=_FETCH_TIMEOUT_SECONDS,
        )

    def list_blobs(self, commit: str | None) -> Blobs:
        """Return the regular files of `commit`, with their paths spelled as on disk."""
        listing = _run_git(self.root, "ls-tree", "-r", "-z", commit) if commit else b""
        rows = (record.partition("\t") for record in _split_records(listing))
        blobs = {
            path: fields.split()[2]
            for fields, _, path in rows
            if fields.startswith(_REGULAR_FILE_MODE)
        }
        return self.speller.key_by_disk_path(blobs)

    def read_index(self) -> GitIndex:
        """Return the content of git's index."""
        git_index = GitIndex({}, {}, [])
        for record in _split_records(self._list_index("-t")):
            fields, _, path = record.partition("\t")
            tag, mode, blob, stage = fields.split()
            if stage != "0":
                git_index.conflicts.append(path)
            elif mode.startswith(_REGULAR_FILE_MODE):
                git_index.blobs[path] = blob
                if tag == "S" and not os.path.lexists(os.path.join(self.root, path)):
                    git_index.absent[path] = blob
        return git_index

    def find_unmodified_files(self) -> dict[str, str]:
        """Return, by blob, the paths whose size and modification time are those in git's index."""
        paths = {}
        listing = os.fsdecode(self._list_index("--debug"))
        for blob, path, seconds, nanoseconds, size in _INDEX_STAT.findall(listing):
            with suppress(OSError):
                status = os.stat(os.path.join(self.root, path))
                actual_seconds, actual_nanoseconds = divmod(status.st_mtime_ns, 10**9)
                if (int(size), int(seconds)) == (status.st_size, actual_seconds) and (
                    int(nanoseconds) in (0, actual_nanoseconds)  # some builds of git record none
                ):
                    paths[blob] = path
        return paths

    def find_filtered_paths(self, paths: Iterable[str]) -> list[str]:
        """Return those of `paths` that have the `filter` attribute."""
        if not (request := os.fsencode("".join(f"{path}\0" for path in paths))):
            return []
        fields = _split_records(
            _run_git(self.root, "check-attr", "-z", "--stdin", "filter", stdin=request)
        )
        return [
            path
            for path, value in zip(fields[::3], fields[2::3], strict=True)
            if value not in ("unspecified", "unset")
        ]

    def read_blob_sizes(self, blobs: Iterable[str]) -> dict[str, int]:
        """Return the size of each of `blobs` that git has."""
        rows = [
            line.split()
            for line in self._run_cat_file("--batch-check", blobs).decode().splitlines()
        ]
        return {row[0]: int(row[2]) for row in rows if row[1] != "missing"}

    def read_blobs(self, blobs: Iterable[str]) -> dict[str, bytes]:
        """Return the content of each of `blobs`."""
        stream, contents = io.BytesIO(self._run_cat_file("--batch", blobs)), {}
        while header := stream.readline():
            blob, *_, size = header.decode().split()
            if size == "missing":
                raise AstvecError(_MISSING_BLOB_MESSAGE)
            contents[blob] = stream.read(int(size))
            stream.readline()
        return contents

    def _run_cat_file(self, mode: str, blobs: Iterable[str]) -> bytes:
        request = "".join(f"{blob}\n" for blob in set(blobs)).encode()
        try:
            return (
                _run_git(self.root, "cat-file", mode, "--buffer", stdin=request) if request else b""
            )
        except GitError:
            raise AstvecError(_MISSING_BLOB_MESSAGE) from None

    def _locate(self, option: str) -> str:
        """Return the absolute form of the path that `git rev-parse` prints for `option`."""
        path = os.fsdecode(_run_git(self.root, "rev-parse", option)).removesuffix("\n")
        return os.path.join(self.root, path)

    def _list_index(self, option: str) -> bytes:
        variables = self._get_hook_index_variables()
        return _run_git(self.root, "ls-files", "-z", "--stage", option, variables=variables)

    def _get_hook_index_variables(self) -> dict[str, str]:
        """Return the variable that names the temporary index of `git commit -a`, if in its hook."""
        # A relative path starts at the root, where git runs a hook.
        index_path = Path(self.root, os.environ.get("GIT_INDEX_FILE", ""))
        if not index_path.is_file():
            return {}
        is_foreign = (index_path.parent / "HEAD").exists() and not index_path.parent.samefile(
            self._git_directory
        )
        return {} if is_foreign else {"GIT_INDEX_FILE": str(index_path)}


def _run_git(
    directory: str,
    *arguments: str,
    stdin: bytes = b"",
    variables: dict[str, str] | None = None,
    timeout_seconds: int = _TIMEOUT_SECONDS,
) -> bytes:
    environment = {name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES}
    try:
        process = subprocess.run(
            [_find_git_executable(), *_OPTIONS, "-C", directory, *arguments],
            env=environment | _ENVIRONMENT | (variables or {}),
            input=stdin,
            capture_output=True,
            timeout=timeout_seconds,
        )
    except OSError:
        raise AstvecError("git was not found; install it, or use `astvec clones`") from None
    except subprocess.TimeoutExpired:
        raise AstvecError(f"git {arguments[0]} timed out after {timeout_seconds} seconds") from None
    error_lines = os.fsdecode(process.stderr).splitlines()
    if process.returncode:
        raise GitError(f"git {arguments[0]}: {error_lines[-1] if error_lines else 'failed'}")
    for line in error_lines:  # such as a directory that git could not open
        logger.warning("git: %s", line)
    return process.stdout


def _find_git_executable() -> str:
    """Return git's path. For a bare name, Windows would run a `git.exe` of the scanned project."""
    for directory in filter(os.path.isabs, os.get_exec_path()):
        if executable := shutil.which(os.path.join(directory, "git")):
            return executable
    raise FileNotFoundError("git")


def _split_records(listing: bytes) -> list[str]:
    return os.fsdecode(listing).split("\0")[:-1]
