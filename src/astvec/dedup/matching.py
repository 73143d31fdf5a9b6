"""Finding the kept row that each row duplicates: exactly, after renaming, or as a near-miss."""

import mmap
from itertools import islice
from typing import NamedTuple

import numpy as np

from astvec.dedup.sketches import RowTable
from astvec.dedup.statements import (
    MIN_ROW_SIZE,
    STATEMENT_DTYPE,
    UNMATCHED_TOKEN_COST,
    RowStatements,
    compute_edit_score,
)
from astvec.index.minhash import estimate_set_cosines
from astvec.matching.lsh import find_candidate_pairs
from astvec.utils.arrays import (
    Digests,
    Floats,
    Indices,
    Mask,
    Spans,
    compute_offsets,
    mark_run_starts,
)

# An inserted statement lowers the cosine of two bigram sets by up to this multiple of its cost.
_BIGRAM_DISTANCE_RATIO = 3
_MIN_NEAR_MISS_TOKENS = 8  # fewer give too few k-grams for a MinHash signature
_MAX_SCORED_CANDIDATES = 8  # per row, by descending cosine, which bounds the time for common idioms


class Matches(NamedTuple):
    """One item per row."""

    original: Indices  # the row that it duplicates, or -1
    score: Floats


class _MappedStatements:
    """The rows' statements in a memory-mapped file, of which only candidate pairs are ever read."""

    def __init__(self, statement_file: mmap.mmap, statement_counts: Indices) -> None:
        self._file = statement_file
        self._offsets = STATEMENT_DTYPE.itemsize * compute_offsets(statement_counts)

    def __getitem__(self, row: int) -> RowStatements:
        # The slice is a copy, so no array keeps the file mapped, and Windows can delete it.
        records = self._file[self._offsets.item(row) : self._offsets.item(row + 1)]
        return RowStatements.from_bytes(records)


def match_rows(
    table: RowTable, statement_file: mmap.mmap, reference_count: int, threshold: float
) -> Matches:
    """Return the earlier row that each row duplicates, which is always one that is kept.

    If `reference_count` is not 0, only that many first rows can be originals.
    """
    rows = np.arange(len(table))
    first_exact = _find_first_equal(table.exact_hash, table.is_read)
    # Equal tokens decide, even where a syntax error made two rows parse differently.
    first_equal = _find_first_equal(table.renamed_hash, table.is_read)[first_exact]
    while (first_equal[first_equal] != first_equal).any():
        first_equal = first_equal[first_equal]
    is_representative = (first_equal == rows) & (table.compared_count >= _MIN_NEAR_MISS_TOKENS)
    pairs = _find_candidates(table, np.flatnonzero(is_representative), reference_count, threshold)
    statements = _MappedStatements(statement_file, table.statement_count)
    near_misses = _select_near_misses(*pairs, statements, len(table), threshold)

    # A row that equals a near-miss shares its match.
    original, score = near_misses.original[first_equal], near_misses.score[first_equal]
    # All reference rows are kept, so among them an exact match is preferred to the first.
    for first in (first_equal, first_exact) if reference_count else (first_equal,):
        is_duplicate = (first < (reference_count or rows)) & (near_misses.original[first] < 0)
        original, score = np.where(is_duplicate, first, original), np.where(is_duplicate, 1, score)
    return Matches(original, score)


def _find_first_equal(hashes: Digests, is_read: Mask) -> Indices:
    """Return the first row with each row's hash. A skipped row equals only itself."""
    _, first_rows, inverse = np.unique(hashes, return_index=True, return_inverse=True)
    return np.where(is_read, first_rows[inverse], np.arange(len(hashes)))


def _find_candidates(
    table: RowTable, rows: Indices, reference_count: int, threshold: float
) -> tuple[Indices, Indices]:
    """Return the earlier and the later row of the pairs of `rows` that may reach `threshold`."""
    sides = (rows < reference_count, rows >= reference_count) if reference_count else None
    pairs = find_candidate_pairs(table.minhashes[rows], table.family[rows], sides)
    earlier, later = rows[pairs[0]], rows[pairs[1]]
    counts = table.compared_count[np.stack([earlier, later])]
    max_counts = counts.max(axis=0)
    size_ratios = counts.min(axis=0) / max_counts
    bits = table.normalized_bigram_bits
    cosines = np.nan_to_num(estimate_set_cosines(bits, earlier, bits, later), nan=1)
    distances = np.maximum(
        UNMATCHED_TOKEN_COST * (1 - size_ratios), (1 - cosines) / _BIGRAM_DISTANCE_RATIO
    )
    distances *= np.minimum(max_counts / MIN_ROW_SIZE, 1)
    viable = np.flatnonzero(distances <= 1 - threshold)
    viable = viable[np.lexsort((-cosines[viable], later[viable]))]
    return earlier[viable], later[viable]


def _select_near_misses(
    earlier: Indices,
    later: Indices,
    statements: _MappedStatements,
    row_count: int,
    threshold: float,
) -> Matches:
    """Return each row's first match among the kept rows. The pairs are sorted by `later`."""
    matches = Matches(np.full(row_count, -1), np.zeros(row_count, np.float32))
    starts = np.flatnonzero(mark_run_starts(later))
    for start, stop in Spans.from_offsets(np.append(starts, len(later))):
        row, candidates = later.item(start), earlier[start:stop]
        # A dropped candidate stands for its original, which the row must then match by itself.
        originals = matches.original[candidates]
        kept_rows = dict.fromkeys(np.where(originals < 0, candidates, originals).tolist())
        row_statements = statements[row]
        for kept_row in islice(kept_rows, _MAX_SCORED_CANDIDATES):
            if score := compute_edit_score(statements[kept_row], row_statements, threshold):
                matches.original[row], matches.score[row] = kept_row, score
                break
    return matches
