import numpy as np

from recipes.rewrite_sets import compute_ranks, read_rewrite_sets


def test_case_without_an_original_is_dropped(repositories_directory, bundled_model):
    [rewrite_set] = read_rewrite_sets("fitting", repositories_directory, bundled_model)
    assert rewrite_set.answers.tolist() == [0, 1, 2, 3]


def test_ties_count_against_the_answer():
    scores = np.array([[0.9, 0.1, 0.2], [0.5, 0.5, 0.1]])
    assert compute_ranks(scores, np.array([0, 0])).tolist() == [0, 1]
