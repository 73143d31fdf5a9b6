"""`diverged` findings: edits that miss a sibling clone."""

import pytest

from tests.support.billing import NOTICES, TOTAL, with_steps
from tests.support.repositories import summarize_findings
from tests.support.reviews import RENAMED_TOTAL, add_guard


@pytest.mark.parametrize(
    ("old", "new", "expected_lines"),
    [
        (">= 20", "> 20", ["        elif item.quantity >= 20:"]),
        ("0.95", "0.9", ["            price *= 0.95"]),
        ("subtotal * rates", "price * rates", ["    tax = net * rates.get(country, 0.2)"]),
        ("        subtotal += price", "    subtotal += price", None),
        ("    tax =", "    check(subtotal)\n    tax =", ["        net += price", "    tax = net * rates.get(country, 0.2)"]),
    ],
)  # fmt: skip
def test_inconsistent_change_shows_the_lines_of_the_sibling(run_review, old, new, expected_lines):
    report = run_review({"a.py": TOTAL, "b.py": RENAMED_TOTAL}, {"a.py": TOTAL.replace(old, new)})
    assert summarize_findings(report) == [("diverged", "a.py:invoice_total", "b.py:amount")]
    (edit,) = report["findings"][0]["edits"]
    assert new.split("\n")[0].strip() in "".join(edit["added"]["lines"])
    assert edit["lacking"]["lines"] == expected_lines or not expected_lines


def test_only_the_unedited_sibling_is_reported(run_review):
    before = {"a.py": TOTAL, "b.py": TOTAL, "c.py": RENAMED_TOTAL}
    report = run_review(before, {"a.py": add_guard(TOTAL), "b.py": add_guard(TOTAL)})
    assert [related for _, _, *related in summarize_findings(report)] == [["c.py:amount"]] * 2


def test_edit_that_makes_clones_consistent_is_not_reported(run_review):
    assert not summarize_findings(
        run_review({"a.py": TOTAL, "b.py": add_guard(RENAMED_TOTAL)}, {"a.py": add_guard(TOTAL)})
    )


@pytest.mark.parametrize(
    ("sibling_call", "is_reported"), [("check(price, rates, 0, LIMIT)", False), ("log(1)", True)]
)
def test_sibling_with_a_similar_fix_is_not_reported(run_review, sibling_call, is_reported):
    def insert_call(call):
        return TOTAL.replace("    tax =", f"    {call}\n    tax =")

    before = {"a.py": TOTAL, "b.py": insert_call(sibling_call)}
    report = run_review(before, {"a.py": insert_call("check(price, rates, 0, 99)")})
    assert bool(report["findings"]) == is_reported


def test_edit_is_reported_only_inside_a_block_clone(run_review):
    before = {"a.py": with_steps(TOTAL), "b.py": with_steps(NOTICES)}
    report = run_review(before, {"a.py": with_steps(TOTAL).replace("timeout=5", "timeout=9")})
    assert summarize_findings(report) == [
        ("diverged", "a.py:invoice_total", "b.py:overdue_notices")
    ]
    assert not summarize_findings(
        run_review(before, {"a.py": with_steps(TOTAL).replace("0.95", "0.8")})
    )


def test_edit_is_tracked_into_a_moved_file(run_review):
    report = run_review(
        {"a.py": TOTAL, "b.py": RENAMED_TOTAL}, {"a.py": None, "c/d.py": add_guard(TOTAL)}
    )
    assert summarize_findings(report) == [("diverged", "c/d.py:invoice_total", "b.py:amount")]
