"""Tests of the embeddings in an index."""

import numpy as np
import pytest

import astvec
from astvec.index.builder import build_index
from astvec.index.cache import Cache
from astvec.index.embeddings import FragmentEncoder, FragmentFilter
from astvec.sources.source_file import SourceEntry
from tests.support.samples import SAMPLES


@pytest.mark.parametrize("language", SAMPLES)
def test_text_vector_is_independent_of_fragment_filter(language):
    model = astvec.load().saved
    entries = [SourceEntry("file", language, data=SAMPLES[language].encode())]
    encoder = FragmentEncoder(model, FragmentFilter.FUNCTIONS)
    partial = build_index(entries, Cache(None), encoder)
    complete = build_index(entries, Cache(None), FragmentEncoder(model, FragmentFilter.CODE))
    assert 0 < len(partial.embedded_fragment_ids) <= len(complete.embedded_fragment_ids)
    is_shared = np.isin(complete.embedded_fragment_ids, partial.embedded_fragment_ids)
    expected = encoder.select_text_vectors(complete.embeddings.vectors, is_shared)
    np.testing.assert_allclose(partial.embeddings.vectors, expected, atol=1e-5)
