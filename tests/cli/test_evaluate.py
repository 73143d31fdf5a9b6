"""The per-class metrics and the confusion matrix of `astvec evaluate`."""

import pytest
from matplotlib.figure import Figure

from tests.support.files import write_jsonl
from tests.support.toy_data import make_toy_program
from tests.support.training import evaluate_model

# Each pair is a row's label, and the class that the model predicts for it.
OUTCOMES = [("adding", "adding")] * 3 + [("adding", "sorting"), ("sorting", "sorting")]
OUTCOMES += [("$new^$", "sorting")]


@pytest.fixture
def data(tmp_path):
    rows = [
        {"label": label, "code": make_toy_program(prediction, 100 + index)}
        for index, (label, prediction) in enumerate(OUTCOMES)
    ]
    return write_jsonl(tmp_path / "data.jsonl", rows)


def test_evaluate_reports_precision_recall_and_f1_by_class(cli, classifier, data):
    report = evaluate_model(cli, data, classifier)
    assert report["classes"] == {
        "adding": {"precision": 1, "recall": 3 / 4, "f1": 6 / 7, "support": 4},
        "sorting": {"precision": 1 / 3, "recall": 1, "f1": 1 / 2, "support": 1},
        "$new^$": {"precision": 0, "recall": 0, "f1": 0, "support": 1},
    }
    assert report["macro_f1"] == pytest.approx((6 / 7 + 1 / 2) / 3)
    output = cli("evaluate", data, "--model", classifier).out
    assert "   1.0000  0.7500  0.8571        4  adding\n" in output


def test_confusion_matrix_shows_true_classes_in_rows(cli, classifier, data, tmp_path, monkeypatch):
    figures, save_figure = [], Figure.savefig

    def record_figure(figure, *arguments, **options):
        figures.append(figure)
        save_figure(figure, *arguments, **options)

    monkeypatch.setattr(Figure, "savefig", record_figure)
    command = "evaluate", data, "--model", classifier, "--confusion-matrix"
    assert cli(*command, "matrix.png").status == 0
    assert (tmp_path / "matrix.png").read_bytes().startswith(b"\x89PNG")
    axes = figures[0].axes[0]
    names = [label.get_text() for label in axes.get_yticklabels()]
    cells = {
        (names[text.get_position()[1]], names[text.get_position()[0]]): int(text.get_text())
        for text in axes.texts
    }
    assert cells == {outcome: OUTCOMES.count(outcome) for outcome in OUTCOMES}
    assert cli(*command, "matrix.txt").failed_with(".png, .svg or .pdf")
