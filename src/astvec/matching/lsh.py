"""Candidate pairs for near-miss clones, by locality-sensitive hashing of MinHash signatures.

This is an LSH forest (Bawa et al. 2005). The fragments are sorted by a few MinHashes at a time, and
neighbors in each order that share the first one are paired, so the work is near linear.
"""

from collections.abc import Iterator

import numpy as np

from astvec.index.tables import TokenCodes
from astvec.utils.arrays import Indices, Mask, mark_run_starts

# An edited copy shares a third of its bigrams or more, so 8 of 24 MinHashes are expected to agree.
MIN_SHARED_MINHASHES = 4
_NEIGHBOR_COUNT = 3  # in each sort order
_MINHASHES_PER_KEY = 4
_PAIR_BATCH_SIZE = 1 << 14


def find_candidate_pairs(
    minhashes: TokenCodes, families: Indices, sides: tuple[Mask, Mask] | None
) -> tuple[Indices, Indices]:
    """Return each candidate pair once, lower index first. With `sides`, it has one end on each."""
    pair_keys = []
    columns = np.ascontiguousarray(minhashes.T)
    for first_column, first_values in enumerate(columns):
        order = np.flatnonzero(first_values)
        sort_keys = columns.take(first_column + np.arange(_MINHASHES_PER_KEY), 0, mode="wrap")
        sort_keys[0] ^= families.astype(np.uint16)
        # NumPy sorts each 16-bit key in linear time.
        order = order[np.lexsort(sort_keys[::-1].take(order, 1))]
        prefixes = sort_keys[0].take(order)
        for ranks, neighbor_ranks in _iterate_neighbors(order, sides):
            matches = np.flatnonzero(prefixes[ranks] == prefixes[neighbor_ranks])
            left, right = order[ranks[matches]], order[neighbor_ranks[matches]]
            pair_keys.append((np.minimum(left, right) << 32) | np.maximum(left, right))
    keys = np.sort(np.concatenate(pair_keys))
    keys = keys[mark_run_starts(keys)]
    left, right = keys >> 32, keys & 0xFFFFFFFF
    is_candidate = (left != right) & (families[left] == families[right])
    for start in range(0, len(keys), _PAIR_BATCH_SIZE):
        batch = slice(start, start + _PAIR_BATCH_SIZE)
        shared = _count_shared(minhashes.take(left[batch], 0), minhashes.take(right[batch], 0))
        is_candidate[batch] &= shared >= MIN_SHARED_MINHASHES
    return left[is_candidate], right[is_candidate]


def _count_shared(left: TokenCodes, right: TokenCodes) -> np.ndarray:
    """Return the number of equal, non-empty MinHashes in each pair of rows."""
    packed = ((left == right) & (left != 0)).view(np.uint64)  # eight comparisons per word
    return np.add.reduce(np.bitwise_count(packed).T.copy())


def _iterate_neighbors(
    order: Indices, sides: tuple[Mask, Mask] | None
) -> Iterator[tuple[Indices, Indices]]:
    """Yield ranks in `order`, each with the rank of a nearby fragment that may pair with it."""
    ranks = np.arange(len(order))
    if sides is None:
        yield from ((ranks[:-step], ranks[step:]) for step in range(1, _NEIGHBOR_COUNT + 1))
        return
    left, right = (ranks[side[order]] for side in sides)
    for queries, targets in ((left, right), (right, left)):
        following = np.searchsorted(targets, queries, side="right")
        for step in range(-_NEIGHBOR_COUNT, _NEIGHBOR_COUNT):
            exists = (following + step >= 0) & (following + step < len(targets))
            yield queries[exists], targets[following[exists] + step]
