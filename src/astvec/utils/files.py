"""Local paths and fsspec URLs: atomic replacement, and protection of the inputs."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
lazy from tempfile import TemporaryDirectory

from astvec.errors import AstvecError, require_extra

PARTIAL_SUFFIX = ".partial"  # of a hidden file that is still being written
_URL_SCHEME = re.compile(r"[a-z][a-z0-9+]+://")


def parse_path(location: str | Path) -> Path:
    """Return `location` as a path. An fsspec URL gives a `UPath`, which has the same methods."""
    if not isinstance(location, str):
        return location
    if not _URL_SCHEME.match(location):
        return Path(location)
    with require_extra("dask", "a URL"):
        from upath import UPath
    try:
        path: Path = UPath(location)
        path.exists()  # imports the file system's package, and connects
    except Exception as error:  # each file system has its own exception classes
        raise AstvecError(f"cannot open {location}: {error}") from None
    return path


def is_url(path: object) -> bool:
    """Return whether `path`, a result of `parse_path`, is accessed through fsspec."""
    return not isinstance(path, Path)


@contextmanager
def replace_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary local path that replaces `path` if the block succeeds.

    A reader, or a run that is killed, never sees a partial file.
    """
    if path.is_dir():
        raise AstvecError(f"{path} is a directory; the output must be a file")
    if is_url(path):
        with TemporaryDirectory() as directory:
            yield (temporary_path := Path(directory, path.name))
            _upload_atomically(temporary_path, path)
        return
    if path.exists() and not path.is_file():
        yield path  # a device or a pipe, which must not be replaced
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = _create_partial_path(path)
    try:
        yield temporary_path
        with temporary_path.open("rb+") as file:
            os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def _create_partial_path(path: Path) -> Path:
    return path.with_name(f".{path.name}.{os.urandom(4).hex()}{PARTIAL_SUFFIX}")


def _upload_atomically(source: Path, url: Any) -> None:
    """Copy the local file `source` to `url`, a `UPath`, which never names a partial file."""
    url.parent.mkdir(parents=True, exist_ok=True)
    partial_url: Any = _create_partial_path(url)
    try:
        url.fs.put_file(str(source), partial_url.path)
        url.fs.mv(partial_url.path, url.path)
    finally:
        partial_url.unlink(missing_ok=True)


def write_atomically(path: Path, data: bytes) -> None:
    """Replace the content of `path` with `data` atomically."""
    with replace_atomically(path) as temporary_path:
        temporary_path.write_bytes(data)


def check_output_path(output: Path, inputs: Iterable[str | Path]) -> None:
    """Raise `AstvecError` if `output` is the same file as one of `inputs`."""
    if output.is_file() and _contains_file(map(parse_path, inputs), output):
        raise AstvecError(f"{output} is an input, and would be overwritten; write to another file")


def _contains_file(paths: Iterable[Path], file: Path) -> bool:
    """Return whether one of `paths` names the existing `file`, directly or through a link."""
    if not isinstance(file, os.PathLike):  # a URL other than `file://`
        return file in paths
    status = os.stat(file)
    for path in paths:
        with suppress(OSError):
            if isinstance(path, os.PathLike) and os.path.samestat(status, os.stat(path)):
                return True
    return False
