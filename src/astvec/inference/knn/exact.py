"""Exact neighbors by tiled matrix products."""

from collections.abc import Iterable, Iterator
from itertools import product

import numpy as np

from astvec.inference.knn.edges import NEIGHBOR_COUNT, Edges
from astvec.utils.arrays import Floats, Indices

_TILE_SIZE = 512  # keeps a tile of cosines in the processor's cache
_KEPT_COUNT = NEIGHBOR_COUNT + 1  # one of them may be the vector itself


def find_exact_pairs(queries: Floats, targets: Floats | None, min_cosine: float) -> Iterator[Edges]:
    """Yield at least each vector's nearest neighbors above `min_cosine`.

    Without `targets`, the pairs lie within `queries`.
    """
    columns_matrix = queries if targets is None else targets
    # Lower bounds on each vector's k-th best cosine. They rise where similar vectors are dense.
    row_bounds = np.full(len(queries), min_cosine, np.float32)
    column_bounds = (
        row_bounds if targets is None else np.full(len(columns_matrix), min_cosine, np.float32)
    )
    tiles: Iterable[tuple[int, int]] = product(
        range(0, len(queries), _TILE_SIZE), range(0, len(columns_matrix), _TILE_SIZE)
    )
    if targets is None:  # neighbors in the files come first, which raises the bounds early
        tiles = sorted((tile for tile in tiles if tile[0] <= tile[1]), key=lambda t: t[1] - t[0])
    for top, left in tiles:
        cosines = queries[top : top + _TILE_SIZE] @ columns_matrix[left : left + _TILE_SIZE].T
        bounds = row_bounds[top : top + _TILE_SIZE], column_bounds[left : left + _TILE_SIZE]
        is_diagonal = targets is None and top == left
        if is_diagonal:
            np.fill_diagonal(cosines, 0)
        rows, columns = _select_cells(cosines, min_cosine, *bounds)
        if is_diagonal:
            rows, columns = rows[rows < columns], columns[rows < columns]
        yield rows + top, columns + left, cosines[rows, columns]


def _select_cells(
    cosines: Floats, min_cosine: float, row_bounds: Floats, column_bounds: Floats
) -> tuple[Indices, Indices]:
    is_candidate = cosines > min_cosine
    if (
        np.count_nonzero(is_candidate) > 16 * max(cosines.shape)
        and min(cosines.shape) > _KEPT_COUNT
    ):
        for bounds, matrix in ((row_bounds, cosines), (column_bounds, cosines.T)):
            kth_best = np.partition(np.ascontiguousarray(matrix), -_KEPT_COUNT)[:, -_KEPT_COUNT]
            np.maximum(bounds, kth_best, out=bounds)
        is_candidate &= (cosines >= row_bounds[:, None]) | (cosines >= column_bounds)
    cells = np.flatnonzero(is_candidate)
    rows, columns = np.divmod(cells, cosines.shape[1])
    is_kept = cosines.ravel()[cells] >= np.minimum(row_bounds[rows], column_bounds[columns])
    return rows[is_kept], columns[is_kept]
