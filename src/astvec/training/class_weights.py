"""Class weights, and the weighted loss of single-label and multi-label classifiers."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from astvec.datasets.examples import Examples
from astvec.errors import check_choice
from astvec.training.config import ClassWeight
from astvec.utils.arrays import Floats, Indices


def compute_class_weights(train_set: Examples, class_weight: ClassWeight) -> Floats:
    """Return a weight per class. With several labels, it is that of the positive examples."""
    class_sizes = train_set.class_sizes
    if class_weight == "balanced":
        other_sizes = len(train_set) - class_sizes if train_set.is_multilabel else 1
        weights = np.maximum(other_sizes, 1) / class_sizes
    else:
        weight_by_label = class_weight if isinstance(class_weight, dict) else {}
        for label in weight_by_label:
            check_choice("class_weight", label, train_set.classes)
        weights = np.array([weight_by_label.get(label, 1) for label in train_set.classes], float)
    if not train_set.is_multilabel:
        weights /= weights @ class_sizes / len(train_set)  # the mean over the examples becomes 1
    return weights.astype(np.float32)


def compute_class_losses(
    logits: Tensor, labels: Tensor, class_weights: Tensor, smoothing: float
) -> Tensor:
    """Return each example's weighted cross-entropy, binary for [examples, classes] `labels`.

    PyTorch's own class weights would also scale the smoothing, in favor of the rare classes.
    """
    if labels.ndim == 1:
        losses = functional.cross_entropy(
            logits, labels, reduction="none", label_smoothing=smoothing
        )
        return losses * class_weights[labels]
    targets = labels * (1 - smoothing) + smoothing / labels.shape[1]
    weights = torch.where(labels > 0, class_weights, 1)
    losses = functional.binary_cross_entropy_with_logits(logits, targets, weights, reduction="none")
    return losses.sum(1)


def compute_calibration_loss(logits: Floats, labels: Indices, class_weights: Floats) -> float:
    """Return the loss by which held-out examples select the scale of the logits."""
    # Laplace smoothing keeps a small validation set without errors from implying certainty.
    smoothing = 1 / (len(labels) + 2)
    logit_tensor = torch.tensor(logits, dtype=torch.float32)
    losses = compute_class_losses(
        logit_tensor, torch.tensor(labels), torch.tensor(class_weights), smoothing
    )
    return losses.mean().item()
