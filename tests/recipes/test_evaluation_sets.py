import numpy as np
import pytest

from recipes.evaluation_sets import build_conplag_set, build_evaluation_sets


def test_perfect_scores_give_perfect_metrics(data_directory, corpus_directory):
    evaluation_sets = build_evaluation_sets(data_directory, corpus_directory, "valid")
    del evaluation_sets["conplag"]  # its labels are on pairs
    assert len(evaluation_sets) == 8
    for name, evaluation_set in evaluation_sets.items():
        scores = (evaluation_set.labels[:, None] == evaluation_set.labels).astype(np.float32)
        assert evaluation_set.compute_metric(scores) == pytest.approx(1), name


def test_pair_metric_is_area_under_roc_curve(data_directory):
    pair_set = build_conplag_set(data_directory, "test")
    scores = np.zeros((6, 6), np.float32)
    assert pair_set.compute_metric(scores) == 0.5
    scores[0, 1] = 1
    assert pair_set.compute_metric(scores) == 1
