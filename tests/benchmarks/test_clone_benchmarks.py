"""Smoke tests of the benchmarks of clone detection, deduplication and plagiarism detection."""

import json
import random

import pytest

from astvec.syntax.batch import Source
from benchmarks import (
    clones,
    dedup,
    helpers,
    knn_recall,
    mutations,
    plagiarism,
    precision,
    verbatim,
)
from benchmarks.support.programs import extract_functions, parses_without_errors
from recipes.cohorts import LabeledCohort
from recipes.helper_pairs import HelperProject, LabeledPair
from recipes.revision_pairs import RevisionPairs
from tests.support.billing import EXPORT, NOTICES, TOTAL, with_steps
from tests.support.files import write_files
from tests.support.repositories import git


def to_functions(*sources):
    files = [(f"{index}.py", Source(code, "python")) for index, code in enumerate(sources)]
    return extract_functions(files, "test")


def test_clones_reports_recall_of_each_clone_type(mock_jscpd, capsys):
    total, notices, edited = to_functions(TOTAL, NOTICES, TOTAL.replace("round(", "floor("))
    clones.report_edited_recall([RevisionPairs([total], [edited], [notices])])
    clones.report_renamed_recall([total, notices])
    clones.report_pasted_recall(to_functions(with_steps(TOTAL), with_steps(EXPORT)))
    output = capsys.readouterr().out
    assert "astvec recall 100.0%, astvec false positives 0.0%" in output
    assert "renamed, astvec: 100.0%" in output
    assert "pasted, 1, astvec: 100.0%" in output


def test_mutations_detects_every_mutant(project, capsys):
    mutations.main([str(project), "--sample-size", "5"])
    assert capsys.readouterr().out.startswith("0 of 5 pairs")


def test_mutations_lists_mutant_that_changes_only_layout():
    original, mutant = to_functions(TOTAL, TOTAL.replace("tax =", "tax  ="))
    assert mutations.find_undetected_mutants([original], [mutant]) == {0}


def test_verbatim_covers_identical_files(mock_jscpd, tmp_path, capsys):
    write_files(tmp_path, {"a.py": TOTAL, "b.py": TOTAL})
    verbatim.main([str(tmp_path), "--missed"])
    assert "| all | 22 | 100.0% | 100.0% |" in capsys.readouterr().out


def test_precision_scores_labels_by_tool(mock_jscpd, tmp_path, capsys):
    project = write_files(tmp_path / "project", {"a.py": TOTAL, "b.py": TOTAL})
    precision.main(["prepare", str(tmp_path), str(project)])
    assert "--- a.py:1-12\ndef invoice_total(" in (tmp_path / "project.txt").read_text()
    categories = json.loads((tmp_path / "key.json").read_text())["project"]
    labels = f"{categories.index('astvec')} yes\n{categories.index('jscpd')} no\n"
    (tmp_path / "project.labels").write_text(labels)
    precision.main(["score", str(tmp_path)])
    first_rows = [line.split() for line in capsys.readouterr().out.splitlines()[:2]]
    assert first_rows == [["all", "astvec", "1/1", "100%"], ["all", "jscpd", "0/1", "0%"]]


def test_knn_recall_is_complete_on_small_project(project, capsys):
    knn_recall.main([str(project)])
    assert "recall 100.0%" in capsys.readouterr().out


def test_dedup_leak_is_valid_modified_copy():
    (original,) = to_functions(TOTAL)
    leak = dedup.create_leak(original, random.Random(0))
    assert parses_without_errors(leak)
    assert "subtotalX9" in leak.code and "print(end='')" in leak.code


def test_datasketch_baseline_drops_duplicate():
    pytest.importorskip("datasketch")
    assert dedup.deduplicate_with_datasketch([TOTAL, NOTICES, TOTAL], 2) == [False, False, True]


@pytest.mark.parametrize(
    ("package", "detect"),
    [("astvec", plagiarism.detect_with_astvec), ("copydetect", plagiarism.detect_with_copydetect)],
)
def test_plagiarism_detector_ranks_copy_first(package, detect):
    pytest.importorskip(package)
    labels = {(0, 1): "copy", (0, 2): "honest", (2, 3): "honest"}
    cohort = LabeledCohort(to_functions(TOTAL, TOTAL, NOTICES, EXPORT), labels)
    assert plagiarism.evaluate_detector(detect, [cohort])["AUC within a class"] == "1.000"


def test_helpers_measures_recall_and_writes_sheets(repositories, mock_jscpd, monkeypatch, capsys):
    commit = git("rev-parse", "HEAD", cwd=repositories / "team+billing")
    git("clone", "--bare", "team+billing", "team+bare", cwd=repositories)
    project = HelperProject("team/bare", commit, "python", "agent", "test", "MIT")
    pair = LabeledPair(commit, ("a.py", 1), ("d.py", 1), "merged", 0)
    monkeypatch.setattr(helpers, "read_helper_projects", lambda: [project])
    monkeypatch.setattr(helpers, "read_merged_pairs", lambda _: [pair])
    helpers.main(["recall", str(repositories)])
    assert capsys.readouterr().out.count("1 of 1") == 6
    helpers.main(["prepare", str(repositories), str(repositories / "work")])
    assert "invoice_total" in (repositories / "work/copies-agent.txt").read_text()
