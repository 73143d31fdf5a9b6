"""Tests of the k-nearest-neighbor search."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from astvec.inference import knn
from astvec.inference.knn import find_nearest_pairs
from astvec.inference.knn.edges import NEIGHBOR_COUNT
from astvec.inference.knn.incremental import update_nearest_pairs
from astvec.utils.arrays import normalize_rows


def to_unit_vectors(values):
    return normalize_rows(values.astype(np.float32))


def list_pairs(edges):
    rows, columns, _ = edges
    return list(zip(rows.tolist(), columns.tolist(), strict=True))


@given(st.integers(0, 99), st.integers(2, 1300), st.booleans())
def test_pairs_include_nearest_neighbors_of_each_vector(seed, vector_count, is_two_sided):
    rng = np.random.default_rng(seed)
    left = to_unit_vectors(rng.normal(size=(vector_count, 8)))
    right = to_unit_vectors(rng.normal(size=(vector_count, 8)))
    pairs = list_pairs(find_nearest_pairs(left, right if is_two_sided else None, 0.5))
    unique_pairs = set(pairs)
    assert len(unique_pairs) == len(pairs) <= 2 * NEIGHBOR_COUNT * vector_count

    cosines = left @ (right if is_two_sided else left).T
    for row in rng.integers(vector_count, size=20):
        for column in np.argsort(-cosines[row])[: NEIGHBOR_COUNT - 1]:
            if cosines[row, column] > 0.501 and (is_two_sided or row != column):
                assert (row, column) in unique_pairs or (column, row) in unique_pairs


@pytest.mark.parametrize("is_two_sided", [False, True])
@pytest.mark.parametrize("backend", ["approximate", "torch"])
def test_backend_recalls_pairs_of_exact_search(monkeypatch, backend, is_two_sided):
    rng = np.random.default_rng(0)
    centers = rng.normal(size=(2000, 32))
    left = to_unit_vectors(centers + 0.3 * rng.normal(size=centers.shape))
    right = to_unit_vectors(centers + 0.3 * rng.normal(size=centers.shape))
    if not is_two_sided:
        left, right = np.concatenate([left, right]), None
    expected = set(list_pairs(find_nearest_pairs(left, right, 0.8)))

    monkeypatch.setattr(knn, "_MAX_EXACT_PAIR_COUNT", 0)
    torch_device = "cuda" if torch.cuda.is_available() else "cpu:0"  # "cpu" would select NumPy
    device = torch_device if backend == "torch" else "cpu"
    pairs = list_pairs(find_nearest_pairs(left, right, 0.8, device))
    assert len(pairs) == len(expected.intersection(pairs)) > 0.98 * len(expected) > 1900


@given(st.integers(0, 999), st.integers(200, 400), st.sampled_from([0, 0.005, 0.02]))
def test_updated_pairs_equal_those_of_a_full_search(seed, vector_count, change_ratio):
    rng = np.random.default_rng(seed)
    # Small integers give many equal cosines, so that the order of the rows matters.
    vectors = to_unit_vectors(rng.integers(-2, 3, size=(vector_count, 4)))
    old_ids, new_ids = (np.flatnonzero(rng.random(vector_count) >= change_ratio) for _ in range(2))
    rows = np.full(vector_count, -1)
    rows[new_ids] = np.arange(len(new_ids))
    previous = find_nearest_pairs(vectors[old_ids], None, 0.5)
    np.testing.assert_array_equal(
        update_nearest_pairs(vectors[new_ids], previous, rows[old_ids], 0.5),
        find_nearest_pairs(vectors[new_ids], None, 0.5),
    )


def test_reordered_vectors_need_a_full_search():
    vectors = to_unit_vectors(np.ones((3, 2)))
    previous = find_nearest_pairs(vectors, None, 0.5)
    assert update_nearest_pairs(vectors, previous, np.array([0, 1, 2]), 0.5)
    assert not update_nearest_pairs(vectors, previous, np.array([0, 2, 1]), 0.5)
