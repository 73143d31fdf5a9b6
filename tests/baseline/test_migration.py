"""Format 1 baselines, which are migrated on load."""

import json
import shutil

import pytest

from tests.support.billing import EXPORT, NOTICES, STEPS, TOTAL
from tests.support.files import ROOT, write_files


def test_stored_baseline_accepts_its_clones(cli, tmp_path):
    for name in ("billing", "reports", "web"):  # moved, so that only fingerprints can match
        shutil.copytree(ROOT / "examples" / name, tmp_path / "moved" / name)
    shutil.copy(ROOT / "tests/stored/baseline-1.json", tmp_path)
    report = cli(
        "clones", "moved", "--baseline", "baseline-1.json", "--fail-on-new", "--format", "json"
    ).json
    assert (report["summary"]["groups"], report["summary"]["new"]) == (4, 0)


def test_entries_resolve_by_fingerprint_after_all_code_is_moved_and_renamed(cli, tmp_path):
    for number, path in enumerate(sorted((ROOT / "examples").glob("*/*.py"))):
        write_files(tmp_path, {f"file{number}.py": path.read_text().replace("def ", "def new_")})
    shutil.copy(ROOT / "tests/stored/baseline-1.json", tmp_path)
    report = cli("clones", ".", "--baseline", "baseline-1.json", "--format", "json").json
    is_new_by_kind = {group["kind"]: group["new"] for group in report["groups"]}
    assert is_new_by_kind == {"renamed": False, "near-miss": False, "block": False}


TOTAL_ENTRY = "invoice_total", "7ad45b4a4e7806bf"
NOTICES_ENTRY = "overdue_notices", "57d4c483ec12cc11"


@pytest.fixture
def check(scan):
    """Return a function that scans files against a format 1 baseline, and returns the groups.

    Each of its `(name, fingerprint)` entries is accepted in both `a.py` and `b.py`.
    """

    def run(files, *entries):
        groups = [
            {
                "block": False,
                "members": [
                    {"path": path, "name": name, "fingerprint": fingerprint}
                    for path in ("a.py", "b.py")
                ],
            }
            for name, fingerprint in entries
        ]
        baseline = json.dumps({"format": "astvec-baseline", "format_version": 1, "groups": groups})
        return scan(files | {"b.json": baseline}, "--baseline", "b.json")["groups"]

    return run


def list_new_paths(groups):
    return [member["path"] for group in groups for member in group["members"] if member["new"]]


def test_accepted_functions_stay_accepted_as_a_clone_of_whole_files(check):
    (group,) = check(dict.fromkeys(["a.py", "b.py"], TOTAL + NOTICES), TOTAL_ENTRY, NOTICES_ENTRY)
    assert (group["members"][0]["name"], group["new"]) == ("<file>", False)


def test_function_without_an_entry_is_new_in_a_clone_of_whole_files(check):
    files = dict.fromkeys(["a.py", "b.py"], TOTAL + NOTICES + EXPORT)
    assert list_new_paths(check(files, TOTAL_ENTRY, NOTICES_ENTRY)) == ["a.py", "b.py"]


@pytest.mark.parametrize(
    "second_copy", [TOTAL, TOTAL.replace("0.95", "0.8")], ids=["equal", "edited"]
)
def test_entry_accounts_for_one_function_at_most(check, second_copy):
    assert list_new_paths(check({"a.py": TOTAL, "b.py": second_copy}, TOTAL_ENTRY)) == []
    assert list_new_paths(check({"c.py": TOTAL}, TOTAL_ENTRY)) == ["c.py"]


def test_several_top_level_entries_of_one_file_are_accepted(check):
    reversed_steps = [step.replace("(", "_again(") for step in reversed(STEPS)]
    files = {
        path: "\n".join([*STEPS, function, *reversed_steps])
        for path, function in (("a.py", TOTAL), ("b.py", NOTICES))
    }
    groups = check(files, ("<top level>", "1" * 16), ("<top level>", "2" * 16))
    assert [group["new"] for group in groups] == [False, False]
