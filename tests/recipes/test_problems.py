from recipes.problems import Solution, assign_splits, find_leetcode_solutions


def test_leetcode_layouts_share_one_slug():
    paths = ["solutions/1. Two Sum/1.py", "python/0001-2-sum.py", "Python/two-sum.py"]
    solutions = find_leetcode_solutions(dict.fromkeys(paths, "pass"), {})
    assert [solution.slug for solution in solutions] == ["two-sum"] * 3


def test_problem_has_one_split_in_all_collections():
    solutions = [
        Solution("", "c", "", f"{collection}/problem-{index}", "", "")
        for index in range(40)
        for collection in ("exercism", "leetcode")
    ]
    splits = [solution.split for solution in assign_splits(solutions)]
    assert splits[::2] == splits[1::2]
    assert set(splits) == {"train", "valid", "test"}
