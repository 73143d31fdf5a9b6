"""Updating the exact nearest pairs after a few vectors were added or removed."""

import numpy as np

from astvec.inference.knn.edges import Edges, keep_nearest, quantize_vectors
from astvec.inference.knn.exact import find_exact_pairs
from astvec.utils.arrays import Floats, Indices


def update_nearest_pairs(
    vectors: Floats, previous: Edges, new_rows: Indices, min_cosine: float
) -> Edges | None:
    """Return the exact `find_nearest_pairs(vectors, None, min_cosine)`, given a `previous` one.

    `new_rows` has each previous vector's row in `vectors`, or -1 if it was removed. The
    result is None if a full search is necessary or faster.
    """
    rows, columns, cosines = new_rows[previous[0]], new_rows[previous[1]], previous[2]
    kept_rows = new_rows[new_rows >= 0]
    is_kept = (rows >= 0) & (columns >= 0)
    # The new vectors need a search, and so do those that lost a neighbor. The last item is for -1.
    is_stale = np.ones(len(vectors) + 1, bool)
    is_stale[kept_rows] = False
    is_stale[rows[~is_kept]] = is_stale[columns[~is_kept]] = True
    stale_rows = np.flatnonzero(is_stale[:-1])
    if (
        (np.diff(kept_rows) < 0).any()  # the order of the rows breaks ties
        or 2 * len(stale_rows) >= len(vectors)  # a full search computes each cosine only once
    ):
        return None

    vectors = quantize_vectors(vectors)
    parts = [(rows[is_kept], columns[is_kept], cosines[is_kept])]
    for queries, columns, cosines in find_exact_pairs(vectors[stale_rows], vectors, min_cosine):
        is_pair = stale_rows[queries] != columns
        parts.append((stale_rows[queries[is_pair]], columns[is_pair], cosines[is_pair]))
    return keep_nearest(parts, len(vectors))
