"""Path operations that the standard library lacks, or has with traps on Windows."""

import os
from collections.abc import Sequence
from itertools import takewhile


def to_relative_path(path: str, start: str | os.PathLike[str] = os.curdir) -> str:
    """Return `path` relative to `start`, with forward slashes; absolute if on another drive."""
    try:
        path = os.path.relpath(path, start)
    except ValueError:
        path = os.path.abspath(path)
    return path.replace(os.sep, "/")


def remove_common_directory(paths: Sequence[str]) -> list[str]:
    """Return `paths` without the directories and archives that contain all of them."""
    levels = zip(*(path.split("/")[:-1] for path in paths), strict=False)
    depth = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return [path.split("/", depth)[-1] for path in paths]


def is_link(entry: os.DirEntry[str]) -> bool:
    """Return whether `entry` is a symbolic link, or a junction, which `is_symlink` excludes."""
    return entry.is_symlink() or entry.is_junction()
