"""Colors and text fragments that the text renderers share."""

from collections.abc import Iterable, Iterator
from enum import StrEnum

from astvec.clones.context import CloneType
from astvec.clones.report import SkippedFile
from astvec.index.tables import Location
from astvec.sources.skipping import (
    count_left_out,
    count_unsupported_languages,
    format_notice,
    format_unparsed_total,
    is_summarized_reason,
)
from astvec.syntax.batch import count_unparsed_lines
from astvec.utils.messages import escape_control_characters

MAX_CODE_WIDTH = 110  # characters of a quoted line of code
_MAX_PARTLY_READ_FILES = 5  # that are named; a C project that is rich in macros has hundreds


class Style(StrEnum):
    """The parameters of ANSI SGR escape sequences."""

    BOLD = "1"
    DIM = "2"
    RED = "31"
    GREEN = "32"
    BOLD_RED = "1;31"
    BOLD_YELLOW = "1;33"
    BOLD_BLUE = "1;34"
    BOLD_MAGENTA = "1;35"
    BOLD_CYAN = "1;36"


CLONE_TYPE_STYLES = {
    CloneType.EXACT: Style.BOLD_RED,
    CloneType.RENAMED: Style.BOLD_MAGENTA,
    CloneType.NEAR_MISS: Style.BOLD_YELLOW,
    CloneType.BLOCK: Style.BOLD_CYAN,
    CloneType.SEMANTIC: Style.BOLD_BLUE,
}


def colorize(text: str, style: Style, use_color: bool) -> str:
    """Return `text` with its control characters escaped, and in `style` if `use_color` is set."""
    escaped = escape_control_characters(text)
    return f"\x1b[{style}m{escaped}\x1b[0m" if use_color else escaped


def join_lines(lines: Iterable[str]) -> str:
    """Return `lines` as text that ends with a line break."""
    return "\n".join(lines) + "\n"


def format_location(location: Location) -> str:
    """Return `path:start-end`, with the cell after the path for a notebook."""
    cell = f":cell {location.cell}" if location.cell else ""
    return f"{location.path}{cell}:{location.start_line}-{location.end_line}"


def format_counts(counts: dict[str, int]) -> str:
    """Return the nonzero `counts` as a list such as `2 exact, 1 renamed`."""
    return ", ".join(f"{count:,} {label}" for label, count in counts.items() if count)


def format_truncation_notice(item_count: int, top: int) -> list[str]:
    """Return the lines that count the items beyond `top`; none if all items are shown."""
    is_truncated = 0 < top < item_count
    return [f"... and {item_count - top:,} more; --top 0 lists all", ""] if is_truncated else []


def format_skipped_files(skipped: Iterable[SkippedFile]) -> list[str]:
    """Return a line for each skipped file that no summary counts, and for partly read files."""
    lines, partly_read_lines = [], []
    for path, reason in skipped:
        if count_unparsed_lines(reason):
            partly_read_lines.append(format_notice(path, reason))
        elif not is_summarized_reason(reason):
            lines.append(format_notice(path, reason))
    lines += partly_read_lines[:_MAX_PARTLY_READ_FILES]
    if (omitted_count := len(partly_read_lines) - _MAX_PARTLY_READ_FILES) > 0:
        lines.append(f"... and {omitted_count:,} more partly read; --format json lists all")
    return [*map(escape_control_characters, lines)]


def format_skipped_counts(skipped: list[SkippedFile]) -> Iterator[str]:
    """Yield the clauses of a summary that count the files and lines that were not read."""
    reasons = [file.reason for file in skipped]
    if counts := format_counts(count_left_out(reasons)):
        yield f"files left out: {counts}"
    if counts := format_counts(count_unsupported_languages(reasons)):
        yield f"files in other languages: {counts}"
    if total := format_unparsed_total(reasons):
        yield total
