import numpy as np
import pytest

from astvec.network.serialization import load_model

pytest.importorskip("torch")
pytest.importorskip("sklearn")

from recipes import fit_similarity


def test_fit_replaces_all_score_arrays(
    run_recipe, data_directory, corpus_directory, repositories_directory, bundled_model, monkeypatch
):
    monkeypatch.setattr(fit_similarity, "_STEP_COUNT", 2)
    monkeypatch.setattr(fit_similarity, "_RETRIEVAL_QUERY_COUNT", 20)
    directories = data_directory, corpus_directory, repositories_directory
    fitted = load_model(run_recipe(fit_similarity, *directories)).fitted
    assert set(fitted) == {name for name in bundled_model.fitted if not name.startswith("judge/")}
    assert all(np.isfinite(array).all() for array in fitted.values())
    assert (fitted["score/cosines"] > 0).all()
