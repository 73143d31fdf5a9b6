"""Build vocabularies from the training programs, and initialize their embedding tables."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import torch
from torch.nn import functional

from astvec.features.forest import Forest
from astvec.network.encoder import Encoder
from astvec.network.text_encoder import lookup_subtoken_rows
from astvec.network.vocabulary import Vocabulary, hash_label_features
from astvec.utils.arrays import (
    Floats,
    Indices,
    Ragged,
    compute_offsets,
    concatenate_ranges,
    expand_row_indices,
)

_DEFAULT_BUCKET_COUNT = 2048  # shared embedding rows for out-of-vocabulary features
_PROGRAMS_PER_CHUNK = 4096  # bounds the memory for expanding shared subtrees
_MAX_WORD2VEC_PROGRAM_COUNT = 10_000
_CONTEXT_OFFSETS = [-5, -4, -3, -2, -1, 1, 2, 3, 4, 5]  # the skip-gram window
_NEGATIVES_PER_POSITIVE = 5  # k of negative sampling (Mikolov et al. 2013)


def build_vocabulary(
    forest: Forest, max_size: int = 20_000, bucket_count: int = _DEFAULT_BUCKET_COUNT
) -> Vocabulary:
    """Return the label features with the highest document frequency, which must be at least 3.

    Rarer features stay out of the vocabulary, so that they train the shared hash buckets.
    """
    hashes, offsets = hash_label_features(forest.labels)
    label_count = len(forest.labels)
    label_frequencies = np.zeros(label_count)
    for start in range(0, len(forest), _PROGRAMS_PER_CHUNK):
        chunk = np.arange(start, min(start + _PROGRAMS_PER_CHUNK, len(forest)))
        program_ids, label_ids = _list_preorder_labels(forest, chunk)
        distinct_pairs = np.unique(program_ids * label_count + label_ids)
        label_frequencies += np.bincount(distinct_pairs % label_count, minlength=label_count)
    features, inverse = np.unique(hashes, return_inverse=True)
    frequencies = np.bincount(inverse, label_frequencies[expand_row_indices(offsets)])
    top = np.argsort(-frequencies, kind="stable")[: np.clip((frequencies >= 3).sum(), 1, max_size)]
    return Vocabulary(np.sort(features[top]), bucket_count)


def build_text_vocabulary(
    subtoken_counts: Ragged,
    max_size: int = 20_000,
    bucket_count: int = _DEFAULT_BUCKET_COUNT,
) -> Vocabulary:
    """Return the stems with the highest document frequency, which must be at least 2."""
    document_ids = expand_row_indices(subtoken_counts.offsets)
    distinct_pairs = np.unique((document_ids << 32) | subtoken_counts.values["stem"])
    stems, frequencies = np.unique(distinct_pairs & 0xFFFFFFFF, return_counts=True)
    top = np.argsort(-frequencies, kind="stable")[: np.clip((frequencies >= 2).sum(), 1, max_size)]
    top_stems = stems[top] if len(stems) else np.zeros(1)  # a vocabulary cannot be empty
    return Vocabulary(np.sort(top_stems).astype(np.uint64), bucket_count)


def compute_idf_scales(subtoken_counts: Ragged, vocabulary: Vocabulary) -> Floats:
    """Return an IDF factor for each row's initial embedding, so rare stems dominate at first."""
    rows = lookup_subtoken_rows(vocabulary, subtoken_counts)
    idf = np.log(len(subtoken_counts) / (np.bincount(rows, minlength=len(vocabulary)) + 1) + 1)
    return (idf / np.log(len(subtoken_counts) + 1)).astype(np.float32)


def extend_vocabulary(encoder: Encoder, forest: Forest) -> Encoder:
    """Return `encoder` with dedicated rows for the frequent features of `forest` that it lacks."""
    old_hashes = encoder.vocabulary.feature_hashes
    new_hashes = np.union1d(old_hashes, build_vocabulary(forest).feature_hashes)
    old_rows = encoder.vocabulary.lookup_rows(new_hashes)
    old_table = encoder.weights["embedding"]
    table = np.concatenate([old_table[old_rows], old_table[len(old_hashes) :]]).astype(np.float32)
    # A new subtoken starts from its former hash bucket. A new whole label that has subtokens used
    # no row at all (see `Vocabulary.build_bags`), so it starts from zero.
    hashes, offsets = hash_label_features(forest.labels)
    whole_label_hashes = hashes[offsets[:-1][np.diff(offsets) > 1]]
    is_new_whole_label = np.isin(new_hashes, whole_label_hashes) & (old_rows >= len(old_hashes))
    table[: len(new_hashes)][is_new_whole_label] = 0
    return replace(
        encoder,
        vocabulary=Vocabulary(new_hashes, encoder.vocabulary.bucket_count),
        weights=encoder.weights | {"embedding": table},
    )


