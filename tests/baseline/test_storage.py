"""Reading and writing the baseline file."""

import json

import pytest

from astvec.baseline.entries import BaselineEntry
from astvec.baseline.storage import Baseline, EntryGroup, read_baseline, write_baseline
from astvec.errors import AstvecError
from astvec.provenance.function_tokens import FunctionTokens
from tests.support.billing import TOTAL
from tests.support.files import write_files


def test_other_files_are_neither_read_as_a_baseline_nor_overwritten(cli, tmp_path):
    newer = json.dumps({"format": "astvec-baseline", "format_version": 3})
    write_files(tmp_path, {"a.py": TOTAL, "package.json": "{}", "newer.json": newer})
    assert cli("clones", ".", "--baseline", "package.json", "--update-baseline").failed_with(
        "left as it is"
    )
    assert cli("clones", ".", "--baseline", "newer.json").failed_with("newer astvec")
    assert cli("clones", ".", "-o", "a.py").failed_with("would overwrite")
    assert (tmp_path / "package.json").read_text() == "{}"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_baseline_round_trips_and_is_replaced_in_any_json_encoding(tmp_path, encoding):
    path = tmp_path / "b.json"
    undecodable_path = "caf\udce9.py"
    pair = EntryGroup(
        False, [BaselineEntry("a", "a", "1"), BaselineEntry(undecodable_path, "b", "2")]
    )
    baseline = Baseline(tmp_path, [FunctionTokens(undecodable_path, "f", "a_b")], [pair])
    write_baseline(baseline, path)
    text = path.read_text()
    path.write_text(text, encoding)
    assert read_baseline(path) == baseline
    write_baseline(baseline, path)
    assert path.read_text() == text


@pytest.mark.parametrize(
    "damage",
    [
        {"format_version": "2"},
        {"code": [["a.py", "f"]]},
        {"groups": [{"block": False}]},
        {"groups": None},
    ],
)
def test_damaged_baseline_is_rejected(tmp_path, damage):
    content = {"format": "astvec-baseline", "format_version": 2, "code": [], "groups": []}
    write_files(tmp_path, {"b.json": json.dumps(content | damage)})
    with pytest.raises(AstvecError, match="is damaged"):
        read_baseline(tmp_path / "b.json")
