"""The normalized token stream. Two pieces of code are exact clones if their tokens are equal.

Comments, docstrings and what a formatter may change are left out. Where line breaks and
indentation are significant, marker tokens represent them.
"""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from astvec.languages.spec import QuoteEquivalence
from astvec.syntax.formatting import find_optional_tokens
from astvec.syntax.lexer import OPERATOR, STRING, WORD, is_digit, tokenize
from astvec.syntax.source_map import SourceMap, build_source_map
from astvec.syntax.tree import Tree
from astvec.utils.arrays import Digests, Indices, Mask, Spans, concatenate_ranges
from astvec.utils.hashing import hash_spans, hash_words, match_words

PUNCTUATION = "( ) [ ] { } , ; : . \" ' `"

# For text that has no nodes: macro bodies, and what a repair removed. A group is a string's text.
_STRING_OR_COMMENT = re.compile(
    rb'"((?:\\.|[^"\\\n])*)"|\'(\\.\w*|[^\'\\\n])\'|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL
)
_INTERPOLATED_STRING_PREFIX = re.compile(rb"[rR]?[fFtT]")
_STRING_SALT = np.uint64(0x5BD1E995)  # so that the text of '$a' differs from the variable in "$a"


@dataclass(frozen=True, eq=False)
class Tokens:
    """The tokens of a tree's sources, concatenated. Byte positions are in `source_map.text`."""

    tree: Tree
    source_map: SourceMap
    start: Indices  # [tokens] the first byte; a marker has that of the token before it
    stops: Indices  # [tokens that are no markers] the byte after the last
    digest: Digests  # [tokens]
    token_type: NDArray[np.uint8]  # [tokens]
    is_statement: Mask  # [nodes]
    comments: Spans
    unparsed_code: Spans  # bytes whose words may be variables, though they have no nodes

    def __len__(self) -> int:
        return len(self.start)

    @cached_property
    def offsets(self) -> Indices:
        """The first token of each source, and then the token count."""
        return np.searchsorted(self.start, self.source_map.offsets)

    @cached_property
    def first_byte(self) -> NDArray[np.uint8]:
        """The value of each token's first byte."""
        return np.frombuffer(self.source_map.text, np.uint8).take(self.start)

    @cached_property
    def is_marker(self) -> Mask:
        """Which tokens mark the start of a statement or the end of an indented block."""
        return np.append(False, self.start[1:] == self.start[:-1])[: len(self)]

    @cached_property
    def is_punctuation(self) -> Mask:
        """Which tokens are brackets, separators, quotes or markers."""
        return self.match_words(PUNCTUATION) | self.is_marker

    def match_words(self, words: str, indices: Indices | slice = slice(None)) -> Mask:
        """Return which tokens at `indices` are one of the space-separated `words` or operators."""
        return match_words(self.digest[indices], words)

    def find_first_tokens(self, nodes: Indices) -> Indices:
        """Return the first token of each of `nodes`."""
        positions = self.source_map.map_positions(self.tree.start[nodes])
        return np.minimum(self._find_next_tokens(positions), len(self) - 1)

    def match_word_nodes(self, nodes: Indices) -> Mask:
        """Return which `nodes` start with a source word. A repair may have added or split one."""
        return self._starts_with_word(nodes, self.find_first_tokens(nodes))

    def find_first_words(self, nodes: Indices) -> Indices:
        """Return the first token of those `nodes` that start with a source word."""
        first_tokens = self.find_first_tokens(nodes)
        return first_tokens[self._starts_with_word(nodes, first_tokens)]

    def get_node_spans(self, nodes: Indices, last_nodes: Indices | None = None) -> Spans:
        """Return the tokens of each of `nodes`, or from its start to the end of `last_nodes`."""
        stops = self.tree.stop[nodes if last_nodes is None else last_nodes]
        return self.map_byte_spans(self.source_map.map_spans(Spans(self.tree.start[nodes], stops)))

    def get_source_spans(self) -> Spans:
        """Return the tokens of each source."""
        return self.map_byte_spans(Spans.from_offsets(self.source_map.offsets))

    def map_byte_spans(self, spans: Spans) -> Spans:
        """Return the tokens in each span, without final markers, which depend on what follows."""
        start, stop = self._find_next_tokens(spans.start), self._find_next_tokens(spans.stop)
        nonempty = np.flatnonzero(stop > start)
        stop[nonempty] = self._find_next_tokens(self.start[stop[nonempty] - 1]) + 1
        return Spans(start, stop)

    @cached_property
    def _next_token_by_byte(self) -> NDArray[np.int32]:
        """The first token that starts at or after each byte. It replaces many binary searches."""
        gaps = np.diff(self.start, prepend=-1, append=len(self.source_map.text))
        return np.repeat(np.arange(len(gaps), dtype=np.int32), gaps)

    def _find_next_tokens(self, positions: Indices) -> Indices:
        return self._next_token_by_byte.take(positions).astype(np.intp)

    def _starts_with_word(self, nodes: Indices, first_tokens: Indices) -> Mask:
        positions = self.source_map.map_positions(self.tree.start[nodes])
        return (self.start[first_tokens] == positions) & (self.token_type[first_tokens] == WORD)


