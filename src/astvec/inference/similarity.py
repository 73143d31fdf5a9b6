"""The similarity of two programs: a small monotonic network on five cosines."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from astvec.features.sparse import SPARSE_FEATURE_NAMES, SparseFeatures
from astvec.network import heads
from astvec.network.backends.numpy import NumpyBackend
from astvec.network.batching import Array
from astvec.utils.arrays import Floats, Indices, Mask, normalize_rows
from astvec.utils.factorization import factorize
from astvec.utils.sparse import build_unit_vectors, compute_cosine_matrix, compute_paired_cosines

type Fitted = Mapping[str, NDArray[Any]]

# A function with a high score has a far better rank than this by the cosine of its vector.
SHORTLIST_SIZE = 300
_MAX_BLOCK_PAIR_COUNT = 1 << 23  # bounds the memory of a score matrix's features
_SYMMETRIC_BLOCK_ROW_COUNT = 256  # narrower blocks would skip more pairs, but repeat more work
_PAIR_BATCH_SIZE = 1 << 15  # keeps the hidden units in the processor's cache


@dataclass(frozen=True, eq=False)
class Representations:
    """What the score needs of some programs."""

    vectors: Floats
    languages: NDArray[np.str_]
    sparse_features: SparseFeatures  # TF-IDF weighted; empty without a similarity head

    def __len__(self) -> int:
        return len(self.vectors)

    def take(self, rows: Indices | slice) -> Representations:
        """Return the selected programs."""
        sparse_features = {
            name: vectors.take(rows) for name, vectors in self.sparse_features.items()
        }
        return Representations(self.vectors[rows], self.languages[rows], sparse_features)


class SimilarityFeatures(NamedTuple):
    """The inputs of the score, with one item per pair. The order is that of the fitted weights."""

    tree_cosine: Floats  # of the tree network's part of the vectors
    text_cosine: Floats  # of the text encoder's part
    subtree_cosine: Floats
    word_cosine: Floats  # without local names
    name_cosine: Floats  # with local names and documentation
    same_language: Floats  # 1 or 0
    contest_probability: Floats  # how much both look like contest programs, whose words say little


class _VectorParts(NamedTuple):
    """The unit vectors of both encoders, and the probability of being a contest program."""

    tree: Floats
    text: Floats
    contest_probability: Floats


def compute_copy_score(
    same_language: Floats, tree: Floats, subtrees: Floats, words: Floats
) -> Floats:
    """Return a score that is 1 for a copy, whatever its local names and comments."""
    return same_language * tree * subtrees * words


def has_similarity_head(fitted: Fitted) -> bool:
    """Return whether the model has fitted weights that combine `SimilarityFeatures`."""
    return "score/cosines" in fitted


def apply_tfidf(fitted: Fitted, counts: SparseFeatures) -> SparseFeatures:
    """Return `counts` as TF-IDF vectors of unit length."""
    sparse_features = {}
    for name, rows in counts.items():
        vocabulary, weights = fitted[f"idf/{name}/features"], fitted[f"idf/{name}/weights"]
        features: NDArray[np.uint32] = rows.values["feature"].copy()
        distinct, inverse = factorize(features)
        distinct_features = features[distinct]
        indices: Indices = np.searchsorted(vocabulary, distinct_features) % len(vocabulary)
        # The last weight is that of every feature too rare to be listed.
        indices[vocabulary[indices] != distinct_features] = -1
        idf: Floats = weights[indices].astype(np.float32)
        frequency: Floats = np.sqrt(np.sqrt(rows.values["count"], dtype=np.float32))
        sparse_features[name] = build_unit_vectors(rows.offsets, features, idf[inverse] * frequency)
    return sparse_features


def compute_score_matrix(fitted: Fitted, left: Representations, right: Representations) -> Floats:
    """Return [left, right] scores between 0 and 1."""
    if not has_similarity_head(fitted):
        return heads.score_all_pairs(fitted, left.vectors, right.vectors)
    scores = np.empty((len(left), len(right)), np.float32)
    is_symmetric = left.vectors is right.vectors
    block_row_count = max(1, _MAX_BLOCK_PAIR_COUNT // max(1, len(right)))
    if is_symmetric:
        block_row_count = min(block_row_count, _SYMMETRIC_BLOCK_ROW_COUNT)
    for start in range(0, len(left), block_row_count):
        rows = slice(start, start + block_row_count)
        columns = slice(start if is_symmetric else 0, len(right))
        features = compute_feature_matrices(fitted, left.take(rows), right.take(columns))
        flat_features = SimilarityFeatures(*(values.ravel() for values in features))
        block = combine_similarities(fitted, flat_features).reshape(features.tree_cosine.shape)
        scores[rows, columns] = block
        if is_symmetric:
            scores[columns, rows] = block.T
    return scores


def select_shortlist(
    fitted: Fitted, queries: Floats, vectors: Floats, count: int = SHORTLIST_SIZE
) -> Indices:
    """Return the `vectors` to score in full: the nearest to a query by either part or by both."""
    if len(vectors) <= count * len(queries) or not has_similarity_head(fitted):
        return np.arange(len(vectors))
    is_tree = np.arange(queries.shape[1]) < fitted["score/tree_width"]
    query_parts = np.vstack([queries * is_tree, queries * ~is_tree])
    tree_cosines, text_cosines = np.split((vectors @ query_parts.T).T, 2)
    cosines = [
        row for row in (*tree_cosines, *text_cosines, *(tree_cosines + text_cosines)) if row.any()
    ]
    return np.unique([np.argpartition(row, -count)[-count:] for row in cosines]).astype(np.intp)


def compute_pair_scores(
    fitted: Fitted, representations: Representations, left: Indices, right: Indices
) -> Floats:
    """Return the score of program `left[i]` against program `right[i]` for each `i`."""
    scores = np.empty(len(left), np.float32)
    for start in range(0, len(left), _PAIR_BATCH_SIZE):
        batch = slice(start, start + _PAIR_BATCH_SIZE)
        left_rows, right_rows = left[batch], right[batch]
        if has_similarity_head(fitted):
            features = compute_similarity_features(fitted, representations, left_rows, right_rows)
            scores[batch] = combine_similarities(fitted, features)
        else:
            vectors = representations.vectors
            scores[batch] = heads.score_pairs(fitted, vectors[left_rows], vectors[right_rows])
    return scores


def compute_feature_matrices(
    fitted: Fitted, left: Representations, right: Representations
) -> SimilarityFeatures:
    """Return the features of all pairs, each as a [left, right] matrix."""
    left_parts = _split_vectors(fitted, left.vectors)
    right_parts = _split_vectors(fitted, right.vectors)
    tree_cosine: Floats = left_parts.tree @ right_parts.tree.T
    text_cosine: Floats = left_parts.text @ right_parts.text.T
    set_cosines = (
        compute_cosine_matrix(left.sparse_features[name], right.sparse_features[name])
        for name in SPARSE_FEATURE_NAMES
    )
    is_same_language: Mask = left.languages[:, None] == right.languages
    contest_product = np.outer(left_parts.contest_probability, right_parts.contest_probability)
    return _build_features(tree_cosine, text_cosine, set_cosines, is_same_language, contest_product)


def compute_similarity_features(
    fitted: Fitted, representations: Representations, left: Indices, right: Indices
) -> SimilarityFeatures:
    """Return the features of program `left[i]` against program `right[i]` for each `i`."""
    vectors, languages = representations.vectors, representations.languages
    left_parts = _split_vectors(fitted, vectors[left])
    right_parts = _split_vectors(fitted, vectors[right])
    tree_cosine: Floats = np.vecdot(left_parts.tree, right_parts.tree)
    text_cosine: Floats = np.vecdot(left_parts.text, right_parts.text)
    set_cosines = (
        compute_paired_cosines(representations.sparse_features[name], left, right)
        for name in SPARSE_FEATURE_NAMES
    )
    is_same_language: Mask = languages[left] == languages[right]
    contest_product: Floats = left_parts.contest_probability * right_parts.contest_probability
    return _build_features(tree_cosine, text_cosine, set_cosines, is_same_language, contest_product)


def _build_features(
    tree_cosine: Floats,
    text_cosine: Floats,
    set_cosines: Iterable[Floats],
    is_same_language: Mask,
    contest_product: Floats,
) -> SimilarityFeatures:
    """Return the features of pairs. `set_cosines` are in the order of `SPARSE_FEATURE_NAMES`."""
    subtree_cosine, word_cosine, name_cosine = set_cosines
    return SimilarityFeatures(
        tree_cosine.clip(0, 1),
        text_cosine.clip(0, 1),
        subtree_cosine,
        word_cosine,
        name_cosine,
        is_same_language.astype(np.float32),
        np.sqrt(contest_product),
    )


def combine_similarities(fitted: Fitted, features: SimilarityFeatures) -> Floats:
    """Return each pair's score.

    An exponent calibrates scores across languages to those within one.
    """
    inputs, tanh = np.stack(features).T, NumpyBackend().tanh
    batches = np.array_split(inputs, len(inputs) // _PAIR_BATCH_SIZE + 1)
    outputs: Floats = np.concatenate([apply_monotonic_mlp(fitted, rows, tanh) for rows in batches])
    scores = outputs.clip(0, 1)
    np.power(scores, fitted["score/across"], out=scores, where=features.same_language == 0)
    copy_scores = compute_copy_score(
        features.same_language, features.tree_cosine, features.subtree_cosine, features.word_cosine
    )
    return np.maximum(scores, copy_scores).clip(0, 1)


def apply_monotonic_mlp(weights: Mapping[str, Array], inputs: Array, tanh: Any) -> Array:
    """Apply one hidden layer to [..., 7] `SimilarityFeatures`, scaled to the range from 0 to 1.

    The weights of the cosines and of the units are positive, so a higher cosine never lowers the
    score. The last two inputs only shift the units.
    """
    cosines, context = weights["score/cosines"], weights["score/context"]
    shift = inputs[..., len(cosines) :] @ context + weights["score/bias"]
    lowest, value, highest = (
        tanh(shift + total) @ weights["score/units"]
        for total in (0, inputs[..., : len(cosines)] @ cosines, cosines.sum(0))
    )
    return (value - lowest) / (highest - lowest)


def _split_vectors(fitted: Fitted, vectors: Floats) -> _VectorParts:
    tree, text = np.split(vectors, fitted["score/tree_width"], axis=1)
    contest = heads.predict_logistic(fitted["score/contest"], vectors)
    return _VectorParts(normalize_rows(tree), normalize_rows(text), contest)
