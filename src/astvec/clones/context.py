"""The types that all detectors share: clone types, instances, groups and the scan's context."""

from bisect import bisect_left
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from astvec.index.memo import Memo, MemoTables
from astvec.index.tables import Index
from astvec.utils.arrays import Indices, Spans


class CloneType(StrEnum):
    """The types of clones, from the strongest match to the weakest."""

    EXACT = "exact"  # Type 1
    RENAMED = "renamed"  # Type 2, with consistent renaming
    NEAR_MISS = "near-miss"  # Type 3
    BLOCK = "block"  # Type 1 or 2, of a token run that is not a whole fragment
    SEMANTIC = "semantic"  # Type 4


class CloneInstance(NamedTuple):
    """A member of a clone group: tokens `start .. stop`, and how they match the first member."""

    start: int
    stop: int
    file_index: int
    fragment_id: int  # -1 for a block
    clone_type: CloneType
    score: float = 1.0

    @property
    def token_count(self) -> int:
        """The number of its tokens."""
        return self.stop - self.start

    @property
    def midpoint(self) -> int:
        """The position of its middle token."""
        return (self.start + self.stop) // 2

    def select_contained(self, positions: list[int]) -> list[int]:
        """Return those of the sorted token `positions` that it contains."""
        return positions[bisect_left(positions, self.start) : bisect_left(positions, self.stop)]


type CloneGroup = list[CloneInstance]


def get_token_spans(instances: list[CloneInstance]) -> Spans:
    """Return the token span of each instance."""
    starts = np.array([instance.start for instance in instances], np.intp)
    return Spans(starts, np.array([instance.stop for instance in instances], np.intp))


def get_fragment_ids(instances: list[CloneInstance]) -> Indices:
    """Return the fragment id of each instance, which is -1 for a block."""
    return np.array([instance.fragment_id for instance in instances], np.intp)


@dataclass(frozen=True, eq=False)
class ScanContext:
    """The input of a scan: the index of its files, their sides, and its settings."""

    index: Index
    file_sides: Indices  # 1 for the files of --against, else 0
    min_lines: int  # of a clone that is not a named function
    threshold: float  # the minimum score of a near-miss
    min_function_lines: int = 1
    previous_results: MemoTables = field(default_factory=dict)

    @cached_property
    def memo(self) -> Memo:
        """The results that need not be computed again."""
        return Memo(self.index, self.previous_results)

    @cached_property
    def is_two_sided(self) -> bool:
        """Whether only clones between the main files and those of --against are reported."""
        return bool(self.file_sides.any())

    @cached_property
    def sides(self) -> Indices:
        """The side of each fragment."""
        return self.file_sides[self.index.fragment_file]

    def create_instance(
        self, fragment_id: int, clone_type: CloneType, score: float = 1.0
    ) -> CloneInstance:
        """Return the instance that covers a whole fragment."""
        fragments = self.index.fragments
        start, stop = fragments.start.item(fragment_id), fragments.stop.item(fragment_id)
        file_index = self.index.fragment_file.item(fragment_id)
        return CloneInstance(start, stop, file_index, fragment_id, clone_type, score)

    def is_reportable(self, group: CloneGroup) -> bool:
        """Return whether `group` has two or more instances, and with --against one on each side."""
        if self.is_two_sided:
            return len({self.file_sides[instance.file_index] for instance in group}) == 2
        return len(group) > 1
