"""The index: columnar tables of the tokens, lines, statements and fragments of many files.

Positions are token indices. They start at 0 in a cached file, and run through all files in an
`Index`.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple, NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray

from astvec.index.columns import ColumnTable, column
from astvec.inference.similarity import Representations
from astvec.sources.source_file import SourceEntry
from astvec.syntax.batch import get_cell_offset, to_cell_lines
from astvec.syntax.fragments import FragmentKind
from astvec.utils.arrays import Digests, Indices, Mask, Spans, expand_row_indices

type TokenCodes = NDArray[np.uint16]

# The bits of `TokenTable.flags`.
EXCLUDED_FROM_SIZE = 1  # punctuation, an import, an annotation, a stub or a type in a signature
EXCLUDED_FROM_COMPARISON = 2  # punctuation, an annotation, a type or the fragment's name
LITERAL = 4
LOCAL = 8  # a parameter or a local variable
VARIABLE = 16  # any variable that is not called; a pasted block may rename it
BOUNDARY = 32  # an import, or ignored or accepted code, which no clone may span
BRANCH = 64
INLINE_TEST = 128  # in a test module, or in an item with a test attribute

# Reserved token codes.
ANY_NAME = 0  # a name after normalization
NO_MATCH = 1  # matches no token, not even itself
_FIRST_TOKEN_CODE = 2
CODE_COUNT = 0xD800  # the code points below the surrogates, so that each code is a valid character

BITSET_WORD_COUNT = 16  # the 64-bit words in a fragment's bit set of features
MINHASH_COUNT = 24


def to_token_codes(digests: Digests) -> TokenCodes:
    """Reduce 64-bit hashes of token texts to 16-bit codes, none of which is reserved."""
    high_bits = digests >> np.uint64(32)
    scaled = (high_bits * np.uint64(CODE_COUNT - _FIRST_TOKEN_CODE)) >> np.uint64(32)
    return scaled.astype(np.uint16) + np.uint16(_FIRST_TOKEN_CODE)


class TokenRole(IntEnum):
    """What a token is to the function that contains it."""

    OTHER = 0  # punctuation, a local name, an annotation or the function's name
    KEYWORD = 1
    OPERATOR = 2
    NUMBER = 3
    STRING = 4
    TYPE = 5  # a name in an optional type annotation
    MEMBER = 6  # a name after a member access operator
    SELF_MEMBER = 7  # the same, on `self` or `this`
    FREE_NAME = 8  # a name that its file imports or does not declare
    FILE_FUNCTION = 9  # these three are declared at the top level of their file
    FILE_CONSTANT = 10
    FILE_VARIABLE = 11


@dataclass(frozen=True, eq=False)
class TokenTable(ColumnTable):
    """One row per token."""

    code: TokenCodes = column(np.uint16)
    flags: NDArray[np.uint8] = column(np.uint8)
    role: NDArray[np.uint8] = column(np.uint8)  # a `TokenRole`


@dataclass(frozen=True, eq=False)
class PositionedTable(ColumnTable):
    """A table whose rows are sorted by the token at which they start."""

    start: Indices = column(np.int32)


@dataclass(frozen=True, eq=False)
class LineTable(PositionedTable):
    """One row per line on which a token starts."""

    number: Indices = column(np.int32)

    def find_rows(self, tokens: Indices) -> Indices:
        """Return the row of the line that contains each token."""
        return np.searchsorted(self.start, tokens, side="right") - 1

    def find_line_numbers(self, tokens: Indices) -> Indices:
        """Return the 1-based line number of each token."""
        return self.number[self.find_rows(tokens)]

    def find_row_spans(self, tokens: Spans) -> Spans:
        """Return the rows of the lines that each span of tokens covers."""
        return Spans(self.find_rows(tokens.start), self.find_rows(tokens.stop - 1) + 1)


@dataclass(frozen=True, eq=False)
class StatementTable(PositionedTable):
    """One row per statement, which ends where the next or the first nested statement starts."""

    digest: NDArray[np.uint32] = column(np.uint32)  # of its tokens, with variables normalized
    first_line: Indices = column(np.int32)
    last_line: Indices = column(np.int32)
    size: Indices = column(np.int32)  # in tokens that are not `EXCLUDED_FROM_SIZE`


@dataclass(frozen=True, eq=False)
class KgramTable(PositionedTable):
    """One row per k-gram that winnowing selected."""

    digest: NDArray[np.uint32] = column(np.uint32)


@dataclass(frozen=True, eq=False)
class FragmentTable(PositionedTable):
    """One row per fragment, in preorder. A fragment's id is its row."""

    stop: Indices = column(np.int32)
    kind: Indices = column(np.uint8)  # a `FragmentKind`
    parent_distance: Indices = column(np.int32)  # in rows to the enclosing fragment; 0 for none
    first_line: Indices = column(np.int32)
    last_line: Indices = column(np.int32)
    exact_hash: Digests = column(np.uint64)  # equal for equal tokens
    renamed_hash: Digests = column(np.uint64)  # equal after consistent renaming
    family: Indices = column(np.uint16)  # equal for languages between which code can be copied
    size: Indices = column(np.int32)  # in tokens that are not `EXCLUDED_FROM_SIZE`
    compared_count: Indices = column(np.int32)  # the tokens that a near-miss score compares
    literal_count: Indices = column(np.int32)
    branch_count: Indices = column(np.int32)
    parameter_count: Indices = column(np.uint8)
    is_ignored: Mask = column(bool)  # an `astvec: ignore` comment covers some or all of it
    is_accepted: Mask = column(bool)  # the same for `astvec: accept`
    # Bit sets of its hashed words and token bigrams, before and after normalizing local names.
    bigram_bits: Digests = column(np.uint64, BITSET_WORD_COUNT)
    normalized_bigram_bits: Digests = column(np.uint64, BITSET_WORD_COUNT)
    minhashes: TokenCodes = column(np.uint16, MINHASH_COUNT)

    @property
    def tokens(self) -> Spans:
        """The token span of each fragment."""
        return Spans(self.start, self.stop)

    @cached_property
    def line_count(self) -> Indices:
        """The number of lines of each fragment, with blank lines and comments."""
        return self.last_line - self.first_line + 1

    @cached_property
    def parent(self) -> Indices:
        """The id of each fragment's enclosing fragment, or its own id if it has none."""
        return np.arange(len(self)) - self.parent_distance

    def is_nested(self, left_ids: Indices | int, right_ids: Indices | int) -> Mask:
        """Return whether one fragment of each pair contains the other."""
        start, stop = self.start, self.stop
        return (start[left_ids] < stop[right_ids]) & (start[right_ids] < stop[left_ids])

    def has_kind(self, *kinds: FragmentKind) -> Mask:
        """Return which fragments are of one of `kinds`."""
        return np.isin(self.kind, kinds)


