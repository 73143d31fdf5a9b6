"""`astvec train` end to end, for each task and architecture."""

import numpy as np
import pytest

import astvec
from astvec.network.config import ARCHITECTURES
from astvec.network.serialization import FORMAT_VERSION
from tests.support.files import write_jsonl
from tests.support.toy_data import CORES, make_toy_program, make_toy_rows
from tests.support.training import evaluate_model, get_main_metric, read_manifest

UNSEEN_PROGRAMS = [make_toy_program(label, 99) for label in CORES]

for_each_task = pytest.mark.parametrize("task", ["classifier", "similarity"])


def test_default_classifier_learns_five_classes_of_twenty_files(cli, classifier, toy_directory):
    report = evaluate_model(cli, toy_directory, classifier)
    assert report["programs"] == 20  # only the held-out test rows
    assert report["accuracy"] == 1
    model = astvec.load(classifier)
    assert model.classify(UNSEEN_PROGRAMS) == list(CORES)
    assert (model.probabilities(UNSEEN_PROGRAMS).max(axis=1) > 0.8).all()


def test_learning_curve_and_confusions_are_saved(classifier):
    training = read_manifest(classifier)["training"]
    assert training["curve"][-1]["loss"] < training["curve"][0]["loss"]
    assert training["best"]["accuracy"] == max(record["accuracy"] for record in training["curve"])
    assert training["most_confused"] == []
    assert sorted(path.suffix for path in classifier.iterdir()) == [".json", ".md", ".safetensors"]


def test_evaluate_scores_all_unseen_rows_and_lists_confusions(cli, classifier, tmp_path):
    rows = [{"code": code, "label": "adding"} for code in UNSEEN_PROGRAMS]
    result = cli("evaluate", write_jsonl(tmp_path / "unseen.jsonl", rows), "--model", classifier)
    assert "accuracy   0.2000" in result.out
    assert "1 of adding taken for sorting" in result.out


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@for_each_task
def test_architecture_trains_saves_and_evaluates(cli, toy_directory, architecture, task):
    options = "--arch", architecture, "--width", 32, "--epochs", 12
    cli("train", task, toy_directory, "-o", "model", *options)
    assert get_main_metric(evaluate_model(cli, toy_directory)) >= 0.7


@for_each_task
def test_text_encoder_is_trained_with_words_option(cli, toy_directory, task):
    for output_directory, epochs in (("one-epoch", 1), ("model", 12)):
        options = "--words", 16, "--hide-types", "--epochs", epochs
        assert cli("train", task, toy_directory, "-o", output_directory, *options).status == 0
    assert get_main_metric(evaluate_model(cli, toy_directory)) > 0.9
    assert read_manifest("model")["format_version"] == FORMAT_VERSION
    model = astvec.load("model")
    assert model.width == 256 + 16
    assert not np.array_equal(
        astvec.load("one-epoch").saved.encoder.weights["words/embedding"],
        model.saved.encoder.weights["words/embedding"],
    )
    codes = [make_toy_program("adding", 1), make_toy_program("opening", 1)]
    assert model.encode(codes)[:, 256:].any()


@for_each_task
def test_fine_tuning_keeps_base_model_architecture(cli, toy_directory, task):
    result = cli("train", task, toy_directory, "-o", "model", "--from", "bundled", "--epochs", 8)
    assert result.status == 0
    assert get_main_metric(evaluate_model(cli, toy_directory)) > 0.9
    result = cli("train", task, toy_directory, "-o", "resized", "--from", "model", "--width", 8)
    assert result.failed_with("keeps that model's network")


def test_fine_tuning_for_unseen_classes_has_lower_learning_rate():
    rows = make_toy_rows(4)
    sources, labels = [row["code"] for row in rows], [row["label"] for row in rows]

    def get_learning_rate(is_validation):
        splits = ["valid" if flag else "train" for flag in is_validation]
        model = astvec.train(
            sources, labels, "python", "similarity", splits=splits, base_model="bundled", epochs=1
        )
        return model.saved.training["settings"]["learning_rate"]

    held_out_classes = sorted(set(labels))[:2]
    unseen_rate = get_learning_rate(label in held_out_classes for label in labels)
    seen_rate = get_learning_rate(
        labels[:index].count(label) < 2 for index, label in enumerate(labels)
    )
    assert unseen_rate < seen_rate


@pytest.mark.parametrize("options", [("--from", "bundled"), ("--width", 8, "--memory", 8)])
def test_similarity_lowers_text_weight_for_misleading_names(cli, tmp_path, options):
    names = ["parse_date", "send_email", "draw_circle", "hash_password", "resize_image"]
    rows = [
        row | {"code": row["code"].replace("work", names[index % 5])}
        for index, row in enumerate(make_toy_rows())
    ]
    data = write_jsonl(tmp_path / "data.jsonl", rows)
    result = cli("train", "similarity", data, *options, "--epochs", 1, "-o", "model")
    assert result.status == 0
    assert astvec.load("model").saved.encoder.architecture.words_share < 0.6
