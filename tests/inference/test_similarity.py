"""Score matrices, which are computed in blocks."""

import numpy as np
import pytest

import astvec
from astvec.inference import similarity
from tests.support.samples import SAMPLES


@pytest.mark.parametrize("block_pair_count", [1, 5 * len(SAMPLES)])
def test_blocks_and_symmetry_preserve_scores(monkeypatch, block_pair_count):
    model, sources, languages = astvec.load(), list(SAMPLES.values()), list(SAMPLES)
    expected = model.compare(sources, sources, languages)
    monkeypatch.setattr(similarity, "_MAX_BLOCK_PAIR_COUNT", block_pair_count)
    np.testing.assert_allclose(model.compare(sources, sources, languages), expected, atol=1e-5)
    np.testing.assert_allclose(model.compare(sources, None, languages), expected, atol=1e-5)
