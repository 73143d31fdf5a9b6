"""Inference with NumPy weights."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import astvec
from astvec.features.programs import extract_programs
from astvec.syntax.batch import Source
from tests.support.files import ROOT
from tests.support.networks import VARIANTS, build_network
from tests.support.samples import SAMPLES


@pytest.mark.parametrize("variant", VARIANTS)
def test_vector_is_independent_of_backend_and_batch(variant):
    module, forest = build_network(variant, list(SAMPLES.values()), list(SAMPLES))
    encoder = module.to_encoder()
    batch_vectors = encoder.encode(forest)
    np.testing.assert_allclose(batch_vectors, module.encode(forest), atol=1e-4)
    for expected, (language, code) in zip(batch_vectors, SAMPLES.items(), strict=True):
        single_program = extract_programs([Source(code, language)], encoder.preprocessing).forest
        np.testing.assert_allclose(encoder.encode(single_program)[0], expected, atol=1e-4)


def test_encoding_in_several_batches_preserves_order():
    codes = [f"f({index})\n" * (index % 90 + 1) for index in range(600)]
    module, forest = build_network("xastnn", codes)
    np.testing.assert_allclose(module.to_encoder().encode(forest), module.encode(forest), atol=1e-5)


def test_to_torch_without_pytorch_names_the_extra():
    script = "import sys; sys.modules['torch'] = None; import astvec; astvec.load().to_torch()"
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "pip install 'astvec[train]'" in process.stderr.splitlines()[-1]


def test_readme_semantic_clone_is_not_found_with_zero_weights():
    bundled = astvec.load().saved
    zero_weights = {name: np.zeros_like(weight) for name, weight in bundled.encoder.weights.items()}
    zero_encoder = replace(bundled.encoder, weights=zero_weights)
    untrained = astvec.Model(replace(bundled, encoder=zero_encoder))
    for model, expected_count in ((astvec.load(), 1), (untrained, 0)):
        groups = astvec.find_clones([ROOT / "examples"], model=model)["groups"]
        names = [member["name"] for group in groups for member in group["members"]]
        assert names.count("truncateLabel") == expected_count
