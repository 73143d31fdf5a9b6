"""Finding the comment or docstring that documents each function."""

import re

import numpy as np

from astvec.syntax.tree import Tree
from astvec.utils.arrays import Indices, Spans

# What may lie between a comment and its function: decorators, and the start of the function's line.
_GAP_BEFORE_FUNCTION = re.compile(
    rb"[ \t]*\n?(?:[ \t]*(?:@|#\[|\[|template\b|sig\b)[^\n]*\n)*[^\n;{}]*"
)
_MAX_GAP_BYTES = 1000
_GAP_BETWEEN_COMMENTS = re.compile(rb"[ \t]*\n?[ \t]*")


def find_documentation(tree: Tree, functions: Indices, with_doc_nodes: bool = False) -> Spans:
    """Return the bytes of the documentation of each of `functions`; an empty span for none.

    `functions` may be other definitions too. Only `with_doc_nodes` finds the comments whose text is
    a node of its own, as that of Rust's `///` is. Earlier text encoders were trained without them.
    """
    starts = tree.start[functions]
    comment_spans = tree.comments.merge_overlaps() if with_doc_nodes else tree.comments
    comments, docstrings = list(comment_spans), list(tree.docstrings)
    body_starts = _find_body_starts(tree, functions) if docstrings else starts
    unit_starts = tree.text_offsets[np.searchsorted(tree.text_offsets, starts, side="right") - 1]
    previous_comments = np.searchsorted(comment_spans.start, starts) - 1
    next_docstrings = np.searchsorted(tree.docstrings.start, starts)
    rows = np.column_stack([starts, body_starts, unit_starts, previous_comments, next_docstrings])

    spans = []
    for start, body_start, unit_start, comment_index, docstring_index in rows.tolist():
        if docstring_index < len(docstrings) and docstrings[docstring_index][0] <= body_start:
            spans.append(docstrings[docstring_index])
        else:
            spans.append(_find_comment_block(tree.text, comments, comment_index, unit_start, start))
    return Spans.from_pairs(spans)


def _find_body_starts(tree: Tree, functions: Indices) -> Indices:
    """Return the first byte of each function's block, or of the function if it has none."""
    blocks = tree.find_nodes(tree.grammar.language.blocks)
    block_starts = np.full(len(tree), -1)
    block_starts[tree.parent[blocks]] = tree.start[blocks]
    return np.maximum(block_starts[functions], tree.start[functions])


def _find_comment_block(
    text: bytes,
    comments: list[tuple[int, int]],
    last_index: int,
    unit_start: int,
    function_start: int,
) -> tuple[int, int]:
    """Return the span of the adjacent comments up to `last_index`, if they precede the function."""
    empty_span = function_start, function_start
    if last_index < 0 or comments[last_index][0] < unit_start:
        return empty_span
    stop = comments[last_index][1]
    is_near = function_start - stop <= _MAX_GAP_BYTES
    if not is_near or not _GAP_BEFORE_FUNCTION.fullmatch(text, stop, function_start):
        return empty_span
    index = last_index
    while (
        index
        and comments[index - 1][0] >= unit_start
        and _GAP_BETWEEN_COMMENTS.fullmatch(text, comments[index - 1][1], comments[index][0])
    ):
        index -= 1
    line_start = max(unit_start, text.rfind(b"\n", unit_start, comments[index][0]) + 1)
    preceding_code = text[line_start : comments[index][0]].strip()
    if preceding_code and not preceding_code.endswith((b"{", b"<?php")):
        index += 1  # a trailing comment belongs to the code on its line
    return (comments[index][0], stop) if index <= last_index else empty_span
