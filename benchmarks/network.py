"""Time astvec's batching against the papers' in plain PyTorch, on one thread with equal weights.

python -m benchmarks.network DATA
"""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from astvec.features.forest import Forest
from astvec.features.programs import extract_programs
from astvec.network.config import ARCHITECTURES, Architecture
from astvec.network.forward import get_preprocessing_config
from astvec.network.module import TorchEncoder
from astvec.syntax.batch import Source
from astvec.training.embeddings import build_vocabulary
from astvec.training.optimizer import create_optimizers
from astvec.training.trainer import step_optimizers
from benchmarks.support.cli import Arguments, create_parser
from recipes.datasets import read_table
from tests.support import reference_network

type BatchCall = Callable[[], object]  # processes one batch
type ForwardPass = Callable[[], torch.Tensor]

SAMPLE_SIZE = 512
BATCH_SIZE = 64
LEARNING_RATE = 1e-5
WEIGHT_DECAY = 0.1


def sample_sources(data_directory: Path, dataset: str, sample_size: int) -> list[Source]:
    """Return a seeded random sample of the programs in `dataset`."""
    rows = read_table(data_directory / dataset / "programs.parquet")
    indices = np.random.default_rng(0).permutation(len(rows))[:sample_size]
    return [
        Source(rows[index]["code"], "cpp" if dataset == "poj104" else rows[index]["language"])
        for index in indices.tolist()
    ]


def prepare_reference_pass(module: TorchEncoder, batch: Forest) -> ForwardPass:
    """Return a forward pass of `batch` by the batching of the paper of `module`'s architecture.

    The conversion to the reference's input format happens now, to keep it out of the timing.
    """
    trees = reference_network.to_nested_trees(batch)
    match module.architecture.unit:
        case "grvu":
            return partial(reference_network.run_algorithm_2, module, batch.labels, trees)
        case "astnn":
            return partial(reference_network.run_astnn_batching, module, batch.labels, trees)
    blocks = reference_network.batch_by_depth(trees, module.device)
    return partial(reference_network.encode_by_depth, module, batch.labels, blocks)


class Workload:
    """An untrained network and its inputs. Each `prepare_` method returns one call per batch."""

    def __init__(self, architecture: Architecture, sources: list[Source]) -> None:
        self.forest = extract_programs(sources, get_preprocessing_config(architecture)).forest
        self.module = TorchEncoder(architecture, build_vocabulary(self.forest))
        self.optimizers = create_optimizers(self.module, LEARNING_RATE, WEIGHT_DECAY)

    def prepare_inference(self, batch_size: int = BATCH_SIZE) -> list[BatchCall]:
        """Return forward passes of astvec's NumPy encoder."""
        encoder = self.module.to_encoder()
        return [partial(encoder.encode, batch) for batch in self._split_batches(batch_size)]

    def prepare_training(self, batch_size: int = BATCH_SIZE) -> list[BatchCall]:
        """Return training steps of astvec's PyTorch module."""
        passes = [partial(self.module, batch) for batch in self._split_batches(batch_size)]
        return [partial(self._run_training_step, forward) for forward in passes]

    def prepare_reference_inference(self, batch_size: int = BATCH_SIZE) -> list[BatchCall]:
        """Return forward passes of the paper's batching."""
        passes = [
            prepare_reference_pass(self.module, batch) for batch in self._split_batches(batch_size)
        ]
        return [torch.inference_mode()(forward) for forward in passes]

    def prepare_reference_training(self, batch_size: int = BATCH_SIZE) -> list[BatchCall]:
        """Return training steps of the paper's batching."""
        passes = [
            prepare_reference_pass(self.module, batch) for batch in self._split_batches(batch_size)
        ]
        return [partial(self._run_training_step, forward) for forward in passes]

    def time_interleaved(self, *variants: list[BatchCall], round_count: int = 7) -> list[float]:
        """Return each variant's median milliseconds per program.

        The variants alternate, so that a change in machine load affects all of them.
        """
        seconds = np.zeros((round_count, len(variants)))
        for round_index, variant_index in np.ndindex(seconds.shape):
            start_time = time.perf_counter()
            for call in variants[variant_index]:
                call()
            seconds[round_index, variant_index] = time.perf_counter() - start_time
        return (np.median(seconds, axis=0) / len(self.forest) * 1e3).tolist()

    def _split_batches(self, batch_size: int) -> list[Forest]:
        batch_indices = np.arange(len(self.forest)).reshape(-1, batch_size)
        return [self.forest.select(indices) for indices in batch_indices]

    def _run_training_step(self, forward: ForwardPass) -> None:
        forward().sum().backward()
        step_optimizers(self.module, self.optimizers, LEARNING_RATE, map)


def limit_to_one_thread() -> None:
    """Restrict PyTorch and BLAS to a single thread."""
    torch.set_num_threads(1)
    threadpool_limits(1)


def main(arguments: Arguments = None) -> None:
    """Run the benchmark."""
    parser = create_parser(__doc__)
    parser.add_argument("data", type=Path)
    options = parser.parse_args(arguments)
    limit_to_one_thread()
    xastnn, gte = ARCHITECTURES["xastnn"], ARCHITECTURES["gte-transformer"]
    print(f"ms per program in batches of {BATCH_SIZE}: astvec, the paper's batching, speedup")
    for title, architecture, dataset in (
        ("xastnn, names kept", xastnn, "poj104"),
        ("xastnn, names masked", replace(xastnn, hide_names=True), "poj104"),
        ("gte-transformer", gte, "poj104"),
        ("gte-transformer", gte, "codenet_python"),
    ):
        workload = Workload(architecture, sample_sources(options.data, dataset, SAMPLE_SIZE))
        variants_by_mode = {
            "inference": (workload.prepare_inference(), workload.prepare_reference_inference()),
            "training": (workload.prepare_training(), workload.prepare_reference_training()),
        }
        for mode, variants in variants_by_mode.items():
            astvec_ms, reference_ms = workload.time_interleaved(*variants)
            timings = f"{astvec_ms:.3f} {reference_ms:.3f} {reference_ms / astvec_ms:.1f}"
            print(f"{title}, {dataset}, {mode}: {timings}", flush=True)


if __name__ == "__main__":
    main()
