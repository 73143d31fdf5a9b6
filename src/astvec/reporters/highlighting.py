"""Syntax highlighting: the segments of each line, which the HTML report colors and compares."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from astvec.syntax.alpha_equivalence import find_self_references
from astvec.syntax.bindings import resolve_bindings
from astvec.syntax.fragments import find_fragments
from astvec.syntax.functions import find_functions
from astvec.syntax.lexer import STRING, WORD, is_digit
from astvec.syntax.parser import NO_BREAK_SPACE
from astvec.syntax.source_map import SourceMap
from astvec.syntax.tokens import Tokens, extract_tokens
from astvec.syntax.tree import Tree
from astvec.utils.arrays import Indices, Spans, concatenate_ranges, mark_run_starts
from astvec.utils.hashing import hash_words

# The letter of each kind of segment, as `assets/source-lines.js` reads it. It is in upper
# case where a name refers to the function or type around it.
_KINDS = {
    "whitespace": ord(" "),
    "comment": ord("c"),
    "string": ord("s"),
    "number": ord("n"),
    "keyword": ord("k"),
    "local": ord("l"),  # may be renamed in any clone
    "variable": ord("v"),  # may be renamed in a block clone
    "identifier": ord("w"),
    "operator": ord("p"),
}
_MARKUP_COMMENT = re.compile(rb"(?<=<!--).*?(?=-->)", re.DOTALL)


class HighlightedLine(NamedTuple):
    """A line of source code. The page receives it as a JSON array of the fields in this order."""

    text: str
    segments: str  # for each segment, the letter of its kind and its length in characters
    depth: int  # the number of blocks around its first token


class HighlightedSources(NamedTuple):
    """The concatenated sources of a tree, split into lines and segments.

    A segment is a token, a comment or whitespace, and never continues past a line break.
    """

    text: bytes
    source_offsets: Indices  # into `text`
    line_offsets: Indices  # the index of each source's first line
    segments: list[str]  # each as in `HighlightedLine.segments`
    line_segments: list[tuple[int, int]]  # the range of each line in `segments`
    line_depths: list[int]

    def extract_lines(
        self, source_index: int, line_numbers: set[int] | None
    ) -> Iterator[tuple[int, HighlightedLine]]:
        """Yield the 1-based number and content of `line_numbers` in a source, or all for None."""
        text = self.text[slice(*self.source_offsets[source_index : source_index + 2])]
        lines = _decode_bytes(text).split("\n")[: text.rstrip().count(b"\n") + 1]
        first_row = int(self.line_offsets[source_index])
        for row, (line_number, line) in enumerate(enumerate(lines, 1), first_row):
            if line_numbers is None or line_number in line_numbers:
                segments = "".join(self.segments[slice(*self.line_segments[row])])
                yield line_number, HighlightedLine(line, segments, self.line_depths[row])


def highlight_tree(tree: Tree, name_mask: Callable[[bytes], bytes] | None) -> HighlightedSources:
    """Split the sources of `tree` into segments, and anonymize them if there is a `name_mask`."""
    tokens = extract_tokens(tree)
    source_map = tokens.source_map
    comments = Spans.concatenate(tokens.comments, source_map.map_spans(tree.docstrings))
    segment_starts, segment_kinds = _split_segments(tokens, comments)
    text = name_mask(_redact_comments(source_map, comments)) if name_mask else source_map.text
    text_bytes = np.frombuffer(text, np.uint8)
    is_character_start = text_bytes & 0xC0 != 0x80  # not a continuation byte of UTF-8
    lengths = np.add.reduceat(is_character_start, segment_starts, dtype=np.intp)
    # Each distinct segment is formatted once.
    keys, inverse = np.unique(lengths << 8 | segment_kinds, return_inverse=True)
    formatted = np.array([f"{key & 0xFF:c}{key >> 8}" for key in keys.tolist()], object)

    line_breaks = np.flatnonzero(text_bytes[segment_starts] == ord("\n"))
    lines = Spans(np.append(0, line_breaks + 1), np.append(line_breaks, len(segment_starts)))
    is_token = ~np.isin(segment_kinds, (_KINDS["whitespace"], _KINDS["comment"]))
    has_token = lines.count(is_token) > 0
    token_segments = np.flatnonzero(is_token)
    first_tokens = token_segments[token_segments.searchsorted(lines.start[has_token])]
    depths = np.zeros(len(lines), np.intp)
    depths[has_token] = _count_enclosing_blocks(tree, source_map, segment_starts[first_tokens])
    return HighlightedSources(
        text=text,
        source_offsets=source_map.offsets,
        line_offsets=segment_starts[line_breaks].searchsorted(source_map.offsets),
        segments=formatted[inverse].tolist(),
        line_segments=list(lines),
        line_depths=depths.tolist(),
    )


def _classify_tokens(tokens: Tokens) -> NDArray[np.uint8]:
    """Return the letter in `_KINDS` of each token."""
    is_word = tokens.token_type == WORD
    is_keyword = np.isin(tokens.digest, hash_words(tokens.tree.grammar.keywords))
    kinds = np.where(is_word, _KINDS["identifier"], _KINDS["operator"]).astype(np.uint8)
    kinds[is_word & is_keyword] = _KINDS["keyword"]
    kinds[is_word & is_digit(tokens.first_byte)] = _KINDS["number"]
    kinds[(tokens.token_type == STRING) | tokens.match_words("\" ' `")] = _KINDS["string"]
    if len(tokens):
        functions = find_functions(tokens.tree, tokens.is_statement)
        bindings = resolve_bindings(tokens, functions)
        kinds[bindings.variables] = _KINDS["variable"]
        kinds[bindings.tokens[~bindings.is_top_level]] = _KINDS["local"]
        fragments = find_fragments(tokens, functions, is_import=np.zeros(len(tokens), bool))
        kinds[find_self_references(tokens, fragments, bindings)] -= ord("a") - ord("A")
    return kinds


def _split_segments(tokens: Tokens, comments: Spans) -> tuple[Indices, NDArray[np.uint8]]:
    """Return the byte offset and the kind of each segment. A line break is a segment too."""
    text = np.frombuffer(tokens.source_map.text, np.uint8)
    byte_kinds = np.full(len(text), _KINDS["whitespace"], np.uint8)
    byte_kinds[comments.to_mask(len(text))] = _KINDS["comment"]
    token_spans = Spans(tokens.start[~tokens.is_marker], tokens.stops)  # markers have no text
    byte_kinds[concatenate_ranges(token_spans.start, token_spans.lengths)] = np.repeat(
        _classify_tokens(tokens)[~tokens.is_marker], token_spans.lengths
    )
    is_line_break = text == ord("\n")
    is_start = mark_run_starts(byte_kinds) | is_line_break
    is_start[1:] |= is_line_break[:-1]
    is_start[token_spans.start] = True
    starts = np.flatnonzero(is_start)
    return starts, byte_kinds[starts]


def _count_enclosing_blocks(tree: Tree, source_map: SourceMap, offsets: Indices) -> Indices:
    """Return the number of blocks around each byte in `offsets`. A block excludes its braces."""
    text = np.frombuffer(source_map.text, np.uint8)
    block_nodes = tree.find_nodes(tree.grammar.language.blocks)
    blocks = source_map.map_spans(tree.get_byte_spans(block_nodes))
    is_braced = text.take(blocks.start, mode="clip") == ord("{")
    opened_counts, closed_counts = (
        np.searchsorted(np.sort(boundaries), offsets, side="right")
        for boundaries in (blocks.start + is_braced, blocks.stop - is_braced)
    )
    return opened_counts - closed_counts


def _redact_comments(source_map: SourceMap, comments: Spans) -> bytes:
    """Return the text with dots for `comments`, and for the comments in embedded markup."""
    markup_comments = [
        match.span()
        for start, stop in Spans.from_offsets(source_map.offsets)
        for match in _MARKUP_COMMENT.finditer(source_map.text, start, stop)
    ]
    text = np.frombuffer(source_map.text, np.uint8)
    is_comment = comments.to_mask(len(text)) | Spans.from_pairs(markup_comments).to_mask(len(text))
    return np.where(is_comment & (text > ord(" ")), ord("."), text).astype(np.uint8).tobytes()


def _decode_bytes(text: bytes) -> str:
    """Decode parsed text, and restore the no-break spaces that the parser replaced."""
    return text.replace(NO_BREAK_SPACE, "\xa0".encode()).decode(errors="replace")
