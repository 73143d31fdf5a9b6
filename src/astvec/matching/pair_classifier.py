"""The pair classifier: whether one piece of code can replace another, and whether to merge the two.

It is a perceptron with one hidden layer over the features of `pair_features`, plus a weight for
each common token that both pieces have. `recipes/fit_pair_classifier.py` fits it to model-labelled
pairs from real projects, and calibrates its probabilities on the candidates that a scan meets.
"""

from collections.abc import Iterator
from functools import cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load_file
from xxhash import xxh3_64_hexdigest

from astvec.index.memo import Memo
from astvec.index.tables import Index
from astvec.matching.near_miss import NearMissScorer
from astvec.matching.pair_features import PairFeatures, compute_pair_features
from astvec.matching.regions import Regions, compute_pair_keys
from astvec.matching.token_sets import KEY_COUNT
from astvec.network.heads import sigmoid
from astvec.utils.arrays import Floats, Indices, Ragged, expand_row_indices

CLASSIFIER_PATH = Path(__file__).with_suffix(".safetensors")
_BATCH_PAIR_COUNT = 1 << 15  # bounds the memory of the feature matrix


class PairPrediction(NamedTuple):
    """Two probabilities per pair."""

    equivalence: Floats  # they do the same job, so that the project needs only one of them
    merge: Floats  # a maintainer would merge them, if need be with a parameter


class PairClassifier(NamedTuple):
    """The fitted parameters. The field names are the tensor names in `CLASSIFIER_PATH`."""

    hidden_matrix: Floats  # [features, units]
    hidden_bias: Floats
    output_matrix: Floats  # [units, 2], in the order of `PairPrediction`
    output_bias: Floats
    keys: Indices  # the keys of `TokenSets` that have weights
    key_weights: Floats  # [keys, 2]
    # The thresholds, each of which is a scalar:
    min_equivalence: Floats  # from which a rewritten function is reported
    min_merge: Floats  # from which a copy is listed, and blocks a change
    # A copy of a named function also counts by its probability of equivalence.
    min_listed_copy_equivalence: Floats
    min_blocking_copy_equivalence: Floats

    def compute_logits(self, inputs: Floats, shared_keys: Ragged) -> Floats:
        """Return the logits [pairs, 2] for the two parts of `PairFeatures`."""
        # In float32, the order of BLAS's sums would make a rounded result depend on its batch.
        hidden = np.maximum(inputs.astype(np.float64) @ self.hidden_matrix + self.hidden_bias, 0)
        rows, positions, scales = look_up_keys(self.keys, shared_keys)
        sums = [
            np.bincount(rows, weights[positions], len(inputs)) for weights in self.key_weights.T
        ]
        logits = hidden @ self.output_matrix + self.output_bias + (sums * scales).T
        return np.asarray(logits, np.float32)

    def predict(self, features: PairFeatures) -> Floats:
        """Return the probabilities [pairs, 2] in the order of `PairPrediction`, to 3 digits."""
        return sigmoid(self.compute_logits(features.to_matrix(), features.shared_keys)).round(3)


def look_up_keys(keys: Indices, shared_keys: Ragged) -> tuple[Indices, Indices, Floats]:
    """Return the row and the position in `keys` of each known shared key, and a scale per row.

    The scales keep the variance of a row's sum of weights independent of its length.
    """
    table = np.full(KEY_COUNT, -1, np.int16)
    table[keys] = np.arange(len(keys))
    positions = table.take(shared_keys.values)
    rows = expand_row_indices(shared_keys.offsets)[positions >= 0]
    counts = np.bincount(rows, minlength=len(shared_keys))
    return rows, positions[positions >= 0], np.maximum(counts, 1).astype(np.float32) ** -0.5


@cache
def load_pair_classifier() -> PairClassifier:
    """Return the bundled classifier."""
    return PairClassifier(**load_file(CLASSIFIER_PATH))


def classify_pairs(
    index: Index, scorer: NearMissScorer, left: Regions, right: Regions, memo: Memo | None = None
) -> PairPrediction:
    """Return the prediction for the regions `left[i]` and `right[i]`, rounded to 3 digits.

    The pairs that `memo` has are not classified again.
    """

    def predict_pairs(pairs: Indices) -> Iterator[list[float]]:
        for start in range(0, len(pairs), _BATCH_PAIR_COUNT):
            batch = pairs[start : start + _BATCH_PAIR_COUNT]
            features = compute_pair_features(index, scorer, left.take(batch), right.take(batch))
            yield from load_pair_classifier().predict(features).tolist()

    memo = memo or Memo(index, {})
    keys = compute_pair_keys(index, memo, left, right)
    predictions = memo.get_results(_get_memo_name(), keys, predict_pairs)
    columns = np.fromiter(chain.from_iterable(predictions), np.float32).reshape(-1, 2).T
    return PairPrediction._make(columns)


def classify_functions(
    index: Index,
    scorer: NearMissScorer,
    left_ids: Indices,
    right_ids: Indices,
    memo: Memo | None = None,
) -> PairPrediction:
    """Return the prediction for the whole fragments `left_ids[i]` and `right_ids[i]`."""
    left, right = (Regions.from_fragments(index, ids) for ids in (left_ids, right_ids))
    return classify_pairs(index, scorer, left, right, memo)


@cache
def _get_memo_name() -> str:
    """Return a name that changes with the weights, which a cache key does not cover."""
    return f"predictions {xxh3_64_hexdigest(CLASSIFIER_PATH.read_bytes())}"