class LocationJson(TypedDict):
    """A range of lines. In a notebook they count from the first line of the cell."""

    path: str
    name: str
    language: str
    start_line: int
    end_line: int
    cell: NotRequired[int]


@dataclass(frozen=True)
class Location:
    """A range of lines in a file, as reports show it."""

    path: str
    name: str
    language: str
    start_line: int
    end_line: int
    cell: int | None  # the 1-based cell of a notebook, from whose first line the lines count

    def to_source_lines(self, cell_start_lines: list[int]) -> range:
        """Return its 1-based lines in the parsed source, where a notebook's cells are joined."""
        offset = get_cell_offset(cell_start_lines, self.cell)
        return range(self.start_line + offset, self.end_line + offset + 1)

    def as_json(self) -> LocationJson:
        """Return its JSON form."""
        location = LocationJson(
            path=self.path,
            name=self.name,
            language=self.language,
            start_line=self.start_line,
            end_line=self.end_line,
        )
        if self.cell is not None:
            location["cell"] = self.cell
        return location


class IndexedFile(NamedTuple):
    """A file of an index. A skipped file has no rows in the tables."""

    entry: SourceEntry
    skip_reason: str  # empty if the file was read
    language: str
    cell_start_lines: list[int]  # empty unless the file is a notebook
    unparsed_notice: str = ""  # names the lines that did not parse, in a file that was read
    content_hash: int = 0  # 64 bits; files for which it is equal have equal rows in all tables

    @property
    def notice(self) -> str:
        """What was not read of it: its skip reason, its unparsed lines, or nothing."""
        return self.skip_reason or self.unparsed_notice

    def locate(self, name: str, first_line: int, last_line: int) -> Location:
        """Return the location of a range of lines of the parsed source."""
        cell, start_line, end_line = to_cell_lines(self.cell_start_lines, first_line, last_line)
        return Location(self.entry.path, name, self.language, start_line, end_line, cell)


