"""Time whole commands against other tools, as medians of interleaved runs.

    python -m benchmarks.speed DATA SMALL MEDIUM LARGE [--chart docs/speed.png]

The projects have about 190,000, 700,000 and 7 million lines of Python. MEDIUM is copied first.
"""

import os
import shutil
import statistics
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import chdir
from pathlib import Path

lazy from sentence_transformers import SentenceTransformer

import astvec
from astvec.syntax.batch import Source
from benchmarks.support.baselines import MINILM_MODEL
from benchmarks.support.charts import save_bar_chart
from benchmarks.support.cli import Arguments, create_parser, resolve_path
from benchmarks.support.commands import (
    get_script_path,
    measure_median_seconds,
    run_command,
    use_temporary_cache,
)
from benchmarks.support.parse_time import count_lines, load_directory, measure_parse_seconds
from recipes.datasets import read_table

type Command = Sequence[object]
type Timings = dict[str, float]

ASTVEC_SCRIPT = get_script_path("astvec")
SHORT_FUNCTION = (
    "def clamp(x, low, high):\n    if x < low:\n        return low\n    return min(x, high)"
)
EDITED_FILE_BYTES = 20_000


def time_commands(
    commands: Mapping[str, Command],
    parse_seconds: float,
    round_count: int = 5,
    before_round: Callable[[], object] = lambda: None,
) -> Timings:
    """Print each command's time and memory, and return the median seconds.

    An untimed warm-up round measures the memory and fills the caches.
    """
    peak_megabytes = {
        name: run_command(*command, measure_memory=True).peak_megabytes
        for name, command in commands.items()
    }
    durations: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(round_count):
        before_round()
        for name, command in commands.items():
            durations[name].append(run_command(*command).seconds)
    medians = {name: statistics.median(seconds) for name, seconds in durations.items()}
    for name, median in medians.items():
        time_range = f"{min(durations[name]):.2f} to {max(durations[name]):.2f}"
        print(
            f"  {name:26} {median:7.3f} s ({time_range}), "
            f"{median / parse_seconds:.1f} times the parse, {peak_megabytes[name]:.0f} MB",
            flush=True,
        )
    return medians


def build_scan_command(project: Path, *options: str) -> Command:
    """Return the `astvec clones` command for all files of `project`."""
    return [ASTVEC_SCRIPT, "clones", project, "--all-files", "-o", "report.json", *options]


def report_parse_time(title: str, sources: Collection[Source]) -> float:
    """Print a heading with the size of `sources`, and return the seconds of a bare parse."""
    seconds = measure_parse_seconds(sources)
    print(f"{title}: {count_lines(sources):,} lines, parse {seconds:.2f} s", flush=True)
    return seconds


def benchmark_small_project(project: Path) -> Timings:
    """Time an uncached scan against pyscn."""
    commands = {
        "astvec": build_scan_command(project, "--no-cache"),
        "pyscn": [get_script_path("pyscn"), "analyze", "--select", "clones", "--json", project],
    }
    return time_commands(commands, report_parse_time("small", load_directory(project).values()))


def benchmark_medium_project(original: Path) -> Timings:
    """Time full and incremental scans against jscpd, and print the times of cached searches."""
    project = shutil.copytree(original, Path("project"))
    sources = load_directory(project).values()
    parse_seconds = report_parse_time("medium", sources)
    edited_path = min(
        project.rglob("*.py"), key=lambda path: abs(path.stat().st_size - EDITED_FILE_BYTES)
    )

    def prepend_unique_function() -> None:  # which also shifts every line of the file
        function = f"{SHORT_FUNCTION} + {os.urandom(4).hex()!r} + f(x)"
        edited_path.write_text(f"{function}\n{edited_path.read_text()}")

    jscpd = get_script_path("jscpd")
    scan_commands = {
        "astvec": build_scan_command(project, "--no-cache"),
        "astvec --no-semantic": build_scan_command(project, "--no-cache", "--no-semantic"),
        "jscpd --similarity": [jscpd, project, "--similarity", "-r", "json", "-o", "jscpd"],
        "astvec, one file changed": build_scan_command(project),
    }
    timings = time_commands(scan_commands, parse_seconds, before_round=prepend_unique_function)
    interactive_commands = {
        "search, cached": [ASTVEC_SCRIPT, "search", f"{edited_path}:1", project],
        "search --text, cached": [ASTVEC_SCRIPT, "search", "--text", "parse a duration", project],
        "astvec --help": [ASTVEC_SCRIPT, "--help"],
        "import numpy": [sys.executable, "-c", "import numpy"],
    }
    run_command(*interactive_commands["search, cached"])  # so that memory is measured when cached
    time_commands(interactive_commands, parse_seconds, round_count=9)
    print(f"  parse and visit {measure_parse_seconds(sources, visit_nodes=True):.2f} s")
    return timings


def benchmark_large_project(project: Path) -> Timings:
    """Time one uncached scan."""
    parse_seconds = report_parse_time("large", load_directory(project).values())
    commands = {"astvec": build_scan_command(project, "--no-cache")}
    return time_commands(commands, parse_seconds, round_count=1)


def benchmark_embedding(data_directory: Path) -> Timings:
    """Return the milliseconds per POJ-104 program of `astvec embed` and of MiniLM."""
    table = data_directory / "poj104/programs.parquet"
    sources = [row["code"] for row in read_table(table)]
    parse_seconds = report_parse_time("POJ-104", [Source(code, "cpp") for code in sources])
    commands = {"astvec": [ASTVEC_SCRIPT, "embed", table, "-o", "vectors.parquet"]}
    astvec_seconds = time_commands(commands, parse_seconds, round_count=3)["astvec"]
    model = astvec.load()
    latency_seconds = measure_median_seconds(lambda: model.encode([SHORT_FUNCTION], "python"), 201)

    minilm = SentenceTransformer(MINILM_MODEL, device="cpu")
    sample = sources[::200]
    minilm.encode(sample[:16])  # warm-up
    minilm_seconds = measure_median_seconds(lambda: minilm.encode(sample), 1)
    timings = {
        "astvec": astvec_seconds / len(sources) * 1e3,
        "all-MiniLM-L6-v2": minilm_seconds / len(sample) * 1e3,
    }
    print(f"  ms per program: {timings}; encode of one function {latency_seconds * 1e3:.2f} ms")
    return timings


def main(arguments: Arguments = None) -> None:
    """Run the benchmark."""
    parser = create_parser(__doc__)
    for name in ("data", "small", "medium", "large", "--chart"):
        parser.add_argument(name, type=resolve_path)
    options = parser.parse_args(arguments)
    with use_temporary_cache() as directory, chdir(directory):
        panels = {
            "Clones in 190,000 lines, seconds": benchmark_small_project(options.small),
            "Clones in 700,000 lines, seconds": benchmark_medium_project(options.medium),
        }
        benchmark_large_project(options.large)
        panels["Source to vector, ms a POJ program"] = benchmark_embedding(options.data)
    if options.chart:
        save_bar_chart(panels, options.chart)


if __name__ == "__main__":
    main()