def train_word2vec(forest: Forest, vocabulary: Vocabulary, table: Floats, seed: int) -> None:
    """Overwrite the rows of `table` that `forest` uses with skip-gram vectors of the same scale."""
    rng = np.random.default_rng(seed)
    program_ids, label_ids = _list_preorder_labels(
        forest, rng.permutation(len(forest))[:_MAX_WORD2VEC_PROGRAM_COUNT]
    )
    # A node's token is the first row of its label's bag: the whole label or its first subtoken.
    bags = vocabulary.build_bags(forest.labels)
    used_rows, tokens = np.unique(bags.rows[bags.offsets[label_ids]], return_inverse=True)
    noise_weights = np.bincount(tokens) ** 0.75
    input_table = (torch.randn(len(used_rows), table.shape[1]) * 0.01).requires_grad_()
    output_table = torch.zeros_like(input_table, requires_grad=True)
    optimizer = torch.optim.Adam([input_table, output_table], lr=0.01)
    for _ in range(np.clip(len(tokens) // 1000, 50, 1000)):
        centers = rng.integers(len(tokens), size=4096)
        contexts = (centers + rng.choice(_CONTEXT_OFFSETS, len(centers))) % len(tokens)
        is_valid = program_ids[centers] == program_ids[contexts]
        noise_tokens = rng.choice(len(used_rows), 64, p=noise_weights / noise_weights.sum())
        anchors = functional.embedding(torch.from_numpy(tokens[centers[is_valid]]), input_table)
        positives = functional.embedding(torch.from_numpy(tokens[contexts[is_valid]]), output_table)
        negatives = functional.embedding(torch.from_numpy(noise_tokens), output_table)
        positive_loss = -functional.logsigmoid((anchors * positives).sum(1)).mean()
        negative_loss = -functional.logsigmoid(-anchors @ negatives.T).mean()
        (positive_loss + _NEGATIVES_PER_POSITIVE * negative_loss).backward()
        optimizer.step()
        optimizer.zero_grad()
    centered = (input_table - input_table.mean(0)).detach().numpy()
    table[used_rows] = centered * (table.std() / max(centered.std(), 1e-6))


def _list_preorder_labels(forest: Forest, programs: Indices) -> tuple[Indices, Indices]:
    """Return the program id and the label id of every node of `programs`, in preorder.

    A shared subtree is listed once per occurrence. Program ids index `programs`, and label ids
    index `forest.labels`.
    """
    label_id_by_text = {text: label_id for label_id, text in enumerate(forest.labels)}
    forest = forest.select(programs)
    arity = np.diff(forest.child_offsets)
    parents = expand_row_indices(forest.child_offsets)

    # Bottom up: the size of each subtree, and each child's preorder distance from its parent.
    sizes = np.ones(len(arity), np.intp)
    for start, stop in pairwise(forest.child_offsets[compute_offsets(np.bincount(forest.height))]):
        np.add.at(sizes, parents[start:stop], sizes[forest.children[start:stop]])
    cumulative_sizes = compute_offsets(sizes[forest.children])
    distances = cumulative_sizes[:-1] - cumulative_sizes[forest.child_offsets[parents]] + 1

    # Top down: write each node's label at its preorder position.
    statement_starts = compute_offsets(sizes[forest.statements])
    labels = np.empty(statement_starts[-1], np.intp)
    nodes, positions = forest.statements, statement_starts[:-1]
    while len(nodes):
        labels[positions] = forest.label[nodes]
        edges = concatenate_ranges(forest.child_offsets[nodes], arity[nodes])
        positions = np.repeat(positions, arity[nodes]) + distances[edges]
        nodes = forest.children[edges]
    label_ids = np.array([label_id_by_text[text] for text in forest.labels])[labels]
    return expand_row_indices(statement_starts[forest.statement_offsets]), label_ids
