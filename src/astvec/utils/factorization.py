"""Numbering the distinct values of an integer array, of which most are duplicates."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from astvec.utils.arrays import Indices, mark_run_starts

_MIN_HASHED_LENGTH = 512  # a shorter array is sorted faster than it is hashed


def factorize(values: NDArray[Any]) -> tuple[Indices, Indices]:
    """Return an index of each distinct value, in ascending order of value, and each value's rank.

    These are the indices and the inverse of `np.unique`, except that an index may be of any
    occurrence. It is several times faster if the low bits of `values` distinguish most of them.
    """
    if len(values) < _MIN_HASHED_LENGTH:
        return _factorize_by_sorting(values)
    # A hash table removes most duplicates. A value whose slot another one occupies is retained.
    indices, slot_count = np.arange(len(values)), 1 << len(values).bit_length()
    slots = values.astype(np.intp) & (slot_count - 1)
    table = np.empty(slot_count, np.intp)
    table[slots] = indices
    representatives = table.take(slots)
    np.putmask(representatives, values.take(representatives) != values, indices)
    retained = np.flatnonzero(representatives == indices)
    ranks = np.empty_like(indices)
    distinct, ranks[retained] = _factorize_by_sorting(values.take(retained))
    return retained.take(distinct), ranks.take(representatives)


def _factorize_by_sorting(values: NDArray[Any]) -> tuple[Indices, Indices]:
    order = values.argsort()
    is_first = mark_run_starts(values.take(order))
    ranks = np.empty_like(order)
    ranks[order] = is_first.cumsum() - 1
    return order[is_first], ranks
