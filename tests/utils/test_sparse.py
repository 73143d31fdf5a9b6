"""Tests of sparse vectors against dense NumPy arithmetic."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from astvec.utils.arrays import compute_offsets
from astvec.utils.sparse import build_unit_vectors, compute_cosine_matrix, compute_paired_cosines

FEATURE_COUNT = 31
FEATURE_SHIFT = 20  # spreads the features over the range of a hash


@given(st.lists(st.sets(st.integers(0, FEATURE_COUNT - 1)), min_size=1, max_size=60))
def test_sparse_cosines_match_dense_cosines(rows):
    features = np.array([feature for row in rows for feature in sorted(row)], np.uint32)
    offsets = compute_offsets(np.array([len(row) for row in rows]))
    sparse = build_unit_vectors(offsets, features << FEATURE_SHIFT, features + np.float32(1))
    dense = np.zeros((len(rows), FEATURE_COUNT))
    for index in range(len(rows)):
        dense[index, sparse[index]["feature"] >> FEATURE_SHIFT] = sparse[index]["weight"]
    expected = dense @ dense.T

    np.testing.assert_allclose(compute_cosine_matrix(sparse, sparse), expected, atol=1e-5)
    left, right = np.indices(expected.shape).reshape(2, -1)
    paired_cosines = compute_paired_cosines(sparse, left, right)
    np.testing.assert_allclose(paired_cosines, expected.ravel(), atol=1e-5)
