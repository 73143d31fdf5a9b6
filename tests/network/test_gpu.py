"""Inference and training on a GPU, compared with the CPU."""

import json
import subprocess
import sys

import numpy as np
import pytest
import torch

import astvec
from astvec.network.config import ARCHITECTURES
from tests.support.files import ROOT
from tests.support.networks import VARIANTS, build_network, compute_output_and_gradients
from tests.support.samples import SAMPLES
from tests.support.toy_data import make_toy_rows
from tests.support.training import evaluate_model, get_main_metric, read_manifest

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize("variant", VARIANTS)
def test_vectors_and_gradients_match_cpu(variant):
    module, forest = build_network(variant, list(SAMPLES.values()), list(SAMPLES))
    encoder = module.to_encoder()
    np.testing.assert_allclose(encoder.encode(forest, "cuda"), encoder.encode(forest), atol=5e-3)
    expected = compute_output_and_gradients(module, module.double()(forest))
    actual = compute_output_and_gradients(module, module.cuda()(forest))
    torch.testing.assert_close(actual, expected)


def test_bundled_model_vectors_match_cpu():
    codes = [row["code"] for row in make_toy_rows()]
    expected = astvec.load(device="cpu").encode(codes, "python")
    actual = astvec.load(device="cuda").encode(codes, "python")
    np.testing.assert_allclose(actual, expected, atol=2e-3)


def test_parallel_scan_groups_match_cpu():
    def find_groups(device):
        command = [sys.executable, "-m", "astvec", "clones", ROOT / "examples", ROOT / "src"]
        options = ["--no-cache", "--jobs", "2", "--format", "json", "--device", device]
        report = json.loads(subprocess.check_output(command + options))
        return [(group["kind"], group["members"]) for group in report["groups"]]

    gpu_groups = find_groups("cuda")
    assert "semantic" in dict(gpu_groups)
    assert gpu_groups == find_groups("cpu")


@pytest.mark.parametrize("task", ["classifier", "similarity"])
@pytest.mark.parametrize(
    "network_options",
    [
        *(f"--arch {name} --width 32" for name in ARCHITECTURES),
        "--words --word2vec",
        "--from bundled",
    ],
)
def test_model_trained_on_gpu_runs_on_cpu(cli, toy_directory, task, network_options):
    options = *network_options.split(), "--epochs", 12, "--device", "cuda"
    assert cli("train", task, toy_directory, "-o", "model", *options).status == 0
    assert get_main_metric(evaluate_model(cli, toy_directory)) >= 0.7


@pytest.mark.parametrize(
    "network_options", ["--arch xastnn", "--arch gte-transformer", "--from bundled"]
)
def test_training_is_deterministic(cli, toy_directory, network_options):
    options = *network_options.split(), "--epochs", 3, "--device", "cuda"
    for output_directory in ("first", "second"):
        cli("train", "classifier", toy_directory, "-o", output_directory, *options)
    assert read_manifest("first")["weights"] == read_manifest("second")["weights"]
