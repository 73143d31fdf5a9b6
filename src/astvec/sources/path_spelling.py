"""Translation of git's paths to those on disk, which may differ in case or Unicode form.

On macOS and Windows, git keeps the spelling with which a path was added, whatever it has since.
"""

import os
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from functools import cache


class PathSpeller:
    """Spells relative paths as the directory `root` does. Each directory is listed once."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._resolve_directory = cache(self.to_disk_path)
        self._list_names = cache(self._read_names)
        self._list_folded_names = cache(self._fold_names)

    def to_disk_path(self, path: str) -> str:
        """Return `path` with each component that exists spelled as it is on disk."""
        directory, _, name = path.rpartition("/")
        prefix = f"{self._resolve_directory(directory)}/" if directory else ""
        if name in self._list_names(prefix):
            return prefix + name
        return prefix + self._list_folded_names(prefix).get(_fold_name(name), name)

    def key_by_disk_path[Value](self, values: Mapping[str, Value]) -> dict[str, Value]:
        """Return `values` by disk path. Paths that would collide keep their spelling."""
        result: dict[str, Value] = {}
        for path, value in values.items():
            disk_path = self.to_disk_path(path)
            result[path if disk_path in values or disk_path in result else disk_path] = value
        return result

    def _read_names(self, directory: str) -> set[str]:
        with suppress(OSError):
            return set(os.listdir(os.path.join(self._root, directory)))
        return set()

    def _fold_names(self, directory: str) -> dict[str, str]:
        return {_fold_name(name): name for name in sorted(self._list_names(directory))}


def _fold_name(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()
