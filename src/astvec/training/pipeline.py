"""The training pipeline: parse and split the data, train, and calibrate the model."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from xxhash import xxh3_64

from astvec.datasets.examples import Examples, read_examples
from astvec.datasets.labeled import Dataset, Pairs
from astvec.errors import AstvecError
from astvec.inference.classification import MULTILABEL_MARKER
from astvec.network.config import Architecture
from astvec.network.forward import get_preprocessing_config, weight_parts
from astvec.network.module import TorchEncoder, find_device
from astvec.network.serialization import SavedModel, Task
from astvec.network.text_encoder import l2_normalize
from astvec.training.config import Schedule, TrainingConfig, choose_schedule, is_small_classifier
from astvec.training.embeddings import (
    build_text_vocabulary,
    build_vocabulary,
    compute_idf_scales,
    extend_vocabulary,
    train_word2vec,
)
from astvec.training.objectives import (
    Classification,
    ClassSimilarity,
    DeeplySupervisedClassification,
    PairSimilarity,
    SupervisedObjective,
    needs_deep_supervision,
)
from astvec.training.ridge import fit_sparse_classifier
from astvec.training.splits import split_examples, validates_unseen_classes
from astvec.training.steps import ParallelMap
from astvec.training.trainer import (
    Checkpoint,
    compute_validation_score,
    encode_forest,
    fit,
    open_thread_pool,
)
from astvec.training.whitening import add_whitening, remove_projection
from astvec.utils.messages import format_count, logger

_TEXT_WEIGHT_CANDIDATES = 0.6, 0.45, 0.3, 0.15, 0.1  # for `Architecture.words_share`
_MAX_WHITENING_SAMPLE_SIZE = 12_000  # training examples


def run_training(
    task: Task,
    dataset: Dataset,
    pairs: Pairs | None,
    start: Architecture | SavedModel,
    config: TrainingConfig,
    checkpoint_path: Path | None,
    jobs: int | None,
) -> SavedModel:
    """Train a model and return it.

    Args:
        task: "classifier" or "similarity".
        dataset: The programs, with their labels unless there are `pairs`.
        pairs: Labeled pairs, to learn similarity from instead of class labels.
        start: An architecture to train from scratch, or a model to fine-tune.
        config: The training options.
        checkpoint_path: The file from which an interrupted run resumes, if any.
        jobs: The number of worker processes for parsing. With 1, training uses one thread too.

    Raises:
        AstvecError: If the data or the device is unusable, or training diverges.
    """
    device = find_device(config.device)
    base_model = start if isinstance(start, SavedModel) else None
    architecture = start if isinstance(start, Architecture) else start.encoder.architecture
    uses_ridge = is_small_classifier(task, dataset) and bool(architecture.words)

    preprocessing = get_preprocessing_config(architecture)
    examples = read_examples(
        dataset,
        pairs,
        preprocessing,
        jobs,
        with_sparse_features=uses_ridge,
        with_characters=uses_ridge,
    )
    if task == "similarity" and examples.is_multilabel:
        raise AstvecError("similarity needs one label per program, not a list of labels")
    _check_class_sizes(examples)
    train_set, validation_set = split_examples(
        examples, config.seed, min_per_class=2 if task == "similarity" and not pairs else 1
    )
    _check_splits(task, train_set, validation_set)
    deep_supervision = needs_deep_supervision(architecture, train_set)
    schedule = choose_schedule(
        task,
        train_set,
        config,
        is_fine_tuning=base_model is not None,
        deep_supervision=deep_supervision,
        has_unseen_classes=validates_unseen_classes(train_set, validation_set),
    )
    logger.info(
        "training on %s for %s, validating on %s",
        format_count(len(train_set), "pair" if pairs else "program"),
        format_count(schedule.epochs, "epoch"),
        f"{len(validation_set):,}",
    )

    with open_thread_pool(device, jobs) as parallel_map, torch.random.fork_rng([]):
        torch.manual_seed(config.seed)
        module = _initialize_module(start, train_set, schedule, config).to(device)
        objective: SupervisedObjective
        if task == "classifier":
            classification = DeeplySupervisedClassification if deep_supervision else Classification
            objective = classification(
                train_set, validation_set, module.architecture.vector_dim, config.class_weight
            )
        else:
            similarity = PairSimilarity if pairs else ClassSimilarity
            objective = similarity(train_set, validation_set, module.architecture, config.pair_head)
        objective.to(device)
        if task == "similarity" and base_model and architecture.words:
            _tune_text_weight(module, objective, parallel_map)

        run_settings = repr((task, base_model.digest if base_model else start, schedule, config))
        run_id = _compute_run_id(run_settings, train_set, validation_set)
        checkpoint = Checkpoint(checkpoint_path, run_id) if checkpoint_path else None
        curve = fit(module, objective, schedule, checkpoint, parallel_map, jobs)
        best_epoch = dict(max(reversed(curve), key=lambda record: record[objective.metric]))
        if isinstance(objective, ClassSimilarity) and config.pair_head == "cosine":
            module, best_epoch[objective.metric] = _try_whitening(module, objective, parallel_map)
            if architecture.words:
                best_epoch[objective.metric] = _tune_text_weight(module, objective, parallel_map)
        validation_vectors = encode_forest(module, validation_set.forest, parallel_map)
        calibration = objective.calibrate(validation_vectors)
    if uses_ridge and isinstance(objective, Classification):
        calibration, best_epoch[objective.metric] = fit_sparse_classifier(
            objective, calibration, validation_vectors
        )
    if examples.is_multilabel:
        calibration.fitted[MULTILABEL_MARKER] = np.ones(1, np.uint8)

    # `evaluate` excludes the examples that this model or its base model has seen.
    seen_keys = np.union1d(train_set.keys, validation_set.keys)
    if base_model and "split/seen" in base_model.fitted:
        seen_keys = np.union1d(seen_keys, base_model.fitted["split/seen"])
    return SavedModel(
        encoder=module.to_encoder(),
        task=task,
        languages=sorted({*train_set.languages, *(base_model.languages if base_model else ())}),
        classes=train_set.classes if task == "classifier" else [],
        threshold=calibration.threshold,
        fitted=calibration.fitted | {"split/seen": seen_keys},
        training={
            "settings": _serialize_settings(config, schedule),
            "examples": {
                "train": len(train_set),
                "valid": len(validation_set),
                "all": len(examples),
            },
            "metric": objective.metric,
            "best": best_epoch,
            "curve": curve,
            "most_confused": calibration.most_confused,
        },
    )


def _serialize_settings(config: TrainingConfig, schedule: Schedule) -> dict[str, Any]:
    """Return the `training.settings` object of `model.json`."""
    return {
        "epochs": schedule.epochs,
        "batch_size": schedule.batch_size,
        "learning_rate": schedule.learning_rate,
        "word2vec": config.word2vec,
        "pair_head": config.pair_head,
        "seed": schedule.seed,
        "device": config.device,
        "steps": schedule.steps,
        "dropout": schedule.dropout,
        "statement_dropout": schedule.statement_dropout,
        "weight_decay": schedule.weight_decay,
        "word_dropout": schedule.word_dropout,
        "embedding_scale": schedule.embedding_scale,
    } | ({"class_weight": config.class_weight} if config.class_weight else {})


def _initialize_module(
    start: Architecture | SavedModel,
    train_set: Examples,
    schedule: Schedule,
    config: TrainingConfig,
) -> TorchEncoder:
    """Return the network to train: a copy of a model's, or a randomly initialized one."""
    forest = train_set.forest
    if isinstance(start, SavedModel):
        encoder = extend_vocabulary(remove_projection(start.encoder), forest)
        return TorchEncoder.from_encoder(encoder, schedule.dropout)
    subtoken_counts = forest.subtoken_counts
    text_vocabulary = None if subtoken_counts is None else build_text_vocabulary(subtoken_counts)
    module = TorchEncoder(start, build_vocabulary(forest), schedule.dropout, text_vocabulary)
    if subtoken_counts is not None and text_vocabulary is not None:
        module.weights["words/embedding"].data *= torch.from_numpy(
            compute_idf_scales(subtoken_counts, text_vocabulary)
        )[:, None]
    table = module.weights["embedding"].detach().numpy()  # shares memory with the parameter
    table *= schedule.embedding_scale / table.std()
    if config.word2vec:
        train_word2vec(forest, module.vocabulary, table, config.seed)
    return module


