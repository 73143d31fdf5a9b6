"""Tests of directories of shards, and of the cell types in them."""

import datetime
import decimal
import json
from compression import bz2, gzip, lzma, zstd

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from astvec.datasets.inputs import TableOptions, find_inputs, open_table
from astvec.datasets.labeled import read_dataset, read_pairs
from astvec.errors import AstvecError
from tests.support.files import write_files, write_jsonl

PYTHON = TableOptions("python")
COMPRESSORS = {"gz": gzip, "bz2": bz2, "xz": lzma, "zst": zstd}
SHARD_SUFFIXES = ["parquet", "arrow", "jsonl", *(f"json.{suffix}" for suffix in COMPRESSORS)]


def write_shard(path, rows, class_names=None):
    """Write `rows` in the format that the suffix of `path` names."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix not in (".parquet", ".arrow"):
        data = "".join(f"{json.dumps(row)}\n" for row in rows).encode()
        compressor = COMPRESSORS.get(path.suffix[1:])
        path.write_bytes(compressor.compress(data) if compressor else data)
        return path
    table = pa.Table.from_pylist(rows)
    if class_names:
        info = {"features": {"label": {"names": class_names, "_type": "ClassLabel"}}}
        table = table.replace_schema_metadata({"huggingface": json.dumps({"info": info})})
    if path.suffix == ".parquet":
        pq.write_table(table, path)
    else:
        with pa.ipc.new_stream(str(path), table.schema) as writer:
            writer.write_table(table)
    return path


@given(
    st.lists(st.tuples(st.sampled_from(SHARD_SUFFIXES), st.integers(0, 3)), min_size=1, max_size=6)
)
@settings(max_examples=15)
def test_any_sharding_gives_same_rows(tmp_path_factory, layout):
    directory, expected = tmp_path_factory.mktemp("shards"), []
    for index, (suffix, row_count) in enumerate(layout):
        sources = [f"x = {len(expected) + offset}" for offset in range(row_count)]
        write_shard(directory / f"part-{index}.{suffix}", [{"code": code} for code in sources])
        expected += sources
    entries = find_inputs([str(directory)], PYTHON, None)
    assert [(int(entry.id), entry.code) for entry in entries] == list(enumerate(expected))


def test_spark_output_is_read_with_partitions_and_unread_files_are_named(cli, tmp_path):
    for name in ("lang=C%2B%2B", "lang=Perl", "_temporary/0", "lang=__HIVE_DEFAULT_PARTITION__"):
        write_shard(tmp_path / "table" / name / "part-0.parquet", [{"code": "int x;"}])
    write_shard(tmp_path / "table/lang=go/part-0.json", [{"size": 0}, {"code": "package a"}])
    markers = dict.fromkeys(("_SUCCESS", ".part-0.crc", "README.md", "dataset_info.json"), "")
    write_files(tmp_path / "table", markers | {"part-1.orc": "", "stats.json": '{"rows": 3}'})
    result = cli("embed", "table", "-o", "output.parquet")
    assert pq.read_table("output.parquet")["language"].to_pylist() == ["cpp", "go"]
    for text in (
        "_temporary",
        "part-1.orc",
        "stats.json",
        "Perl, a language",
        "language is empty",
    ):
        assert text in result.err
    assert not any(name in result.err for name in markers)
    assert cli("embed", "table", "-o", "table/output.parquet").failed_with("among the shards")


def test_linked_shard_directory_is_read_once(tmp_path):
    write_shard(tmp_path / "elsewhere/part-0.jsonl", [{"code": "x = 1"}])
    (tmp_path / "table").mkdir()
    try:
        (tmp_path / "table/linked").symlink_to(tmp_path / "elsewhere", target_is_directory=True)
        (tmp_path / "table/cycle").symlink_to(tmp_path / "table", target_is_directory=True)
    except OSError:
        pytest.skip("creating a symbolic link needs a privilege on Windows")
    assert [entry.code for entry in open_table(tmp_path / "table", PYTHON)] == ["x = 1"]


def test_table_among_source_files_is_named_and_not_read(cli, tmp_path):
    write_files(tmp_path, {"project/main.py": "def main():\n    return 1\n"})
    write_shard(tmp_path / "project/fixture.parquet", [{"code": "x = 1"}])
    assert "fixture.parquet" in cli("embed", "project", "-o", "output.parquet").err
    assert pq.read_table("output.parquet")["name"].to_pylist() == ["main"]


@pytest.mark.parametrize("suffix", SHARD_SUFFIXES)
def test_truncated_shard_is_rejected(tmp_path, suffix):
    path = write_shard(tmp_path / f"part-0.{suffix}", [{"code": "x = 1"}])
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(AstvecError, match="part-0"):
        list(open_table(tmp_path, PYTHON))


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (2**62 + 1, "4611686018427387905"),
        (1.5, "1.5"),
        (True, "True"),
        (b"\xff\x00", "ff00"),
        (decimal.Decimal("12345678901234567890.5"), "12345678901234567890.5"),
        (datetime.date(2024, 2, 1), "2024-02-01"),
        (datetime.datetime.fromisoformat("2024-02-01T03:04:05"), "2024-02-01 03:04:05"),
    ],
)
def test_id_may_have_any_scalar_type_and_unused_columns_any_type(tmp_path, value, expected):
    row = {"id": value, "code": b"x = 1", "target": ["a"], "split": {"a": 1}}
    (entry,) = open_table(write_shard(tmp_path / "table.parquet", [row]), PYTHON)
    assert (entry.id, entry.code) == (expected, "x = 1")


@pytest.mark.parametrize("name", ["data/{}-00000-of-00001.parquet", "{}/data-00000-of-00001.arrow"])
def test_hugging_face_layout_gives_splits_and_class_names(tmp_path, name):
    for split, label in (("train", 1), ("validation", 0), ("test", -1)):
        rows = [{"code": "x = 1", "label": label}]
        write_shard(tmp_path / name.format(split), rows, ["safe", "buggy"])
    data = read_dataset(tmp_path, PYTHON)
    assert (data.labels, data.splits) == (["buggy", "safe"], ["train", "valid"])
    # A model that was trained on the indices still fits the data.
    assert read_dataset(tmp_path, TableOptions("python", None, ["0", "1"])).labels == ["1", "0"]


def test_class_label_of_pairs_stays_numeric(tmp_path):
    programs = write_shard(tmp_path / "programs.jsonl", [{"id": "a", "code": "x = 1"}])
    rows = [{"id1": "a", "id2": "a", "label": 1}]
    pairs = write_shard(tmp_path / "pairs.parquet", rows, ["different", "clone"])
    assert read_pairs(pairs, read_dataset(programs, PYTHON, is_labeled=False)).labels == [True]


def test_rows_in_other_languages_are_skipped_and_counted(cli, tmp_path):
    rows = [{"code": "echo hi", "lang": "Perl", "label": "a"}] * 5
    table = write_jsonl(
        tmp_path / "t.jsonl", [*rows, {"code": "x = 1", "lang": "py", "label": "b"}]
    )
    result = cli("dedup", table, "-o", "output.csv")
    assert "skipped 2 more: Perl" in result.err
    assert "kept 6 of 6 rows; 5 kept unread" in result.err
    assert read_dataset(table, PYTHON).labels == ["b"]
