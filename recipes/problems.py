"""Labeling of solutions with their problems, from their paths, and the split of each problem."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import NamedTuple

_EXERCISM_EXAMPLE_PATTERN = re.compile(
    r"exercises/\w+/([^/]+)/\.meta/((example|exemplar|proof\.ci)\.\w+|src/reference/.+)",
    re.IGNORECASE,
)
_NON_ALGORITHM_PATH_PATTERN = re.compile(
    r"(^|/)(project.?euler|leetcode|exercism|scripts|utils|\.\w+)/", re.IGNORECASE
)
# File stems that do not identify one algorithm.
_GENERIC_STEM_PATTERN = re.compile(
    r"main|utils?|index|mod|lib|init|doc|node|(sol|solution|problem)\d*|common|constants|types"
    r"|sortutils|naive|greedy|genetic|gaussian|distance|intersection|rotation|point|map|set|tree"
    r"|graph"
)


class _SplitFractions(NamedTuple):
    test: float
    valid: float


_DEFAULT_FRACTIONS = _SplitFractions(test=0.25, valid=0.15)
_LEETCODE_FRACTIONS = _SplitFractions(test=0.05, valid=0.05)  # for problems that only it has


class SolutionFile(NamedTuple):
    """A solution in one collection."""

    path: str
    slug: str  # identifies the problem
    code: str


@dataclass(frozen=True)
class Solution:
    """A row of solutions.parquet. The field names are its column names."""

    id: str
    language: str
    code: str
    label: str  # "LAYOUT/SLUG"
    split: str
    source: str  # the repository


def normalize_name(name: str) -> str:
    """Return the letters and digits of `name` in lowercase: `Two Sum` becomes `twosum`."""
    return re.sub(r"[^a-z0-9]", "", name.lower())


def hash_to_unit_interval(name: str) -> float:
    """Return a pseudorandom number in [0, 1) that depends only on the normalized `name`."""
    digest = hashlib.sha256(normalize_name(name).encode()).digest()
    return int.from_bytes(digest[:6], "big") / 2**48


def find_exercism_solutions(files: dict[str, str]) -> Iterator[SolutionFile]:
    """Yield each exercise's example solution. `files` maps paths to code."""
    paths_by_slug = defaultdict(list)
    for path in files:
        if match := _EXERCISM_EXAMPLE_PATTERN.fullmatch(path):
            paths_by_slug[match[1]].append(path)
    for slug, paths in paths_by_slug.items():
        # A header can precede its source file; several Java or Kotlin files cannot be joined.
        headers = [path for path in paths if path.endswith(".h")]
        main_path = max(paths, key=lambda path: (path not in headers, len(files[path])))
        code = "\n".join(files[path] for path in dict.fromkeys([*headers, main_path]))
        yield SolutionFile(main_path, slug, code)


def find_algorithm_solutions(files: dict[str, str]) -> Iterator[SolutionFile]:
    """Yield each file that is named after an algorithm."""
    for path, code in files.items():
        slug = normalize_name(PurePosixPath(path).stem)
        is_excluded = _GENERIC_STEM_PATTERN.fullmatch(slug) or _NON_ALGORITHM_PATH_PATTERN.search(
            path
        )
        if slug and not is_excluded:
            yield SolutionFile(path, slug, code)


def find_leetcode_solutions(files: dict[str, str], slugs: dict[str, str]) -> Iterator[SolutionFile]:
    """Yield each solution of a LeetCode problem.

    `slugs` maps problem numbers and normalized titles to slugs. New problems are added to it, so
    the first collection determines the spelling of a title.
    """
    for path, code in files.items():
        # "solutions/1. Two Sum/1.py", "python/0001-two-sum.py" or "Python/two-sum.py"
        if match := re.match(r"solutions/(\d+)\. (.+)/|[a-z]+/0*(\d+)[-_. ]+(.+)\.", path):
            problem_number, title = filter(None, match.groups())
        else:
            problem_number, title = "", PurePosixPath(path).stem
        slug = (
            slugs.get(normalize_name(title))
            or slugs.get(f"#{problem_number}")
            or "-".join(filter(None, map(normalize_name, re.split(r"[-_ ]", title))))
        )
        slugs.setdefault(normalize_name(title), slug)
        if problem_number:
            slugs.setdefault(f"#{problem_number}", slug)
        yield SolutionFile(path, slug, code)


def assign_splits(solutions: list[Solution]) -> list[Solution]:
    """Return the solutions, each with the split of its problem.

    Drop a solution whose preset split differs from its problem's, and an algorithm that is
    implemented in only one language.
    """
    solutions = [
        solution
        for solution in solutions
        if solution.split in ("", _choose_split(solution.label, _DEFAULT_FRACTIONS))
    ]
    languages_by_label = defaultdict(set)
    for solution in solutions:
        languages_by_label[solution.label].add(solution.language)
    slugs = {
        label: normalize_name(label.partition("/")[2])
        for label, languages in languages_by_label.items()
        if len(languages) > 1 or not label.startswith("algorithms/")
    }
    general_slugs = {slug for label, slug in slugs.items() if not label.startswith("leetcode/")}
    splits = {
        label: _choose_split(
            label, _DEFAULT_FRACTIONS if slug in general_slugs else _LEETCODE_FRACTIONS
        )
        for label, slug in slugs.items()
    }
    return [
        replace(solution, split=splits[solution.label])
        for solution in solutions
        if solution.label in splits
    ]


def _choose_split(label: str, fractions: _SplitFractions) -> str:
    # The held-out ranges start at the two ends, so a smaller range lies within a larger one.
    position = hash_to_unit_interval(label.partition("/")[2])
    if position < fractions.test:
        return "test"
    return "valid" if position >= 1 - fractions.valid else "train"
