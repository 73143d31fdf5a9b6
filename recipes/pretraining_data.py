"""The parsed training set of the tree encoder, which is stored so that a run can resume."""

import json
from collections import Counter
from dataclasses import dataclass, fields
from enum import IntEnum
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from astvec.features.forest import Forest, merge_forests
from astvec.features.sparse import MASKED_PREPROCESSING, SparseFeatures, concatenate_sparse_features
from astvec.features.statements import PreprocessingConfig
from astvec.features.subtokens import split_subtokens
from astvec.parallel.pool import map_shards
from astvec.sources.source_file import SourceEntry, extract_entry_programs, split_into_shards
from astvec.utils.arrays import Indices, Ragged
from astvec.utils.files import replace_atomically
from recipes.datasets import (
    Program,
    read_contest_training_programs,
    read_library_functions,
    read_solutions,
)
from recipes.evaluation_sets import sample_per_label

_MAX_STATEMENT_COUNT = 300
_MAX_DESCRIPTION_WORDS = 20
_MIN_DOCUMENT_COUNT = 4  # programs that must have a word
_STOP_WORD_RATIO = 25  # a word of one in this many programs is too common
# The tree encoder reads no subtoken counts, and the labels are stored as JSON.
_FOREST_ARRAY_NAMES = [
    field.name for field in fields(Forest) if field.name not in ("labels", "subtoken_counts")
]


class ProgramKind(IntEnum):
    """The kind of data set from which a program comes."""

    CONTEST = 0
    SOLUTION = 1
    LIBRARY = 2


class ParsedPrograms(NamedTuple):
    """The programs of a list that contain code."""

    forest: Forest
    sparse_features: SparseFeatures  # empty unless requested
    indices: list[int]  # into the list


@dataclass
class PretrainingData:
    """Parsed programs, with one item per program in each other field."""

    forest: Forest
    kinds: Indices  # `ProgramKind` values
    labels: Indices
    languages: Indices
    description_words: Ragged  # word ids; those of a function's name occur twice


def parse_programs(
    programs: list[Program],
    preprocessing: PreprocessingConfig = MASKED_PREPROCESSING,
    with_sparse_features: bool = False,
) -> ParsedPrograms:
    """Parse `programs` in parallel, and omit those that contain no code."""
    entries = [
        SourceEntry("", program.language, len(program.code), program.code, str(index))
        for index, program in enumerate(programs)
    ]
    parse_shard = partial(
        extract_entry_programs,
        preprocessing=preprocessing,
        unit="file",
        with_sparse_features=with_sparse_features,
    )
    parts = []
    indices = []
    for shard, part in map_shards(parse_shard, split_into_shards(entries)):
        parts.append(part)
        indices += [int(shard[location.source_index].id or 0) for location in part.locations]
    return ParsedPrograms(
        merge_forests([part.forest for part in parts]),
        concatenate_sparse_features([part.sparse_features for part in parts]),
        indices,
    )


def get_subtoken_counts(forest: Forest) -> Ragged:
    """Return the subtoken counts of a forest that must have them."""
    if forest.subtoken_counts is None:
        raise ValueError("forest.subtoken_counts is None: the model has no text encoder")
    return forest.subtoken_counts


def sample_contest_programs(
    data_directory: Path, poj_count: int, default_count: int
) -> list[Program]:
    """Sample per problem and language `poj_count` POJ-104 programs, or else `default_count`."""
    programs = read_contest_training_programs(data_directory)
    poj = [program for program in programs if program.origin == "poj104"]
    non_poj = [program for program in programs if program.origin != "poj104"]
    return sample_per_label(poj, poj_count) + sample_per_label(non_poj, default_count)


def read_pretraining_programs(
    data_directory: Path, corpus_directory: Path
) -> dict[ProgramKind, list[Program]]:
    """Return the programs on which the tree encoder is pretrained."""
    functions = read_library_functions(corpus_directory, "train")
    long_functions = [function for function in functions if function.code.count("\n") >= 3]
    return {
        ProgramKind.CONTEST: sample_contest_programs(
            data_directory, poj_count=200, default_count=60
        ),
        ProgramKind.SOLUTION: read_solutions(corpus_directory, "train"),
        ProgramKind.LIBRARY: sample_per_label(long_functions, 2),
    }


def build_pretraining_data(
    programs_by_kind: dict[ProgramKind, list[Program]],
    preprocessing: PreprocessingConfig = MASKED_PREPROCESSING,
) -> PretrainingData:
    """Parse the programs, and omit those that are empty or have too many statements."""
    programs = [program for group in programs_by_kind.values() for program in group]
    kinds = np.repeat(list(programs_by_kind), list(map(len, programs_by_kind.values())))
    parsed = parse_programs(programs, preprocessing)
    rows = np.flatnonzero(parsed.forest.lengths <= _MAX_STATEMENT_COUNT)
    indices = np.array(parsed.indices)[rows]
    programs = [programs[index] for index in indices]
    return PretrainingData(
        forest=parsed.forest.select(rows),
        kinds=kinds[indices],
        labels=np.unique([program.label for program in programs], return_inverse=True)[1],
        languages=np.unique([program.language for program in programs], return_inverse=True)[1],
        description_words=_encode_descriptions(programs),
    )


def save_pretraining_data(data: PretrainingData, path: Path) -> None:
    """Write `data` to an .npz file."""
    with replace_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        np.savez(
            file,
            **{f"forest_{name}": getattr(data.forest, name) for name in _FOREST_ARRAY_NAMES},
            forest_labels=np.frombuffer(json.dumps(data.forest.labels).encode(), np.uint8),
            kind=data.kinds,
            label=data.labels,
            language=data.languages,
            offsets=data.description_words.offsets,
            values=data.description_words.values,
        )


def load_pretraining_data(path: Path) -> PretrainingData:
    """Read a file that `save_pretraining_data` wrote."""
    with np.load(path) as arrays:
        forest = Forest(
            json.loads(arrays["forest_labels"].tobytes()),
            **{name: arrays[f"forest_{name}"] for name in _FOREST_ARRAY_NAMES},
        )
        return PretrainingData(
            forest=forest,
            kinds=arrays["kind"],
            labels=arrays["label"],
            languages=arrays["language"],
            description_words=Ragged(arrays["offsets"], arrays["values"]),
        )


def _encode_descriptions(programs: list[Program]) -> Ragged:
    """Return the word ids of each name and description, without rare words and stop words."""
    texts = [
        split_subtokens(program.name) * 2
        + split_subtokens(program.description)[:_MAX_DESCRIPTION_WORDS]
        for program in programs
    ]
    document_counts = Counter(word for text in texts for word in set(text))
    vocabulary = sorted(
        word
        for word, count in document_counts.items()
        if _MIN_DOCUMENT_COUNT <= count < len(texts) / _STOP_WORD_RATIO
    )
    word_ids = {word: word_id for word_id, word in enumerate(vocabulary)}
    rows = [[word_ids[word] for word in text if word in word_ids] for text in texts]
    return Ragged.from_rows(rows, np.intp)
