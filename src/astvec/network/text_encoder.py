"""The stem text encoder: a bag-of-stems embedding of a program's names, literals and comments.

It has few parameters per word, so `--words` uses it to learn from a small data set.

Each field (name, documentation, body) is a weighted sum of its stems' embeddings. The sums are
normalized before they are added, so that a long body does not outweigh the name.
"""

import numpy as np

from astvec.features.subtokens import FIELDS
from astvec.network.backends.base import Backend, Shapes, Weights
from astvec.network.batching import Array
from astvec.network.vocabulary import EmbeddingBags, Vocabulary
from astvec.utils.arrays import Indices, Ragged, compute_offsets, expand_row_indices

_COUNT_EXPONENT = 0.35  # sublinear term frequency: eight occurrences weigh about twice one


def get_text_encoder_shapes(dim: int, vocabulary_size: int) -> Shapes:
    """Return the shapes of the text encoder's weights."""
    return {
        "embedding": (vocabulary_size, dim),
        "field_gain": (len(FIELDS),),
        "floor_gain": (len(FIELDS),),
    }


def build_stem_bags(vocabulary: Vocabulary, subtoken_counts: Ragged) -> EmbeddingBags:
    """Return the input of `encode_subtoken_bags`: one bag per field of each program."""
    entries = subtoken_counts.values
    bag_ids = expand_row_indices(subtoken_counts.offsets) * len(FIELDS) + entries["field"]
    return EmbeddingBags(
        rows=lookup_subtoken_rows(vocabulary, subtoken_counts),
        weights=entries["count"].astype(np.float32) ** _COUNT_EXPONENT,
        offsets=compute_offsets(np.bincount(bag_ids, minlength=len(subtoken_counts) * len(FIELDS))),
    )


def lookup_subtoken_rows(vocabulary: Vocabulary, subtoken_counts: Ragged) -> Indices:
    """Return the embedding table row of each subtoken."""
    return vocabulary.lookup_rows(subtoken_counts.values["stem"].astype(np.uint64))


def encode_subtoken_bags(ops: Backend, weights: Weights, bags: EmbeddingBags) -> Array:
    """Return unit vectors [programs, dim], or a zero vector for a program without subtokens."""
    table = weights["embedding"]
    return pool_fields(weights, ops.embed(table, bags).reshape(-1, len(FIELDS), table.shape[1]))


def pool_fields(weights: Weights, sums: Array) -> Array:
    """Return the normalized, weighted sum [programs, dim] of `sums` [programs, fields, dim]."""
    # The learned floor on the norm downweights a field with only a few uninformative subtokens,
    # such as the name `run`.
    norms = ((sums * sums).sum(-1) + weights["floor_gain"] ** 2 + 1e-6) ** 0.5
    return l2_normalize((sums * (weights["field_gain"] / norms)[:, :, None]).sum(1))


def l2_normalize(vectors: Array) -> Array:
    """Scale each row to unit length, on either backend. A zero row stays zero."""
    return vectors * ((vectors * vectors).sum(-1)[:, None] + 1e-12) ** -0.5
