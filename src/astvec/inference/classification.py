"""A classifier's logits: from the vector and, if it was trained on few rows, from sparse features.

A dense vector blurs the rare words that distinguish a project's classes. Sparse features keep them.
"""

import numpy as np

from astvec.features.characters import CHARACTER_FEATURE_NAME
from astvec.features.sparse import SparseFeatures
from astvec.inference.similarity import Fitted
from astvec.network import heads
from astvec.network.backends.numpy import NumpyBackend
from astvec.network.vocabulary import EmbeddingBags
from astvec.utils.arrays import Floats, Indices

MULTILABEL_MARKER = "classes/multilabel"  # a key of the fitted parameters


def has_sparse_classifier(fitted: Fitted) -> bool:
    """Return whether the model has a linear classifier on sparse features."""
    return "bags/names" in fitted


def has_character_features(fitted: Fitted) -> bool:
    """Return whether the sparse classifier also reads character n-grams. Older ones do not."""
    return f"bags/{CHARACTER_FEATURE_NAME}" in fitted


def is_multilabel(fitted: Fitted) -> bool:
    """Return whether the classifier decides each class independently of the others."""
    return MULTILABEL_MARKER in fitted


def compute_probabilities(fitted: Fitted, logits: Floats) -> Floats:
    """Return the [programs, classes] probabilities of `logits`."""
    return heads.sigmoid(logits) if is_multilabel(fitted) else heads.softmax(logits)


def compute_log_odds(fitted: Fitted, logits: Floats, class_index: int) -> Floats:
    """Return log(p / (1 - p)) of one class for each program."""
    if is_multilabel(fitted):
        return logits[:, class_index]
    return logits[:, class_index] - np.logaddexp.reduce(np.delete(logits, class_index, 1), axis=1)


def predict_labels(logits: Floats, *, multilabel: bool) -> Indices:
    """Return each program's best class or, if `multilabel`, a 1 for each probability over 0.5."""
    return (logits > 0).astype(np.intp) if multilabel else logits.argmax(axis=1)


def compute_label_logits(
    fitted: Fitted, vectors: Floats, sparse_features: SparseFeatures
) -> Floats:
    """Return [programs, classes] logits."""
    logits: Floats = heads.compute_class_logits(fitted, vectors)
    if has_sparse_classifier(fitted):
        logits += compute_sparse_logits(fitted, sparse_features)
    return logits


def compute_sparse_logits(fitted: Fitted, sparse_features: SparseFeatures) -> Floats:
    """Return the logits of the sparse features. `bags/NAME` has a row per `idf/NAME/features`."""
    logits = np.zeros((len(sparse_features["names"]), fitted["bags/names"].shape[1]), np.float32)
    for name, vectors in sparse_features.items():
        vocabulary, features = fitted[f"idf/{name}/features"], vectors.values["feature"]
        rows = np.searchsorted(vocabulary, features) % len(vocabulary)
        weights = vectors.values["weight"] * (vocabulary[rows] == features)
        bags = EmbeddingBags(rows, weights, vectors.offsets)
        logits += NumpyBackend().embed(fitted[f"bags/{name}"], bags)
    return logits
