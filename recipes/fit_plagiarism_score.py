"""Fit the parameters of the plagiarism score, its default threshold and its clusters.

This prints the constants for astvec/plagiarism/, and the metrics of each data set. It also prints
those of each IR-Plag task under a fit that leaves that task out.
"""

import tempfile
from collections.abc import Iterable, Mapping
from itertools import combinations, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from astvec.plagiarism.clustering import build_dendrogram, cut_dendrogram
from astvec.plagiarism.loading import load_cohort
from astvec.plagiarism.scoring import (
    SCORE_PARAMETERS,
    ScoreParameters,
    Scorer,
    WeightedFingerprints,
    weigh_fingerprints,
)
from astvec.plagiarism.threshold import ThresholdRule, estimate_baseline_similarity
from astvec.tasks.find_clones import plan_scan
from astvec.utils.arrays import Floats, Indices, Mask
from recipes.arguments import create_parser
from recipes.cohorts import HONEST_LABEL, IRPLAG_HELP, IRPLAG_TASKS, LabeledCohort, read_datasets

# Each data set's share of the loss. The rest have 0.5. IR-Plag's first task prints one line five
# times, so many of its independent solutions are equal.
DATASET_WEIGHTS = {
    "ConPlag": 4, "Synthetic": 1.5, "Synthetic, short": 1, "Synthetic, leaked": 1,
    "IR-Plag 1": 0.1, "IR-Plag 1, obfuscated": 0, "IR-Plag 1, whole": 0.1,
    "Python, no copies": 2, "IR-Plag 2": 1.5, "IR-Plag 3": 1.5,
}  # fmt: skip
DEFAULT_DATASET_WEIGHT = 0.5
# The loss is the miss rate plus these multiples of 1 - AUC, of the false positive rate, and of that
# rate's excess over its limit.
AUC_COST, FALSE_POSITIVE_COST, EXCESS_COST = 3, 2, 12
MAX_FALSE_POSITIVE_RATE = 0.025
# The loss is flat near its minimum, and new weights change every user's scores. They therefore
# replace `SCORE_PARAMETERS` only if they lower it by this fraction.
MIN_LOSS_REDUCTION = 0.02
# Only these weights are searched. The others stay positive, so that code without variables counts.
PARAMETER_GRID = [
    ScoreParameters(
        {**SCORE_PARAMETERS.kind_weights, "USE_PAIR": pair, "PHRASE": phrase, "NUMBER": number},
        max_literal_weight,
        smoothing,
    )
    for pair, phrase, number, max_literal_weight, smoothing in product(
        (0.5, 1), (4, 8), (8, 16, 32), (100, 200), (12, 24, 36)
    )
]
RULE_GRID = [
    ThresholdRule(minimum / 100, exponent / 10)
    for minimum, exponent in product(range(6, 24), range(10, 25))
]
COHESION_WEIGHT_GRID = [twentieth / 20 for twentieth in range(9)]


class LoadedCohort(NamedTuple):
    """The inputs of the score for one cohort, and its labels by submission index."""

    fingerprints: WeightedFingerprints
    pairs: Indices  # [pairs, 2]
    is_copy: Mask
    copy_groups: list[set[int]]

    def compute_scores(self, parameters: ScoreParameters) -> tuple[Floats, float]:
        """Return the matrix of scores, with -1 on its diagonal, and the baseline similarity."""
        rows = np.arange(len(self.fingerprints.class_ids))
        scores = Scorer(self.fingerprints, parameters).compute_scores(rows)
        scores[rows, rows] = -1
        return scores, estimate_baseline_similarity(-np.sort(-scores))


class Metrics(NamedTuple):
    """The results on one data set. The rates have an entry for each rule in `RULE_GRID`."""

    auc: float
    recalls: Floats
    false_positive_rates: Floats

    def compute_losses(self) -> Floats:
        """Return the loss of each rule."""
        excesses = (self.false_positive_rates - MAX_FALSE_POSITIVE_RATE).clip(0)
        false_positive_loss = (
            FALSE_POSITIVE_COST * self.false_positive_rates + EXCESS_COST * excesses
        )
        return 1 - self.recalls + AUC_COST * (1 - self.auc) + false_positive_loss

    def format_rule(self, rule_index: int) -> str:
        """Return the metrics with one rule."""
        return (
            f"AUC {self.auc:.3f}, recall {self.recalls[rule_index]:.1%},"
            f" false positive rate {self.false_positive_rates[rule_index]:.1%}"
        )


def load_labeled_cohort(labeled_cohort: LabeledCohort) -> LoadedCohort:
    """Fingerprint a cohort, and keep the labels of the files that were loaded."""
    with tempfile.TemporaryDirectory() as directory:
        labeled_cohort.write_files(Path(directory))
        job = plan_scan([directory, None, None], "file", (), None, {})
        cohort = load_cohort(job.files, job.unit, job.sides, all_files=False, jobs=1)
    rows = {
        int(Path(submission.path).stem): row for row, submission in enumerate(cohort.submissions)
    }
    is_copy_by_pair = {
        (rows[left], rows[right]): label != HONEST_LABEL
        for (left, right), label in labeled_cohort.pair_labels.items()
        if left in rows and right in rows
    }
    return LoadedCohort(
        weigh_fingerprints(cohort),
        np.array(list(is_copy_by_pair)),
        np.array(list(is_copy_by_pair.values())),
        [
            {rows[index] for index in group & rows.keys()}
            for group in labeled_cohort.list_copy_groups()
        ],
    )


