"""Check that a GPU agrees with the CPU, and time it. Exit with status 1 on any disagreement.

An epoch of POJ-104 is timed against each paper's own batching on the same device.

python -m benchmarks.gpu DATA
python -m benchmarks.gpu DATA --device cpu --programs 128 --parts epochs
"""

import sys
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np
import torch

import astvec
from astvec.features.programs import extract_programs
from astvec.inference.knn import find_nearest_pairs
from astvec.network.config import ARCHITECTURES
from astvec.network.forward import get_preprocessing_config
from astvec.network.module import TorchEncoder, find_device
from astvec.syntax.batch import Source
from astvec.training.embeddings import build_vocabulary
from astvec.training.steps import ParallelMap
from astvec.training.trainer import open_thread_pool, prepare_steps, step_optimizers
from benchmarks.network import BATCH_SIZE, LEARNING_RATE, prepare_reference_pass, sample_sources
from benchmarks.support.classifier import TrainingRun, create_classifier_run
from benchmarks.support.cli import Arguments, Row, create_parser, print_table
from benchmarks.support.commands import measure_median_seconds

MAX_RELATIVE_ERROR = 5e-3  # cuDNN multiplies in TF32
MIN_NEIGHBOR_OVERLAP = 0.95  # below 1 because equal programs tie as neighbors
PARTS = "epochs", "checks"
TRAIN_COUNT = 31_200  # the size of POJ-104's training split
CHECK_SAMPLE_SIZE = 5200
WARMUP_STEP_COUNT = 3  # they load the kernels and start the workers
# A paper's batching stops after this time, and its epoch is extrapolated. That bounds the run.
REFERENCE_TIMEOUT_SECONDS = 30


def compute_relative_error(actual: np.ndarray, expected: np.ndarray) -> float:
    """Return the norm of the difference, relative to the norm of `expected`."""
    return float(np.linalg.norm(actual - expected) / np.linalg.norm(expected))


def check_architecture(name: str, sources: list[Source], device: str) -> bool:
    """Time an untrained network, and return whether its vectors and gradients match the CPU's."""
    architecture = ARCHITECTURES[name]
    forest = extract_programs(sources, get_preprocessing_config(architecture)).forest
    batch = forest.select(np.arange(min(len(forest), BATCH_SIZE)))
    module = TorchEncoder(architecture, build_vocabulary(forest))
    encoder = module.to_encoder()

    def compute_gradient() -> np.ndarray:
        gradients = torch.autograd.grad(module(batch).square().sum(), list(module.parameters()))
        return torch.cat([gradient.flatten() for gradient in gradients]).numpy(force=True)

    cpu_gradient = compute_gradient()
    module.to(device)
    vector_error = compute_relative_error(encoder.encode(batch, device), encoder.encode(batch))
    gradient_error = compute_relative_error(compute_gradient(), cpu_gradient)
    inference_seconds = measure_median_seconds(lambda: encoder.encode(forest, device), 3)
    step_seconds = measure_median_seconds(compute_gradient, 7)
    print(
        f"{name:16} vector error {vector_error:.0e}, gradient error {gradient_error:.0e}; "
        f"{inference_seconds / len(forest) * 1e3:.4f} ms per program, "
        f"{step_seconds * 1e3:.1f} ms per step of {BATCH_SIZE}"
    )
    return vector_error < MAX_RELATIVE_ERROR and gradient_error < MAX_RELATIVE_ERROR


def check_bundled_model(sources: list[str], tested_device: str) -> bool:
    """Time encoding and neighbor search on both devices, and return whether the results match."""
    vectors, pairs = {}, {}
    for device in ("cpu", tested_device):
        model = astvec.load(device=device)
        encoding_start = time.perf_counter()
        vectors[device] = model.encode(sources, "cpp")
        search_start = time.perf_counter()
        rows, columns, _ = find_nearest_pairs(vectors["cpu"][::2], None, 0.5, device)
        print(
            f"{device}: source to vector {search_start - encoding_start:.2f} s, "
            f"neighbors {time.perf_counter() - search_start:.2f} s"
        )
        pairs[device] = set(zip(rows.tolist(), columns.tolist(), strict=True))
    error = compute_relative_error(vectors[tested_device], vectors["cpu"])
    overlap = len(pairs["cpu"] & pairs[tested_device]) / len(pairs["cpu"])
    print(f"bundled model: vector error {error:.0e}, neighbor overlap {overlap:.1%}")
    return error < MAX_RELATIVE_ERROR and overlap >= MIN_NEIGHBOR_OVERLAP