def _tune_text_weight(
    module: TorchEncoder, objective: SupervisedObjective, parallel_map: ParallelMap
) -> float:
    """Give `module` the `words_share` with the best validation score, and return that score.

    Identifiers are informative in application code, and much less so in contest programs.
    """
    architecture = module.architecture
    vectors = encode_forest(module, objective.validation_forest, parallel_map)
    tree_vectors, text_vectors = map(l2_normalize, np.hsplit(vectors, [architecture.tree_dim]))
    scores = {
        weight: objective.validate(np.hstack(weight_parts(tree_vectors, text_vectors, weight)))
        for weight in (architecture.words_share, *_TEXT_WEIGHT_CANDIDATES)
    }
    module.architecture = replace(architecture, words_share=max(scores, key=scores.__getitem__))
    return max(scores.values())


def _try_whitening(
    module: TorchEncoder, objective: SupervisedObjective, parallel_map: ParallelMap
) -> tuple[TorchEncoder, float]:
    """Return `module` with or without whitening, whichever validates better, and its score."""
    order = np.random.default_rng(0).permutation(len(objective.train_set))
    sample = objective.train_set.subset(np.sort(order[:_MAX_WHITENING_SAMPLE_SIZE]))
    vectors = encode_forest(module, sample.forest, parallel_map)
    whitened = add_whitening(module.to_encoder(), vectors, sample.labels, shrinkage=3)
    candidates = [module, TorchEncoder.from_encoder(whitened).to(module.device)]
    scores = [
        compute_validation_score(candidate, objective, parallel_map) for candidate in candidates
    ]
    return candidates[int(np.argmax(scores))], max(scores)


