"""The whole words of names, documentation and bodies: the input of the subword text encoder.

Word order enters in two ways. In a name or a summary, an earlier word weighs more. And the target
of a conversion has a role of its own, so "text to bytes" is like "bytes from text" and unlike
"bytes to text".
"""

import re
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache
from itertools import chain, count
from typing import NamedTuple

import numpy as np
from xxhash import xxh32_intdigest

from astvec.features.subtokens import MARKUP_PATTERN, ProgramTexts, hash_stem, split_subtokens
from astvec.utils.arrays import Indices, Ragged, compute_offsets, expand_row_indices, take_rows


class Field(IntEnum):
    """The part of a program in which a word occurs."""

    NAME = 0  # equal to `subtokens.NAME`, on which the sparse features rely
    SUMMARY = 1  # the first sentence of the documentation
    DETAILS = 2  # the rest of the documentation
    BODY = 3


class Role(IntEnum):
    """The role of a word of a name or a summary."""

    PLAIN = 0
    TARGET = 1  # shortly after `to`, `into` or `as`, or just before `from`


MAX_WORD_BYTES = 24  # of the text from which an unknown word is split into subwords
# A program has a row of these, sorted by field. A word occurs once per field and role.
WORD_COUNT = np.dtype(
    [
        ("word", np.uint32),
        ("stem", np.uint32),
        ("weight", np.float32),
        ("field", np.uint8),
        ("role", np.uint8),
        ("count", np.uint8),
        ("text", f"S{MAX_WORD_BYTES}"),
    ],
    align=True,
)

# The weights of every stored subword encoder depend on the following constants.
_COUNT_EXPONENT = 0.35  # sublinear term frequency: eight occurrences weigh about twice one
_HALF_WEIGHT_POSITION = 16  # in a name or a summary
# By preposition, the distances from it of the words that are targets.
_TARGET_DISTANCES = {"to": (1, 2, 3), "into": (1, 2, 3), "as": (1, 2, 3), "from": (-1,)}
_SUMMARY_START = re.compile(
    r"(?:[rRuU](?=[\"'])|\W*?(?:<summary>|[@\\](?:brief|desc\w*)\b))?[^\w@:<\\]*"
)
_SUMMARY_END = re.compile(r"\.\s|\n[ \t\r/*#!-]*(?:\n|[@:\\]\w)|^[@:\\]\w|</summary>")


class _Occurrences(NamedTuple):
    """Words in the order of their programs and texts."""

    programs: Indices
    word_ids: Indices
    positions: Indices  # within the text


def count_words(texts: ProgramTexts) -> Ragged:
    """Return the `WORD_COUNT` entries of each program."""
    summaries, details = zip(*map(split_documentation, texts.documentation), ("", ""), strict=True)
    words_by_field: dict[Field, Sequence[Sequence[str]]] = {
        Field.NAME: list(map(split_subtokens, texts.names)),
        Field.SUMMARY: list(map(split_prose, summaries)),
        Field.DETAILS: list(map(split_prose, details)),
        Field.BODY: list(map(split_subtokens, texts.labels)),
    }
    all_word_lists = chain.from_iterable(words_by_field.values())
    words: list[str] = list(dict.fromkeys(chain.from_iterable(all_word_lists)))
    word_ids = dict(zip(words, count(), strict=False))

    keys, position_weights = [], []
    for field, word_lists in words_by_field.items():
        programs, items = texts.body_labels if field is Field.BODY else texts.functions
        occurrences = _list_occurrences(word_lists, word_ids, programs, items)
        field_keys = occurrences.programs << 36 | field << 34 | occurrences.word_ids
        if field in (Field.NAME, Field.SUMMARY):
            field_keys |= _assign_roles(occurrences, word_ids) << 32
            position_weights.append(1 / (1 + occurrences.positions / _HALF_WEIGHT_POSITION))
        keys.append(field_keys)

    distinct_keys, counts = np.unique(np.concatenate(keys), return_counts=True)
    word_entries = np.frombuffer(b"".join(map(_serialize_entry, words)), WORD_COUNT)
    entries = word_entries.take(distinct_keys & 0xFFFFFFFF)
    entries["field"], entries["role"] = distinct_keys >> 34 & 3, distinct_keys >> 32 & 3
    entries["count"] = np.minimum(counts, 255)
    ordered_keys = np.concatenate(keys[: len(position_weights)])
    weight_sums = np.bincount(
        np.searchsorted(distinct_keys, ordered_keys), np.concatenate(position_weights), len(counts)
    )
    entries["weight"] = np.where(weight_sums, weight_sums / counts, 1) * counts**_COUNT_EXPONENT
    row_lengths = np.bincount(distinct_keys >> 36, minlength=texts.program_count)
    return Ragged(compute_offsets(row_lengths), entries)


def split_documentation(documentation: str) -> tuple[str, str]:
    """Return the first sentence of a doc comment, and the rest. Tags end the sentence too."""
    start = _SUMMARY_START.match(documentation)
    text = documentation[start.end() :] if start else documentation
    end = _SUMMARY_END.search(text)
    return (text[: end.start()], text[end.start() :]) if end else (text, "")


def split_prose(text: str) -> Sequence[str]:
    """Return the lower-case words of `text`, without markup."""
    return list(chain.from_iterable(map(split_subtokens, MARKUP_PATTERN.sub(" ", text).split())))


def hash_word(word: str) -> int:
    """Return the hash under which a vocabulary lists a word or a subword."""
    return xxh32_intdigest(word.encode(errors="replace"))


@lru_cache(maxsize=1 << 16)
def _serialize_entry(word: str) -> bytes:
    """Return the bytes of a `WORD_COUNT` entry that has only the fields of the word itself."""
    values = hash_word(word), hash_stem(word), 0, 0, 0, 0, word.encode(errors="replace")
    return np.array(values, WORD_COUNT).tobytes()


def _list_occurrences(
    word_lists: Sequence[Sequence[str]], word_ids: dict[str, int], programs: Indices, items: Indices
) -> _Occurrences:
    """Return the words `word_lists[items[i]]` of each program `programs[i]`."""
    list_offsets = compute_offsets(np.fromiter(map(len, word_lists), np.intp, len(word_lists)))
    ids = np.fromiter(
        map(word_ids.__getitem__, chain.from_iterable(word_lists)), np.intp, list_offsets[-1]
    )
    offsets, indices = take_rows(list_offsets, items)
    rows = expand_row_indices(offsets)
    return _Occurrences(programs[rows], ids[indices], np.arange(len(rows)) - offsets[rows])


def _assign_roles(occurrences: _Occurrences, word_ids: dict[str, int]) -> Indices:
    """Return the `Role` of each word."""
    positions = occurrences.positions
    roles = np.zeros(len(positions), np.intp)
    for preposition, distances in _TARGET_DISTANCES.items():
        if preposition not in word_ids:
            continue
        indices = np.flatnonzero(occurrences.word_ids == word_ids[preposition])[:, None]
        neighbors = (indices + distances).clip(0, len(positions) - 1)
        is_in_same_text = positions[neighbors] == positions[indices] + distances
        roles[neighbors[is_in_same_text]] = Role.TARGET
    return roles
