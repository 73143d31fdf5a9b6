"""Sketches of token sequences, which find likely clones without comparing all pairs.

Fragments get MinHash signatures and bit sets of their bigrams. Files get k-grams that are sampled
by winnowing (Schleimer et al. 2003).
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from astvec.index.normalization import mask_names
from astvec.index.tables import BITSET_WORD_COUNT, MINHASH_COUNT, TokenCodes
from astvec.utils.arrays import Digests, Floats, Indices, Mask, Spans, concatenate_ranges
from astvec.utils.kgrams import ShortHashes, double_kgram_hashes, mix_short_hashes

# Winnowing selects the lowest hash in each window of k-grams, so two copies share a selected
# k-gram if they have 16 + 16 - 1 tokens. Both sizes must be powers of two.
WINNOW_KGRAM_SIZE = 16
_WINNOW_WINDOW_SIZE = 16
_BIT_COUNT = 64 * BITSET_WORD_COUNT
_MAX_FILL_RATIO = 0.97  # a fuller bit set gives no usable estimate of its cardinality
_PAIR_BATCH_SIZE = 1 << 12  # fits in the processor's cache
# By the number of set bits. Linear counting corrects it for hash collisions.
_FILL_RATIOS = np.arange(_BIT_COUNT + 1) / _BIT_COUNT
_CARDINALITIES = (
    -_BIT_COUNT * np.log1p(-np.where(_FILL_RATIOS <= _MAX_FILL_RATIO, _FILL_RATIOS, np.nan))
).astype(np.float32)


class Sketches(NamedTuple):
    """The `FragmentTable` columns of the same names."""

    bigram_bits: Digests
    normalized_bigram_bits: Digests
    minhashes: TokenCodes


def winnow_kgrams(
    codes: TokenCodes, source_offsets: Indices, salt: int
) -> tuple[Indices, ShortHashes]:
    """Return the start and the hash of each k-gram that winnowing selects within its source."""
    hashes, k = mix_short_hashes(codes + np.uint32(salt)), 1
    while k < WINNOW_KGRAM_SIZE:
        hashes = double_kgram_hashes(hashes, k)
        k *= 2
    if len(hashes) < _WINNOW_WINDOW_SIZE:
        return np.zeros(0, np.intp), hashes[:0]
    minima = _reduce_windows(np.minimum, hashes)
    window_token_count = WINNOW_KGRAM_SIZE + _WINNOW_WINDOW_SIZE - 1
    crossing_windows = source_offsets[1:, None] - np.arange(1, window_token_count)
    minima[crossing_windows[(crossing_windows >= 0) & (crossing_windows < len(minima))]] = 0
    # A hash is the minimum of some window exactly if it is the greatest minimum of its windows.
    greatest_minima = _reduce_windows(np.maximum, np.pad(minima, _WINNOW_WINDOW_SIZE - 1))
    starts = np.flatnonzero((greatest_minima == hashes) & (hashes != 0))
    return starts, hashes[starts]


def sketch_fragments(
    codes: TokenCodes, is_local: Mask, is_word: Mask, fragments: Spans
) -> Sketches:
    """Return the sketches of `fragments`, which are spans of the other three arrays."""
    fragment_ids, starts = _list_kgram_starts(fragments, 2)
    bigrams = _hash_bigrams(codes)
    normalized_bigrams = _hash_bigrams(mask_names(codes, is_local))
    words = _hash_words(codes, is_word, bigrams)
    normalized_words = np.where((is_word & ~is_local)[:-1], words, normalized_bigrams)
    build_bit_sets = partial(_build_bit_sets, len(fragments), fragment_ids * _BIT_COUNT, starts)
    minhashes = [
        _compute_minhashes(hashes.take(starts), fragment_ids, len(fragments), MINHASH_COUNT // 2)
        for hashes in (bigrams, normalized_bigrams)
    ]
    return Sketches(
        build_bit_sets(bigrams, words),
        build_bit_sets(normalized_bigrams, normalized_words),
        np.hstack(minhashes),
    )


def build_bigram_bit_sets(codes: TokenCodes, is_word: Mask, fragments: Spans) -> Digests:
    """Return `Sketches.bigram_bits` alone."""
    fragment_ids, starts = _list_kgram_starts(fragments, 2)
    bigrams = _hash_bigrams(codes)
    words = _hash_words(codes, is_word, bigrams)
    return _build_bit_sets(len(fragments), fragment_ids * _BIT_COUNT, starts, bigrams, words)


def _hash_words(codes: TokenCodes, is_word: Mask, bigrams: ShortHashes) -> ShortHashes:
    # A token that is no word enters its bigram a second time, which leaves the set unchanged.
    return np.where(is_word[:-1], mix_short_hashes(codes[:-1].astype(np.uint32)), bigrams)


def _build_bit_sets(
    set_count: int, first_bits: Indices, starts: Indices, *features: ShortHashes
) -> Digests:
    """Enter the `features` at each of `starts` into the set that begins at `first_bits`."""
    is_set = np.zeros(set_count * _BIT_COUNT, bool)
    for hashes in features:
        is_set[first_bits + _compute_remainders(hashes, _BIT_COUNT).take(starts)] = True
    return np.packbits(is_set).view(np.uint64).reshape(-1, BITSET_WORD_COUNT)


def compute_kgram_minhashes(codes: TokenCodes, fragments: Spans) -> TokenCodes:
    """Return MinHash signatures of 4-grams, for data in which many rows share most bigrams."""
    fragment_ids, starts = _list_kgram_starts(fragments, 4)
    hashes = double_kgram_hashes(_hash_bigrams(codes), 2)
    return _compute_minhashes(hashes[starts], fragment_ids, len(fragments), MINHASH_COUNT)


def estimate_set_cosines(
    left_sets: Digests, left: Indices, right_sets: Digests, right: Indices
) -> Floats:
    """Return the cosine of `left_sets[left[i]]` and `right_sets[right[i]]`; NaN if one is full."""
    union_counts = np.empty(len(left), np.intp)
    for start in range(0, len(left), _PAIR_BATCH_SIZE):
        batch = slice(start, start + _PAIR_BATCH_SIZE)
        unions = left_sets.take(left[batch], 0) | right_sets.take(right[batch], 0)
        union_counts[batch] = _count_bits(unions)
    left_size = _CARDINALITIES.take(_count_row_bits(left_sets, left))
    right_size = _CARDINALITIES.take(_count_row_bits(right_sets, right))
    intersection_size = left_size + right_size - _CARDINALITIES.take(union_counts)
    cosines: Floats = intersection_size / np.sqrt(np.maximum(left_size * right_size, 1))
    return cosines.clip(0, 1)


def _list_kgram_starts(fragments: Spans, k: int) -> tuple[Indices, Indices]:
    """Return the fragment and the start of every k-gram that lies wholly in a fragment."""
    counts = np.maximum(fragments.lengths - (k - 1), 0)
    return np.repeat(np.arange(len(counts)), counts), concatenate_ranges(fragments.start, counts)


def _count_row_bits(bit_sets: Digests, rows: Indices) -> Indices:
    """Return the number of set bits in each of `rows`, which may repeat many times."""
    if len(rows) > len(bit_sets):
        return _count_bits(bit_sets).take(rows)
    return _count_bits(bit_sets.take(rows, 0))


def _count_bits(bit_sets: Digests) -> Indices:
    # A matrix product sums a short axis faster than `sum` does.
    return (np.bitwise_count(bit_sets) @ np.ones(BITSET_WORD_COUNT, np.float32)).astype(np.intp)


def _compute_minhashes(
    hashes: ShortHashes, fragment_ids: Indices, fragment_count: int, bin_count: int
) -> TokenCodes:
    """Apply one-permutation hashing: each bin keeps its lowest hash, and an empty bin is 0."""
    minima = np.full(fragment_count * bin_count, 0xFFFF0000, np.uint32)
    bins = _compute_remainders(hashes >> np.uint32(10), bin_count)
    np.minimum.at(minima, fragment_ids * bin_count + bins, hashes)
    return minima.astype(np.uint16).reshape(fragment_count, bin_count)


def _compute_remainders(hashes: ShortHashes, divisor: int) -> ShortHashes:
    """Return `hashes % divisor`. NumPy vectorizes the division by a scalar, but not that."""
    return hashes - hashes // np.uint32(divisor) * np.uint32(divisor)


def _hash_bigrams(codes: TokenCodes) -> ShortHashes:
    wide = codes.astype(np.uint32)
    return mix_short_hashes(((wide[:-1] + np.uint32(1)) << np.uint32(16)) | wide[1:])


def _reduce_windows(reduction: np.ufunc, values: ShortHashes) -> ShortHashes:
    """Return the minimum or maximum of every `_WINNOW_WINDOW_SIZE` consecutive values."""
    width = 1
    while width < _WINNOW_WINDOW_SIZE:
        values = reduction(values[:-width], values[width:])
        width *= 2
    return values
