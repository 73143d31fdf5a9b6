"""The `evaluate` command: a model's metrics on labeled programs or pairs."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from astvec.datasets.examples import Examples, read_examples
from astvec.datasets.inputs import TableOptions
from astvec.datasets.labeled import read_dataset, read_pairs
from astvec.errors import AstvecError
from astvec.inference.classification import (
    compute_label_logits,
    has_character_features,
    has_sparse_classifier,
    predict_labels,
)
from astvec.inference.similarity import (
    Representations,
    apply_tfidf,
    compute_pair_scores,
    compute_score_matrix,
    has_similarity_head,
)
from astvec.metrics import (
    compute_macro_f1,
    compute_map_at_r,
    compute_precision_recall_f1,
    count_class_outcomes,
    count_confusions,
    summarize_outcomes,
)
from astvec.model import Model
from astvec.utils.arrays import Indices, Mask
from astvec.utils.messages import format_count, logger


class Evaluation(NamedTuple):
    """The JSON metrics, and the predictions that they summarize."""

    metrics: dict[str, Any]
    classes: list[str]
    labels: Indices  # as in `Examples`
    predictions: Indices  # for a similarity model, the class of the nearest neighbor

    def compute_confusion_matrix(self) -> Indices:
        """Return the [true class, predicted class] counts of single-label predictions."""
        counts = np.zeros((len(self.classes), len(self.classes)), np.intp)
        np.add.at(counts, (self.labels, self.predictions), 1)
        return counts


def evaluate_model(
    model: Model, data: Path, pairs: Path | None, options: TableOptions, keep_seen: bool = False
) -> Evaluation:
    """Return the metrics on the test split. Without `keep_seen`, training data is left out."""
    saved = model.saved
    if pairs and saved.threshold is None:
        raise AstvecError("a classifier has no threshold for pairs; use `astvec train similarity`")
    options = replace(
        options, language=options.language or model.default_language, known_labels=model.classes
    )
    dataset = read_dataset(data, options, is_labeled=pairs is None)
    examples = read_examples(
        dataset,
        read_pairs(pairs, dataset) if pairs else None,
        saved.encoder.preprocessing,
        model.jobs,
        has_similarity_head(saved.fitted) or has_sparse_classifier(saved.fitted),
        has_character_features(saved.fitted),
        only_split="test",
    )
    if examples.is_multilabel and not model.is_multilabel:
        raise AstvecError(f"{data} has lists of labels, but the model is not multi-label")
    if not keep_seen:
        examples = examples.subset(_mask_unseen(examples, model))
    languages = np.array([entry.language for entry in examples.entries])
    vectors = saved.encoder.encode(examples.forest, model.device)
    representations = Representations(
        vectors, languages, apply_tfidf(saved.fitted, examples.sparse_features)
    )
    if pairs:
        scores = compute_pair_scores(saved.fitted, representations, *examples.programs.T)
        is_clone = scores >= (saved.threshold or 0)
        metrics = compute_precision_recall_f1(examples.labels > 0, is_clone)
        return Evaluation(
            {**metrics, "threshold": saved.threshold, "pairs": len(examples)},
            ["not a clone", "clone"],
            examples.labels,
            is_clone.astype(np.intp),
        )
    measure = _evaluate_classifier if saved.task == "classifier" else _evaluate_map_at_r
    evaluation = measure(model, examples, representations)
    evaluation.metrics["programs"] = len(examples)
    return evaluation


def _mask_unseen(examples: Examples, model: Model) -> Mask:
    """Return which examples have no copy in the data that trained or validated the model."""
    seen_keys = model.saved.fitted.get("split/seen", examples.keys[:0])
    seen = np.isin(examples.keys, seen_keys) | np.isin(examples.text_keys, seen_keys)
    seen = np.isin(examples.keys, examples.keys[seen])
    noun = "pair" if examples.are_pairs else "program"
    if seen.all():
        raise AstvecError(f"the model was trained or validated on every {noun}; give it new data")
    if seen.any():
        logger.info(
            "leaving out %s that training or validation used, or used a copy of",
            format_count(int(seen.sum()), noun),
        )
    return ~seen


def _evaluate_classifier(
    model: Model, examples: Examples, representations: Representations
) -> Evaluation:
    classes = list(dict.fromkeys(model.classes + examples.classes))
    labels = _align_labels(examples, classes, model)
    logits = compute_label_logits(
        model.saved.fitted, representations.vectors, representations.sparse_features
    )
    unknown_count = len(classes) - len(model.classes)
    logits = np.pad(logits, ((0, 0), (0, unknown_count)), constant_values=-np.inf)
    predictions = predict_labels(logits, multilabel=model.is_multilabel)
    outcomes = count_class_outcomes(labels, predictions, len(classes))
    _check_unknown_labels(classes, outcomes[:, 2], len(model.classes))
    is_correct = (predictions == labels).reshape(len(labels), -1).all(axis=1)
    metrics: dict[str, Any] = {
        "accuracy": float(is_correct.mean()),
        "macro_f1": compute_macro_f1(outcomes),
    }
    if model.is_multilabel:
        metrics["micro_f1"] = summarize_outcomes(*outcomes.sum(axis=0).tolist())["f1"]
    metrics["classes"] = {
        name: summarize_outcomes(*counts) | {"support": counts[2]}
        for name, counts in zip(classes, outcomes.tolist(), strict=True)
        if any(counts)
    }
    metrics["most_confused"] = count_confusions(labels, predictions, classes)
    return Evaluation(metrics, classes, labels, predictions)


def _align_labels(examples: Examples, classes: list[str], model: Model) -> Indices:
    """Return the labels of `examples` in terms of `classes`, in the form that `model` predicts."""
    class_indices = np.array([classes.index(name) for name in examples.classes], np.intp)
    if not model.is_multilabel:
        return class_indices[examples.labels]
    indicators = np.eye(len(classes), dtype=np.intp)[class_indices]
    return examples.labels @ indicators if examples.is_multilabel else indicators[examples.labels]


def _check_unknown_labels(classes: list[str], class_sizes: Indices, known_count: int) -> None:
    """Warn about labels beyond the first `known_count` classes, or raise if there is no other."""
    if not (unknown_count := int(class_sizes[known_count:].sum())):
        return
    example = classes[known_count + int(class_sizes[known_count:].argmax())]
    if unknown_count == class_sizes.sum():
        raise AstvecError(f"the model knows none of these labels, such as {example!r}")
    logger.warning(
        "counted as wrong: %s with a label that the model does not know, such as %r",
        format_count(unknown_count, "program"),
        example,
    )


def _evaluate_map_at_r(
    model: Model, examples: Examples, representations: Representations
) -> Evaluation:
    labels, rows = examples.labels, np.arange(len(examples))
    if np.bincount(labels).max() < 2:
        raise AstvecError("MAP@R needs a class with two or more programs to score")
    score, nearest = compute_map_at_r(
        lambda part: compute_score_matrix(
            model.saved.fitted, representations.take(rows[part]), representations
        ),
        labels,
    )
    most_confused = count_confusions(labels, labels[nearest], examples.classes)
    metrics = {"map_at_r": score, "most_confused": most_confused}
    return Evaluation(metrics, examples.classes, labels, labels[nearest])
