"""The default threshold, which adapts to the scores that independent work reaches in a cohort."""

from typing import NamedTuple

import numpy as np

from astvec.plagiarism.scoring import MIN_COHORT_SIZE
from astvec.utils.arrays import Floats

# The baseline of fewer than `MIN_COHORT_SIZE` submissions lies in this range. So few cannot show
# what the task prescribes, so short independent programs score higher than in a class.
SMALL_COHORT_BASELINE_RANGE = 0.15, 0.3
# The baseline ignores this many nearest neighbors of each submission, because they may be copies.
IGNORED_NEIGHBOR_COUNT = 2
# It is a low quantile over the submissions, because most of a cohort may share one solution.
BASELINE_QUANTILE = 0.2
# That quantile is too low if many submissions are outliers, so this part of the median bounds it.
MIN_MEDIAN_FRACTION = 0.3
# If nearly all of a cohort shares one solution, the baseline is that of copies. This bound keeps
# their closest pairs listed.
MAX_THRESHOLD = 0.8


class ThresholdRule(NamedTuple):
    """The default threshold: 1 - (1 - minimum) * (1 - baseline similarity) ** exponent.

    Scores saturate at 1, and so does this curve. Unlike a line, it therefore extrapolates to tasks
    that prescribe more of their solutions than those in the fit.
    """

    minimum: float
    exponent: float

    def compute_threshold(self, baseline_similarity: float) -> float:
        """Return the threshold for a cohort with `baseline_similarity`."""
        threshold = 1 - (1 - self.minimum) * (1 - baseline_similarity) ** self.exponent
        return round(min(threshold, MAX_THRESHOLD), 2)


# Fitted by recipes/fit_plagiarism_score.py.
THRESHOLD_RULE = ThresholdRule(minimum=0.17, exponent=1.6)


def estimate_baseline_similarity(neighbor_scores: Floats) -> float:
    """Estimate the baseline similarity: the score that independent work reaches in this cohort.

    `neighbor_scores` has a row per submission, with its best scores in descending order. A negative
    score marks a pair that was not compared.
    """
    if len(neighbor_scores) >= MIN_COHORT_SIZE:
        scores = neighbor_scores[:, IGNORED_NEIGHBOR_COUNT]
        # With --against, most submissions have no such neighbor if the other side is small.
        if np.median(scores) >= 0:
            low, median = np.quantile(scores[scores >= 0], [BASELINE_QUANTILE, 0.5])
            return float(max(low, MIN_MEDIAN_FRACTION * median))
    # Each submission's best match may be a copy, and the lowest of the others is taken as honest.
    other_scores = neighbor_scores[:, 1:][neighbor_scores[:, 1:] >= 0]
    return float(np.clip(min(other_scores, default=0), *SMALL_COHORT_BASELINE_RANGE))
