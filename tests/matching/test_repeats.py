"""Property tests of winnowing and of the extension of its matches."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from astvec.index.minhash import WINNOW_KGRAM_SIZE, winnow_kgrams
from astvec.index.tables import ANY_NAME, NO_MATCH, KgramTable
from astvec.matching.repeats import find_repeats
from astvec.utils.arrays import Spans


def create_codes(rng, token_count):
    return rng.integers(2, 50_000, token_count).astype(np.uint16)


def list_repeats(normalized, codes, file_offsets):
    kgrams = KgramTable(*winnow_kgrams(normalized, file_offsets, 0))
    spans = Spans(kgrams.start, kgrams.start + WINNOW_KGRAM_SIZE)
    kgrams = kgrams.take(spans.count(normalized == NO_MATCH) == 0)
    repeats = find_repeats(normalized, codes, kgrams, file_offsets)
    return list(zip(repeats.first, repeats.second, repeats.length, strict=True))


@given(st.integers(0, 999), st.lists(st.integers(0, 120), min_size=1, max_size=6))
def test_winnowing_a_batch_equals_winnowing_each_source(seed, token_counts):
    offsets = np.cumsum([0, *token_counts])
    codes = create_codes(np.random.default_rng(seed), offsets[-1])
    expected = []
    for offset, token_count in zip(offsets[:-1], token_counts, strict=True):
        source_codes = codes[offset : offset + token_count]
        starts, digests = winnow_kgrams(source_codes, np.array([0, token_count]), 7)
        expected += zip(starts + offset, digests, strict=True)
    assert list(zip(*winnow_kgrams(codes, offsets, 7), strict=True)) == expected


@given(st.integers(0, 999), st.integers(200, 1500))
def test_repeat_extends_over_names_that_only_one_copy_normalizes(seed, length):
    rng = np.random.default_rng(seed)
    codes = np.tile(create_codes(rng, length), 2)
    normalized = codes.copy()
    is_masked = rng.random(length) < 0.2
    is_masked[100:140] = False  # the only seeds that both files are sure to share
    normalized[:length][is_masked] = ANY_NAME
    file_offsets = np.array([0, length, 2 * length])
    assert (0, length, length) in list_repeats(normalized, codes, file_offsets)


@given(st.integers(0, 999), st.integers(40, 700), st.booleans())
def test_repeat_ends_at_a_token_that_matches_nothing(seed, boundary, is_in_both_files):
    codes = np.tile(create_codes(np.random.default_rng(seed), 800), 2)
    normalized = codes.copy()
    normalized[[boundary, boundary + 800 * is_in_both_files]] = NO_MATCH
    assert list_repeats(normalized, codes, np.array([0, 800, 1600])) == [
        (0, 800, boundary),
        (boundary + 1, boundary + 801, 799 - boundary),
    ]
