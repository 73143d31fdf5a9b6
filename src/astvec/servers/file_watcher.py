"""Detection of modified files by polling their metadata on demand.

A poll takes a few milliseconds. Unlike a file system event, it cannot arrive after a request that
immediately follows a write.
"""

import os
import time
from collections.abc import Iterable
from pathlib import Path
from posixpath import basename, dirname

from astvec.sources.config import SETTINGS_FILES
from astvec.sources.discovery import find_sources, is_ignored_name

# Two writes within this interval may get the same timestamp.
TIMESTAMP_RESOLUTION_NANOSECONDS = 20_000_000
# The same for a file system that stores whole seconds, such as HFS+ or FAT.
_COARSE_RESOLUTION_NANOSECONDS = 2_000_000_000

_SELECTION_FILE_NAMES = (*SETTINGS_FILES, ".gitignore", ".gitattributes")
_GIT_FILE_PATHS = (".git/index", ".git/info/exclude", ".git/info/attributes")

type _Signature = tuple[int, ...]  # ctime, mtime and size; empty for a missing file


class FileWatcher:
    """Polls a fixed set of paths. Create it before reading them, so that no write is missed."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._signatures = {path: _discard_if_recent(_read_signature(path)) for path in paths}

    def poll_changes(self) -> set[str]:
        """Return the paths that may have changed since the previous poll."""
        changed = {
            path: signature
            for path, old_signature in self._signatures.items()
            if (signature := _read_signature(path)) != old_signature
        }
        self._signatures |= {path: _discard_if_recent(new) for path, new in changed.items()}
        return set(changed)


def list_selection_inputs() -> set[str]:
    """Return the paths that determine which files a scan of the working directory selects.

    They are the directories, the settings, ignore and index files in or above them, and the files
    without a suffix, which a `#!` line makes source code.
    """
    file_paths = [entry.path for entry in find_sources(["."], all_entries=True)]
    inputs = {
        path
        for path in file_paths
        if basename(path) in _SELECTION_FILE_NAMES or "." not in basename(path)
    }
    listed_directories = {"."}
    for path in file_paths:
        while (path := dirname(path) or ".") not in listed_directories:
            listed_directories.add(path)
    for directory, subdirectories, file_names in os.walk("."):
        directory = os.path.normpath(directory).replace(os.sep, "/")
        inputs.add(directory)
        # git lists no empty directory, so only one that has files can be known to be ignored.
        is_ignored = file_names and directory not in listed_directories
        subdirectories[:] = [
            name for name in subdirectories if not (is_ignored or is_ignored_name(name))
        ]
    # These count even if they are ignored, or do not exist yet.
    return inputs | {
        str(directory / name)
        for directory in (Path.cwd(), *Path.cwd().parents)
        for name in (*_SELECTION_FILE_NAMES, *_GIT_FILE_PATHS)
    }


def _read_signature(path: str) -> _Signature:
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size


def _discard_if_recent(signature: _Signature) -> _Signature | None:
    """Return None, which equals no signature, if another write could leave `signature` the same."""
    if not signature:
        return signature
    timestamp = max(signature[:2])
    has_fraction = timestamp % 1_000_000_000
    resolution = (
        TIMESTAMP_RESOLUTION_NANOSECONDS if has_fraction else _COARSE_RESOLUTION_NANOSECONDS
    )
    return None if abs(time.time_ns() - timestamp) < resolution else signature
