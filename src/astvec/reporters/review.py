"""The text renderer of reviews, and the code listings of their findings."""

from collections.abc import Iterator
from textwrap import dedent
from typing import NamedTuple

from astvec.changes.findings import Excerpt, Finding, FindingType, ReviewReport
from astvec.index.tables import Location
from astvec.reporters.base import RenderOptions
from astvec.reporters.diagnostics import create_diagnostic
from astvec.reporters.terminal import (
    MAX_CODE_WIDTH,
    Style,
    colorize,
    format_counts,
    format_location,
    format_skipped_counts,
    format_skipped_files,
    format_truncation_notice,
    join_lines,
)
from astvec.utils.messages import escape_control_characters, format_count

_MAX_EXCERPT_LINE_COUNT = 4  # enough to recognize the code
_MAX_EDIT_COUNT = 3  # shown per finding
_FINDING_STYLES = {
    FindingType.NEW_CLONE: Style.BOLD_RED,
    FindingType.INCONSISTENT_CHANGE: Style.BOLD_YELLOW,
    FindingType.REIMPLEMENTATION: Style.BOLD_BLUE,
}
_DIFF_PREFIX_STYLES = {"-": Style.RED, "+": Style.GREEN, " ": Style.DIM}


class Listing(NamedTuple):
    """One side of a finding. Each line starts with `-`, `+` or a space, as in a unified diff."""

    location: Location
    lines: list[str]


def render_review(report: ReviewReport, options: RenderOptions) -> str:
    """Return at most `options.top` findings, the skipped files and the summary."""
    return join_lines(
        [
            *(
                line
                for finding in report.findings[: options.top or None]
                for line in _format_finding(finding, options.use_color)
            ),
            *format_truncation_notice(len(report.findings), options.top),
            *format_skipped_files(report.skipped),
            options.summary,
        ]
    )


def format_label(finding: Finding) -> str:
    """Return the type of `finding`, with its probability or the qualifier `minor`."""
    if finding.type == FindingType.REIMPLEMENTATION:
        return f"exists, {finding.score:.0%} likely"
    return f"minor {finding.type}" if finding.is_minor else finding.type


def format_review_summary(report: ReviewReport) -> str:
    """Return the one-line summary of a review."""
    findings = (
        f"{format_count(len(report.findings), 'finding')} ({format_counts(report.type_counts)})"
        if report.findings
        else "No findings"
    )
    clauses = [f"{findings} in {format_count(report.changed_file_count, 'changed file')}"]
    if report.findings:
        clauses.append(f"{report.blocking_count or 'none'} blocking")
    if report.blocking_count:
        clauses.append("to keep a copy, write the comment `astvec: accept REASON` above it")
    if report.unlisted_count:
        clauses.append(f"{report.unlisted_count:,} minor, which --all-groups lists")
    return "; ".join([*clauses, *format_skipped_counts(report.skipped)])


def build_listings(finding: Finding) -> list[Listing]:
    """Return the listing of the changed code, and that of its best related location."""
    if not finding.edits:
        return [
            Listing(excerpt.location, _format_excerpts([(" ", excerpt)]))
            for excerpt in finding.excerpts
        ]
    edits = finding.edits[:_MAX_EDIT_COUNT]
    changed_lines = _format_excerpts(
        [excerpt for edit in edits for excerpt in (("-", edit.removed), ("+", edit.added))]
    )
    if omitted_count := len(finding.edits) - len(edits):
        changed_lines.append(f"  ... and {format_count(omitted_count, 'more edit')}")
    return [
        Listing(finding.location, changed_lines),
        Listing(
            finding.related_locations[0], _format_excerpts([(" ", edit.sibling) for edit in edits])
        ),
    ]


def _format_finding(finding: Finding, use_color: bool) -> Iterator[str]:
    label = colorize(format_label(finding), _FINDING_STYLES[finding.type], use_color)
    message = create_diagnostic(finding).format_message(str, lambda _, related: related.name)
    yield f"{label}: {escape_control_characters(message)}"
    further_listings = [Listing(location, []) for location in finding.related_locations[1:]]
    for location, lines in build_listings(finding) + further_listings:
        yield escape_control_characters(f"  in {format_location(location)}  {location.name}")
        yield from (
            colorize(f"    {line}", _DIFF_PREFIX_STYLES[line[0]], use_color) for line in lines
        )
    yield ""


def _format_excerpts(excerpts: list[tuple[str, Excerpt]]) -> list[str]:
    """Return the first lines of each (diff prefix, excerpt), numbered and dedented together."""
    rows: list[tuple[str, str, str]] = []  # the prefix, the line number and the code
    for prefix, (location, lines) in excerpts:
        numbered_lines = enumerate(lines[:_MAX_EXCERPT_LINE_COUNT], location.start_line)
        rows += [(prefix, str(line_number), line) for line_number, line in numbered_lines]
        if len(lines) > _MAX_EXCERPT_LINE_COUNT:
            rows.append((prefix, "...", ""))
    code_lines = [
        f"{line[:MAX_CODE_WIDTH]} ..." if len(line) > MAX_CODE_WIDTH else line
        for line in dedent("\n".join(code.expandtabs(4) for _, _, code in rows)).split("\n")
    ]
    gutter_width = max((len(line_number) for _, line_number, _ in rows), default=0)
    return [
        f"{prefix} {line_number:>{gutter_width}}  {code}".rstrip()
        for (prefix, line_number, _), code in zip(rows, code_lines, strict=False)
    ]
