"""Alignment of two sequences by their longest common subsequence (LCS), with RapidFuzz."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from rapidfuzz.distance import Indel, Levenshtein

# An alignment takes one bit of memory per pair of items. Larger inputs count as wholly different.
MAX_CELL_COUNT = 1 << 30

type Items = Sequence[Hashable]
type Opcode = tuple[str, int, int, int, int]  # as in `difflib`: a tag, then two half-open ranges


class MatchingBlock(NamedTuple):
    """A run of `length` items that is equal in both sequences."""

    left_start: int
    right_start: int
    length: int


def compute_opcodes(left: Items, right: Items, allow_substitutions: bool = False) -> list[Opcode]:
    """Return the shortest edit script from `left` to `right`, with the equal runs in between."""
    if len(left) * len(right) > MAX_CELL_COUNT:
        return [("replace", 0, len(left), 0, len(right))]
    metric = Levenshtein if allow_substitutions else Indel
    return metric.opcodes(left, right).as_list()


def find_matching_blocks(left: Items, right: Items) -> list[MatchingBlock]:
    """Return the runs of the LCS in order, followed by an empty block at the two ends."""
    blocks = [
        MatchingBlock(left_start, right_start, left_stop - left_start)
        for tag, left_start, left_stop, right_start, _ in compute_opcodes(left, right)
        if tag == "equal"
    ]
    return [*blocks, MatchingBlock(len(left), len(right), 0)]


def find_edits(left: Items, right: Items) -> list[tuple[slice, slice]]:
    """Return the ranges of `left` and `right` in each gap between the runs of the LCS."""
    edits = []
    left_stop = right_stop = 0
    for left_start, right_start, length in find_matching_blocks(left, right):
        if left_stop < left_start or right_stop < right_start:
            edits.append((slice(left_stop, left_start), slice(right_stop, right_start)))
        left_stop, right_stop = left_start + length, right_start + length
    return edits
