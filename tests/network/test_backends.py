"""The PyTorch backends. That for a GPU runs on the CPU here."""

import pytest
import torch

import astvec
from astvec.features.programs import extract_programs
from astvec.network import token_layout
from astvec.network.forward import prepare_batch
from astvec.network.module import TorchEncoder
from astvec.syntax.batch import Source
from tests.support.networks import (
    VARIANTS,
    assert_same_output_and_gradients,
    build_network,
    run_gpu_backend,
)
from tests.support.samples import SAMPLES

BACKENDS = {"cpu": TorchEncoder.forward, "gpu": run_gpu_backend}
CALLS = [f"f({', '.join(f'a{index}' for index in range(arity))})" for arity in (1, 2, 3, 9, 40)]


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("codes", [CALLS, ["a"]], ids=["mixed arities", "one name"])
def test_gpu_backend_matches_cpu_backend(variant, codes):
    module, forest = build_network(variant, codes)
    module.double()
    assert_same_output_and_gradients(module, run_gpu_backend(module, forest), module(forest))


def test_gpu_backend_matches_numpy_with_bundled_model():
    encoder = astvec.load().saved.encoder
    forest = extract_programs([Source(SAMPLES["go"], "go")], encoder.preprocessing).forest
    with torch.inference_mode():
        vectors = run_gpu_backend(encoder.to_torch().eval(), forest)
    torch.testing.assert_close(vectors.numpy(), encoder.encode(forest), atol=1e-4, rtol=0)


@pytest.mark.parametrize("max_padding", [0, 4, token_layout._MAX_PADDING])
def test_level_is_split_to_bound_padding(monkeypatch, max_padding):
    monkeypatch.setattr(token_layout, "_MAX_PADDING", max_padding)
    module, forest = build_network("gte-transformer", CALLS)
    module.double()
    batch = prepare_batch(forest, module.architecture, module.vocabulary, None, is_padded=True)
    levels = batch.levels
    assert max((level.layout.padding_mask < 0).sum() for level in levels) <= max_padding
    assert (len(levels) == forest.height.max()) == (max_padding > 4)
    assert_same_output_and_gradients(module, run_gpu_backend(module, forest), module(forest))


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("variant", ["xastnn", "gte-transformer"])
def test_repeated_backward_passes_give_same_gradients(backend, variant):
    module, forest = build_network(variant, ["x = f(a + 1, g(b))"])
    weights = list(module.parameters())
    expected = torch.autograd.grad(module(forest).square().sum(), weights)
    loss = BACKENDS[backend](module, forest).square().sum()
    for weight, gradient in zip(weights, expected, strict=True):
        (actual,) = torch.autograd.grad(loss, weight, retain_graph=True)
        torch.testing.assert_close(actual, gradient, atol=1e-4, rtol=1e-4)


def test_gpu_backend_supports_frozen_weights():
    module, forest = build_network("gte-transformer", CALLS)
    module.double().requires_grad_(False)
    weight = module.weights["unit/expand"].requires_grad_()
    actual, expected = (
        torch.autograd.grad(run(module, forest).square().sum(), weight) for run in BACKENDS.values()
    )
    torch.testing.assert_close(actual, expected)
