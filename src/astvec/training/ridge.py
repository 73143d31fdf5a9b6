"""The sparse half of a classifier: a closed-form kernel ridge regression on TF-IDF features."""

from itertools import product

import numpy as np

from astvec.datasets.examples import Examples
from astvec.features.characters import CHARACTER_FEATURE_NAME
from astvec.features.sparse import SparseFeatures, concatenate_sparse_features
from astvec.inference.classification import compute_sparse_logits
from astvec.inference.similarity import apply_tfidf
from astvec.network import heads
from astvec.training.class_weights import compute_calibration_loss
from astvec.training.objectives import Calibration, Classification, FittedParameters
from astvec.utils.arrays import Floats, Indices, expand_row_indices
from astvec.utils.sparse import compute_cosine_matrix

# The weight of each feature set's cosine, and the penalty. They were chosen on the validation
# projects of `benchmarks.classification` and on contest programs, where the optimum is flat.
_KERNEL_WEIGHTS = {"subtrees": 0.2, "words": 0.1, "names": 0.2, CHARACTER_FEATURE_NAME: 0.5}
_L2_PENALTY = 0.1
_MAX_COEFFICIENT_COUNT = 4_000_000  # per feature set; the rarest features are dropped first


def fit_sparse_classifier(
    objective: Classification, network_calibration: Calibration, vectors: Floats
) -> tuple[Calibration, float]:
    """Ensemble the network's head with a ridge classifier, and return it with its metric.

    The validation set, whose `vectors` are given, selects the scales of the two logits and measures
    the metric. The ridge classifier is then refitted on both sets.
    """
    train_set, validation_set = objective.train_set, objective.validation_set
    labels, class_weights = validation_set.labels, objective.class_weights
    train_features = _get_sparse_features(train_set)
    validation_features = _get_sparse_features(validation_set)
    ridge = _fit_ridge(train_features, train_set.labels, class_weights)
    ridge_logits = compute_sparse_logits(ridge, apply_tfidf(ridge, validation_features))
    head = network_calibration.fitted
    network_logits = heads.compute_class_logits(head, vectors[validation_set.programs[:, 0]])

    def combine_logits(scales: tuple[float, float]) -> Floats:
        return scales[0] * network_logits + scales[1] * ridge_logits

    scales = min(
        product(np.linspace(0.1, 1, 10).tolist(), np.geomspace(2, 16, 10).tolist()),
        key=lambda scales: compute_calibration_loss(combine_logits(scales), labels, class_weights),
    )
    all_features = concatenate_sparse_features([train_features, validation_features])
    all_labels = np.concatenate([train_set.labels, labels])
    fitted = _fit_ridge(all_features, all_labels, class_weights, scales[1])
    fitted |= {name: weight * np.float32(scales[0]) for name, weight in head.items()}
    score, most_confused = objective.score_logits(combine_logits(scales))
    return Calibration(fitted, None, most_confused), score


def _get_sparse_features(examples: Examples) -> SparseFeatures:
    """Return the sparse features with one row per example."""
    return {
        name: rows.take(examples.programs[:, 0]) for name, rows in examples.sparse_features.items()
    }


def _fit_ridge(
    features: SparseFeatures, labels: Indices, class_weights: Floats, logit_scale: float = 1
) -> FittedParameters:
    """Return the IDF weights and the coefficients [features, classes] of each feature set.

    There are fewer programs than features, so this solves the dual problem.
    """
    fitted: FittedParameters = {}
    class_count = len(class_weights)
    for name, rows in features.items():
        # The appended 0 keeps the vocabulary nonempty if no program has a feature of this set.
        hashes, frequencies = np.unique(
            np.append(rows.values["feature"], np.uint32(0)), return_counts=True
        )
        top = np.sort(
            np.argsort(-frequencies, kind="stable")[: _MAX_COEFFICIENT_COUNT // class_count]
        )
        fitted[f"idf/{name}/features"] = hashes[top]
        # The last IDF weight is for unknown features.
        idf = 1 + np.log((1 + len(labels)) / (1 + np.append(frequencies[top], 1)))
        fitted[f"idf/{name}/weights"] = idf.astype(np.float32)
    tfidf = apply_tfidf(fitted, features)
    kernel = sum(
        weight * compute_cosine_matrix(tfidf[name], tfidf[name])
        for name, weight in _KERNEL_WEIGHTS.items()
    )
    # The fit nearly interpolates, so class weights scale the targets instead of the errors.
    targets: np.ndarray
    if labels.ndim == 2:
        targets = np.where(labels, class_weights, -1) / (1 + class_weights)
    else:
        targets = (np.eye(class_count)[labels] - 1 / class_count) * class_weights[labels, None]
    dual = np.linalg.solve(kernel + _L2_PENALTY * np.eye(len(labels)), targets) * logit_scale

    # The primal coefficients are Xᵀ times the dual ones.
    for name, rows in tfidf.items():
        vocabulary = fitted[f"idf/{name}/features"]
        feature_ids = np.searchsorted(vocabulary, rows.values["feature"]) % len(vocabulary)
        program_ids = expand_row_indices(rows.offsets)
        is_known = vocabulary[feature_ids] == rows.values["feature"]
        values = _KERNEL_WEIGHTS[name] * rows.values["weight"] * is_known
        coefficients = [
            np.bincount(feature_ids, values * class_dual[program_ids], len(vocabulary))
            for class_dual in dual.T
        ]
        fitted[f"bags/{name}"] = np.stack(coefficients, 1).astype(np.float16)
    return fitted
