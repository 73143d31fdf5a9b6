"""Fit the pair classifier to the pairs in `recipes/helpers/`, and write its weights.

The training and validation projects are fitted. The calibration and the thresholds come from
cross-validation by project. The test projects are left to `benchmarks.helpers`. So are the merged
pairs, which as further positives lowered the average precision for rewrites from 0.60 to 0.57.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors.numpy import save_file
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold
from torch.nn import functional

from astvec.clones.locations import to_regions
from astvec.matching.near_miss import DEFAULT_NEAR_MISS_THRESHOLD, create_near_miss_scorer
from astvec.matching.pair_classifier import CLASSIFIER_PATH, PairClassifier, look_up_keys
from astvec.matching.pair_features import compute_pair_features
from astvec.network.heads import sigmoid
from astvec.sources.config import ScanConfig
from astvec.utils.arrays import Floats, Indices, Mask, Ragged, expand_row_indices
from recipes.arguments import create_parser
from recipes.helper_pairs import index_labeled_code, read_helper_projects
from recipes.repositories import ensure_repository

# The precision that a threshold must reach: in equivalence for a rewrite, and in merges for a copy.
MIN_REWRITE_PRECISION = 0.75
MIN_COPY_PRECISION = 0.8
MIN_LISTED_HELPER_PRECISION = 0.7  # lower, because helpers are what a report is mainly read for
_POSITIVE_LABELS = (("equivalent",), ("equivalent", "parameterizable"))  # for each output
_MARGINAL_TARGETS = (1, 0.5)  # a marginal pair does the same job, but not all would merge it
_MIN_KEY_PROJECT_COUNT = 4  # a rarer token would only identify its project
_NETWORK_COUNT = 4  # one network's predictions vary too much with its seed
_UNIT_COUNT = 24
_DROPOUT_RATE = 0.2
_MATRIX_PENALTY = 1e-3
_KEY_PENALTY = 1.5e-5
_LEARNING_RATE = 0.01
_BATCH_SIZE = 512
_EPOCH_COUNT = 20
_FOLD_COUNT = 5
_THRESHOLD_NAMES = [name for name in PairClassifier._fields if name.startswith("min_")]


class Examples(NamedTuple):
    """One row per labeled pair."""

    inputs: Floats
    shared_keys: Ragged
    targets: Floats  # [pairs, 2]
    weights: Floats  # natural rates, with equal totals for all projects; 0 if not drawn at random
    is_copy: Mask  # whether a scan finds it without the classifier
    is_function: Mask
    project_ids: Indices

    def take(self, rows: Indices) -> Examples:
        """Return the selected pairs."""
        return Examples._make(
            values.take(rows) if isinstance(values, Ragged) else values[rows] for values in self
        )


def read_examples(repositories: Path) -> Examples:
    """Return the pairs of the training and validation projects."""
    parts = []
    projects = [project for project in read_helper_projects() if project.split != "test"]
    for project_id, project in enumerate(projects):
        index, pairs, *sides = index_labeled_code(
            project, ensure_repository(project.name, repositories)
        )
        left, right = (to_regions(index, instances) for instances in sides)
        scorer = create_near_miss_scorer(index)
        features = compute_pair_features(index, scorer, left, right)
        ids = np.stack([left.fragment_ids, right.fragment_ids])
        is_near_miss = scorer.score_pairs(*ids, 0) >= DEFAULT_NEAR_MISS_THRESHOLD
        is_near_miss &= index.fragments.line_count[ids].min(0) >= ScanConfig().min_clone_lines
        targets = np.array(
            [[pair.label in labels for labels in _POSITIVE_LABELS] for pair in pairs]
        )
        weights = np.array([pair.weight for pair in pairs])
        parts.append(
            Examples(
                inputs=features.to_matrix(),
                shared_keys=features.shared_keys,
                targets=targets
                * [_MARGINAL_TARGETS if pair.is_marginal else (1, 1) for pair in pairs],
                weights=weights / (weights.sum() or 1),
                is_copy=is_near_miss
                | (features.columns["is_renamed"] == 1)
                | ~left.is_function(index),
                is_function=left.is_function(index),
                project_ids=np.full(len(pairs), project_id),
            )
        )
    return Examples._make(
        Ragged.concatenate(column) if isinstance(column[0], Ragged) else np.concatenate(column)
        for column in zip(*parts, strict=True)
    )


def select_keys(examples: Examples) -> Indices:
    """Return the shared keys that occur in enough projects."""
    project_ids = examples.project_ids[expand_row_indices(examples.shared_keys.offsets)]
    occurrences = np.unique(project_ids << 32 | examples.shared_keys.values)
    keys, project_counts = np.unique(occurrences & 0xFFFFFFFF, return_counts=True)
    return keys[project_counts >= _MIN_KEY_PROJECT_COUNT]


def fit_ensemble(examples: Examples) -> PairClassifier:
    """Return several networks as one, whose logits are the mean of theirs. It has no thresholds."""
    torch.manual_seed(0)
    keys = select_keys(examples)
    mean, scale = examples.inputs.mean(0), examples.inputs.std(0) + 1e-2
    inputs = torch.tensor((examples.inputs - mean) / scale)
    targets = torch.tensor(examples.targets, dtype=torch.float32)
    hidden = torch.nn.Linear(inputs.shape[1], _NETWORK_COUNT * _UNIT_COUNT)
    output_matrices = torch.nn.Parameter(torch.randn(_NETWORK_COUNT, _UNIT_COUNT, 2) / 10)
    output_bias = torch.nn.Parameter(torch.zeros(2))
    key_weights = torch.nn.Parameter(torch.zeros(len(keys), 2))

    def compute_loss(batch: Indices) -> torch.Tensor:
        units = functional.dropout(hidden(inputs[batch]).relu(), _DROPOUT_RATE)
        rows, positions, scales = map(
            torch.tensor, look_up_keys(keys, examples.shared_keys.take(batch))
        )
        key_sums = torch.zeros(len(batch), 2).index_add(0, rows, key_weights[positions.long()])
        logits = units.view(len(batch), _NETWORK_COUNT, -1).transpose(0, 1) @ output_matrices
        logits = logits + output_bias + key_sums * scales[:, None]
        matrix_norm = (
            hidden.weight.square().sum() + output_matrices.square().sum()
        ) / _NETWORK_COUNT
        return (
            functional.binary_cross_entropy_with_logits(logits, targets[batch].expand_as(logits))
            + _MATRIX_PENALTY * matrix_norm
            + _KEY_PENALTY * key_weights.square().sum()
        )

    batches = [*torch.randperm(len(inputs)).split(_BATCH_SIZE) for _ in range(_EPOCH_COUNT)]
    optimizer = torch.optim.Adam(
        [*hidden.parameters(), output_matrices, output_bias, key_weights], _LEARNING_RATE
    )
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, len(batches))
    for batch in batches:
        optimizer.zero_grad()
        compute_loss(batch.numpy()).backward()
        optimizer.step()
        schedule.step()

    hidden_matrix = hidden.weight.numpy(force=True).T / scale[:, None]
    return PairClassifier(
        hidden_matrix=hidden_matrix,
        hidden_bias=hidden.bias.numpy(force=True) - mean @ hidden_matrix,
        output_matrix=output_matrices.numpy(force=True).reshape(-1, 2) / _NETWORK_COUNT,
        output_bias=output_bias.numpy(force=True),
        keys=keys,
        key_weights=key_weights.numpy(force=True),
        **dict.fromkeys(_THRESHOLD_NAMES, np.zeros(1)),
    )


def cross_validate(examples: Examples) -> Floats:
    """Return each pair's logits from networks that were fitted without its project."""
    logits = np.zeros(examples.targets.shape)
    for train, held_out in GroupKFold(_FOLD_COUNT).split(logits, groups=examples.project_ids):
        logits[held_out] = fit_ensemble(examples.take(train)).compute_logits(
            examples.inputs[held_out], examples.shared_keys.take(held_out)
        )
    return logits


