"""Families of implementations, the member to keep, and the options that select and sort groups."""

import random

import pytest

from tests.support.billing import TOTAL
from tests.support.files import write_files
from tests.support.helpers import IS_RECORD, TRUNCATE, TRUNCATE_LABEL

FAMILY = {
    "a.js": TRUNCATE_LABEL,
    "b.js": TRUNCATE_LABEL,
    "c.js": TRUNCATE_LABEL.replace("limit", "width"),
    "utils.js": TRUNCATE,
}


def list_canonical_paths(report):
    members = (member for group in report["groups"] for member in group["members"])
    return [member["path"] for member in members if member.get("canonical")]


def test_equal_and_rewritten_implementations_are_one_group(scan, cli):
    report = scan(FAMILY)
    (group,) = report["groups"]
    kinds = [member["kind"] for member in group["members"]]
    assert (group["kind"], kinds) == ("renamed", ["exact", "exact", "renamed", "semantic"])
    assert list_canonical_paths(report) == ["utils.js"]
    heading, keep_line, other_line, *_ = cli("clones", ".").out.splitlines()
    assert heading == "`truncate`: 4 implementations; renamed, 3 lines"
    assert keep_line.endswith("truncate  (keep this one)")
    assert "(adds " in other_line and "lacks <=" in other_line


def test_rewrite_in_a_family_does_not_fail_the_baseline_gate(cli, tmp_path):
    write_files(tmp_path, {"a.js": TRUNCATE_LABEL, "b.js": TRUNCATE_LABEL})
    command = "clones", ".", "--baseline", "baseline.json", "--fail-on-new"
    cli(*command, "--update-baseline")
    write_files(tmp_path, {"c.js": TRUNCATE})
    assert cli(*command).status == 0
    # The second pair of copies is in the same family.
    write_files(tmp_path, {"d.js": TRUNCATE})
    assert cli(*command).status == 1


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("z.js", f"export {IS_RECORD}"),
        ("z/utils.js", IS_RECORD),
        ("z.js", f"{IS_RECORD}console.log(isRecord(1), isRecord(2));\n"),
    ],
    ids=["exported", "shared module", "most used"],
)
def test_member_to_keep(scan, path, code):
    assert list_canonical_paths(scan({"a.js": IS_RECORD, "b.js": IS_RECORD, path: code})) == [path]


def test_difference_names_the_tokens_that_differ(cli, tmp_path):
    write_files(tmp_path, {"a.py": TOTAL, "b.py": TOTAL, "c.py": TOTAL.replace("20", "25")})
    output = cli("clones", ".").out
    assert "(identical)" in output
    assert "(adds 25; lacks 20)" in output


def test_kind_filters_and_sort_orders_the_groups(scan):
    scan({"a.py": TOTAL, "b.py": TOTAL.replace("20", "25")})
    scan({f"{name}.js": IS_RECORD for name in "cde"})

    def list_kinds(*options):
        return [group["kind"] for group in scan({}, *options)["groups"]]

    assert list_kinds("--sort", "lines") == ["near-miss", "exact"]
    assert list_kinds("--sort", "copies") == ["exact", "near-miss"]
    assert list_kinds("--kind", "exact") == ["exact"]
    assert list_kinds("--kind", "block", "--kind", "near-miss") == ["near-miss"]


@pytest.mark.parametrize("seed", range(5))
def test_each_function_is_in_one_family_with_one_member_to_keep(scan, seed):
    rng = random.Random(seed)
    codes = [TRUNCATE, TRUNCATE_LABEL, IS_RECORD, IS_RECORD]
    codes += rng.choices(codes, k=rng.randrange(8))
    rng.shuffle(codes)
    report = scan({f"module{index}.js": code for index, code in enumerate(codes)})
    paths = [member["path"] for group in report["groups"] for member in group["members"]]
    assert len(paths) == len(set(paths)) == len(codes)
    assert len(list_canonical_paths(report)) == len(report["groups"]) == 2
