"""Clones that lie inside larger clones."""

from tests.support.billing import EXPORT, NOTICES, TOTAL, with_steps
from tests.support.clone_reports import summarize_groups


def test_clone_inside_a_larger_clone_is_not_reported_again(scan):
    outer = with_steps(NOTICES) + "".join(f"    {line}\n" for line in TOTAL.splitlines())
    assert summarize_groups(scan({"a.py": outer, "b.py": outer})) == [
        ("exact", ["a.py:overdue_notices", "b.py:overdue_notices"])
    ]
    # If a third file has a part of the clone, one instance represents the larger group.
    assert ("exact", ["a.py:invoice_total", "c.py:invoice_total"]) in summarize_groups(
        scan({"c.py": TOTAL})
    )


def test_equal_files_and_a_third_copy_of_one_function_form_two_groups(scan):
    source = "import os\n" + TOTAL + NOTICES + EXPORT
    report = scan({"a.py": source, "b.py": source.replace("os", "sys", 1), "c.py": NOTICES})
    assert sorted(summarize_groups(report)) == [
        ("exact", ["a.py:<file>", "b.py:<file>"]),
        ("exact", ["a.py:overdue_notices", "c.py:overdue_notices"]),
    ]
