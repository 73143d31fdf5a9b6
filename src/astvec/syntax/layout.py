"""Inferring the extent of functions from indentation, which needs no grammar."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from astvec.languages.spec import Language

# The starts of lines from which error recovery infers where a function ends.
_CLOSING_LINE = re.compile(rb"\}|end\b")
_CONTINUATION_LINE = re.compile(rb"[{)\]>:]|(?:rescue|ensure|else|where|throws)\b")
# Comments, directives and labels.
_FREELY_INDENTED_LINE = re.compile(rb"#|//|/\*|\*|--[ \[-]|\w+:\s*$")


class FunctionExtent(NamedTuple):
    """The lines of what is indented like a function."""

    first_index: int
    last_index: int
    indent: int


@lru_cache(maxsize=1)  # successive steps of error recovery examine the same text
def find_functions_by_layout(text: bytes, language: Language) -> tuple[FunctionExtent, ...]:
    """Return what is indented like a function. Inner functions come before those around them."""
    return tuple(_iterate_extents(text.split(b"\n"), language))


def _iterate_extents(lines: list[bytes], language: Language) -> Iterator[FunctionExtent]:
    match_header = re.compile(language.function_header_pattern.encode()).match
    open_headers: list[tuple[int, int]] = []  # the line index and indent of each
    previous_index = 0
    for line_index, line in enumerate([*lines, b"."]):  # the sentinel closes all open headers
        code = line.lstrip()
        if not code or _FREELY_INDENTED_LINE.match(code):
            continue
        indent = len(line) - len(code)
        while open_headers and indent <= open_headers[-1][1]:
            header_index, header_indent = open_headers[-1]
            if indent == header_indent and _CONTINUATION_LINE.match(code):
                break
            open_headers.pop()
            header = lines[header_index]
            if indent == header_indent and _CLOSING_LINE.match(code):
                yield FunctionExtent(header_index, line_index, header_indent)
            elif previous_index > header_index or b"{" in header or b"def " in header:
                yield FunctionExtent(header_index, previous_index, header_indent)
        if match_header(code[:200]):
            open_headers.append((line_index, indent))
        previous_index = line_index
