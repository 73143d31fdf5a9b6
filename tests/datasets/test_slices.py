"""Tests of `embed` and `dedup` on shards that the workers of a cluster read and write."""

import gzip
import json
import os
import signal
from pathlib import Path

import numpy as np
import pandas
import pyarrow.parquet as pq
import pytest
from upath import UPath

from astvec.datasets.slices import ShardSlice, resolve_shared_file
from astvec.dedup import deduplicator
from astvec.parallel import dask
from astvec.tasks import embed_cluster
from tests.support.cluster import start_local_cluster
from tests.support.toy_data import make_toy_rows

RELAY_WARNING = "this process transfers the data instead"
ROWS = [{"code": row["code"]} for row in make_toy_rows(9)] + [{"code": ""}]


@pytest.fixture(scope="module")
def local_cluster():
    with start_local_cluster(1) as cluster:
        yield cluster


@pytest.fixture
def run_on_cluster(cli, local_cluster, monkeypatch):
    """Return a function that runs a command on the cluster, in batches of a few rows."""
    monkeypatch.setattr(dask, "BATCH_BYTES", 1500)
    options = "--language", "python", "--scheduler", local_cluster.scheduler_address
    return lambda *arguments: cli(*arguments, *options)


@pytest.fixture
def memory_url(tmp_path):
    """Yield a directory in this process's memory, which the workers cannot access."""
    directory = UPath(f"memory://{tmp_path.name}")
    directory.mkdir()
    yield str(directory)
    directory.fs.rm(directory.path, recursive=True)


