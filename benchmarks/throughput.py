"""Time one run of `astvec embed` and `astvec clones` on each project, such as one per language.

python -m benchmarks.throughput PROJECT...
python -m benchmarks.throughput --cluster TABLE
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

lazy from distributed import LocalCluster

from benchmarks.support.cli import Arguments, Row, create_parser, print_table
from benchmarks.support.commands import run_astvec, run_command, use_temporary_cache
from benchmarks.support.parse_time import count_lines, load_directory, measure_parse_seconds


def build_timing_table(projects: list[Path], output_directory: Path) -> Iterator[Row]:
    """Yield each command's time, followed by its ratio to the time of a bare parse."""
    yield ["Project", "Lines", "Parse", "`embed`", "`clones`", "`clones`, cached"]
    for project in projects:
        sources = load_directory(project).values()
        parse_seconds = measure_parse_seconds(sources)
        embed = "embed", project, "-o", output_directory / "vectors.parquet"
        scan = "clones", project, "--all-files", "-o", output_directory / "report.json"
        durations = [run_astvec(*command).seconds for command in (embed, scan, scan)]
        cells = [f"{seconds:.1f} s ({seconds / parse_seconds:.1f})" for seconds in durations]
        line_count = round(count_lines(sources), -3)
        yield [project.name, f"{line_count:,}", f"{parse_seconds:.2f} s", *cells]


def build_cluster_table(table: Path, output_directory: Path) -> Iterator[Row]:
    """Yield what `embed` and `dedup` cost the command's process, on a local Dask cluster."""
    yield ["Command", "Time", "CPU time of the command", "Its network traffic"]
    with LocalCluster(
        host="127.0.0.1",
        processes=True,
        dashboard_address=None,
        n_workers=os.cpu_count(),
        threads_per_worker=1,
    ) as cluster:
        for command, output_name in (("embed", "vectors"), ("dedup", "output.parquet")):
            result = run_command(
                *(sys.executable, "-m", "benchmarks.support.traffic", command, table),
                *("-o", output_directory / output_name, "--scheduler", cluster.scheduler_address),
            )
            durations = [f"{seconds:.1f} s" for seconds in (result.seconds, result.cpu_seconds)]
            yield [f"`{command}`", *durations, f"{int(result.stdout) / 1e6:.1f} MB"]


def main(arguments: Arguments = None) -> None:
    """Run the benchmark."""
    parser = create_parser(__doc__)
    inputs = parser.add_mutually_exclusive_group(required=True)
    inputs.add_argument("projects", nargs="*", type=Path)
    inputs.add_argument(
        "--cluster", type=Path, metavar="TABLE", help="use one Dask worker per core"
    )
    options = parser.parse_args(arguments)
    with use_temporary_cache() as directory:
        if options.cluster:
            print_table(build_cluster_table(options.cluster, directory))
        else:
            print_table(build_timing_table(options.projects, directory))


if __name__ == "__main__":
    main()
