"""Tests of `astvec embed --scheduler`."""

import os
import signal
import threading
import time

import numpy as np
import pyarrow.parquet as pq
from distributed import Client

import astvec
from astvec.parallel import dask
from tests.support.cluster import start_local_cluster
from tests.support.files import write_jsonl
from tests.support.toy_data import make_toy_rows

TIMEOUT_SECONDS = 30
POLL_INTERVAL_SECONDS = 0.01


def kill_after_first_shard(pid, output_directory):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        if any(output_directory.glob("part-*")):
            os.kill(pid, getattr(signal, "SIGKILL", signal.SIGTERM))
            return
        time.sleep(POLL_INTERVAL_SECONDS)


def get_modification_times(directory):
    return {(path, path.stat().st_mtime_ns) for path in directory.iterdir()}


def test_embedding_survives_killed_worker_and_resumes(cli, tmp_path, monkeypatch, classifier):
    monkeypatch.setattr(dask, "BATCH_BYTES", 20_000)
    rows = make_toy_rows(600)
    table = write_jsonl(tmp_path / "table.jsonl", rows)
    output_directory = tmp_path / "output"
    with start_local_cluster(2) as cluster, Client(cluster) as client:
        command = "embed", table, "-o", output_directory, "--scheduler", cluster.scheduler_address
        worker_pid = next(iter(client.run(os.getpid).values()))
        thread = threading.Thread(
            target=kill_after_first_shard, args=(worker_pid, output_directory)
        )
        thread.start()
        assert cli(*command).status == 0
        thread.join()
        output = pq.read_table(output_directory)
        assert output["id"].to_pylist() == [row["id"] for row in rows]
        (expected_vector,) = astvec.load().encode([rows[-1]["code"]], "python")
        np.testing.assert_allclose(output["vector"][-1].as_py(), expected_vector, atol=1e-5)

        # After the input is truncated, only the last shard is rewritten.
        previous_times = get_modification_times(output_directory)
        rows = rows[:-500]
        write_jsonl(table, rows)
        assert cli(*command).status == 0
        assert pq.read_table(output_directory)["id"].to_pylist() == [row["id"] for row in rows]
        assert len(get_modification_times(output_directory) - previous_times) == 1

        assert cli(*command, "--model", classifier).failed_with("another model")
