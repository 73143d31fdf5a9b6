"""Edges between vectors, and pruning them to each vector's nearest neighbors."""

from collections.abc import Iterable

import numpy as np

from astvec.utils.arrays import Floats, Indices

type Edges = tuple[Indices, Indices, Floats]

NEIGHBOR_COUNT = 10
_FRACTION_BITS = 10  # kept of each component of a vector


def quantize_vectors(vectors: Floats) -> Floats:
    """Round unit vectors so that their dot products are exact in float32, in any order of
    summation.
    """
    scale = np.float32(1 << _FRACTION_BITS)
    return np.rint(vectors * scale) / scale


def keep_nearest(parts: Iterable[Edges], vector_count: int) -> Edges:
    """Return the edges in which one end is among the other's nearest, once and lower index first.

    Of equally near vectors, the one with the lower index counts as nearer.
    """
    # An edge becomes one integer key per direction: its source, its distance and its target.
    bits = vector_count.bit_length()
    steps = 1 << min(2 * _FRACTION_BITS, 62 - 2 * bits)
    pending, size = [np.zeros(0, np.intp)], 0
    for rows, columns, cosines in parts:
        distances = ((1.5 - cosines) * steps).astype(np.intp) << bits
        for source, target in ((rows, columns), (columns, rows)):
            pending.append((source << (63 - bits)) | distances | target)
        if (size := size + len(rows)) > 2 * NEIGHBOR_COUNT * vector_count:
            pending, size = [_keep_nearest_keys(pending, bits)], 0
    keys = _keep_nearest_keys(pending, bits)
    source, target = keys >> (63 - bits), keys & ((1 << bits) - 1)
    rows, columns = np.minimum(source, target), np.maximum(source, target)
    _, first_indices = np.unique((rows << bits) | columns, return_index=True)
    distances = (keys[first_indices] >> bits) & (2 * steps - 1)
    return rows[first_indices], columns[first_indices], (1.5 - distances / steps).astype(np.float32)


def _keep_nearest_keys(parts: list[Indices], bits: int) -> Indices:
    keys = np.sort(np.concatenate(parts))
    keys = keys[np.diff(keys, prepend=-1) > 0]
    sources, is_kept = keys >> (63 - bits), np.ones(len(keys), bool)
    is_kept[NEIGHBOR_COUNT:] = sources[NEIGHBOR_COUNT:] != sources[:-NEIGHBOR_COUNT]
    return keys[is_kept]
