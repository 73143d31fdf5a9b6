"""Leakage between the training, validation and test sets."""

import numpy as np

from tests.support.files import write_jsonl
from tests.support.toy_data import make_toy_rows
from tests.support.training import evaluate_model


def make_randomly_labeled_duplicates():
    """Return four copies of each program, which differ in a comment and a variable name."""
    labels = np.random.default_rng(0).choice(["x", "y"], 50).tolist()
    return [
        row
        | {
            "id": f"{row['id']}/{index}",
            "label": label,
            "code": f"# take {index}\n{row['code'].replace('out', f'got{index}')}",
        }
        for row, label in zip(make_toy_rows(10), labels, strict=True)
        for index in range(4)
    ]


def test_duplicates_stay_in_one_split(cli, tmp_path):
    data = write_jsonl(tmp_path / "data.jsonl", make_randomly_labeled_duplicates())
    options = "--arch", "xastnn", "--hide-names", "--epochs", 12
    cli("train", "classifier", data, "-o", "model", *options)
    report = evaluate_model(cli, data)
    assert report["programs"] % 4 == 0
    assert report["accuracy"] <= 0.8  # a leak would let the model memorize the random labels


def test_program_in_train_and_test_splits_logs_warning(cli, tmp_path):
    rows = [row | {"split": "train"} for row in make_toy_rows(5)]
    rows.append(rows[0] | {"id": "duplicate", "split": "test"})
    data = write_jsonl(tmp_path / "data.jsonl", rows)
    result = cli("train", "classifier", data, "-o", "model", "--epochs", 1)
    expected = "also in the training rows, so that evaluate will leave them out: 1 test program"
    assert expected in result.err


def test_evaluate_excludes_programs_seen_by_model_or_base_model(cli, classifier, tmp_path):
    train_rows = [
        row | {"split": "train"} for row in make_toy_rows(30) if int(row["id"].split("-")[1]) >= 20
    ]
    test_rows = [
        row | {"id": f"t{row['id']}", "split": "test", "code": f"# again\n{row['code']}"}
        for row in make_toy_rows(22)
    ]
    data = write_jsonl(tmp_path / "data.jsonl", train_rows + test_rows)
    cli("train", "classifier", data, "-o", "model", "--from", classifier, "--epochs", 1)
    assert evaluate_model(cli, data)["programs"] == 20
    assert evaluate_model(cli, data, options=["--keep-seen"])["programs"] == 110
