from recipes import fit_near_miss


def test_fit_prints_constants(run_recipe, corpus_directory, monkeypatch, capsys):
    monkeypatch.setattr(fit_near_miss, "MAX_FALSE_POSITIVE_RATES", {"python": 0.2})
    run_recipe(fit_near_miss, corpus_directory)
    weights, scales, rates = capsys.readouterr().out.splitlines()
    assert weights.startswith("DEFAULT_WEIGHTS = NearMissWeights(")
    assert scales.startswith("DISTANCE_SCALES = {'python': ")
    assert "recall=1.0," in rates
