"""The review pipeline as a whole."""

import pytest

from tests.support.billing import EXPORT, NOTICES, STEPS, TOTAL, with_steps
from tests.support.files import ROOT
from tests.support.repositories import change, commit, summarize_findings
from tests.support.reviews import PYTHON_EDIT_DISTANCE, RENAMED_TOTAL, add_guard

EXTRACTED_FUNCTION = (
    "def fetch(pool, query, params):\n" + "".join(f"    {step}\n" for step in STEPS) + "\n"
)
EXTRACTED_CALL = ["fetch(pool, query, params)"]


@pytest.mark.parametrize(
    "after",
    [
        pytest.param({"README.md": "words"}, id="no code"),
        pytest.param({"a.py": None, "c.py": TOTAL + NOTICES}, id="file moved"),
        pytest.param({"a.py": NOTICES, "c.py": TOTAL}, id="function moved"),
        pytest.param({"a.py": NOTICES + TOTAL.replace("price", "cost").replace("unit_cost", "unit_price")}, id="local renamed"),
        pytest.param({"a.py": TOTAL.replace("invoice_total(items", "due(items: list[Item]") + NOTICES}, id="annotated"),
        pytest.param({"a.py": TOTAL.replace("rates):", "rates, strict=False):") + NOTICES}, id="new parameter"),
        pytest.param({"a.py": TOTAL.replace("= 0\n", "= 0  # none yet\n\n") + NOTICES}, id="comment"),
        pytest.param({"a.py": add_guard(TOTAL) + NOTICES, "b.py": add_guard(RENAMED_TOTAL)}, id="same insertion in both"),
        pytest.param({"a.py": TOTAL.replace(">=", ">") + NOTICES, "b.py": RENAMED_TOTAL.replace(">=", ">")}, id="same edit in both"),
        pytest.param({"b.py": None}, id="copy deleted"),
        pytest.param({"b.py": "def amount(a, b, c):\n    return invoice_total(a, b, c)\n"}, id="copy replaced"),
        pytest.param({"x.py": EXTRACTED_FUNCTION + with_steps(EXPORT, EXTRACTED_CALL)}, id="helper extracted from one"),
    ],
)  # fmt: skip
def test_harmless_changes_give_no_findings(run_review, after):
    before = {"a.py": TOTAL + NOTICES, "b.py": RENAMED_TOTAL, "x.py": with_steps(EXPORT)}
    before["y.py"] = with_steps(PYTHON_EDIT_DISTANCE)
    assert not summarize_findings(run_review(before, after, "--all-groups"))


def test_all_groups_compares_with_unchanged_tests(run_review):
    assert summarize_findings(
        run_review({"tests/test_a.py": EXPORT}, {"tests/test_b.py": EXPORT}, "--all-groups")
    )


@pytest.mark.parametrize(
    ("case", "status"), [("kind-flip", 0), ("move-edit", 0), ("paste-twice", 1), ("rewritten", 1)]
)
def test_review_agrees_with_the_baseline_gate(cli, tmp_path, case, status):
    before, after = (
        {path.relative_to(side).as_posix(): path.read_text() for path in side.rglob("*.py")}
        for side in (ROOT / "tests/cases/gate" / case / name for name in ("before", "after"))
    )
    commit(tmp_path, before)
    change(tmp_path, dict.fromkeys(before) | after)
    assert cli("review", "--fail-on-new").status == status
