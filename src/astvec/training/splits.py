"""Split examples into training, validation and test sets."""

import numpy as np
from numpy.typing import NDArray

from astvec.datasets.examples import Examples
from astvec.errors import AstvecError
from astvec.utils.arrays import Digests, Indices, compute_offsets
from astvec.utils.messages import format_count, logger


def split_examples(examples: Examples, seed: int, min_per_class: int) -> tuple[Examples, Examples]:
    """Return the training set and the validation set. The test rows are left for `evaluate`.

    Data without splits is stratified 3:1:1. Data without validation rows gives up a fifth of its
    training rows. In both cases, duplicates of a program stay in one split, and a held-out split
    gets at least `min_per_class` examples of each class that is large enough.
    """
    splits, strata = examples.splits.copy(), _choose_strata(examples)
    if not splits[0]:
        splits[:] = _assign_splits(examples.keys, strata, seed, min_per_class, ("valid", "test"))
    elif not (is_train := splits == "train").any():
        raise AstvecError("no row has the split 'train'")
    elif not (splits == "valid").any():
        splits[is_train] = _assign_splits(
            examples.keys[is_train], strata[is_train], seed, min_per_class, ("valid",)
        )
    if not (splits == "valid").any():
        raise AstvecError("too few distinct examples to hold out a validation set")
    leak_count = np.isin(examples.keys[splits == "test"], examples.keys[splits == "train"]).sum()
    if leak_count:
        logger.warning(
            "also in the training rows, so that evaluate will leave them out: %s",
            format_count(int(leak_count), "test pair" if examples.are_pairs else "test program"),
        )
    return examples.subset(splits == "train"), examples.subset(splits == "valid")


def validates_unseen_classes(train_set: Examples, validation_set: Examples) -> bool:
    """Return whether no label of `validation_set` occurs in `train_set`."""
    return not np.isin(validation_set.labels, train_set.labels).any()


def _choose_strata(examples: Examples) -> Indices:
    """Return each example's class. Of several, that is the rarest, and of none, an extra one."""
    if not examples.is_multilabel:
        return examples.labels
    rarest = np.where(examples.labels, examples.class_sizes, np.inf).argmin(axis=1)
    return np.where(examples.labels.any(axis=1), rarest, len(examples.classes))


def _assign_splits(
    keys: Digests, labels: Indices, seed: int, min_per_class: int, held_out: tuple[str, ...]
) -> NDArray[np.str_]:
    """Return "train" or one of the `held_out` split names per example, equal for equal `keys`."""
    distinct_keys, first_indices, inverse = np.unique(keys, return_index=True, return_inverse=True)
    labels = labels[first_indices]
    class_sizes = np.bincount(labels)
    # Rank the distinct examples of each class in random order.
    order = np.lexsort((np.random.default_rng(seed).random(len(distinct_keys)), labels))
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - compute_offsets(class_sizes)[labels[order]]
    # Each held-out split gets a fifth of a class, as long as two examples remain for training.
    # A class of exactly two gives up one.
    split_sizes = np.maximum(min_per_class, (class_sizes[labels] + 2) // 5)
    max_held_out = np.where(class_sizes[labels] == 2, 1, class_sizes[labels] - 2)
    split_ids = np.where(ranks < max_held_out, ranks // split_sizes, len(held_out))
    return np.array([*held_out, "train"])[np.minimum(split_ids, len(held_out))][inverse]
