"""Error recovery: finding the functions in and around syntax that a grammar does not know.

tree-sitter's own recovery can lose everything after an error. Indentation still shows where the
functions are, so it tells which ones a tree lacks. Nothing here runs for a source that parses.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice

from tree_sitter import Node

from astvec.errors import SourceError
from astvec.languages.grammar import Grammar
from astvec.syntax.layout import FunctionExtent, find_functions_by_layout
from astvec.syntax.parse_units import ParseUnit, iterate_errors, parse_excerpt

# Nested functions are parsed again up to this multiple of a text's size, which bounds the time.
_MAX_REPARSE_FACTOR = 8
# The search for unparsable lines parses at most this many bytes, so a large file has none.
_LINE_SEARCH_BYTES = 48 << 10
# An error can move on to the next function when one is cut out, so extraction is repeated.
_MAX_EXTRACTION_ROUNDS = 3
# The lines that are tried for each removal. The cause of an error is among the first few.
_MAX_SUSPECT_COUNT = 12


def isolate_broken_functions(grammar: Grammar, whole: ParseUnit) -> list[ParseUnit]:
    """Cut out the functions whose errors spread past their ends, and parse each on its own.

    Return the remainder and those functions, or only `whole` if that removes no errors.
    """
    lines = whole.input_text.split(b"\n")
    broken_units = []
    byte_budget = _MAX_REPARSE_FACTOR * len(whole.input_text)
    for first, last, indent in find_functions_by_layout(whole.input_text, grammar.language):
        node = whole.root.descendant_for_point_range((first, indent), (last, indent + 1))
        if not node or not node.has_error:
            continue
        if grammar.has_kind(grammar.language.callables, node) and node.end_point.row == last:
            continue
        function_text = b"\n".join(lines[first : last + 1]) + b"\n"
        byte_budget -= len(function_text)
        if byte_budget < 0:
            break
        unit = parse_excerpt(function_text, grammar, whole.first_line + first)
        if unit.error_byte_count:
            broken_units.append(unit)
            lines[first : last + 1] = [b""] * (last + 1 - first)
    if broken_units:
        remainder = parse_excerpt(b"\n".join(lines), grammar, whole.first_line)
        if remainder.error_byte_count < whole.error_byte_count:
            return [remainder, *broken_units]
    return [whole]


def recover_functions(grammar: Grammar, unit: ParseUnit) -> list[ParseUnit]:
    """Return units that hold the functions that the errors of `unit` hide or distort.

    First the lines that cause the errors are blanked, which also restores classes and scripts.
    Any function that is still damaged is then parsed on its own.
    """
    if not unit.error_byte_count:
        return [unit]
    extracted: list[ParseUnit] = []
    with suppress(SourceError):  # an attempt that exceeds a limit must not cost the source
        unit = _remove_unparsable_lines(grammar, unit)
        for _ in range(_MAX_EXTRACTION_ROUNDS):
            unit, *function_units = _extract_damaged_functions(grammar, unit)
            if not function_units:
                break
            extracted += function_units
    return [unit, *extracted]


def find_unparsed_lines(unit: ParseUnit) -> set[int]:
    """Return the source's line numbers of the code in `unit` that fits no rule of the grammar."""
    line_indices = {*unit.removed_lines}
    if unit.error_byte_count:
        lines = unit.input_text.split(b"\n")
        for index in _iterate_error_lines(unit.root):
            line_indices.update(_find_preceding_code_lines(lines, index, count=1))
    return {unit.first_line + index for index in line_indices}


def _iterate_error_lines(root: Node) -> Iterator[int]:
    """Yield the indices of the lines with a missing token, or with one outside any construct."""
    stack = [root]
    while stack:
        node = stack.pop()
        if node.is_error and node.child_count:
            stack += reversed(node.children)
        elif node.is_missing:
            if node.type != ";":  # nothing is lost without it, and C's macros often lack it
                yield node.start_point.row
        elif node.has_error and not node.is_error:
            broken = [child for child in node.children if child.has_error]
            stack += reversed(broken)
            if not broken:  # a hidden token is missing
                yield node.end_point.row
        elif node.is_error or not (node.child_count or node.is_extra):
            yield from range(node.start_point.row, node.end_point.row + 1)


def _find_preceding_code_lines(lines: list[bytes], index: int, count: int) -> list[int]:
    """Return the indices of the last `count` nonblank lines up to `index`, the nearest first."""
    indices = range(min(index, len(lines) - 1), -1, -1)
    return [*islice((line_index for line_index in indices if lines[line_index].strip()), count)]


def _find_damaged_functions(grammar: Grammar, unit: ParseUnit) -> list[FunctionExtent]:
    """Return the functions by layout that the tree of `unit` lacks, or gives another extent."""
    if not unit.error_byte_count:
        return []
    extents = find_functions_by_layout(unit.input_text, grammar.language)
    return [extent for extent in extents if not _is_intact(grammar, unit, extent)]


