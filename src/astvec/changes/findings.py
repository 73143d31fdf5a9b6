"""The report of a review, and its JSON form, which `docs/formats.md` describes."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, NamedTuple, NotRequired, TypedDict

from astvec.clones.report import SkippedFile, serialize_skipped_files
from astvec.clones.schema import SkippedFileJson
from astvec.index.tables import Location, LocationJson


class ExcerptJson(TypedDict):
    """Consecutive source lines, without line terminators."""

    start_line: int  # 1-based
    lines: list[str]


class EditJson(TypedDict):
    """One hunk of an inconsistent change."""

    removed: ExcerptJson  # with the line numbers of the base commit
    added: ExcerptJson
    lacking: ExcerptJson  # the corresponding lines of the first sibling clone


class FindingJson(TypedDict):
    """A new clone (`copy`), inconsistent change (`diverged`) or reimplementation (`exists`)."""

    type: Literal["copy", "diverged", "exists"]
    blocking: bool  # whether it fails `--fail-on-new`
    score: float  # from 0 to 1: a similarity, or a probability for `exists`
    place: LocationJson  # the changed code
    others: list[LocationJson]  # the code that it matches, best match first
    edits: NotRequired[list[EditJson]]  # only for `diverged`


class ReviewSummaryJson(TypedDict):
    """The base commit and the counts of a review."""

    base: str | None  # the commit's hash; None before the first commit
    changed_files: int  # source files, including deleted ones
    findings: int
    blocking: int
    types: dict[str, int]  # the number of findings of each type
    unlisted: int  # minor clones that are not among the findings
    unparsed_lines: int  # in the `partly_read` files


class ReviewReportJson(TypedDict):
    """The result of `astvec.review` and of `astvec review --format json`."""

    version: int  # of this format
    summary: ReviewSummaryJson
    skipped: list[SkippedFileJson]
    partly_read: list[SkippedFileJson]  # the changed files with lines that did not parse
    findings: list[FindingJson]  # blocking findings first


class FindingType(StrEnum):
    """The type of a finding. The values appear in reports."""

    NEW_CLONE = "copy"  # the changeset adds or extends a clone
    INCONSISTENT_CHANGE = "diverged"  # it edits a clone but not its sibling
    REIMPLEMENTATION = "exists"  # it adds a function that is probably equivalent to an existing one


class Excerpt(NamedTuple):
    """The source lines at a location."""

    location: Location
    lines: list[str]

    def as_json(self) -> ExcerptJson:
        """Return its JSON form."""
        return {"start_line": self.location.start_line, "lines": self.lines}


class Edit(NamedTuple):
    """One hunk of an inconsistent change. Either `removed` or `added` may have no lines."""

    removed: Excerpt  # with the line numbers of the base commit
    added: Excerpt
    sibling: Excerpt  # the corresponding lines of the first sibling clone

    def as_json(self) -> EditJson:
        """Return its JSON form."""
        return {
            "removed": self.removed.as_json(),
            "added": self.added.as_json(),
            "lacking": self.sibling.as_json(),
        }


@dataclass(frozen=True)
class Finding:
    """Changed code, and the other code that it duplicates or diverges from."""

    type: FindingType
    score: float
    location: Location  # of the changed code
    related_locations: list[Location]  # best match first
    fingerprint: str  # a hash of the code at `location`
    blocking: bool = False
    excerpts: list[Excerpt] = field(default_factory=list)  # of `location` and of the best match
    edits: list[Edit] = field(default_factory=list)  # only for an inconsistent change

    @property
    def is_minor(self) -> bool:
        """Whether it is a new clone that does not block."""
        return self.type == FindingType.NEW_CLONE and not self.blocking

    def as_json(self) -> FindingJson:
        """Return its JSON form."""
        finding: FindingJson = {
            "type": self.type.value,
            "blocking": self.blocking,
            "score": self.score,
            "place": self.location.as_json(),
            "others": [location.as_json() for location in self.related_locations],
        }
        if self.edits:
            finding["edits"] = [edit.as_json() for edit in self.edits]
        return finding


@dataclass(frozen=True)
class ReviewReport:
    """The findings for one changeset."""

    base_commit: str | None  # the commit's hash; None before the first commit
    changed_file_count: int  # source files, including deleted ones
    findings: list[Finding]
    unlisted_count: int  # minor clones that are not among the findings
    skipped: list[SkippedFile]  # including the changed files that were partly read

    @property
    def blocking_count(self) -> int:
        """The number of blocking findings."""
        return sum(finding.blocking for finding in self.findings)

    @property
    def type_counts(self) -> dict[str, int]:
        """The number of findings of each type, including zeros."""
        counts = Counter(finding.type for finding in self.findings)
        return {finding_type.value: counts[finding_type] for finding_type in FindingType}

    def as_json(self) -> ReviewReportJson:
        """Return its JSON form."""
        return {
            "version": 1,
            "summary": {
                "base": self.base_commit,
                "changed_files": self.changed_file_count,
                "findings": len(self.findings),
                "blocking": self.blocking_count,
                "types": self.type_counts,
                "unlisted": self.unlisted_count,
                "unparsed_lines": sum(file.unparsed_line_count for file in self.skipped),
            },
            **serialize_skipped_files(self.skipped),
            "findings": [finding.as_json() for finding in self.findings],
        }
