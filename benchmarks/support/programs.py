"""Extracting, renaming and storing the programs that benchmarks use as inputs."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from astvec.features.extractor import ProgramExtractor
from astvec.languages.registry import LANGUAGES
from astvec.syntax.batch import Source
from astvec.syntax.parser import ParsedSource, parse_source
from astvec.syntax.tree import flatten_trees
from astvec.utils.files import replace_atomically
from recipes import datasets
from recipes.datasets import Program
from recipes.revision_pairs import strip_comments

HASH_COMMENT_LANGUAGES = ("python", "ruby")
# The parser wraps a bare method, and PHP without an opening tag, in these.
_CLASS_PREFIX = "class W { "
_PHP_PREFIX = "<?php "


def extract_functions(files: Iterable[tuple[str, Source]], split: str) -> list[Program]:
    """Return the functions in `files`, which are pairs of a path and its source."""
    empty_columns = dict.fromkeys(("project", "family", "revision"), "")
    rows = [
        empty_columns | {"path": path, "language": source.language, "code": source.text}
        for path, source in files
    ]
    return datasets.extract_functions(rows, split)


def write_programs(
    path: Path,
    programs: Iterable[Program],
    columns: Sequence[str] = ("code", "language", "label", "split"),
) -> Path:
    """Write the `columns` of `programs` to the Parquet file `path`, and return `path`."""
    rows = [{column: getattr(program, column) for column in columns} for program in programs]
    return write_parquet(path, rows)


def write_parquet(path: Path, rows: list[dict[str, object]]) -> Path:
    """Write `rows` to `path` atomically, and return `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replace_atomically(path) as temporary_path:
        pq.write_table(pa.Table.from_pylist(rows), temporary_path)
    return path


def parse_program(program: Program) -> ParsedSource:
    """Parse the code of `program` in its language."""
    return parse_source(program.code, LANGUAGES[program.language])


def parses_without_errors(program: Program) -> bool:
    """Return whether `program` is valid on its own. A method of an object literal is not."""
    return not any(unit.error_byte_count for unit in parse_program(program).units)


def count_code_lines(program: Program) -> int:
    """Return the number of lines in `program`, without those that hold only a comment."""
    return strip_comments(program).code.count("\n") + 1


def rename_locals(program: Program) -> Program:
    """Return a Type 2 clone: renamed locals, and an extra blank line and comment.

    astvec's scope analysis decides which names are local.
    """
    tree = flatten_trees([parse_program(program)])
    text = tree.units[0].text
    local_nodes = np.flatnonzero(ProgramExtractor(tree, whole_files=True).is_masked)
    for offset in reversed(tree.stop[local_nodes].tolist()):
        text = text[:offset] + b"X9" + text[offset:]
    code = text.decode().removeprefix(_PHP_PREFIX)
    if code.startswith(_CLASS_PREFIX):
        code = code.removeprefix(_CLASS_PREFIX).removeprefix(_PHP_PREFIX).removesuffix("}\n")
    comment_marker = "#" if program.language in HASH_COMMENT_LANGUAGES else "//"
    return program._replace(code=code.replace("\n", f"\n\n{comment_marker} copied\n", 1))
