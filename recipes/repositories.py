"""Reading the files of bare git repositories at a commit."""

import io
import subprocess
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple


class Blob(NamedTuple):
    """A regular file in a commit."""

    path: str
    object_id: str
    size: int


def ensure_repository(name: str, repositories_directory: Path) -> Path:
    """Return the bare git directory of the GitHub project `name`, cloning it if it is absent."""
    repository = repositories_directory / name.replace("/", "+")
    if not repository.exists():
        url = f"https://github.com/{name}"
        subprocess.run(["git", "clone", "--bare", url, str(repository)], check=True)
    return repository


def run_git(repository: Path, *arguments: str, stdin: bytes = b"", check: bool = True) -> bytes:
    """Run a git command on the git directory `repository`, and return its output.

    Without `check`, a failure is silent.
    """
    command = ["git", "-c", "core.fsmonitor=false", "--git-dir", str(repository), *arguments]
    stderr = None if check else subprocess.DEVNULL
    return subprocess.run(
        command, input=stdin, stdout=subprocess.PIPE, stderr=stderr, check=check
    ).stdout


def iterate_blobs(repository: Path, commit: str, *directories: str) -> Iterator[Blob]:
    """Yield the regular files of `commit` in `directories`, or all if none is given."""
    listing = run_git(repository, "ls-tree", "-rlz", commit, "--", *directories)
    for entry in listing.decode(errors="replace").split("\0")[:-1]:
        fields, path = entry.split("\t", 1)
        mode, _, object_id, size = fields.split()
        # The size of a blob that a partial clone lacks is not a number.
        if mode.startswith("100") and size.isdigit():
            yield Blob(path, object_id, int(size))


def read_blob_bytes(repository: Path, object_names: Collection[str]) -> list[bytes]:
    """Return the content of each blob. An object name is a hash or `COMMIT:PATH`."""
    request = "".join(f"{name}\n" for name in object_names).encode()
    stream = io.BytesIO(run_git(repository, "cat-file", "--batch", stdin=request))
    return [stream.read(int(stream.readline().split()[2]) + 1)[:-1] for _ in object_names]


def read_files(repository: Path, commit: str, paths: Collection[str]) -> dict[str, bytes]:
    """Return the content of each of `paths` at `commit`."""
    contents = read_blob_bytes(repository, [f"{commit}:{path}" for path in paths])
    return dict(zip(paths, contents, strict=True))
