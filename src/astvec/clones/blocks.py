"""Detection of `block` clones: maximal repeats of tokens that no fragment clone accounts for."""

from collections import defaultdict

import numpy as np

from astvec.clones.context import CloneGroup, CloneInstance, CloneType, ScanContext, get_token_spans
from astvec.index.normalization import Normalization, normalize_tokens
from astvec.index.tables import EXCLUDED_FROM_SIZE, LITERAL, VARIABLE, Index, KgramTable, TokenCodes
from astvec.matching.repeats import Repeats, find_repeats
from astvec.utils.arrays import (
    Indices,
    Spans,
    compute_offsets,
    concatenate_ranges,
    expand_row_indices,
    split_by_cost,
)

# A block's size counts its words and operators, but not punctuation, annotations or stubs. A
# literal counts half, so that tables which share some of their data are not reported.
_MIN_SIZE = 20  # required of every block, which must also meet one of the five criteria below
_SUFFICIENT_SIZE = 50
_MIN_SIZE_BY_STATEMENT_COUNT = {6: 40, 10: _MIN_SIZE}  # more statements make up for a smaller size
_LONG_LINE_COUNT = 10
_MIN_SIZE_IF_LONG = 30
_MIN_SPARSE_TOKEN_COUNT = 90  # a long block of mostly brackets and data needs this many tokens
_MIN_SPARSE_WORD_COUNT = 2  # and a few words, which a bare data table lacks

_MIN_DISTINCT_TOKEN_COUNT = 8  # a repeat with fewer is a list of similar statements
_MAX_INCONSISTENT_RENAME_RATIO = 0.15  # of the distinct pairs of variables

# A block replaces the fragment clones inside it if it meets one of these two criteria.
_MIN_UNREPORTED_SIZE = 10
_MIN_GAP_LINE_COUNT = 8  # between those clones, as with consecutive documented methods

_TOKEN_BATCH_SIZE = 1 << 21  # bounds the memory of per-token arrays


