"""Readers of the programs on which the bundled model is trained and evaluated.

A split ("train", "valid" or "test") holds whole problems and whole projects.
"""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow.parquet as pq

from astvec.features.programs import ProgramLocation
from astvec.features.statements import PreprocessingConfig
from astvec.languages.registry import LANGUAGES
from astvec.parallel.pool import map_shards
from astvec.sources.containers import split_lines
from astvec.sources.source_file import SourceEntry, extract_entry_programs, split_into_shards
from recipes.problems import normalize_name

CONTEST_DATASETS = ("poj104", "atcoder", "codenet_python", "codenet_cpp", "codenet_ruby_go")

_MAX_TRAINING_PROGRAM_LENGTH = 12_000  # characters
_MAX_COMMENT_LINES = 29  # searched above a function
_MAX_DOCSTRING_SEARCH_LENGTH = 600  # characters from the start of a function
_MAX_DESCRIPTION_LENGTH = 300  # characters
_COMMENT_PATTERN = re.compile(r"\s*(?://|/\*|\*|#(?!\[|if|el|endif|define|include))")
_DOCSTRING_PATTERN = re.compile(r':\s*\n\s*r?"""([^"]*)')


class Program(NamedTuple):
    """A contest program, the solution of an exercise, or a library function."""

    code: str
    language: str
    label: str  # shared by semantically equivalent programs
    split: str
    description: str = ""  # a function's documentation, or a problem's title
    name: str = ""  # of a function
    origin: str = ""  # a function's project and path, or else the data set or collection
    revision: str = ""  # of a function: "old" or "new"


def read_table(path: Path) -> list[dict[str, Any]]:
    """Return the rows of a Parquet file."""
    return pq.read_table(path).to_pylist()


def get_file_suffix(language: str) -> str:
    """Return the usual file suffix of `language`, with its dot."""
    return LANGUAGES[language].suffixes.split()[0]


def read_contest_programs(
    data_directory: Path, dataset_names: tuple[str, ...] = CONTEST_DATASETS
) -> Iterator[Program]:
    """Yield the programs of the contest data sets, labeled by problem."""
    for dataset_name in dataset_names:
        for row in read_table(data_directory / dataset_name / "programs.parquet"):
            label = row["label"]
            if dataset_name == "poj104":
                split = "train" if int(label) <= 64 else "valid" if int(label) <= 80 else "test"
            else:
                split = {0: "valid", 1: "test"}.get(zlib.crc32(label.encode()) % 20, "train")
            yield Program(row["code"], row["language"], label, split, origin=dataset_name)


def read_contest_training_programs(data_directory: Path) -> list[Program]:
    """Return the contest programs of the training split, except the very long ones."""
    return [
        program
        for program in read_contest_programs(data_directory)
        if program.split == "train" and len(program.code) < _MAX_TRAINING_PROGRAM_LENGTH
    ]


def read_conplag(data_directory: Path) -> tuple[dict[str, str], list[dict[str, Any]]]:
    """Return the code of ConPlag's programs by id, and the rows of its labeled pairs."""
    programs = read_table(data_directory / "conplag" / "programs.parquet")
    pairs = read_table(data_directory / "conplag" / "pairs.parquet")
    return {row["id"]: row["code"] for row in programs}, pairs


def read_solutions(corpus_directory: Path, split: str) -> list[Program]:
    """Return the corpus's solutions of exercises in `split`, labeled by problem."""
    programs = []
    for row in read_table(corpus_directory / "solutions.parquet"):
        if row["split"] == split:
            collection, slug = row["label"].split("/", 1)
            label = row["label"] if collection == "leetcode" else re.sub(r"[^a-z0-9]", "", slug)
            programs.append(
                Program(row["code"], row["language"], label, split, slug, origin=collection)
            )
    return programs


def read_library_functions(corpus_directory: Path, split: str) -> list[Program]:
    """Return the functions of the corpus's libraries in `split`."""
    rows = read_table(corpus_directory / "libraries.parquet")
    return extract_functions([row for row in rows if row["split"] == split], split)


def extract_functions(rows: list[dict[str, Any]], split: str) -> list[Program]:
    """Return the functions of source files, given as rows like those of libraries.parquet.

    A function shares its label with its other revision and with its ports to other languages.
    """
    entries = [
        SourceEntry("", row["language"], len(row["code"]), row["code"], str(index))
        for index, row in enumerate(rows)
    ]
    functions_by_key = defaultdict(list)
    for shard, locations in map_shards(_locate_functions, split_into_shards(entries)):
        file_lines = [split_lines(entry.code or "") for entry in shard]
        for location in locations:
            row = rows[int(shard[location.source_index].id or 0)]
            lines = file_lines[location.source_index]
            start = location.start_line - 1
            code = "\n".join(lines[start : location.end_line])
            preceding_lines = lines[max(0, start - _MAX_COMMENT_LINES) : start]
            ignores_stem = split == "test" and "/" in row["family"]
            stem = "" if ignores_stem else normalize_name(Path(row["path"]).stem)
            function = Program(
                code=code,
                language=location.language,
                label=f"{row['family']}/{stem}/{normalize_name(location.name)}",
                split=split,
                description=_extract_documentation(preceding_lines, code),
                name=location.name,
                origin=f"{row['project']}/{row['path']}",
                revision=row["revision"],
            )
            functions_by_key[function.label, function.language, function.revision].append(function)
    # Overloads and other functions of one name cannot be matched up, so each gets a unique label.
    return [
        function._replace(label=f"{key}{index}") if len(functions) > 1 else function
        for key, functions in functions_by_key.items()
        for index, function in enumerate(functions)
    ]


def _locate_functions(shard: list[SourceEntry]) -> list[ProgramLocation]:
    return extract_entry_programs(shard, PreprocessingConfig(), "function").locations


def _extract_documentation(preceding_lines: list[str], code: str) -> str:
    """Return the start of a function's docstring, or else of the comment above it."""
    if docstring := _DOCSTRING_PATTERN.search(code[:_MAX_DOCSTRING_SEARCH_LENGTH]):
        return docstring[1][:_MAX_DESCRIPTION_LENGTH]
    comment_lines: list[str] = []
    for line in reversed(preceding_lines):
        if _COMMENT_PATTERN.match(line):
            comment_lines.append(line)
        elif not line.lstrip().startswith(("@", "[", "#[")):  # annotations and attributes
            break
    text = re.sub(r"<[^>]*>", " ", " ".join(reversed(comment_lines)))
    return text.split("@")[0][:_MAX_DESCRIPTION_LENGTH]