def extract_tokens(tree: Tree) -> Tokens:
    """Tokenize the sources of `tree`."""
    language = tree.grammar.language
    source_map = build_source_map(tree)
    text = source_map.text
    is_list_item = (tree.depth == 1) | tree.match_parent_kinds(
        f"{language.blocks} {language.sequences} {language.field_lists}"
    )
    is_statement = (is_list_item & tree.is_named) | tree.match_kinds(language.statements)

    def get_source_bytes(nodes: Indices) -> Spans:
        return source_map.map_spans(tree.get_byte_spans(nodes))

    unparsed = Spans.concatenate(
        get_source_bytes(tree.find_nodes(language.unparsed_text)), source_map.find_unparsed_spans()
    )
    unparsed_strings, unparsed_comments = _find_strings_and_comments(text, unparsed)
    comments = Spans.concatenate(source_map.map_spans(tree.comments), unparsed_comments)
    docstrings = source_map.map_spans(tree.docstrings)
    # An f-string may look like a docstring, but it runs code.
    is_interpolated = np.array(
        [bool(_INTERPOLATED_STRING_PREFIX.match(text, start)) for start, _ in docstrings], bool
    )
    strings = _find_string_nodes(tree)
    is_format_string = tree.has_kind(language.macro_arguments, tree.parent[tree.parent[strings]])
    format_arguments = _find_format_arguments(
        text, get_source_bytes(strings[is_format_string]), language.format_argument_pattern
    )
    spans, token_type = tokenize(
        text,
        language.extra_identifier_bytes,
        skipped=Spans.concatenate(
            comments,
            docstrings.take(~is_interpolated),
            source_map.map_spans(find_optional_tokens(tree, is_statement)),
            # Each source's last byte, so that no token spans two sources.
            Spans(source_map.offsets[1:] - 1, source_map.offsets[1:]),
        ),
        strings=Spans.concatenate(
            get_source_bytes(strings),
            source_map.map_spans(_find_template_text(tree)),
            unparsed_strings,
            docstrings.take(is_interpolated),
        ),
        words=Spans.concatenate(
            format_arguments, get_source_bytes(tree.find_nodes(language.words))
        ),
    )
    start, digest = spans.start, _hash_tokens(text, spans, token_type, language.quote_equivalence)
    if language.has_significant_newlines:
        statement_starts = tree.start[is_statement & ~tree.match_kinds(language.blocks)]
        block_stops = get_source_bytes(tree.find_nodes(language.indented_blocks)).stop
        starts_statement = np.zeros(len(start) + 1, bool)
        starts_statement[np.searchsorted(start, source_map.map_positions(statement_starts))] = True
        # A marker before a source's first token would belong to the previous source.
        starts_statement[np.searchsorted(start, source_map.offsets)] = False
        start, digest, token_type = _insert_markers(
            start,
            digest,
            token_type,
            statement_starts=np.flatnonzero(starts_statement),
            block_stops=np.searchsorted(start, block_stops),
        )
    return Tokens(
        tree,
        source_map,
        start=start,
        stops=spans.stop,
        digest=digest,
        token_type=token_type,
        is_statement=is_statement,
        comments=comments,
        unparsed_code=Spans.concatenate(unparsed, format_arguments),
    )


