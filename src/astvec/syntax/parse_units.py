"""Parsing one text with tree-sitter, within limits of time and size."""

import threading
import time
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

from tree_sitter import Node, Parser

from astvec.errors import SourceError
from astvec.languages.grammar import Grammar

MAX_NODE_COUNT = 3_000_000

# The processor time for one parse grows with the source's size. Ordinary code needs under a
# hundredth of it, while pathological code can allocate 150 MB a second.
MAX_TIMEOUT_SECONDS = 10
_BASE_TIMEOUT_SECONDS = 0.5
_TIMEOUT_SECONDS_PER_BYTE = 2e-5
_CLOCK_INTERVAL_SECONDS = 0.01  # reading the processor clock is a system call


class NodeArrays(NamedTuple):
    """The nodes of one tree-sitter tree, in preorder."""

    kind: array[int]
    start: array[int]  # in bytes
    stop: array[int]
    subtree_size: array[int]


@dataclass(frozen=True)
class ParseUnit:
    """A text that was parsed on its own: a source, or a function or cell cut out of one."""

    input_text: bytes  # after repairs, but before rewrites and without a class around it
    text: bytes  # after rewrites and repairs
    root: Node
    error_byte_count: int  # 0 for a clean parse
    first_line: int = 1  # in the source
    removed_lines: tuple[int, ...] = ()  # the indices of the lines that error recovery blanked

    @cached_property
    def nodes(self) -> NodeArrays:
        """The nodes of the subtree of `root`."""
        return _collect_nodes(self.root)


def parse_unit(input_text: bytes, grammar: Grammar) -> ParseUnit:
    """Parse `input_text` after its language's rewrites. Raise `SourceError` beyond a limit."""
    text = input_text
    for rewrite in grammar.language.rewrites:
        text = rewrite(text)
    root = _parse_within_limits(text, _get_parser(grammar, threading.get_ident()))
    return ParseUnit(input_text, text, root, _count_error_bytes(root))


def parse_excerpt(text: bytes, grammar: Grammar, first_line: int = 1) -> ParseUnit:
    """Parse `text`, which starts at `first_line` of its source and may be a class body."""
    unit = retry_as_class_body(text, grammar, parse_unit(text, grammar))
    return replace(unit, first_line=first_line)


@lru_cache(maxsize=64)
def _get_parser(grammar: Grammar, thread_id: int) -> Parser:
    """Return the thread's parser. Creating one costs a tenth of a short source's parse."""
    return Parser(grammar.tree_sitter_language)


def _parse_within_limits(text: bytes, parser: Parser) -> Node:
    timeout = min(
        MAX_TIMEOUT_SECONDS, _BASE_TIMEOUT_SECONDS + _TIMEOUT_SECONDS_PER_BYTE * len(text)
    )
    parser.reset()  # or it would resume a parse that timed out
    try:
        # tree-sitter reports progress only when it reads through a callback.
        root = parser.parse(
            lambda offset, _: text[offset : offset + 16384],
            progress_callback=_create_timeout_check(timeout),
        ).root_node
    except ValueError:
        raise SourceError(f"not parsed within the limit of {timeout:.1f} seconds") from None
    if root.descendant_count > MAX_NODE_COUNT:
        raise SourceError(f"more than the limit of {MAX_NODE_COUNT:,} syntax nodes")
    return root


def _create_timeout_check(timeout: float) -> Callable[[int, bool], bool]:
    """Return a progress callback that is true after about `timeout` seconds of processor time."""
    next_check = time.monotonic() + min(timeout, _CLOCK_INTERVAL_SECONDS)
    deadline: float | None = None

    def is_expired(_offset: int, _has_error: bool) -> bool:
        nonlocal next_check, deadline
        if time.monotonic() < next_check:
            return False
        next_check, now = time.monotonic() + _CLOCK_INTERVAL_SECONDS, time.thread_time()
        if deadline is None:
            deadline = now + timeout
        return now > deadline

    return is_expired


def iterate_errors(root: Node) -> Iterator[Node]:
    """Yield the outermost error nodes and the missing tokens under `root`, in source order."""
    stack = [root] if root.has_error else []
    while stack:
        node = stack.pop()
        broken = [] if node.is_error else [child for child in node.children if child.has_error]
        stack += reversed(broken)
        if not broken:
            yield node


def _count_error_bytes(root: Node) -> int:
    """Return the number of bytes under error nodes, plus one per error or missing token."""
    return sum(
        1 + (node.end_byte - node.start_byte) * node.is_error for node in iterate_errors(root)
    )


def retry_as_class_body(text: bytes, grammar: Grammar, unit: ParseUnit) -> ParseUnit:
    """Return `text` parsed as a class body if that halves the errors of `unit`, or else `unit`."""
    class_bodies = grammar.language.class_bodies
    if not unit.error_byte_count or not class_bodies:
        return unit
    wrapped = parse_unit(b"class W { " + text + b"}\n", grammar)
    body = wrapped.root.descendant_for_byte_range(wrapped.text.index(b"{"), len(wrapped.text) - 1)
    if (
        2 * wrapped.error_byte_count < unit.error_byte_count
        and body
        and grammar.has_kind(class_bodies, body)
    ):
        return replace(wrapped, input_text=text, root=body)
    return unit


def _collect_nodes(root: Node) -> NodeArrays:
    """Traverse the subtree of `root`. This is the only Python loop over every node.

    `goto_descendant` would be slightly faster, but is quadratic in a long run of comments.
    """
    kinds, starts, stops, sizes = [], [], [], []
    cursor = root.walk()
    for _ in range(root.descendant_count):
        node = cursor.node
        kinds.append(node.kind_id)  # type: ignore[union-attr]
        starts.append(node.start_byte)  # type: ignore[union-attr]
        stops.append(node.end_byte)  # type: ignore[union-attr]
        sizes.append(size := node.descendant_count)  # type: ignore[union-attr]
        if size > 1:
            cursor.goto_first_child()
        else:
            while not cursor.goto_next_sibling() and cursor.goto_parent():
                pass
    # Converting through `array` is faster than giving NumPy a list.
    return NodeArrays(*(array("I", column) for column in (kinds, starts, stops, sizes)))
