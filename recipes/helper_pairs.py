"""The labeled pairs of functions in `recipes/helpers/`, whose README describes the files."""

import csv
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from astvec.clones.context import CloneInstance, CloneType, ScanContext
from astvec.index.builder import Indexer
from astvec.index.tables import Index
from astvec.matching.near_miss import DEFAULT_NEAR_MISS_THRESHOLD
from astvec.sources.classification import is_test_path
from astvec.sources.source_file import SourceEntry
from astvec.syntax.fragments import FragmentKind
from astvec.utils.arrays import Indices
from recipes.path_filters import is_production_path
from recipes.repositories import iterate_blobs, read_files

DATA_DIRECTORY = Path(__file__).with_name("helpers")

type Position = tuple[str, int]  # a function's path and first line


class HelperProject(NamedTuple):
    """A table of `helpers/projects.toml`."""

    name: str  # "OWNER/REPOSITORY"
    commit: str
    language: str
    origin: str  # "agent" or "mature"
    split: str  # "train", "validation" or "test"
    license: str
    exclude: Iterable[str] = ()


class LabeledPair(NamedTuple):
    """Two functions at one commit."""

    commit: str
    left: Position
    right: Position
    label: str  # "equivalent", "parameterizable", "boilerplate", "different" or "merged"
    weight: float  # the number of candidates that it represents; 0 if it was not drawn at random
    is_marginal: bool = False  # merging is an improvement that a reviewer would not insist on


def read_helper_projects() -> list[HelperProject]:
    """Return all projects."""
    tables = tomllib.loads((DATA_DIRECTORY / "projects.toml").read_text("utf-8"))
    return [HelperProject(name, **table) for name, table in tables.items()]


def read_candidate_pairs(project: HelperProject) -> list[LabeledPair]:
    """Return the labeled sample of the pairs that a scan of `project` scores."""
    return [
        LabeledPair(
            project.commit,
            (row["path"], int(row["line"])),
            (row["other_path"], int(row["other_line"])),
            row["label"],
            float(row["weight"]),
            row["is_marginal"] == "1",
        )
        for row in _read_rows("candidates.csv", project)
    ]


def read_merged_pairs(project: HelperProject) -> list[LabeledPair]:
    """Return n - 1 pairs for each set of n functions that a commit of `project` merged."""
    rows = _read_rows("merges.csv", project)
    return [
        LabeledPair(commit, left, right, "merged", 0)
        for (commit, _), members in groupby(rows, itemgetter("commit", "merge"))
        for left, right in pairwise((row["path"], int(row["line"])) for row in members)
    ]


def group_by_commit(
    pairs: Iterable[LabeledPair],
) -> Iterator[tuple[str, list[LabeledPair], list[str]]]:
    """Yield each commit of `pairs` with its pairs, and the sorted paths of their files."""
    pairs_by_commit = defaultdict(list)
    for pair in pairs:
        pairs_by_commit[pair.commit].append(pair)
    for commit, commit_pairs in pairs_by_commit.items():
        paths = {path for pair in commit_pairs for path, _ in (pair.left, pair.right)}
        yield commit, commit_pairs, sorted(paths)


def index_pairs(
    repository: Path, pairs: list[LabeledPair]
) -> Iterator[tuple[Index, list[LabeledPair], Indices, Indices]]:
    """Yield per commit an index of the pairs' files, the pairs found in it, and their two ids."""
    for commit, commit_pairs, paths in group_by_commit(pairs):
        index = Indexer(True, None).build(read_entries(repository, commit, paths), None)
        function_ids = _map_functions(index)
        found = [pair for pair in commit_pairs if {pair.left, pair.right} <= function_ids.keys()]
        if found:
            left = np.array([function_ids[pair.left] for pair in found])
            right = np.array([function_ids[pair.right] for pair in found])
            yield index, found, left, right


