"""The subword text encoder, which the bundled model uses.

A word without its own embedding is split into subwords. Each field is a weighted sum of embeddings,
in which the target of a conversion is scaled by a vector of gains, some of them negative. The
fields are pooled as in `text_encoder`.
"""

import numpy as np

from astvec.features.words import Field, hash_word
from astvec.network.backends.base import Backend, Shapes, Weights
from astvec.network.batching import Array
from astvec.network.text_encoder import pool_fields
from astvec.network.vocabulary import EmbeddingBags, Vocabulary
from astvec.utils.arrays import Indices, Ragged, compute_offsets, expand_row_indices, take_rows
from astvec.utils.factorization import factorize

TOKEN = np.dtype(
    [("row", np.int32), ("weight", np.float32), ("field", np.uint8), ("role", np.uint8)], align=True
)
# A program's bags, by field and role. Only names and summaries have targets.
_BAG_IDS = np.array([[0, 4], [1, 5], [2, 2], [3, 3]])
_BAG_COUNT = 6
_MIN_SUBWORD_LENGTH = 2


def get_subword_encoder_shapes(dim: int, vocabulary_size: int) -> Shapes:
    """Return the shapes of the subword encoder's weights."""
    return {
        "embedding": (vocabulary_size, dim),
        "target_gain": (dim,),
        "field_gain": (len(Field),),
        "floor_gain": (len(Field),),
    }


def build_word_bags(vocabulary: Vocabulary, word_counts: Ragged) -> EmbeddingBags:
    """Return the input of `encode_word_bags` for rows of `WORD_COUNT` entries."""
    return _build_bags(tokenize_words(vocabulary, word_counts))


def tokenize_words(vocabulary: Vocabulary, word_counts: Ragged) -> Ragged:
    """Return the `TOKEN` entries of each program. The n subwords of a word weigh 1 / sqrt(n)."""
    entries = word_counts.values
    hashes = entries["word"].astype(np.uint64)
    distinct, word_ids = factorize(hashes)
    word_rows = vocabulary.lookup_rows(hashes[distinct])
    unknown_ids = np.flatnonzero(word_rows >= len(vocabulary.feature_hashes))
    subword_rows = [
        _split_into_subwords(vocabulary, text.decode(errors="ignore")) or [bucket]
        for text, bucket in zip(
            entries["text"][distinct[unknown_ids]].tolist(),
            word_rows[unknown_ids].tolist(),
            strict=True,
        )
    ]
    lengths = np.ones(len(distinct), np.intp)
    lengths[unknown_ids] = list(map(len, subword_rows))
    word_offsets = compute_offsets(lengths)
    rows = np.repeat(word_rows, lengths)
    rows[take_rows(word_offsets, unknown_ids)[1]] = [row for part in subword_rows for row in part]

    entry_offsets, positions = take_rows(word_offsets, word_ids)
    entry_ids = expand_row_indices(entry_offsets)
    tokens = np.empty(len(positions), TOKEN)
    tokens["row"] = rows[positions]
    tokens["weight"] = (entries["weight"] * (lengths**-0.5)[word_ids])[entry_ids]
    tokens["field"], tokens["role"] = entries["field"][entry_ids], entries["role"][entry_ids]
    return Ragged(entry_offsets[word_counts.offsets], tokens)


def encode_tokens(ops: Backend, weights: Weights, tokens: Ragged) -> Array:
    """Return the vectors of `encode_word_bags` for a result of `tokenize_words`."""
    return encode_word_bags(ops, weights, _build_bags(tokens))


def encode_word_bags(ops: Backend, weights: Weights, bags: EmbeddingBags) -> Array:
    """Return unit vectors [programs, dim], or a zero vector for a program without tokens."""
    table = weights["embedding"]
    sums = ops.embed(table, bags).reshape(-1, _BAG_COUNT, table.shape[1])
    names_and_summaries, other_fields, targets = ops.split(sums, [2, 2, 2], axis=1)
    fields = ops.concat([names_and_summaries + targets * weights["target_gain"], other_fields], 1)
    return pool_fields(weights, fields)


def _split_into_subwords(vocabulary: Vocabulary, word: str) -> list[int]:
    """Return the rows of the longest known prefix of `word`, of that of the rest, and so on.

    A letter that starts no subword is skipped. A number has no subwords.
    """
    rows_by_hash = vocabulary.rows_by_hash
    rows = []
    start = 0 if word.isalpha() else len(word)
    while start < len(word):
        for stop in range(len(word), start + _MIN_SUBWORD_LENGTH - 1, -1):
            if (row := rows_by_hash.get(hash_word(word[start:stop]))) is not None:
                rows.append(row)
                start = stop
                break
        else:
            start += 1
    return rows


def _build_bags(tokens: Ragged) -> EmbeddingBags:
    values = tokens.values
    bag_ids: Indices = (
        expand_row_indices(tokens.offsets) * _BAG_COUNT + _BAG_IDS[values["field"], values["role"]]
    )
    order = np.argsort(bag_ids, kind="stable")
    offsets = compute_offsets(np.bincount(bag_ids, minlength=len(tokens) * _BAG_COUNT))
    return EmbeddingBags(values["row"][order].astype(np.intp), values["weight"][order], offsets)
