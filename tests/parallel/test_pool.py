"""The process pool: start methods, daemon processes, crashes of workers, and interrupts."""

import multiprocessing
import os
import signal
import subprocess
import sys
from types import SimpleNamespace

import loky
import pytest

from astvec.errors import AstvecError
from astvec.parallel import pool
from astvec.parallel.pool import map_ahead, map_shards
from astvec.sources.source_file import SourceEntry
from tests.support.files import write_files


@pytest.mark.filterwarnings("ignore:.*use of fork")
@pytest.mark.parametrize("may_fork", [False, True])
def test_worker_crash_skips_only_its_entry(monkeypatch, may_fork):
    monkeypatch.setattr("astvec.parallel.pool._is_dedicated_process", may_fork)

    def crash_on_entry_7(shard):
        if any(entry.path == "7" and not entry.skip_reason for entry in shard):
            os._exit(1)
        return [entry.skip_reason for entry in shard]

    shards = [[SourceEntry(str(index)), SourceEntry(str(index + 1))] for index in range(0, 12, 2)]
    results = list(map_shards(crash_on_entry_7, shards, 2))
    assert [entry.path for shard, _ in results for entry in shard] == list(map(str, range(12)))
    is_skipped = [bool(reason) for _, reasons in results for reason in reasons]
    assert is_skipped == [index == 7 for index in range(12)]


@pytest.mark.skipif(sys.platform != "linux", reason="needs signals")
def test_sigint_is_deferred_until_workers_have_started(monkeypatch):
    submit, futures = loky.ProcessPoolExecutor.submit, []

    def interrupt_and_submit(executor, *arguments):
        signal.raise_signal(signal.SIGINT)
        futures.append(submit(executor, *arguments))
        return futures[-1]

    monkeypatch.setattr(loky.ProcessPoolExecutor, "submit", interrupt_and_submit)
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        list(map_shards(len, [[SourceEntry("a")]] * 9, 2))
    signal.signal(signal.SIGINT, previous_handler)
    assert len(futures) == 1


def test_encode_works_in_a_daemon_process():
    statement = (
        "import astvec\n"
        "sources = [f'def f(x): return x + {i}  ' + '#' * 300_000 for i in range(5)]\n"
        "assert len(astvec.load(jobs=2).encode(sources, 'python')) == 5"
    )
    with multiprocessing.get_context("spawn").Pool(1) as daemon_pool:
        daemon_pool.apply(exec, (statement, {}))


def test_start_method_variable_disables_forking(monkeypatch):
    monkeypatch.setattr(pool, "sys", SimpleNamespace(platform="linux"))
    monkeypatch.setattr(pool, "threading", SimpleNamespace(active_count=lambda: 1))
    monkeypatch.setattr(pool, "_is_dedicated_process", True)
    monkeypatch.delenv("ASTVEC_START_METHOD", raising=False)
    assert pool._can_fork()
    monkeypatch.setenv("ASTVEC_START_METHOD", "spawn")
    assert not pool._can_fork()


def test_worker_on_windows_waits_for_the_parent_handle(monkeypatch):
    calls = []
    parent = SimpleNamespace(join=lambda: calls.append("join"))
    monkeypatch.setattr(pool, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(pool, "os", SimpleNamespace(_exit=calls.append))
    monkeypatch.setattr(multiprocessing, "parent_process", lambda: parent)
    pool._exit_with_parent(1)
    assert calls == ["join", 1]


@pytest.mark.parametrize("may_fork", [False, True])
def test_child_processes_import_nothing_from_the_working_directory(tmp_path, may_fork):
    marker = "open('imported', 'w').close()"
    write_files(tmp_path, dict.fromkeys(["loky.py", "signal.py", "pickle.py"], marker))
    statement = (
        "import sys; del sys.path[0]\n"  # as for an installed command
        "from astvec.parallel.pool import configure_dedicated_process, map_shards\n"
        + ("configure_dedicated_process()\n" if may_fork else "")
        + "print(sum(result for _, result in map_shards(len, [[0]] * 4, 2)))"
    )
    process = subprocess.run(
        [sys.executable, "-c", statement], cwd=tmp_path, capture_output=True, timeout=60
    )
    assert not (tmp_path / "imported").exists()
    assert process.stdout.split() == [b"4"]


def test_map_ahead_continues_in_this_process_after_a_worker_crash():
    parent_id = os.getpid()

    def get_process_id(item):
        if item == 6 and os.getpid() != parent_id:
            os._exit(1)
        return os.getpid()

    items, process_ids = zip(*map_ahead(get_process_id, iter(range(12)), 1), strict=True)
    assert items == tuple(range(12))
    assert process_ids[0] != parent_id
    assert set(process_ids[6:]) == {parent_id}


@pytest.mark.filterwarnings("ignore:.*use of fork")
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
@pytest.mark.parametrize(
    ("is_enabled", "crashes", "runs_in_worker"),
    [(True, False, True), (False, False, False), (True, True, False)],
)
def test_background_task_runs_in_a_worker_unless_disabled_or_lost(
    monkeypatch, is_enabled, crashes, runs_in_worker
):
    monkeypatch.setattr(pool, "_can_fork", lambda: True)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 2)
    parent_pid = os.getpid()

    def get_pid():
        if crashes and os.getpid() != parent_pid:
            os._exit(1)
        return os.getpid()

    with pool.run_in_background(get_pid, is_enabled) as wait_for_result:
        assert (wait_for_result() != parent_pid) == runs_in_worker


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_background_task_passes_its_input_error_to_the_parent(monkeypatch):
    monkeypatch.setattr(pool, "_can_fork", lambda: True)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 2)

    def reject_input():
        raise AstvecError(str(os.getpid()))

    with (
        pool.run_in_background(reject_input, is_enabled=True) as wait_for_result,
        pytest.raises(AstvecError) as error,
    ):
        wait_for_result()
    assert int(str(error.value)) != os.getpid()
