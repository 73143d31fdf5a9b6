"""The score of two submissions: the weighted overlap coefficient of their fingerprint sets.

    score = the larger, over the two submissions, of: shared weight / (total weight + smoothing)

A fingerprint's weight is that of its kind times its inverse document frequency (IDF) in the cohort.
All kinds are in one sum, so literals decide between short programs, whose structure the task
prescribes, and structure decides between long ones.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from astvec.plagiarism.fingerprints import FINGERPRINT_DTYPE, MIN_MATCH_LENGTH, FingerprintKind
from astvec.plagiarism.loading import Cohort
from astvec.utils.arrays import Floats, Indices, Mask, Ragged, compute_offsets, mark_run_starts
from astvec.utils.sparse import SPARSE_ENTRY, compute_cosine_matrix

SCORE_DIGIT_COUNT = 3
# A function that nothing calls is most often a template or padding.
UNREACHABLE_CODE_WEIGHT = 0.1
# A fingerprint in more than this fraction of the cohort is assumed to be starter code.
MAX_DOCUMENT_FREQUENCY = 0.9
# A smaller cohort is too small to estimate document frequencies or a baseline from.
MIN_COHORT_SIZE = 6
# Starter code with fewer new k-grams and phrases has one small edit, such as a changed constant.
MIN_DISTINCTIVE_COUNT = 2 * MIN_MATCH_LENGTH

_LITERAL_KINDS = FingerprintKind.PHRASE, FingerprintKind.NUMBER


class ScoreParameters(NamedTuple):
    """The fitted constants of the score."""

    kind_weights: Mapping[str, float]  # by the name of a `FingerprintKind`
    # A submission's literals are scaled down to this total, so that rewording the strings of a long
    # program cannot hide a copy.
    max_literal_weight: float
    # Keeps a submission with little rare code from scoring high against all that contain it.
    smoothing: float


# Fitted by recipes/fit_plagiarism_score.py.
SCORE_PARAMETERS = ScoreParameters(
    kind_weights={
        "USE_TRIPLE": 1,
        "USE_PAIR": 1,
        "KGRAM": 0.1,
        "TOKEN": 0.3,
        "PHRASE": 8,
        "NUMBER": 32,
    },
    max_literal_weight=100,
    smoothing=24,
)


class WeightedFingerprints(NamedTuple):
    """The distinct fingerprints of each submission, apart from those of starter code."""

    # One entry per fingerprint, sorted by submission and hash:
    submission_ids: Indices
    hashes: Indices
    kinds: Indices
    weights: Floats  # the IDF, which is reduced in unreachable code
    # One entry per submission:
    class_ids: Indices  # those of the `Cohort`
    has_distinctive_code: Mask  # false for starter code with one small edit


class _Component(NamedTuple):
    """The structure or the literals of all submissions."""

    vectors: Ragged  # square roots of the weights, so that a dot product is the shared weight
    total_weights: Floats

    def compute_shared_weights(self, rows: Indices) -> Floats:
        """Return the weight that each of `rows` shares with each submission."""
        return compute_cosine_matrix(self.vectors.take(rows), self.vectors)


class Scorer:
    """Scores the pairs of a cohort."""

    def __init__(self, fingerprints: WeightedFingerprints, parameters: ScoreParameters) -> None:
        kind_weights = np.array(
            [parameters.kind_weights[kind.name] for kind in FingerprintKind], np.float32
        )
        weights = fingerprints.weights * kind_weights[fingerprints.kinds]
        is_literal = np.isin(fingerprints.kinds, _LITERAL_KINDS)
        self._fingerprints = fingerprints
        self._structure = _build_component(fingerprints, weights, ~is_literal)
        self._literals = _build_component(fingerprints, weights, is_literal)
        literal_totals = self._literals.total_weights
        self._literal_scales = 1 / np.maximum(literal_totals / parameters.max_literal_weight, 1)
        self._total_weights = (
            self._structure.total_weights
            + self._literal_scales * literal_totals
            + parameters.smoothing
        )

    def compute_scores(self, rows: Indices) -> Floats:
        """Return the scores of the submissions `rows`, shaped [rows, submissions].

        The score is -1 if either submission has no code of its own.
        """
        structure = self._structure.compute_shared_weights(rows)
        literals = self._literals.compute_shared_weights(rows)
        scales, totals = self._literal_scales, self._total_weights
        scores: Floats = np.maximum(
            (structure + scales[rows, None] * literals) / totals[rows, None],
            (structure + scales * literals) / totals,
        )
        # A fingerprint that only one side reaches adds more to the shared weight than to the total
        # weight of the other side.
        scores.clip(max=1, out=scores)
        class_ids = self._fingerprints.class_ids
        has_distinctive_code = self._fingerprints.has_distinctive_code
        scores[class_ids[rows, None] == class_ids] = 1
        scores[~has_distinctive_code[rows]] = scores[:, ~has_distinctive_code] = -1
        # In double precision, so that a rounded score prints with its few digits.
        return scores.astype(float).round(SCORE_DIGIT_COUNT)


def _build_component(fingerprints: WeightedFingerprints, weights: Floats, mask: Mask) -> _Component:
    """Return the sparse vectors of the `fingerprints` in `mask`, given the `weights` of all."""
    submission_ids = fingerprints.submission_ids[mask]
    submission_count = len(fingerprints.class_ids)
    entries = np.empty(len(submission_ids), SPARSE_ENTRY)
    entries["feature"], entries["weight"] = fingerprints.hashes[mask], np.sqrt(weights[mask])
    offsets = compute_offsets(np.bincount(submission_ids, minlength=submission_count))
    return _Component(
        Ragged(offsets, entries),
        np.bincount(submission_ids, weights[mask], submission_count).astype(np.float32),
    )


def weigh_fingerprints(cohort: Cohort) -> WeightedFingerprints:
    """Return the fingerprints of `cohort`, weighted by their IDF."""
    submission_count = len(cohort.submissions)
    submission_ids, hashes, kinds, is_unreachable = _list_distinct_fingerprints(cohort)
    _, inverse, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    cohort_size = max(submission_count, MIN_COHORT_SIZE)
    max_count = MAX_DOCUMENT_FREQUENCY * cohort_size
    # A unique fingerprint weighs as much as one that only a pair shares.
    idf = np.log((cohort_size + 1) / np.maximum(counts, 2))
    weights = idf[inverse] * np.where(is_unreachable, UNREACHABLE_CODE_WEIGHT, 1)
    starter_arrays = [file.fingerprints for file in cohort.starter_files]
    starter_hashes = np.concatenate([np.zeros(0, FINGERPRINT_DTYPE), *starter_arrays])["hash"]
    is_distinctive = (counts <= max_count)[inverse] & ~np.isin(hashes, starter_hashes)

    class_ids = cohort.class_ids
    is_counted = np.isin(kinds, (FingerprintKind.KGRAM, FingerprintKind.PHRASE))
    distinctive_counts, starter_counts = (
        np.bincount(submission_ids[mask & is_counted], minlength=submission_count)
        for mask in (is_distinctive, ~is_distinctive)
    )
    # If nearly all submissions are equal, their code is frequent without being starter code.
    is_unanimous = np.bincount(class_ids)[class_ids] > max_count
    has_distinctive_code = (
        distinctive_counts >= np.minimum(starter_counts, MIN_DISTINCTIVE_COUNT)
    ) | is_unanimous
    return WeightedFingerprints(
        submission_ids[is_distinctive],
        hashes[is_distinctive],
        kinds[is_distinctive],
        weights[is_distinctive].astype(np.float32),
        class_ids,
        has_distinctive_code,
    )


def _list_distinct_fingerprints(cohort: Cohort) -> tuple[Indices, Indices, Indices, Indices]:
    """Return the submission index, hash, kind and unreachable flag of each distinct fingerprint.

    A fingerprint is reachable if any of its occurrences in the submission is.
    """
    arrays = [
        np.concatenate([file.fingerprints for file in submission.files])
        for submission in cohort.submissions
    ]
    fingerprints = np.concatenate(arrays)
    submission_ids = np.repeat(np.arange(len(arrays)), list(map(len, arrays)))
    # Reachability is computed per file, and one file may call what another defines.
    is_multifile = np.array([len(submission.files) > 1 for submission in cohort.submissions])
    is_unreachable = ~(fingerprints["is_reachable"] | is_multifile[submission_ids])
    # Sorting packed keys is faster than a lexicographic sort. The kind takes the lowest 3 bits.
    hashes = fingerprints["hash"].astype(np.intp)
    keys = np.sort(submission_ids << 36 | hashes << 4 | is_unreachable << 3 | fingerprints["kind"])
    keys = keys[mark_run_starts(keys >> 4)]
    return keys >> 36, keys >> 4 & 0xFFFFFFFF, keys & 7, keys >> 3 & 1
