"""Discovery of a cohort's files, and their grouping into submissions.

Ignore files, attributes and settings inside a submission have no effect, so that a student cannot
exclude code from the comparison.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from posixpath import basename, dirname

from astvec.plagiarism.layouts import DirectoryNode, find_submissions
from astvec.sources.archives import ArchiveReader, is_archive
from astvec.sources.classification import classify_file_name
from astvec.sources.config import ScanConfig
from astvec.sources.discovery import create_file_entry, find_sources
from astvec.sources.file_types import detect_inner_language
from astvec.sources.selection import SelectedFile, Side, select_files
from astvec.sources.skipping import SkipReason
from astvec.sources.source_file import SourceEntry

_METADATA_NAMES = ("Thumbs.db", "desktop.ini", "submission_metadata.yml")  # the last: Gradescope
# A file that a package manager writes. The matching group is the directory that it installed.
_INSTALL_MARKER = re.compile(
    r"(.*/node_modules/(?:@[^/]+/)?[^/]+)/package\.json|(.*)/pyvenv\.cfg"
    r"|(.*/vendor)/(?:composer/installed\.json|modules\.txt)"
)

type SubmissionKey = tuple[Side, str]  # with the submission's path, which is "" for starter code


def find_submission_files(
    sides: list[list[str]], config: ScanConfig, exclude: Sequence[str], language: str | None
) -> list[SelectedFile]:
    """Return all files under each `Side`'s paths, with archive members and non-source files."""
    archive_reader = ArchiveReader(language)

    def find_entries(root: str) -> list[SourceEntry]:
        is_explicit = os.path.isfile(root)
        entries = []
        for entry in find_sources([root], language, use_git=False, all_entries=True):
            # A symbolic link in a submission could point to any archive of the teacher's.
            if (
                is_archive(entry.path)
                and os.path.isfile(entry.path)
                and (is_explicit or not os.path.islink(entry.path))
            ):
                entries += archive_reader.read_entries(entry.path, is_explicit)
            elif entry.skip_reason and (inner_language := detect_inner_language(entry.path)):
                is_file = os.path.isfile(entry.path) and not os.path.islink(entry.path)
                entries.append((is_file and create_file_entry(entry.path, inner_language)) or entry)
            else:
                entries.append(entry)
        return entries

    return select_files(sides, replace(config, all_files=True), exclude, language, find_entries)


def group_by_submission(
    files: list[SelectedFile], unit: str, sides: list[list[str]]
) -> dict[SubmissionKey, list[SourceEntry]]:
    """Return the files of each submission. All starter code forms one group."""
    groups = defaultdict(list)
    for side, roots in zip(Side, sides, strict=True):
        side_files = [file for file in files if file.side == side]
        directories = {*_iterate_ancestors(file.entry.path) for file in side_files}
        side_files = [
            file
            for file in side_files
            if file.entry.skip_reason != SkipReason.NOT_SOURCE
            or not (file.entry.path in directories or _is_metadata(file.relative_path))
        ]
        if side == Side.STARTER:
            paths = [""] * len(side_files)
        elif unit == "file":
            paths = [file.entry.path for file in side_files]
        else:
            # With --against, a directory may be a single submission, but an archive is a cohort.
            may_have_wrapper = not sides[Side.AGAINST] or all(map(is_archive, roots))
            paths = _find_submission_paths(side_files, len(roots) > 1, may_have_wrapper)
        for path, file in zip(paths, side_files, strict=True):
            groups[side, path].append(file.entry)
    return groups


def _find_submission_paths(
    files: list[SelectedFile], has_several_roots: bool, may_have_wrapper: bool
) -> list[str]:
    """Return the path of each file's submission: the student, in the directory of the class."""
    tree = DirectoryNode()
    file_parts = []
    for file in files:
        parts = file.relative_path.split("/") if file.relative_path else []
        file_parts.append([file.root, *parts] if has_several_roots or not parts else parts)
        tree.add_path(file_parts[-1], file.entry.skip_reason != SkipReason.NOT_SOURCE)
    students = dict(find_submissions(tree, may_have_wrapper, has_several_roots))
    paths = []
    for file, parts in zip(files, file_parts, strict=True):
        depth = next(depth for depth in count(1) if tuple(parts[:depth]) in students)
        directory = file.entry.path.removesuffix("/".join(parts[depth - 1 :]))
        paths.append(directory + students[tuple(parts[:depth])])
    return paths


def skip_dependencies(entries: list[SourceEntry]) -> list[SourceEntry]:
    """Mark a submission's installed packages and minified scripts, unless it has no other code."""
    markers = (_INSTALL_MARKER.fullmatch(entry.path) for entry in entries)
    installed_directories = {marker[marker.lastindex or 0] for marker in markers if marker}
    marked = []
    for entry in entries:
        if (
            not entry.skip_reason
            and installed_directories
            and not installed_directories.isdisjoint(_iterate_ancestors(entry.path))
        ):
            entry = entry._replace(skip_reason=SkipReason.VENDORED, data=None)
        # A name such as `app.min.js` is not enough: the content must be minified too.
        has_minified_name = classify_file_name(entry.path) == SkipReason.MINIFIED
        marked.append(entry._replace(classify_content=has_minified_name))
    has_student_code = any(not (entry.skip_reason or entry.classify_content) for entry in marked)
    return marked if has_student_code else entries


def _iterate_ancestors(path: str) -> Iterator[str]:
    """Yield the directories that contain `path`, innermost first and without the root."""
    while (path := dirname(path)).strip("/"):
        yield path


def _is_metadata(relative_path: str) -> bool:
    """Return whether an operating system or a platform puts this file next to the submissions."""
    name = basename(relative_path)
    return name in _METADATA_NAMES or (name == relative_path and name.startswith("."))
