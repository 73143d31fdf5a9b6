"""The gate: which clones a baseline accepts."""

import re
import shutil

import pytest

from tests.support.billing import EXPORT, NOTICES, TOTAL, with_steps
from tests.support.files import ROOT, write_files
from tests.support.samples import SAMPLES


@pytest.fixture
def accept(cli, tmp_path):
    """Return a function that writes files and their baseline, and returns a `check` function.

    `check(changed_files)` writes those files, and returns the exit status of the gate.
    """

    def create_baseline(files, *options):
        write_files(tmp_path, files)
        arguments = "clones", ".", "--baseline", "b.json", *options
        assert cli(*arguments, "--update-baseline", "--fail-on-new").status == 0

        def check(changed_files):
            write_files(tmp_path, changed_files)
            return cli(*arguments, "--fail-on-new").status

        return check

    return create_baseline


def test_baseline_accepts_existing_clones_and_rejects_new_ones(cli, tmp_path):
    def check(files):
        write_files(tmp_path, files)
        return cli("clones", ".", "--baseline", "b.json", "--fail-on-new")

    assert check({"a.py": TOTAL + NOTICES + EXPORT, "b.py": TOTAL + EXPORT}).failed_with(
        "--update-baseline"
    )
    assert cli("clones", ".", "--fail-on-new").status == 1
    cli("clones", ".", "--baseline", "b.json", "--update-baseline")
    assert check({"b.py": "\n" * 9 + EXPORT + TOTAL}).status == 0  # moved
    assert check({"b.py": EXPORT + TOTAL.replace("0.95", "0.8")}).status == 0  # edited
    assert check({"b.py": EXPORT, "c.py": TOTAL}).status == 0  # moved to another file
    third_copy = check({"d.py": TOTAL})
    assert third_copy.status == 1
    assert "d.py:1-12  invoice_total  (new" in third_copy.out
    assert "export_invoices" not in third_copy.out
    assert (
        check({"d.py": "", "c.py": NOTICES.replace("overdue_notices", "invoice_total")}).status == 1
    )


def test_language_that_is_newer_than_the_baseline_does_not_fail_the_gate(accept, tmp_path):
    check = accept({"a.py": TOTAL})
    assert check({"a.lua": SAMPLES["lua"], "b.lua": SAMPLES["lua"]}) == 1
    older_baseline = re.sub(r'"languages": \[.*?\], ', "", (tmp_path / "b.json").read_text())
    assert check({"b.json": older_baseline}) == 0
    assert check({"b.py": TOTAL}) == 1


def test_semantic_clones_never_fail_the_gate(cli):
    paths = [ROOT / "examples" / name for name in ("reports", "web")]
    result = cli("clones", *paths, "--fail-on-new")
    assert (result.status, "1 semantic" in result.out) == (0, True)


@pytest.mark.parametrize(
    ("case", "status"), [("kind-flip", 0), ("move-edit", 0), ("paste-twice", 1), ("rewritten", 1)]
)
@pytest.mark.parametrize("version", [1, 2])
def test_edit_passes_and_another_copy_fails(cli, tmp_path, case, status, version):
    case_directory = ROOT / "tests/cases/gate" / case
    if version == 2:
        shutil.copytree(case_directory / "before", tmp_path / "p")
        cli("clones", "p", "--baseline", "p/baseline.json", "--update-baseline")
        for path in tmp_path.glob("p/*.py"):
            path.unlink()
    ignored = shutil.ignore_patterns("*.json") if version == 2 else None
    shutil.copytree(case_directory / "after", tmp_path / "p", ignore=ignored, dirs_exist_ok=True)
    assert cli("clones", "p", "--baseline", "p/baseline.json", "--fail-on-new").status == status


def test_equal_files_may_diverge_but_not_gain_a_common_function(accept):
    check = accept({"a.py": TOTAL + NOTICES, "b.py": TOTAL + NOTICES})
    assert check({"b.py": TOTAL + NOTICES.replace("days < 7", "days < 9")}) == 0
    assert check(dict.fromkeys(["a.py", "b.py"], TOTAL + NOTICES + EXPORT)) == 1


def test_function_that_makes_two_files_equal_is_new(accept):
    assert accept({"a.py": TOTAL + NOTICES, "b.py": TOTAL})({"b.py": TOTAL + NOTICES}) == 1


def test_log_statement_in_any_instance_passes(accept):
    files = {"a.py": with_steps(TOTAL) + EXPORT, "b.py": with_steps(NOTICES), "c.py": EXPORT}
    check = accept(files)
    for path, text in files.items():
        for line in list(re.finditer(r"(?m)^    (?=[a-z])", text))[::2]:
            logged = f"{text[: line.start()]}    log.debug('here')\n{text[line.start() :]}"
            assert check(files | {path: logged}) == 0


def test_same_edit_in_every_instance_passes(accept):
    check = accept({"a.py": TOTAL, "b.py": TOTAL})
    assert check(dict.fromkeys(["a.py", "b.py"], TOTAL.replace(".quantity", ".count"))) == 0


def test_submission_pairs_can_be_accepted(accept):
    check = accept({"a.py": TOTAL, "b.py": TOTAL, "c.py": NOTICES}, "--unit", "file")
    assert check({"b.py": TOTAL + "print(1)"}) == 0
    assert check({"d.py": NOTICES}) == 1


def test_renamed_submission_is_accepted_but_another_copy_is_not(accept, tmp_path):
    check = accept({"a.py": TOTAL, "b.py": TOTAL, "c.py": NOTICES}, "--unit", "file")
    (tmp_path / "b.py").unlink()
    assert check({"d.py": TOTAL}) == 0
    assert check({"e.py": TOTAL}) == 1
