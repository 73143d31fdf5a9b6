"""The model-written rewrites in `rewrites/`, each indexed with the project of its original."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from astvec.index.builder import build_index
from astvec.index.cache import open_cache
from astvec.index.embeddings import FragmentEncoder, FragmentFilter
from astvec.index.tables import Index
from astvec.network.serialization import SavedModel
from astvec.retrieval.ranking import compute_mismatches
from astvec.sources.source_file import SourceEntry
from astvec.syntax.fragments import FragmentKind
from astvec.utils.arrays import Floats, Indices
from recipes.datasets import get_file_suffix
from recipes.projects import Project, read_project

REWRITES_DIRECTORY = Path(__file__).with_name("rewrites")


@dataclass(frozen=True)
class RewriteSet:
    """The retrieval cases of one project. The arrays hold indices into `index.embeddings`."""

    project: Project
    index: Index  # of the project's files, followed by one file per rewrite
    queries: list[str]  # an English description of each case
    rewrites: Indices
    originals: Indices
    candidates: Indices  # the project's named functions

    @property
    def answers(self) -> Indices:
        """The position of each original in `candidates`."""
        return np.searchsorted(self.candidates, self.originals)

    def compute_mismatches(self) -> Floats:
        """Return the inputs [rewrites, candidates, features] of the penalties of `search`."""
        fragments, ids = self.index.fragments, self.index.embedded_fragment_ids
        queries = [fragments.take(ids[[rewrite]]) for rewrite in self.rewrites]
        return np.array(
            [compute_mismatches(query, fragments, ids[self.candidates]) for query in queries]
        )


def read_rewrite_tables(split: str) -> list[dict[str, Any]]:
    """Return the TOML table of each project in `split`: "fitting", "validation" or "test"."""
    return tomllib.loads((REWRITES_DIRECTORY / f"{split}.toml").read_text("utf-8"))["project"]


def read_rewrite_sets(
    split: str, repositories_directory: Path, model: SavedModel
) -> list[RewriteSet]:
    """Return the projects with cases in `split`: "fitting", "validation" or "test"."""
    tables = read_rewrite_tables(split)
    rewrite_sets = [_build_rewrite_set(table, repositories_directory, model) for table in tables]
    return [rewrite_set for rewrite_set in rewrite_sets if rewrite_set.queries]


def compute_ranks(scores: Floats, answers: Indices) -> Indices:
    """Return the 0-based rank of the column `answers[i]` in row `i`. Ties count against it."""
    return (scores >= scores[np.arange(len(answers)), answers, None]).sum(1) - 1


def _create_entry(path: str, text: str) -> SourceEntry:
    return SourceEntry(path, size=len(text), data=text.encode())


def _build_rewrite_set(
    table: dict[str, Any], repositories_directory: Path, model: SavedModel
) -> RewriteSet:
    """Index one project with its rewrites, and drop the cases whose original is not embedded."""
    project = Project(table["name"], table["commit"], table["language"], table["folder"])
    sources = read_project(project, repositories_directory)
    entries = [_create_entry(path, source.text) for path, source in sources.items()]
    project_file_count = len(entries)
    cases = table.get("rewrite", [])
    entries += [
        _create_entry(f"rewrite-{case_index}{get_file_suffix(project.language)}", case["code"])
        for case_index, case in enumerate(cases)
    ]
    with open_cache(True) as cache:
        index = build_index(entries, cache, FragmentEncoder(model, FragmentFilter.CODE))

    fragment_ids = index.embedded_fragment_ids
    functions = np.flatnonzero(index.fragments.kind[fragment_ids] == FragmentKind.FUNCTION)
    file_indices = index.fragment_file[fragment_ids[functions]]
    function_by_name = {}
    first_function_by_file = {}
    for function, file_index in zip(functions.tolist(), file_indices.tolist(), strict=True):
        function_by_name[entries[file_index].path, index.names[fragment_ids[function]]] = function
        first_function_by_file.setdefault(file_index, function)

    queries, rewrites, originals = [], [], []
    for file_index, case in enumerate(cases, project_file_count):
        if (original := function_by_name.get((case["path"], case["name"]))) is not None:
            queries.append(case["query"])
            rewrites.append(first_function_by_file[file_index])
            originals.append(original)
    return RewriteSet(
        project=project,
        index=index,
        queries=queries,
        rewrites=np.array(rewrites, np.intp),
        originals=np.array(originals, np.intp),
        candidates=functions[file_indices < project_file_count],
    )
