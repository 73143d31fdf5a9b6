"""Vectorized 64-bit hashing of many short byte ranges."""

from functools import cache

import numpy as np
from xxhash import xxh3_64_intdigest

from astvec.utils.arrays import Digests, Mask, Spans, compute_offsets

_LOW_BYTE_MASKS = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_MAX_VECTORIZED_BYTES = 32  # longer ranges are rare, and are hashed one by one


def mix_bits(values: Digests) -> Digests:
    """Apply a bijective multiply-xorshift finalizer to 64-bit values."""
    values = (values ^ (values >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
    return values ^ (values >> np.uint64(29))


def hash_spans(text: bytes, spans: Spans) -> Digests:
    """Return the hash of each span of `text`."""
    # Item i is the eight bytes from byte i on.
    chunks = np.ndarray(len(text) + 1, "<u8", text + bytes(8), strides=(1,))
    start, length = spans.start, spans.stop - spans.start
    digests = mix_bits(chunks[start] & _LOW_BYTE_MASKS.take(length, mode="clip"))
    digests += length.astype(np.uint64)
    unfinished = np.flatnonzero(length > 8)
    for offset in range(8, _MAX_VECTORIZED_BYTES, 8):
        byte_masks = _LOW_BYTE_MASKS.take(length[unfinished] - offset, mode="clip")
        digests[unfinished] = mix_bits(
            mix_bits(digests[unfinished]) + (chunks[start[unfinished] + offset] & byte_masks)
        )
        unfinished = unfinished[length[unfinished] > offset + 8]
    digests[unfinished] = [
        xxh3_64_intdigest(text[first:stop]) for first, stop in spans.take(unfinished)
    ]
    return digests


def hash_byte_strings(texts: list[bytes]) -> Digests:
    """Return the hash of each of `texts`."""
    offsets = compute_offsets(np.array(list(map(len, texts)), np.intp))
    return hash_spans(b"".join(texts), Spans.from_offsets(offsets))


@cache
def hash_words(words: str) -> Digests:
    """Return the hash of each of the space-separated `words`."""
    return hash_byte_strings(words.encode().split())


def match_words(digests: Digests, words: str) -> Mask:
    """Return which `digests` are the hash of one of the space-separated `words`."""
    table = _build_perfect_hash_table(words)
    return table.take(digests.view(np.intp) & (len(table) - 1)) == digests


@cache
def _build_perfect_hash_table(words: str) -> Digests:
    """Return a collision-free table that holds each word's hash at the index of its low bits."""
    digests, size = np.unique(hash_words(words)), 16
    while len(np.unique(digests % np.uint64(size))) < len(digests):
        size *= 2
    table = np.arange(1, size + 1, dtype=np.uint64)  # no filler value equals its own index
    table[digests % np.uint64(size)] = digests
    return table
