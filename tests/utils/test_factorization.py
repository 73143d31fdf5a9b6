"""`factorize` against `np.unique`."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from astvec.utils.factorization import factorize


@pytest.mark.parametrize("length", [0, 10, 3000])
@given(
    distinct_count=st.integers(1, 3000),
    zero_bit_count=st.integers(0, 40),  # with many, all values collide in the hash table
    dtype=st.sampled_from([np.uint64, np.int64, np.uint32]),
)
def test_factorize_matches_unique(length, distinct_count, zero_bit_count, dtype):
    rng = np.random.default_rng(distinct_count)
    pool = rng.integers(1 << 64, size=distinct_count, dtype=np.uint64) << zero_bit_count
    values = rng.choice(pool, length).astype(dtype)
    expected_values, expected_ranks = np.unique(values, return_inverse=True)
    indices, ranks = factorize(values)
    np.testing.assert_array_equal(values[indices], expected_values)
    np.testing.assert_array_equal(ranks, expected_ranks)
