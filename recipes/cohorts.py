"""Cohorts of submissions with known plagiarism: ConPlag, IR-Plag and synthetic ones."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations, cycle, islice
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np

from astvec.matching.clustering import label_connected_components
from recipes.datasets import Program, get_file_suffix, read_conplag, read_contest_programs
from recipes.evaluation_sets import sample_per_label
from recipes.obfuscation import OBFUSCATIONS, obfuscate_program

HONEST_LABEL = "honest"
# IR-Plag's other tasks are kept for independent evaluation.
IRPLAG_TASKS = 1, 2, 3
IRPLAG_HELP = "the directory with case-01 to case-03 of oscarkarnalim/sourcecodeplagiarismdataset"
SYNTHETIC_COHORT_COUNT = 32

_MIN_CONPLAG_COHORT_SIZE = 5
_SYNTHETIC_COHORT_SIZES = 6, 12, 30, 80  # before the copies are added
LONG_PROGRAM_LINES = range(25, 10_000)
SHORT_PROGRAM_LINES = range(10, 25)
_PYTHON_PROGRAM_LINES = range(10, 10_000)
_LEAK_INTERVAL = 3  # one in this many synthetic cohorts also has a variant with a leaked solution
_MAX_LEAK_ORIGINAL_COUNT = 12
_COPY_INTERVAL = 5  # one in this many programs is copied
_COPY_COUNTS = 1, 1, 1, 3  # of one program: a pair, or a ring of four


class LabeledCohort(NamedTuple):
    """Submissions for one problem, with labels for some of their pairs."""

    programs: list[Program]
    # `HONEST_LABEL` or the kind of copy, by two indices into `programs`, the lower one first.
    pair_labels: dict[tuple[int, int], str]

    def write_files(self, directory: Path) -> None:
        """Write each program to a file that is named by its index."""
        for index, program in enumerate(self.programs):
            (directory / f"{index}{get_file_suffix(program.language)}").write_text(program.code)

    def list_copy_groups(self) -> list[set[int]]:
        """Return the indices of each original and its copies."""
        pairs = (pair for pair, label in self.pair_labels.items() if label != HONEST_LABEL)
        return find_components(len(self.programs), pairs)


def find_components(node_count: int, pairs: Iterable[tuple[int, int]]) -> list[set[int]]:
    """Return the connected components of `pairs` that have more than one node."""
    labels = label_connected_components(
        node_count, *np.array(list(pairs), np.intp).reshape(-1, 2).T
    )
    return [
        set(np.flatnonzero(labels == label).tolist())
        for label in np.flatnonzero(np.bincount(labels) > 1)
    ]


def read_conplag_cohorts(data_directory: Path, split: str) -> Iterator[LabeledCohort]:
    """Yield the cohorts of ConPlag in `split`.

    ConPlag does not name its problems, so each connected component of its pairs is a cohort. In
    descending order of size, the cohorts alternate between "valid" and "test".
    """
    code_by_id, pair_rows = read_conplag(data_directory)
    ids, pairs = np.unique([(row["id1"], row["id2"]) for row in pair_rows], return_inverse=True)
    components = label_connected_components(len(ids), pairs[:, 0], pairs[:, 1])
    sizes = np.bincount(components)
    first_rank = 1 if split == "test" else 0
    for component in np.argsort(-sizes, kind="stable")[first_rank::2].tolist():
        if sizes[component] < _MIN_CONPLAG_COHORT_SIZE:
            break
        members = np.flatnonzero(components == component)
        pair_labels = {}
        for pair, row in zip(pairs.tolist(), pair_rows, strict=True):
            if components[pair[0]] == component:
                left, right = np.searchsorted(members, sorted(pair)).tolist()
                pair_labels[left, right] = "copy" if row["label"] else HONEST_LABEL
        programs = [Program(code_by_id[key], "java", "", split) for key in ids[members]]
        yield LabeledCohort(programs, pair_labels)


def read_irplag_task(irplag_directory: Path, task: int) -> LabeledCohort:
    """Return a whole task of IR-Plag, in which most programs are copies of the first.

    Only the pairs with that original have labels. A copy's label is its level of obfuscation.
    """
    task_directory = irplag_directory / f"case-{task:02}"
    paths = [
        *task_directory.glob("original/*.java"),
        *sorted(task_directory.glob("non-plagiarized/*/*.java")),
    ]
    # The data set's authors acknowledge that students 13 and 15 may have copied from each other.
    paths = [path for path in paths if path.parent.name != "15"]
    pair_labels = {(0, index): HONEST_LABEL for index in range(1, len(paths))}
    for path in sorted(task_directory.glob("plagiarized/*/*/*.java")):
        pair_labels[0, len(paths)] = path.parent.parent.name
        paths.append(path)
    programs = [Program(path.read_text(errors="replace"), "java", "", "") for path in paths]
    return LabeledCohort(programs, pair_labels)


def split_irplag_task(task: LabeledCohort) -> Iterator[LabeledCohort]:
    """Yield cohorts of all independent programs of `task`, each with one or three copies."""
    copies = [
        (index, label) for (_, index), label in task.pair_labels.items() if label != HONEST_LABEL
    ]
    originals = task.programs[: -len(copies)]
    rng = Random(0)
    rng.shuffle(copies)
    while copies:
        copy_count = rng.choice(_COPY_COUNTS)
        selected, copies = copies[:copy_count], copies[copy_count:]
        yield _add_copies(
            originals, [(0, task.programs[index], label) for index, label in selected]
        )


def obfuscate_irplag_task(task: LabeledCohort) -> Iterator[LabeledCohort]:
    """Yield cohorts of the independent programs of `task`, with obfuscated copies of some.

    IR-Plag's own copies all have one original, and few of them change its strings.
    """
    originals = task.programs[: 1 + list(task.pair_labels.values()).count(HONEST_LABEL)]
    rng = Random(0)
    for _ in OBFUSCATIONS:
        yield _add_obfuscated_copies(rng.sample(originals, len(originals)), rng)


def generate_cohorts(
    data_directory: Path, split: str, cohort_count: int, line_counts: range = LONG_PROGRAM_LINES
) -> Iterator[LabeledCohort]:
    """Yield cohorts of solutions to one contest problem, with obfuscated copies of some.

    All other pairs are labeled honest, although contests contain some copies and resubmissions.
    """
    problems = _group_by_problem(data_directory, split, ("poj104", "atcoder"), line_counts)
    rng = Random(0)
    for cohort_index in range(cohort_count):
        size = _SYNTHETIC_COHORT_SIZES[cohort_index // 2 % len(_SYNTHETIC_COHORT_SIZES)]
        languages = ("java",) if cohort_index % 2 else ("c", "cpp")
        candidates = [
            solutions for (language, _), solutions in problems.items() if language in languages
        ]
        large_candidates = [solutions for solutions in candidates if len(solutions) >= size]
        solutions = rng.choice(large_candidates or candidates)
        yield _add_obfuscated_copies(rng.sample(solutions, min(size, len(solutions))), rng)


def sample_python_cohorts(data_directory: Path, split: str) -> Iterator[LabeledCohort]:
    """Yield cohorts of solutions to one contest problem in Python, all labeled honest."""
    problems = _group_by_problem(data_directory, split, ("codenet_python",), _PYTHON_PROGRAM_LINES)
    rng = Random(0)
    for solutions, size in zip(
        islice(problems.values(), SYNTHETIC_COHORT_COUNT), cycle(_SYNTHETIC_COHORT_SIZES)
    ):
        if len(solutions) > 1:
            yield _add_copies(rng.sample(solutions, min(size, len(solutions))), [])


def _group_by_problem(
    data_directory: Path, split: str, dataset_names: tuple[str, ...], line_counts: range
) -> dict[tuple[str, str], list[Program]]:
    """Return the solutions with one of `line_counts` by language and problem, for `split`."""
    programs = read_contest_programs(data_directory, dataset_names)
    problems: dict[tuple[str, str], list[Program]] = defaultdict(list)
    for program in sample_per_label(programs, 2 * max(_SYNTHETIC_COHORT_SIZES)):
        is_in_split = zlib.crc32(program.label.encode()) % 2 == (split == "test")
        if is_in_split and program.code.count("\n") in line_counts:
            problems[program.language, program.label].append(program)
    return problems


def leak_solution(cohort: LabeledCohort) -> LabeledCohort:
    """Return a cohort of independent programs of `cohort`, and of many more copies of the first."""
    copy_indices = {index for group in cohort.list_copy_groups() for index in sorted(group)[1:]}
    originals = [
        program for index, program in enumerate(cohort.programs) if index not in copy_indices
    ]
    originals = originals[:_MAX_LEAK_ORIGINAL_COUNT]
    rng = Random(0)
    names = rng.choices(list(OBFUSCATIONS), k=2 * len(originals))
    return _add_copies(
        originals, [(0, obfuscate_program(originals[0], name, rng), name) for name in names]
    )


def _add_obfuscated_copies(originals: list[Program], rng: Random) -> LabeledCohort:
    """Return a cohort of `originals` and of obfuscated copies of some of them."""
    copies = [
        (index, obfuscate_program(originals[index], name, rng), name)
        for index in range(0, len(originals), _COPY_INTERVAL)
        for name in rng.sample(list(OBFUSCATIONS), rng.choice(_COPY_COUNTS))
    ]
    return _add_copies(originals, copies)


def _add_copies(originals: list[Program], copies: list[tuple[int, Program, str]]) -> LabeledCohort:
    """Return a cohort, given each copy's index into `originals`, its program and its label.

    The pair of two copies of one original has no label.
    """
    sources = [*range(len(originals)), *(source for source, _, _ in copies)]
    pair_labels = {
        (left, right): HONEST_LABEL
        for left, right in combinations(range(len(sources)), 2)
        if sources[left] != sources[right]
    }
    for index, (source, _, label) in enumerate(copies, len(originals)):
        pair_labels[source, index] = label
    return LabeledCohort(originals + [program for _, program, _ in copies], pair_labels)


def read_datasets(
    data_directory: Path, irplag_directory: Path, split: str
) -> dict[str, list[LabeledCohort]]:
    """Return the cohorts of each data set. IR-Plag has too few tasks to have a `split`."""
    long_cohorts = list(generate_cohorts(data_directory, split, SYNTHETIC_COHORT_COUNT))
    short_cohorts = generate_cohorts(
        data_directory, split, SYNTHETIC_COHORT_COUNT, SHORT_PROGRAM_LINES
    )
    datasets = {
        "ConPlag": list(read_conplag_cohorts(data_directory, split)),
        "Synthetic": long_cohorts,
        "Synthetic, short": list(short_cohorts),
        "Synthetic, leaked": list(map(leak_solution, long_cohorts[::_LEAK_INTERVAL])),
        "Python, no copies": list(sample_python_cohorts(data_directory, split)),
    }
    for number in IRPLAG_TASKS:
        task = read_irplag_task(irplag_directory, number)
        datasets[f"IR-Plag {number}"] = list(split_irplag_task(task))
        datasets[f"IR-Plag {number}, obfuscated"] = list(obfuscate_irplag_task(task))
        datasets[f"IR-Plag {number}, whole"] = [task]
    return datasets