def read_clock(device: torch.device) -> float:
    """Return the time in seconds, once `device` has finished its queued work."""
    torch.get_device_module(device).synchronize()
    return time.perf_counter()


def time_epoch(run: TrainingRun, parallel_map: ParallelMap) -> float:
    """Return the seconds of an epoch of astvec, including dropout and batch preparation."""
    with closing(
        prepare_steps(run.module, run.objective, run.schedule, 0, parallel_map, None)
    ) as steps:
        for step in islice(steps, WARMUP_STEP_COUNT):
            run.train_step(step, parallel_map)
        start_time = read_clock(run.module.device)
        for step in islice(steps, run.schedule.steps):
            run.train_step(step, parallel_map)
        return read_clock(run.module.device) - start_time


def time_reference_epoch(run: TrainingRun) -> tuple[float, int]:
    """Return the seconds of an epoch of the paper's batching, and how many steps were timed.

    It has the same loss and optimizers, but no dropout, and its input is prepared off the clock.
    """
    module, objective = run.module, run.objective
    batches = objective.sample_batches(np.random.default_rng(0), BATCH_SIZE)
    durations: list[float] = []
    for batch in islice(batches, WARMUP_STEP_COUNT + run.schedule.steps):
        forward = prepare_reference_pass(module, objective.train_forest.select(batch.programs))
        targets = torch.from_numpy(batch.targets).to(module.device)
        start_time = read_clock(module.device)
        objective.compute_loss(forward(), targets).backward()
        step_optimizers(run.model, run.optimizers, LEARNING_RATE, map)
        durations.append(read_clock(module.device) - start_time)
        if sum(durations[WARMUP_STEP_COUNT:]) > REFERENCE_TIMEOUT_SECONDS:
            break
    return float(np.mean(durations[WARMUP_STEP_COUNT:])) * run.schedule.steps, len(
        durations
    ) - WARMUP_STEP_COUNT


def compare_epochs(data_directory: Path, program_count: int, device: torch.device) -> Iterator[Row]:
    """Yield the seconds per epoch of astvec and of the papers' batching."""
    yield [
        f"Seconds per epoch, batches of {BATCH_SIZE}",
        "astvec",
        "Paper's batching",
        "Speedup",
        "Its timed steps",
    ]
    for name in ("xastnn", "gte-transformer"):
        run = create_classifier_run(name, data_directory, program_count, device)
        with open_thread_pool(device, None) as parallel_map:
            seconds = time_epoch(run, parallel_map)
        # Outside that context, the reference is free to use PyTorch's nondeterministic kernels.
        reference_seconds, step_count = time_reference_epoch(run)
        yield [
            f"`{name}`",
            f"{seconds:.2f}",
            f"{reference_seconds:.2f}",
            f"{reference_seconds / seconds:.1f}",
            f"{step_count} of {run.schedule.steps}",
        ]


def main(arguments: Arguments = None) -> int:
    """Run the benchmark, and return the exit status."""
    parser = create_parser(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--programs", type=int, default=TRAIN_COUNT, help="in an epoch")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args(arguments)
    device = find_device(options.device)
    print(torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU", flush=True)
    if "epochs" in options.parts:
        print_table(compare_epochs(options.data, options.programs, device))
    if "checks" not in options.parts:
        return 0
    sources = sample_sources(options.data, "poj104", options.programs)
    checks = [
        check_architecture(name, sources[:CHECK_SAMPLE_SIZE], options.device)
        for name in ARCHITECTURES
    ]
    checks.append(check_bundled_model([source.text for source in sources], options.device))
    return 0 if all(checks) else 1


if __name__ == "__main__":
    sys.exit(main())
