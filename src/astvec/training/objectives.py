"""Training objectives. Each one samples batches, computes their loss and validates."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from astvec.datasets.examples import Examples
from astvec.features.forest import Forest
from astvec.inference.classification import predict_labels
from astvec.metrics import (
    compute_macro_f1,
    compute_map_at_r,
    count_class_outcomes,
    count_confusions,
    find_best_threshold,
)
from astvec.network import heads
from astvec.network.config import Architecture
from astvec.training.class_weights import (
    compute_calibration_loss,
    compute_class_losses,
    compute_class_weights,
)
from astvec.training.config import ClassWeight
from astvec.training.splits import validates_unseen_classes
from astvec.utils.arrays import Floats, Indices, compute_offsets, expand_row_indices, take_rows

type FittedParameters = dict[str, NDArray[Any]]

_EXAMPLES_PER_CLASS = 4  # in a contrastive batch
_MAX_THRESHOLD_SAMPLE_SIZE = 2000  # programs; the threshold search scores all their pairs
_MIN_SUPERVISED_SUBTREE_HEIGHT = 3
_BATCH_NORM_EPSILON = 1e-5
# On POJ's validation problems, MAP@R is level from 0.5 to 1.2, and over a point lower at 0.
_SPREADING_WEIGHT = 0.5


class Batch(NamedTuple):
    """The input of one training step."""

    programs: Indices  # into `Objective.train_forest`
    targets: Indices  # passed to the objective's loss


class Calibration(NamedTuple):
    """What is fitted and measured on the validation set after training."""

    fitted: FittedParameters
    threshold: float | None  # the minimum score of a clone pair
    most_confused: list[dict[str, Any]]


class Objective(nn.Module, ABC):
    """A training objective, with the trainable parameters of its output head."""

    metric: str  # the name of the validation metric; higher is better

    def __init__(
        self, train_forest: Forest, validation_forest: Forest, head: dict[str, Tensor]
    ) -> None:
        super().__init__()
        self.train_forest = train_forest
        self.validation_forest = validation_forest
        self.head = nn.ParameterDict(head)

    def export_head(self) -> FittedParameters:
        """Return a NumPy copy of the head's parameters."""
        return {name: weight.numpy(force=True).copy() for name, weight in self.head.items()}

    @abstractmethod
    def sample_batches(self, rng: np.random.Generator, batch_size: int) -> Iterator[Batch]:
        """Yield batches of about `batch_size` programs, indefinitely."""

    @abstractmethod
    def compute_loss(self, vectors: Tensor, targets: Tensor) -> Tensor:
        """Return the loss of a batch, given the vectors of its programs."""

    @abstractmethod
    def validate(self, vectors: Floats) -> float:
        """Return the metric, given the vectors of `validation_forest`."""


class SupervisedObjective(Objective):
    """An objective on the user's labeled examples."""

    def __init__(
        self, train_set: Examples, validation_set: Examples, head: dict[str, Tensor]
    ) -> None:
        super().__init__(train_set.forest, validation_set.forest, head)
        self.train_set = train_set
        self.validation_set = validation_set

    @abstractmethod
    def calibrate(self, vectors: Floats) -> Calibration:
        """Return the final head and threshold, given the vectors of `validation_forest`."""


