"""The literature's evaluation protocols for BigCloneBench, for a model trained on its pairs."""

from pathlib import Path

import numpy as np

import astvec
from astvec.metrics import compute_precision_recall_f1, find_best_threshold
from astvec.network.heads import score_pairs
from recipes.datasets import read_table

# Each clone type's fraction of the whole benchmark, as Zhang et al. (2019) weight them.
TYPE_WEIGHTS = {"T1": 0.005, "T2": 0.001, "ST3": 0.002, "MT3": 0.010, "WT3/T4": 0.982}
PUBLISHED_POSITIVE_RATE = 56_820 / 415_416  # of CodeXGLUE's test pairs
_BATCH_COUNT = 64  # bounds the memory of the gathered vectors


def load_scored_pairs(directory: Path, model: astvec.Model) -> dict[str, np.ndarray]:
    """Return the columns of the pair table in `directory`, plus `score` and `is_clone`."""
    programs = read_table(directory / "programs.parquet")
    pairs = read_table(directory / "pairs.parquet")
    vectors = model.encode([program["code"] for program in programs], "java")
    indices_by_id = {program["id"]: index for index, program in enumerate(programs)}
    indices = np.array([(indices_by_id[pair["id1"]], indices_by_id[pair["id2"]]) for pair in pairs])
    scores = [
        score_pairs(model.saved.fitted, vectors[batch[:, 0]], vectors[batch[:, 1]])
        for batch in np.array_split(indices, _BATCH_COUNT)
    ]
    columns = {name: np.array([pair[name] for pair in pairs]) for name in pairs[0]}
    return columns | {"score": np.concatenate(scores), "is_clone": columns["label"].astype(int) > 0}


def evaluate_by_clone_type(directory: Path, model: astvec.Model) -> dict[str, float]:
    """Evaluate each type's clones against all negatives, and average by `TYPE_WEIGHTS`."""
    pairs = load_scored_pairs(directory, model)
    labels = pairs["is_clone"]
    predictions = pairs["score"] >= model.threshold
    averages = dict.fromkeys(("precision", "recall", "f1"), 0.0)
    for clone_type, weight in TYPE_WEIGHTS.items():
        mask = (pairs["split"] == "test") & (~labels | (pairs["clone_type"] == clone_type))
        for metric, value in compute_precision_recall_f1(labels[mask], predictions[mask]).items():
            averages[metric] += weight * value
    return averages


def evaluate_reweighted(directory: Path, model: astvec.Model) -> dict[str, float]:
    """Evaluate at the best threshold for validation pairs reweighted to the published rate."""
    pairs = load_scored_pairs(directory, model)
    labels, scores = pairs["is_clone"], pairs["score"]
    is_validation, is_test = pairs["split"] == "valid", pairs["split"] == "test"
    positive_rate = labels[is_validation].mean()
    weights: np.ndarray = np.where(
        labels[is_validation],
        PUBLISHED_POSITIVE_RATE / positive_rate,
        (1 - PUBLISHED_POSITIVE_RATE) / (1 - positive_rate),
    )
    threshold, _ = find_best_threshold(scores[is_validation], labels[is_validation], weights)
    return compute_precision_recall_f1(labels[is_test], scores[is_test] >= threshold)
