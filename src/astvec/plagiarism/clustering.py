"""Average-linkage clustering of submissions, as a dendrogram that can be cut at any threshold.

Connected components would chain unrelated students together through single pairs. Here two clusters
merge only if the mean score of all pairs between them is high enough.
"""

import heapq
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

type Pair = tuple[int, int]  # two submission indices, the lower first

# A merge needs a mean score that lies this fraction of the way from the threshold to the score of
# the tighter cluster. Otherwise a student who resembles one of two copies, and therefore both,
# would join them. Fitted by recipes/fit_plagiarism_score.py.
COHESION_WEIGHT = 0.25


class Merge(NamedTuple):
    """A node of the dendrogram, which joins the clusters of two submissions."""

    left: int
    right: int
    max_threshold: float  # it applies up to this threshold; never above that of its children


class _Link(NamedTuple):
    """The known scores between two clusters."""

    total: float = 0.0
    pair_count: int = 0


@dataclass
class _Node:
    """A cluster that has not been merged into another yet."""

    partition_sizes: Counter[int]
    total_bound: float  # the sum of its members' `score_bounds`
    links: dict[int, _Link] = field(default_factory=dict)  # by the key of the other cluster
    cohesion: float = 0.0  # the mean score of its last merge
    max_threshold: float = 1.0

    def compute_mean_score(self, other: _Node, link: _Link) -> float:
        """Return the mean score of the compared pairs between the two clusters."""
        sizes = self.partition_sizes.total(), other.partition_sizes.total()
        pair_count = sizes[0] * sizes[1] - sum(
            size * other.partition_sizes[partition]
            for partition, size in self.partition_sizes.items()
        )
        bound = min(self.total_bound / sizes[0], other.total_bound / sizes[1])
        return (link.total + (pair_count - link.pair_count) * bound) / pair_count


def build_dendrogram(
    pair_scores: Mapping[Pair, float],
    score_bounds: Sequence[float],
    partition_ids: Sequence[int],
    cohesion_weight: float = COHESION_WEIGHT,
    min_threshold: float = 0,
) -> list[Merge]:
    """Return the merges of the submissions, each after those of its children.

    A pair that is not in `pair_scores` counts with the lower of its two `score_bounds`. Submissions
    with equal `partition_ids` are not compared, so their pairs do not count. The merges that apply
    only below `min_threshold` may be omitted.
    """
    nodes = {
        index: _Node(Counter([partition]), bound)
        for index, (partition, bound) in enumerate(zip(partition_ids, score_bounds, strict=True))
    }
    for (left, right), score in pair_scores.items():
        nodes[left].links[right] = nodes[right].links[left] = _Link(score, 1)
    heap = [(-score, *pair) for pair, score in pair_scores.items()]
    heapq.heapify(heap)
    representatives = list(nodes)  # a member of each cluster, by its key
    merges = []
    while heap and round(-heap[0][0], 3) >= min_threshold:
        negated_score, left, right = heapq.heappop(heap)
        if left not in nodes or right not in nodes:
            continue
        key = len(representatives)
        node = nodes[key] = _merge_nodes(
            nodes.pop(left), nodes.pop(right), -negated_score, cohesion_weight
        )
        merges.append(Merge(representatives[left], representatives[right], node.max_threshold))
        representatives.append(representatives[left])
        del node.links[left], node.links[right]
        for other_key, link in node.links.items():
            other = nodes[other_key]
            other.links.pop(left, None)
            other.links.pop(right, None)
            other.links[key] = link
            heapq.heappush(heap, (-node.compute_mean_score(other, link), other_key, key))
    return merges


def _merge_nodes(left: _Node, right: _Node, score: float, cohesion_weight: float) -> _Node:
    """Return the union of two clusters, between which the mean score is `score`."""
    links = dict(left.links)
    for key, link in right.links.items():
        total, pair_count = links.get(key, _Link())
        links[key] = _Link(total + link.total, pair_count + link.pair_count)
    cohesion = max(left.cohesion, right.cohesion, score)
    max_threshold = (score - cohesion_weight * cohesion) / (1 - cohesion_weight)
    return _Node(
        left.partition_sizes + right.partition_sizes,
        left.total_bound + right.total_bound,
        links,
        cohesion=score,
        max_threshold=min(round(max(max_threshold, 0), 3), left.max_threshold, right.max_threshold),
    )


def cut_dendrogram(merges: Iterable[Merge], threshold: float) -> dict[int, list[int]]:
    """Return the cluster of each submission that is in one. Its members share one list."""
    clusters: dict[int, list[int]] = {}
    for left, right, max_threshold in merges:
        if max_threshold >= threshold:
            smaller, larger = sorted(
                (clusters.setdefault(index, [index]) for index in (left, right)), key=len
            )
            larger += smaller
            clusters |= dict.fromkeys(smaller, larger)
    return clusters
