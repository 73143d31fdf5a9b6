"""The layouts of downloads: which entries of a directory tree are one student's submission."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from astvec.sources.archives import is_archive

# The match is the part of a name that identifies the student.
_STUDENT_PATTERN = re.compile(
    r"""
    .+?_\d+(?=_assignsubmission_)                     # Moodle
    | .+?(?=_attempt_\d{4}(?:-\d\d){5})               # Blackboard
    | (?:LATE_)?anon_[^\W_]+(?=_\d+_.|_text\.|_link\.)  # Canvas, with anonymous grading
    | [^_]+\d(?=_question_\d+_\d+_.)                  # Canvas, a quiz
    | submission_\d+$                                 # Gradescope
    """,
    re.VERBOSE,
)
_CANVAS_PATTERN = re.compile(
    r"(?!(?i:hw|homework|lab|assignment|task|project|exercise)\d*_)"
    r"(?P<name>[^_]+)_(?i:late_)?(?P<user_id>\d+)_(?:(?P<file_id>\d+)_.|(?:text|link)\.html$)"
)
# A student may upload this many files, even if that is more than the rest of the class uploads.
_MAX_UPLOAD_COUNT = 5
# A directory with such an entry is one student's project.
_PROJECT_ENTRY_PATTERN = re.compile(r"(?i)src|tests?|lib|include|app|(?:main|index|app)\.\w+")


@dataclass
class DirectoryNode:
    """A directory or an archive, or without children a file."""

    children: dict[str, DirectoryNode] = field(default_factory=dict)
    has_source: bool = False

    def add_path(self, parts: list[str], is_source: bool) -> None:
        """Add the entry with the path components `parts` below this node."""
        node = self
        for part in parts:
            node = node.children.setdefault(part, DirectoryNode())
            node.has_source |= is_source

    @cached_property
    def source_children(self) -> dict[str, DirectoryNode]:
        """The children that are or contain source code. The tree must be complete."""
        return {name: child for name, child in self.children.items() if child.has_source}


def find_submissions(
    directory: DirectoryNode, may_have_wrapper: bool, is_explicit: bool = False
) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yield the path components of each entry that a student submitted, and the student's name.

    `may_have_wrapper` says whether a lone subdirectory holds the class. `is_explicit` says that the
    user gave the entries of `directory` as paths.
    """
    students = identify_students(directory.children)
    # A few of one student's own files may look like those of a platform.
    min_student_count = max(len(directory.source_children), 2)
    for name, child in directory.children.items():
        if name not in students and (
            len(set(identify_students(child.children).values())) >= min_student_count
            or (may_have_wrapper and _is_class_directory(name, directory, is_explicit))
        ):
            for parts, student in find_submissions(child, may_have_wrapper):
                yield (name, *parts), student
        else:
            yield (name,), students.get(name, name)


def identify_students(paths: Collection[str]) -> dict[str, str]:
    """Return the student of each of the sibling `paths` that a learning platform has named."""
    names = {path: path.rpartition("/")[2] for path in paths}
    students = {
        path: match[0].removeprefix("LATE_")
        for path, name in names.items()
        if (match := _STUDENT_PATTERN.match(name))
    }
    matches = {
        path: match
        for path, name in names.items()
        if path not in students and (match := _CANVAS_PATTERN.match(name))
    }
    if _is_canvas_download(list(matches.values())):
        students |= {path: f"{match['name']}_{match['user_id']}" for path, match in matches.items()}
    return {path: path.removesuffix(names[path]) + student for path, student in students.items()}


def _is_canvas_download(matches: list[re.Match[str]]) -> bool:
    """Return whether the names start with students, unlike `hw_3_20231000_Ann.zip`."""
    upload_counts = Counter((match["name"], match["user_id"]) for match in matches)
    names = {name.casefold() for name, _ in upload_counts}
    user_ids = {user_id for _, user_id in upload_counts}
    uploads = {match.group("user_id", "file_id") for match in matches}
    return (
        len(names) > max(len(upload_counts) / 2, 1)
        and len(user_ids) == len(upload_counts)
        and len(uploads) == len(matches)
        and max(upload_counts.values()) <= max(len(matches) / 2, _MAX_UPLOAD_COUNT)
    )


def _is_class_directory(name: str, parent: DirectoryNode, is_explicit: bool) -> bool:
    """Return whether the child `name` of `parent` holds the class rather than one submission."""
    entries = parent.children[name].source_children
    if not entries:
        return False
    if not is_explicit and all(
        other == name or not (node.has_source or node.children)
        for other, node in parent.children.items()
    ):
        return True
    if len(entries) < len(parent.source_children) or any(
        map(_PROJECT_ENTRY_PATTERN.fullmatch, entries)
    ):
        return False
    siblings = [node for other, node in parent.source_children.items() if other != name]
    directory_count = sum(bool(node.children) or is_archive(key) for key, node in entries.items())
    if any(node.children for node in siblings):
        # Students have subdirectories too, but one does not have far more than all the others.
        return directory_count > 2 * sum(len(node.source_children) or 1 for node in siblings) + 2
    # Beside loose files, two files are more likely one student's than a class.
    is_flat_class = not is_explicit and len(entries) > len(siblings) + 1
    return is_flat_class or directory_count > max(len(siblings), 1)
