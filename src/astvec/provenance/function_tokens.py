"""The unit of token tracking: a token string per function, and one for the rest of each file."""

import string
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from astvec.clones.locations import get_enclosing_name
from astvec.index.normalization import Normalization, normalize_tokens
from astvec.index.tables import EXCLUDED_FROM_COMPARISON, Index
from astvec.syntax.fragments import FragmentKind
from astvec.utils.arrays import Indices, Ragged, Spans, concatenate_ranges, mark_run_starts

# Stored baselines depend on this alphabet, and on which tokens are compared. `_` is any variable.
_ALPHABET = np.frombuffer(f"_-{string.digits}{string.ascii_letters}".encode(), np.uint8)
_MAX_TOKEN_COUNT = 10_000  # longer functions are split, since alignment takes quadratic memory


class FunctionTokens(NamedTuple):
    """The normalized tokens of a function, without those of the functions nested in it."""

    path: str
    name: str  # qualified with the enclosing types and functions, as in `Outer.method`
    tokens: str  # one character per compared token

    @property
    def unqualified_name(self) -> str:
        """The last component of its name."""
        return self.name.rpartition(".")[2]


@dataclass(frozen=True, eq=False)
class IndexedFunctions:
    """The functions of some files, with their positions in an index."""

    functions: list[FunctionTokens]
    fragment_ids: Indices  # of each function; -1 for the code outside functions
    token_indices: Ragged  # for each function, the index token of each character


def extract_function_tokens(index: Index, paths: dict[int, str]) -> IndexedFunctions:
    """Return the functions of the files in `paths`, which maps file indices to recorded paths."""
    file_spans = Spans.from_offsets(index.token_offsets).take(np.array(sorted(paths), np.intp))
    tokens = select_compared_tokens(index, file_spans)
    statement_rows = np.searchsorted(index.statements.start, tokens, side="right") - 1
    fragment_ids = index.statement_fragment_ids[statement_rows]
    file_indices = index.find_files(tokens)
    order = np.lexsort((fragment_ids, file_indices))
    tokens, file_indices, fragment_ids = tokens[order], file_indices[order], fragment_ids[order]

    function_starts = np.flatnonzero(mark_run_starts(file_indices) | mark_run_starts(fragment_ids))
    lengths = np.diff(function_starts, append=len(tokens))
    positions_in_function = concatenate_ranges(np.zeros_like(lengths), lengths)
    starts = np.flatnonzero(positions_in_function % _MAX_TOKEN_COUNT == 0)
    offsets = np.append(starts, len(tokens))
    text = encode_tokens(index, tokens)
    functions = [
        FunctionTokens(
            path=paths[file_indices[start]],
            name=get_qualified_name(index, fragment_ids[start]),
            tokens=text[start:stop],
        )
        for start, stop in Spans.from_offsets(offsets)
    ]
    return IndexedFunctions(functions, fragment_ids[starts], Ragged(offsets, tokens))


def get_qualified_name(index: Index, fragment_id: int) -> str:
    """Return a fragment's name, prefixed with those of its enclosing types and functions."""
    fragments = index.fragments
    name = get_enclosing_name(index, fragment_id)
    while fragment_id >= 0 and fragments.parent_distance[fragment_id]:
        fragment_id = fragments.parent[fragment_id]
        if fragments.kind[fragment_id] >= FragmentKind.TYPE:
            name = f"{index.names[fragment_id]}.{name}"
    return name


def select_compared_tokens(index: Index, spans: Spans) -> Indices:
    """Return the indices of the tokens in `spans` that are not `EXCLUDED_FROM_COMPARISON`."""
    tokens = concatenate_ranges(spans.start, spans.lengths)
    return tokens[(index.tokens.flags[tokens] & EXCLUDED_FROM_COMPARISON) == 0]


def encode_tokens(index: Index, tokens: Indices) -> str:
    """Return one ASCII character per token: a hash of its text, or `_` for a variable."""
    letter_indices = normalize_tokens(
        1 + index.tokens.code[tokens] % (len(_ALPHABET) - 1),
        index.tokens.flags[tokens],
        Normalization.ALL_VARIABLES,
    )
    return _ALPHABET[letter_indices].tobytes().decode()