def index_labeled_code(
    project: HelperProject, repository: Path
) -> tuple[Index, list[LabeledPair], list[CloneInstance], list[CloneInstance]]:
    """Return an index, the pairs of `candidates.csv` and `regions.csv`, and their two sides."""
    function_pairs, rows = read_candidate_pairs(project), _read_rows("regions.csv", project)
    paths = {path for pair in function_pairs for path, _ in (pair.left, pair.right)}
    paths |= {row[column] for row in rows for column in ("path", "other_path")}
    index = Indexer(True, None).build(read_entries(repository, project.commit, sorted(paths)), None)
    context = ScanContext(index, np.zeros(len(paths), np.intp), 1, DEFAULT_NEAR_MISS_THRESHOLD)
    function_ids = _map_functions(index)
    found = [
        (pair, *(context.create_instance(function_ids[side], CloneType.EXACT) for side in sides))
        for pair in function_pairs
        if function_ids.keys() >= set(sides := (pair.left, pair.right))
    ]
    for row in rows:
        positions = [(row[f"{side}path"], int(row[f"{side}line"])) for side in ("", "other_")]
        left, right = (
            _find_region(context, position, int(row[column]), row["is_block"] == "1")
            for position, column in zip(positions, ("last_line", "other_last_line"), strict=True)
        )
        if left and right:
            pair = LabeledPair(
                project.commit, *positions, row["label"], 0, row["is_marginal"] == "1"
            )
            found.append((pair, left, right))
    return index, *map(list, zip(*found, strict=True))


def read_project_files(project: HelperProject, repository: Path, commit: str) -> list[SourceEntry]:
    """Return the source files at `commit` that are not tests, vendored or generated."""
    paths = [
        blob.path
        for blob in iterate_blobs(repository, commit)
        if is_production_path(blob.path) and not blob.path.startswith(tuple(project.exclude))
    ]
    entries = read_entries(repository, commit, paths)
    return [entry._replace(classify_content=True) for entry in entries]


def read_entries(repository: Path, commit: str, paths: list[str]) -> list[SourceEntry]:
    """Return the files `paths` at `commit`."""
    return [
        SourceEntry(path, size=len(data), data=data, is_test=is_test_path(path))
        for path, data in read_files(repository, commit, paths).items()
    ]


def _map_functions(index: Index) -> dict[Position, int]:
    """Return the id of the outermost named function that starts at each position."""
    return {
        (location.path, location.start_line): function_id
        for function_id in np.flatnonzero(index.fragments.kind == FragmentKind.FUNCTION)[::-1]
        for location in [index.get_location(function_id)]
    }


def _find_region(
    context: ScanContext, position: Position, last_line: int, is_block: bool
) -> CloneInstance | None:
    """Return the block or the innermost fragment from `position` to `last_line`, if it exists."""
    index, (path, first_line) = context.index, position
    file_index = [file.entry.path for file in index.files].index(path)
    lines = index.lines
    rows = np.arange(
        *np.searchsorted(lines.start, index.token_offsets[file_index : file_index + 2])
    )
    rows = rows[(lines.number[rows] >= first_line) & (lines.number[rows] <= last_line)]
    if not len(rows):
        return None
    if is_block:
        start, stop = np.append(lines.start, len(index.tokens))[[rows[0], rows[-1] + 1]].tolist()
        return CloneInstance(start, stop, file_index, -1, CloneType.BLOCK)
    spans = lines.find_row_spans(index.fragments.tokens)
    fragment_ids = np.flatnonzero((spans.start == rows[0]) & (spans.stop == rows[-1] + 1))
    return context.create_instance(fragment_ids[-1], CloneType.EXACT) if len(fragment_ids) else None


def _read_rows(file_name: str, project: HelperProject) -> list[dict[str, str]]:
    with (DATA_DIRECTORY / file_name).open(newline="", encoding="utf-8") as file:
        return [row for row in csv.DictReader(file) if row["project"] == project.name]
