"""Choosing the format of a report, and protecting the files that it could overwrite."""

import json

import pytest

from astvec.reporters import formats
from astvec.reporters.formats import OutputFormat, ReportType
from tests.support.billing import TOTAL
from tests.support.files import write_files


@pytest.fixture
def clone_pair(tmp_path):
    write_files(tmp_path, {"a.py": TOTAL, "b.py": TOTAL})


def test_format_is_inferred_from_the_output_suffix(cli, clone_pair, tmp_path):
    assert cli("clones", ".", "-o", "out/r.json").out == ""
    assert json.loads((tmp_path / "out/r.json").read_text())["version"] == 1


def test_suffix_of_an_unsupported_format_is_an_error(cli, clone_pair):
    assert cli("clones", ".", "-o", "r.xlsx").failed_with("writes no .xlsx")
    assert cli("clones", ".", "-o", "r.xlsx", "--format", "csv").status == 0


def test_new_format_needs_only_a_table_row(cli, clone_pair, tmp_path, monkeypatch):
    row = OutputFormat("jsonl", (".jsonl",), {ReportType.CLONES: "json:render_json"})
    monkeypatch.setattr(formats, "FORMATS", (*formats.FORMATS, row))
    assert cli("clones", ".", "--format", "jsonl").json["version"] == 1
    cli("clones", ".", "-o", "r.jsonl")
    assert json.loads((tmp_path / "r.jsonl").read_text())["version"] == 1
    # The row supports neither of the other report types.
    assert cli("review", "--format", "jsonl").failed_with("invalid choice")
    assert cli("clones", ".", "--unit", "file", "--format", "jsonl").failed_with("does not support")


@pytest.mark.parametrize(("name", "is_logged"), [("csv", True), ("sarif", True), ("json", False)])
def test_summary_is_logged_if_the_format_cannot_hold_it(cli, clone_pair, name, is_logged):
    assert ("2 files scanned" in cli("clones", ".", "--format", name).err) == is_logged


@pytest.mark.parametrize("paths", [["a.txt", "b.txt"], ["."]])
def test_report_does_not_overwrite_an_input(cli, tmp_path, paths):
    write_files(tmp_path, {"a.txt": TOTAL, "b.txt": TOTAL})
    assert cli("clones", *paths, "--language", "python", "-o", "a.txt").failed_with("is an input")
    assert (tmp_path / "a.txt").read_text() == TOTAL
