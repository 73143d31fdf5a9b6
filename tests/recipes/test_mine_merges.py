from recipes.mine_merges import Function, find_merged_sets, list_candidate_commits
from tests.support.helpers import CLAMP_FUNCTIONS
from tests.support.repositories import commit, git

CLAMP = CLAMP_FUNCTIONS["py"] + "\n\n"
CALLER = "def scale(value):\n    return clamp(value, 0, 1)\n"


def test_function_replaced_by_an_import_is_merged_with_the_imported_one(tmp_path):
    commit(tmp_path, {"numbers.py": CLAMP, "chart.py": CLAMP + CALLER})
    commit(tmp_path, {"chart.py": f"from numbers import clamp\n{CALLER}"})
    git("commit", "--amend", "--message", "Remove a duplicate", cwd=tmp_path)
    (candidate,) = list_candidate_commits(tmp_path / ".git", "HEAD")
    expected = [Function(path, "clamp", 1, 2) for path in ("chart.py", "numbers.py")]
    assert list(find_merged_sets(tmp_path / ".git", candidate)) == [expected]
