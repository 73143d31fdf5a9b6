"""Equal functions that are too short for the other detectors."""

import json

import pytest

from tests.support.billing import TOTAL
from tests.support.clone_reports import summarize_groups
from tests.support.files import write_files
from tests.support.helpers import CLAMP_FUNCTIONS, IS_RECORD


@pytest.mark.parametrize("suffix", CLAMP_FUNCTIONS)
def test_short_helper_is_found_in_every_language(scan, suffix):
    code = CLAMP_FUNCTIONS[suffix]
    (group,) = scan({f"a.{suffix}": code, f"b.{suffix}": code}, "--no-semantic")["groups"]
    assert group["kind"] == "exact"
    assert [member["name"] for member in group["members"]] == ["clamp", "clamp"]


def test_explicit_min_lines_applies_to_functions(scan, tmp_path):
    assert len(scan({"a.js": IS_RECORD, "b.js": IS_RECORD}, "--min-lines", 3)["groups"]) == 1
    assert scan({}, "--min-lines", 4)["groups"] == []
    assert scan({"astvec.toml": "min-lines = 5"})["groups"] == []


def test_equal_accessors_are_not_a_group(scan):
    template = "class %s:\n    def get_name(self):\n        return self._name\n"
    assert scan({"a.py": template % "Order", "b.py": template % "Customer"})["groups"] == []


def test_helper_inside_a_listed_file_clone_is_not_reported_again(scan):
    code = TOTAL + CLAMP_FUNCTIONS["py"] + TOTAL.replace("total", "sum").replace("*", "/")
    groups = summarize_groups(scan({"a.py": code, "b.py": code}))
    assert ("exact", ["a.py:<file>", "b.py:<file>"]) in groups
    assert "clamp" not in str(groups)


def test_baseline_accepts_short_helpers_and_rejects_one_more(cli, tmp_path):
    write_files(tmp_path, {"a.js": IS_RECORD, "b.js": IS_RECORD})
    command = "clones", ".", "--baseline", "baseline.json", "--fail-on-new", "--format", "json"
    assert cli(*command, "--update-baseline").status == cli(*command).status == 0
    write_files(tmp_path, {"c.js": IS_RECORD})
    result = cli(*command)
    (group,) = json.loads(result.out)["groups"]
    assert [member["new"] for member in group["members"]] == [False, False, True]
    assert result.status == 1


@pytest.mark.parametrize("code", [IS_RECORD, TOTAL], ids=["short", "long"])
def test_accepted_copy_is_not_listed_and_passes_the_gate(cli, tmp_path, code):
    suffix, comment = ("py", "#") if code == TOTAL else ("js", "//")
    accepted = f"{comment} astvec: accept this script is shipped alone\n{code}"
    write_files(tmp_path, {f"a.{suffix}": code, f"b.{suffix}": accepted})
    result = cli("clones", ".", "--fail-on-new", "--format", "json")
    assert (result.status, result.json["groups"]) == (0, [])
