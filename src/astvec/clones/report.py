"""The clone report, and its serialization to the types in `schema`."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self, cast

from astvec.clones.context import CloneType
from astvec.clones.schema import (
    CloneReportJson,
    GroupJson,
    LineCountsJson,
    LineRanges,
    MemberJson,
    SkippedFileJson,
    SummaryJson,
    UnreadCodeJson,
)
from astvec.index.tables import IndexedFile, Location
from astvec.sources.skipping import count_left_out, count_unsupported_languages
from astvec.sources.source_file import SourceEntry
from astvec.syntax.batch import count_unparsed_lines

type Json = dict[str, Any]
type SortOrder = Literal["worth", "copies", "lines"]

_REPORT_VERSION = 1
_TYPES_BY_STRENGTH = list(CloneType)
_SIZES_BY_SORT_ORDER: dict[SortOrder, Callable[[ReportGroup], float]] = {
    "worth": lambda group: group.priority,
    "copies": lambda group: len(group.members),
    "lines": lambda group: group.line_count or 0,
}


@dataclass(slots=True)
class ReportMember:
    """A clone instance or a submission. `MemberJson` describes the fields."""

    location: Location
    kind: CloneType
    score: float
    fingerprint: str
    differing_lines: LineRanges | None = None
    first_differing_lines: LineRanges | None = None
    share: float | None = None
    passages: list[Location] | None = None
    is_new: bool | None = None
    is_canonical: bool = False
    # It reads the source files, so it is called only for the members that a report shows.
    describe_difference: Callable[[], str] | None = field(default=None, compare=False)

    def as_json(self) -> MemberJson:
        """Return its JSON form."""
        member = {
            **self.location.as_json(),
            "kind": self.kind.value,
            "score": self.score,
            "fingerprint": self.fingerprint,
            "differs": self.differing_lines,
            "first_differs": self.first_differing_lines,
            "share": self.share,
            "passages": self.passages and list(map(_serialize_passage, self.passages)),
            "new": self.is_new,
            "canonical": self.is_canonical or None,
        }
        return cast(MemberJson, _omit_none(member))


@dataclass(frozen=True)
class ReportGroup:
    """A clone group, or a pair of submissions, which has no `saving`, `lines` or `worth`."""

    members: list[ReportMember]
    saved_line_count: int | None = None  # of code that the other members share with the first
    line_count: int | None = None  # of code in the first member
    merge_probability: float | None = None  # None for a `semantic` group
    is_minor: bool = False
    is_new: bool | None = None  # None without a baseline

    @cached_property
    def kind(self) -> CloneType:
        """The type of its weakest member, leaving out the rewrites in a family of copies."""
        return max({member.kind for member in self._core_members}, key=_TYPES_BY_STRENGTH.index)

    @property
    def score(self) -> float:
        """The lowest score of the same members."""
        return min(member.score for member in self._core_members)

    @property
    def priority(self) -> float:
        """The merge probability, or for a `semantic` group the probability of equivalence."""
        return self.score if self.merge_probability is None else self.merge_probability

    @property
    def canonical_member(self) -> ReportMember | None:
        """The implementation to keep. Only a listed group of named functions has one."""
        return next((member for member in self.members if member.is_canonical), None)

    @property
    def _core_members(self) -> list[ReportMember]:
        if self.merge_probability is None:
            return self.members
        return [member for member in self.members if member.kind != CloneType.SEMANTIC]

    @property
    def fails_gate(self) -> bool:
        """Whether it makes --fail-on-new fail."""
        return self.kind != CloneType.SEMANTIC and not self.is_minor and self.is_new is not False

    def as_json(self) -> GroupJson:
        """Return its JSON form."""
        group = {
            "kind": self.kind.value,
            "score": self.score,
            "lines": self.line_count,
            "saving": self.saved_line_count,
            "worth": self.merge_probability,
            "minor": self.is_minor,
            "new": self.is_new,
            "members": [member.as_json() for member in self.members],
        }
        return cast(GroupJson, _omit_none(group))


class LineCounts(NamedTuple):
    """Lines of code, and how many of them lie in a clone."""

    line_count: int
    duplicated_count: int

    @property
    def share(self) -> float:
        """The duplicated share of the lines, or 0 if there are none."""
        return self.duplicated_count / max(self.line_count, 1)

    def as_json(self) -> LineCountsJson:
        """Return its JSON form."""
        return LineCountsJson(
            lines=self.line_count,
            duplicated_lines=self.duplicated_count,
            share=round(self.share, 4),
        )


class Duplication(NamedTuple):
    """The line counts of production code and of tests."""

    code: LineCounts
    tests: LineCounts

    @property
    def total(self) -> LineCounts:
        """The sum of both."""
        return LineCounts(
            self.code.line_count + self.tests.line_count,
            self.code.duplicated_count + self.tests.duplicated_count,
        )

    def as_json(self) -> Json:
        """Return the keys that it contributes to the summary or to a directory."""
        return {**self.total.as_json(), "code": self.code.as_json(), "tests": self.tests.as_json()}


class SkippedFile(NamedTuple):
    """A file or a submission that was not compared, or a file of which some lines did not parse."""

    path: str
    reason: str

    def as_json(self) -> SkippedFileJson:
        """Return its JSON form."""
        return SkippedFileJson(path=self.path, reason=self.reason)

    @property
    def unparsed_line_count(self) -> int:
        """The number of lines that `reason` names, or 0 if the whole file was skipped."""
        return count_unparsed_lines(self.reason)


def list_skipped_files(files: Iterable[IndexedFile]) -> list[SkippedFile]:
    """Return the `files` that were not read, or were read only in part."""
    return [SkippedFile(file.entry.path, file.notice) for file in files if file.notice]


def serialize_skipped_files(files: list[SkippedFile]) -> UnreadCodeJson:
    """Return the `skipped` and `partly_read` fields of a report's JSON form."""
    return UnreadCodeJson(
        skipped=[file.as_json() for file in files if not file.unparsed_line_count],
        partly_read=[file.as_json() for file in files if file.unparsed_line_count],
    )


