"""The text encoder's training examples: tokenized texts, and groups of equivalent rows."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from astvec.features.subtokens import ProgramTexts
from astvec.features.words import count_words
from astvec.network.subword_encoder import tokenize_words
from astvec.network.vocabulary import Vocabulary
from astvec.utils.arrays import Floats, Indices, Mask, Ragged, compute_offsets, normalize_rows
from recipes.paraphrasing import Paraphraser, generate_conversions, read_helpers
from recipes.text_encoder_data import FunctionCorpus

PARAPHRASE_COUNT = 3  # of each function's name and summary
NEIGHBOR_COUNT = 6  # hard negatives of each function
_HELPER_VARIANT_COUNT = 4  # paraphrases of each model-written query
_MIN_SUMMARY_WORDS = 3  # of a function that counts as documented
_MAX_NEGATIVE_COSINE = 0.93  # above it, a neighbor is a copy
_MIN_POSITIVE_COSINE = 0.55  # below it, two functions of one name do different jobs
_MAX_SAME_NAME_FUNCTIONS = 300
_TEACHER_CLUSTER_COUNT = 8000
_TEACHER_CLUSTER_SIZE = 16
_ROWS_PER_BLOCK = 1000


@dataclass
class Examples:
    """Rows of tokens. The first ones are the corpus's functions, and their paraphrases follow."""

    tokens: Ragged
    project_ids: Indices  # [functions], like the next three
    name_ids: Indices
    summary_ids: Indices  # negative and distinct for the undocumented functions
    is_documented: Mask
    solutions: Ragged  # the rows of each problem
    conversions: Ragged  # descriptions; each odd group is the inverse of the preceding one
    helper_queries: Ragged  # the rows of each model-written helper, like the next two
    helper_names: Ragged
    helper_functions: Ragged  # the corpus's functions with one of its names
    distilled_rows: Indices  # the function of each teacher vector
    teacher_vectors: Floats
    teacher_clusters: Indices  # [clusters, size] into `teacher_vectors`: nearest neighbors


def build_examples(
    corpus: FunctionCorpus,
    vocabulary: Vocabulary,
    solution_counts: Ragged,
    problem_labels: list[str],
    teacher_output: tuple[list[str], Floats],
) -> Examples:
    """Tokenize the functions, their paraphrases, the solutions and the model-written texts."""
    parts = [tokenize_words(vocabulary, count_words(texts)) for texts in corpus.projects]
    paraphrase = Paraphraser(seed=0).paraphrase

    def add_texts(names: list[str], summaries: list[str]) -> None:
        texts = ProgramTexts.from_prose(summaries)._replace(names=names)
        parts.append(tokenize_words(vocabulary, count_words(texts)))

    def add_groups(groups: list[list[str]]) -> Ragged:
        first_row = sum(map(len, parts))
        texts = [text for group in groups for text in group]
        add_texts([""] * len(texts), texts)
        offsets = compute_offsets(np.array(list(map(len, groups)), np.intp))
        return Ragged(offsets, first_row + np.arange(len(texts)))

    for _ in range(PARAPHRASE_COUNT):
        add_texts(list(map(paraphrase, corpus.names)), list(map(paraphrase, corpus.summaries)))
    solutions = _group_rows(np.unique(problem_labels, return_inverse=True)[1], sum(map(len, parts)))
    parts.append(tokenize_words(vocabulary, solution_counts))
    conversions = add_groups(list(generate_conversions(corpus.names)))
    helpers = read_helpers()
    helper_names = add_groups([helper.names for helper in helpers])
    helper_queries = add_groups(
        [
            helper.queries * 2 + list(map(paraphrase, helper.queries * _HELPER_VARIANT_COUNT))
            for helper in helpers
        ]
    )
    rows_by_name = defaultdict(list)
    for row, name in enumerate(corpus.names):
        rows_by_name[name].append(row)
    helper_rows = [
        [row for name in helper.names for row in rows_by_name[name]] for helper in helpers
    ]

    rows_by_summary = {summary: row for row, summary in enumerate(corpus.summaries)}
    is_documented = np.array([len(text.split()) >= _MIN_SUMMARY_WORDS for text in corpus.summaries])
    summary_ids = np.array([rows_by_summary[summary] for summary in corpus.summaries])
    teacher_texts, teacher_vectors = teacher_output
    teacher_vectors = normalize_rows(teacher_vectors - teacher_vectors.mean(0))
    return Examples(
        tokens=Ragged.concatenate(parts),
        project_ids=corpus.project_ids,
        name_ids=np.array([rows_by_name[name][0] for name in corpus.names]),
        summary_ids=np.where(is_documented, summary_ids, -1 - np.arange(len(summary_ids))),
        is_documented=is_documented,
        solutions=solutions,
        conversions=conversions,
        helper_queries=helper_queries,
        helper_names=helper_names,
        helper_functions=Ragged.from_rows(helper_rows, np.intp),
        distilled_rows=np.array([rows_by_summary[text] for text in teacher_texts]),
        teacher_vectors=teacher_vectors,
        teacher_clusters=_find_clusters(teacher_vectors),
    )


def mine_hard_negatives(examples: Examples, vectors: Floats) -> Indices:
    """Return each function's nearest ones in its project, except overloads and copies."""
    neighbors = np.empty((len(vectors), NEIGHBOR_COUNT), np.intp)
    for start, stop in pairwise(compute_offsets(np.bincount(examples.project_ids)).tolist()):
        for first in range(start, stop, _ROWS_PER_BLOCK):
            rows = slice(first, min(first + _ROWS_PER_BLOCK, stop))
            cosines = vectors[rows] @ vectors[start:stop].T
            has_same_name = examples.name_ids[rows, None] == examples.name_ids[start:stop]
            cosines[has_same_name | (cosines > _MAX_NEGATIVE_COSINE)] = -1
            for column in range(NEIGHBOR_COUNT):
                nearest = cosines.argmax(1)
                neighbors[rows, column] = start + nearest
                cosines[np.arange(len(nearest)), nearest] = -1
    return neighbors


def mine_same_name_pairs(examples: Examples, vectors: Floats) -> Indices:
    """Return [pairs, 2]: a function, and the nearest one of its name in another project."""
    groups = _group_rows(examples.name_ids, 0)
    rng = np.random.default_rng(0)
    pairs = []
    for group in np.flatnonzero(groups.lengths > 1).tolist():
        rows = rng.permutation(groups[group])[:_MAX_SAME_NAME_FUNCTIONS]
        projects = examples.project_ids[rows]
        queries = np.unique(projects, return_index=True)[1]
        cosines = vectors[rows[queries]] @ vectors[rows].T
        cosines[(projects[queries, None] == projects) | (cosines > _MAX_NEGATIVE_COSINE)] = -1
        group_pairs = np.column_stack([rows[queries], rows[cosines.argmax(1)]])
        pairs.append(group_pairs[cosines.max(1) > _MIN_POSITIVE_COSINE])
    return np.concatenate(pairs)


def _group_rows(labels: Indices, first_row: int) -> Ragged:
    return Ragged(
        compute_offsets(np.bincount(labels)), first_row + np.argsort(labels, kind="stable")
    )


def _find_clusters(vectors: Floats) -> Indices:
    anchors = vectors[:: max(1, len(vectors) // _TEACHER_CLUSTER_COUNT)]
    blocks = np.array_split(anchors, len(anchors) // _ROWS_PER_BLOCK + 1)
    size = _TEACHER_CLUSTER_SIZE
    return np.concatenate(
        [np.argpartition(block @ vectors.T, -size)[:, -size:] for block in blocks]
    )
