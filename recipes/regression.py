"""Logistic regression, in the form that `astvec.network.heads.predict_logistic` reads."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from astvec.utils.arrays import Floats, Mask


def fit_logistic(
    inputs: Floats, targets: Mask, sample_weights: np.ndarray | None, penalty: float
) -> Floats:
    """Return the weight of each input, followed by the bias."""
    mean, scale = inputs.mean(0), inputs.std(0) + 1e-6
    regression = LogisticRegression(alpha=penalty, max_iter=1000)
    regression.fit((inputs - mean) / scale, targets, sample_weights)
    weights = regression.coef_[0] / scale
    return np.append(weights, regression.intercept_[0] - weights @ mean).astype(np.float32)
