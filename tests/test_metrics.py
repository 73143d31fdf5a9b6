"""Tests of the metrics of model selection and of `astvec evaluate`."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from astvec.metrics import (
    compute_macro_f1,
    compute_map_at_r,
    compute_precision_recall_f1,
    count_class_outcomes,
    find_best_threshold,
)
from tests.support.billing import NOTICES
from tests.support.files import write_jsonl
from tests.support.toy_data import make_toy_program


def test_map_at_r_matches_worked_example():
    # Query 0 ranks 3, 1, 2. Of its R = 2 nearest neighbors, only the second is relevant.
    scores = np.array(
        [[1, 0.8, 0.1, 0.9], [0.8, 1, 0.7, 0], [0.6, 0.7, 1, 0], [0, 0, 0, 1]], np.float32
    )
    map_at_r, _ = compute_map_at_r(lambda rows: scores[rows], np.array([0, 0, 0, 1]))
    assert map_at_r == (0.25 + 1 + 1) / 3


@given(st.lists(st.tuples(st.integers(1, 9), st.booleans()), min_size=1))
def test_best_threshold_maximizes_f1(rows):
    scores = np.array([score / 10 for score, _ in rows], np.float32)
    labels = np.array([label for _, label in rows])

    def compute_f1(threshold):
        return compute_precision_recall_f1(labels, scores >= threshold)["f1"]

    best_threshold, best_f1 = find_best_threshold(scores, labels)
    assert best_f1 == pytest.approx(max(map(compute_f1, scores)))
    assert best_f1 == pytest.approx(compute_f1(best_threshold))


def test_metrics_are_zero_without_positives():
    negatives = np.zeros(3, bool)
    expected = {"precision": 0, "recall": 0, "f1": 0}
    assert compute_precision_recall_f1(negatives, negatives) == expected


def test_evaluate_distinguishes_precision_from_recall(cli, tmp_path):
    # Pairs of equal programs are predicted positive, and pairs with `unrelated` negative.
    programs = dict.fromkeys("abc", make_toy_program("adding", 0)) | {"unrelated": NOTICES}
    rows = [{"id": key, "code": code, "language": "python"} for key, code in programs.items()]
    true_positives = [("a", "b", 1)]
    false_positives = [("a", "c", 0)]
    false_negatives = [(key, "unrelated", 1) for key in "abc"]
    pairs = [
        {"id1": left, "id2": right, "label": label}
        for left, right, label in true_positives + false_positives + false_negatives
    ]
    write_jsonl(tmp_path / "programs.jsonl", rows)
    write_jsonl(tmp_path / "pairs.jsonl", pairs)
    result = cli("evaluate", "programs.jsonl", "--pairs", "pairs.jsonl", "--format", "json").json
    assert (result["precision"], result["recall"]) == (1 / 2, 1 / 4)
    assert result["f1"] == pytest.approx(1 / 3)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1))
def test_macro_f1_matches_scikit_learn(rows):
    labels, predictions = np.array(rows).T
    expected = f1_score(labels, predictions, average="macro")
    indicators = np.eye(4, dtype=int)
    for arguments in ((labels, predictions), (indicators[labels], indicators[predictions])):
        assert compute_macro_f1(count_class_outcomes(*arguments, 4)) == pytest.approx(expected)
