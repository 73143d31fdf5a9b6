import pytest

pytest.importorskip("sklearn")

from recipes.fit_match_probability import compute_search_features
from recipes.regression import fit_logistic
from recipes.rewrite_sets import read_rewrite_sets


def test_classifier_fits_search_features(repositories_directory, bundled_model):
    rewrite_sets = read_rewrite_sets("fitting", repositories_directory, bundled_model)
    search_features = compute_search_features(bundled_model, rewrite_sets)
    weights = fit_logistic(*search_features.build_examples(), None, penalty=2)
    assert weights.shape == bundled_model.fitted["judge/search"].shape
