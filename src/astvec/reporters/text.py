"""The text renderers of clone reports and search results."""

from collections.abc import Callable, Iterator
from textwrap import dedent

from astvec.clones.context import CloneType
from astvec.clones.report import CloneReport, Duplication, LineCounts, ReportGroup, ReportMember
from astvec.reporters.base import RenderOptions
from astvec.reporters.snippets import SnippetReader
from astvec.reporters.terminal import (
    CLONE_TYPE_STYLES,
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
lazy from astvec.retrieval.results import SearchResult

NO_MATCH_MESSAGE = "Nothing here seems to do that."

_MAX_MEMBER_COUNT = 8  # shown per group
_MAX_DIRECTORY_COUNT = 10  # rows of the duplication table, unless `--top` is 0
_MAX_LOCATION_WIDTH = 60  # a longer location does not widen its column
_MAX_HIT_LINE_COUNT = 3  # quoted per search hit


def format_search_result(result: SearchResult, use_color: bool) -> Iterator[str]:
    """Yield a heading and the first lines of code for each hit."""
    reader = SnippetReader()
    if result.has_no_match:
        yield f"{NO_MATCH_MESSAGE} The closest are:" if result.hits else NO_MATCH_MESSAGE
    for hit in result.hits:
        heading = f"{hit.score:.3f}  {format_location(hit.location)}  {hit.location.name}"
        # The probability is noise for a copy, where it is 1, and for the many improbable hits.
        is_likely = not result.has_no_match and 0.5 <= (hit.probability or 0) < 1
        yield colorize(heading, Style.BOLD, use_color) + (
            colorize(f"  ({hit.probability:.0%} likely)", Style.DIM, use_color) if is_likely else ""
        )
        lines = reader.read_lines(hit.location)[:_MAX_HIT_LINE_COUNT]
        for line in dedent("\n".join(lines).expandtabs(4)).split("\n"):
            yield colorize(f"       {line[:MAX_CODE_WIDTH]}".rstrip(), Style.DIM, use_color)


def render_clones(report: CloneReport, options: RenderOptions) -> str:
    """Return at most `options.top` syntactic groups, and as many semantic ones.

    With a baseline, only new groups are shown.
    """
    groups = [group for group in report.listed_groups if group.is_new is not False]
    lines = _format_groups([group for group in groups if group.kind != CloneType.SEMANTIC], options)
    if semantic_groups := [group for group in groups if group.kind == CloneType.SEMANTIC]:
        lines += [
            colorize(
                "Written differently, but perhaps doing the same:", Style.BOLD, options.use_color
            ),
            "",
            *_format_groups(semantic_groups, options),
        ]
    if report.duplication and report.groups and not report.has_baseline:
        lines += _format_duplication_table(
            report.duplication, report.duplication_by_directory, options
        )
    return join_lines([*lines, *format_skipped_files(report.skipped), options.summary])


def format_clone_summary(report: CloneReport) -> str:
    """Return the one-line summary of a clone report."""
    groups = format_count(len(report.groups), "group")
    kind_counts = f" ({format_counts(report.group_counts_by_type)})" if report.groups else ""
    clauses = [f"{format_count(report.file_count, 'file')} scanned: {groups}{kind_counts}"]
    if unlisted_count := len(report.groups) - len(report.listed_groups):
        clauses.append(f"{unlisted_count:,} minor, which --all-groups lists")
    if report.has_baseline:
        clauses.append(
            f"{sum(bool(group.is_new) for group in report.listed_groups):,} not in the baseline"
        )
    if report.duplication and report.groups:
        shares = [
            f"{counts.share:.1%} of the {label}"
            for counts, label in zip(report.duplication, ("code", "tests"), strict=True)
            if counts.line_count
        ]
        clauses.append(f"duplicated: {' and '.join(shares)}")
    return "; ".join([*clauses, *format_skipped_counts(report.skipped)])


def format_family_title(group: ReportGroup, format_name: Callable[[str], str]) -> str:
    """Return the text before the kind in the heading of a family, or "" for another group."""
    if not (canonical := group.canonical_member):
        return ""
    return f"{format_name(canonical.location.name)}: {len(group.members):,} implementations; "


def format_member_tags(group: ReportGroup, member: ReportMember) -> str:
    """Return whether `member` is new, and its relation to the member to keep or to the first."""
    tags = ["new"] if member.is_new else []
    if member.is_canonical:
        tags.append("keep this one")
    elif member.describe_difference:
        tags.append(member.describe_difference())
    elif (
        len(group.members) > 2 and member is not group.members[0] and member.kind != CloneType.BLOCK
    ):
        tags.append(f"{member.kind} {member.score:.2f}" if member.score < 1 else member.kind)
    return ", ".join(tags)


def select_shown_members(group: ReportGroup, max_count: int) -> list[ReportMember]:
    """Return the member to keep or else the first, and then the others, new members first."""
    first = group.canonical_member or group.members[0]
    members = sorted(group.members, key=lambda member: (member is not first, not member.is_new))
    return members[:max_count]


def format_group_details(group: ReportGroup) -> str:
    """Return the score and size of `group`, which follow its kind in a heading."""
    score = f" {group.score:.2f}" if group.score < 1 else ""
    size = format_count(group.line_count or 0, "line")
    if not group.canonical_member:
        size += f" in {len(group.members):,} places"
    return f"{score}, {size}{', minor' if group.is_minor else ''}"


def _format_groups(groups: list[ReportGroup], options: RenderOptions) -> list[str]:
    return [
        *(
            line
            for group in groups[: options.top or None]
            for line in _format_group(group, options.use_color)
        ),
        *format_truncation_notice(len(groups), options.top),
    ]


def _format_group(group: ReportGroup, use_color: bool) -> Iterator[str]:
    """Yield a heading, and a line for each shown member."""
    members = select_shown_members(group, _MAX_MEMBER_COUNT)
    title = format_family_title(group, lambda name: f"`{escape_control_characters(name)}`")
    kind = colorize(group.kind, CLONE_TYPE_STYLES[group.kind], use_color)
    yield title + kind + format_group_details(group)
    width = min(_MAX_LOCATION_WIDTH, max(len(format_location(item.location)) for item in members))
    for member in members:
        tags = escape_control_characters(format_member_tags(group, member))
        line = f"  {format_location(member.location):<{width}}  {member.location.name}"
        yield escape_control_characters(line) + (
            colorize(f"  ({tags})", Style.DIM, use_color) if tags else ""
        )
    if len(group.members) > len(members):
        yield f"  ... and {len(group.members) - len(members):,} more"
    yield ""


def _format_duplication_table(
    total: Duplication, directories: dict[str, Duplication], options: RenderOptions
) -> list[str]:
    """Return a table of the main directories, those with the most duplicated lines first."""
    paths = sorted(
        _select_main_directories(total, directories),
        key=lambda path: (
            -directories[path].code.duplicated_count,
            -directories[path].tests.duplicated_count,
        ),
    )
    rows = [
        (f"  {escape_control_characters(path)}/", directories[path])
        for path in paths[: _MAX_DIRECTORY_COUNT if options.top else None]
    ] + [("  all", total)]
    # The title of each nonempty column, by its index in `Duplication`.
    titles = {
        index: title for index, title in enumerate(("Code", "Tests")) if total[index].line_count
    }
    table = [("Duplicated lines", list(titles.values()))] + [
        (label, [_format_line_counts(duplication[index]) for index in titles])
        for label, duplication in rows
    ]
    label_width = max(len(label) for label, _ in table)
    cell_width = max(len(cell) for _, cells in table for cell in cells)
    header, *body = (
        "  ".join([label.ljust(label_width), *(cell.rjust(cell_width) for cell in cells)]).rstrip()
        for label, cells in table
    )
    return [colorize(header, Style.BOLD, options.use_color), *body, ""]


def _select_main_directories(total: Duplication, directories: dict[str, Duplication]) -> list[str]:
    """Return the directories with duplication at the level where the project branches.

    Starting from the roots, the largest directory is replaced by its subdirectories for as long
    as they hold more than half of all lines.
    """

    def count_lines(duplication: Duplication) -> int:
        return (duplication.code if total.code.line_count else duplication.tests).line_count

    paths = [path for path in directories if path.rpartition("/")[0] not in directories]
    while paths:
        largest = max(paths, key=lambda path: count_lines(directories[path]))
        children = [path for path in directories if path.rpartition("/")[0] == largest]
        if 2 * sum(count_lines(directories[path]) for path in children) <= count_lines(total):
            break
        paths = [path for path in paths if path != largest] + children
    return [path for path in paths if any(counts.duplicated_count for counts in directories[path])]


def _format_line_counts(counts: LineCounts) -> str:
    return (
        f"{counts.duplicated_count:,} of {counts.line_count:,} {counts.share:6.1%}"
        if counts.line_count
        else ""
    )
