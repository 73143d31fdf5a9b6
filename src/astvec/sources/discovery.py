"""Discovery of the source files under a directory, for every command."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import accumulate, filterfalse, islice, pairwise
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from astvec.errors import AstvecError
from astvec.languages.registry import LANGUAGES
from astvec.sources.file_types import (
    UNSUPPORTED_LANGUAGES,
    detect_shebang_language,
    get_suffix,
    is_plain_text_name,
    is_source_name,
)
from astvec.sources.gitignore import Patterns, compile_patterns, read_pattern_lines
from astvec.sources.skipping import SkipReason, format_unsupported_reason
from astvec.sources.source_file import SourceEntry
from astvec.utils.paths import is_link, to_relative_path
lazy from astvec.sources.git import Repository, list_files

SPARSE_MESSAGE = "outside the sparse checkout"
_NESTED_REPOSITORY_MESSAGE = "a submodule or another repository; name it to have it read"

_IGNORED_NAMES = {".git", ".hg", ".svn", "__pycache__", "__MACOSX", ".ipynb_checkpoints"}


class _IgnoreRules(NamedTuple):
    """The paths to visit: those that git lists or, without git, those that are not ignored."""

    git_paths: set[str] | None  # with their ancestor directories
    ignore_patterns: list[Patterns]
    sparse_paths: Sequence[str] = ()  # the outermost paths whose source files are not checked out

    def allows(self, path: str, is_directory: bool) -> bool:
        if self.git_paths is not None:
            return path in self.git_paths
        matches = (
            patterns.match(_to_posix(path), is_directory)
            for patterns in reversed(self.ignore_patterns)
        )
        return not next((match for match in matches if match is not None), False)


def to_display_path(path: str) -> str:
    """Return `path` as results show it: relative to the working directory, with forward slashes."""
    return to_relative_path(path, os.curdir)


def find_sources(
    paths: Iterable[str],
    language: str | None = None,
    use_git: bool = True,
    linked_files: bool = False,
    all_entries: bool = False,
) -> list[SourceEntry]:
    """Return the files in `paths`, and the source files under its directories in order of name.

    `language` is that of files whose names give none. A skipped file is returned with its reason,
    and a file that is reached twice is returned once. Links inside a directory are not followed,
    but with `linked_files` a link to a file counts as that file. Without `use_git`, neither git nor
    ignore files are consulted. With `all_entries`, empty directories and files that are not source
    code are returned too.
    """
    entries: dict[str, SourceEntry] = {}
    for path in map(os.fspath, paths):
        real_path, display_path = os.path.realpath(path), to_display_path(path)
        if os.path.isdir(path):
            prefix = "" if display_path == "." else f"{display_path}/"
            for entry in _walk_directory(real_path, language, use_git, linked_files, all_entries):
                relative_path = _to_posix(entry.path[len(real_path) :].lstrip(os.sep))
                entries.setdefault(
                    entry.path, entry._replace(path=prefix + relative_path or display_path)
                )
        elif not os.path.exists(path):
            raise AstvecError(f"{path}: no such file or directory")
        else:
            entries.setdefault(real_path, _create_explicit_entry(display_path, language))
    return list(entries.values())


def find_listed_sources(
    path: str,
    repository: Repository,
    listed: Iterable[str],
    script_languages: Mapping[str, str],
    language: str | None,
) -> list[SourceEntry]:
    """Return what `find_sources` would find at `path` if `repository` held only `listed`.

    `script_languages` has the language of each listed script whose `#!` line is not on disk.
    """
    relative_root, display_path = repository.to_git_path(path), to_display_path(path)
    prefix = "" if relative_root == "." else f"{relative_root}/"
    entries = []
    for name in listed:
        if name == relative_root:
            entries.append(_create_explicit_entry(display_path, language))
        elif name.startswith(prefix) and not any(map(is_ignored_name, name.split("/"))):
            relative_path = name[len(prefix) :]
            entry_path = relative_path if display_path == "." else f"{display_path}/{relative_path}"
            if entry := create_file_entry(entry_path, script_languages.get(name, language)):
                entries.append(entry)
    return entries


def list_repository_ancestors(directory: Path) -> list[Path]:
    """Return the directories from the repository's root down to `directory`; none outside one."""
    ancestors = [directory, *directory.parents]
    root_depth = next(
        (depth for depth, ancestor in enumerate(ancestors) if os.path.lexists(ancestor / ".git")),
        None,
    )
    return [] if root_depth is None else ancestors[root_depth::-1]


def _create_explicit_entry(path: str, language: str | None) -> SourceEntry:
    """Return the entry of a file that the user gave by name."""
    if entry := create_file_entry(path, language):
        return entry._replace(skip_reason="") if language else entry
    if language:
        return SourceEntry(path, language, os.path.getsize(path))
    return SourceEntry(path, skip_reason="its suffix names no language; give one with --language")


