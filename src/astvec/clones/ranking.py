"""The probability that a clone is worth merging, which ranks groups and marks the minor ones."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from astvec.clones.close_copies import mark_close_copies
from astvec.clones.context import CloneInstance, get_token_spans
from astvec.clones.locations import to_regions
from astvec.index.memo import Memo
from astvec.index.tables import Index
from astvec.matching.near_miss import NearMissScorer
from astvec.matching.pair_classifier import classify_pairs, load_pair_classifier
from astvec.utils.arrays import Floats, Mask

# Tests repeat on purpose: of 195 model-labelled groups in tests, this share was worth merging.
_TEST_MERGE_PROBABILITY = 0.11
# Of the labelled long copies with a few edits, most below this probability are not worth merging.
_MIN_LISTED_EDITED_MERGE = 0.3
# The gate is stricter, because a small edit must not get a pasted function past it.
_MIN_BLOCKING_EDITED_MERGE = 0.12


class MergePrediction(NamedTuple):
    """The prediction for each pair of instances."""

    merge_probability: Floats  # that a maintainer would want the pair merged
    is_minor: Mask
    is_blocking: Mask  # whether a review blocks a change that adds it


def predict_merge(
    index: Index,
    scorer: NearMissScorer,
    left: list[CloneInstance],
    right: list[CloneInstance],
    memo: Memo | None = None,
) -> MergePrediction:
    """Return the prediction for each pair `left[i], right[i]`, whose score is `right[i].score`."""
    outside_tests = ~np.logical_or(
        *(index.is_in_test(get_token_spans(side).start) for side in (left, right))
    )
    left, right = (list(compress(side, outside_tests)) for side in (left, right))
    left_regions, right_regions = to_regions(index, left), to_regions(index, right)
    equivalence, merge = classify_pairs(index, scorer, left_regions, right_regions, memo)
    equivalence = equivalence * left_regions.is_function(index)
    classifier = load_pair_classifier()
    is_close = mark_close_copies(index, scorer, left, right, merge >= _MIN_BLOCKING_EDITED_MERGE)
    is_unedited = np.array([instance.score == 1 for instance in right], bool)

    def mark_pairs(min_equivalence: Floats, min_edited_merge: float) -> Mask:
        is_marked = outside_tests.copy()
        is_marked[outside_tests] = (
            (merge >= classifier.min_merge)
            | (equivalence >= min_equivalence)
            | (is_close & (is_unedited | (merge >= min_edited_merge)))
        )
        return is_marked

    merge_probabilities = np.full(len(outside_tests), _TEST_MERGE_PROBABILITY, np.float32)
    merge_probabilities[outside_tests] = merge
    return MergePrediction(
        merge_probability=merge_probabilities,
        is_minor=~mark_pairs(classifier.min_listed_copy_equivalence, _MIN_LISTED_EDITED_MERGE),
        is_blocking=mark_pairs(
            classifier.min_blocking_copy_equivalence, _MIN_BLOCKING_EDITED_MERGE
        ),
    )