@dataclass(frozen=True)
class CloneReport:
    """The result of a scan, from which every output format is rendered."""

    unit: str
    file_count: int  # the number that were read
    skipped: list[SkippedFile]  # including the files that were partly read
    groups: list[ReportGroup]
    fragment_count: int | None = None
    entries_by_path: Mapping[str, SourceEntry] = field(default_factory=dict)  # for snippets
    duplication: Duplication | None = None
    # A directory's counts include its subdirectories.
    duplication_by_directory: dict[str, Duplication] = field(default_factory=dict)
    has_baseline: bool = False
    lists_minor: bool = False

    def select_groups(self, kinds: Collection[str], sort: SortOrder) -> Self:
        """Return the report with only the groups of `kinds`, or all for none, in the order `sort`.

        The minor groups stay after the others, and the `semantic` ones stay last.
        """
        groups = [group for group in self.groups if not kinds or group.kind in kinds]
        get_size = _SIZES_BY_SORT_ORDER[sort]
        groups.sort(
            key=lambda group: (group.kind == CloneType.SEMANTIC, group.is_minor, -get_size(group))
        )
        return replace(self, groups=groups)

    @property
    def listed_groups(self) -> list[ReportGroup]:
        """The groups that every format but JSON shows."""
        return [group for group in self.groups if self.lists_minor or not group.is_minor]

    @property
    def group_counts_by_type(self) -> dict[str, int]:
        """The number of groups of each clone type."""
        counts = Counter(group.kind for group in self.groups)
        return {clone_type.value: counts[clone_type] for clone_type in CloneType}

    @property
    def minor_group_count(self) -> int:
        """The number of minor groups."""
        return sum(group.is_minor for group in self.groups)

    @property
    def new_group_count(self) -> int | None:
        """The number of groups with a new member, or None without a baseline."""
        return sum(bool(group.is_new) for group in self.groups) if self.has_baseline else None

    def as_json(self) -> CloneReportJson:
        """Return its JSON form."""
        skip_reasons = [file.reason for file in self.skipped]
        summary: Json = {
            "unit": self.unit,
            "files": self.file_count,
            "fragments": self.fragment_count,
            "groups": len(self.groups),
            "minor": self.minor_group_count,
            "kinds": self.group_counts_by_type,
            "left_out": count_left_out(skip_reasons),
            "other_languages": count_unsupported_languages(skip_reasons),
            "unparsed_lines": sum(file.unparsed_line_count for file in self.skipped),
            "new": self.new_group_count,
        }
        if self.duplication:
            summary |= self.duplication.as_json()
            summary["folders"] = [
                {"path": path, **duplication.as_json()}
                for path, duplication in self.duplication_by_directory.items()
            ]
        unread_code = serialize_skipped_files(self.skipped)
        return CloneReportJson(
            version=_REPORT_VERSION,
            summary=cast(SummaryJson, _omit_none(summary)),
            skipped=unread_code["skipped"],
            partly_read=unread_code["partly_read"],
            groups=[group.as_json() for group in self.groups],
        )


def _omit_none(values: Json) -> Json:
    return {key: value for key, value in values.items() if value is not None}


def _serialize_passage(location: Location) -> Json:
    return {
        key: value for key, value in location.as_json().items() if key not in ("name", "language")
    }
