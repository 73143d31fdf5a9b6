"""Property tests of connected components and star clusters."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from astvec.matching.clustering import build_star_clusters, label_connected_components


@given(st.integers(0, 1000), st.integers(1, 60), st.integers(0, 80))
def test_label_is_lowest_node_of_component(seed, node_count, edge_count):
    left, right = np.random.default_rng(seed).integers(node_count, size=(2, edge_count))
    components = {node: {node} for node in range(node_count)}
    for left_node, right_node in zip(left.tolist(), right.tolist(), strict=True):
        merged = components[left_node] | components[right_node]
        components.update(dict.fromkeys(merged, merged))
    expected = [min(component) for component in components.values()]
    assert label_connected_components(node_count, left, right).tolist() == expected


@given(st.integers(0, 1000))
def test_shuffled_path_is_one_component(seed):
    path = np.random.default_rng(seed).permutation(500)
    assert not label_connected_components(len(path), path[:-1], path[1:]).any()


def test_graph_without_edges_has_one_component_per_node():
    no_nodes = np.zeros(0, int)
    assert label_connected_components(3, no_nodes, no_nodes).tolist() == [0, 1, 2]
    assert label_connected_components(0, no_nodes, no_nodes).tolist() == []


@given(st.integers(0, 1000), st.integers(2, 40))
def test_stars_are_disjoint_and_every_member_matches_its_center(seed, node_count):
    rng = np.random.default_rng(seed)
    points = rng.random(node_count, np.float32) * 3
    scores = 1 - np.abs(points[:, None] - points)
    left, right = np.triu_indices(node_count, 1)
    weights = rng.integers(1, 4, node_count)
    stars = build_star_clusters(
        left, right, scores[left, right], weights, lambda *pair: scores[pair], 0.7
    )
    members = [member for star in stars for member in star]
    assert len(members) == len(set(members))
    for center, *others in stars:
        assert (scores[center, others] >= 0.7).all()
    # Two nodes that match would have formed a star of their own.
    is_clustered = np.isin(np.arange(node_count), members)
    assert (is_clustered[left] | is_clustered[right] | (scores[left, right] < 0.7)).all()