class Classification(SupervisedObjective):
    """Cross-entropy with label smoothing on a linear head."""

    loss_weights: Tensor  # `class_weights` on the device

    def __init__(
        self,
        train_set: Examples,
        validation_set: Examples,
        dim: int,
        class_weight: ClassWeight = None,
    ) -> None:
        head = {
            "classes/matrix": torch.zeros(dim, len(train_set.classes)),
            "classes/bias": torch.zeros(len(train_set.classes)),
        }
        super().__init__(train_set, validation_set, head)
        self.class_weights = compute_class_weights(train_set, class_weight)
        self.register_buffer("loss_weights", torch.from_numpy(self.class_weights), persistent=False)
        # Accuracy would select the epoch that neglects the rare classes.
        self.metric = "macro_f1" if class_weight or train_set.is_multilabel else "accuracy"

    def sample_batches(self, rng: np.random.Generator, batch_size: int) -> Iterator[Batch]:
        while True:
            order = rng.permutation(len(self.train_set))
            for indices in np.array_split(order, max(1, len(order) // batch_size)):
                yield Batch(self.train_set.programs[indices, 0], self.train_set.labels[indices])

    def compute_loss(self, vectors: Tensor, targets: Tensor) -> Tensor:
        return self.compute_example_losses(vectors, targets).mean()

    def compute_example_losses(self, vectors: Tensor, labels: Tensor) -> Tensor:
        """Return the loss of each row of `vectors`."""
        logits = heads.compute_class_logits(dict(self.head.items()), vectors)
        return compute_class_losses(logits, labels, self.loss_weights, smoothing=0.1)

    def compute_validation_logits(self, vectors: Floats) -> Floats:
        """Return the logits of the validation examples, given the vectors of their forest."""
        return heads.compute_class_logits(
            self.export_head(), vectors[self.validation_set.programs[:, 0]]
        )

    def score_logits(self, logits: Floats) -> tuple[float, list[dict[str, Any]]]:
        """Return the metric and the most frequent confusions of the validation `logits`."""
        labels, classes = self.validation_set.labels, self.validation_set.classes
        predictions = predict_labels(logits, multilabel=self.validation_set.is_multilabel)
        if self.metric == "accuracy":
            score = float((predictions == labels).mean())
        else:
            score = compute_macro_f1(count_class_outcomes(labels, predictions, len(classes)))
        return score, count_confusions(labels, predictions, classes)

    def validate(self, vectors: Floats) -> float:
        return self.score_logits(self.compute_validation_logits(vectors))[0]

    def calibrate(self, vectors: Floats) -> Calibration:
        """Apply temperature scaling, because label smoothing leaves the head underconfident."""
        logits, labels = self.compute_validation_logits(vectors), self.validation_set.labels
        best_scale = min(
            np.geomspace(0.25, 8, 51).tolist(),
            key=lambda scale: compute_calibration_loss(logits * scale, labels, self.class_weights),
        )
        return Calibration(
            {name: weight * np.float32(best_scale) for name, weight in self.export_head().items()},
            threshold=None,
            most_confused=self.score_logits(logits)[1],
        )


class DeeplySupervisedClassification(Classification):
    """Classification by the state of a tree's root, as in GTE, for small training sets.

    Before training, little signal from a deep tree reaches its root, and it varies around a large
    mean. So the vectors are batch-normalized, and each tall subtree has an auxiliary loss: it must
    predict its program's class too.
    """

    mean: Tensor
    variance: Tensor

    def __init__(
        self,
        train_set: Examples,
        validation_set: Examples,
        dim: int,
        class_weight: ClassWeight = None,
    ) -> None:
        super().__init__(train_set, validation_set, dim, class_weight)
        self.register_buffer("mean", torch.zeros(dim))
        self.register_buffer("variance", torch.ones(dim))
        self.train_forest, self._subtree_offsets = _add_subtree_programs(train_set.forest)

    def sample_batches(self, rng: np.random.Generator, batch_size: int) -> Iterator[Batch]:
        """Yield programs followed by their subtrees. A target is (*labels, 1 for a root)."""
        for programs, labels in super().sample_batches(rng, batch_size):
            offsets, subtrees = take_rows(self._subtree_offsets, programs)
            is_root = np.zeros(len(subtrees), np.intp)
            is_root[offsets[:-1]] = 1
            yield Batch(subtrees, np.column_stack([labels.repeat(np.diff(offsets), 0), is_root]))

    def compute_loss(self, vectors: Tensor, targets: Tensor) -> Tensor:
        vectors = functional.batch_norm(
            vectors, self.mean, self.variance, training=len(vectors) > 1, eps=_BATCH_NORM_EPSILON
        )
        labels, is_root = targets[:, :-1].squeeze(1), targets[:, -1] > 0
        # This is the mean over the roots plus the mean over the subtrees. Selecting either by
        # `is_root` would wait for the device.
        root_count = is_root.sum()
        group_sizes = torch.where(is_root, root_count, len(is_root) - root_count)
        return (self.compute_example_losses(vectors, labels) / group_sizes).sum()

    def export_head(self) -> FittedParameters:
        """Return the head with the batch normalization folded in."""
        head = super().export_head()
        scales = (self.variance + _BATCH_NORM_EPSILON).rsqrt().numpy(force=True)
        matrix = head["classes/matrix"] * scales[:, None]
        bias = head["classes/bias"] - self.mean.numpy(force=True) @ matrix
        return {"classes/matrix": matrix, "classes/bias": bias}


def needs_deep_supervision(architecture: Architecture, train_set: Examples) -> bool:
    """Return whether a classifier should train with `DeeplySupervisedClassification`.

    On a large training set, a run has enough steps without it, and reaches a higher accuracy.
    """
    uses_root_state = architecture.subtrees == "program" and architecture.readout == "max"
    return uses_root_state and len(train_set) < 20_000


def _add_subtree_programs(forest: Forest) -> tuple[Forest, Indices]:
    """Insert each program's tall subtrees after it, as programs. Their states exist anyway.

    Return the new forest, and the offset of each original program in it.
    """
    nodes_by_depth = [forest.statements]
    program_ids_by_depth = [expand_row_indices(forest.statement_offsets)]
    while len(nodes_by_depth[-1]):
        offsets, edges = take_rows(forest.child_offsets, nodes_by_depth[-1])
        is_tall = forest.height[forest.children[edges]] >= _MIN_SUPERVISED_SUBTREE_HEIGHT
        nodes_by_depth.append(forest.children[edges[is_tall]])
        program_ids_by_depth.append(np.repeat(program_ids_by_depth[-1], np.diff(offsets))[is_tall])
    program_ids = np.concatenate(program_ids_by_depth)
    order = np.argsort(program_ids, kind="stable")
    # Every subtree starts a program. The roots of a program with several parse units stay together.
    starts_program = np.arange(len(program_ids)) >= len(forest.statements)
    starts_program[forest.statement_offsets[:-1]] = True
    offsets = compute_offsets(np.bincount(program_ids[starts_program]))
    subtoken_counts = forest.subtoken_counts
    if subtoken_counts is not None:  # the text stays with the program, and a subtree has none
        text_offsets = np.append(0, subtoken_counts.offsets[1:].repeat(np.diff(offsets)))
        subtoken_counts = replace(subtoken_counts, offsets=text_offsets)
    extended_forest = replace(
        forest,
        statement_offsets=np.append(np.flatnonzero(starts_program[order]), len(order)),
        statements=np.concatenate(nodes_by_depth)[order],
        subtoken_counts=subtoken_counts,
    )
    return extended_forest, offsets


class SimilarityObjective(SupervisedObjective):
    """An objective on pair scores. `pair_head` is "cosine", without parameters, or "distance"."""

    def __init__(
        self,
        train_set: Examples,
        validation_set: Examples,
        architecture: Architecture,
        pair_head: str,
    ) -> None:
        dim = architecture.vector_dim
        head = {"distance/weights": torch.full((dim,), -4 / dim), "distance/bias": torch.ones(1)}
        super().__init__(train_set, validation_set, head if pair_head == "distance" else {})
        self.architecture = architecture


def _compute_cosines(vectors: Tensor) -> Tensor:
    """Return the [n, n] cosines, with a diagonal so low that no softmax or maximum selects it."""
    normalized = functional.normalize(vectors)
    return (normalized @ normalized.T).fill_diagonal_(-1e3)


def compute_contrastive_loss(vectors: Tensor, is_positive: Tensor, temperature: float) -> Tensor:
    """Return the supervised contrastive loss on cosines. `is_positive` [n, n] marks the pairs."""
    logits = _compute_cosines(vectors) / temperature
    is_positive = is_positive.clone().fill_diagonal_(False)
    return -((logits.log_softmax(1) * is_positive).sum(1) / is_positive.sum(1).clamp(min=1)).mean()


def compute_spreading_loss(vectors: Tensor) -> Tensor:
    """Return the mean negative log distance to the nearest neighbor, on the unit sphere.

    This is the KoLeo regularizer of Sablayrolles et al. (2019). It keeps a class from collapsing
    to a point, which would discard the features that distinguish unseen classes.
    """
    cosines = _compute_cosines(vectors).amax(1)
    return -(2 - 2 * cosines).clamp(min=1e-4).log().mean() / 2


class ClassSimilarity(SimilarityObjective):
    """Metric learning from class labels: two programs are similar if they have the same class."""

    metric = "map_at_r"

    @cached_property
    def _has_unseen_classes(self) -> bool:
        return validates_unseen_classes(self.train_set, self.validation_set)

    def sample_batches(self, rng: np.random.Generator, batch_size: int) -> Iterator[Batch]:
        """Yield a few examples each of several classes, drawn by the square root of their size."""
        labels = self.train_set.labels
        order = np.argsort(labels, kind="stable")
        class_sizes = np.bincount(labels)
        class_offsets = compute_offsets(class_sizes)
        eligible_classes = np.flatnonzero(class_sizes > 1)
        weights = np.sqrt(class_sizes[eligible_classes])
        slot_count = max(2, batch_size // _EXAMPLES_PER_CLASS)
        class_count = min(slot_count, len(eligible_classes))
        # With few classes, each contributes more examples to fill the batch.
        max_per_class = slot_count * _EXAMPLES_PER_CLASS // class_count
        while True:
            classes = rng.choice(
                eligible_classes, class_count, replace=False, p=weights / weights.sum()
            )
            members = [
                offset + rng.choice(size, min(int(size), max_per_class), replace=False)
                for offset, size in zip(class_offsets[classes], class_sizes[classes], strict=True)
            ]
            indices = order[np.concatenate(members)]
            yield Batch(self.train_set.programs[indices, 0], labels[indices])

    def compute_loss(self, vectors: Tensor, targets: Tensor) -> Tensor:
        is_positive = targets[:, None] == targets
        if not self.head:
            # Each half of the tree part, one direction of the GRU, has its own loss. Like an
            # ensemble of two models, the halves then generalize better to unseen classes.
            tree_vectors = vectors[:, : self.architecture.tree_dim]
            halves = tree_vectors.chunk(2, dim=1)
            views = [*halves, vectors] if self.architecture.words else halves
            losses = [compute_contrastive_loss(view, is_positive, 0.05) for view in views]
            loss = torch.stack(losses).mean()
            if self._has_unseen_classes:  # on the training classes, spreading lowers MAP@R
                return loss + _SPREADING_WEIGHT * compute_spreading_loss(tree_vectors)
            return loss
        logits = heads.compute_distance_logits(dict(self.head.items()), vectors[:, None], vectors)
        return functional.binary_cross_entropy_with_logits(
            logits, is_positive.float(), pos_weight=(~is_positive).sum() / is_positive.sum()
        )

    def _evaluate_retrieval(self, vectors: Floats) -> tuple[float, Indices]:
        """Return the validation MAP@R, and each validation example's nearest neighbor."""
        head = self.export_head()
        vectors = vectors[self.validation_set.programs[:, 0]]
        return compute_map_at_r(
            lambda rows: heads.score_all_pairs(head, vectors[rows], vectors),
            self.validation_set.labels,
        )

    def validate(self, vectors: Floats) -> float:
        return self._evaluate_retrieval(vectors)[0]

    def calibrate(self, vectors: Floats) -> Calibration:
        """Choose the threshold with the best F1 on all pairs of a validation sample."""
        labels = self.validation_set.labels
        head = self.export_head()
        sample = np.random.default_rng(0).permutation(len(labels))[:_MAX_THRESHOLD_SAMPLE_SIZE]
        sample_vectors = vectors[self.validation_set.programs[sample, 0]]
        left, right = np.triu_indices(len(sample), 1)
        scores = heads.score_all_pairs(head, sample_vectors, sample_vectors)[left, right]
        threshold, _ = find_best_threshold(scores, labels[sample[left]] == labels[sample[right]])
        _, neighbors = self._evaluate_retrieval(vectors)
        return Calibration(
            head,
            threshold,
            count_confusions(labels, labels[neighbors], self.validation_set.classes),
        )


class PairSimilarity(SimilarityObjective):
    """Metric learning from labeled pairs."""

    metric = "f1"

    def sample_batches(self, rng: np.random.Generator, batch_size: int) -> Iterator[Batch]:
        """Yield equally many clone and non-clone pairs: all left programs, then all right ones."""
        labels = self.train_set.labels
        pairs_by_label = [np.flatnonzero(labels == label) for label in (0, 1)]
        while True:
            indices = np.concatenate(
                [rng.choice(pairs, max(1, batch_size // 4)) for pairs in pairs_by_label]
            )
            yield Batch(self.train_set.programs[indices].T.ravel(), labels[indices])

    def compute_loss(self, vectors: Tensor, targets: Tensor) -> Tensor:
        left, right = vectors.chunk(2)
        if self.head:
            logits = heads.compute_distance_logits(dict(self.head.items()), left, right)
            return functional.binary_cross_entropy_with_logits(logits, targets.float())
        cosines = functional.cosine_similarity(left, right)
        # The target cosine is 1 for clones, and at most 0 for other pairs.
        return torch.where(targets > 0, 1 - cosines, cosines.relu()).square().mean()

    def _find_threshold(self, vectors: Floats) -> tuple[float, float]:
        """Return the threshold with the best validation F1, and that F1."""
        scores = heads.score_pairs(self.export_head(), *vectors[self.validation_set.programs.T])
        return find_best_threshold(scores, self.validation_set.labels > 0)

    def validate(self, vectors: Floats) -> float:
        return self._find_threshold(vectors)[1]

    def calibrate(self, vectors: Floats) -> Calibration:
        return Calibration(self.export_head(), self._find_threshold(vectors)[0], most_confused=[])
