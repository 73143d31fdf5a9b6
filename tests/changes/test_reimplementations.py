"""`exists` findings: new functions that reimplement an existing one. Also short copies."""

from tests.support.billing import NOTICES, TOTAL
from tests.support.helpers import IS_RECORD, TRUNCATE, TRUNCATE_LABEL
from tests.support.repositories import summarize_findings


def test_reimplementation_is_reported_without_blocking(run_review, cli):
    report = run_review({"a.js": TRUNCATE, "b.py": TOTAL}, {"c.js": TRUNCATE_LABEL})
    assert summarize_findings(report) == [("exists", "c.js:truncateLabel", "a.js:truncate")]
    assert cli("review", "--fail-on-new").status == 0
    assert cli("review", "--no-semantic").out == "No findings in 1 changed file\n"
    assert cli("review", "--min-lines", 5).out == "No findings in 1 changed file\n"


def test_replacement_of_a_deleted_function_is_not_reported(run_review):
    before = {"a.js": TRUNCATE, "b.py": TOTAL}
    assert not summarize_findings(run_review(before, {"a.js": None, "c.js": TRUNCATE_LABEL}))


def test_one_more_copy_of_a_short_helper_blocks_and_says_how_to_accept(run_review, cli):
    report = run_review({"a.js": IS_RECORD, "b.js": IS_RECORD}, {"c.js": IS_RECORD})
    expected = ("copy!", "c.js:isRecord", "a.js:isRecord", "b.js:isRecord")
    assert summarize_findings(report) == [expected]
    result = cli("review", "--fail-on-new")
    assert (result.status, "astvec: accept REASON" in result.out) == (1, True)


def test_moved_short_helper_is_not_reported(run_review):
    before = {"a.js": IS_RECORD, "b.js": IS_RECORD + TRUNCATE}
    assert not summarize_findings(run_review(before, {"b.js": TRUNCATE, "c.js": IS_RECORD}))


def test_accepted_copy_passes_and_is_still_watched_for_inconsistent_changes(run_review):
    accepted = f"# astvec: accept the two services are deployed apart\n{NOTICES.lstrip()}"
    assert not summarize_findings(run_review({"a.py": NOTICES}, {"b.py": accepted}))
    report = run_review({}, {"a.py": NOTICES.replace("< 7", "< 9")})
    assert summarize_findings(report) == [
        ("diverged", "a.py:overdue_notices", "b.py:overdue_notices")
    ]
