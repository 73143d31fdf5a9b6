"""Array helpers, against their NumPy equivalents."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from astvec.utils.arrays import Spans, isin_hashes

# Few distinct low bits, so that many hashes pass the filter without being members.
hash_arrays = st.lists(
    st.builds(lambda high, low: high << 61 | low, st.integers(0, 7), st.integers(0, 2))
).map(lambda values: np.array(values, np.uint64))


@given(hash_arrays, hash_arrays)
def test_isin_hashes_matches_isin(hashes, targets):
    np.testing.assert_array_equal(isin_hashes(hashes, targets), np.isin(hashes, targets))


@given(st.integers(0, 99), st.sampled_from([0, 1, 63, 64, 65, 128, 300]))
def test_span_count_matches_sum_of_slice(seed, length):
    rng = np.random.default_rng(seed)
    mask = rng.random(length) < 0.5
    bounds = np.sort([[0, length], *rng.integers(-5, length + 70, size=(20, 2))])
    expected = [mask[max(start, 0) : max(stop, 0)].sum() for start, stop in bounds]
    np.testing.assert_array_equal(Spans(*bounds.T).count(mask), expected)
