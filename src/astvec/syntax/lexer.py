"""A vectorized lexer for all languages.

The grammars hide some tokens and never see what a repair removed. So the syntax tree supplies only
the spans of comments and strings, and every other byte that is not a space ends up in a token.
"""

import string
from functools import cache

import numpy as np
from numpy.typing import NDArray

from astvec.syntax.parser import NO_BREAK_SPACE
from astvec.utils.arrays import Indices, Mask, Spans, concatenate_ranges

# The types of bytes and tokens. A STRING is the text between quotes, and an OPERATOR any symbol.
SPACE, WORD, STRING, OPERATOR = range(4)

_SPACE_BYTES = b" \t\n\f\v\0" + NO_BREAK_SPACE
_WORD_BYTES = b"_" + (string.ascii_letters + string.digits).encode() + bytes(range(128, 256))
# These mean something else with a space between their bytes: `a--b` is not `a - -b`.
_DIGRAPHS = (
    b"++ -- && || == != <= >= << >> -> => :: += -= *= /= %= &= |= ^= := ** // ?? ?. .. =~ !~"
)
_IS_DIGRAPH = np.zeros((256, 256), bool)
_IS_DIGRAPH[tuple(zip(*_DIGRAPHS.split(), strict=True))] = True


def tokenize(
    text: bytes, extra_word_bytes: bytes, skipped: Spans, strings: Spans, words: Spans
) -> tuple[Spans, NDArray[np.uint8]]:
    """Return the span and the type of each token of `text`, which must end with a line break.

    The `skipped` bytes count as spaces, and `words` become words, even in a string.
    """
    data = np.frombuffer(text, np.uint8)
    byte_types = np.frombuffer(
        bytearray(text.translate(_build_byte_type_table(extra_word_bytes))), np.uint8
    )
    byte_types[_find_line_continuations(data)] = SPACE
    byte_types[_find_decimal_points(data)] = WORD
    np.putmask(byte_types, strings.to_mask(len(text)), STRING)
    byte_types[concatenate_ranges(words.start, words.lengths)] = WORD
    byte_types *= ~skipped.to_mask(len(text))  # SPACE is 0

    is_run_start = np.ones(len(text), bool)  # a run is a token, or the space between two
    is_run_start[1:] = byte_types[1:] != byte_types[:-1]
    is_run_start[_find_words_in_multiline_strings(data, strings)] = True
    adjacent = np.flatnonzero((byte_types == OPERATOR) & ~is_run_start)
    is_run_start[adjacent] = ~_IS_DIGRAPH[data[adjacent - 1], data[adjacent]]
    run_offsets = np.append(np.flatnonzero(is_run_start), len(text))
    run_types = byte_types.take(run_offsets[:-1])
    token_runs = np.flatnonzero(run_types != SPACE)
    spans = Spans(run_offsets.take(token_runs), run_offsets.take(token_runs + 1))
    return spans, run_types.take(token_runs)


def is_digit(data: NDArray[np.uint8]) -> Mask:
    """Return which bytes of `data` are ASCII digits."""
    return (data >= ord("0")) & (data <= ord("9"))


@cache
def _build_byte_type_table(extra_word_bytes: bytes) -> bytes:
    word_bytes = _WORD_BYTES + extra_word_bytes
    return bytes(
        SPACE if byte in _SPACE_BYTES else WORD if byte in word_bytes else OPERATOR
        for byte in range(256)
    )


def _find_words_in_multiline_strings(data: NDArray[np.uint8], strings: Spans) -> Indices:
    """Return where those words start. A query or a template gets a token per word."""
    multiline = strings.take(strings.count(data == ord("\n")) > 1)
    positions = concatenate_ranges(multiline.start + 1, multiline.lengths - 1)
    return positions[(data[positions - 1] <= ord(" ")) & (data[positions] > ord(" "))]


def _find_line_continuations(data: NDArray[np.uint8]) -> Indices:
    backslashes = np.flatnonzero(data == ord("\\"))
    return backslashes[data[backslashes + 1] == ord("\n")]


def _find_decimal_points(data: NDArray[np.uint8]) -> Indices:
    points = np.flatnonzero(data == ord("."))
    return points[is_digit(data[points - 1]) & is_digit(data[points + 1])]
