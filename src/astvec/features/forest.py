"""The network's input: programs as sequences of subtrees, each distinct subtree stored once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from astvec.utils.arrays import (
    Digests,
    Indices,
    Ragged,
    compute_offsets,
    concatenate_ranges,
    take_rows,
)
from astvec.utils.factorization import factorize


@dataclass(frozen=True, eq=False)
class Forest:
    """A batch of programs as a hash-consed DAG: equal subtrees are one node.

    In a result of `deduplicate`, `select` or `merge_forests`, nodes are ordered by height and then
    by descending number of children, so children precede their parents.
    """

    labels: list[str]
    label: Indices  # [nodes] into `labels`
    digest: Digests  # [nodes] equal for equal subtrees, in any process
    height: Indices  # [nodes] 0 for a leaf
    child_offsets: Indices  # [nodes + 1]
    children: Indices
    statement_offsets: Indices  # [programs + 1]
    statements: Indices  # the roots of each program's subtrees, in order
    subtoken_counts: Ragged | None = None  # per program, for a model with a text encoder

    def __len__(self) -> int:
        return len(self.statement_offsets) - 1

    @property
    def lengths(self) -> Indices:
        """The number of statements in each program."""
        return np.diff(self.statement_offsets)

    def deduplicate(self) -> Forest:
        """Return the same programs, with equal subtrees merged into one node."""
        nodes, distinct_ids = factorize(self.digest)
        arity = self.child_offsets[nodes + 1] - self.child_offsets[nodes]
        by_level = np.argsort((self.height[nodes] << 32) - arity, kind="stable")
        rank = np.empty_like(by_level)
        rank[by_level] = np.arange(len(nodes))
        new_ids = rank.take(distinct_ids)
        forest = self._keep_nodes(nodes[by_level], new_ids, self.statement_offsets, self.statements)
        return replace(forest, subtoken_counts=self.subtoken_counts)

    def select(self, programs: Indices) -> Forest:
        """Return the selected `programs`, with only the nodes that they use."""
        offsets, positions = take_rows(self.statement_offsets, programs)
        subtoken_counts = (
            None if self.subtoken_counts is None else self.subtoken_counts.take(programs)
        )
        return replace(
            self.replace_programs(offsets, self.statements[positions]),
            subtoken_counts=subtoken_counts,
        )

    def replace_programs(self, offsets: Indices, statements: Indices) -> Forest:
        """Return other statement sequences over these subtrees, without subtoken counts."""
        # Untouched pages cost nothing, so the time does not grow with the whole forest.
        new_ids = np.zeros(len(self.label), np.intp)
        reached, frontier = [statements[:0]], statements
        while len(frontier := frontier[new_ids[frontier] == 0]):
            marks = np.arange(1, len(frontier) + 1)
            new_ids[frontier] = marks
            frontier = frontier[new_ids[frontier] == marks]  # removes duplicates
            reached.append(frontier)
            first = self.child_offsets[frontier]
            frontier = self.children[
                concatenate_ranges(first, self.child_offsets[frontier + 1] - first)
            ]
        nodes = np.sort(np.concatenate(reached))
        new_ids[nodes] = np.arange(len(nodes))
        return self._keep_nodes(nodes, new_ids, offsets, statements)

    def _keep_nodes(
        self, nodes: Indices, new_ids: Indices, statement_offsets: Indices, statements: Indices
    ) -> Forest:
        child_offsets, positions = take_rows(self.child_offsets, nodes)
        old_label = self.label[nodes]
        distinct, label = factorize(old_label)
        return Forest(
            [self.labels[index] for index in old_label[distinct].tolist()],
            label,
            self.digest[nodes],
            self.height[nodes],
            child_offsets,
            new_ids[self.children[positions]],
            statement_offsets,
            new_ids[statements],
        )


def merge_forests(forests: Sequence[Forest]) -> Forest:
    """Return one forest with the programs of all `forests`, in order."""
    if len(forests) == 1:
        return forests[0]
    label_ids: dict[str, int] = {}
    label = [
        np.array([label_ids.setdefault(text, len(label_ids)) for text in part.labels], np.intp)[
            part.label
        ]
        for part in forests
    ]
    node_offsets = accumulate(map(len, label), initial=0)
    shifted = list(zip(forests, node_offsets, strict=False))
    subtoken_counts = [part.subtoken_counts for part in forests if part.subtoken_counts is not None]
    return Forest(
        list(label_ids),
        np.concatenate(label),
        np.concatenate([part.digest for part in forests]),
        np.concatenate([part.height for part in forests]),
        compute_offsets(np.concatenate([np.diff(part.child_offsets) for part in forests])),
        np.concatenate([part.children + shift for part, shift in shifted]),
        compute_offsets(np.concatenate([part.lengths for part in forests])),
        np.concatenate([part.statements + shift for part, shift in shifted]),
        Ragged.concatenate(subtoken_counts) if subtoken_counts else None,
    ).deduplicate()
