"""Sparse vectors as ragged arrays of features and weights, and their dot products."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from astvec.utils.arrays import (
    Floats,
    Indices,
    Mask,
    Ragged,
    compute_offsets,
    concatenate_ranges,
    expand_row_indices,
    split_by_cost,
)

# A sparse vector holds each of its features once, in ascending order.
SPARSE_ENTRY = np.dtype([("feature", np.uint32), ("weight", np.float32)])

_JOIN_BATCH_SIZE = 1 << 21  # pairs of entries
_MERGE_BATCH_SIZE = 1 << 16  # entries; they fit in the processor's cache
_JOIN_COST = 400  # of one joined pair, in multiply-adds of a matrix product
_DENSE_CELL_COST = 20  # of filling one cell of a dense operand, likewise
_BLOOM_FILTER_MASK = (1 << 20) - 1


class _Entries(NamedTuple):
    """A sparse matrix in coordinate format."""

    rows: Indices
    columns: Indices
    weights: Floats

    def take(self, selection: Indices | Mask) -> _Entries:
        return _Entries(self.rows[selection], self.columns[selection], self.weights[selection])

    def to_dense(self, row_count: int, is_selected_column: Mask) -> Floats:
        """Return the selected columns as a dense matrix."""
        dense_columns = np.cumsum(is_selected_column) - 1
        rows, columns, weights = self.take(is_selected_column[self.columns])
        matrix = np.zeros((row_count, dense_columns[-1] + 1), np.float32)
        matrix[rows, dense_columns[columns]] = weights
        return matrix


def build_unit_vectors(offsets: Indices, features: NDArray[np.uint32], weights: Floats) -> Ragged:
    """Return sparse vectors of unit length, given their entries and row `offsets`."""
    rows = expand_row_indices(offsets)
    norms = np.sqrt(np.bincount(rows, weights * weights, len(offsets) - 1))
    values = np.empty(len(features), SPARSE_ENTRY)
    values["feature"], values["weight"] = features, weights / np.maximum(norms, 1e-9)[rows]
    return Ragged(offsets, values)


def compute_cosine_matrix(left: Ragged, right: Ragged) -> Floats:
    """Return the [n, m] dot products of all rows of `left` and `right`.

    Frequent features go through a dense matrix product, and the rest through a join.
    """
    result = np.zeros((len(left), len(right)), np.float32)
    features, left_columns = np.unique(left.values["feature"], return_inverse=True)
    if not len(features):
        return result
    left_entries = _Entries(expand_row_indices(left.offsets), left_columns, left.values["weight"])
    right_entries = _select_entries(right, features)
    right_counts = np.bincount(right_entries.columns, minlength=len(features))
    dense_cost = result.size + _DENSE_CELL_COST * sum(result.shape)  # of one column
    is_frequent = np.bincount(left_columns) * right_counts * _JOIN_COST > dense_cost
    if is_frequent.any():
        left_matrix = left_entries.to_dense(len(left), is_frequent)
        result = left_matrix @ right_entries.to_dense(len(right), is_frequent).T

    right_entries = right_entries.take(np.argsort(right_entries.columns, kind="stable"))
    column_starts = compute_offsets(right_counts)
    match_counts = np.where(is_frequent, 0, right_counts)[left_columns]
    for batch in split_by_cost(match_counts, _JOIN_BATCH_SIZE):
        counts = match_counts[batch]
        matches = concatenate_ranges(column_starts[left_columns[batch]], counts)
        row_starts = np.repeat(left_entries.rows[batch] * len(right), counts)
        products = np.repeat(left_entries.weights[batch], counts) * right_entries.weights[matches]
        np.add.at(result.ravel(), row_starts + right_entries.rows[matches], products)
    return result


def _select_entries(vectors: Ragged, features: NDArray[np.uint32]) -> _Entries:
    """Return the entries that have one of the sorted `features`, whose indices are the columns."""
    entry_features = vectors.values["feature"]
    # A Bloom filter rules out most entries before the binary search. The smaller one of
    # `isin_hashes` saturates on a large vocabulary, which nearly doubles the time.
    may_be_selected = np.zeros(_BLOOM_FILTER_MASK + 1, bool)
    may_be_selected[features & _BLOOM_FILTER_MASK] = True
    positions = np.flatnonzero(may_be_selected[entry_features & _BLOOM_FILTER_MASK])
    columns = np.searchsorted(features, entry_features[positions]) % len(features)
    is_selected = features[columns] == entry_features[positions]
    positions, columns = positions[is_selected], columns[is_selected]
    rows = np.searchsorted(vectors.offsets, positions, side="right") - 1
    return _Entries(rows, columns, vectors.values["weight"][positions])


def compute_paired_cosines(vectors: Ragged, left: Indices, right: Indices) -> Floats:
    """Return the dot product of rows `left[i]` and `right[i]` of `vectors` for each `i`."""
    result = np.zeros(len(left), np.float32)
    lengths = vectors.lengths
    for batch in split_by_cost(lengths[left] + lengths[right] + 1, _MERGE_BATCH_SIZE):
        sides = vectors.take(left[batch]), vectors.take(right[batch])
        keys = np.concatenate(
            [expand_row_indices(side.offsets) << 32 | side.values["feature"] for side in sides]
        )
        weights = np.concatenate([side.values["weight"] for side in sides])
        order = np.argsort(keys, kind="stable")  # merges two sorted runs, in linear time
        keys = keys[order]
        shared = np.flatnonzero(keys[1:] == keys[:-1])
        products = weights[order[shared]] * weights[order[shared + 1]]
        result[batch] = np.bincount(keys[shared] >> 32, products, len(sides[0]))
    return result
