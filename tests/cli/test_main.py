"""Help, usage errors, exit statuses and signals."""

import argparse
import functools
import os
import signal
import subprocess
import sys
import time

import pytest
import torch

import astvec
from astvec.cli.main import build_parser
from astvec.model import BUNDLED_MODEL_DIRECTORY
from tests.support.billing import TOTAL
from tests.support.files import write_files, write_jsonl
from tests.support.samples import FIXTURES
from tests.support.toy_data import make_toy_rows

ASTVEC = [sys.executable, "-m", "astvec"]


def list_arguments(parser):
    """Yield the arguments of `parser` and of all its subcommands."""
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for subparser in action.choices.values():
                yield from list_arguments(subparser)
        else:
            yield action


def test_every_argument_has_a_help_text():
    assert [action.dest for action in list_arguments(build_parser()) if not action.help] == []


def test_help_imports_neither_numpy_nor_a_renderer():
    script = (
        "import sys; from astvec.cli.main import build_parser;"
        "build_parser().format_help(); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "numpy" not in modules
    assert [name for name in modules if "astvec.reporters." in name] == ["astvec.reporters.formats"]


@pytest.mark.parametrize(
    ("arguments", "expected_error"),
    [
        ([], "required: COMMAND"),
        (["embed", ".", "-o", "x", "--jobs", "0"], "expected a whole number"),
        (["embed", ".", "-o", "x", "--language", "cobol"], "unknown language"),
        (["embed", ".", "-o", "x", "--model", "nowhere"], "no such directory"),
        (["embed", FIXTURES["c"], "-o", "."], "is a directory"),
        (["classify", ".", "--model", BUNDLED_MODEL_DIRECTORY], "no classes"),
        (["search"], "expected a query"),
        (["inspect", "."], "is a directory"),
        (["train", "classifier", "nowhere", "-o", "m"], "no such file"),
        (["embed", ".", "-o", "x", "--no-cache"], "unrecognized arguments: --no-cache"),
        (["classify", ".", "--model", "m", "--no-cache"], "unrecognized arguments: --no-cache"),
        (["evaluate", ".", "--no-cache"], "unrecognized arguments: --no-cache"),
        (["inspect", "a.py", "--no-cache"], "unrecognized arguments: --no-cache"),
    ],
)
def test_bad_usage_prints_one_line_and_exits_with_2(cli, arguments, expected_error):
    result = cli(*arguments)
    assert result.failed_with(expected_error), result.err
    assert result.err.count("\n") == 1


@pytest.mark.parametrize(
    "arguments", [["clones"], ["search", "a.py:1"], ["search", "--text", "total of an invoice"]]
)
def test_default_path_is_the_current_directory(cli, tmp_path, arguments):
    write_files(tmp_path, {"a.py": TOTAL, "lib/b.py": TOTAL})
    result = cli(*arguments)
    assert "b.py" in result.out
    assert result.out == cli(*arguments, ".").out


@pytest.mark.parametrize("command", ["clones", "search"])
def test_option_may_stand_between_paths(cli, tmp_path, command):
    write_files(tmp_path, {"a.py": TOTAL, "lib/b.py": TOTAL})
    result = cli(command, "a.py", "--top", 1, "lib")
    assert "b.py" in result.out
    assert result.out == cli(command, "a.py", "lib", "--top", 1).out


def test_default_path_of_the_api_is_the_current_directory(tmp_path, monkeypatch):
    write_files(tmp_path, {"a.py": TOTAL, "lib/b.py": TOTAL})
    monkeypatch.chdir(tmp_path)
    assert len(astvec.find_clones()["groups"]) == 1
    assert astvec.search(TOTAL) == astvec.search(TOTAL, ".") != []


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_cuda_without_a_gpu_is_a_usage_error(cli, toy_directory):
    arguments = (toy_directory, "-o", "x", "--device", "cuda")
    assert cli("embed", *arguments).failed_with("needs an NVIDIA GPU")
    assert cli("train", "classifier", *arguments).failed_with("GPU")


def test_broken_pipe_prints_no_error(tmp_path):
    write_files(tmp_path, {"a.py": "x = 1\n" * 20_000})
    command = [*ASTVEC, "inspect", tmp_path / "a.py"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.skipif(sys.platform != "linux", reason="needs signals")
@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_signal_leaves_no_output_file_and_no_worker(tmp_path, signal_name):
    table = write_jsonl(tmp_path / "t.jsonl", make_toy_rows(1) * 40_000)
    command = [*ASTVEC, "embed", table, "-o", tmp_path / "out.parquet", "--jobs", "2"]
    # A shell starts its background jobs with SIGINT ignored.
    restore_sigint = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=restore_sigint
    ) as process:
        while not any(path.stat().st_size > 100 for path in tmp_path.glob(".*partial")):
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(getattr(signal, signal_name))
        _, stderr = process.communicate(timeout=60)  # returns once the workers close their pipes
    assert not (tmp_path / "out.parquet").exists()
    if signal_name != "SIGKILL":
        assert (process.returncode, stderr) == (130, "astvec: interrupted\n")
        assert list(tmp_path.iterdir()) == [table]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_full_disk_is_reported(cli):
    assert cli("clones", FIXTURES["c"], "-o", "/dev/full").failed_with("No space left")
    assert cli("embed", FIXTURES["c"], "-o", "/dev/full").failed_with("No space left")


def test_closed_stdout_fails_only_commands_that_write_to_it(cli, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", None)
        stdout_result = cli("clones", FIXTURES["c"])
        file_result = cli("clones", FIXTURES["c"], "-o", "report")
    assert stdout_result.failed_with("standard output is closed")
    assert file_result.status == 0
