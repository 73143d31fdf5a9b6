"""`astvec.train`: its inputs, its options and its defaults."""

import operator
import subprocess
import sys
from itertools import combinations

import numpy as np
import pandas
import pytest

import astvec
from astvec.network.config import ARCHITECTURES
from astvec.training import config
from tests.support.files import write_jsonl
from tests.support.toy_data import CORES, make_multilabel_examples, make_toy_program, make_toy_rows
from tests.support.training import evaluate_model

ROWS = make_toy_rows(8)
SOURCES = [row["code"] for row in ROWS]
LABELS = [row["label"] for row in ROWS]
TINY = {"width": 8, "memory": 8, "epochs": 1}


def test_trained_classifier_saves_and_loads(tmp_path):
    model = astvec.train(pandas.Series(SOURCES), pandas.Series(LABELS), language="python")
    assert model.saved.training["examples"] == {"train": 30, "valid": 10, "all": 40}
    model.save(tmp_path / "model")
    loaded = astvec.load(tmp_path / "model")
    unseen = [make_toy_program(label, 99) for label in CORES]
    assert loaded.classify(unseen) == list(CORES)
    assert np.array_equal(loaded.probabilities(unseen), model.probabilities(unseen))
    assert loaded.digest == model.digest


def test_command_line_and_python_give_same_model(cli, tmp_path):
    data = write_jsonl(tmp_path / "data.jsonl", [row | {"split": "train"} for row in ROWS])
    cli("train", "classifier", data, "-o", "model", "--width", 8, "--memory", 8, "--epochs", 1)
    assert astvec.load("model").digest == astvec.train(SOURCES, LABELS, "python", **TINY).digest


def test_similarity_trains_on_index_pairs():
    pairs = [(i, j, LABELS[i] == LABELS[j]) for i, j in combinations(range(len(ROWS)), 2)]
    model = astvec.train(SOURCES, language="python", task="similarity", pairs=pairs, epochs=6)
    scores = model.compare([make_toy_program("sorting", 99)], [SOURCES[8], SOURCES[0]])
    assert scores[0, 0] > model.threshold > scores[0, 1]


def test_splits_select_training_and_validation_rows():
    splits = ["train", "train", "val", "test"] * 10
    model = astvec.train(SOURCES, LABELS, "python", splits=splits, **TINY)
    assert model.saved.training["examples"] == {"train": 20, "valid": 10, "all": 40}


def test_defaults_are_best_networks_and_arch_gives_paper(monkeypatch):
    def get_architecture(task, **options):
        model = astvec.train(SOURCES, LABELS, "python", task, epochs=1, **options)
        return model.saved.encoder.architecture

    assert get_architecture("similarity").words
    assert not get_architecture("similarity", arch="xastnn").words
    monkeypatch.setattr(config, "_MAX_SMALL_CLASSIFIER_EXAMPLE_COUNT", 10)
    assert get_architecture("classifier").unit == "transformer"
    assert get_architecture("classifier", arch="xastnn") == ARCHITECTURES["xastnn"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"labels": np.tile([0.5, 1.5], 20)}, "source 0: the label 0.5 is a fraction"),
        ({"labels": [*LABELS[1:], None]}, "source 39: the label None"),
        ({"labels": np.tile([1, np.nan], 20)}, "source 1: the label nan"),
        ({"labels": np.full((40, 2), 0.5)}, "only 0 and 1"),
        ({"labels": LABELS[1:]}, "39 labels for 40 sources"),
        ({"labels": None}, "either labels or pairs"),
        ({"labels": [[label] for label in LABELS], "task": "similarity"}, "one label per program"),
        ({"sources": [], "labels": []}, "sources is empty"),
        ({"sources": SOURCES[0]}, "expected a list of sources"),
        ({"language": None}, "needs a language"),
        ({"task": "regression"}, "task: unknown value 'regression'"),
        ({"splits": ["holdout"] * 40}, "splits: unknown value 'holdout'"),
        ({"labels": None, "task": "similarity", "pairs": [(0, 40, 1)]}, "40 is not the index"),
        ({"epochs": 0}, "epochs should be an integer of at least 1, not 0"),
        ({"width": 2.5}, "width should be an integer"),
        ({"arch": "bert"}, "arch: unknown value 'bert'"),
        ({"base_model": "bundled", "width": 8}, "omit width"),
        ({"class_weight": {"missing": 2}}, "class_weight: unknown value 'missing'"),
        ({"class_weight": {"adding": -1}}, r"class_weight\['adding'\] should be a number"),
        ({"class_weight": "auto"}, "class_weight should be 'balanced'"),
    ],
)
def test_invalid_argument_is_named(arguments, message):
    with pytest.raises(astvec.AstvecError, match=message):
        astvec.train(**{"sources": SOURCES, "labels": LABELS, "language": "python"} | arguments)


def test_whole_floats_are_integer_labels():
    assert astvec.train(SOURCES, np.tile([10.0, 2.0], 20), "python", **TINY).classes == ["2", "10"]


