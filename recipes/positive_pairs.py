"""Mining of positive pairs and hard negatives in the training projects, for fine-tuning.

A positive pair is two functions of one name in unrelated projects, or two duplicated helpers of
`helpers/`. A function's hard negatives are its two nearest neighbors in its project, according to
the text encoder.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from astvec.features.forest import Forest, merge_forests
from astvec.features.programs import extract_programs
from astvec.features.statements import PreprocessingConfig
from astvec.features.subtokens import split_subtokens
from astvec.languages.registry import detect_language
from astvec.network.encoder import Encoder
from astvec.syntax.batch import Source
from astvec.utils.arrays import Floats, Indices, Mask, Ragged
from recipes.helper_pairs import (
    Position,
    group_by_commit,
    read_candidate_pairs,
    read_helper_projects,
    read_merged_pairs,
)
from recipes.pretraining_data import get_subtoken_counts
from recipes.projects import read_project, read_training_projects
from recipes.repositories import ensure_repository, read_files
from recipes.text_encoder_data import read_function_corpus

HARD_NEGATIVE_COUNT = 2  # per function

_MAX_PROJECT_BYTES = 1_200_000
_MIN_PROJECT_FUNCTIONS = 20
_MAX_SAME_NAME_FUNCTIONS = 900  # per project
_MIN_LINE_COUNT = 3
_MAX_STATEMENT_COUNT = 50
# Bounds on the text encoder's cosine.
_MIN_POSITIVE_COSINE = 0.58  # below it, two functions of one name do different jobs
_MAX_POSITIVE_COSINE = 0.985  # above it, the pair is a copy
_MAX_NEGATIVE_COSINE = 0.92  # above it, the negative is a copy
_SAME_LANGUAGE_BONUS = 0.04  # in choosing a positive, since most searches stay in one language


@dataclass
class PositivePairs:
    """Functions, with pairs and negatives as rows of `forest`."""

    forest: Forest
    same_name_pairs: Indices  # [pairs, 2]
    helper_pairs: Indices  # [pairs, 2]
    hard_negatives: Indices  # [functions, 2]; -1 for a function that is only a negative


class ProjectFunctions(NamedTuple):
    """The functions of some files of one project at one commit."""

    forest: Forest
    names: list[str]  # as subtokens, separated by spaces
    is_eligible: Mask  # neither too short nor too long
    rows_by_position: dict[Position, int]


def compute_text_vectors(encoder: Encoder, subtoken_counts: Ragged) -> Floats:
    """Return the text encoder's columns of each program's vector."""
    return encoder.encode_subtokens(subtoken_counts)[:, encoder.architecture.tree_dim :]


def mine_positive_pairs(
    encoder: Encoder, repositories_directory: Path, work_directory: Path
) -> PositivePairs:
    """Return the positive pairs of all training projects, with their hard negatives."""
    corpus = read_function_corpus(repositories_directory, work_directory)
    project_counts = Counter(
        name for name, _ in set(zip(corpus.names, corpus.project_ids, strict=True))
    )
    rng = np.random.default_rng(0)
    forests: list[Forest] = []
    negative_parts = []

    def add_functions(functions: ProjectFunctions, anchors: Indices) -> Indices:
        """Append `anchors` and their hard negatives, and return the anchors' new rows."""
        negatives = _find_hard_negatives(encoder, functions, anchors.ravel())
        selected = np.union1d(anchors, negatives)
        first_row = sum(map(len, forests))
        negative_table = np.full((len(selected), HARD_NEGATIVE_COUNT), -1)
        positions = np.searchsorted(selected, anchors)
        negative_table[positions.ravel()] = first_row + np.searchsorted(selected, negatives)
        forests.append(functions.forest.select(selected))
        negative_parts.append(negative_table)
        return first_row + positions

    functions_by_name = defaultdict(list)
    for project in read_training_projects():
        sources = read_project(project, repositories_directory, _MAX_PROJECT_BYTES)
        functions = _extract_functions(sources, encoder.preprocessing)
        if len(functions.names) >= _MIN_PROJECT_FUNCTIONS:
            rows = _sample_shared_names(functions, project_counts, rng)
            for row, new_row in zip(rows, add_functions(functions, rows), strict=True):
                functions_by_name[functions.names[row]].append((new_row, project.language))
    helper_parts = [
        add_functions(functions, pairs)
        for functions, pairs in read_helper_pairs(encoder.preprocessing, repositories_directory)
        if len(functions.names) > HARD_NEGATIVE_COUNT
    ]

    forest = merge_forests(forests)
    text_vectors = compute_text_vectors(encoder, get_subtoken_counts(forest))
    return PositivePairs(
        forest=forest,
        same_name_pairs=_pair_same_name_functions(text_vectors, list(functions_by_name.values())),
        helper_pairs=np.concatenate(helper_parts),
        hard_negatives=np.concatenate(negative_parts),
    )