def _is_intact(grammar: Grammar, unit: ParseUnit, extent: FunctionExtent) -> bool:
    """Return whether `extent` has a node in `unit` that confines its errors, if it has any."""
    first, last, indent = extent
    node = unit.root.descendant_for_point_range((first, indent), (last, indent + 1))
    if node and first == last and not node.is_extra:  # only the first token was looked up
        node = node.parent
    if not node or node.is_error or (node == unit.root and node.has_error):
        return False
    starts_earlier = node.start_point.row < first
    if starts_earlier and _shares_line_with_error(node):
        return False
    if not node.has_error:  # a function, or else the text of a comment or a string
        return True
    # Annotations and a return type may precede the header's line, but then it must be valid.
    has_valid_header = next(iterate_errors(node)).start_point.row > first
    is_definition = grammar.has_kind(grammar.language.functions, node)
    if starts_earlier:
        return is_definition and has_valid_header and node.end_point.row == last
    return (is_definition or has_valid_header) and node.end_point.row == last


def _shares_line_with_error(node: Node) -> bool:
    """Return whether an error precedes `node` on its first line."""
    if node.parent and node.parent.is_error:
        return not node.child_count
    previous = node.prev_sibling
    return bool(previous and previous.has_error and previous.end_point.row == node.start_point.row)


def _remove_unparsable_lines(grammar: Grammar, unit: ParseUnit) -> ParseUnit:
    """Repeatedly blank the suspect line that causes the most errors, as long as that helps."""
    attempt_budget = _LINE_SEARCH_BYTES // (len(unit.input_text) + 1)
    while unit.error_byte_count and attempt_budget:
        lines = unit.input_text.split(b"\n")
        improved = unit
        suspects = _iterate_suspect_lines(grammar, unit, lines)
        for index in islice(suspects, min(attempt_budget, _MAX_SUSPECT_COUNT)):
            attempt_budget -= 1
            text = b"\n".join([*lines[:index], b"", *lines[index + 1 :]])
            attempt = parse_excerpt(text, grammar, unit.first_line)
            attempt = replace(attempt, removed_lines=(*unit.removed_lines, index))
            if attempt.error_byte_count < improved.error_byte_count and _is_improvement(
                grammar, attempt, unit
            ):
                improved = attempt
                if not attempt.error_byte_count:
                    break
        if improved is unit:
            break
        unit = improved
    return unit


def _is_improvement(grammar: Grammar, attempt: ParseUnit, unit: ParseUnit) -> bool:
    """Return whether `attempt` has more functions than `unit`, or no error and no lost function."""
    # The statements of a damaged function may parse as functions, which spoils the count.
    if not attempt.error_byte_count and _find_damaged_functions(grammar, unit):
        return True
    table = grammar.get_kind_table(grammar.language.callables)
    new_count, old_count = (
        int(table.take(parsed.nodes.kind, mode="clip").sum()) for parsed in (attempt, unit)
    )
    return new_count > old_count or (new_count == old_count and not attempt.error_byte_count)


def _iterate_suspect_lines(grammar: Grammar, unit: ParseUnit, lines: list[bytes]) -> Iterator[int]:
    """Yield the line before the first damaged function, then each error's line and the one before.

    The other lines of damaged functions come last. A function's first and last lines are never
    suspects, nor is any line of an intact function.
    """
    seen: set[int] = set()
    damaged = _find_damaged_functions(grammar, unit)
    damaged_lines = {*range(first, last + 1) for first, last, _ in damaged}
    for first, last, indent in find_functions_by_layout(unit.input_text, grammar.language):
        seen.add(first)
        seen.update(index for index in range(first, last + 1) if index not in damaged_lines)
        if not lines[last][: indent + 1].isspace():
            seen.add(last)
    error_indices = _iterate_error_lines(unit.root)
    if grammar.language.absorbs_extra_braces:
        yield from (last + 1 for _, last, _ in damaged if lines[last + 1].strip() == b"}")
    first_headers = [extent.first_index for extent in sorted(damaged)[:1]]
    for error_index in chain(first_headers, error_indices, sorted(damaged_lines)):
        nonblank = _find_preceding_code_lines(lines, error_index, count=2)
        yield from (index for index in nonblank if index not in seen)
        seen.update(nonblank)


def _extract_damaged_functions(grammar: Grammar, whole: ParseUnit) -> list[ParseUnit]:
    """Return the remainder of `whole`, and each damaged function that is intact on its own."""
    lines = whole.input_text.split(b"\n")
    units = []
    byte_budget = _MAX_REPARSE_FACTOR * len(whole.input_text)
    next_index = 0
    for first, last, indent in sorted(_find_damaged_functions(grammar, whole)):
        if first < next_index:  # it was extracted with the function around it
            continue
        text = b"\n".join(lines[first : last + 1]) + b"\n"
        byte_budget -= len(text)
        if byte_budget < 0:
            break
        unit = parse_excerpt(text, grammar, whole.first_line + first)
        unit = _remove_unparsable_lines(grammar, unit)
        if _is_intact(grammar, unit, FunctionExtent(0, last - first, indent)):
            units.append(unit)
            lines[first : last + 1] = [b""] * (last + 1 - first)
            next_index = last + 1
    if not units:
        return [whole]
    remainder = parse_excerpt(b"\n".join(lines), grammar, whole.first_line)
    if remainder.error_byte_count > whole.error_byte_count:  # the layout was misleading
        return [whole]
    return [replace(remainder, removed_lines=whole.removed_lines), *units]