@pytest.mark.parametrize("file_name", ["data.csv", "data.jsonl", "data.parquet"])
def test_label_column_selects_target_and_fractions_are_rejected(cli, file_name):
    frame = pandas.DataFrame(ROWS).assign(parity=["even", "odd"] * 20, score=[0.5, 1.5] * 20)
    write_frame(frame, file_name)
    command = "train", "classifier", file_name, "-o", "model", "--width", 8, "--epochs", 1
    assert cli(*command, "--label-column", "score").failed_with("the label 0.5 is a fraction")
    assert cli(*command, "--label-column", "missing").failed_with("column 'missing'")
    assert cli(*command, "--label-column", "parity").status == 0
    report = evaluate_model(cli, file_name, options=["--label-column", "parity"])
    assert list(report["classes"]) == ["even", "odd"]


def test_fraction_stored_as_string_is_class_name(tmp_path):
    rows = [row | {"label": ("3.9", "3.10")[index % 2]} for index, row in enumerate(ROWS)]
    model = astvec.train(write_jsonl(tmp_path / "data.jsonl", rows), **TINY)
    assert model.classes == ["3.10", "3.9"]


def write_frame(frame, file_name):
    if file_name.endswith(".jsonl"):
        frame.to_json(file_name, orient="records", lines=True)
    else:
        (frame.to_csv if file_name.endswith(".csv") else frame.to_parquet)(file_name, index=False)


@pytest.mark.parametrize("options", [{}, {"arch": "xastnn"}, {"arch": "gte-ggnn"}], ids=str)
def test_multilabel_classifier_predicts_any_number_of_labels(tmp_path, options):
    astvec.train(*make_multilabel_examples(range(80)), "python", **options).save(tmp_path)
    model = astvec.load(tmp_path)
    sources, expected = make_multilabel_examples(range(100, 140))
    assert {len(labels) for labels in expected} == {0, 1, 2, 3}
    assert np.mean([*map(operator.eq, model.classify(sources), expected, strict=True)]) > 0.9
    assert model.is_multilabel and model.probabilities(sources).sum(axis=1).max() > 2


@pytest.mark.parametrize("file_name", ["data.csv", "data.jsonl", "data.parquet"])
def test_multilabel_table_trains_evaluates_and_classifies(cli, file_name):
    sources, labels = make_multilabel_examples(range(80))
    write_frame(pandas.DataFrame({"code": sources, "labels": labels, "lang": "python"}), file_name)
    assert cli("train", "classifier", file_name, "-o", "model", "--epochs", 4).status == 0
    report = evaluate_model(cli, file_name)
    assert list(report["classes"]) == ["adding", "opening", "sorting"]
    assert report["micro_f1"] > 0.9
    predictions = cli("classify", file_name, "--model", "model", "--format", "json").json
    assert np.mean([row["labels"] == labels[int(row["id"])] for row in predictions]) > 0.9


def test_indicator_frame_names_classes_by_column():
    frame = pandas.DataFrame({"first": [1, 0] * 20, "second": [1, 1, 0, 0] * 10})
    model = astvec.train(SOURCES, frame, "python", **TINY)
    assert (model.is_multilabel, model.classes) == (True, ["first", "second"])


@pytest.mark.parametrize("options", [{}, {"width": 16, "memory": 16}], ids=str)
@pytest.mark.parametrize("is_multilabel", [False, True])
def test_class_weight_raises_probability_of_rare_class(options, is_multilabel):
    # The labels are independent of the code, so only their weights decide the probabilities.
    sources = [f"print({index})" for index in range(1000, 1090)]
    labels = ["rare" if index % 6 == 0 else "common" for index in range(60)]
    labels = [[label] for label in labels] if is_multilabel else labels

    def predict_rare_probability(class_weight):
        model = astvec.train(
            sources[:60], labels, "python", class_weight=class_weight, epochs=3, **options
        )
        return model.probabilities(sources[60:])[:, model.classes.index("rare")].mean()

    assert predict_rare_probability("balanced") > predict_rare_probability(None) + 0.1


def test_class_weight_option_parses_weights(cli, toy_directory):
    command = "train", "classifier", toy_directory, "-o", "model", "--width", 8, "--epochs", 1
    assert "validation macro_f1" in cli(*command, "--class-weight", "adding=3, sorting=0.5").out
    settings = astvec.load("model").saved.training["settings"]
    assert settings["class_weight"] == {"adding": 3, "sorting": 0.5}
    assert cli(*command, "--class-weight", "3").failed_with("LABEL=WEIGHT")


def test_training_stops_once_validation_is_perfect_and_loss_is_level(classifier):
    training = astvec.load(classifier).saved.training
    assert len(training["curve"]) < training["settings"]["epochs"]
    *earlier, _ = [record for record in training["curve"] if record["accuracy"] == 1]
    assert earlier[4]["loss"] > 1.1 * earlier[-1]["loss"]  # it continued while the loss fell
    random_labels = np.random.default_rng(0).integers(2, size=len(SOURCES))
    model = astvec.train(
        SOURCES, random_labels, "python", **TINY | {"epochs": 12, "learning_rate": 1e-6}
    )
    assert len(model.saved.training["curve"]) == 12


def test_training_command_exits_without_leak_reports(toy_directory, tmp_path):
    command = [sys.executable, "-m", "astvec", "train", "classifier", toy_directory, "-o", tmp_path]
    process = subprocess.run([*command, "--epochs=1", "--width=8"], capture_output=True, text=True)
    assert process.returncode == 0
    assert process.stderr.splitlines()[-1].startswith("epoch 1/1")
