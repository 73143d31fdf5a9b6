"""The validation and test sets of the bundled model, made of held-out problems and projects."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path
from random import Random

import numpy as np

from astvec.metrics import compute_map_at_r
from astvec.utils.arrays import Floats, Indices, Mask, normalize_rows
from recipes.datasets import (
    Program,
    read_conplag,
    read_contest_programs,
    read_library_functions,
    read_solutions,
)

TOKEN_PATTERN = re.compile(r"\w+|[^\w\s]")
MAX_CANDIDATE_COUNT = 400  # for one query
REVISION_DISTRACTOR_COUNT = 2000
POJ_PROGRAMS_PER_PROBLEM = 500  # all that the data set has

_MIN_EDITED_FUNCTION_LINES = 8
_MIN_PORTED_FUNCTION_LINES = 5
# The range of token similarity in which two revisions count as an edit of one function.
_MIN_EDIT_SIMILARITY = 0.6
_MAX_EDIT_SIMILARITY = 0.95


@dataclass
class EvaluationSet:
    """Programs, each of which should retrieve the others with its label."""

    programs: list[Program]

    @property
    def labels(self) -> Indices:
        """Each program's label, as an integer."""
        return np.unique([program.label for program in self.programs], return_inverse=True)[1]

    def compute_metric(self, scores: Floats) -> float:
        """Return MAP@R, given the scores as [programs, programs]."""
        return compute_map_at_r(lambda rows: scores[rows], self.labels)[0]


@dataclass
class MultipleChoiceSet(EvaluationSet):
    """Queries, each of which has one correct candidate."""

    queries: Indices
    candidates: Indices  # [queries, candidates]; the first column is the correct one

    def compute_metric(self, scores: Floats) -> float:
        """Return the top-1 accuracy."""
        candidate_scores = scores[self.queries[:, None], self.candidates]
        return float((candidate_scores[:, 0] > candidate_scores[:, 1:].max(1)).mean())


@dataclass
class LabeledPairSet(EvaluationSet):
    """Pairs of programs, some of which are copies."""

    pairs: Indices  # [pairs, 2]
    is_copy: Mask

    def compute_metric(self, scores: Floats) -> float:
        """Return the area under the ROC curve."""
        pair_scores = scores[self.pairs[:, 0], self.pairs[:, 1]]
        margins = pair_scores[self.is_copy, None] - pair_scores[~self.is_copy]
        return float(np.sign(margins).mean() + 1) / 2


def concatenate_programs(evaluation_sets: dict[str, EvaluationSet]) -> list[Program]:
    """Return the programs of all sets, in order."""
    return [program for subset in evaluation_sets.values() for program in subset.programs]


def compute_mean_metric(evaluation_sets: dict[str, EvaluationSet], vectors: Floats) -> float:
    """Return the mean metric of cosine scores, given the vectors of `concatenate_programs`."""
    subsets = evaluation_sets.values()
    stops = np.cumsum([len(subset.programs) for subset in subsets])
    parts = zip(subsets, np.split(normalize_rows(vectors), stops[:-1]), strict=True)
    return float(np.mean([subset.compute_metric(part @ part.T) for subset, part in parts]))


def sample_per_label(programs: Iterable[Program], max_count: int) -> list[Program]:
    """Sample at most `max_count` programs per label and language, distinct but for whitespace."""
    groups: dict[tuple[str, str], dict[str, Program]] = defaultdict(dict)
    for program in programs:
        groups[program.label, program.language]["".join(program.code.split())] = program
    rng = Random(0)
    return [
        program
        for group in groups.values()
        for program in rng.sample(list(group.values()), min(max_count, len(group)))
    ]


def mask_function_name(function: Program) -> Program:
    """Replace every occurrence of the function's name in its code."""
    code = re.sub(rf"(?<!\w){re.escape(function.name)}(?!\w)", "masked", function.code)
    return function._replace(code=code)


def find_edited_functions(functions: list[Program]) -> list[tuple[Program, Program]]:
    """Return the old and the new revision of each function that was moderately edited."""
    new_functions = {
        (function.label, function.origin): function
        for function in functions
        if function.revision == "new"
    }
    pairs = []
    for old in functions:
        new = new_functions.get((old.label, old.origin))
        if old.revision != "old" or new is None or old.code == new.code:
            continue
        if min(_count_lines(old), _count_lines(new)) >= _MIN_EDITED_FUNCTION_LINES:
            matcher = SequenceMatcher(
                a=TOKEN_PATTERN.findall(old.code), b=TOKEN_PATTERN.findall(new.code), autojunk=False
            )
            if _MIN_EDIT_SIMILARITY <= matcher.ratio() <= _MAX_EDIT_SIMILARITY:
                pairs.append((old, new))
    return pairs


def build_evaluation_sets(
    data_directory: Path, corpus_directory: Path, split: str
) -> dict[str, EvaluationSet]:
    """Return all sets of `split`, by name."""
    poj_count = POJ_PROGRAMS_PER_PROBLEM if split == "test" else 100
    evaluation_sets = build_contest_sets(data_directory, split, poj_count)
    evaluation_sets |= build_solution_sets(corpus_directory, split)
    functions = read_library_functions(corpus_directory, split)
    evaluation_sets["revisions"] = build_revision_set(functions)
    if split == "test":
        evaluation_sets["ports"] = build_port_set(functions)
    evaluation_sets["conplag"] = build_conplag_set(data_directory, split)
    return evaluation_sets


