"""The detection pipeline as a whole, with its options and ignore comments."""

import shutil

import numpy as np
import pytest

import astvec
from tests.support.billing import EXPORT, NOTICES, STEPS, TOTAL, with_steps
from tests.support.clone_reports import summarize_groups, summarize_locations
from tests.support.files import ROOT, write_files
from tests.support.samples import FIXTURES, SAMPLES

CASES_DIRECTORY = ROOT / "tests/cases/scan"
CALLBACK_NAME = 'it("books the room")'
EXPECTED_GROUPS = {
    "nested-callback": [("exact", ['a.js:6-12 app.get("/guests/:id")', 'b.js:6-12 app.get("/guests/:id")'])],
    "test-callbacks": [
        ("exact", [f"booking.test.js:2-7 {CALLBACK_NAME}", f"booking.test.js:13-18 {CALLBACK_NAME}"]),
        ("exact", [f"booking_spec.rb:4-10 {CALLBACK_NAME}", f"booking_spec.rb:17-23 {CALLBACK_NAME}"]),
    ],
    "class-of-short-methods": [
        ("renamed", ["a.py:1-20 Traya", "b.py:1-20 Trayb"]),
        ("renamed", ["a.ts:1-22 Traya", "b.ts:1-22 Trayb"]),
    ],
    "identical-files": [("exact", ["one/ledger.hpp:1-28 <file>", "two/ledger.hpp:1-28 <file>"])],
    "twin-types": [
        ("renamed", ["a.py:2-14 Parcela", "b.py:2-14 Parcelb"]),
        ("renamed", ["a.rs:2-15 Parcela", "b.rs:2-15 Parcelb"]),
        ("renamed", ["a.ts:1-14 Parcela", "b.ts:1-14 Parcelb"]),
    ],
    "jsx-subtree": [("block", ["a.jsx:11-22 Checkout", "b.jsx:11-22 Profile"])],
    "macro-bodies": [
        ("renamed", ["a.c:1-9 SETTLE_A", "b.c:1-9 SETTLE_B"]),
        ("renamed", ["a.rs:1-13 settle_a", "b.rs:1-13 settle_b"]),
    ],
    "js-to-ts": [("near-miss", ["a.js:1-14 spread", "b.ts:1-14 spread"])],
    "notebooks": [("exact", ["a.ipynb:1-10 settle", "b.ipynb:1-10 settle"])],
    "shebang": [("exact", ["bin/tool-a:2-11 settle", "bin/tool-b:2-11 settle"])],
    "vue-svelte": [("exact", ["a.svelte:2-14 settle", "a.vue:3-15 settle", "b.svelte:2-14 settle", "b.vue:3-15 settle"])],
    "ansi-as-binary": [("exact", ["a.py:1-12 invoice_total", "colors.py:9-20 invoice_total"])],
    "ignore-in-string": [("near-miss", ["a.py:1-12 invoice_total", "b.py:1-12 invoice_total"])],
    "import-guards": [],
    "signature-stubs": [],
    "annotations": [],
}  # fmt: skip


def test_examples_contain_one_clone_of_each_type_except_exact(cli, tmp_path):
    for name in ("billing", "reports", "web"):
        shutil.copytree(ROOT / "examples" / name, tmp_path / "examples" / name)
    report = cli("clones", "examples", "--format", "json").json
    assert report == astvec.find_clones(["examples"]) == astvec.find_clones("examples", cache=False)
    assert {
        group["kind"]: [member["name"] for member in group["members"]] for group in report["groups"]
    } == {
        "renamed": ["invoice_total", "quote_amount"],
        "block": ["export_invoices", "write_stock_report"],
        "near-miss": ["overdue_notices", "remind_customers"],
        "semantic": ["truncateLabel", "truncate"],
    }
    sizes = {
        group["kind"]: (group["lines"], group["saving"], group["minor"])
        for group in report["groups"]
    }
    assert sizes == {
        "renamed": (11, 11, False),
        "near-miss": (11, 9, False),
        "block": (7, 7, False),
        "semantic": (3, 0, False),
    }


@pytest.mark.parametrize("case", EXPECTED_GROUPS)
def test_realistic_case_reports_exactly_the_expected_groups(scan, tmp_path, case):
    shutil.copytree(CASES_DIRECTORY / case, tmp_path, dirs_exist_ok=True)
    assert summarize_locations(scan({})) == EXPECTED_GROUPS[case]


def test_imports_accessors_and_data_tables_are_not_reported(scan):
    imports = "".join(f"from package{n} import name{n}, other{n}\n" for n in range(30))
    requires = "".join(f"const name{n} = require('package{n}');\n" for n in range(30))
    getter = "  int get{0}()\n  {{\n\n    return x{0};\n  }}\n"
    files = {
        f"{side}.{kind}": text
        for side in "ab"
        for kind, text in (("py", imports), ("js", requires))
    }
    files |= {
        f"{side}.java": f"class A {{\n{''.join(getter.format(n) for n in order)}}}"
        for side, order in (("a", range(9)), ("b", range(8, -1, -1)))
    }
    files |= {
        f"t{k}.py": "def table():\n  return [\n" + "".join(f"{n},\n" for n in range(k, 60)) + "]"
        for k in (0, 1)
    }
    assert scan(files)["groups"] == []


