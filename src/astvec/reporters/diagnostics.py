"""Diagnostics: clones and review findings as messages at locations, for CI services and editors."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

from astvec.changes.findings import Finding, FindingType, ReviewReport
from astvec.clones.context import CloneType
from astvec.clones.report import CloneReport
from astvec.index.tables import Location

_MAX_RELATED_LOCATION_COUNT = 5  # keeps a message to one readable sentence


class Diagnostic(NamedTuple):
    """A message about a location, independent of the output format."""

    rule: str
    level: Literal["error", "warning", "note"]
    location: Location
    related_locations: list[Location]
    template: str  # has the placeholders `{name}` and `{related}`
    fingerprint: str  # of the code at `location`

    def format_message(
        self, format_name: Callable[[str], str], format_related: Callable[[int, Location], str]
    ) -> str:
        """Return the message, escaped and linked by the callbacks of an output format.

        `format_related` receives each related location with its 1-based position.
        """
        related = ", ".join(format_related(*item) for item in enumerate(self.related_locations, 1))
        return self.template.format(name=format_name(self.location.name), related=related)


def list_diagnostics(report: CloneReport | ReviewReport) -> list[Diagnostic]:
    """Return the diagnostics of `report`, the most important first."""
    if isinstance(report, ReviewReport):
        return list(map(create_diagnostic, report.findings))
    return list(_create_clone_diagnostics(report))


def create_diagnostic(finding: Finding) -> Diagnostic:
    """Return the diagnostic of a review finding."""
    location = finding.location
    level: Literal["error", "warning", "note"] = "error" if finding.blocking else "note"
    if finding.type == FindingType.NEW_CLONE:
        template = (
            "{name} repeats {related}" if finding.score == 1 else "{name} nearly repeats {related}"
        )
    elif finding.type == FindingType.REIMPLEMENTATION:
        template = "{name} may do the same as {related}"
    else:
        level, template = "warning", "{name} was edited, but the same code in {related} was not"
        # A pull request shows a diagnostic only if its lines are in the diff.
        edited = finding.edits[0].added.location
        start_line = min(edited.start_line, max(edited.end_line, location.end_line))
        location = replace(edited, start_line=start_line, end_line=max(start_line, edited.end_line))
    return Diagnostic(
        rule=finding.type.value,
        level=level,
        location=location,
        related_locations=finding.related_locations[:_MAX_RELATED_LOCATION_COUNT],
        template=template,
        fingerprint=finding.fingerprint,
    )


def _create_clone_diagnostics(report: CloneReport) -> Iterator[Diagnostic]:
    """Yield a diagnostic per member outside the baseline, since a diff may contain any of them."""
    for group in report.listed_groups:
        for member in group.members:
            if member.is_new is False:
                continue
            related = [
                sibling.location
                for sibling in group.members[: _MAX_RELATED_LOCATION_COUNT + 1]
                if sibling is not member
            ]
            # A member's kind is relative to the first member, which takes that of the second.
            kind = (group.members[1] if member is group.members[0] else member).kind
            yield Diagnostic(
                rule=kind.value,
                level="note" if kind == CloneType.SEMANTIC or group.is_minor else "warning",
                location=member.location,
                related_locations=related[:_MAX_RELATED_LOCATION_COUNT],
                template=f"{{name}} has a clone ({kind.value}) at {{related}}",
                fingerprint=member.fingerprint,
            )
