"""The listed pairs, their clone types and their clusters."""

import pytest

from tests.support.billing import NOTICES, TOTAL
from tests.support.submissions import INDEPENDENT_SOLUTIONS


def test_clone_type_depends_on_token_equality(scan):
    def get_clone_type(source):
        report = scan({"a.py": TOTAL, "b.py": source, "c.py": NOTICES}, "--unit", "file")
        return report["groups"][0]["kind"]

    assert get_clone_type("# mine\n" + TOTAL) == "exact"
    assert (
        get_clone_type(TOTAL.replace("invoice_total", "due").replace("subtotal", "s")) == "renamed"
    )
    assert get_clone_type(TOTAL.replace("subtotal + tax", "(subtotal + tax,)")) == "near-miss"


@pytest.mark.parametrize("last_line", ["", "print({n} * step{n}())"])
def test_majority_solution_is_marked_as_widespread(scan, cli, last_line):
    files = {f"s{n}.py": TOTAL + last_line.format(n=n) for n in range(7)}
    report = scan(
        files | {f"own{n}.py": code for n, code in enumerate(INDEPENDENT_SOLUTIONS[:3])},
        "--unit",
        "file",
    )
    assert [(len(cluster["members"]), cluster["widespread"]) for cluster in report["clusters"]] == [
        (7, True)
    ]
    assert "much of the class shares (7 of 10)" in cli("clones", ".", "--unit", "file").out


def test_all_pairs_of_an_identical_cohort_are_listed(scan):
    assert len(scan({f"s{n}.py": "print(1)" for n in range(8)}, "--unit", "file")["groups"]) == 28