def _check_class_sizes(examples: Examples) -> None:
    """Raise `AstvecError` unless there are two or more classes of two or more examples each."""
    if examples.are_pairs:
        return
    class_sizes = examples.class_sizes
    if len(class_sizes) < 2:
        found = f"only {examples.classes[0]!r}" if examples.classes else "none"
        raise AstvecError(f"training needs two or more classes; found {found}")
    if class_sizes.min() < 2:
        label = int(class_sizes.argmin())
        is_member = (
            examples.labels[:, label] > 0 if examples.is_multilabel else examples.labels == label
        )
        programs = examples.programs[is_member, 0]
        contents = (
            f"one example ({examples.entries[programs[0]].display_name})"
            if len(programs)
            else "no readable example"
        )
        raise AstvecError(
            f"the class {examples.classes[label]!r} has {contents}; each needs two or more"
        )


def _check_splits(task: Task, train_set: Examples, validation_set: Examples) -> None:
    """Raise `AstvecError` if a split lacks the labels that `task` needs."""
    if train_set.are_pairs:
        for name, examples in (("training", train_set), ("validation", validation_set)):
            if len(np.unique(examples.labels)) < 2:
                raise AstvecError(f"the {name} pairs need both labels, 1 and 0")
    elif task == "classifier":
        if len(missing := np.flatnonzero(train_set.class_sizes == 0)):
            raise AstvecError(f"the class {train_set.classes[missing[0]]!r} has no training rows")
    elif (np.bincount(train_set.labels) > 1).sum() < 2:
        raise AstvecError("similarity needs two classes with two or more training rows each")
    elif np.bincount(validation_set.labels).max() < 2:
        raise AstvecError("similarity needs a class with two or more validation rows")


def _compute_run_id(settings: str, *splits: Examples) -> str:
    """Return a hash of the settings and the data, so that only the same run resumes."""
    hasher = xxh3_64(settings.encode())
    for examples in splits:
        hasher.update(examples.keys.tobytes() + examples.labels.tobytes())
    return hasher.hexdigest()
