"""The datasets of the training benchmarks, as arguments of `astvec train` and `astvec evaluate`."""

from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.support.programs import write_parquet, write_programs
from recipes.datasets import read_contest_programs, read_table

TASKS = (
    "poj104",
    "codenet_python",
    "codenet_cpp",
    "atcoder_java",
    "poj104-unseen",
    "ojclone",
    "ojclone-unseen",
    "bcb",
    "bcb_astnn",
)
_MIN_JAVA_SOLUTION_COUNT = 10
_OJCLONE_PAIR_COUNT = 50_000
_OJCLONE_PROBLEM_COUNT = 15  # so one random pair in 15 is a clone
_OJCLONE_PROBLEMS = {"train": range(1, 10), "valid": range(10, 13), "test": range(13, 16)}


def prepare_task(
    task: str, data_directory: Path, work_directory: Path
) -> tuple[str, list[str | Path]]:
    """Return the model type of `task` and its data arguments. Write derived tables as needed."""
    poj_programs = data_directory / "poj104/programs.parquet"
    task_programs = data_directory / task / "programs.parquet"
    derived_table = work_directory / f"{task}.parquet"
    match task:
        case "poj104-unseen":  # problems 1-64 train, 65-80 validate and 81-104 test
            write_programs(derived_table, read_contest_programs(data_directory, ("poj104",)))
            return "similarity", [derived_table]
        case "atcoder_java":
            write_parquet(derived_table, _select_java_solutions(data_directory))
            return "classifier", [derived_table]
        case "ojclone":
            pairs = poj_programs.with_name("ojclone_pairs.parquet")
            return "similarity", [poj_programs, "--pairs", pairs]
        case "ojclone-unseen":
            write_parquet(derived_table, _sample_ojclone_pairs(poj_programs))
            return "similarity", [poj_programs, "--pairs", derived_table]
        case "bcb" | "bcb_astnn":
            pairs = task_programs.with_name("pairs.parquet")
            return "similarity", [task_programs, "--pairs", pairs]
    return "classifier", [task_programs]


def _select_java_solutions(data_directory: Path) -> list[dict[str, object]]:
    """Return the Java solutions of AtCoder problems that have enough. `train` splits them."""
    rows = read_table(data_directory / "atcoder/programs.parquet")
    java_rows = [row for row in rows if row["language"] == "java"]
    counts = Counter(row["label"] for row in java_rows)
    return [row for row in java_rows if counts[row["label"]] >= _MIN_JAVA_SOLUTION_COUNT]


def _sample_ojclone_pairs(programs_path: Path) -> list[dict[str, object]]:
    """Return random pairs of OJClone's programs, with disjoint problems in each split."""
    rows = read_table(programs_path)
    rng = np.random.default_rng(0)
    pairs: list[dict[str, object]] = []
    for split, problems in _OJCLONE_PROBLEMS.items():
        ids = np.array(
            [[row["id"] for row in rows if int(row["label"]) == problem] for problem in problems]
        )
        problem_count, solution_count = ids.shape
        pair_count = _OJCLONE_PAIR_COUNT * problem_count // _OJCLONE_PROBLEM_COUNT
        # A nonzero offset, modulo the count, gives a different problem or solution.
        left_problems = rng.integers(problem_count, size=pair_count)
        is_clone = rng.random(pair_count) < 1 / _OJCLONE_PROBLEM_COUNT
        problem_offsets = np.where(is_clone, 0, rng.integers(1, problem_count, pair_count))
        right_problems = (left_problems + problem_offsets) % problem_count
        left_solutions = rng.integers(solution_count, size=pair_count)
        solution_offsets = rng.integers(1, solution_count, pair_count)
        right_solutions = (left_solutions + solution_offsets) % solution_count
        left_ids = ids[left_problems, left_solutions].tolist()
        right_ids = ids[right_problems, right_solutions].tolist()
        pairs += [
            {"id1": left_id, "id2": right_id, "label": int(label), "split": split}
            for left_id, right_id, label in zip(left_ids, right_ids, is_clone, strict=True)
        ]
    return pairs
