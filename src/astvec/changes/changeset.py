"""The changeset under review: the files that differ from a base commit, in both versions."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import batched
from operator import attrgetter
from typing import NamedTuple

from astvec.changes.revision_range import resolve_range
from astvec.sources.classification import is_test_path
from astvec.sources.config import ScanConfig
from astvec.sources.discovery import SPARSE_MESSAGE
from astvec.sources.file_types import is_source_name
from astvec.sources.git import Blobs, Repository, matches_blob
from astvec.sources.git_filters import FILTERED_MESSAGE
from astvec.sources.selection import select_files
from astvec.sources.snapshots import (
    detect_script_language,
    find_common_repository,
    key_by_git_path,
    read_git_files,
)
from astvec.sources.source_file import SourceEntry, preload_entry

type _Version = dict[str, SourceEntry]  # by git path


class MergedParent(NamedTuple):
    """The changed files of a merge, as they are in a parent other than the first."""

    files: list[SourceEntry]
    ancestor_files: list[SourceEntry]  # as in its merge base with the preceding parents


@dataclass(frozen=True)
class Changeset:
    """The files of a project, partitioned by whether they differ from the base commit."""

    base_commit: str | None  # None before the first commit
    old_files: list[SourceEntry]  # the modified and deleted files, as in the base commit
    new_files: list[SourceEntry]  # the modified and added files
    unchanged_files: list[SourceEntry]  # including all skipped files
    requested_paths: set[str]  # the changed files for which findings are reported
    merged_parents: list[MergedParent] = field(default_factory=list)


def read_changeset(
    paths: list[str],
    since: str | None,
    staged: bool,
    config: ScanConfig,
    exclude: Sequence[str],
    language: str | None,
    ci: bool = False,
) -> Changeset:
    """Read the files of the range that `resolve_range` selects for `since`, `staged` and `ci`.

    A directory in `paths` limits both the changeset and the code that it is compared with. A file
    limits only the changeset, because most of its clones are elsewhere in the repository.
    """
    repository = find_common_repository(paths)
    roots = list(dict.fromkeys(path if os.path.isdir(path) else repository.root for path in paths))
    bases, blobs = resolve_range(repository, since, staged, ci)
    reader = _VersionReader(repository, roots, blobs, config, exclude, language)
    trees = _list_base_trees(repository, bases)
    entries = reader.read_new_version()
    changed = {
        path: entry
        for path, entry in entries.items()
        if entry.data is not None
        and not all(path in tree and matches_blob(tree[path], entry.data) for tree in trees)
    }
    versions = [reader.read_old_version(tree, entries, changed) for tree in trees]

    # The blob of a filtered file never matches its content, so only now can the two be compared.
    for path, entry in list(changed.items()):
        old_entries = [version.get(path) for version in versions]
        if any(old and old.skip_reason == FILTERED_MESSAGE for old in old_entries):
            entries[path] = entry._replace(skip_reason=FILTERED_MESSAGE, data=None)
        elif not all(old and old.data == entry.data for old in old_entries):
            continue
        for version in (changed, *versions):
            version.pop(path, None)

    old_files, *merged_files = (
        [entry for entry in version.values() if not entry.skip_reason] for version in versions
    )
    git_paths = [repository.to_git_path(path) for path in paths]
    return Changeset(
        base_commit=bases[0] if bases else None,
        old_files=old_files,
        new_files=list(changed.values()),
        unchanged_files=[entry for path, entry in entries.items() if path not in changed],
        requested_paths={
            entry.path for path, entry in changed.items() if _is_within(path, git_paths)
        },
        merged_parents=[MergedParent(*pair) for pair in batched(merged_files, 2, strict=True)],
    )


def apply_unsaved_edits(changeset: Changeset, unsaved: Mapping[str, bytes]) -> Changeset:
    """Return `changeset` as if an editor's buffers were saved.

    `unsaved` maps paths, relative to the working directory, to UTF-8 content.
    """
    old_files = list(changeset.old_files)
    new_files = {entry.path: entry for entry in changeset.new_files}
    unchanged_files = []
    for entry in changeset.unchanged_files:
        if not entry.skip_reason and unsaved.get(entry.path, entry.data) != entry.data:
            old_files.append(entry)
            new_files[entry.path] = entry
        else:
            unchanged_files.append(entry)
    for path, data in unsaved.items():
        language = detect_script_language(path, data)
        is_source = language or is_source_name(path)
        if path not in new_files and is_source and not os.path.exists(path):
            new_files[path] = SourceEntry(
                path, language, classify_content=True, is_test=is_test_path(path)
            )
        if path in new_files:
            new_files[path] = new_files[path]._replace(data=data, size=len(data))
    return replace(
        changeset,
        old_files=sorted(old_files, key=attrgetter("path")),
        new_files=[new_files[path] for path in sorted(new_files)],
        unchanged_files=unchanged_files,
        requested_paths=set(new_files),
    )


@dataclass(frozen=True)
class _VersionReader:
    """Reads the selected files below `roots`, in the version under review and in older ones."""

    repository: Repository
    roots: list[str]
    blobs: Blobs | None  # the version under review; None for the work tree
    config: ScanConfig
    exclude: Sequence[str]
    language: str | None

    def read_new_version(self) -> _Version:
        """Return the files under review, with their content."""
        entries = {}
        if self.blobs is None:
            files = select_files([self.roots], self.config, self.exclude, self.language)
            entries = {
                path: preload_entry(file.entry)
                for path, file in key_by_git_path(self.repository, files).items()
                if file.entry.skip_reason != SPARSE_MESSAGE
            }
        return entries | self._read_blobs(self._stored_blobs, self.roots)

    def read_old_version(self, tree: Blobs, entries: _Version, changed: _Version) -> _Version:
        """Return the files of `tree` that are among `changed`, or missing from `entries`."""
        old_blobs = {path: tree[path] for path in tree if path in changed or path not in entries}
        version = self._read_blobs(old_blobs, self.roots)
        if changed.keys() - tree.keys():  # an added file may have been moved from outside `roots`
            deleted_paths = filter(self._is_deleted, old_blobs.keys() - version)
            deleted_blobs = {path: tree[path] for path in deleted_paths}
            version |= self._read_blobs(deleted_blobs, [self.repository.root])
        return version

    @cached_property
    def _stored_blobs(self) -> Blobs:
        """The files under review that git supplies: all, or those outside a sparse checkout."""
        if self.blobs is not None:
            return self.blobs
        return self.repository.speller.key_by_disk_path(self.repository.read_index().absent)

    def _is_deleted(self, path: str) -> bool:
        disk_path = os.path.join(self.repository.root, path)
        return not (
            path in self._stored_blobs or (self.blobs is None and os.path.lexists(disk_path))
        )

    def _read_blobs(self, blobs: Blobs, roots: list[str]) -> _Version:
        files = read_git_files(
            self.repository, blobs, roots, self.config, self.exclude, self.language
        )
        return {path: file.entry for path, file in files.items()}


def _list_base_trees(repository: Repository, bases: list[str]) -> list[Blobs]:
    """Return the files of the first base, then those of each other base and of its merge base."""
    commits = [bases[0] if bases else None]
    for base_index, base in enumerate(bases[1:], 1):
        ancestors = repository.find_common_ancestors(base, bases[:base_index])
        commits += [base, ancestors[0] if ancestors else None]
    return list(map(repository.list_blobs, commits))


def _is_within(path: str, roots: list[str]) -> bool:
    """Return whether the git path `path` is one of `roots`, or is below one."""
    return any(root in (os.curdir, path) or path.startswith(f"{root}/") for root in roots)