def read_helper_pairs(
    preprocessing: PreprocessingConfig, repositories_directory: Path
) -> Iterator[tuple[ProjectFunctions, Indices]]:
    """Yield functions of the training projects, with the [pairs, 2] that do the same job."""
    training_names = {project.name for project in read_training_projects()}
    for project in read_helper_projects():
        if project.split != "train" or project.name not in training_names:
            continue
        positives = [
            pair
            for pair in read_candidate_pairs(project) + read_merged_pairs(project)
            if pair.label in ("equivalent", "merged")
        ]
        repository = ensure_repository(project.name, repositories_directory)
        for commit, pairs, paths in group_by_commit(positives):
            sources = {
                path: Source(
                    data.decode(errors="replace"), detect_language(path) or project.language
                )
                for path, data in read_files(repository, commit, paths).items()
            }
            functions = _extract_functions(sources, preprocessing)
            get_row = functions.rows_by_position.get
            rows = np.array([[get_row(pair.left, -1), get_row(pair.right, -1)] for pair in pairs])
            if len(rows := rows[(rows >= 0).all(1)]):
                yield functions, rows


def _extract_functions(
    sources: dict[str, Source], preprocessing: PreprocessingConfig
) -> ProjectFunctions:
    programs = extract_programs(list(sources.values()), preprocessing, "function")
    locations, paths = programs.locations, list(sources)
    line_counts = np.array([location.end_line - location.start_line + 1 for location in locations])
    is_short = programs.forest.lengths <= _MAX_STATEMENT_COUNT
    return ProjectFunctions(
        forest=programs.forest,
        names=[" ".join(split_subtokens(location.name)) for location in locations],
        is_eligible=(line_counts >= _MIN_LINE_COUNT) & is_short,
        rows_by_position={
            (paths[location.source_index], location.start_line): row
            for row, location in enumerate(locations)
        },
    )


def _sample_shared_names(
    functions: ProjectFunctions, project_counts: Counter[str], rng: np.random.Generator
) -> Indices:
    """Sample one function for each name that another project has too, except short words."""
    rows_by_name: dict[str, int] = {}
    for row in rng.permutation(np.flatnonzero(functions.is_eligible)).tolist():
        name = functions.names[row]
        if project_counts[name] > 1 and (" " in name or len(name) > 4):
            rows_by_name.setdefault(name, row)
    return np.array(list(rows_by_name.values())[:_MAX_SAME_NAME_FUNCTIONS], np.intp)


def _find_hard_negatives(
    encoder: Encoder, functions: ProjectFunctions, anchors: Indices
) -> Indices:
    """Return each anchor's nearest functions that have another name and are not copies."""
    vectors = compute_text_vectors(encoder, get_subtoken_counts(functions.forest))
    cosines = vectors[anchors] @ vectors.T
    name_ids = np.unique(functions.names, return_inverse=True)[1]
    has_same_name = name_ids[anchors, None] == name_ids
    is_too_long = functions.forest.lengths > _MAX_STATEMENT_COUNT
    cosines[(cosines > _MAX_NEGATIVE_COSINE) | has_same_name | is_too_long] = -1
    return np.argpartition(-cosines, HARD_NEGATIVE_COUNT)[:, :HARD_NEGATIVE_COUNT]


def _pair_same_name_functions(vectors: Floats, groups: list[list[tuple[int, str]]]) -> Indices:
    """Pair each function with the nearest one in its group of rows and languages."""
    pairs = []
    for group in groups:
        rows, languages = map(np.array, zip(*group, strict=True))
        cosines = vectors[rows] @ vectors[rows].T
        cosines[cosines > _MAX_POSITIVE_COSINE] = -1  # this excludes the diagonal too
        nearest = (cosines + _SAME_LANGUAGE_BONUS * (languages[:, None] == languages)).argmax(1)
        is_positive = cosines[np.arange(len(rows)), nearest] > _MIN_POSITIVE_COSINE
        pairs.append(np.stack([rows, rows[nearest]], axis=1)[is_positive])
    return np.concatenate(pairs)
