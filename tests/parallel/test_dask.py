"""Tests of results and failures on a Dask cluster."""

import os
import threading

import pytest

import astvec
from astvec.parallel import dask
from astvec.parallel.pool import CRASH_MESSAGE
from astvec.sources.source_file import SourceEntry
from tests.support.cluster import start_local_cluster
from tests.support.files import write_jsonl
from tests.support.toy_data import make_toy_rows


@pytest.fixture
def table(tmp_path):
    rows = [*make_toy_rows(40), {"code": ""}, *make_toy_rows(9)]
    return write_jsonl(tmp_path / "table.jsonl", rows)


def test_worker_crash_skips_only_the_source_that_caused_it():
    def count_or_crash(batch):
        if any(entry.code == "crash" and not entry.skip_reason for entry in batch):
            os._exit(1)
        return len(batch)

    batch = [SourceEntry("table", code="valid"), SourceEntry("table", code="crash")]
    with (
        start_local_cluster(1, scheduler_kwargs={"allowed_failures": 0}) as local_cluster,
        dask.connect_cluster(local_cluster.scheduler_address) as cluster,
    ):
        (parts,) = cluster.map_batches(count_or_crash, [batch])
    skip_reasons = [(entry.code, entry.skip_reason) for (entry,), _ in parts]
    assert skip_reasons == [("valid", ""), ("crash", CRASH_MESSAGE)]


def test_unusable_cluster_fails_with_one_line_error(cli, table, monkeypatch):
    monkeypatch.setattr(dask, "_WORKER_TIMEOUT_SECONDS", 0)
    monkeypatch.setattr(dask, "_CONNECT_TIMEOUT_SECONDS", 1)
    with start_local_cluster(0) as cluster:
        command = "embed", table, "-o", "output", "--scheduler", cluster.scheduler_address
        result = cli(*command)
        assert result.failed_with("no worker joined")
        assert "has no workers" in result.err

        with monkeypatch.context() as patch:
            patch.setattr(dask, "find_spec", lambda name: None)
            assert cli(*command).failed_with("lacks astvec")

        # The scheduler shuts down while the command waits for a worker.
        monkeypatch.setattr(dask, "_WORKER_TIMEOUT_SECONDS", 60)
        shutdown_timer = threading.Timer(1.5, cluster.close)
        shutdown_timer.start()
        result = cli(*command)
        shutdown_timer.join()
        assert result.failed_with("scheduler at")
        assert "Traceback" not in result.err
    assert cli(*command).failed_with("cannot reach")


def test_encode_works_inside_a_dask_task():
    def encode_sources():
        sources = [f"def f(x): return x + {i}  " + "#" * 300_000 for i in range(5)]
        return len(astvec.load(jobs=2).encode(sources, "python"))

    with start_local_cluster(1) as cluster, cluster.get_client() as client:
        assert client.submit(encode_sources).result() == 5