def fit_calibration(logits: Floats, targets: Floats, weights: Floats) -> tuple[float, float]:
    """Return the slope and the intercept of Platt scaling, for targets from 0 to 1."""
    weights = weights / weights.mean()
    regression = LogisticRegression().fit(
        np.tile(logits, 2)[:, None],
        np.repeat([1, 0], len(logits)),
        np.concatenate([weights * targets, weights * (1 - targets)]),
    )
    return regression.coef_.item(), regression.intercept_.item()


def fit_threshold(probabilities: Floats, targets: Floats, min_precision: float) -> Floats:
    """Return the lowest threshold at which the mean target is at least `min_precision`."""
    order = np.argsort(-probabilities)
    hit_counts = np.cumsum(targets[order])
    precisions = hit_counts / np.arange(1, len(order) + 1)
    position = np.flatnonzero(precisions >= min_precision).max(initial=0)
    print(
        f"from {probabilities[order[position]]:.3f}: precision {precisions[position]:.2f},"
        f" recall {hit_counts[position] / hit_counts[-1]:.2f};"
        f" average precision {precisions @ targets[order] / hit_counts[-1]:.3f}"
    )
    return probabilities[order[[position]]]


def fit_classifier(examples: Examples) -> PairClassifier:
    """Return the calibrated classifier with its thresholds."""
    logits, targets, is_copy = cross_validate(examples), examples.targets, examples.is_copy
    # Equivalence is printed for neighbors, and the merge probability for copies.
    slopes, intercepts = np.transpose(
        [
            fit_calibration(logits[:, 0], targets[:, 0], examples.weights),
            fit_calibration(logits[:, 1], targets[:, 1], is_copy.astype(np.float32)),
        ]
    )
    equivalence, merge = sigmoid(logits * slopes + intercepts).T

    # A report lists a family once, however many pairs it has. The sample caps the pairs of a family
    # likewise, so the thresholds are fitted without weights.
    is_helper = is_copy & examples.is_function
    rewrites = equivalence[~is_copy], targets[~is_copy, 0]
    copies = merge[is_copy], targets[is_copy, 1]
    helpers = equivalence[is_helper], targets[is_helper, 1]
    classifier = fit_ensemble(examples)
    return classifier._replace(
        output_matrix=classifier.output_matrix * slopes,
        output_bias=classifier.output_bias * slopes + intercepts,
        key_weights=classifier.key_weights * slopes,
        min_equivalence=fit_threshold(*rewrites, MIN_REWRITE_PRECISION),
        min_merge=fit_threshold(*copies, MIN_COPY_PRECISION),
        min_listed_copy_equivalence=fit_threshold(*helpers, MIN_LISTED_HELPER_PRECISION),
        min_blocking_copy_equivalence=fit_threshold(*helpers, MIN_COPY_PRECISION),
    )


def main(repositories: Path) -> None:
    """Fit the classifier, and overwrite the bundled one."""
    classifier = fit_classifier(read_examples(repositories))
    tensors = {
        name: values.astype(np.int32 if name == "keys" else np.float32, "C")
        for name, values in classifier._asdict().items()
    }
    save_file(tensors, CLASSIFIER_PATH)


if __name__ == "__main__":
    main(create_parser(__doc__, "repositories").parse_args().repositories)
