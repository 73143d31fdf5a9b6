"""The default threshold."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from astvec.plagiarism.threshold import MAX_THRESHOLD, THRESHOLD_RULE, ThresholdRule


@pytest.mark.parametrize(
    ("baseline", "expected"), [(0, 0.1), (0.2, 0.42), (0.4, 0.68), (1, MAX_THRESHOLD)]
)
def test_threshold_saturates(baseline, expected):
    assert ThresholdRule(minimum=0.1, exponent=2).compute_threshold(baseline) == expected


@given(st.floats(0, 1), st.floats(0, 1))
def test_threshold_rises_with_the_baseline_and_exceeds_it(left, right):
    low, high = sorted((left, right))
    threshold = THRESHOLD_RULE.compute_threshold(low)
    assert min(low, MAX_THRESHOLD) <= threshold <= THRESHOLD_RULE.compute_threshold(high)
