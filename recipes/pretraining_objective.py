"""The pretraining objective of the tree encoder.

It has two contrastive losses. One pairs equivalent programs. The other pairs a program with its
description: its masked name and its documentation, or the title of its problem.
"""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from astvec.training.objectives import Batch, Objective, compute_contrastive_loss
from astvec.utils.arrays import Floats, Indices, compute_offsets
from recipes.evaluation_sets import EvaluationSet, compute_mean_metric, concatenate_programs
from recipes.pretraining_data import PretrainingData, ProgramKind, parse_programs

_TEMPERATURE = 0.07
_DESCRIPTION_LOSS_WEIGHT = 0.15
# The fractions of a batch that are positive pairs. The rest are unpaired library functions.
_PAIR_FRACTIONS = {ProgramKind.CONTEST: 0.47, ProgramKind.SOLUTION: 0.18, ProgramKind.LIBRARY: 0.15}
_UNPAIRED_FRACTION = 0.2
# A label's sampling weight is proportional to this power of its number of languages.
_LANGUAGE_EXPONENTS = {ProgramKind.CONTEST: 0, ProgramKind.SOLUTION: 0.5, ProgramKind.LIBRARY: 1}


def sample_positive_pairs(
    rng: np.random.Generator, data: PretrainingData, kind: ProgramKind, pair_count: int
) -> Iterator[Indices]:
    """Yield indefinitely two programs of `kind` for each of `pair_count` distinct labels.

    The first half of an array pairs with its second half. A label's rare languages are oversampled.
    """
    rows = np.flatnonzero(data.kinds == kind)
    rows = rows[np.argsort(data.labels[rows], kind="stable")]
    _, labels, label_sizes = np.unique(data.labels[rows], return_inverse=True, return_counts=True)
    label_offsets = compute_offsets(label_sizes)
    language_count = data.languages.max() + 1
    # A stratum holds the programs of one label in one language.
    _, strata, stratum_sizes = np.unique(
        labels * language_count + data.languages[rows], return_inverse=True, return_counts=True
    )
    cumulative_weights = np.concatenate([[0], np.cumsum(stratum_sizes[strata] ** -0.7)])
    label_language_counts = np.bincount(labels, 1 / stratum_sizes[strata])
    probabilities = (
        (label_sizes > 1)
        * label_language_counts ** _LANGUAGE_EXPONENTS[kind]
        * np.minimum(label_sizes, 30) ** 0.5
    )
    probabilities /= probabilities.sum()
    while True:
        sampled_labels = rng.choice(len(label_sizes), pair_count, replace=False, p=probabilities)
        starts, stops = label_offsets[sampled_labels], label_offsets[sampled_labels + 1]
        points = rng.uniform(cumulative_weights[starts], cumulative_weights[stops], (2, pair_count))
        left, right = np.searchsorted(cumulative_weights, points, "right") - 1
        successors = starts + (right - starts + 1) % label_sizes[sampled_labels]
        yield rows[np.concatenate([left, np.where(left == right, successors, right)])]


class PretrainingObjective(Objective):
    """The sum of both contrastive losses, validated by the mean metric of `validation_sets`."""

    metric = "mean"

    def __init__(
        self, data: PretrainingData, validation_sets: dict[str, EvaluationSet], vector_dim: int
    ) -> None:
        validation_forest = parse_programs(concatenate_programs(validation_sets)).forest
        word_count = int(data.description_words.values.max()) + 1
        word_embeddings = torch.randn(word_count, vector_dim) * 0.1
        super().__init__(data.forest, validation_forest, {"words": word_embeddings})
        self.data = data
        self.validation_sets = validation_sets

    def sample_batches(self, rng: np.random.Generator, batch_size: int) -> Iterator[Batch]:
        """Yield batches indefinitely. The targets are the programs' indices in `data`."""
        samplers = [
            sample_positive_pairs(rng, self.data, kind, int(batch_size * fraction / 2))
            for kind, fraction in _PAIR_FRACTIONS.items()
        ]
        library_rows = np.flatnonzero(self.data.kinds == ProgramKind.LIBRARY)
        for pairs in zip(*samplers, strict=True):
            unpaired = rng.choice(library_rows, int(batch_size * _UNPAIRED_FRACTION))
            programs = np.concatenate([*pairs, unpaired])
            yield Batch(programs, programs)

    def compute_loss(self, vectors: Tensor, targets: Tensor) -> Tensor:
        """Return the weighted sum of the program loss and the symmetric description loss."""
        programs = targets.cpu().numpy()
        labels = torch.from_numpy(self.data.labels[programs]).to(vectors.device)
        program_loss = compute_contrastive_loss(vectors, labels[:, None] == labels, _TEMPERATURE)

        described_rows = np.flatnonzero(self.data.description_words.lengths[programs])
        descriptions = self.data.description_words.take(programs[described_rows])
        word_ids, offsets, rows = (
            torch.from_numpy(array).to(vectors.device)
            for array in (descriptions.values, descriptions.offsets[:-1], described_rows)
        )
        text_vectors = functional.embedding_bag(word_ids, self.head["words"], offsets, mode="sum")
        cosines = functional.normalize(vectors[rows]) @ functional.normalize(text_vectors).T
        logits = cosines / _TEMPERATURE
        soft_targets = (labels[rows, None] == labels[rows]).float()
        soft_targets /= soft_targets.sum(1, keepdim=True)
        code_to_text_loss = functional.cross_entropy(logits, soft_targets)
        text_to_code_loss = functional.cross_entropy(logits.T, soft_targets)
        return program_loss + _DESCRIPTION_LOSS_WEIGHT * (code_to_text_loss + text_to_code_loss)

    def validate(self, vectors: Floats) -> float:
        """Return the mean metric of the validation sets."""
        return compute_mean_metric(self.validation_sets, vectors)
