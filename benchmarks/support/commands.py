"""Running commands in subprocesses, and measuring their time and memory."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import psutil

ASTVEC_COMMAND = sys.executable, "-m", "astvec"
_MEMORY_POLL_INTERVAL_SECONDS = 0.05


class CommandResult(NamedTuple):
    """The resource usage and the output of a finished command."""

    seconds: float
    cpu_seconds: float  # in user mode
    peak_megabytes: float  # of the whole process tree; 0 unless it was measured
    stdout: str


def get_script_path(name: str) -> str:
    """Return the path of a console script in the current virtual environment."""
    return str(Path(sys.executable).with_name(name))


def run_command(*command: object, measure_memory: bool = False) -> CommandResult:
    """Run `command`, and exit with its error output if it fails.

    Status 1 without a traceback reports findings, and is no failure. `measure_memory` is optional
    because polling slows the command slightly.
    """
    poll_interval = _MEMORY_POLL_INTERVAL_SECONDS if measure_memory else None
    peak_bytes = 0
    start_time = time.perf_counter()
    start_cpu_time = os.times().children_user
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        while True:
            try:
                stdout, stderr = process.communicate(timeout=poll_interval)
                break
            except subprocess.TimeoutExpired:
                with suppress(psutil.Error):  # a process may exit while it is measured
                    peak_bytes = max(peak_bytes, _measure_process_tree_bytes(process.pid))
    if process.returncode > 1 or (process.returncode and "Traceback" in stderr):
        sys.exit(stderr)
    seconds = time.perf_counter() - start_time
    cpu_seconds = os.times().children_user - start_cpu_time
    return CommandResult(seconds, cpu_seconds, peak_bytes / 1e6, stdout)


def _measure_process_tree_bytes(pid: int) -> int:
    """Return the total PSS, which counts shared pages once, or the RSS on systems without it."""
    root = psutil.Process(pid)
    usages = [process.memory_full_info() for process in (root, *root.children(recursive=True))]
    return sum(getattr(usage, "pss", usage.rss) for usage in usages)


def run_astvec(*arguments: object, measure_memory: bool = False) -> CommandResult:
    """Run the astvec command line in a subprocess."""
    return run_command(*ASTVEC_COMMAND, *arguments, measure_memory=measure_memory)


def run_evaluate(*arguments: object) -> dict[str, Any]:
    """Return the JSON report of `astvec evaluate`."""
    return json.loads(run_astvec("evaluate", *arguments, "--format", "json").stdout)


def run_git(*arguments: object) -> str:
    """Run git in the working directory, and return its output."""
    command = ["git", "-c", "user.name=astvec", "-c", "user.email=", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@contextmanager
def use_temporary_cache() -> Generator[Path]:
    """Yield a temporary directory, and point astvec to an empty cache inside it."""
    with (
        tempfile.TemporaryDirectory() as directory,
        patch.dict(os.environ, ASTVEC_CACHE=f"{directory}/cache"),
    ):
        yield Path(directory)


def measure_median_seconds(function: Callable[[], object], repeat_count: int) -> float:
    """Return the median wall time of `repeat_count` calls of `function`."""
    durations = []
    for _ in range(repeat_count):
        start_time = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start_time)
    return statistics.median(durations)
