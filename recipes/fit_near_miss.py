"""Fit the near-miss score, and print the constants for astvec/matching/near_miss.py.

Each old function should match its new revision, even with its local variables renamed, and no other
function of its project. The projects are the corpus's validation split and the given releases.
"""

import tempfile
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from astvec.clones.context import ScanContext
from astvec.clones.equivalence import find_equivalence_classes
from astvec.clones.fragments import find_near_miss_candidates
from astvec.index.builder import build_index
from astvec.index.cache import Cache
from astvec.matching.near_miss import (
    DEFAULT_NEAR_MISS_THRESHOLD,
    NearMissFeatures,
    NearMissWeights,
    create_near_miss_scorer,
)
from astvec.sources.discovery import find_sources
from astvec.syntax.fragments import FragmentKind
from astvec.utils.arrays import Floats, Indices, Mask
from recipes.arguments import add_releases_option, create_parser
from recipes.revision_pairs import RevisionPairs, read_revision_pairs, write_sides

RENAMED_FRACTION = 0.04  # of edited copies, assumed to have all local variables renamed too
# The fraction of named functions that may have a false match. Blocks and closures add to it, and
# the total should stay under 4% for Python and 8% for the other languages.
MAX_FALSE_POSITIVE_RATES = {"javascript": 0.078, "others": 0.07, "python": 0.038}
AVERAGED_POINT_COUNT = 20  # of the grid; the best single point would overfit
WEIGHT_GRID = [
    NearMissWeights(lcs_weight, rename_penalty, size_exponent)
    for lcs_weight in np.arange(0.1, 0.65, 0.1)
    for rename_penalty in np.arange(0.1, 0.65, 0.1)
    for size_exponent in np.arange(0, 0.3, 0.05)
]
_MIN_LINES = 5
_MIN_LCS_SIMILARITY = 0.3  # of a candidate pair that is scored


class CandidatePairs(NamedTuple):
    """The candidate pairs of an old and a new function in one project."""

    features: NearMissFeatures
    old_indices: Indices
    is_positive: Mask  # the new function is the old one's revision
    is_negative: Mask  # the new function is a distractor
    old_function_count: int

    def compute_max_scores(self, scores: Floats, mask: Mask) -> Floats:
        """Return each old function's highest score among the pairs in `mask`, or 0."""
        max_scores = np.zeros(self.old_function_count, np.float32)
        np.maximum.at(max_scores, self.old_indices[mask], scores[mask])
        return max_scores


class ScaleFit(NamedTuple):
    """The distance scale of one language family, and the rates that it gives."""

    distance_scale: float
    recall: float
    renamed_recall: float
    false_positive_rate: float


def find_candidate_pairs(revisions: RevisionPairs) -> CandidatePairs:
    """Return the pairs of named functions that a scan of old against new functions would score."""
    with tempfile.TemporaryDirectory() as directory:
        write_sides(Path(directory), revisions.old, revisions.new + revisions.distractors)
        index = build_index(find_sources([directory]), Cache(None))
    paths = [Path(file.entry.path) for file in index.files]
    file_sides = np.array([path.parent.name == "right" for path in paths], int)
    context = ScanContext(index, file_sides, _MIN_LINES, 0)
    classes = find_equivalence_classes(context)
    class_pairs = np.stack(find_near_miss_candidates(context, classes), axis=1).tolist()
    class_pairs += [[class_id, class_id] for class_id in range(len(classes.members))]
    fragment_pairs = np.array(
        [
            sorted(pair)
            for left_class, right_class in class_pairs
            for pair in product(classes.members[left_class], classes.members[right_class])
        ]
    )
    sides = context.sides[fragment_pairs]
    left, right = fragment_pairs[sides[:, 0] < sides[:, 1]].T

    features = create_near_miss_scorer(index).compute_features(left, right)
    is_named = index.fragments.kind != FragmentKind.CLOSURE
    is_similar = features.lcs_similarity > _MIN_LCS_SIMILARITY
    selected = np.flatnonzero(is_similar & is_named[left] & is_named[right])
    function_indices = np.array([int(path.stem) for path in paths])[index.fragment_file]
    old_indices = function_indices[left[selected]]
    new_indices = function_indices[right[selected]]
    return CandidatePairs(
        features=features.take(selected),
        old_indices=old_indices,
        is_positive=old_indices == new_indices,
        is_negative=new_indices >= len(revisions.old),
        old_function_count=len(revisions.old),
    )


def score_old_functions(pairs: CandidatePairs, weights: NearMissWeights) -> list[Floats]:
    """Return the scores against the revision, the renamed revision and the nearest distractor."""
    scores = pairs.features.compute_scores(1.0, weights)
    # Renaming preserves about half of the words and token bigrams.
    renamed_features = pairs.features._replace(bigram_cosine=pairs.features.bigram_cosine / 2)
    renamed_scores = renamed_features.compute_scores(1.0, weights)
    return [
        pairs.compute_max_scores(scores, pairs.is_positive),
        pairs.compute_max_scores(renamed_scores, pairs.is_positive),
        pairs.compute_max_scores(scores, pairs.is_negative),
    ]


def fit_distance_scale(
    projects: list[CandidatePairs], weights: NearMissWeights, language: str
) -> ScaleFit:
    """Return the lowest distance scale that meets the false positive rate of `language`."""
    scores = np.concatenate([score_old_functions(pairs, weights) for pairs in projects], axis=1)
    cutoff = float(np.quantile(scores[2], 1 - MAX_FALSE_POSITIVE_RATES[language]))
    distance_scale = round((1 - DEFAULT_NEAR_MISS_THRESHOLD) / max(1 - cutoff, 0.01), 3)
    return ScaleFit(distance_scale, *(scores > cutoff).mean(axis=1).tolist())


def fit_weights(
    projects_by_language: dict[str, list[CandidatePairs]],
) -> tuple[NearMissWeights, dict[str, ScaleFit]]:
    """Return the mean of the grid points with the highest recall, and the scales that it needs."""
    function_counts = [
        sum(pairs.old_function_count for pairs in projects)
        for projects in projects_by_language.values()
    ]

    def fit_scales(weights: NearMissWeights) -> dict[str, ScaleFit]:
        return {
            language: fit_distance_scale(projects, weights, language)
            for language, projects in projects_by_language.items()
        }

    def count_true_positives(weights: NearMissWeights) -> float:
        recalls = [
            (1 - RENAMED_FRACTION) * fit.recall + RENAMED_FRACTION * fit.renamed_recall
            for fit in fit_scales(weights).values()
        ]
        return np.dot(recalls, function_counts)

    best_points = sorted(WEIGHT_GRID, key=count_true_positives)[-AVERAGED_POINT_COUNT:]
    weights = NearMissWeights(*np.mean(best_points, axis=0).round(2).tolist())
    return weights, fit_scales(weights)


def main() -> None:
    """Print the fitted constants, and each language family's rates."""
    parser = create_parser(__doc__, "corpus")
    add_releases_option(parser)
    options = parser.parse_args()
    projects_by_language = {language: [] for language in MAX_FALSE_POSITIVE_RATES}
    for revisions in read_revision_pairs(options.corpus, "valid", options.releases):
        projects_by_language[revisions.language].append(find_candidate_pairs(revisions))
    weights, fits = fit_weights(projects_by_language)
    print(f"DEFAULT_WEIGHTS = {weights}")
    print("DISTANCE_SCALES =", {language: fit.distance_scale for language, fit in fits.items()})
    for language, fit in fits.items():
        print(f"{language}: {fit}")


if __name__ == "__main__":
    main()
