"""Clustering of scored pairs: star clusters and connected components.

In a star cluster every member matches the center. A connected component may be a chain, whose two
ends share nothing.
"""

from collections import defaultdict
from collections.abc import Callable
from itertools import starmap

import numpy as np

from astvec.utils.arrays import Floats, Indices

type PairScorer = Callable[[Indices, Indices], Floats]
type Star = dict[int, float]  # each member's score against the center, which is the first key
type Edge = tuple[int, int]
type CenterOption = tuple[int, list[int]]  # a center, and the members that it has yet to match

_MAX_RECENTERED_SIZE = 8  # a larger cluster keeps its center when it grows


def label_connected_components(node_count: int, left: Indices, right: Indices) -> Indices:
    """Return the lowest node of each node's component, given the edges `left[i]`-`right[i]`."""
    labels = np.arange(node_count)
    while (labels[left] != labels[right]).any():
        left_roots, right_roots = labels[left], labels[right]
        lower, higher = np.minimum(left_roots, right_roots), np.maximum(left_roots, right_roots)
        np.minimum.at(labels, higher, lower)
        while not np.array_equal(compressed := labels[labels], labels):
            labels = compressed
    return labels


def build_star_clusters(
    left: Indices,
    right: Indices,
    scores: Floats,
    node_weights: Indices,
    score_pairs: PairScorer,
    threshold: float,
) -> list[Star]:
    """Merge nodes greedily, best edge first, into stars of two or more members.

    A node with a higher weight is preferred as the center. In each round every cluster tries its
    best untried edge, so that `score_pairs` computes all missing scores in one batch.
    """
    order = np.flatnonzero(scores >= threshold)
    order = order[np.lexsort((right[order], left[order], -scores[order]))]
    edges = list(zip(left[order].tolist(), right[order].tolist(), strict=True))
    known_scores = dict(zip(starmap(_sort_edge, edges), scores[order].tolist(), strict=True))
    forest = _StarForest(edges, node_weights.tolist())
    while edges:
        proposals, edges = forest.propose_merges(edges)
        required = {
            _sort_edge(center, member)
            for _, options in proposals
            for center, members in options
            for member in members
        }
        if missing := sorted(required.difference(known_scores)):
            missing_scores = score_pairs(*np.array(missing).T).tolist()
            known_scores.update(zip(missing, missing_scores, strict=True))
        for edge, options in proposals:
            forest.try_merge(edge, options, known_scores, threshold)
    return [star for _, star in sorted(forest.stars.items()) if len(star) > 1]


class _StarForest:
    """The clusters so far, each under its center."""

    def __init__(self, edges: list[Edge], node_weights: list[int]) -> None:
        self._weights = node_weights
        self._centers = {node: node for edge in edges for node in edge}
        # By center, the centers of the clusters with which its own cannot merge.
        self._rejected: dict[int, set[int]] = defaultdict(set)
        self.stars: dict[int, Star] = {node: {node: 1.0} for node in self._centers}

    def propose_merges(
        self, edges: list[Edge]
    ) -> tuple[list[tuple[Edge, list[CenterOption]]], list[Edge]]:
        """Return the merges to try in this round, and the edges that wait for the next one.

        The first node of a proposed edge is in the cluster that is to absorb the other.
        """
        stars, weights, centers, rejected = self.stars, self._weights, self._centers, self._rejected
        proposals, deferred = [], []
        locked: set[int] = set()  # the centers of the clusters that may change in this round
        fixed: set[int] = set()  # those that stay centers, and so can absorb several clusters
        for edge in edges:
            node, partner = edge
            large, small = centers[node], centers[partner]
            if large == small or small in rejected[large]:
                continue
            if large in locked and small in locked:  # by far the most frequent case
                deferred.append(edge)
                continue
            priority = len(stars[large]), weights[node], partner
            if priority < (len(stars[small]), weights[partner], node):
                node, partner, large, small = partner, node, small, large
            if small in locked or (large in locked and large not in fixed):
                deferred.append(edge)
            else:
                options = _list_center_options(stars[large], stars[small], (node, partner))
                proposals.append(((node, partner), options))
                if len(stars[large]) > _MAX_RECENTERED_SIZE:
                    fixed.add(large)
            locked.update((large, small))
        return proposals, deferred

    def try_merge(
        self, edge: Edge, options: list[CenterOption], scores: dict[Edge, float], threshold: float
    ) -> None:
        """Merge the clusters of `edge` around the first center that matches all their members."""
        large, small = self._centers[edge[0]], self._centers[edge[1]]
        for center, members in options:
            member_scores = {member: scores[_sort_edge(center, member)] for member in members}
            if min(member_scores.values()) >= threshold:
                large_star, _ = self.stars.pop(large), self.stars.pop(small)
                self.stars[center] = large_star if center == large else {center: 1.0}
                self.stars[center].update(member_scores)
                self._centers.update(dict.fromkeys([center, *members], center))
                return
        self._rejected[large].add(small)
        self._rejected[small].add(large)


def _sort_edge(left: int, right: int) -> Edge:
    return (left, right) if left < right else (right, left)


def _list_center_options(large: Star, small: Star, edge: Edge) -> list[CenterOption]:
    """Return the center of `large` and, if the result is small, the two ends of `edge`."""
    center = next(iter(large))
    options = [(center, list(small))]
    if len(large) + len(small) <= _MAX_RECENTERED_SIZE:
        options += [
            (node, [member for member in (*large, *small) if member != node])
            for node in edge
            if node != center
        ]
    return options
