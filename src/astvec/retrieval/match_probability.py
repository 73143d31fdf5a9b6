"""The probability that a search hit does what a code query does.

It is at least the pair classifier's probability, so `search` agrees with `clones` and `review`.
A user who searches expects a match, which may use another algorithm or another language. So a
logistic regression on the vectors can raise it. Related functions score as high as rewrites do, so
that also weighs a hit's margin over the other neighbors. The regression is part of the model, and
`recipes/fit_match_probability.py` fits it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from astvec.features.subtokens import split_subtokens
from astvec.index.tables import Index
from astvec.inference.similarity import (
    Fitted,
    combine_similarities,
    compute_copy_score,
    compute_similarity_features,
)
from astvec.matching.near_miss import NearMissScorer, create_near_miss_scorer
from astvec.matching.pair_classifier import PairPrediction, load_pair_classifier
from astvec.matching.pair_features import PairFeatures, compute_pair_features
from astvec.matching.regions import Regions
from astvec.network.heads import predict_logistic
from astvec.utils.arrays import Floats, Indices, Mask, normalize_rows, split_by_cost

_NEIGHBOR_COUNT = 5  # that a margin is measured against
_MAX_BUCKET_COUNT = 2048
_MIN_COPY_COSINE = 0.98  # a neighbor this near is a copy, and does not reduce a margin
# Nearly every function of a real project has neighbors with this cosine. In a tiny project they
# are farther or missing, and every margin would be large.
_MIN_NEIGHBOR_COSINE = 0.37
_MAX_BATCH_COSINE_COUNT = 1 << 23


class CodeMatchFeatures(NamedTuple):
    """One value per pair in each field. The field order is the order of the fitted weights."""

    score: Floats  # as `Model.compare` returns it
    tree_cosine: Floats
    text_cosine: Floats
    subtree_cosine: Floats
    reference_cosine: Floats  # of the words without local names
    word_cosine: Floats
    min_margin: Floats  # of the pair's cosine over the other neighbors of one of its functions
    max_margin: Floats
    min_log_size: Floats
    log_size_gap: Floats
    parameter_gap: Floats  # the difference between the parameter counts, up to 2
    name_jaccard: Floats
    min_name_length: Floats  # in subtokens, up to 3; `run` says less than `parseIsoDate`
    same_name: Floats
    mirrored_names: Floats  # they differ in one subtoken, as `firstIndex` and `lastIndex` do
    one_calls_other: Floats
    same_file: Floats
    same_language: Floats


class Neighbors(NamedTuple):
    """The functions that margins are measured against."""

    embedding_indices: Indices  # of those that are in the pair's index
    vectors: Floats  # of all, with unit length
    excluded_rows: Sequence[int] = ()  # of `vectors`, which is too large to copy without them


def has_match_head(fitted: Fitted) -> bool:
    """Return whether a model has the weights of the match probability."""
    return "judge/search" in fitted


def predict_code_match(
    fitted: Fitted, index: Index, left: Indices, right: Indices, neighbors: Neighbors
) -> Floats:
    """Return the probability for the pairs of embedding indices `left[i]` and `right[i]`."""
    pair_features = _compute_pair_features(index, create_near_miss_scorer(index), left, right)
    features = _assemble_features(fitted, index, pair_features, left, right, neighbors)
    prediction = PairPrediction._make(load_pair_classifier().predict(pair_features).T)
    # A copy matches, however near its other neighbors are.
    copy_scores = compute_copy_score(
        features.same_language,
        features.tree_cosine,
        features.subtree_cosine,
        features.reference_cosine,
    )
    regression = predict_logistic(fitted["judge/search"], np.stack(features, axis=1))
    probabilities: Floats = np.max([prediction.equivalence, regression, copy_scores], axis=0)
    return probabilities.clip(0, 1)


def compute_code_features(
    fitted: Fitted,
    index: Index,
    scorer: NearMissScorer,
    left: Indices,
    right: Indices,
    neighbors: Neighbors,
) -> CodeMatchFeatures:
    """Return the features of the pairs of embedding indices `left[i]` and `right[i]`."""
    pair_features = _compute_pair_features(index, scorer, left, right)
    return _assemble_features(fitted, index, pair_features, left, right, neighbors)


def _compute_pair_features(
    index: Index, scorer: NearMissScorer, left: Indices, right: Indices
) -> PairFeatures:
    left_regions = Regions.from_fragments(index, index.embedded_fragment_ids[left])
    right_regions = Regions.from_fragments(index, index.embedded_fragment_ids[right])
    return compute_pair_features(index, scorer, left_regions, right_regions)


def _assemble_features(
    fitted: Fitted,
    index: Index,
    pair_features: PairFeatures,
    left: Indices,
    right: Indices,
    neighbors: Neighbors,
) -> CodeMatchFeatures:
    similarities = compute_similarity_features(fitted, index.embeddings, left, right)
    sides: Indices = np.stack([left, right])
    margins = _compute_margins(index.embeddings.vectors, sides, neighbors)
    fragment_ids: Indices = index.embedded_fragment_ids[sides]
    sizes: Indices = index.fragments.size[fragment_ids]
    log_sizes = np.log(sizes.clip(1))
    parameter_counts: Indices = index.fragments.parameter_count[fragment_ids]
    parameter_gaps: Indices = np.ptp(parameter_counts, axis=0)
    relations = pair_features.columns
    columns: list[np.ndarray] = [
        combine_similarities(fitted, similarities),
        *similarities[:5],
        margins.min(0),
        margins.max(0),
        log_sizes.min(0),
        np.ptp(log_sizes, axis=0),
        parameter_gaps.clip(max=2),
        *_compare_names(index, fragment_ids),
        relations["one_calls_other"] & ~relations["same_name"],
        relations["same_file"],
        similarities.same_language,
    ]
    return CodeMatchFeatures._make(np.asarray(column, np.float32) for column in columns)


def _compute_margins(vectors: Floats, sides: Indices, neighbors: Neighbors) -> Floats:
    """Return [2, pairs]: a pair's cosine, less the mean of each function's other best cosines.

    `sides` has the embedding indices [2, pairs] of the pairs.
    """
    embedding_indices, positions = np.unique(sides, return_inverse=True)
    queries = normalize_rows(vectors[embedding_indices])
    nearest: Floats = _find_nearest_cosines(queries, neighbors)[positions]
    left_vectors, right_vectors = queries[positions]
    pair_cosines: Floats = np.vecdot(left_vectors, right_vectors)

    # The partner is left out if it is among the nearest. Otherwise the farthest of them is.
    is_neighbor: Mask = np.isin(sides[::-1], neighbors.embedding_indices)
    is_counted: Mask = is_neighbor & (pair_cosines < _MIN_COPY_COSINE)
    partner_cosines: Floats = np.where(is_counted, pair_cosines, 0)
    excluded_cosines: Floats = np.maximum(partner_cosines, nearest.min(2))
    other_sums: Floats = nearest.sum(2) - excluded_cosines
    return pair_cosines - other_sums / _NEIGHBOR_COUNT


def _find_nearest_cosines(queries: Floats, neighbors: Neighbors) -> Floats:
    """Return the `_NEIGHBOR_COUNT + 1` best cosines of each of `queries`, apart from copies."""
    kept_count = _NEIGHBOR_COUNT + 1
    neighbor_count = len(neighbors.vectors) - len(neighbors.excluded_rows)
    # Only the best cosine in each of many buckets is kept. Two of the best six seldom share one.
    bucket_count = min(max(neighbor_count, kept_count), _MAX_BUCKET_COUNT)
    padding = bucket_count - neighbor_count % bucket_count
    nearest = np.zeros((len(queries), kept_count), np.float32)
    costs = np.full(len(queries), neighbor_count + padding)
    for batch in split_by_cost(costs, _MAX_BATCH_COSINE_COUNT):
        cosines: Floats = queries[batch] @ neighbors.vectors.T
        cosines = np.delete(cosines, neighbors.excluded_rows, axis=1)
        cosines = np.pad(cosines, ((0, 0), (0, padding)))
        cosines *= cosines < _MIN_COPY_COSINE
        bucket_maxima: Floats = cosines.reshape(len(cosines), -1, bucket_count).max(1)
        bucket_maxima.partition(-kept_count)
        nearest[batch] = bucket_maxima[:, -kept_count:]
    return nearest.clip(_MIN_NEIGHBOR_COSINE)


def _compare_names(index: Index, fragment_ids: Indices) -> list[np.ndarray]:
    """Return the features from `name_jaccard` to `mirrored_names`."""
    names = [[set(split_subtokens(index.names[i])) for i in pair] for pair in fragment_ids.T]
    counts = [(len(left), len(right), len(left & right)) for left, right in names]
    count_columns: Indices = np.array(counts, np.intp).reshape(-1, 3).T
    left_count, right_count, shared_count = count_columns
    has_equal_length: Mask = left_count == right_count
    union_count: Indices = left_count + right_count - shared_count
    min_count: Indices = np.minimum(left_count, right_count)
    return [
        shared_count / union_count.clip(1),
        min_count.clip(max=3),
        has_equal_length & (shared_count == left_count),
        has_equal_length & (shared_count == left_count - 1) & (left_count > 1),
    ]
