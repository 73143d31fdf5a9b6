"""Search queries: a location in a file, a piece of code, or a description in English."""

import os
import re
import sys
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from astvec.errors import AstvecError
from astvec.index.tables import Index
from astvec.languages.registry import LANGUAGES, detect_language, get_language
from astvec.sources.discovery import find_sources
from astvec.sources.source_file import SourceEntry, read_source
from astvec.syntax.batch import get_cell_offset
from astvec.syntax.fragments import FragmentKind
from astvec.syntax.functions import find_functions
from astvec.syntax.parser import MAX_SOURCE_BYTES, parse_source
from astvec.syntax.tree import flatten_trees
lazy from astvec.retrieval.description import parse_symbol

_LOCATION = re.compile(r"(.+?)(?::cell ?(\d{1,9}))?:(\d{1,9})")
# Words with little between them. Code has brackets, operators or a keyword at its start, and no
# article follows that, as one does in "return the largest item".
_PROSE = re.compile(
    r"(?!\s*(?:def|import|class|return|puts) (?!(?:an?|the|that) \w\w))[\w\s,'\"/%?!+#.-]+"
)
_PARENTHETICAL = re.compile(r"(?<=\w )\([\w ,.-]+\)|(?<=\w): (?=\w)")
_TEXT_OPTION_ADVICE = "to search by description, use --text"


@dataclass(frozen=True)
class TextQuery:
    """A description in English, or the name of a definition."""

    text: str


@dataclass(frozen=True)
class CodeQuery:
    """A source, and optionally the line of a function in it."""

    entry: SourceEntry  # one with `data` need not be in a file
    line: int | None = None
    cell: int | None = None


type Query = TextQuery | CodeQuery


def is_prose(text: str) -> bool:
    """Return whether `text` reads as English and not as code."""
    return bool(_PROSE.fullmatch(_PARENTHETICAL.sub(" ", text))) and "\n " not in text.strip()


def parse_location_query(argument: str, language: str | None) -> CodeQuery:
    """Return the query for `argument`, which is `FILE`, `FILE:LINE`, or `-` for standard input."""
    if argument == "-":
        return _read_standard_input(language)
    match = None if os.path.exists(argument) else _LOCATION.fullmatch(argument)
    path = match[1] if match else argument
    if os.path.isdir(path):
        raise AstvecError(f"{path} is a directory; the query is a file, FILE:LINE or -")
    if not os.path.exists(path) and is_prose(path) and not os.path.splitext(path)[1]:
        raise AstvecError(f"{path}: no such file; {_TEXT_OPTION_ADVICE}")
    (entry,) = find_sources([path], language)
    if not match:
        return CodeQuery(entry)
    return CodeQuery(entry, int(match[3]), int(match[2]) if match[2] else None)


def infer_query(text: str, language: str | None, searched: Iterable[SourceEntry]) -> Query:
    """Return `text` as a description or as code.

    Without `language`, code gets the one that it parses best as, preferring those of the `searched`
    files.
    """
    if is_prose(text) or parse_symbol(text):
        return TextQuery(text)
    if language:
        name = get_language(language).name
    else:
        counts = Counter(filter(None, (detect_language(entry.path) for entry in searched)))
        languages = dict.fromkeys([*dict(counts.most_common()), *LANGUAGES])
        errors = {name: _measure_parse_errors(text, name) for name in languages}
        # Almost any text parses as shell commands, so Bash needs further evidence.
        _, has_no_shell_function = errors["bash"]
        if has_no_shell_function and counts["bash"] <= counts.total() / 2:
            del errors["bash"]
        name = min(errors, key=errors.__getitem__)
    return CodeQuery(SourceEntry("the query", name, data=text.encode(errors="replace")))


def find_query_embedding(index: Index, query: CodeQuery) -> int | None:
    """Return the embedding index of the query's function in `index`, which has only its file.

    Without a line, that is the file's only function. None means that the query is the whole file.
    """
    (file,) = index.files
    if file.skip_reason:
        raise AstvecError(f"{file.entry.path}: {file.skip_reason}")
    fragments = index.fragments.take(index.embedded_fragment_ids)
    if query.line is None:
        has_one_function = len(fragments) and (fragments.stop <= fragments.stop[0]).all()
        return 0 if has_one_function else None
    cell_count = len(file.cell_start_lines)
    if cell_count and not 0 < (query.cell or 0) <= cell_count:
        example = f"'{query.entry.path}:cell 1:1'"
        raise AstvecError(f"name one of the notebook's {cell_count} cells, as in {example}")
    line = query.line + get_cell_offset(file.cell_start_lines, query.cell)
    contains_line = (fragments.first_line <= line) & (fragments.last_line >= line)
    if not contains_line.any():
        raise AstvecError(f"{file.entry.path}: no function at line {query.line}")
    in_function = contains_line & (fragments.kind == FragmentKind.FUNCTION)
    return int(np.flatnonzero(in_function if in_function.any() else contains_line)[-1])


def _read_standard_input(language: str | None) -> CodeQuery:
    data = sys.stdin.buffer.read(MAX_SOURCE_BYTES + 1) if sys.stdin else b""
    entry = SourceEntry("standard input", language, data=data)
    if is_prose(read_source(entry).text):
        raise AstvecError(
            f"standard input reads like prose and not like code; {_TEXT_OPTION_ADVICE}"
        )
    if not language:
        raise AstvecError("say which language standard input is in, with --language")
    return CodeQuery(entry)


def _measure_parse_errors(code: str, language: str) -> tuple[int, bool]:
    """Return the erroneous bytes of `code` in `language`, and whether it then has no function."""
    parsed = parse_source(code, LANGUAGES[language], for_functions=True)
    tree = flatten_trees([parsed])
    has_no_function = not find_functions(tree, tree.depth == 1).names
    return sum(unit.error_byte_count for unit in parsed.units), has_no_function
