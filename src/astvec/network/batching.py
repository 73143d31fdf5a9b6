"""Dynamic batching: group tree nodes by height, and pack statement sequences by length."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from astvec.features.forest import Forest
from astvec.utils.arrays import (
    Indices,
    compute_offsets,
    concatenate_ranges,
    expand_row_indices,
    mark_run_starts,
)

type Array = Any  # a NumPy array or a PyTorch tensor


@dataclass(frozen=True)
class Level:
    """The nodes of one height. All their children are in lower levels."""

    nodes: slice
    buckets: list[tuple[int, int]]  # (node count, arity) of each run of nodes, highest arity first
    children: Array  # [edges] node index of each child, grouped by parent
    parents: Array  # [edges] index of each child's parent, relative to the level's first node
    positions: Array  # [edges] index of each child among its siblings
    layout: Any = None  # the result of `Unit.prepare`

    @property
    def size(self) -> int:
        """The number of nodes."""
        return int(self.nodes.stop - self.nodes.start)

    def compute_child_offsets(self) -> Indices:
        """Return the offsets [nodes + 1] of each node's children in `children`."""
        node_counts, arities = np.array(self.buckets).T
        return compute_offsets(np.repeat(arities, node_counts))


def schedule_levels(forest: Forest) -> list[Level]:
    """Return the levels above the leaves, from the bottom up."""
    arity = np.diff(forest.child_offsets)
    level_offsets = compute_offsets(np.bincount(forest.height))
    parent_nodes = expand_row_indices(forest.child_offsets)
    parents = parent_nodes - level_offsets[forest.height[parent_nodes]]
    positions = np.arange(len(parents)) - forest.child_offsets[parent_nodes]

    bucket_starts = np.flatnonzero(mark_run_starts(arity) | mark_run_starts(forest.height))
    bucket_sizes = np.diff(bucket_starts, append=len(arity))
    buckets = list(zip(bucket_sizes.tolist(), arity[bucket_starts].tolist(), strict=True))

    node_offsets = level_offsets.tolist()
    bucket_offsets = np.searchsorted(bucket_starts, level_offsets).tolist()
    edge_offsets = forest.child_offsets[level_offsets].tolist()
    edges = [slice(start, stop) for start, stop in pairwise(edge_offsets)]
    return [
        Level(
            nodes=slice(node_offsets[height], node_offsets[height + 1]),
            buckets=buckets[bucket_offsets[height] : bucket_offsets[height + 1]],
            children=forest.children[edges[height]],
            parents=parents[edges[height]],
            positions=positions[edges[height]],
        )
        for height in range(1, len(node_offsets) - 1)
    ]


@dataclass(frozen=True)
class PackedSequences:
    """Sequences in time-major order, longest first, unpadded, like PyTorch's `PackedSequence`."""

    items: Array  # [2, all steps] in the forward and in the backward direction
    sequence_ids: Array  # [all steps] index of each step's sequence among the sorted ones
    batch_sizes: list[int]  # the number of unfinished sequences at each time step
    unsorted_indices: Array  # each original sequence's index among the sorted ones


def pack_sequences(offsets: Indices, items: Indices) -> PackedSequences:
    """Pack the sequences `items[offsets[i] : offsets[i + 1]]`."""
    lengths = np.diff(offsets)
    order = np.argsort(-lengths, kind="stable")
    batch_sizes = len(lengths) - np.cumsum(np.bincount(lengths))[:-1]
    time_steps = np.repeat(np.arange(len(batch_sizes)), batch_sizes)
    sequence_ids = concatenate_ranges(np.zeros_like(batch_sizes), batch_sizes)
    sequences = order[sequence_ids]
    indices = np.stack([offsets[sequences] + time_steps, offsets[sequences + 1] - 1 - time_steps])
    return PackedSequences(items[indices], sequence_ids, batch_sizes.tolist(), np.argsort(order))