def find_block_groups(context: ScanContext, fragment_groups: list[CloneGroup]) -> list[CloneGroup]:
    """Return the groups of blocks that add to `fragment_groups`, which are sorted largest first."""
    index = context.index
    normalized = normalize_tokens(index.tokens.code, index.tokens.flags, Normalization.BLOCKS)
    size_filter = _BlockSizeFilter(index, context.min_lines)
    kgrams = _select_kgrams(context, fragment_groups)
    repeats = find_repeats(normalized, index.tokens.code, kgrams, index.token_offsets)
    repeats = repeats.take(size_filter.compute_sizes(repeats.spans) >= _MIN_SIZE)
    repeats = _trim_partial_lines(size_filter.apply(repeats), index)
    repeats = _remove_reported(repeats, index, fragment_groups, size_filter)

    starts_by_content: dict[bytes, set[int]] = defaultdict(set)
    for (start, stop), later_start in zip(repeats.spans, repeats.second.tolist(), strict=True):
        if _is_plausible_copy(index, start, later_start, stop - start):
            starts_by_content[normalized[start:stop].tobytes()].update((start, later_start))
    return [
        _build_group(index, sorted(starts), len(content) // normalized.itemsize)
        for content, starts in starts_by_content.items()
    ]


class _BlockSizeFilter:
    """Measures repeats, and keeps those that are large enough to report."""

    def __init__(self, index: Index, min_lines: int) -> None:
        self._index = index
        self._min_lines = min_lines
        flags = index.tokens.flags
        self._is_counted = (flags & EXCLUDED_FROM_SIZE) == 0
        self._is_word = (flags & (EXCLUDED_FROM_SIZE | LITERAL)) == 0

    def apply(self, repeats: Repeats) -> Repeats:
        """Return the repeats that meet a size criterion."""
        spans = repeats.spans
        sizes = self.compute_sizes(spans)
        line_counts = np.maximum(self.count_lines(spans), self.count_lines(repeats.later_spans))
        # The last statement may be truncated, but counts only if it has a few tokens.
        starts = self._index.statements.start
        statement_counts = starts.searchsorted(spans.stop - 2) - starts.searchsorted(spans.start)

        is_long = line_counts >= _LONG_LINE_COUNT
        is_large = (sizes >= _SUFFICIENT_SIZE) | (is_long & (sizes >= _MIN_SIZE_IF_LONG))
        for min_statement_count, min_size in _MIN_SIZE_BY_STATEMENT_COUNT.items():
            is_large |= (statement_counts >= min_statement_count) & (sizes >= min_size)
        is_sparse = ~is_large & is_long & (repeats.length >= _MIN_SPARSE_TOKEN_COUNT)
        has_words = spans.take(is_sparse).count(self._is_word) >= _MIN_SPARSE_WORD_COUNT
        is_large[is_sparse] = has_words & (sizes[is_sparse] >= _MIN_SIZE)
        return repeats.take(is_large & (line_counts >= self._min_lines))

    def compute_sizes(self, spans: Spans) -> Indices:
        """Return the size of each span, rounded down."""
        return (spans.count(self._is_counted) + spans.count(self._is_word)) // 2

    def count_lines(self, spans: Spans) -> Indices:
        """Return the number of lines in each span, including comments and blank lines."""
        lines = self._index.lines
        return lines.find_line_numbers(spans.stop - 1) - lines.find_line_numbers(spans.start) + 1


def _select_kgrams(context: ScanContext, fragment_groups: list[CloneGroup]) -> KgramTable:
    """Return the k-grams to match. Of equal fragments on one side, only the first keeps its own."""
    duplicates = []
    for group in fragment_groups:
        seen_sides = set()
        for instance in group:
            if instance.clone_type != CloneType.NEAR_MISS:
                if (side := context.file_sides[instance.file_index]) in seen_sides:
                    duplicates.append(instance)
                seen_sides.add(side)
    kgrams = context.index.kgrams
    spans = get_token_spans(duplicates)
    rows = Spans(kgrams.start.searchsorted(spans.start), kgrams.start.searchsorted(spans.stop))
    return kgrams.take(~rows.to_mask(len(kgrams)))


def _trim_partial_lines(repeats: Repeats, index: Index) -> Repeats:
    """Remove the first and the last line of each repeat if it covers under half of that line."""
    line_offsets = np.append(index.lines.start, len(index.tokens))
    start, stop = repeats.first, repeats.first + repeats.length
    first_row, last_row = index.lines.find_rows(start), index.lines.find_rows(stop - 1)
    starts_late = start - line_offsets[first_row] > line_offsets[first_row + 1] - start
    stops_early = stop - line_offsets[last_row] < line_offsets[last_row + 1] - stop
    has_inner_line = last_row - first_row > 1
    return repeats.narrowed(
        np.where(starts_late & has_inner_line, line_offsets[first_row + 1], start),
        np.where(stops_early & has_inner_line, line_offsets[last_row], stop),
    )


def _remove_reported(
    repeats: Repeats, index: Index, fragment_groups: list[CloneGroup], size_filter: _BlockSizeFilter
) -> Repeats:
    """Return the repeats that add enough to `fragment_groups`.

    Each keeps the fragment clones that it contains, and will be reported instead of them. Its ends
    are trimmed where they cover only a part of a fragment clone.
    """
    extents, unreported_sizes = _find_unreported_tokens(repeats, index, fragment_groups)
    instances = [instance for group in fragment_groups for instance in group]
    clones = get_token_spans(instances).merge_overlaps()
    first_clone = np.searchsorted(clones.start, repeats.first)
    last_clone = np.searchsorted(clones.stop, repeats.spans.stop, side="right") - 1
    enclosing = np.flatnonzero(last_clone >= first_clone)  # the repeats that contain a whole clone
    first_clone, last_clone = first_clone[enclosing], last_clone[enclosing]
    contained = Spans(clones.start[first_clone], clones.stop[last_clone])
    is_empty = extents.stop[enclosing] == 0
    extents.start[enclosing] = np.where(
        is_empty, contained.start, np.minimum(extents.start[enclosing], contained.start)
    )
    extents.stop[enclosing] = np.maximum(extents.stop[enclosing], contained.stop)

    clone_line_counts = Spans(first_clone, last_clone + 1).sum(size_filter.count_lines(clones))
    gap_line_counts = np.zeros(len(repeats), np.intp)
    gap_line_counts[enclosing] = size_filter.count_lines(contained) - clone_line_counts
    # A single function is better reported as a function, so replacing it takes twice the size.
    min_sizes = np.full(len(repeats), _MIN_UNREPORTED_SIZE)
    min_sizes[enclosing[first_clone == last_clone]] *= 2
    is_kept = (unreported_sizes >= min_sizes) | (gap_line_counts >= _MIN_GAP_LINE_COUNT)
    return size_filter.apply(repeats.narrowed(extents.start, extents.stop).take(is_kept))


def _find_unreported_tokens(
    repeats: Repeats, index: Index, fragment_groups: list[CloneGroup]
) -> tuple[Spans, Indices]:
    """Return the extent and the size of each repeat's tokens whose match no group reports.

    The extent is `0 .. 0` if there are none.
    """
    # Instances and groups are numbered from 1. A token in several belongs to the largest group.
    instances = [instance for group in fragment_groups for instance in group]
    instance_ids = np.zeros(len(index.tokens), np.int32)
    for instance_id, instance in reversed(list(enumerate(instances, 1))):
        instance_ids[instance.start : instance.stop] = instance_id
    group_ids = expand_row_indices(compute_offsets(np.array([1, *map(len, fragment_groups)])))
    # A near-miss group does not report code that is repeated within one of its instances.
    is_near_miss = [group[-1].clone_type == CloneType.NEAR_MISS for group in fragment_groups]
    hides_inner_repeats = np.array([True, *is_near_miss])[group_ids]

    starts, stops, sizes = np.zeros((3, len(repeats)), np.intp)
    for rows in split_by_cost(repeats.length, _TOKEN_BATCH_SIZE):
        batch = repeats.take(rows)
        tokens = concatenate_ranges(batch.first, batch.length)
        left_ids = instance_ids.take(tokens)
        right_ids = instance_ids.take(concatenate_ranges(batch.second, batch.length))
        is_unreported = np.where(
            left_ids == right_ids,
            hides_inner_repeats.take(left_ids),
            group_ids.take(left_ids) != group_ids.take(right_ids),
        )
        positions = np.flatnonzero(is_unreported)
        unreported = np.append(tokens[positions], 0)  # padded, since a repeat may have none
        ranges = Spans.from_offsets(np.searchsorted(positions, compute_offsets(batch.length)))
        starts[rows] = np.where(ranges.lengths, unreported[ranges.start], 0)
        stops[rows] = np.where(ranges.lengths, unreported[ranges.stop - 1] + 1, 0)
        sizes[rows] = ranges.count((index.tokens.flags.take(unreported) & EXCLUDED_FROM_SIZE) == 0)
    return Spans(starts, stops), sizes


def _is_plausible_copy(index: Index, left_start: int, right_start: int, length: int) -> bool:
    """Return whether a repeat has varied tokens, and its variables map almost one to one."""
    left = index.tokens.code[left_start : left_start + length]
    right = index.tokens.code[right_start : right_start + length]
    flags = index.tokens.flags[left_start : left_start + length]
    is_shared_word = ((flags & EXCLUDED_FROM_SIZE) == 0) & (left == right)
    if _count_distinct(left[is_shared_word]) < _MIN_DISTINCT_TOKEN_COUNT:
        return False
    is_variable = (flags & VARIABLE) != 0
    left, right = left[is_variable], right[is_variable]
    pair_count = len(set(zip(left.tolist(), right.tolist(), strict=True)))
    inconsistent_count = pair_count - min(_count_distinct(left), _count_distinct(right))
    return inconsistent_count <= 1 + _MAX_INCONSISTENT_RENAME_RATIO * pair_count


def _count_distinct(codes: TokenCodes) -> int:
    return len(set(codes.tolist()))


def _build_group(index: Index, starts: list[int], length: int) -> CloneGroup:
    """Return a block at each of the sorted `starts`, unless it overlaps the previous one."""
    group: CloneGroup = []
    for start, file_index in zip(starts, index.find_files(np.array(starts)).tolist(), strict=True):
        if not group or start >= group[-1].stop:
            group.append(CloneInstance(start, start + length, file_index, -1, CloneType.BLOCK))
    return group
