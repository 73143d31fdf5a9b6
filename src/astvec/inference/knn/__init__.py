"""k-nearest-neighbor search among unit vectors."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from astvec.inference.knn.approximate import find_approximate_pairs
from astvec.inference.knn.edges import NEIGHBOR_COUNT, Edges, keep_nearest, quantize_vectors
from astvec.inference.knn.exact import find_exact_pairs
from astvec.utils.arrays import Floats, Indices
lazy from astvec.network.module import find_nearest_on_device

# Given queries, vectors and k, it returns each query's k highest dot products and their indices.
type Search = Callable[[Floats, Floats, int], tuple[Floats, Indices]]

_MAX_EXACT_PAIR_COUNT = 1 << 30


def find_nearest_pairs(
    left: Floats,
    right: Floats | None,
    min_cosine: float,
    device: str = "cpu",
) -> Edges:
    """Return the pairs above `min_cosine` in which one is among the other's nearest neighbors.

    Without `right`, the pairs lie within `left` and are returned once. On a CPU the search is exact
    for small inputs and approximate for large ones.
    """
    left, right = quantize_vectors(left), None if right is None else quantize_vectors(right)
    pair_count = _count_pairs(len(left), None if right is None else len(right))
    if device != "cpu" and pair_count:
        parts = _search_both_directions(
            partial(find_nearest_on_device, device=device), left, right, min_cosine
        )
    elif pair_count > _MAX_EXACT_PAIR_COUNT:
        parts = find_approximate_pairs(left, right, min_cosine)
    else:
        parts = find_exact_pairs(left, right, min_cosine)
    if right is None:
        return keep_nearest(parts, len(left))
    # The two sides get disjoint indices, so that each vector keeps its own neighbors.
    shifted = ((rows, columns + len(left), cosines) for rows, columns, cosines in parts)
    rows, columns, cosines = keep_nearest(shifted, len(left) + len(right))
    return rows, columns - len(left), cosines


def is_search_exact(vector_count: int) -> bool:
    """Return whether a CPU compares all pairs within this many vectors."""
    return _count_pairs(vector_count, None) <= _MAX_EXACT_PAIR_COUNT


def _count_pairs(left_count: int, right_count: int | None) -> int:
    return left_count * (left_count // 2 if right_count is None else right_count)


def _search_both_directions(
    search: Search, left: Floats, right: Floats | None, min_cosine: float
) -> Iterator[Edges]:
    def find_edges(queries: Floats, vectors: Floats) -> Edges:
        cosines, neighbors = search(queries, vectors, NEIGHBOR_COUNT + 1)
        is_edge = cosines > min_cosine
        if right is None:
            is_edge &= neighbors != np.arange(len(left))[:, None]
        return is_edge.nonzero()[0], neighbors[is_edge], cosines[is_edge]

    yield find_edges(left, left if right is None else right)
    if right is not None:
        columns, rows, cosines = find_edges(right, left)
        yield rows, columns, cosines