def test_report_is_independent_of_the_job_count(scan):
    files = {
        f"{n}{FIXTURES[name].suffix}": text + " " * 60_000 + "\n" * (n + 300)
        for n in range(3)
        for name, text in SAMPLES.items()
    }
    report = scan(files, "--jobs", "1", "--no-cache")
    assert len(report["groups"]) >= 12
    assert report == scan({}, "--jobs", "2") == scan({})


def test_ignore_comment_suppresses_only_its_function(scan):
    report = scan({"a.py": TOTAL + NOTICES, "b.py": "# astvec: ignore\n" + TOTAL + NOTICES})
    assert summarize_groups(report) == [("exact", ["a.py:overdue_notices", "b.py:overdue_notices"])]


@pytest.mark.parametrize(
    "ignored",
    [
        "# astvec: ignore\n@cached\n" + TOTAL,
        TOTAL.replace("rates):", "rates):  # astvec: ignore"),
        TOTAL.replace("    tax =", "    # astvec: ignore\n    tax ="),
        "# astvec: ignore-file\n\n\n" + TOTAL,
    ],
)
def test_ignore_comment_suppresses_a_clone(scan, ignored):
    assert scan({"a.py": TOTAL, "b.py": ignored})["groups"] == []


def test_ignored_region_suppresses_only_its_contents(scan):
    with_ignored_region = f"# astvec: ignore-start\n{TOTAL}{EXPORT}# astvec: ignore-end\n{NOTICES}"
    assert summarize_groups(
        scan({"a.py": TOTAL + EXPORT + NOTICES, "b.py": with_ignored_region})
    ) == [("exact", ["a.py:overdue_notices", "b.py:overdue_notices"])]
    steps = ["# astvec: ignore-start", *STEPS, "# astvec: ignore-end"]
    assert scan({"a.py": with_steps(EXPORT), "b.py": with_steps(TOTAL, steps)})["groups"] == []


def test_options_override_project_settings(cli, scan, tmp_path):
    files = {"src/a.py": TOTAL, "src/old/b.py": TOTAL.replace("0.95", "0.8")}
    assert len(scan(files)["groups"]) == 1
    for options in (
        ["--exclude", "old"],
        ["--min-lines", "13"],
        ["--threshold", "0.99", "--no-semantic"],
    ):
        assert scan({}, *options)["groups"] == []
    assert scan({"pyproject.toml": "[tool.astvec]\nexclude = ['src/old/']"}, "src")["groups"] == []
    assert scan({"astvec.toml": "min-lines = 13"})["groups"] == []
    assert len(scan({}, "--min-lines", "5")["groups"]) == 1
    for settings, message in {
        "output = '/x'": "unknown setting",
        "threshold = 7": "from 0 to 1",
        "[": "astvec.toml",
    }.items():
        (tmp_path / "astvec.toml").write_text(settings)
        assert cli("clones", ".").failed_with(message)


def test_against_reports_only_clones_between_the_sides(scan):
    files = {
        "new/a.py": TOTAL + NOTICES,
        "new/b.py": NOTICES,
        "old/a.py": TOTAL + EXPORT,
        "old/b.py": EXPORT,
    }
    expected = [("exact", ["new/a.py:invoice_total", "old/a.py:invoice_total"])]
    assert summarize_groups(scan(files, "new", "--against", "old")) == expected
    assert (
        summarize_groups(scan({}, "new", "--against", "."))
        == summarize_groups(scan({}, ".", "--against", "old"))
        == expected
    )


def test_scan_without_source_code_fails(cli, tmp_path):
    write_files(tmp_path, {"notes.md": "x", "vendor/a.py": TOTAL})
    assert cli("clones", ".", "--fail-on-new").failed_with("found no source code")


@pytest.mark.parametrize("seed", range(3))
def test_cache_does_not_change_the_report_across_file_changes(scan, seed):
    rng, near_misses = np.random.default_rng(seed), 0

    def build_function():
        steps = [step for step in STEPS if rng.random() < 0.8]
        return "def run(pool, query, params):\n" + "".join(f"    {step}\n" for step in steps)

    files = {}
    for _ in range(6):
        for name in rng.choice(list("abcde"), 2):
            copies = list(files.values()) * (rng.random() < 0.3)
            files[f"{name}.py"] = copies[0] if copies else build_function() + build_function()
        options = "--threshold", rng.choice(["0.63", "0.63", "0.85"])
        report = scan(files, *options)
        assert report == scan(files, *options, "--no-cache")
        near_misses += report["summary"]["kinds"]["near-miss"]
    assert near_misses


@pytest.mark.parametrize("suffix", ["h", "hpp"])
@pytest.mark.parametrize(
    "guard", ["#ifndef A_H\n#define A_H\n{}#endif\n", "#if A\nint a;\n#else\n{}#endif\n"]
)
def test_include_guard_does_not_suppress_the_guarded_code(scan, suffix, guard):
    code = (ROOT / "tests/cases/submissions/padded-copy/original.c").read_text()
    summary = scan({f"a.{suffix}": guard.format(code), f"b.{suffix}": code})["summary"]
    assert summary["share"] > 0.9