@dataclass(frozen=True, eq=False)
class Index:
    """The tables of many files, and the embeddings of some of their fragments."""

    files: list[IndexedFile]
    token_offsets: Indices  # [files + 1]
    fragment_offsets: Indices  # [files + 1]
    tokens: TokenTable
    lines: LineTable
    statements: StatementTable
    kgrams: KgramTable
    fragments: FragmentTable
    names: list[str]  # of the fragments
    embedded_fragment_ids: Indices  # sorted; an embedding index is a position in this array
    representations: Representations | None  # None if the index was built without an encoder

    @property
    def embeddings(self) -> Representations:
        """The representation of each embedded fragment."""
        if self.representations is None:
            raise RuntimeError("the index has no embeddings; build it with a FragmentEncoder")
        return self.representations

    @cached_property
    def fragment_file(self) -> Indices:
        """The file index of each fragment."""
        return expand_row_indices(self.fragment_offsets)

    @cached_property
    def is_test_file(self) -> Mask:
        """Which files are tests, benchmarks or examples by their paths."""
        return np.array([file.entry.is_test for file in self.files], bool)

    @cached_property
    def statement_fragment_ids(self) -> Indices:
        """Each statement's innermost function, or else its closure or script, or else -1."""
        fragments, starts = self.fragments, self.statements.start
        is_named = fragments.has_kind(FragmentKind.FUNCTION, FragmentKind.MACRO)
        is_anonymous = fragments.has_kind(FragmentKind.CLOSURE, FragmentKind.SCRIPT)
        # A function may start inside the statement that declares it, as in `const f = ...`.
        statements = Spans(
            np.searchsorted(starts, fragments.start + is_named) - is_named,
            np.searchsorted(starts, fragments.stop),
        )
        order = np.concatenate([np.flatnonzero(is_anonymous), np.flatnonzero(is_named)])
        fragment_ids = np.full(len(starts), -1)
        for fragment_id, (start, stop) in zip(order.tolist(), statements.take(order), strict=True):
            fragment_ids[max(start, 0) : stop] = fragment_id
        return fragment_ids

    def is_in_test(self, tokens: Indices) -> Mask:
        """Return which tokens lie in a test file, or in inline tests such as Rust's."""
        is_inline = (self.tokens.flags.take(tokens, mode="clip") & INLINE_TEST) != 0
        return self.is_test_file[self.find_files(tokens)] | is_inline

    def find_files(self, tokens: Indices) -> Indices:
        """Return the file index of each token."""
        return np.searchsorted(self.token_offsets, tokens, side="right") - 1

    def find_functions_within(self, start: int, stop: int) -> list[int]:
        """Return the ids of the outermost named functions that lie in tokens `start .. stop`."""
        fragments = self.fragments
        function_ids: list[int] = []
        covered_stop = start
        for fragment_id in range(*np.searchsorted(fragments.start, [start, stop])):
            if (
                fragments.kind[fragment_id] == FragmentKind.FUNCTION
                and fragments.start[fragment_id] >= covered_stop
                and fragments.stop[fragment_id] <= stop
            ):
                function_ids.append(fragment_id)
                covered_stop = fragments.stop[fragment_id]
        return function_ids

    def get_location(self, fragment_id: int) -> Location:
        """Return the location of a fragment."""
        return self.files[self.fragment_file[fragment_id]].locate(
            self.names[fragment_id],
            int(self.fragments.first_line[fragment_id]),
            int(self.fragments.last_line[fragment_id]),
        )
