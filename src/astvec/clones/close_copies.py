"""The rule that keeps a long copy from being minor, even if the classifier doubts its worth.

Without it, the location of a copy or a small edit could get it past the gate.
"""

import numpy as np

from astvec.clones.context import CloneInstance, get_token_spans
from astvec.clones.fragments import is_data_table
from astvec.features.subtokens import split_subtokens
from astvec.index.tables import BRANCH, EXCLUDED_FROM_SIZE, LITERAL, Index
from astvec.matching.alignment import compute_opcodes
from astvec.matching.near_miss import NearMissScorer
from astvec.syntax.fragments import FragmentKind
from astvec.utils.arrays import Indices, Mask, Spans, compute_offsets, concatenate_ranges

_MIN_LINE_COUNT = 10  # in lines of logic
_MIN_LOGIC_FRAGMENT_LINE_COUNT = 5  # a shorter function is an accessor or a wrapper
_MAX_EDIT_COUNT = 3


def mark_close_copies(
    index: Index,
    scorer: NearMissScorer,
    left: list[CloneInstance],
    right: list[CloneInstance],
    is_plausible: Mask,
) -> Mask:
    """Return which pairs are long and unedited, or long, lightly edited and `is_plausible`.

    The score of a pair is `right[i].score`.
    """
    rows = index.lines.find_row_spans(get_token_spans(left + right))
    line_counts = np.maximum(*np.split(_count_logic_lines(index, rows), 2))
    is_close = np.zeros(len(left), bool)
    for i in np.flatnonzero(line_counts >= _MIN_LINE_COUNT).tolist():
        is_close[i] = (
            right[i].score == 1
            or (
                is_plausible[i]
                and not _are_mirrored(index, left[i], right[i])
                and _count_edits(scorer, left[i], right[i]) <= _MAX_EDIT_COUNT
            )
        ) and not _is_data(index, left[i])
    return is_close


def _count_logic_lines(index: Index, rows: Spans) -> Indices:
    """Return how many lines of logic each span of `rows` has, inside nontrivial functions.

    A line counts twice after a gap, because readers count a blank line or a comment too, but not
    every line of a long docstring.
    """
    fragments, line_count = index.fragments, len(index.lines)
    is_executable = ~fragments.has_kind(FragmentKind.FILE, FragmentKind.TYPE)
    lines = index.lines.find_row_spans(fragments.tokens.take(is_executable))
    lines = lines.take(lines.lengths >= _MIN_LOGIC_FRAGMENT_LINE_COUNT)
    is_in_body = Spans(lines.start + 1, lines.stop).to_mask(line_count)
    positions = concatenate_ranges(rows.start, rows.lengths)
    follows_gap = index.lines.number[positions] - index.lines.number[positions - 1] > 1
    weights = lines.to_mask(line_count)[positions].astype(np.intp)
    weights += is_in_body[positions] & follows_gap
    return Spans.from_offsets(compute_offsets(rows.lengths)).sum(weights)


def _is_data(index: Index, instance: CloneInstance) -> bool:
    flags = index.tokens.flags[instance.start : instance.stop]
    flags = flags[(flags & EXCLUDED_FROM_SIZE) == 0]
    literal_ratio = np.count_nonzero(flags & LITERAL) / max(len(flags), 1)
    return bool(is_data_table(np.array(literal_ratio), np.array((flags & BRANCH).any())))


def _count_edits(scorer: NearMissScorer, left: CloneInstance, right: CloneInstance) -> int:
    """Return the number of distinct edits between two whole fragments."""
    left_tokens = scorer.token_strings[left.fragment_id]
    right_tokens = scorer.token_strings[right.fragment_id]
    opcodes = compute_opcodes(left_tokens, right_tokens, allow_substitutions=True)
    edits = {
        (left_tokens[left_start:left_stop], right_tokens[right_start:right_stop])
        for tag, left_start, left_stop, right_start, right_stop in opcodes
        if tag != "equal"
    }
    return len(edits)


def _are_mirrored(index: Index, left: CloneInstance, right: CloneInstance) -> bool:
    """Return whether two fragments of one file are named like `firstIndex` and `lastIndex`."""
    left_words = set(split_subtokens(index.names[left.fragment_id]))
    right_words = set(split_subtokens(index.names[right.fragment_id]))
    differ_in_one_word = len(left_words) == len(right_words) > 1 == len(left_words - right_words)
    return left.file_index == right.file_index and differ_in_one_word
