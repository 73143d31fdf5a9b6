"""Selection of the unchanged files that are scanned for clones."""

import astvec
from tests.support.billing import NOTICES, TOTAL
from tests.support.repositories import summarize_findings
from tests.support.reviews import RENAMED_TOTAL, add_guard


def test_report_is_the_same_without_candidate_selection(run_review, monkeypatch):
    filtered_report = run_review(
        {"a.py": TOTAL, "b.py": NOTICES}, {"c.py": add_guard(RENAMED_TOTAL)}
    )
    monkeypatch.setattr("astvec.changes.candidates.MAX_QUERY_FRAGMENT_COUNT", 0)
    assert summarize_findings(filtered_report) and astvec.review() == filtered_report
