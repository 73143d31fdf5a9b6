"""Output heads: class logits and pair scores from vectors.

`fitted` is a model's mapping of fitted parameters, such as `SavedModel.fitted`.
"""

from typing import Any

import numpy as np

from astvec.errors import AstvecError
from astvec.network.backends.base import Weights
from astvec.network.batching import Array
from astvec.utils.arrays import Floats, normalize_rows


def compute_class_logits(fitted: Weights, vectors: Array) -> Array:
    """Return the logits [programs, classes] of the linear classification head."""
    return vectors @ fitted["classes/matrix"] + fitted["classes/bias"]


def export_linear_head(head: Any, vector_dim: int, class_count: int) -> dict[str, Floats]:
    """Return a copy of the weights of a `torch.nn.Linear`, for `compute_class_logits`."""
    if class_count < 2:
        raise AstvecError(f"classes should name two or more outputs of head, not {class_count}")
    if not hasattr(head, "weight") or head.weight.shape != (class_count, vector_dim):
        raise AstvecError(f"head should be Linear({vector_dim}, {class_count}), not {head!r}")
    bias = np.zeros(class_count) if head.bias is None else head.bias.numpy(force=True)
    return {
        "classes/matrix": head.weight.numpy(force=True).T.astype(np.float32),
        "classes/bias": bias.astype(np.float32),
    }


def compute_distance_logits(fitted: Weights, left: Array, right: Array) -> Array:
    """Return the logits of ASTNN's pair head: linear(|left - right|)."""
    return abs(left - right) @ fitted["distance/weights"] + fitted["distance/bias"]


def softmax(logits: Floats) -> Floats:
    """Return the softmax of each row."""
    exponentials = np.exp(logits - logits.max(axis=1, keepdims=True))
    return exponentials / exponentials.sum(axis=1, keepdims=True)


def sigmoid(logits: Floats) -> Floats:
    """Return the logistic function as float32. It uses tanh, which cannot overflow."""
    return (np.tanh(logits / 2) / 2 + 0.5).astype(np.float32)


def score_pairs(fitted: Weights, left: Floats, right: Floats) -> Floats:
    """Return the scores [n] in [0, 1] of corresponding rows of `left` and `right`.

    A score is the pair head's probability if the model has that head, and otherwise the cosine.
    """
    if "distance/weights" in fitted:
        return sigmoid(compute_distance_logits(fitted, left, right))
    return np.vecdot(normalize_rows(left), normalize_rows(right)).clip(0, 1)


def score_all_pairs(fitted: Weights, left: Floats, right: Floats) -> Floats:
    """Return the `score_pairs` [n, m] of every row of `left` with every row of `right`."""
    if "distance/weights" in fitted:
        rows = [score_pairs(fitted, vector, right) for vector in left]
        return np.array(rows, np.float32).reshape(len(left), len(right))
    return (normalize_rows(left) @ normalize_rows(right).T).clip(0, 1)


def predict_logistic(weights: Floats, inputs: Floats) -> Floats:
    """Return the probabilities of a logistic regression whose last weight is the bias."""
    return sigmoid(inputs @ weights[:-1] + weights[-1])
