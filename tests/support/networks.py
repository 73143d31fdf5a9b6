"""Small random networks, and a comparison of their outputs and gradients."""

from dataclasses import replace

import torch

from astvec.features.programs import extract_programs
from astvec.network.backends.gpu import copy_to_device
from astvec.network.config import ARCHITECTURES, Architecture
from astvec.network.forward import get_preprocessing_config, prepare_batch
from astvec.network.module import TorchEncoder
from astvec.syntax.batch import Source
from astvec.training.embeddings import build_vocabulary

VARIANTS = ARCHITECTURES | {
    "plain unit, RNN readout": Architecture(unit="plain", readout="rnn"),
    "no unit": Architecture(unit="none"),
    "max readout": Architecture(readout="max"),
    "token subtrees": Architecture(subtrees="token"),
    "program subtree": Architecture(subtrees="program"),
    "Transformer unit, GRU readout": Architecture(unit="transformer"),
    **{
        f"{name}, operand order": replace(ARCHITECTURES[name], operand_order=True)
        for name in ("xastnn", "astnn", "gte-transformer", "gte-treelstm")
    },
}


def build_network(variant, codes, language="python"):
    """Return a small network with no weight left at zero or one, and the forest of `codes`.

    `language` is one name, or a list with one name per source.
    """
    architecture = replace(VARIANTS[variant], width=8, memory=6)
    languages = [language] * len(codes) if isinstance(language, str) else language
    sources = list(map(Source, codes, languages, strict=True))
    forest = extract_programs(sources, get_preprocessing_config(architecture)).forest
    torch.manual_seed(0)
    module = TorchEncoder(architecture, build_vocabulary(forest, bucket_count=16))
    for weight in module.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    return module, forest


def run_gpu_backend(module, forest):
    """Return the vectors of `forest` by the GPU's backend, on the device of `module`."""
    batch = prepare_batch(
        forest, module.architecture, module.vocabulary, module.text_vocabulary, is_padded=True
    )
    return module.run_batch(copy_to_device(batch, module.device))


def compute_output_and_gradients(module, output):
    """Return `output` and the gradients of a fixed linear function of it, all on the CPU."""
    coefficients = torch.linspace(-1, 2, output.numel()).view_as(output).to(output)
    gradients = torch.autograd.grad(
        (output * coefficients).sum(),
        list(module.parameters()),
        retain_graph=True,
        materialize_grads=True,
    )
    return [output.cpu(), *(gradient.cpu() for gradient in gradients)]


def assert_same_output_and_gradients(module, actual, expected):
    """Assert that two tensors computed from the parameters of `module` are equivalent."""
    torch.testing.assert_close(
        compute_output_and_gradients(module, actual), compute_output_and_gradients(module, expected)
    )
