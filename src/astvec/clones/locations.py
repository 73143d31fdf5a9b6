"""The names and line ranges under which clone instances are reported."""

import numpy as np

from astvec.clones.context import CloneInstance, get_fragment_ids, get_token_spans
from astvec.index.tables import EXCLUDED_FROM_SIZE, Index, Location, PositionedTable, to_token_codes
from astvec.matching.regions import Regions
from astvec.syntax.fragments import TOP_LEVEL, FragmentKind
from astvec.utils.arrays import Indices, Mask, Spans, compute_offsets, concatenate_ranges
from astvec.utils.hashing import hash_words

# A block is named after the innermost fragment that contains this share of its tokens.
_MIN_ENCLOSED_RATIO = 0.8


def locate_instances(index: Index, instances: list[CloneInstance]) -> list[Location]:
    """Return the location of each instance."""
    lines = index.lines.find_row_spans(get_displayed_spans(index, instances))
    return locate_lines(index, instances, lines)


def locate_lines(index: Index, instances: list[CloneInstance], lines: Spans) -> list[Location]:
    """Return the location of each instance, given its displayed rows of `index.lines`."""
    return [
        index.files[instance.file_index].locate(
            _get_display_name(index, instance, enclosing_id), first_line, last_line
        )
        for instance, enclosing_id, first_line, last_line in zip(
            instances,
            find_enclosing_fragments(index, instances).tolist(),
            index.lines.number[lines.start].tolist(),
            index.lines.number[lines.stop - 1].tolist(),
            strict=True,
        )
    ]


def to_regions(index: Index, instances: list[CloneInstance]) -> Regions:
    """Return `instances` as a reader sees them, which for a block is its displayed lines."""
    is_block = get_fragment_ids(instances) < 0
    tokens = get_displayed_spans(index, instances)
    rows = index.lines.find_row_spans(tokens.take(is_block))
    tokens.start[is_block] = index.lines.start[rows.start]
    tokens.stop[is_block] = _get_starts(index, index.lines, rows.stop)
    return Regions(tokens, find_enclosing_fragments(index, instances), is_block)


def get_displayed_spans(index: Index, instances: list[CloneInstance]) -> Spans:
    """Return the token span of each instance, with a block trimmed to whole statements."""
    spans, is_block = get_token_spans(instances), get_fragment_ids(instances) < 0
    if is_block.any() and len(index.statements):
        blocks = _trim_to_statements(index, spans.take(is_block))
        spans.start[is_block], spans.stop[is_block] = blocks.start, blocks.stop
    return spans


def _trim_to_statements(index: Index, blocks: Spans) -> Spans:
    """Return `blocks` without the partial statements at their ends.

    An end stays as it is if trimming it would remove a third of the block, which then lies mostly
    inside one expression.
    """
    statements, starts = index.statements, index.statements.start
    start = _get_starts(index, statements, np.searchsorted(starts, blocks.start))
    last = np.maximum(np.searchsorted(starts, blocks.stop) - 1, 0)
    # A statement is followed only by closing brackets and keywords until the next one starts.
    lengths = blocks.stop - starts[last]
    max_trimmed = blocks.lengths // 3
    lengths[(lengths < 0) | (lengths > max_trimmed)] = 0  # these ends stay, whatever their size
    flags = index.tokens.flags.take(concatenate_ranges(starts[last], lengths))
    sizes = Spans.from_offsets(compute_offsets(lengths)).count((flags & EXCLUDED_FROM_SIZE) == 0)
    stop = np.where(sizes < statements.size[last], starts[last], blocks.stop)
    while (is_header := _ends_with_header(index, stop) & (stop > start)).any():
        stop[is_header] = starts[np.searchsorted(starts, stop[is_header]) - 1]
    return Spans(
        np.where(start - blocks.start <= max_trimmed, start, blocks.start),
        np.where(blocks.stop - stop <= max_trimmed, stop, blocks.stop),
    )


def _get_starts(index: Index, table: PositionedTable, rows: Indices) -> Indices:
    """Return the first token of each row. The row after the last starts where the tokens end."""
    return np.where(rows < len(table), table.start.take(rows, mode="clip"), len(index.tokens))


def _ends_with_header(index: Index, stops: Indices) -> Mask:
    """Return whether the tokens before each of `stops` open a body, as `if ready:` does."""
    codes, flags = index.tokens.code, index.tokens.flags
    colon, brace = to_token_codes(hash_words(": {"))
    # Where indentation is significant, a marker token follows the colon.
    follows_colon = (codes[stops - 2] == colon) & ((flags[stops - 1] & EXCLUDED_FROM_SIZE) != 0)
    is_header: Mask = follows_colon | np.isin(codes[stops - 1], (colon, brace))
    return is_header


def get_enclosing_name(index: Index, fragment_id: int) -> str:
    """Return the name of a fragment, or `TOP_LEVEL` if `fragment_id` is -1."""
    return index.names[fragment_id] if fragment_id >= 0 else TOP_LEVEL


def find_enclosing_fragments(index: Index, instances: list[CloneInstance]) -> Indices:
    """Return each instance's fragment id. A block gets that of its enclosing fragment, or -1."""
    fragments, spans = index.fragments, get_token_spans(instances)
    fragment_ids = get_fragment_ids(instances)
    # Start at the last fragment before each block's midpoint, and ascend through its ancestors.
    pending = np.flatnonzero(fragment_ids < 0)
    midpoints = (spans.start[pending] + spans.stop[pending]) // 2
    candidates = np.searchsorted(fragments.start, midpoints, side="right") - 1
    pending, candidates = pending[candidates >= 0], candidates[candidates >= 0]
    while len(pending):
        blocks = spans.take(pending)
        overlaps = Spans(
            np.maximum(blocks.start, fragments.start[candidates]),
            np.minimum(blocks.stop, fragments.stop[candidates]),
        )
        is_named = fragments.kind[candidates] > FragmentKind.SCRIPT
        encloses = is_named & (overlaps.lengths >= _MIN_ENCLOSED_RATIO * blocks.lengths)
        fragment_ids[pending[encloses]] = candidates[encloses]
        ascends = ~encloses & (fragments.parent_distance[candidates] > 0)
        pending, candidates = pending[ascends], fragments.parent[candidates[ascends]]
    return fragment_ids


def _get_display_name(index: Index, instance: CloneInstance, enclosing_id: int) -> str:
    """Return the enclosing fragment's name, or `first ... last` for a block of whole functions."""
    if instance.fragment_id < 0 and (
        enclosing_id < 0 or index.fragments.kind[enclosing_id] < FragmentKind.MACRO
    ):
        function_ids = index.find_functions_within(instance.start, instance.stop)
        if len(function_ids) > 1:
            return f"{index.names[function_ids[0]]} ... {index.names[function_ids[-1]]}"
    return get_enclosing_name(index, enclosing_id)