def evaluate_parameters(cohorts: list[LoadedCohort], parameters: ScoreParameters) -> Metrics:
    """Return the metrics of `cohorts`. Each copy has the same weight in the AUC within cohorts."""
    copy_aucs, listed_counts = [], []
    for cohort in cohorts:
        matrix, baseline = cohort.compute_scores(parameters)
        scores, is_copy = matrix[*cohort.pairs.T], cohort.is_copy
        thresholds = [rule.compute_threshold(baseline) for rule in RULE_GRID]
        listed_counts.append(
            [
                len(part) - np.searchsorted(np.sort(part), thresholds)
                for part in (scores[is_copy], scores[~is_copy])
            ]
        )
        if not is_copy.all():
            outranked_counts = rankdata(scores)[is_copy] - rankdata(scores[is_copy])
            copy_aucs += list(outranked_counts / np.count_nonzero(~is_copy))
    copy_counts, honest_counts = np.sum(listed_counts, axis=0)
    is_copy = np.concatenate([cohort.is_copy for cohort in cohorts])
    false_positive_rates = honest_counts / (~is_copy).sum()
    if not is_copy.any():
        return Metrics(1, np.ones_like(false_positive_rates), false_positive_rates)
    return Metrics(float(np.mean(copy_aucs)), copy_counts / is_copy.sum(), false_positive_rates)


def find_best_fit(
    results: list[Mapping[str, Metrics]], names: Iterable[str], min_loss_reduction: float = 0
) -> tuple[int, int]:
    """Return the indices into the two grids with the lowest loss on the data sets `names`.

    Anything but `SCORE_PARAMETERS` must lower the loss by the fraction `min_loss_reduction`.
    """
    losses = np.sum(
        [
            [
                DATASET_WEIGHTS.get(name, DEFAULT_DATASET_WEIGHT) * result[name].compute_losses()
                for result in results
            ]
            for name in names
        ],
        axis=0,
    )
    is_current = [parameters == SCORE_PARAMETERS for parameters in PARAMETER_GRID]
    losses[is_current] *= 1 - min_loss_reduction
    return divmod(int(losses.argmin()), len(RULE_GRID))


def measure_exact_clusters(
    cohorts: list[LoadedCohort],
    parameters: ScoreParameters,
    rule: ThresholdRule,
    cohesion_weight: float,
) -> float:
    """Return the fraction of the groups of copies that are exactly a cluster."""
    is_exact = []
    for cohort in cohorts:
        scores, baseline = cohort.compute_scores(parameters)
        indices = range(len(scores))
        pair_scores = {pair: float(scores[pair]) for pair in combinations(indices, 2)}
        merges = build_dendrogram(pair_scores, [0] * len(scores), indices, cohesion_weight)
        clusters = list(map(set, cut_dendrogram(merges, rule.compute_threshold(baseline)).values()))
        is_exact += [group in clusters for group in cohort.copy_groups]
    return float(np.mean(is_exact))


def main() -> None:
    """Print the fitted constants, and each data set's metrics."""
    parser = create_parser(__doc__, "data")
    parser.add_argument("irplag", type=Path, help=IRPLAG_HELP)
    options = parser.parse_args()
    datasets = {
        name: list(map(load_labeled_cohort, cohorts))
        for name, cohorts in read_datasets(options.data, options.irplag, "valid").items()
    }
    results: list[Mapping[str, Metrics]] = [
        {name: evaluate_parameters(cohorts, parameters) for name, cohorts in datasets.items()}
        for parameters in PARAMETER_GRID
    ]
    parameter_index, rule_index = find_best_fit(results, datasets, MIN_LOSS_REDUCTION)
    parameters, rule = PARAMETER_GRID[parameter_index], RULE_GRID[rule_index]
    all_cohorts = [*cohorts for cohorts in datasets.values()]
    exact_rate, cohesion_weight = max(
        (measure_exact_clusters(all_cohorts, parameters, rule, weight), weight)
        for weight in COHESION_WEIGHT_GRID
    )
    print(f"SCORE_PARAMETERS = {parameters}\nTHRESHOLD_RULE = {rule}")
    print(f"COHESION_WEIGHT = {cohesion_weight}  # {exact_rate:.1%} of the clusters are exact")
    for name, metrics in results[parameter_index].items():
        print(f"{name}: {metrics.format_rule(rule_index)}")
    for task in IRPLAG_TASKS:
        held_out = [name for name in datasets if name.startswith(f"IR-Plag {task}")]
        parameter_index, rule_index = find_best_fit(results, datasets.keys() - held_out)
        for name in held_out:
            print(f"{name}, left out: {results[parameter_index][name].format_rule(rule_index)}")


if __name__ == "__main__":
    main()
