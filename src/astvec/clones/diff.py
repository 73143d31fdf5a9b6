"""A token-level diff, which finds the lines in which a near-miss differs from another instance.

Consistently renamed names are inferred first. Then equal lines are paired, then similar lines, and
last the runs of tokens that a different line break separated from their line. The HTML report's
`diff.js` implements the same steps for any two members, and a test compares the two.

Code is a string with one character per token, which RapidFuzz compares fastest.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise

import numpy as np
from rapidfuzz.distance import LCSseq

from astvec.clones.context import CloneInstance, get_token_spans
from astvec.clones.schema import LineRanges
from astvec.index.tables import (
    ANY_NAME,
    EXCLUDED_FROM_SIZE,
    LOCAL,
    Index,
    TokenRole,
    to_token_codes,
)
from astvec.languages.registry import LANGUAGES
from astvec.matching.alignment import find_matching_blocks
from astvec.utils.arrays import Indices, Mask, concatenate_ranges, mark_run_starts
from astvec.utils.hashing import hash_byte_strings, hash_words

# A shorter line, such as `} else {`, is too common to show which lines belong together.
_MIN_ANCHOR_LENGTH = 4
# A shorter run of tokens in unrelated lines, such as `);`, matches by chance.
_MIN_RUN_LENGTH = 3
# The Dice coefficient at which two lines, or the uses of two names, are more equal than not.
_MIN_SIMILARITY = 0.5
# Bounds the quadratic search for similar lines between two equal ones.
_MAX_LINE_PAIR_COUNT = 100_000

_NAME_FLAG = 0x10000  # set in the character of a name that a copy may change
_MASKED_NAME = re.compile(chr(ANY_NAME))
_PARENTHESIS, _COMMA, _COLON, _STATEMENT_MARKER, _END_MARKER = to_token_codes(
    hash_words("( , : <statement> <end>")
).tolist()
# The roles of a function's name where it is declared, and where it resolves to that declaration.
_DECLARED_ROLES = (
    TokenRole.OTHER,
    TokenRole.FILE_FUNCTION,
    TokenRole.FILE_CONSTANT,
    TokenRole.FILE_VARIABLE,
)

type LineDiff = tuple[LineRanges, LineRanges]
type _Run = tuple[int, int, int]  # the left start, the right start and the length
type _Edit = tuple[slice, slice]  # the left and the right range, of which one may be empty


@dataclass(slots=True)
class _Code:
    """The tokens of an instance."""

    text: str
    line_offsets: list[int]  # into `text`, followed by its length
    line_numbers: list[int]  # as a location has them, so by cell in a notebook
    depths: list[int]  # of each line; empty unless indentation is significant
    names: set[str]  # the tokens that a copy may rename
    lines: list[str] = field(init=False)

    def __post_init__(self) -> None:
        self.lines = [self.text[start:stop] for start, stop in pairwise(self.line_offsets)]

    def replace_text(self, text: str) -> _Code:
        """Return this code with `text`, which differs only in names."""
        if text == self.text:
            return self
        return _Code(text, self.line_offsets, self.line_numbers, self.depths, self.names)

    def get_range(self, lines: slice) -> slice:
        """Return the range of the tokens in `lines`."""
        return slice(self.line_offsets[lines.start], self.line_offsets[lines.stop])

    def get_line_numbers(self, tokens: slice) -> list[int]:
        """Return the numbers of the lines of `tokens`, ignoring a comma that starts the range."""
        start, stop, offsets = tokens.start, tokens.stop, self.line_offsets
        if start == stop:
            return []
        # Appending an item to a list adds a comma to the previous line, which did not change.
        start += stop - start > 1 and self.text[start] == chr(_COMMA)
        return self.line_numbers[bisect_right(offsets, start) - 1 : bisect_left(offsets, stop)]


def find_differing_lines(
    index: Index, pairs: list[tuple[CloneInstance, CloneInstance]]
) -> list[LineDiff]:
    """Return the differing lines of each pair of a near-miss and its group's first instance.

    A line differs if it has an unmatched token, or if its indentation puts it in another block.
    """
    instances = list(dict.fromkeys(chain.from_iterable(pairs)))
    codes = dict(zip(instances, _extract_code(index, instances), strict=True))
    # The first instance is on the left, as in the HTML report, because ties are broken by side.
    diffs = (_diff_code(codes[first], codes[instance]) for instance, first in pairs)
    return [(_merge_lines(lines), _merge_lines(first_lines)) for first_lines, lines in diffs]


def _merge_lines(lines: set[int]) -> LineRanges:
    """Return `lines` as ranges of consecutive lines."""
    ranges: LineRanges = []
    for line in sorted(lines):
        if ranges and ranges[-1][1] == line - 1:
            ranges[-1][1] = line
        else:
            ranges.append([line, line])
    return ranges


def _extract_code(index: Index, instances: list[CloneInstance]) -> Iterator[_Code]:
    """Yield the code of each instance, without the markers of statements and blocks."""
    if not instances:
        return
    spans = get_token_spans(instances)
    tokens = concatenate_ranges(spans.start, spans.lengths)
    instance_indices = np.repeat(np.arange(len(instances)), spans.lengths)
    codes = index.tokens.code[tokens]
    is_name = _mask_renamable_names(index, instances, tokens, instance_indices)
    # A code has 16 bits, so a name may have that of a marker. Its flags tell it apart.
    is_punctuation = (index.tokens.flags[tokens] & EXCLUDED_FROM_SIZE) != 0
    is_statement = is_punctuation & (codes == _STATEMENT_MARKER)
    is_end = is_punctuation & (codes == _END_MARKER)
    depths = np.cumsum((is_statement & (np.roll(codes, 1) == _COLON)).astype(np.intp) - is_end)

    kept = np.flatnonzero(~is_statement & ~is_end)
    characters = (codes + is_name * np.uint32(_NAME_FLAG))[kept].astype("<u4")
    name_positions = np.flatnonzero(is_name[kept])
    text, names = (str(part.data, "utf-32-le") for part in (characters, characters[name_positions]))
    is_line_start = np.zeros(len(index.tokens), bool)
    is_line_start[index.lines.start] = True
    line_ids, instance_indices = np.cumsum(is_line_start[tokens])[kept], instance_indices[kept]
    line_starts = np.flatnonzero(mark_run_starts(line_ids) | mark_run_starts(instance_indices))
    line_bounds = instance_indices[line_starts].searchsorted(np.arange(len(instances) + 1))
    offsets = [*line_starts.tolist(), len(text)]
    name_offsets = name_positions.searchsorted(offsets).tolist()
    line_numbers = index.lines.find_line_numbers(tokens[kept[line_starts]]).tolist()
    line_depths = depths[kept[line_starts]].tolist()
    for instance, (first, last) in zip(instances, pairwise(line_bounds.tolist()), strict=True):
        file = index.files[instance.file_index]
        numbers = line_numbers[first:last]
        if file.cell_start_lines:
            shift = file.locate("", numbers[0], numbers[0]).start_line - numbers[0]
            numbers = [number + shift for number in numbers]
        instance_text = text[offsets[first] : offsets[last]]
        yield _Code(
            text=instance_text,
            line_offsets=[offset - offsets[first] for offset in offsets[first : last + 1]],
            line_numbers=numbers,
            depths=line_depths[first:last] if LANGUAGES[file.language].indented_blocks else [],
            names=set(names[name_offsets[first] : name_offsets[last]]),
        )


def _mask_renamable_names(
    index: Index, instances: list[CloneInstance], tokens: Indices, instance_indices: Indices
) -> Mask:
    """Return which `tokens` are local names, or declare or call the function that they are in."""
    names = [index.names[instance.fragment_id].encode(errors="replace") for instance in instances]
    languages = [LANGUAGES[index.files[instance.file_index].language] for instance in instances]
    has_implicit_self = np.array([language.has_overloading for language in languages])
    codes, roles = index.tokens.code[tokens], index.tokens.role[tokens]
    is_on_self = (roles == TokenRole.SELF_MEMBER) | (
        (roles == TokenRole.FREE_NAME) & has_implicit_self[instance_indices]
    )
    is_called = np.zeros(len(codes), bool)
    is_called[:-1] = (codes[1:] == _PARENTHESIS) & (instance_indices[1:] == instance_indices[:-1])
    is_function_name = (codes == to_token_codes(hash_byte_strings(names))[instance_indices]) & (
        np.isin(roles, _DECLARED_ROLES) | (is_on_self & is_called)
    )
    is_name: Mask = is_function_name | ((index.tokens.flags[tokens] & LOCAL) != 0)
    return is_name


def _diff_code(left: _Code, right: _Code) -> tuple[set[int], set[int]]:
    """Return the differing lines of both sides."""
    left, right = _resolve_names(left, right)
    edits = list(_find_token_edits(left, right))
    left_lines: set[int] = set()
    right_lines: set[int] = set()
    for left_edit, right_edit in edits:
        left_lines.update(left.get_line_numbers(left_edit))
        right_lines.update(right.get_line_numbers(right_edit))
    if left.depths and right.depths:
        for left_index, right_index in _find_moved_lines(left, right, edits):
            left_lines.add(left.line_numbers[left_index])
            right_lines.add(right.line_numbers[right_index])
    return left_lines, right_lines


def _resolve_names(left: _Code, right: _Code) -> tuple[_Code, _Code]:
    """Return both sides, in which a renamed name equals its counterpart and no other token."""
    shared_tokens = set("".join(set(left.lines).intersection(right.lines)))
    renamings = _infer_renamings(left, right, shared_tokens)
    # A name of both sides keeps its flag, unless one side renames it.
    unchanged = (left.names & right.names).difference(*renamings.items())

    def replace_names(code: _Code, replacements: dict[str, str]) -> _Code:
        text = code.text
        for name in code.names - unchanged:
            text = text.replace(name, replacements.get(name) or chr(ord(name) - _NAME_FLAG))
        return code.replace_text(text)

    symbols = [chr(2 * _NAME_FLAG + index) for index in range(len(renamings))]
    return (
        replace_names(left, dict(zip(renamings, symbols, strict=True))),
        replace_names(right, dict(zip(renamings.values(), symbols, strict=True))),
    )


def _infer_renamings(left: _Code, right: _Code, shared_tokens: set[str]) -> dict[str, str]:
    """Return the right name that replaces each left name in most of their uses.

    A name is not renamed if it is in `shared_tokens`, or if any use is aligned with itself.
    """
    left_names, right_names = left.names - shared_tokens, right.names - shared_tokens
    if not (left_names and right_names):
        return {}
    left_masked, right_masked = left.text, right.text
    for name in left_names | right_names:
        left_masked = left_masked.replace(name, chr(ANY_NAME))
        right_masked = right_masked.replace(name, chr(ANY_NAME))
    counts = Counter(
        (left.text[match.start()], right.text[match.start() - left_start + right_start])
        for left_start, right_start, length in find_matching_blocks(left_masked, right_masked)
        for match in _MASKED_NAME.finditer(left_masked, left_start, left_start + length)
    )
    unchanged = {left_name for left_name, right_name in counts if left_name == right_name}
    left_names, right_names = left_names - unchanged, right_names - unchanged
    renamings = {}
    for (left_name, right_name), count in counts.most_common():
        if left_name in left_names and right_name in right_names:
            use_count = left.text.count(left_name) + right.text.count(right_name)
            if 2 * count / use_count > _MIN_SIMILARITY:
                renamings[left_name] = right_name
                left_names.remove(left_name)
                right_names.remove(right_name)
    return renamings


def _find_token_edits(left: _Code, right: _Code) -> Iterator[_Edit]:
    """Yield the ranges of unmatched tokens in order."""
    for left_lines, right_lines in _find_line_edits(left.lines, right.lines):
        left_range, right_range = left.get_range(left_lines), right.get_range(right_lines)
        if left.text[left_range] == right.text[right_range]:  # only line breaks differ
            continue
        if left_lines.start == left_lines.stop or right_lines.start == right_lines.stop:
            yield left_range, right_range
            continue
        runs = [
            (left.line_offsets[left_index] + start, right.line_offsets[right_index] + other, length)
            for left_index, right_index in _pair_similar_lines(left, right, left_lines, right_lines)
            for start, other, length in _find_runs(left.lines[left_index], right.lines[right_index])
        ]
        for left_gap, right_gap in _find_gaps(runs, left_range, right_range):
            long_runs = _find_long_runs(left.text, right.text, left_gap, right_gap)
            yield from _find_gaps(long_runs, left_gap, right_gap)


def _find_line_edits(left_lines: list[str], right_lines: list[str]) -> Iterator[_Edit]:
    """Yield the ranges of lines between the equal lines that are long enough to be anchors."""
    left_indices = [i for i, line in enumerate(left_lines) if len(line) >= _MIN_ANCHOR_LENGTH]
    right_indices = [i for i, line in enumerate(right_lines) if len(line) >= _MIN_ANCHOR_LENGTH]
    anchors = [
        (left_indices[left_start + offset], right_indices[right_start + offset], 1)
        for left_start, right_start, length in find_matching_blocks(
            [left_lines[index] for index in left_indices],
            [right_lines[index] for index in right_indices],
        )
        for offset in range(length)
    ]
    return _find_gaps(anchors, slice(0, len(left_lines)), slice(0, len(right_lines)))


def _pair_similar_lines(
    left: _Code, right: _Code, left_range: slice, right_range: slice
) -> list[tuple[int, int]]:
    """Return ordered pairs of line indices, chosen greedily by similarity times shared tokens."""
    left_lines, right_lines = left.lines[left_range], right.lines[right_range]
    if len(left_lines) * len(right_lines) > _MAX_LINE_PAIR_COUNT:
        return []
    candidates = []
    for left_index, left_line in enumerate(left_lines, left_range.start):
        for right_index, right_line in enumerate(right_lines, right_range.start):
            shared_count = LCSseq.similarity(left_line, right_line)
            similarity = 2 * shared_count / (len(left_line) + len(right_line))
            if similarity >= _MIN_SIMILARITY:
                candidates.append((-similarity * shared_count, left_index, right_index))
    pairs: list[tuple[int, int]] = []
    for _, left_index, right_index in sorted(candidates):
        for other_left, other_right in pairs:
            if (left_index - other_left) * (right_index - other_right) <= 0:
                break
        else:
            pairs.append((left_index, right_index))
    return sorted(pairs)


def _find_runs(left: str, right: str) -> Sequence[_Run]:
    """Return the runs of the longest common subsequence of two texts."""
    if left == right:
        return [(0, 0, len(left))]
    return [] if set(left).isdisjoint(right) else find_matching_blocks(left, right)[:-1]


def _find_long_runs(left: str, right: str, left_gap: slice, right_gap: slice) -> list[_Run]:
    """Return the runs in a gap between matched tokens, but no short one that extends no match."""
    left, right = left[left_gap], right[right_gap]
    return [
        (left_gap.start + left_start, right_gap.start + right_start, length)
        for left_start, right_start, length in _find_runs(left, right)
        if length >= _MIN_RUN_LENGTH
        or left_start == right_start == 0
        or len(left) - left_start == len(right) - right_start == length
    ]


def _find_gaps(runs: list[_Run], left_range: slice, right_range: slice) -> Iterator[_Edit]:
    """Yield the parts of two ranges before, between and after `runs`, unless both are empty."""
    left_stop, right_stop = left_range.start, right_range.start
    for left_start, right_start, length in [*runs, (left_range.stop, right_range.stop, 0)]:
        if left_stop < left_start or right_stop < right_start:
            yield slice(left_stop, left_start), slice(right_stop, right_start)
        left_stop, right_stop = left_start + length, right_start + length


def _find_moved_lines(left: _Code, right: _Code, edits: list[_Edit]) -> list[tuple[int, int]]:
    """Return the lines whose first tokens match, at another relative depth than the first such."""
    right_indices = {offset: index for index, offset in enumerate(right.line_offsets)}
    offsets, pairs = left.line_offsets, []
    start = shift = 0  # of the matched tokens between two edits
    for left_edit, right_edit in [*edits, (slice(offsets[-1], 0), slice(0, 0))]:
        for index in range(bisect_left(offsets, start), bisect_left(offsets, left_edit.start)):
            if offsets[index] + shift in right_indices:
                pairs.append((index, right_indices[offsets[index] + shift]))
        start, shift = left_edit.stop, right_edit.stop - left_edit.stop
    differences = [left.depths[index] - right.depths[other] for index, other in pairs]
    return [pair for pair, value in zip(pairs, differences, strict=True) if value != differences[0]]
