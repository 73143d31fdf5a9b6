"""The tiles that two submissions share."""

from tests.support.billing import NOTICES, TOTAL
from tests.support.submissions import INDEPENDENT_SOLUTIONS, get_pairs


def test_pair_reports_coverage_and_tile_locations(scan):
    files = {f"class/s{n}.py": code for n, code in enumerate(INDEPENDENT_SOLUTIONS)}
    files["class/copy.py"] = "# mine\n" + NOTICES.replace("sent", "done") + "print(len([1, 2]) * 3)"
    report = scan(files, "class", "--unit", "file")
    assert get_pairs(report) == [["class/copy.py", "class/s0.py"]]
    copy, original = report["groups"][0]["members"]
    assert 0.8 < copy["share"] < original["share"] == 1
    assert copy["passages"] == [{"path": "class/copy.py", "start_line": 2, "end_line": 12}]


def test_long_run_of_one_token_is_one_tile(scan):
    zeros = "0, " * 50_000
    (pair,) = scan({"a.py": f"f([{zeros}])", "b.py": f"f([{zeros}])"}, "--unit", "file")["groups"]
    assert len(pair["members"][0]["passages"]) == 1


def test_passage_does_not_start_in_starter_code(scan):
    files = {"start.py": TOTAL, "c/a.py": TOTAL + NOTICES, "c/b.py": TOTAL + NOTICES}
    (pair,) = scan(files, "c", "--unit", "file", "--starter", "start.py")["groups"]
    assert [passage["start_line"] for passage in pair["members"][0]["passages"]] == [
        TOTAL.count("\n") + 1
    ]
