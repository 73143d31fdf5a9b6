"""`copy` findings: clones that a changeset adds or extends."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import astvec
from tests.support.billing import EXPORT, NOTICES, STEPS, TOTAL, with_steps
from tests.support.repositories import change, commit, summarize_findings
from tests.support.reviews import RENAMED_TOTAL, add_guard
from tests.support.samples import FIXTURES, SAMPLES


@pytest.mark.parametrize(
    "clone",
    [TOTAL, RENAMED_TOTAL, RENAMED_TOTAL.replace("0.95", "0.8"), add_guard(RENAMED_TOTAL)],
    ids=range(4),
)
def test_new_clone_blocks_and_is_located_in_the_changed_file(run_review, cli, clone):
    report = run_review({"z.py": TOTAL + NOTICES, "old.py": NOTICES}, {"a.py": clone})
    assert [
        (finding_type, location[:4], related)
        for finding_type, location, related in summarize_findings(report)
    ] == [("copy!", "a.py", "z.py:invoice_total")]
    assert report == astvec.review() == astvec.review(".", since="main", cache=False)
    assert (cli("review").status, cli("review", "--fail-on-new").status) == (0, 1)


@pytest.mark.parametrize("text", [RENAMED_TOTAL + TOTAL, TOTAL + RENAMED_TOTAL])
def test_clone_is_distinguished_from_its_original_in_the_same_file(run_review, text):
    assert summarize_findings(run_review({"a.py": TOTAL}, {"a.py": text})) == [
        ("copy!", "a.py:amount", "a.py:invoice_total")
    ]


def test_two_new_clones_give_one_finding(run_review):
    report = run_review({"a.py": NOTICES}, {"b.py": TOTAL, "c.py": RENAMED_TOTAL})
    assert summarize_findings(report) == [("copy!", "c.py:amount", "b.py:invoice_total")]


def test_pasted_statements_give_a_blocking_finding(run_review):
    report = run_review({"a.py": with_steps(TOTAL), "b.py": NOTICES}, {"b.py": with_steps(NOTICES)})
    assert summarize_findings(report) == [("copy!", "b.py:overdue_notices", "a.py:invoice_total")]
    assert [report["findings"][0]["place"][key] for key in ("start_line", "end_line")] == [3, 12]


def test_extended_clone_is_located_at_the_added_lines(run_review):
    before = {"a.py": with_steps(EXPORT), "b.py": EXPORT + TOTAL}
    (finding,) = run_review(before, {"b.py": with_steps(EXPORT) + TOTAL})["findings"]
    assert finding["blocking"]
    for location in (finding["place"], finding["others"][0]):
        assert location["end_line"] - location["start_line"] + 1 == len(STEPS)


@pytest.mark.parametrize("language", SAMPLES)
def test_copied_file_is_reported_and_moved_file_is_not(run_review, language):
    text, suffix = SAMPLES[language], FIXTURES[language].suffix
    before = {f"a{suffix}": text, f"b{suffix}": text}
    assert not summarize_findings(
        run_review(before, {f"a{suffix}": None, f"new/c{suffix}": "\n" + text}, "--all-groups")
    )
    findings = summarize_findings(run_review({}, {f"d{suffix}": text}, "--all-groups"))
    assert {(finding[0][:4], finding[1][:2]) for finding in findings} == {("copy", "d.")}


@given(
    st.lists(st.integers(0, 2), min_size=5, max_size=5), st.permutations(range(5)), st.booleans()
)
@settings(max_examples=10)
def test_moved_functions_block_only_if_one_is_duplicated(file_indices, order, is_copied):
    functions = [TOTAL, RENAMED_TOTAL, NOTICES, EXPORT, EXPORT.replace("export_invoices", "save")]
    after = {
        f"{file_index}.py": "".join(functions[i] for i in order if file_indices[i] == file_index)
        for file_index in range(3)
    }
    with tempfile.TemporaryDirectory() as directory:
        commit(Path(directory), {"0.py": "".join(functions[:3]), "1.py": "".join(functions[3:])})
        change(Path(directory), after | {"3.py": NOTICES if is_copied else ""})
        assert astvec.review(directory, semantic=False)["summary"]["blocking"] == is_copied


def test_clones_in_tests_are_counted_and_never_block(run_review, cli):
    report = run_review({"a.py": EXPORT}, {"tests/test_b.py": EXPORT})
    assert (summarize_findings(report), report["summary"]["unlisted"]) == ([], 1)
    result = cli("review", "--all-groups", "--fail-on-new")
    assert (result.status, result.out[:11]) == (0, "minor copy:")