def write_shards(location, rows=ROWS):
    """Write `rows` without ids, in shards of several formats beside a file of statistics."""
    directory = UPath(location)
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "a.parquet").write_bytes(pandas.DataFrame(rows[:30]).to_parquet())
    (directory / "b.jsonl").write_bytes(b"")
    lines = "".join(f"{json.dumps(row)}\n" for row in rows[30:])
    (directory / "c.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
    (directory / "statistics.json").write_bytes(b'{"rows": 46}')
    return location


def forbid_relay(monkeypatch):
    """Make the test fail if this process reads a slice or writes a part."""
    monkeypatch.setattr(ShardSlice, "__iter__", None)
    monkeypatch.setattr(embed_cluster, "write_vectors", None)


def assert_equal_vectors(directory, expected_path):
    paths = sorted(UPath(directory).iterdir(), key=str)
    assert all(path.name.startswith("part-") for path in paths)
    rows = [*pq.read_table(path.open("rb")).to_pylist() for path in paths]
    expected_rows = pq.read_table(expected_path).to_pylist()
    vectors, expected = ([row.pop("vector") for row in table] for table in (rows, expected_rows))
    assert rows == expected_rows
    np.testing.assert_allclose(vectors, expected, atol=1e-5)


@pytest.mark.parametrize("access", ["relative_path", "shared_url", "none"])
def test_embed_matches_local_run(cli, run_on_cluster, access, tmp_path, memory_url, monkeypatch):
    root = {"relative_path": ".", "shared_url": tmp_path.as_uri(), "none": memory_url}[access]
    shards = write_shards(f"{root}/shards")
    assert cli("embed", shards, "--language", "python", "-o", "local.parquet").status == 0
    if access != "none":
        forbid_relay(monkeypatch)
    result = run_on_cluster("embed", shards, "-o", f"{root}/vectors")
    assert "wrote 45 vectors" in result.err
    assert "id 45: no code in it" in result.err
    assert result.err.count("statistics.json") == 1
    assert (RELAY_WARNING in result.err) == (access == "none")
    assert_equal_vectors(f"{root}/vectors", "local.parquet")


@pytest.mark.parametrize("min_row_count", [1, 1000])
@pytest.mark.parametrize("is_shared", [True, False])
def test_dedup_matches_local_run(
    cli, run_on_cluster, is_shared, min_row_count, memory_url, monkeypatch
):
    monkeypatch.setattr(deduplicator, "MIN_PREFILTER_ROW_COUNT", min_row_count)
    root = "." if is_shared else memory_url
    shards = write_shards(f"{root}/shards", ROWS + ROWS[5:20])
    cli("dedup", shards, "--language", "python", "-o", "local.csv")
    forbid_relay(monkeypatch)
    result = run_on_cluster("dedup", shards, "-o", f"{root}/cluster.csv")
    assert (RELAY_WARNING in result.err) != is_shared
    assert "exact" in result.err
    assert UPath(f"{root}/cluster.csv").read_text() == Path("local.csv").read_text()


def test_workers_ignore_their_own_directory_and_shard_of_same_name(
    cli, run_on_cluster, local_cluster, memory_url
):
    shards = write_shards(f"{memory_url}/shards")

    def create_other_files():
        UPath(shards).mkdir(parents=True)
        UPath(shards, "c.jsonl.gz").write_bytes(gzip.compress(b'{"code": "x = 1"}'))
        UPath(memory_url, "vectors").mkdir()

    with local_cluster.get_client() as client:
        client.run(create_other_files)
    cli("embed", shards, "--language", "python", "-o", "local.parquet")
    result = run_on_cluster("embed", shards, "-o", f"{memory_url}/vectors")
    assert "not the version that the run started with" in result.err
    assert_equal_vectors(f"{memory_url}/vectors", "local.parquet")


def test_shared_shards_are_relayed_to_unshared_output(cli, run_on_cluster, memory_url):
    cli("embed", write_shards("shards"), "--language", "python", "-o", "local.parquet")
    for _ in range(2):  # the second run reuses the parts
        assert "wrote 45 vectors" in run_on_cluster("embed", "shards", "-o", memory_url).err
        assert_equal_vectors(memory_url, "local.parquet")


def test_interrupted_run_keeps_finished_parts(cli, run_on_cluster, monkeypatch):
    cli("embed", write_shards("shards"), "--language", "python", "-o", "local.parquet")
    run_jobs = embed_cluster._run_jobs

    def interrupt_after_first_part(*arguments):
        yield next(run_jobs(*arguments))
        Path("vectors/.part-0000009-0.parquet.0.partial").write_bytes(b"PAR1")
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(embed_cluster, "_run_jobs", interrupt_after_first_part)
        assert run_on_cluster("embed", "shards", "-o", "vectors").status == 128 + signal.SIGINT
    assert not [*Path("vectors").glob(".run-*"), *Path("vectors").glob(".part-0000009-0.*")]
    times = {path: os.stat(path).st_mtime_ns for path in Path("vectors").glob("part-*")}
    assert times
    assert run_on_cluster("embed", "shards", "-o", "vectors").status == 0
    assert times == {path: os.stat(path).st_mtime_ns for path in times}
    assert_equal_vectors("vectors", "local.parquet")


def test_corrupt_shard_fails_and_leaves_output_unchanged(run_on_cluster):
    run_on_cluster("embed", write_shards("shards"), "-o", "vectors")
    expected_names = sorted(os.listdir("vectors"))
    Path("shards/d.parquet").write_bytes(b"PAR1 truncated")
    assert run_on_cluster("embed", "shards", "-o", "vectors").failed_with("d.parquet is not a")
    assert sorted(os.listdir("vectors")) == expected_names


def test_unavailable_file_system_raises_os_error():
    with pytest.raises(OSError, match="cannot open nosuchscheme://shard"):
        resolve_shared_file("nosuchscheme://shard")


def test_invalid_url_is_rejected(cli, memory_url):
    write_shards(shards := f"{memory_url}/shards")
    UPath(memory_url, "main.py").write_text("x = 1")
    for arguments, message in [
        (("nosuchscheme://shards", "-o", "output.parquet"), "cannot open nosuchscheme://shards"),
        ((f"{memory_url}/missing", "-o", "output.parquet"), "no such file"),
        ((f"{memory_url}/main.py", "-o", "output.parquet"), "is not a table"),
        ((shards, "-o", f"{shards}/output.parquet"), "among the shards"),
        ((f"{shards}/a.parquet", "-o", f"{shards}/a.parquet"), "is an input"),
    ]:
        assert cli("embed", *arguments).failed_with(message)
