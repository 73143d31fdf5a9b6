import numpy as np
import pytest

pytest.importorskip("sklearn")
pytest.importorskip("torch")

from astvec.network.heads import sigmoid
from astvec.utils.arrays import Ragged
from recipes.fit_pair_classifier import Examples, fit_classifier
from recipes.helper_pairs import read_candidate_pairs, read_helper_projects


def test_classifier_learns_from_both_inputs_and_is_calibrated_to_the_weighted_rate():
    rng = np.random.default_rng(0)
    inputs = rng.normal(5, 3, (1200, 4)).astype(np.float32)
    has_key = rng.random(1200) < 0.5
    shared_keys = Ragged(np.arange(1201), np.where(has_key, 7, 8))
    targets = inputs[:, :2] + rng.normal(size=(1200, 2)) + 2 * has_key[:, None] > 6
    weights = np.where(targets[:, 0], 1.0, 9.0)  # positives were oversampled
    is_copy, is_function = rng.random((2, 1200)) < 0.5
    examples = Examples(
        inputs, shared_keys, targets * 1.0, weights, is_copy, is_function, np.arange(1200) % 5
    )
    classifier = fit_classifier(examples)
    probabilities = sigmoid(classifier.compute_logits(inputs, shared_keys))[:, 0]
    assert np.mean((probabilities > 0.5) == targets[:, 0]) > 0.7
    assert np.average(probabilities, weights=weights) == pytest.approx(0.1, abs=0.04)
    assert classifier.key_weights[0, 0] > classifier.key_weights[1, 0]


def test_every_project_has_labelled_candidates():
    projects = read_helper_projects()
    assert {project.split for project in projects} == {"train", "validation", "test"}
    assert all(map(read_candidate_pairs, projects[::20]))
