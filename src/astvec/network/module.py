"""The network as a `torch.nn.Module`, and the other GPU operations that inference uses."""

from typing import Self

import torch
from torch import Tensor, nn

from astvec.errors import AstvecError
from astvec.features.forest import Forest
from astvec.network.backends.gpu import GpuBackend, copy_to_device
from astvec.network.backends.torch import TorchBackend
from astvec.network.config import Architecture
from astvec.network.encoder import Encoder
from astvec.network.forward import PreparedBatch, encode_programs, get_weight_shapes, prepare_batch
from astvec.network.units import UNITS
from astvec.network.vocabulary import Vocabulary
from astvec.utils.arrays import Floats, Indices

_MAX_SCORES_PER_BLOCK = 1 << 27  # 512 MiB of float32 in a nearest-neighbor search


def find_device(name: str) -> torch.device:
    """Return the device called `name`. Raise `AstvecError` if it needs CUDA and there is none."""
    if name != "cpu" and not torch.cuda.is_available():
        raise AstvecError("--device cuda needs an NVIDIA GPU and a CUDA build of PyTorch")
    return torch.device(name)


def find_nearest_on_device(
    queries: Floats, vectors: Floats, k: int, device: str
) -> tuple[Floats, Indices]:
    """Return each query's `k` largest dot products with `vectors`, and those vectors' indices."""
    corpus = torch.tensor(vectors, device=device)
    block_size = max(1, _MAX_SCORES_PER_BLOCK // len(vectors))
    top_k = [
        (block @ corpus.T).topk(min(k, len(vectors)))
        for block in torch.tensor(queries, device=device).split(block_size)
    ]
    return (
        torch.cat([block.values for block in top_k]).cpu().numpy(),
        torch.cat([block.indices for block in top_k]).cpu().numpy(),
    )


def _initialize_weight(name: str, shape: tuple[int, ...]) -> Tensor:
    """Return an initial weight: ones for a gain, zeros for a bias, Gaussian noise for a matrix."""
    if len(shape) == 1:
        return torch.ones(shape) if name.endswith("gain") else torch.zeros(shape)
    return torch.randn(shape) * (0.15 if name.endswith("embedding") else (2 * shape[0]) ** -0.5)


class TorchEncoder(nn.Module):
    """A trainable network that maps a `Forest` to a tensor [programs, vector_dim]."""

    def __init__(
        self,
        architecture: Architecture,
        vocabulary: Vocabulary,
        dropout: float = 0.0,
        text_vocabulary: Vocabulary | None = None,
    ) -> None:
        super().__init__()
        self.architecture = architecture
        self.vocabulary = vocabulary
        self.dropout = dropout
        self.text_vocabulary = text_vocabulary
        shapes = get_weight_shapes(architecture, vocabulary, text_vocabulary)
        self.weights = nn.ParameterDict(
            {name: _initialize_weight(name, shape) for name, shape in shapes.items()}
        )
        for name in UNITS[architecture.unit].residual:
            self.weights[f"unit/{name}"].data *= 0.05

    @classmethod
    def from_encoder(cls, encoder: Encoder, dropout: float = 0.0) -> Self:
        """Return a module with a copy of `encoder`'s weights, without advancing the global RNG."""
        with torch.random.fork_rng([]):
            module = cls(encoder.architecture, encoder.vocabulary, dropout, encoder.text_vocabulary)
        module.weights.load_state_dict(
            {name: torch.tensor(weight) for name, weight in encoder.weights.items()}
        )
        return module

    def to_encoder(self) -> Encoder:
        """Return a copy with NumPy weights, which runs without PyTorch."""
        weights = {name: weight.numpy(force=True).copy() for name, weight in self.weights.items()}
        return Encoder(self.architecture, self.vocabulary, weights, self.text_vocabulary)

    @property
    def device(self) -> torch.device:
        """The device that holds the weights."""
        return self.weights["embedding"].device

    def forward(self, forest: Forest, generator: torch.Generator | None = None) -> Tensor:
        """Return the vectors of the programs in `forest`. `generator` draws the dropout masks."""
        is_gpu = self.device.type != "cpu"
        batch = prepare_batch(
            forest, self.architecture, self.vocabulary, self.text_vocabulary, is_padded=is_gpu
        )
        return self.run_batch(copy_to_device(batch, self.device) if is_gpu else batch, generator)

    def run_batch(self, batch: PreparedBatch, generator: torch.Generator | None = None) -> Tensor:
        """Return the vectors of `batch`. If it is padded, it must come from `copy_to_device`."""
        backend_class = GpuBackend if batch.is_padded else TorchBackend
        ops = backend_class(self.dropout if self.training else 0.0, generator)
        return encode_programs(ops, dict(self.weights.items()), batch, self.architecture)

    @torch.inference_mode()
    def encode(self, forest: Forest) -> Floats:
        """Return the vectors as a NumPy array, without tracking gradients."""
        return self(forest).cpu().numpy()
