"""Array types, spans, and ragged arrays that are stored flat with row offsets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

type Floats = NDArray[np.float32]
type Indices = NDArray[np.intp]
type Mask = NDArray[np.bool_]
type Digests = NDArray[np.uint64]

_LOW_BIT_MASKS = np.array([(1 << bit_count) - 1 for bit_count in range(64)], np.uint64)


def compute_offsets(counts: Indices | Mask) -> Indices:
    """Return the start of each row of length `counts[i]`, and the end of the last one."""
    offsets = np.zeros(len(counts) + 1, np.intp)
    np.cumsum(counts, out=offsets[1:])
    return offsets


def concatenate_ranges(starts: Indices, counts: Indices) -> Indices:
    """Return the concatenation of the ranges `starts[i] .. starts[i] + counts[i]`."""
    offsets = compute_offsets(counts)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], counts)


def take_rows(offsets: Indices, rows: Indices) -> tuple[Indices, Indices]:
    """Return the offsets of the selected `rows`, and the flat positions of their items."""
    counts = offsets[rows + 1] - offsets[rows]
    return compute_offsets(counts), concatenate_ranges(offsets[rows], counts)


def expand_row_indices(offsets: Indices) -> Indices:
    """Return the row index of each item of a ragged array."""
    return np.repeat(np.arange(len(offsets) - 1), offsets[1:] - offsets[:-1])


def split_by_cost(costs: NDArray[Any], budget: float) -> list[slice]:
    """Return slices whose `costs` sum to about `budget`. A costlier item ends its slice."""
    batch_indices = (np.cumsum(costs) - costs) // budget
    bounds = [*np.flatnonzero(np.diff(batch_indices, prepend=-1)).tolist(), len(costs)]
    return [slice(start, stop) for start, stop in pairwise(bounds)]


def normalize_rows(vectors: Floats) -> Floats:
    """Return `vectors` scaled to unit length, so that their dot products are cosines."""
    norms: Floats = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / norms.clip(1e-12)


def isin_hashes(hashes: NDArray[Any], targets: NDArray[Any]) -> Mask:
    """Return `np.isin(hashes, targets)`, but faster. Both must have the same dtype."""
    has_low_bits = np.zeros(1 << 16, bool)
    has_low_bits[targets.astype(np.uint16)] = True
    is_member = has_low_bits.take(hashes.astype(np.uint16))
    candidates, targets = hashes[is_member], np.sort(targets)
    is_member[is_member] = targets.take(targets.searchsorted(candidates), mode="clip") == candidates
    return is_member


def mark_run_starts(values: NDArray[Any]) -> Mask:
    """Return which values differ from their predecessors."""
    is_start = np.ones(len(values), bool)
    is_start[1:] = values[1:] != values[:-1]
    return is_start


@dataclass(frozen=True, eq=False)
class Spans:
    """Half-open ranges `start[i] .. stop[i]` of bytes, nodes or tokens."""

    start: Indices
    stop: Indices

    def __len__(self) -> int:
        return len(self.start)

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return zip(self.start.tolist(), self.stop.tolist(), strict=True)

    @property
    def lengths(self) -> Indices:
        """The length of each span."""
        return self.stop - self.start

    def take(self, selection: Indices | Mask) -> Spans:
        """Return the selected spans."""
        return Spans(self.start[selection], self.stop[selection])

    def merge_overlaps(self) -> Spans:
        """Return the same positions as sorted, disjoint spans."""
        order = np.argsort(self.start, kind="stable")
        start, max_stop = self.start[order], np.maximum.accumulate(self.stop[order])
        is_first = np.ones(len(start), bool)
        is_first[1:] = start[1:] >= max_stop[:-1]
        return Spans(start[is_first], np.append(max_stop[:-1][is_first[1:]], max_stop[-1:]))

    def to_mask(self, length: int) -> Mask:
        """Return which of `length` positions lie in a span."""
        if not len(self):
            return np.zeros(length, bool)
        merged = self.take(self.stop >= self.start).merge_overlaps()
        bounds = np.empty(2 * len(merged) + 2, np.intp)
        bounds[0], bounds[-1] = 0, length
        bounds[1:-1:2], bounds[2:-1:2] = merged.start, merged.stop
        is_inside = np.zeros(len(bounds) - 1, bool)
        is_inside[1::2] = True
        return np.repeat(is_inside, bounds[1:] - bounds[:-1])

    def count(self, mask: Mask) -> Indices:
        """Return how many positions of each span are set in `mask`."""
        # A rank query: prefix sums at every 64th position, plus a population count of the rest.
        words = np.zeros(len(mask) // 64 + 1, "<u8")
        words.view(np.uint8)[: (len(mask) + 7) // 8] = np.packbits(mask, bitorder="little")
        prefix_sums = compute_offsets(np.bitwise_count(words).astype(np.intp))
        positions = np.array([self.start, self.stop], np.intp).clip(0, len(mask))
        word_indices = positions >> 6
        low_bits = words.take(word_indices) & _LOW_BIT_MASKS.take(positions & 63)
        ranks: Indices = prefix_sums.take(word_indices) + np.bitwise_count(low_bits)
        return ranks[1] - ranks[0]

    def sum(self, values: Indices) -> Indices:
        """Return the sum of `values` over each span."""
        prefix_sums = compute_offsets(values)
        return prefix_sums[self.stop] - prefix_sums[self.start]

    def find_contained(self, positions: Indices) -> tuple[Indices, Indices]:
        """Return the indices of each span and of the sorted `positions` that it contains."""
        first = np.searchsorted(positions, self.start)
        counts = np.searchsorted(positions, self.stop) - first
        return np.repeat(np.arange(len(counts)), counts), concatenate_ranges(first, counts)

    @staticmethod
    def from_offsets(offsets: Indices) -> Spans:
        """Return the spans from each offset to the next."""
        return Spans(offsets[:-1], offsets[1:])

    @staticmethod
    def from_pairs(pairs: Sequence[tuple[int, int]]) -> Spans:
        """Return spans from `(start, stop)` pairs."""
        start, stop = np.array(pairs, np.intp).reshape(-1, 2).T
        return Spans(start, stop)

    @staticmethod
    def concatenate(*parts: Spans) -> Spans:
        """Return the spans of all `parts` in order."""
        return Spans(
            np.concatenate([part.start for part in parts]),
            np.concatenate([part.stop for part in parts]),
        )


@dataclass(frozen=True, eq=False)
class Ragged:
    """Rows of unequal length. Row `i` is `values[offsets[i] : offsets[i + 1]]`."""

    offsets: Indices
    values: NDArray[Any]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> NDArray[Any]:
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    @property
    def lengths(self) -> Indices:
        """The length of each row."""
        return self.offsets[1:] - self.offsets[:-1]

    def take(self, rows: Indices | slice) -> Ragged:
        """Return the selected rows."""
        if isinstance(rows, slice):
            offsets = self.offsets[rows.start : rows.stop + 1]
            return Ragged(offsets - offsets[0], self.values[offsets[0] : offsets[-1]])
        offsets, positions = take_rows(self.offsets, rows)
        return Ragged(offsets, self.values.take(positions))

    def filter_values(self, mask: Mask) -> Ragged:
        """Return the same rows with only the values that are set in `mask`."""
        return Ragged(compute_offsets(mask)[self.offsets], self.values[mask])

    def reduce_rows(self, operation: np.ufunc) -> NDArray[Any]:
        """Return `operation` reduced over the values of each row, or 0 for an empty row."""
        results = np.zeros((len(self), *self.values.shape[1:]), self.values.dtype)
        is_filled = self.lengths > 0
        results[is_filled] = operation.reduceat(self.values, self.offsets[:-1][is_filled])
        return results

    @staticmethod
    def from_rows(rows: Sequence[Sequence[int]], dtype: DTypeLike) -> Ragged:
        """Return the ragged array of `rows`."""
        offsets = compute_offsets(np.fromiter(map(len, rows), np.intp, len(rows)))
        return Ragged(offsets, np.fromiter(chain.from_iterable(rows), dtype, offsets[-1]))

    @staticmethod
    def concatenate(parts: Sequence[Ragged]) -> Ragged:
        """Return the rows of all `parts` in order."""
        return Ragged(
            compute_offsets(np.concatenate([part.lengths for part in parts])),
            np.concatenate([part.values for part in parts]),
        )
