"""Fingerprints of a file: hashes of its structure, of its vocabulary and of its literals."""

from collections.abc import Mapping
from enum import IntEnum
from itertools import pairwise

import numpy as np

from astvec.features.statements import hash_texts
from astvec.utils.arrays import Digests, Mask
from astvec.utils.kgrams import hash_kgrams

# The number of consecutive normalized tokens that count as a match.
MIN_MATCH_LENGTH = 8
# Only the start of a string is fingerprinted, because a long one is data rather than wording.
MAX_STRING_WORD_COUNT = 32

FINGERPRINT_DTYPE = np.dtype([("hash", np.uint32), ("kind", np.uint8), ("is_reachable", bool)])


class FingerprintKind(IntEnum):
    """What a fingerprint is a hash of."""

    USE_TRIPLE = 0  # three consecutive uses of a variable
    USE_PAIR = 1  # two such uses, with more of their context
    KGRAM = 2  # `MIN_MATCH_LENGTH` consecutive tokens
    TOKEN = 3  # a keyword, an operator, a literal or a name that the file does not declare
    PHRASE = 4  # two consecutive words of a string
    NUMBER = 5


def extract_fingerprints(tokens: np.ndarray, literal_texts: Mapping[int, str]) -> np.ndarray:
    """Return an array of `FINGERPRINT_DTYPE`, given a file's normalized `tokens`.

    `literal_texts` is the result of `find_literal_texts`.
    """
    codes, is_reachable = tokens["code"], tokens["is_reachable"]
    distinct_tokens = set(zip(codes.tolist(), is_reachable.tolist(), strict=True))
    literals = [
        (literal_texts[code], flag) for code, flag in distinct_tokens if code in literal_texts
    ]
    fingerprints = {
        FingerprintKind.USE_TRIPLE: _hash_use_chains(tokens, 3, left_context=0, right_context=2),
        FingerprintKind.USE_PAIR: _hash_use_chains(tokens, 2, left_context=1, right_context=2),
        FingerprintKind.KGRAM: _pack_fingerprints(
            hash_kgrams(codes, MIN_MATCH_LENGTH), is_reachable
        ),
        FingerprintKind.TOKEN: _pack_fingerprints(hash_kgrams(codes, 1), is_reachable),
        FingerprintKind.PHRASE: _hash_literals(
            [(phrase, flag) for text, flag in literals for phrase in _split_phrases(text)]
        ),
        FingerprintKind.NUMBER: _hash_literals(
            [(text, flag) for text, flag in literals if not text.startswith('"')]
        ),
    }
    for kind, array in fingerprints.items():
        array["kind"] = kind
    return np.concatenate(list(fingerprints.values()))


def _split_phrases(literal_text: str) -> list[str]:
    """Return the word bigrams of a string, including its two ends, or nothing for a number.

    Case, punctuation and spaces are kept, since independent authors differ in those.
    """
    if not literal_text.startswith('"'):
        return []
    words = literal_text[1:].split(" ", MAX_STRING_WORD_COUNT)[:MAX_STRING_WORD_COUNT]
    return list(map(" ".join, pairwise(['"', *words, '"'])))


def _hash_literals(literals: list[tuple[str, bool]]) -> np.ndarray:
    """Fingerprint texts, each of which is given with its reachability."""
    return _pack_fingerprints(
        hash_texts([text for text, _ in literals]), np.array([flag for _, flag in literals], bool)
    )


def _hash_use_chains(
    tokens: np.ndarray, chain_length: int, left_context: int, right_context: int
) -> np.ndarray:
    """Fingerprint every `chain_length` consecutive uses of a variable by the tokens around each.

    The result is invariant under renaming, and under moving or inserting statements that do not
    use the variable.
    """
    uses = np.flatnonzero(tokens["name"])
    uses = uses[np.argsort(tokens["name"][uses], kind="stable")]
    padded_codes = np.pad(tokens["code"], (left_context, right_context))
    context_hashes = hash_kgrams(padded_codes, left_context + 1 + right_context)[uses]
    first_uses, last_uses = uses[: 1 - chain_length], uses[chain_length - 1 :]
    is_one_variable = tokens["name"][first_uses] == tokens["name"][last_uses]
    return _pack_fingerprints(
        hash_kgrams(context_hashes, chain_length)[is_one_variable],
        tokens["is_reachable"][first_uses[is_one_variable]],
    )


def _pack_fingerprints(hashes: Digests, is_reachable: Mask) -> np.ndarray:
    """Pair the high 32 bits of each hash with the reachability of its first token."""
    fingerprints = np.empty(len(hashes), FINGERPRINT_DTYPE)
    fingerprints["hash"] = hashes >> np.uint64(32)
    fingerprints["is_reachable"] = is_reachable[: len(hashes)]
    return fingerprints
