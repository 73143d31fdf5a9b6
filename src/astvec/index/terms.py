"""Terms, the unit of lexical search: the stems of the words in identifiers and prose.

A term is the first eight bytes of a stem as a little-endian integer, so a mask tests for a prefix.
"""

import re
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from Stemmer import Stemmer

from astvec.utils.arrays import Ragged

type Terms = NDArray[np.uint64]

TERM_BYTES = 8
PREFIX_BYTES = 3

# `parseHTTPHeader2` has four words, and `URLs` has one. Accented letters count as lower case,
# and the last branch is for other scripts.
_WORD = re.compile(r"[A-Z]?[a-z\u00c0-\u024f]+|[A-Z]+s?(?![a-z])|\d+|[^\W\d_A-Za-z]+")
_STEMMER = Stemmer("english", maxCacheSize=0)


def split_words(text: str) -> list[str]:
    """Return the words of the identifiers and prose in `text`, in their original case."""
    return _WORD.findall(text)


@lru_cache(maxsize=1 << 16)
def encode_term(word: str) -> int:
    """Return the term of `word`, which is equal for `Parses` and `parsing`."""
    return int.from_bytes(_STEMMER.stemWord(word.lower()).encode()[:TERM_BYTES], "little")


def extract_terms(text: str) -> list[int]:
    """Return the term of each word of `text`."""
    return list(map(encode_term, split_words(text)))


def extract_term_rows(texts: list[str]) -> Ragged:
    """Return the terms of each of `texts`."""
    return Ragged.from_rows(list(map(extract_terms, texts)), np.uint64)


def hash_prefixes(terms: Terms) -> NDArray[np.uint16]:
    """Return a 16-bit hash of the first `PREFIX_BYTES` bytes of each term."""
    return ((terms.astype(np.uint32) & (1 << 8 * PREFIX_BYTES) - 1) % 65521).astype(np.uint16)
