"""Token tracking between two versions of the code."""

from tests.support.billing import STEPS, TOTAL, with_steps
from tests.support.repositories import change, commit, summarize_findings


def test_statements_removed_once_and_added_twice_are_one_move_and_one_copy(cli, tmp_path):
    def review():
        return summarize_findings(cli("review", "--no-semantic", "--format", "json").json)

    helper = "def run_query(pool, query, params):\n" + "".join(f"    {step}\n" for step in STEPS)
    commit(tmp_path, {"a.py": with_steps(TOTAL)})
    change(tmp_path, {"a.py": TOTAL, "b.py": helper})
    assert review() == []

    change(tmp_path, {"c.py": helper})
    assert review() == [("copy!", "c.py:run_query", "b.py:run_query")]
