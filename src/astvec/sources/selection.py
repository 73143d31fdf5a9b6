"""Selection of the files of a scan or a search: their sides, and which of them are skipped."""

import os
from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import NamedTuple

from astvec.errors import AstvecError
from astvec.sources.classification import classify_directory, classify_file_name, is_test_path
from astvec.sources.config import ScanConfig
from astvec.sources.discovery import find_sources, to_display_path
from astvec.sources.gitattributes import GitAttributes
from astvec.sources.gitignore import Patterns, compile_patterns
from astvec.sources.skipping import SkipReason
from astvec.sources.source_file import SourceEntry
from astvec.utils.paths import to_relative_path

type Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


class Side(IntEnum):
    """The argument through which a path was given: PATH, `--against` or `--starter`."""

    MAIN = 0
    AGAINST = 1
    STARTER = 2


class SelectedFile(NamedTuple):
    """A file, with the given path that it was found under."""

    entry: SourceEntry
    side: Side
    root: str  # the given path
    relative_path: str  # below `root`; empty if the file itself was given


def to_path_list(paths: Paths | None) -> list[str]:
    """Return `paths`, which may be a single path, as a list of strings."""
    if isinstance(paths, str | os.PathLike):
        return [os.fspath(paths)]
    return [os.fspath(path) for path in paths or ()]


def select_files(
    sides: Sequence[Sequence[str]],
    config: ScanConfig,
    exclude: Sequence[str],
    language: str | None,
    find: Callable[[str], list[SourceEntry]] | None = None,
) -> list[SelectedFile]:
    """Return the files under `sides`, which holds the paths of each `Side`.

    A file under several paths belongs to the closest. `find` replaces the default listing of a
    path.
    """
    selected_files: dict[str, SelectedFile] = {}
    option_patterns, config_patterns = _compile_excludes(exclude), _compile_excludes(config.exclude)
    for side, paths in zip(Side, sides, strict=False):
        for path in paths:
            root, real_root = to_display_path(path), os.path.realpath(path)
            classifier = _PathClassifier(real_root)
            project_prefix = to_relative_path(real_root, config.directory) if config.exclude else ""
            entries = find(path) if find else find_sources([path], language)
            for entry in entries:
                relative_path = entry.path if root == "." else entry.path[len(root) + 1 :]
                project_path = (
                    Path(project_prefix, relative_path).as_posix() if config.exclude else ""
                )
                entry = entry._replace(is_test=is_test_path(relative_path))
                if side == Side.STARTER:
                    pass
                elif any(
                    map(option_patterns.match_with_ancestors, (entry.path, relative_path))
                ) or config_patterns.match_with_ancestors(project_path):
                    entry = entry._replace(skip_reason=SkipReason.EXCLUDED)
                elif not config.all_files:
                    entry = classifier.classify(entry, relative_path)
                key = (
                    os.path.join(real_root, *relative_path.split("/"))
                    if relative_path
                    else real_root
                )
                if key not in selected_files or len(relative_path) < len(
                    selected_files[key].relative_path
                ):
                    selected_files[key] = SelectedFile(entry, side, root, relative_path)
    return sorted(
        selected_files.values(), key=lambda selected: (selected.side, selected.entry.path)
    )


class _PathClassifier:
    """Classifies files as vendored, generated or minified by their paths below one directory."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._attributes = GitAttributes(Path(root))
        self._classify_directory = cache(self._classify_ancestors)

    def classify(self, entry: SourceEntry, relative_path: str) -> SourceEntry:
        """Return `entry` with a skip reason, or marked for classification by its content."""
        directory, _, name = relative_path.rpartition("/")
        inferred = self._classify_directory(directory) or classify_file_name(name)
        attributes = (
            self._attributes.get_attributes(os.path.join(self._root, *relative_path.split("/")))
            if relative_path
            else {}
        )
        declared = next((reason for reason, is_set in attributes.items() if is_set), "")
        reason = declared or ("" if inferred in attributes else inferred)
        return entry._replace(
            skip_reason=reason or entry.skip_reason, classify_content=not attributes
        )

    def _classify_ancestors(self, directory: str) -> str:
        parts = directory.split("/") if directory else []
        for depth in range(len(parts)):
            if reason := classify_directory(
                os.path.join(self._root, *parts[: depth + 1]), depth == 0
            ):
                return reason
        return ""


def _compile_excludes(lines: Sequence[str]) -> Patterns:
    return compile_patterns(line.removeprefix("./") for line in lines)


def require_sources(
    files: list[SelectedFile], skip_reasons: list[str], sides: list[list[str]]
) -> None:
    """Raise `AstvecError` if a side has no readable file, so that a gate cannot pass vacuously."""
    for side, paths in zip(Side, sides, strict=False):
        side_files = [
            (file, reason)
            for file, reason in zip(files, skip_reasons, strict=True)
            if file.side == side
        ]
        if (paths or side == Side.MAIN) and all(reason for _, reason in side_files):
            example = f" ({side_files[0][0].entry.path}: {side_files[0][1]})" if side_files else ""
            raise AstvecError(f"found no source code in {', '.join(paths) or 'no path'}{example}")
