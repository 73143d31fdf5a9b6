"""Tests of tabular output."""

import csv

from tests.support.files import TESTS, write_jsonl


def test_tabs_and_spreadsheet_formulas_in_ids_are_escaped(cli, tmp_path):
    rows = [{"id": row_id, "body": "a = 1"} for row_id in ("a\tb", "=cmd", "-1")]
    write_jsonl(tmp_path / "table.jsonl", rows)
    command = (
        "classify",
        "table.jsonl",
        "--model",
        TESTS / "stored/model-1",
        "--code-column",
        "body",
    )
    printed_ids = [line.split("\t")[0] for line in cli(*command).out.splitlines()]
    assert printed_ids == ["a\\tb", "'=cmd", "-1"]

    cli(*command, "-o", "output.csv", "--top", 2)
    first_row, second_row, _ = csv.DictReader((tmp_path / "output.csv").read_text().splitlines())
    assert second_row["id"] == "'=cmd"
    assert float(first_row["probability"]) >= float(first_row["probability_2"])
