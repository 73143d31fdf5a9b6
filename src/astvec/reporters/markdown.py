"""The Markdown renderer, for pull request comments. Paths, names and code go in code spans."""

import re
from collections.abc import Iterable, Iterator

from astvec.changes.findings import Finding, ReviewReport
from astvec.clones.report import CloneReport, ReportGroup, SkippedFile
from astvec.index.tables import Location
from astvec.plagiarism.report import PlagiarismReport
from astvec.reporters.base import RenderOptions
from astvec.reporters.diagnostics import create_diagnostic
from astvec.reporters.plagiarism import (
    Section,
    format_uncompared_submissions,
    list_sections,
)
from astvec.reporters.review import build_listings, format_label
from astvec.reporters.terminal import format_location, format_skipped_files
from astvec.reporters.text import (
    format_family_title,
    format_group_details,
    format_member_tags,
    select_shown_members,
)
from astvec.utils.messages import escape_control_characters, format_count

_MAX_COMMENT_LENGTH = 60_000  # characters; GitHub rejects a comment of more than 65,536
_MAX_LIST_LENGTH = 8  # members of a group, or pairs of a cluster
_MAX_SKIPPED_FILE_COUNT = 10  # further files are only counted


def render_markdown(report: CloneReport | ReviewReport, options: RenderOptions) -> str:
    """Return at most `options.top` items, and no more than fit in a comment."""
    items: Iterable[Iterator[str]]
    footer = list(_format_skipped_files(report.skipped))
    if isinstance(report, ReviewReport):
        item_count, items = len(report.findings), map(_format_finding, report.findings)
    elif isinstance(report, PlagiarismReport):
        sections = list_sections(report)
        item_count, items = len(sections), map(_format_section, sections)
        footer += map(_format_code_span, format_uncompared_submissions(report))
    else:
        groups = [group for group in report.listed_groups if group.is_new is not False]
        item_count, items = len(groups), map(_format_group, groups)
    header = f"### astvec\n\n{options.summary}."
    paragraphs: list[str] = []
    remaining_length = _MAX_COMMENT_LENGTH - len(header) - sum(map(len, footer))
    for paragraph in map("\n".join, items):
        remaining_length -= len(paragraph) + len("\n\n")
        if remaining_length < 0 or (options.top and len(paragraphs) == options.top):
            paragraphs.append(f"... and {item_count - len(paragraphs):,} more.")
            break
        paragraphs.append(paragraph)
    return "\n\n".join([header, *paragraphs, *footer]) + "\n"


def _format_finding(finding: Finding) -> Iterator[str]:
    message = create_diagnostic(finding).format_message(
        _format_code_span, lambda _, related: _format_code_span(related.name)
    )
    yield f"**{format_label(finding).capitalize()}:** {message}."
    for location, lines in build_listings(finding):
        fence = _make_delimiter("\n".join(lines), min_length=3)
        yield from (
            "",
            _format_named_location(location),
            f"{fence}diff",
            *map(escape_control_characters, lines),
            fence,
        )
    if further_locations := finding.related_locations[1:]:
        code_spans = map(_format_code_span, map(format_location, further_locations))
        yield f"\nAlso in {', '.join(code_spans)}."


def _format_group(group: ReportGroup) -> Iterator[str]:
    title = format_family_title(group, _format_code_span)
    yield f"{title}**{group.kind}**{format_group_details(group)}"
    for member in select_shown_members(group, _MAX_LIST_LENGTH):
        tags = format_member_tags(group, member)
        if member.describe_difference:  # it quotes tokens of the code
            tags = _format_code_span(tags)
        suffix = f" ({tags})" if tags else ""
        yield f"- {_format_named_location(member.location)}{suffix}"
    if len(group.members) > _MAX_LIST_LENGTH:
        yield f"- ... and {len(group.members) - _MAX_LIST_LENGTH:,} more"


def _format_section(section: Section) -> Iterator[str]:
    members = ", ".join(map(_format_code_span, section.member_names))
    yield f"**{section.title}:** {members}".rstrip()
    for pair in section.pairs[:_MAX_LIST_LENGTH]:
        names = " and ".join(_format_code_span(member.location.name) for member in pair.members)
        yield f"- {pair.score:.2f} {pair.kind}: {names}"


def _format_skipped_files(skipped: list[SkippedFile]) -> Iterator[str]:
    lines = format_skipped_files(skipped)
    yield from map(_format_code_span, lines[:_MAX_SKIPPED_FILE_COUNT])
    if (omitted_count := len(lines) - _MAX_SKIPPED_FILE_COUNT) > 0:
        yield f"... and {format_count(omitted_count, 'more skipped file')}."


def _format_named_location(location: Location) -> str:
    return f"{_format_code_span(format_location(location))} in {_format_code_span(location.name)}"


def _format_code_span(text: str) -> str:
    """Return `text` as inline code, in which Markdown has no effect."""
    delimiter, padding = _make_delimiter(text, min_length=1), " " if "`" in text else ""
    return f"{delimiter}{padding}{escape_control_characters(text) or ' '}{padding}{delimiter}"


def _make_delimiter(text: str, min_length: int) -> str:
    """Return a run of backticks longer than any in `text`, so that `text` cannot close it."""
    return "`" * max([min_length, *(len(run) + 1 for run in re.findall("`+", text))])