def create_file_entry(path: str, language: str | None) -> SourceEntry | None:
    """Return the entry of a file, or None if it is not source code."""
    name = os.path.basename(path)
    if not is_source_name(name):
        detected = UNSUPPORTED_LANGUAGES.get(get_suffix(name)) or (
            None if "." in name else detect_shebang_language(path)
        )
        if detected and detected not in LANGUAGES:
            return SourceEntry(path, language, skip_reason=format_unsupported_reason(detected))
        if not (detected or (language and is_plain_text_name(name))):
            return None
        language = detected or language
    try:
        return SourceEntry(path, language, os.path.getsize(path))
    except OSError:  # reading it fails again later, and is listed with the reason
        return SourceEntry(path, language)


def _walk_directory(
    root: str, language: str | None, use_git: bool, linked_files: bool, all_entries: bool
) -> Iterator[SourceEntry]:
    pending = [(root, _load_ignore_rules(root) if use_git else _IgnoreRules(None, []))]
    while pending:
        directory, rules = pending.pop()
        try:
            with os.scandir(directory) as listing:
                children = sorted(listing, key=attrgetter("name"))
        except OSError:
            yield SourceEntry(directory)
            continue
        names = {child.name for child in children}
        if use_git and ".git" in names and directory != root:
            if rules.git_paths is None:  # a directory of several repositories
                rules = _load_ignore_rules(directory)
            elif not any(child.path in rules.git_paths for child in children):
                yield SourceEntry(directory, skip_reason=_NESTED_REPOSITORY_MESSAGE)
                continue
        if use_git and rules.git_paths is None and ".gitignore" in names:
            rules = _IgnoreRules(
                None, [*rules.ignore_patterns, _read_ignore_file(Path(directory), ".gitignore")]
            )

        if rules.sparse_paths:
            yield from (
                SourceEntry(path, skip_reason=SPARSE_MESSAGE) for path in rules.sparse_paths
            )
            rules = rules._replace(sparse_paths=())

        subdirectories = []
        if all_entries and directory != root and all(map(is_ignored_name, names)):
            yield SourceEntry(directory, skip_reason=SkipReason.NOT_SOURCE)
        for child in children:
            is_directory = os.path.isdir(child) if is_link(child) else child.is_dir()
            if is_ignored_name(child.name) or not rules.allows(child.path, is_directory):
                continue
            if is_link(child) and (is_directory or not linked_files):
                points_outside = not Path(os.path.realpath(child)).is_relative_to(root)
                if points_outside and (is_directory or is_source_name(child.name)):
                    yield SourceEntry(
                        child.path, skip_reason="a link that leads out of the scanned folder"
                    )
                elif all_entries:
                    yield SourceEntry(child.path, skip_reason="a link")
            elif is_directory:
                subdirectories.append((child.path, rules))
            elif entry := create_file_entry(child.path, language):
                yield entry
            elif all_entries:
                yield SourceEntry(child.path, skip_reason=SkipReason.NOT_SOURCE)
        pending += reversed(subdirectories)


def is_ignored_name(name: str) -> bool:
    """Return whether `name` is version control data, a cache or a macOS resource fork."""
    return name in _IGNORED_NAMES or name.startswith("._")


def _load_ignore_rules(root: str) -> _IgnoreRules:
    """Return the rules for `root`.

    If it is itself ignored, the user asked for it, so none apply.
    """
    ancestors = list_repository_ancestors(Path(root))
    if not ancestors:
        return _IgnoreRules(None, [])
    if paths := list_files(str(ancestors[0]), root):
        listed: set[str] = set()
        for path in paths:
            while path and (full_path := os.path.join(root, *path.split("/"))) not in listed:
                listed.add(full_path)
                path = path.rpartition("/")[0]
        return _IgnoreRules(listed, [], _find_sparse_paths(root, paths))
    rules = _IgnoreRules(None, [_read_ignore_file(ancestors[0], ".git/info/exclude")])
    for directory, child in pairwise(ancestors):
        rules.ignore_patterns.append(_read_ignore_file(directory, ".gitignore"))
        if not rules.allows(str(child), is_directory=True):
            return _IgnoreRules(None, [])
    return rules


def _find_sparse_paths(root: str, is_skipped_by_path: dict[str, bool]) -> list[str]:
    """Return the outermost missing directory, or else the path, of each missing source file."""
    exists = cache(os.path.lexists)
    sparse_paths: set[str] = set()
    for path, is_skipped in is_skipped_by_path.items():
        if is_skipped and is_source_name(path):
            prefixes = accumulate(path.split("/"), os.path.join, initial=root)
            sparse_paths.update(islice(filterfalse(exists, prefixes), 1))
    return sorted(sparse_paths)


def _read_ignore_file(directory: Path, name: str) -> Patterns:
    return compile_patterns(
        read_pattern_lines(directory / name), _to_posix(os.path.join(directory, ""))
    )


def _to_posix(path: str) -> str:
    return path.replace(os.sep, "/")
