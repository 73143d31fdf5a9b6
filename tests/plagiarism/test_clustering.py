"""The dendrogram of submissions."""

from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage

from astvec.plagiarism.clustering import build_dendrogram, cut_dendrogram


def find_clusters(pair_scores, threshold, bound=0.0, partition_ids=None, **options):
    count = 1 + max(map(max, pair_scores))
    merges = build_dendrogram(
        pair_scores, [bound] * count, partition_ids or range(count), **options
    )
    return {tuple(sorted(members)) for members in cut_dendrogram(merges, threshold).values()}


def test_chain_is_not_one_cluster():
    ring = dict.fromkeys(combinations(range(4), 2), 0.8)
    chain = {(3, 4): 0.5, (4, 5): 0.5, (5, 6): 0.9}
    assert find_clusters(ring | chain, 0.4) == {(0, 1, 2, 3), (5, 6)}


def test_resemblance_to_two_close_copies_needs_a_margin():
    scores = {(0, 1): 1.0, (0, 2): 0.45, (1, 2): 0.45}
    assert find_clusters(scores, 0.4, cohesion_weight=0.2) == {(0, 1)}
    assert find_clusters(scores, 0.3, cohesion_weight=0.2) == {(0, 1, 2)}


def test_unknown_pairs_count_with_their_bound():
    star = {(0, index): 1.0 for index in range(1, 9)}
    assert find_clusters(star, 1, bound=1.0) == {tuple(range(9))}


def test_pairs_within_a_partition_do_not_count():
    scores = {(0, 2): 0.9, (1, 2): 0.9}
    assert find_clusters(scores, 0.8, partition_ids=[0, 0, 1]) == {(0, 1, 2)}


@given(st.integers(0, 1000), st.integers(2, 12), st.integers(1, 9))
def test_clusters_equal_those_of_average_linkage(seed, count, tenths):
    scores = np.random.default_rng(seed).random(count * (count - 1) // 2)
    pair_scores = dict(zip(combinations(range(count), 2), scores.tolist(), strict=True))
    # Heights are rounded to three digits.
    labels = fcluster(linkage(1 - scores, "average"), 1 - tenths / 10 + 0.0005, "distance")
    expected = {tuple(np.flatnonzero(labels == label).tolist()) for label in labels}
    assert find_clusters(pair_scores, tenths / 10, cohesion_weight=0) == {
        members for members in expected if len(members) > 1
    }
