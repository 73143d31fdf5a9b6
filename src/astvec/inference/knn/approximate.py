"""Approximate neighbors with an inverted file (IVF) index.

k-means divides the vectors into cells, and each query is compared with the members of its closest
cells.
"""

from collections.abc import Iterator
from math import ceil

import numpy as np

from astvec.inference.knn.edges import Edges
from astvec.inference.knn.exact import find_exact_pairs
from astvec.utils.arrays import (
    Floats,
    Ragged,
    compute_offsets,
    normalize_rows,
    split_by_cost,
)

_CELL_SIZE = 400  # in vectors; a smaller cell's matrix product is mostly overhead
_KMEANS_ITERATION_COUNT = 4
_SAMPLES_PER_CELL = 50
# Times the square root of the cell count, this is the most cells that a query visits. It is chosen
# by the recall that the neighbor benchmark measures.
_PROBE_FACTOR = 1.5
# A query skips a centroid whose cosine is this far below its best. That keeps the work per query
# nearly constant from 67,000 to 190,000 functions, and loses 3 nearest pairs in 1,000.
_MAX_COSINE_GAP = 0.2
_BATCH_COSINE_COUNT = 1 << 18  # fits in the processor's cache


def find_approximate_pairs(
    left: Floats, right: Floats | None, min_cosine: float
) -> Iterator[Edges]:
    """Yield most of the pairs that the exact search yields, and some of them twice."""
    targets = left if right is None else right
    centroids = _train_centroids(targets, ceil(len(targets) / _CELL_SIZE))
    members = _assign_to_cells(targets, centroids)
    probe_count = min(ceil(_PROBE_FACTOR * len(centroids) ** 0.5), len(centroids))
    # Within one set, a pair that one of its ends skips is usually found from the other.
    max_gap = _MAX_COSINE_GAP if right is None else np.inf
    queries = _assign_to_cells(left, centroids, probe_count, max_gap)
    for cell in range(len(centroids)):
        rows, columns = queries[cell], members[cell]
        for row, column, cosines in find_exact_pairs(left[rows], targets[columns], min_cosine):
            is_pair = (rows[row] != columns[column]) | (right is not None)
            yield rows[row[is_pair]], columns[column[is_pair]], cosines[is_pair]


def _train_centroids(vectors: Floats, count: int) -> Floats:
    sample = vectors[
        np.random.default_rng(0).permutation(len(vectors))[: _SAMPLES_PER_CELL * count]
    ]
    centroids = sample[:count]
    for _ in range(_KMEANS_ITERATION_COUNT):
        cells = _assign_to_cells(sample, centroids)
        centroids = normalize_rows(np.stack([sample[cells[cell]].sum(0) for cell in range(count)]))
    return centroids


def _assign_to_cells(
    vectors: Floats, centroids: Floats, max_count: int = 1, max_gap: float = 0
) -> Ragged:
    """Return for each cell the vectors that have it among their `max_count` closest.

    Its cosine must be within `max_gap` of that of their closest cell.
    """
    parts = []
    for batch in split_by_cost(np.full(len(vectors), len(centroids)), _BATCH_COSINE_COUNT):
        cosines = vectors[batch] @ centroids.T
        if max_count == 1:
            positions = np.arange(len(cosines)) * len(centroids) + cosines.argmax(1)
        else:
            bounds = np.partition(cosines, -max_count)[:, -max_count]
            bounds = np.maximum(bounds, cosines.max(1) - max_gap)
            positions = np.flatnonzero(cosines >= bounds[:, None])
        parts.append(positions + batch.start * len(centroids))
    rows, cells = np.divmod(np.concatenate(parts), len(centroids))
    offsets = compute_offsets(np.bincount(cells, minlength=len(centroids)))
    return Ragged(offsets, rows[np.argsort(cells, kind="stable")])
