"""The measures that training selects by and `evaluate` reports."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from astvec.utils.arrays import Floats, Indices, Mask

_SCORE_BATCH_SIZE = 1 << 22


def count_confusions(
    labels: Indices, predictions: Indices, classes: list[str]
) -> list[dict[str, Any]]:
    """Return the ten most frequent pairs of a label and a wrong prediction.

    Multi-label predictions have no such pairs.
    """
    if labels.ndim == 2:
        return []
    is_wrong = labels != predictions
    counts = Counter(zip(labels[is_wrong].tolist(), predictions[is_wrong].tolist(), strict=True))
    return [
        {"label": classes[label], "taken_for": classes[prediction], "count": count}
        for (label, prediction), count in counts.most_common(10)
    ]


def count_class_outcomes(labels: Indices, predictions: Indices, class_count: int) -> Indices:
    """Return the [classes, 3] counts of true positives, of predictions and of examples.

    `labels` and `predictions` are class indices, or [examples, classes] matrices of 0 and 1.
    """
    if labels.ndim == 2:
        return np.stack([labels & predictions, predictions, labels], axis=2).sum(axis=0)
    indices = labels[labels == predictions], predictions, labels
    return np.stack([np.bincount(part, minlength=class_count) for part in indices], axis=1)


def compute_macro_f1(outcomes: Indices) -> float:
    """Return the mean F1 of the classes in `outcomes` that occur or are predicted."""
    scores = [summarize_outcomes(*counts)["f1"] for counts in outcomes.tolist() if any(counts)]
    return sum(scores) / max(len(scores), 1)


def compute_map_at_r(
    score_rows: Callable[[slice], Floats], labels: Indices
) -> tuple[float, Indices]:
    """Return MAP@R, and each program's nearest neighbor.

    `score_rows(rows)` scores those programs against all. R is the number of other programs in the
    query's class, and a query with none is left out.
    """
    relevant_counts = np.bincount(labels)[labels] - 1
    precisions, nearest = [], []
    step = max(1, _SCORE_BATCH_SIZE // len(labels))
    for start in range(0, len(labels), step):
        rows = slice(start, min(start + step, len(labels)))
        distances = -score_rows(rows)
        distances[np.arange(len(distances)), np.arange(rows.start, rows.stop)] = np.inf
        depth = int(relevant_counts[rows].max(initial=1))
        top = np.argpartition(distances, depth - 1, axis=1)[:, :depth]
        top = np.take_along_axis(top, np.take_along_axis(distances, top, 1).argsort(1), 1)
        rank = np.arange(1, depth + 1)
        hits = (labels[top] == labels[rows, None]) & (rank <= relevant_counts[rows, None])
        precisions.append((hits * hits.cumsum(1) / rank).sum(1))
        nearest.append(top[:, 0])
    has_relevant = relevant_counts > 0
    averages = np.concatenate(precisions)[has_relevant] / relevant_counts[has_relevant]
    return float(averages.mean()) if len(averages) else 0.0, np.concatenate(nearest)


def compute_precision_recall_f1(labels: Mask, predictions: Mask) -> dict[str, float]:
    """Return the precision, recall and F1 of binary `predictions`."""
    return summarize_outcomes(
        int((labels & predictions).sum()), int(predictions.sum()), int(labels.sum())
    )


def summarize_outcomes(
    true_positives: int, predicted_count: int, positive_count: int
) -> dict[str, float]:
    """Return the precision, recall and F1. Each is 0 where it is undefined."""
    return {
        "precision": true_positives / max(predicted_count, 1),
        "recall": true_positives / max(positive_count, 1),
        "f1": 2 * true_positives / max(predicted_count + positive_count, 1),
    }


def find_best_threshold(
    scores: Floats, labels: Mask, weights: Floats | None = None
) -> tuple[float, float]:
    """Return the threshold with the highest F1, halfway between two scores, and that F1."""
    order = np.argsort(-scores, kind="stable")
    scores, labels = scores[order].astype(float), labels[order]
    weight = np.ones(len(scores)) if weights is None else weights[order].astype(float)
    next_scores = np.append(scores[1:], 0)
    f1 = 2 * np.cumsum(weight * labels) / (np.cumsum(weight) + (weight * labels).sum())
    best = np.argmax(np.where(scores > next_scores, f1, 0))
    return float(scores[best] + next_scores[best]) / 2, float(f1[best])
