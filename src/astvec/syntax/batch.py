"""Parsing many sources into flat trees, a batch at a time."""

import gc
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from astvec.errors import SourceError
from astvec.languages.grammar import Grammar
from astvec.languages.registry import get_language
from astvec.syntax.parser import ParsedSource, parse_source
from astvec.syntax.tree import Tree, flatten_trees
from astvec.utils.messages import format_count

# Enough nodes to amortize the array operations, and few enough to stay in the processor's cache.
_BATCH_NODE_COUNT = 160_000

_NOTICE_START = re.compile(r"([\d,]+) lines? not parsed: ")


class Source(NamedTuple):
    """A text to parse."""

    text: str
    language: str
    cell_start_lines: Sequence[int] = ()  # of a notebook's cells in `text`
    skip_reason: str = ""  # why the text could not be loaded; such a source is not parsed
    omitted_lines: Sequence[int] = ()  # blank in `text`, since their code is in another language


class ParsedBatch[Result](NamedTuple):
    """The outcome of `parse_batch`."""

    results: list[Result]  # one per flat tree
    skip_reasons: dict[int, str]  # by source index
    # By source index, for partly parsed sources. Reports pass these on like skip reasons.
    unparsed_notices: dict[int, str]


def parse_batch[Result](
    sources: Sequence[Source],
    process_tree: Callable[[list[int], Tree], Result],
    for_functions: bool,
) -> ParsedBatch[Result]:
    """Parse `sources`, and call `process_tree(source_indices, tree)` for each flat tree.

    A tree holds sources of one grammar, and is freed before the next one is built.
    """
    batch = ParsedBatch[Result]([], {}, {})
    pending: dict[Grammar, dict[int, ParsedSource]] = defaultdict(dict)
    node_count = 0
    with pause_garbage_collection():
        for index, source in enumerate(sources):
            try:
                if source.skip_reason:
                    raise SourceError(source.skip_reason)
                language = get_language(source.language)
                parsed = parse_source(source.text, language, for_functions, source.cell_start_lines)
                pending[parsed.grammar][index] = parsed
                if lines := parsed.unparsed_lines.union(source.omitted_lines):
                    notice = format_unparsed_notice(lines, source.cell_start_lines)
                    batch.unparsed_notices[index] = notice
                # This collects the nodes, while they are still in the processor's cache.
                node_count += sum(len(unit.nodes.kind) for unit in parsed.units)
            except SourceError as error:
                batch.skip_reasons[index] = str(error)
            if node_count >= _BATCH_NODE_COUNT or index == len(sources) - 1:
                node_count = 0
                while pending:
                    _, group = pending.popitem()
                    batch.results.append(
                        process_tree(list(group), flatten_trees([*group.values()]))
                    )
    return batch


def get_cell_offset(cell_start_lines: Sequence[int], cell: int | None) -> int:
    """Return the number of source lines before a notebook's 1-based `cell`, or 0 for no cell."""
    return cell_start_lines[cell - 1] - 1 if cell and cell <= len(cell_start_lines) else 0


def to_cell_lines(
    cell_start_lines: Sequence[int], start_line: int, end_line: int
) -> tuple[int | None, int, int]:
    """Return the cell in which `start_line` lies, if any, and both lines counted from its start."""
    cell = bisect_right(cell_start_lines, start_line) or None
    offset = get_cell_offset(cell_start_lines, cell)
    return cell, start_line - offset, end_line - offset


def format_unparsed_notice(lines: set[int], cell_start_lines: Sequence[int]) -> str:
    """Return a notice such as `3 lines not parsed: 4-5, 9` for the 1-based `lines`."""
    cell_starts = set(cell_start_lines)
    starts = [line for line in sorted(lines) if line - 1 not in lines or line in cell_starts]
    ends = [line for line in sorted(lines) if line + 1 not in lines or line + 1 in cell_starts]
    ranges = []
    for start, end in zip(starts, ends, strict=True):
        cell, first, last = to_cell_lines(cell_start_lines, start, end)
        prefix = f"cell {cell}:" if cell else ""
        ranges.append(f"{prefix}{first}-{last}" if last > first else f"{prefix}{first}")
    return f"{format_count(len(lines), 'line')} not parsed: {', '.join(ranges)}"


def count_unparsed_lines(reason: str) -> int:
    """Return the line count of a notice of `format_unparsed_notice`, or 0 for a skip reason."""
    notice = _NOTICE_START.match(reason)
    return int(notice[1].replace(",", "")) if notice else 0


@contextmanager
def pause_garbage_collection() -> Iterator[None]:
    """Disable the cycle collector during work that creates many objects and no cycles."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
