import numpy as np
import pytest

from astvec.plagiarism.scoring import SCORE_PARAMETERS
from recipes import cohorts, fit_plagiarism_score
from tests.support.submissions import write_irplag_directory


def test_fit_prints_constants(run_recipe, data_directory, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(cohorts, "SYNTHETIC_COHORT_COUNT", 1)
    # The test data has only long programs, and too few in Python.
    monkeypatch.setattr(cohorts, "SHORT_PROGRAM_LINES", cohorts.LONG_PROGRAM_LINES)
    monkeypatch.setattr(
        cohorts, "sample_python_cohorts", lambda *split: cohorts.generate_cohorts(*split, 1)
    )
    monkeypatch.setattr(
        fit_plagiarism_score, "PARAMETER_GRID", fit_plagiarism_score.PARAMETER_GRID[:2]
    )
    run_recipe(fit_plagiarism_score, data_directory, write_irplag_directory(tmp_path / "irplag"))
    output = capsys.readouterr().out
    assert "SCORE_PARAMETERS = " in output and "COHESION_WEIGHT = " in output
    assert "IR-Plag 2, left out: AUC 1.000, recall 100.0%, false positive rate 0.0%" in output


@pytest.mark.parametrize(("recall", "expected_index"), [(0.505, 0), (0.6, 1)])
def test_current_parameters_are_replaced_only_for_a_clear_gain(monkeypatch, recall, expected_index):
    grid = [SCORE_PARAMETERS, SCORE_PARAMETERS._replace(smoothing=1)]
    monkeypatch.setattr(fit_plagiarism_score, "PARAMETER_GRID", grid)
    zeros = np.zeros(len(fit_plagiarism_score.RULE_GRID))
    results = [
        {"ConPlag": fit_plagiarism_score.Metrics(1, zeros + value, zeros)}
        for value in (0.5, recall)
    ]
    assert fit_plagiarism_score.find_best_fit(results, ["ConPlag"], 0.02) == (expected_index, 0)
