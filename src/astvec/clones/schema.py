"""The types of the JSON clone report, which `astvec.find_clones` returns as a dictionary.

`docs/formats.md` describes the format. A key that does not apply is absent, never null.
"""

from typing import Literal, NotRequired, TypedDict

from astvec.index.tables import LocationJson

type CloneKind = Literal["exact", "renamed", "near-miss", "block", "semantic"]
type LineRanges = list[list[int]]  # each is `[first_line, last_line]`


class PassageJson(TypedDict):
    """A range of lines in a submission that matches one in the other submission."""

    path: str
    start_line: int
    end_line: int
    cell: NotRequired[int]  # in a notebook


class MemberJson(LocationJson):
    """A clone instance or a submission. `kind` and `score` compare it with the first member."""

    kind: CloneKind
    score: float
    fingerprint: str  # a hash of its content, independent of its local names
    differs: NotRequired[LineRanges]  # of a near-miss: its lines that the first member lacks
    first_differs: NotRequired[LineRanges]  # and the first member's lines that it lacks
    share: NotRequired[float]  # of a submission: how much of it matches the other
    passages: NotRequired[list[PassageJson]]  # of a submission: parallel to the other's
    new: NotRequired[bool]  # with a baseline
    canonical: NotRequired[bool]  # in a listed group of functions: the one to keep


class GroupJson(TypedDict):
    """A clone group or a pair of submissions.

    `kind` and `score` are those of its weakest member. In a group that has copies, the `semantic`
    members do not count for that.
    """

    kind: CloneKind
    score: float
    lines: NotRequired[int]  # of code in the first member
    saving: NotRequired[int]  # the lines that the other members share with the first
    worth: NotRequired[float]  # the probability that the group is worth merging
    minor: bool
    new: NotRequired[bool]  # with a baseline
    members: list[MemberJson]


class LineCountsJson(TypedDict):
    """Lines of code, and the number and the share of them that lie in a clone."""

    lines: int
    duplicated_lines: int
    share: float


class DirectoryJson(LineCountsJson):
    """The duplication in a directory, including its subdirectories."""

    path: str
    code: LineCountsJson
    tests: LineCountsJson


class SummaryJson(TypedDict):
    """The totals of a report."""

    unit: Literal["function", "file", "folder"]
    files: int
    groups: int
    minor: int
    kinds: dict[CloneKind, int]
    left_out: dict[str, int]  # skipped files, by reason
    other_languages: dict[str, int]  # files in unsupported languages, by language
    unparsed_lines: int  # in the `partly_read` files
    new: NotRequired[int]  # with a baseline
    # With the unit "function".
    fragments: NotRequired[int]
    lines: NotRequired[int]
    duplicated_lines: NotRequired[int]
    share: NotRequired[float]
    code: NotRequired[LineCountsJson]
    tests: NotRequired[LineCountsJson]
    folders: NotRequired[list[DirectoryJson]]
    # With the units "file" and "folder".
    submissions: NotRequired[int]
    unread: NotRequired[int]
    clusters: NotRequired[int]
    threshold: NotRequired[float]
    widespread: NotRequired[int]  # the size from which a cluster is widespread


class SkippedFileJson(TypedDict):
    """A file or a submission that was not compared."""

    path: str
    reason: str


class UnreadCodeJson(TypedDict):
    """The fields of a report that name the code that was not read."""

    skipped: list[SkippedFileJson]
    partly_read: list[SkippedFileJson]  # each reason names the lines that did not parse


class ClusterJson(TypedDict):
    """Submissions that are similar among themselves."""

    members: list[str]  # paths
    pairs: list[int]  # indices into the report's `groups`
    widespread: bool


class MatchJson(TypedDict):
    """Another submission, and the score against it."""

    path: str
    score: float


class SubmissionJson(TypedDict):
    """A submission that was compared."""

    path: str
    name: str  # the path without what all submissions' paths start with
    files: list[str]
    file_names: list[str]  # parallel to `files`
    starter_lines: list[LineRanges]  # parallel to `files`; a notebook's cells are joined
    starter_files: list[str]  # the names of its unchanged starter files, which are not in `files`
    best_score: float
    closest: list[MatchJson]  # best first, whatever the threshold


class SkippedSubmissionJson(SkippedFileJson):
    """A submission that was not compared."""

    name: str


class CloneReportJson(TypedDict):
    """A whole report. The last three keys are present with the units "file" and "folder"."""

    version: int
    summary: SummaryJson
    skipped: list[SkippedFileJson]
    partly_read: list[SkippedFileJson]
    groups: list[GroupJson]
    clusters: NotRequired[list[ClusterJson]]
    submissions: NotRequired[list[SubmissionJson]]
    unread: NotRequired[list[SkippedSubmissionJson]]
