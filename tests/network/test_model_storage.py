"""Tests of corrupt model directories and of overwriting a directory."""

import json
import shutil

import pytest

import astvec
from astvec.network import serialization
from tests.support.files import TESTS, write_files
from tests.support.toy_data import make_toy_program


@pytest.fixture
def model_directory(tmp_path):
    """Return a copy of a small classifier's directory that a test may modify."""
    return shutil.copytree(TESTS / "stored/model-1", tmp_path / "model")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 4}, "newer astvec"),
        ({"syntax_version": 2}, "newer astvec"),
        ({"format": "other"}, "not an astvec model"),
        ({"architecture": {"width": 7}}, "damaged"),
        ({"classes": ["one"]}, "damaged"),
    ],
)
def test_load_rejects_invalid_manifest(model_directory, changes, message):
    manifest = model_directory / "model.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | changes))
    with pytest.raises(astvec.AstvecError, match=message):
        astvec.load(model_directory)


@pytest.mark.parametrize(
    ("pattern", "corrupt_file", "message"),
    [
        ("model.json", lambda path: path.write_text("{"), "damaged"),
        ("model.json", lambda path: path.unlink(), "not an astvec model"),
        ("*.safetensors", lambda path: path.unlink(), "damaged"),
        ("*.safetensors", lambda path: path.write_bytes(path.read_bytes()[:-1] + b"!"), "checksum"),
    ],
)
def test_load_rejects_missing_or_corrupt_file(model_directory, pattern, corrupt_file, message):
    corrupt_file(next(model_directory.glob(pattern)))
    with pytest.raises(astvec.AstvecError, match=message):
        astvec.load(model_directory)


def test_interrupted_save_preserves_previous_model(model_directory, monkeypatch):
    write_atomically = serialization.write_atomically
    other_model = serialization.load_model(TESTS / "stored/model-2")

    def fail_on_manifest(path, data):
        if path.name == "model.json":
            raise OSError("no space left")
        write_atomically(path, data)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="no space"):
        patch.setattr(serialization, "write_atomically", fail_on_manifest)
        serialization.save_model(other_model, model_directory)
    assert astvec.load(model_directory).classes

    serialization.save_model(other_model, model_directory)
    assert not astvec.load(model_directory).classes
    assert len(list(model_directory.glob("*.safetensors"))) == 1


def test_training_rejects_output_directory_with_unrelated_files(cli, toy_directory, tmp_path):
    write_files(tmp_path, {"notes/plan.txt": "text", "other/model.json": "{}"})
    command = "train", "classifier", toy_directory
    assert cli(*command, "-o", "notes").failed_with("not empty")
    assert cli(*command, "-o", "other").failed_with("another program's")


def test_format_1_classifier_predicts_labels():
    model = astvec.load(TESTS / "stored/model-1")
    assert model.classify([make_toy_program("sorting", 99)], "python") == ["sorting"]
