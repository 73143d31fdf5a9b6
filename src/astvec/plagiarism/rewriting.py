"""Rewrites of a sequence of leaves that give equivalent expressions one spelling."""

import numpy as np

from astvec.syntax.tree import Tree
from astvec.utils.arrays import Indices, Mask, Spans, concatenate_ranges

_ARITHMETIC_OPERATORS = ("+", "-", "*", "/", "%")
_EQUALITY_OPERATORS = ("==", "!=", "===", "!==")
_MAX_TARGET_LENGTH = 3  # leaves, as in `a[i][j]`


def mark_repeated_targets(tree: Tree, leaves: Indices, label_ids: Indices) -> Mask:
    """Mark the `= a` of each `a = a + b` among `leaves`, so that the rest equals `a += b`."""
    is_arithmetic = np.append(tree.match_tokens(*_ARITHMETIC_OPERATORS)[leaves], False)
    signs = np.flatnonzero(tree.match_tokens("=")[leaves])
    lengths = signs - np.searchsorted(leaves, tree.parent[leaves[signs]])
    is_match = is_arithmetic[np.minimum(signs + lengths + 1, len(leaves))]
    is_match &= (lengths > 0) & (lengths <= _MAX_TARGET_LENGTH)
    signs, lengths = signs[is_match], lengths[is_match]
    for offset in range(_MAX_TARGET_LENGTH):
        position = np.minimum(offset, lengths - 1)
        is_match = label_ids[signs - lengths + position] == label_ids[signs + 1 + position]
        signs, lengths = signs[is_match], lengths[is_match]
    return Spans(signs, signs + lengths + 1).to_mask(len(leaves))


def mark_counter_updates(tree: Tree, leaves: Indices, is_one: Mask, is_statement: Mask) -> Mask:
    """Mark each `i++`, `--i` and `i += 1` among `leaves` that is not part of a larger expression.

    Another form of a loop moves these. `is_one` says which leaves are the number 1, and the leaves
    of `mark_repeated_targets` must have been removed.
    """
    updates = tree.parent[tree.match_tokens("++", "--", "+=", "-=", "=")]
    starts, stops = np.searchsorted(leaves, [updates, tree.end[updates]])
    is_short = np.isin(stops - starts, (2, 3))
    updates, starts, stops = updates[is_short], starts[is_short], stops[is_short]
    is_unary = Spans(starts, stops).count(tree.match_tokens("++", "--")[leaves]) > 0
    is_additive = tree.match_tokens("+=", "-=", "+", "-")[leaves[starts + 1]]
    is_update = np.where(stops - starts == 2, is_unary, is_additive & is_one[stops - 1])
    is_update &= is_statement[updates] | is_statement[tree.parent[updates]]
    return Spans(starts[is_update], stops[is_update]).to_mask(len(leaves))


def order_comparisons(tree: Tree, leaves: Indices, is_variable: Mask) -> Indices:
    """Return the permutation of `leaves` that gives mirrored comparisons the same order.

    `a > b` gets the order of `b < a`. An equality starts with its longer operand or, if they have
    the same length, with the one that starts with a variable, so `0 == a` becomes `a == 0`.
    """
    is_greater = tree.match_tokens(">", ">=")[leaves]
    signs = np.flatnonzero(is_greater | tree.match_tokens(*_EQUALITY_OPERATORS)[leaves])
    parents = tree.parent[leaves[signs]]
    starts, stops = np.searchsorted(leaves, [parents, tree.end[parents]])
    # The closing bracket of type arguments has no right operand, and `a > b > c` has two signs.
    is_binary = (stops > signs + 1) & (np.bincount(parents)[parents] == 1)
    signs, starts, stops = signs[is_binary], starts[is_binary], stops[is_binary]
    left_lengths, right_lengths = signs - starts, stops - signs - 1
    is_mirrored = is_greater[signs] | (
        2 * left_lengths + is_variable[starts] < 2 * right_lengths + is_variable[signs + 1]
    )
    positions = np.arange(len(leaves))
    for firsts, lengths, shifts in (
        (starts, left_lengths, right_lengths + 1),
        (signs, np.ones_like(signs), right_lengths - left_lengths),
        (signs + 1, right_lengths, -left_lengths - 1),
    ):
        moved = concatenate_ranges(firsts, lengths)
        np.add.at(positions, moved, np.repeat(shifts * is_mirrored, lengths))
    return np.argsort(positions, kind="stable")
