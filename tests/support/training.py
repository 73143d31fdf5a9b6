"""Helpers for tests that train a model with the `cli` fixture."""

import json
from pathlib import Path


def read_manifest(model_directory):
    """Return the parsed `model.json`."""
    return json.loads(Path(model_directory, "model.json").read_text())


def evaluate_model(cli, data, model_directory="model", options=()):
    """Return the JSON report of `astvec evaluate`."""
    return cli("evaluate", data, "--model", model_directory, "--format", "json", *options).json


def get_main_metric(report):
    """Return the accuracy of a classifier's report, or the MAP@R of a similarity model's."""
    return report.get("accuracy", report.get("map_at_r"))
