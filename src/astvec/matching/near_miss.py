"""The near-miss (Type 3) score: the textual similarity of two fragments."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Indel

from astvec.index.minhash import estimate_set_cosines
from astvec.index.normalization import Normalization, normalize_tokens, to_token_string
from astvec.index.tables import EXCLUDED_FROM_COMPARISON, FragmentTable, Index
from astvec.languages.registry import LANGUAGES
from astvec.syntax.fragments import FragmentKind
from astvec.utils.arrays import Floats, Indices, Spans

DEFAULT_NEAR_MISS_THRESHOLD = 0.63  # `DISTANCE_SCALES` are fitted to it
MAX_COMPARED_TOKENS = 20_000  # the LCS takes quadratic time
_MAX_SCORE = 0.99  # 1 is reserved for equal fragments
_REFERENCE_TOKEN_COUNT = 100  # the size at which `size_exponent` has no effect
# Callbacks that are passed to the same function share its idioms without being copies.
_CLOSURE_DISTANCE_SCALE = 1.3


class NearMissWeights(NamedTuple):
    """The parameters of the score."""

    lcs_weight: float  # the bigram cosine gets the rest
    rename_penalty: float  # for bigrams that agree only after normalizing local names
    size_exponent: float  # how much less a difference counts in a larger fragment


# recipes/fit_near_miss.py fits both. Unrelated functions are more similar in some languages than in
# others, so each language family scales the distance.
DEFAULT_WEIGHTS = NearMissWeights(lcs_weight=0.29, rename_penalty=0.32, size_exponent=0.13)
DISTANCE_SCALES = {"javascript": 0.987, "others": 0.891, "python": 0.92}


class NearMissFeatures(NamedTuple):
    """The inputs of the score, with one item per pair."""

    lcs_similarity: Floats  # the normalized length of the longest common subsequence
    bigram_cosine: Floats  # of the sets of words and token bigrams
    normalized_bigram_cosine: Floats  # the same after normalizing local names
    min_token_count: Indices

    def take(self, pairs: Indices) -> NearMissFeatures:
        """Return the features of the selected pairs."""
        return NearMissFeatures._make(values[pairs] for values in self)

    def compute_scores(
        self, distance_scale: Floats | float, weights: NearMissWeights = DEFAULT_WEIGHTS
    ) -> Floats:
        """Return each pair's score, from 0 to 0.99."""
        penalty = weights.rename_penalty * (1 - self.bigram_cosine)
        cosine = np.maximum(self.bigram_cosine, self.normalized_bigram_cosine - penalty)
        cosine = np.where(np.isnan(cosine), self.lcs_similarity, cosine)  # a bit set was full
        distance = 1 - weights.lcs_weight * self.lcs_similarity - (1 - weights.lcs_weight) * cosine
        relative_size = np.clip(self.min_token_count / _REFERENCE_TOKEN_COUNT, 0.1, 10)
        distance *= distance_scale * relative_size**-weights.size_exponent
        return np.clip(1 - distance, 0, _MAX_SCORE).astype(np.float32)


@dataclass(frozen=True, eq=False)
class NearMissScorer:
    """Scores pairs of the fragments of one table."""

    fragments: FragmentTable
    distance_scale: Floats  # one per fragment; a pair takes the greater
    token_strings: list[str]  # the compared tokens of each fragment, with local names normalized

    def compute_features(self, left: Indices, right: Indices) -> NearMissFeatures:
        """Return the features of the pairs of fragments `left[i]` and `right[i]`."""
        bounds = _compute_feature_bounds(self.fragments, left, self.fragments, right)
        return bounds._replace(lcs_similarity=self._compute_lcs_similarity(left, right))

    def score_pairs(self, left: Indices, right: Indices, threshold: float) -> Floats:
        """Return each pair's score, or 0 without an LCS if it cannot reach `threshold`."""
        bounds = _compute_feature_bounds(self.fragments, left, self.fragments, right)
        scale = np.maximum(self.distance_scale[left], self.distance_scale[right])
        viable = np.flatnonzero(bounds.compute_scores(scale) >= threshold)
        lcs_similarity = self._compute_lcs_similarity(left[viable], right[viable])
        features = bounds.take(viable)._replace(lcs_similarity=lcs_similarity)
        scores = np.zeros(len(left), np.float32)
        scores[viable] = features.compute_scores(scale[viable])
        return scores

    def _compute_lcs_similarity(self, left: Indices, right: Indices) -> Floats:
        strings = (map(self.token_strings.__getitem__, ids.tolist()) for ids in (left, right))
        similarities = map(Indel.normalized_similarity, *strings, strict=True)
        return np.fromiter(similarities, np.float32, len(left))


def create_near_miss_scorer(index: Index) -> NearMissScorer:
    """Return a scorer for the fragments of `index`."""
    fragments, tokens = index.fragments, index.tokens
    families = (LANGUAGES[file.language].family if file.language else "" for file in index.files)
    file_scales = [DISTANCE_SCALES.get(family, DISTANCE_SCALES["others"]) for family in families]
    distance_scale = np.array(file_scales, np.float32)[index.fragment_file]
    distance_scale[fragments.kind == FragmentKind.CLOSURE] *= _CLOSURE_DISTANCE_SCALE

    compared = np.flatnonzero((tokens.flags & EXCLUDED_FROM_COMPARISON) == 0)
    codes = normalize_tokens(tokens.code, tokens.flags, Normalization.LOCALS)
    text = to_token_string(codes.take(compared))
    starts = np.searchsorted(compared, fragments.start)
    spans = Spans(starts, starts + np.minimum(fragments.compared_count, MAX_COMPARED_TOKENS))
    return NearMissScorer(fragments, distance_scale, [text[start:stop] for start, stop in spans])


def compute_score_upper_bounds(
    left_table: FragmentTable, left: Indices, right_table: FragmentTable, right: Indices
) -> Floats:
    """Return an upper bound on the score of each pair of fragments from two tables."""
    bounds = _compute_feature_bounds(left_table, left, right_table, right)
    return bounds.compute_scores(min(DISTANCE_SCALES.values()))


def _compute_feature_bounds(
    left_table: FragmentTable, left: Indices, right_table: FragmentTable, right: Indices
) -> NearMissFeatures:
    """Return the features, with the highest `lcs_similarity` that the two lengths allow."""
    left_count, right_count = left_table.compared_count[left], right_table.compared_count[right]
    min_count = np.minimum(left_count, right_count)
    return NearMissFeatures(
        (2 * min_count / np.maximum(left_count + right_count, 1)).astype(np.float32),
        estimate_set_cosines(left_table.bigram_bits, left, right_table.bigram_bits, right),
        estimate_set_cosines(
            left_table.normalized_bigram_bits, left, right_table.normalized_bigram_bits, right
        ),
        min_count,
    )