def _find_string_nodes(tree: Tree) -> Indices:
    """Return the nodes in whose text spaces are significant."""
    language = tree.grammar.language
    nodes = tree.find_nodes(f"{language.strings} {language.literals}")
    contains_code = tree.end[nodes] > nodes + 2  # as the format specifier in f"{a:{width}}" does
    is_layout = tree.has_kind(language.markup_text, nodes)
    # A space that is all of the text between two elements or expressions is rendered.
    is_layout[is_layout] = [
        bool(tree.text[start:stop].strip(b" "))
        for start, stop in tree.get_byte_spans(nodes[is_layout])
    ]
    return nodes[~contains_code & ~is_layout]


def _find_template_text(tree: Tree) -> Spans:
    """Return the bytes of the language's `templates` that lie outside their children."""
    selector = tree.grammar.language.templates
    templates, children = (
        tree.find_nodes(selector),
        np.flatnonzero(tree.match_parent_kinds(selector)),
    )
    # Bash's grammar counts the space in "$a $b" as part of the second child.
    child_starts = [
        stop - len(tree.text[start:stop].lstrip()) for start, stop in tree.get_byte_spans(children)
    ]
    # A gap starts with a template or after a child, and stops at a child or with the template.
    starts = np.concatenate([tree.start[templates], tree.stop[children]])
    stops = np.concatenate([np.array(child_starts, np.intp), tree.stop[templates]])
    gaps = Spans(np.sort(starts), np.sort(stops))
    return gaps.take(gaps.lengths > 0)


def _find_format_arguments(text: bytes, format_strings: Spans, pattern: bytes) -> Spans:
    """Return the bytes of the variables that `format_strings` name."""
    find_matches = re.compile(pattern).finditer
    matches = (match for start, stop in format_strings for match in find_matches(text, start, stop))
    return Spans.from_pairs([match.span(1) for match in matches if match[1]])


def _find_strings_and_comments(text: bytes, unparsed: Spans) -> tuple[Spans, Spans]:
    strings, comments = [], []
    for start, stop in unparsed:
        for match in _STRING_OR_COMMENT.finditer(text, start, stop):
            if match.lastindex:
                strings.append(match.span(match.lastindex))
            else:
                comments.append(match.span())
    return Spans.from_pairs(strings), Spans.from_pairs(comments)


def _hash_tokens(
    text: bytes, spans: Spans, token_type: NDArray[np.uint8], quote_equivalence: QuoteEquivalence
) -> Digests:
    """Return the hash of each token, with numbers in lower case and with normalized quotes."""
    normalized = bytearray(text)
    data = np.frombuffer(normalized, np.uint8)
    first_byte = data.take(spans.start)
    numbers = spans.take(np.flatnonzero(is_digit(first_byte) & (token_type == WORD)))
    data[concatenate_ranges(numbers.start, numbers.lengths)] |= ord("a") - ord("A")  # 0XFF is 0xff

    if quote_equivalence != "never":
        quotes = np.flatnonzero((first_byte == ord("'")) & (token_type == OPERATOR))
        if quote_equivalence == "without_escapes":  # single quotes disable most escapes
            has_escape = (spans.count(data == ord("\\")) > 0) & (token_type == STRING)
            quotes = quotes[~has_escape[quotes - 1] & ~has_escape.take(quotes + 1, mode="clip")]
        data[spans.start[quotes]] = ord('"')
    digests = hash_spans(bytes(normalized), spans)
    digests[token_type == STRING] += _STRING_SALT
    return digests


def _insert_markers(
    start: Indices,
    digest: Digests,
    token_type: NDArray[np.uint8],
    statement_starts: Indices,
    block_stops: Indices,
) -> tuple[Indices, Digests, NDArray[np.uint8]]:
    """Return the columns with a marker before each of `block_stops` and `statement_starts`."""
    next_tokens = np.concatenate([block_stops, statement_starts])
    markers = np.repeat(hash_words("<end> <statement>"), [len(block_stops), len(statement_starts)])
    order = np.argsort(next_tokens, kind="stable")
    order = order[next_tokens[order] > 0]

    # Each marker begins as a copy of the token before it.
    copy_counts = np.bincount(next_tokens[order] - 1, minlength=len(start)) + 1
    old_indices = np.repeat(np.arange(len(start)), copy_counts)
    digest, token_type = digest.take(old_indices), token_type.take(old_indices)
    marker_indices = next_tokens[order] + np.arange(len(order))
    digest[marker_indices], token_type[marker_indices] = markers[order], OPERATOR
    return start.take(old_indices), digest, token_type