def build_contest_sets(
    data_directory: Path, split: str, poj_count: int
) -> dict[str, EvaluationSet]:
    """Return the POJ-104 set, with `poj_count` programs per problem, and the AtCoder sets."""

    def read_split(dataset_name: str) -> list[Program]:
        programs = read_contest_programs(data_directory, (dataset_name,))
        return [program for program in programs if program.split == split]

    poj = read_split("poj104")
    if poj_count < POJ_PROGRAMS_PER_PROBLEM:
        poj = sample_per_label(poj, poj_count)
    evaluation_sets = {"poj": EvaluationSet(poj)}
    atcoder = sample_per_label(read_split("atcoder"), 20)
    for language in ("cpp", "java", "python"):
        programs = [program for program in atcoder if program.language == language]
        evaluation_sets[f"atcoder {language}"] = EvaluationSet(programs)
    evaluation_sets["atcoder across"] = build_cross_language_set(sample_per_label(atcoder, 3))
    return evaluation_sets


def build_solution_sets(corpus_directory: Path, split: str) -> dict[str, EvaluationSet]:
    """Return the cross-language sets of the Exercism and the algorithm collections."""
    solutions = sample_per_label(read_solutions(corpus_directory, split), 1)
    return {
        "exercises": build_cross_language_set(solutions, "exercism"),
        "algorithms": build_cross_language_set(solutions, "algorithms"),
    }


def build_cross_language_set(programs: list[Program], query_origin: str = "") -> MultipleChoiceSet:
    """Return queries whose candidates have distinct labels and are not in the query's language.

    With `query_origin`, only the programs of that origin are queries.
    """
    indices_by_label: dict[str, list[int]] = defaultdict(list)
    for index, program in enumerate(programs):
        indices_by_label[program.label].append(index)
    # For each query language, the programs in other languages by label.
    targets_by_language = {
        language: {
            label: targets
            for label, indices in indices_by_label.items()
            if (targets := [index for index in indices if programs[index].language != language])
        }
        for language in {program.language for program in programs}
    }
    candidate_count = min(MAX_CANDIDATE_COUNT, *map(len, targets_by_language.values()))
    rng = Random(0)
    queries = []
    candidates = []
    for index, program in enumerate(programs):
        targets_by_label = targets_by_language[program.language]
        if program.label in targets_by_label and query_origin in ("", program.origin):
            negative_labels = [label for label in targets_by_label if label != program.label]
            labels = [program.label, *rng.sample(negative_labels, candidate_count - 1)]
            queries.append(index)
            candidates.append([rng.choice(targets_by_label[label]) for label in labels])
    return MultipleChoiceSet(programs, np.array(queries), np.array(candidates))


def build_revision_set(functions: list[Program]) -> MultipleChoiceSet:
    """Return old functions as queries for their new revisions, with all names masked.

    The negative candidates are new functions, in the query's language where possible.
    """
    pairs = find_edited_functions(functions)
    answers = {new for _, new in pairs}
    distractors = [
        function
        for function in _select_new_functions(functions, _MIN_EDITED_FUNCTION_LINES)
        if function not in answers
    ]
    programs = [
        *(old for old, _ in pairs),
        *(new for _, new in pairs),
        *Random(0).sample(distractors, REVISION_DISTRACTOR_COUNT),
    ]
    candidates = []
    for answer in range(len(pairs), 2 * len(pairs)):
        negatives = [index for index in range(len(pairs), len(programs)) if index != answer]
        negatives.sort(key=lambda index: programs[index].language != programs[answer].language)
        candidates.append([answer, *negatives[: MAX_CANDIDATE_COUNT - 1]])
    masked_programs = list(map(mask_function_name, programs))
    return MultipleChoiceSet(masked_programs, np.arange(len(pairs)), np.array(candidates))


def build_port_set(functions: list[Program]) -> MultipleChoiceSet:
    """Return functions, with masked names, as queries for their ports to other languages."""
    functions = _select_new_functions(functions, _MIN_PORTED_FUNCTION_LINES)
    label_counts = Counter(function.label for function in functions)
    ported = [function for function in functions if label_counts[function.label] > 1]
    unported = [function for function in functions if label_counts[function.label] == 1]
    distractors = Random(0).sample(unported, MAX_CANDIDATE_COUNT)
    return build_cross_language_set([*map(mask_function_name, ported), *distractors])


def build_conplag_set(data_directory: Path, split: str) -> LabeledPairSet:
    """Return ConPlag's test pairs for the split "test", and else its training pairs."""
    code_by_id, pair_rows = read_conplag(data_directory)
    rows = [row for row in pair_rows if (row["split"] == "test") == (split == "test")]
    ids, pairs = np.unique([(row["id1"], row["id2"]) for row in rows], return_inverse=True)
    programs = [Program(code_by_id[key], "java", key, split) for key in ids.tolist()]
    is_copy = np.array([bool(row["label"]) for row in rows])
    return LabeledPairSet(programs, pairs.reshape(-1, 2), is_copy)


def _select_new_functions(functions: list[Program], min_lines: int) -> list[Program]:
    return [
        function
        for function in functions
        if function.revision == "new" and _count_lines(function) >= min_lines
    ]


def _count_lines(function: Program) -> int:
    return function.code.count("\n") + 1
