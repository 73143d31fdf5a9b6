"""The model format: its versions, the manifest's schema, and the model's identity."""

import json
import math
import shutil
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest

import astvec
from astvec.network.serialization import load_model, save_model
from tests.support.files import ROOT
from tests.support.samples import SAMPLES
from tests.support.training import read_manifest

STORED_DIRECTORY = ROOT / "tests" / "stored"


def assert_stored_vectors(model_directory, format_version):
    expected = json.loads((STORED_DIRECTORY / f"vectors-{format_version}.json").read_text())
    np.testing.assert_allclose(
        astvec.load(model_directory).encode(list(SAMPLES.values()), list(SAMPLES)),
        [expected[language] for language in SAMPLES],
        atol=1e-3,
    )


@pytest.mark.parametrize("format_version", [1, 2, 3])
def test_stored_model_keeps_its_vectors_when_saved_in_current_format(tmp_path, format_version):
    model_directory = STORED_DIRECTORY / f"model-{format_version}"
    assert_stored_vectors(model_directory, format_version)
    save_model(load_model(model_directory), tmp_path)
    assert read_manifest(tmp_path)["format_version"] == 3
    assert_stored_vectors(tmp_path, format_version)


def test_saving_preserves_manifest_keys_and_their_order(tmp_path):
    save_model(load_model(STORED_DIRECTORY / "model-2"), tmp_path)
    expected = read_manifest(STORED_DIRECTORY / "model-2")
    expected["written_by"] = f"astvec {astvec.__version__}"
    expected["format_version"] = 3
    expected["architecture"] |= {"tokenizer": "stems", "operand_order": False}
    assert (tmp_path / "model.json").read_text() == json.dumps(expected, indent=1) + "\n"


def test_model_without_text_encoder_is_written_in_current_format(cli, toy_directory):
    cli("train", "classifier", toy_directory, "-o", "model", "--arch", "xastnn", "--epochs", 1)
    manifest = read_manifest("model")
    assert manifest["format_version"] == 3
    assert manifest["architecture"]["words"] == 0
    assert "word_buckets" not in manifest
    expected_settings = read_manifest(STORED_DIRECTORY / "model-2")["training"]["settings"]
    assert list(manifest["training"]["settings"]) == list(expected_settings)


def test_manifest_round_trips_nan_numpy_scalars_and_undecodable_class_names(tmp_path):
    model = load_model(STORED_DIRECTORY / "model-1")
    classes = ["caf\udce9", *model.classes[1:]]
    training = {"loss": math.nan, "accuracy": np.float64(0.5)}
    save_model(replace(model, classes=classes, training=training), tmp_path)
    loaded = load_model(tmp_path)
    assert loaded.classes == classes
    assert math.isnan(loaded.training["loss"])
    assert loaded.training["accuracy"] == 0.5


@pytest.mark.parametrize(
    ("key", "value", "expected_cause"),
    [
        ("threshold", "high", r"\$\.threshold"),
        ("languages", "python", r"\$\.languages"),
        ("task", "translation", r"\$\.task"),
        ("architecture", {"width": "8"}, r"\$\.architecture\.width"),
        ("architecture", {"depth": 3}, "unknown field `depth`"),
        ("architecture", {"unit": "lstm"}, "'lstm' is missing or unknown"),
        ("word_buckets", 7, "words/embedding has shape"),
    ],
)
def test_invalid_manifest_error_names_the_field(tmp_path, key, value, expected_cause):
    model_directory = shutil.copytree(STORED_DIRECTORY / "model-2", tmp_path / "model")
    manifest = read_manifest(model_directory)
    manifest[key] = manifest[key] | value if isinstance(value, dict) else value
    (model_directory / "model.json").write_text(json.dumps(manifest))
    with pytest.raises(astvec.AstvecError, match=f"is damaged: .*{expected_cause}"):
        load_model(model_directory)


def test_parquet_metadata_identifies_the_model(cli, classifier, toy_directory):
    model_ids = []
    for options in ([], ["--model", classifier], []):
        assert cli("embed", toy_directory, "-o", "vectors.parquet", *options).status == 0
        model_ids.append(pq.read_schema("vectors.parquet").metadata[b"astvec.model"])
    assert model_ids[0] == model_ids[2] != model_ids[1]
