"""K-grams: all subsequences of `k` consecutive tokens, as strings or as hashes."""

import numpy as np
from numpy.typing import NDArray

from astvec.utils.arrays import Digests
from astvec.utils.hashing import mix_bits

type ShortHashes = NDArray[np.uint32]

_ODD_MULTIPLIER = np.uint32(0x2C1B3C6D)  # makes the combination of two hashes depend on their order


def extract_kgrams(text: str, k: int) -> list[str]:
    """Return every substring of `text` that has `k` characters, in order."""
    return [text[start : start + k] for start in range(len(text) - k + 1)]


def hash_kgrams(values: NDArray[np.unsignedinteger], k: int, step: int = 1) -> Digests:
    """Return a 64-bit hash of every `k` values that are `step` positions apart, in order."""
    kgram_count = max(0, len(values) - (k - 1) * step)
    hashes = np.zeros(kgram_count, np.uint64)
    for offset in range(0, k * step, step):
        hashes = mix_bits(hashes + values[offset : offset + kgram_count])
    return hashes


def double_kgram_hashes(hashes: ShortHashes, k: int) -> ShortHashes:
    """Return the 32-bit hashes of all 2k-grams, given those of all k-grams.

    Repeated doubling hashes a whole project's k-grams in log2(k) passes.
    """
    return mix_short_hashes(hashes[:-k] * _ODD_MULTIPLIER + hashes[k:])


def mix_short_hashes(values: ShortHashes) -> ShortHashes:
    """Apply a bijective multiply-xorshift finalizer to 32-bit values."""
    values = values * np.uint32(0x9E3779B1)
    values ^= values >> np.uint32(15)
    values *= np.uint32(0x85EBCA6B)
    return values ^ (values >> np.uint32(13))
