"""Scoring the functions of an index against a code query."""

import numpy as np

from astvec.index.tables import FragmentTable, Index
from astvec.inference.similarity import SHORTLIST_SIZE, select_shortlist
from astvec.network.serialization import SavedModel
from astvec.syntax.fragments import FragmentKind
from astvec.utils.arrays import Floats, Indices

_TEST_PENALTY = 0.8  # a test mentions all that its subject does, but is rarely the target
_MIN_COPY_SCORE = 0.95  # such a match is penalized only for being a test
# The weights of `compute_mismatches` in the logarithm of a score, from recipes/fit_code_ranking.py.
_MISMATCH_WEIGHTS = (-0.175, -0.145, -0.101)


def select_candidates(model: SavedModel, index: Index, vector: Floats, top: int) -> Indices:
    """Return the indices of the embeddings that get a full score."""
    count = max(SHORTLIST_SIZE, 4 * top)
    shortlist = select_shortlist(model.fitted, vector[None], index.embeddings.vectors, count)
    fragment_ids = index.embedded_fragment_ids[shortlist]
    # An inner function's rank depends on the score of the one around it.
    fragment_ids = np.append(fragment_ids, index.fragments.parent[fragment_ids])
    return np.flatnonzero(np.isin(index.embedded_fragment_ids, fragment_ids))


def compute_mismatches(query: FragmentTable, fragments: FragmentTable, ids: Indices) -> Floats:
    """Return [ids, 3] signs that a function is not the original of the one fragment in `query`.

    It is shorter, as a wrapper or an overload is; it has other parameters; it is a local function.
    """
    parents = fragments.parent[ids]
    columns = (
        np.log((query.size + 1) / (fragments.size[ids] + 1)).clip(0),
        fragments.parameter_count[ids] != query.parameter_count,
        (parents != ids) & (fragments.kind[parents] >= FragmentKind.CLOSURE),
    )
    return np.stack(columns, axis=1, dtype=np.float32)


def apply_mismatch_penalties(scores: Floats, mismatches: Floats) -> Floats:
    """Return `scores` lowered by `mismatches`. A copy keeps its score."""
    factors = np.exp(mismatches @ np.array(_MISMATCH_WEIGHTS, np.float32))
    return np.where(scores < _MIN_COPY_SCORE, scores * factors, scores)


def apply_rank_penalties(index: Index, scores: Floats, keep_tests: bool) -> Floats:
    """Lower the scores of tests, and cap that of a function that fills most of its parent."""
    fragments, fragment_ids = index.fragments, index.embedded_fragment_ids
    is_test = index.is_in_test(fragments.start[fragment_ids]) & (not keep_tests)
    scores = np.where(is_test, _TEST_PENALTY * scores, scores)
    fragment_scores = np.ones(len(fragments), np.float32)
    fragment_scores[fragment_ids] = scores
    parents = fragments.parent[fragment_ids]
    is_most_of_parent = (2 * fragments.size[fragment_ids] >= fragments.size[parents]) & (
        scores < _MIN_COPY_SCORE
    )
    return np.where(is_most_of_parent, np.minimum(scores, fragment_scores[parents]), scores)
