"""Reproduce the papers' plots on one thread. Measurements stored in WORK are reused.

python -m benchmarks.figures DATA WORK docs [figure5] [figure6] [table5] [epochs]
"""

import json
import tracemalloc
from collections import defaultdict
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

import torch
lazy from transformers import AutoModel, AutoTokenizer

from astvec.network.config import ARCHITECTURES
from astvec.syntax.batch import Source
from benchmarks.network import BatchCall, Workload, limit_to_one_thread, sample_sources
from benchmarks.support.baselines import MINILM_MODEL
from benchmarks.support.charts import Bars, Series, save_bar_chart, save_line_chart
from benchmarks.support.cli import Arguments, create_parser
from benchmarks.support.commands import measure_median_seconds

XASTNN = ARCHITECTURES["xastnn"]
MAX_TOKEN_COUNTS = {MINILM_MODEL: 256, "FacebookAI/roberta-base": 512}
TRANSFORMER_SAMPLE_SIZE = 32
MEMORY_BATCH_COUNT = 8
MAX_ASTNN_BATCH_SIZE = 64  # its memory grows faster than the batch; in the paper it fails above 128
CODENET_PYTHON_TRAIN_COUNT = 27_060
WIDTHS = [2**exponent for exponent in range(1, 11)]


def measure_transformer_latency(name: str, sources: list[Source]) -> float:
    """Return a pretrained encoder's milliseconds per program, unbatched to avoid padding."""
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModel.from_pretrained(name)
    max_length = MAX_TOKEN_COUNTS[name]
    inputs = [
        tokenizer(source.text, truncation=True, max_length=max_length, return_tensors="pt")
        for source in sources
    ]
    with torch.inference_mode():
        seconds = measure_median_seconds(lambda: [model(**tokens) for tokens in inputs], 1)
    return seconds / len(inputs) * 1e3


def measure_inference_latency(data_directory: Path) -> Bars:
    """Return each network's milliseconds per POJ-104 program in batches of 64 (Figure 5)."""
    sources = sample_sources(data_directory, "poj104", 512)
    architectures = ARCHITECTURES | {
        f"xastnn, {granularity} subtrees": replace(XASTNN, subtrees=granularity)
        for granularity in ("program", "token")
    }
    workloads = {name: Workload(config, sources) for name, config in architectures.items()}
    calls = {name: workload.prepare_inference() for name, workload in workloads.items()}
    calls["xastnn as Algorithm 2"] = workloads["xastnn"].prepare_reference_inference()
    latencies = dict(zip(calls, workloads["xastnn"].time_interleaved(*calls.values()), strict=True))
    for name in MAX_TOKEN_COUNTS:
        latency = measure_transformer_latency(name, sources[:TRANSFORMER_SAMPLE_SIZE])
        latencies[name.partition("/")[2]] = latency
    return latencies


def measure_batch_size_scaling(data_directory: Path) -> dict[str, Series]:
    """Return the latency and the peak memory of inference per batch size (Figure 6)."""
    sources = sample_sources(data_directory, "poj104", 1024)
    workload, astnn = Workload(XASTNN, sources), Workload(ARCHITECTURES["astnn"], sources)
    latency: Series = defaultdict(dict)
    memory: Series = defaultdict(dict)
    for batch_size in (size for size in (1, 4, 16, 64, 256, 1024) if size <= len(sources)):
        calls = {
            "astvec": workload.prepare_inference(batch_size),
            "Algorithm 2": workload.prepare_reference_inference(batch_size),
        }
        if batch_size <= MAX_ASTNN_BATCH_SIZE:
            calls["ASTNN's batching"] = astnn.prepare_reference_inference(batch_size)
        latencies = workload.time_interleaved(*calls.values(), round_count=3)
        for name, milliseconds in zip(calls, latencies, strict=True):
            measure_peak = measure_numpy_peak if name == "astvec" else measure_torch_peak
            peaks = list(map(measure_peak, calls[name][:MEMORY_BATCH_COUNT]))
            latency[name][batch_size] = milliseconds
            memory[name][batch_size] = sum(peaks) / len(peaks) / 1e6
    return {"ms a program": latency, "peak MB of a batch": memory}


def measure_width_scaling(data_directory: Path) -> dict[str, Series]:
    """Return the latency and the peak memory of inference per width (Table 5)."""
    sources = sample_sources(data_directory, "poj104", 512)
    latency, memory = {}, {}
    for width in WIDTHS:
        workload = Workload(replace(XASTNN, width=width, memory=width), sources)
        calls = workload.prepare_inference()
        (latency[width],) = workload.time_interleaved(calls, round_count=3)
        memory[width] = sum(map(measure_numpy_peak, calls)) / len(calls) / 1e6
    return {"ms a program": {"xastnn": latency}, "peak MB of a batch": {"xastnn": memory}}


def measure_numpy_peak(call: BatchCall) -> int:
    """Return the peak bytes that Python and NumPy allocate during `call`."""
    tracemalloc.start()
    call()
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak_bytes


def measure_torch_peak(call: BatchCall) -> int:
    """Return the peak bytes that PyTorch allocates during `call`."""
    with torch.profiler.profile(profile_memory=True) as profile:
        call()
    events = sorted(profile.profiler.kineto_results.events(), key=lambda event: event.start_ns())
    return max(accumulate(event.nbytes() for event in events if event.name() == "[memory]"))


def measure_epoch_time(data_directory: Path) -> dict[str, Series]:
    """Return the seconds per `codenet_python` epoch per batch size, extrapolated from a sample."""
    sources = sample_sources(data_directory, "codenet_python", 512)
    gte = Workload(ARCHITECTURES["gte-transformer"], sources)
    factories = {
        "gte-transformer by depth": gte.prepare_reference_training,
        "gte-transformer": gte.prepare_training,
        "xastnn": Workload(XASTNN, sources).prepare_training,
    }
    series: Series = {name: {} for name in factories}
    for batch_size in (8, 16, 32, 64, 128):
        calls = [prepare(batch_size) for prepare in factories.values()]
        latencies = gte.time_interleaved(*calls, round_count=3)
        for name, milliseconds in zip(factories, latencies, strict=True):
            series[name][batch_size] = milliseconds / 1e3 * CODENET_PYTHON_TRAIN_COUNT
    return {"seconds an epoch": series}


FIGURES = {
    "figure5": measure_inference_latency,
    "figure6": measure_batch_size_scaling,
    "table5": measure_width_scaling,
    "epochs": measure_epoch_time,
}


def main(arguments: Arguments = None) -> None:
    """Run the benchmark."""
    parser = create_parser(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("output", type=Path, help="the directory for the images")
    parser.add_argument("figures", nargs="*", choices=FIGURES, help="default: all")
    options = parser.parse_args(arguments)
    limit_to_one_thread()
    options.work.mkdir(parents=True, exist_ok=True)
    for name in options.figures or FIGURES:
        result_path = options.work / f"{name}.json"
        if not result_path.exists():
            result_path.write_text(json.dumps(FIGURES[name](options.data)))
        result = json.loads(result_path.read_text())
        print(name, result, flush=True)
        image_path = options.output / f"{name}.png"
        if name == "figure5":
            save_bar_chart({"ms of network time for a POJ program": result}, image_path)
        elif name != "table5":
            save_line_chart(result, "batch size", image_path)


if __name__ == "__main__":
    main()
