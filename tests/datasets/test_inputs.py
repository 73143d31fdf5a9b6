"""Tests of tables as inputs of `embed` and `classify`."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.files import TESTS, write_files, write_jsonl
from tests.support.tables import format_csv


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
def test_empty_rows_are_reported_and_do_not_shift_ids(cli, tmp_path, suffix):
    rows = [{"text": code} for code in ("a = 1", "", "b = f(2)", "# only a comment", "c = [3]")]
    write_jsonl(tmp_path / "table.jsonl", rows)
    write_files(tmp_path, {"table.csv": format_csv(rows)})
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "table.parquet")
    for command in (["embed"], ["classify", "--model", TESTS / "stored/model-1"]):
        result = cli(*command, f"table.{suffix}", "--language", "python", "-o", "output.parquet")
        assert pq.read_table("output.parquet")["id"].to_pylist() == ["0", "2", "4"]
        assert "id 1: no code" in result.err
        assert "id 3: no code" in result.err
