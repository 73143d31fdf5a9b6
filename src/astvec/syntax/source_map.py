"""Mapping positions in the parsed text to positions in the source text.

The two differ where a source was rewritten, wrapped in a class or parsed in several units.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
lazy from rapidfuzz.distance import Indel

from astvec.syntax.parser import to_parser_text
from astvec.syntax.tree import Tree
from astvec.utils.arrays import Indices, Spans, compute_offsets

# Bytes that both texts share: their start in the parsed text, their start in the source text, and
# their length.
type Segment = tuple[int, int, int]

_WORD_OR_BYTE = re.compile(rb"\w+|\W")
_MAX_ALIGNED_LINE_BYTES = 20_000  # aligning a changed line takes quadratic time


@dataclass(frozen=True, eq=False)
class SourceMap:
    """The source text of a tree, and the segments that it shares with the parsed text."""

    text: bytes  # of all sources, concatenated
    offsets: Indices  # [sources + 1] into `text`
    # One entry per segment, in the order of the parsed text:
    parsed_starts: Indices
    source_starts: Indices
    lengths: Indices
    is_identity: bool

    def map_positions(self, positions: Indices) -> Indices:
        """Return the source positions of parsed bytes. Inserted ones map to the insertion point."""
        if self.is_identity:
            return positions
        segments = np.searchsorted(self.parsed_starts, positions, side="right") - 1
        return self._map_within_segments(positions, segments)

    def map_spans(self, spans: Spans) -> Spans:
        """Return the source spans of `spans` of the parsed text."""
        if self.is_identity:
            return spans
        segments = np.maximum(np.searchsorted(self.parsed_starts, spans.stop) - 1, 0)
        start = self.map_positions(spans.start)
        return Spans(start, np.maximum(start, self._map_within_segments(spans.stop, segments)))

    def find_unparsed_spans(self) -> Spans:
        """Return the source bytes that a repair removed, such as an `#else` branch."""
        parsed = Spans(self.source_starts, self.source_starts + self.lengths).merge_overlaps()
        gaps = Spans(parsed.stop, np.append(parsed.start[1:], len(self.text)))
        return gaps.take(gaps.stop > gaps.start)

    def _map_within_segments(self, positions: Indices, segments: Indices) -> Indices:
        return self.source_starts[segments] + np.minimum(
            positions - self.parsed_starts[segments], self.lengths[segments]
        )


def build_source_map(tree: Tree) -> SourceMap:
    """Align the text of each unit of `tree` with that of its source."""
    offsets = compute_offsets(np.array([len(source.text) for source in tree.sources]))
    unit_starts = iter(tree.text_offsets.tolist())
    segments: list[Segment] = []
    is_identity = True
    for source, source_start in zip(tree.sources, offsets.tolist(), strict=False):
        source_text = to_parser_text(source.text)
        if len(source.units) == 1 and source.units[0].text == source_text:
            segments.append((next(unit_starts), source_start, len(source_text)))
            continue
        is_identity = False
        lines = source_text.splitlines(keepends=True)
        line_starts = list(accumulate(map(len, lines), initial=source_start))
        for unit in source.units:
            first_index = unit.first_line - 1
            parsed_lines = unit.text.splitlines(keepends=True)
            source_lines = lines[first_index : first_index + len(parsed_lines)]
            segments += _align_lines(
                parsed_lines, source_lines, next(unit_starts), line_starts[first_index]
            )
    parsed_starts, source_starts, lengths = np.array(segments, np.intp).T
    text = b"".join(source.text for source in tree.sources)
    return SourceMap(text, offsets, parsed_starts, source_starts, lengths, is_identity)


def _align_lines(
    parsed_lines: list[bytes], source_lines: list[bytes], parsed_offset: int, source_offset: int
) -> Iterator[Segment]:
    """Yield the segments of two texts that start at these offsets. Rewrites move no line."""
    run_length = 0  # the bytes of the unchanged lines just before the offsets
    for parsed_line, source_line in zip(parsed_lines, source_lines, strict=False):
        if parsed_line == source_line:
            run_length += len(source_line)
        else:
            yield parsed_offset - run_length, source_offset - run_length, run_length
            run_length = 0
            if parsed_line != b"\n" and len(source_line) <= _MAX_ALIGNED_LINE_BYTES:
                yield from _align_words(parsed_line, source_line, parsed_offset, source_offset)
        parsed_offset += len(parsed_line)
        source_offset += len(source_line)
    yield parsed_offset - run_length, source_offset - run_length, run_length


def _align_words(
    parsed_line: bytes, source_line: bytes, parsed_offset: int, source_offset: int
) -> Iterator[Segment]:
    """Yield the segments of the longest common subsequence of the two lines' words."""
    parsed_words, source_words = map(_WORD_OR_BYTE.findall, (parsed_line, source_line))
    parsed_starts = list(accumulate(map(len, parsed_words), initial=parsed_offset))
    source_starts = list(accumulate(map(len, source_words), initial=source_offset))
    for block in Indel.editops(parsed_words, source_words).as_matching_blocks():
        if block.size:
            length = source_starts[block.b + block.size] - source_starts[block.b]
            yield parsed_starts[block.a], source_starts[block.b], length
