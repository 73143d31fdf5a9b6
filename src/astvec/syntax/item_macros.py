"""Functions in the arguments of macros such as Rust's `cfg_if!`, which parse as bare tokens."""

import re
from collections.abc import Iterator
from dataclasses import replace

from tree_sitter import Node

from astvec.languages.grammar import Grammar
from astvec.syntax.parse_units import ParseUnit, parse_excerpt

# The tokens that may precede `fn` in a function's header.
_QUALIFIER = re.compile(rb'pub|const|async|unsafe|extern|default|"[\w-]*"|\((?:crate|super|in\b).*')


def extract_macro_functions(grammar: Grammar, whole: ParseUnit) -> list[ParseUnit]:
    """Return the remainder of `whole`, and a unit for each function in an item macro of it."""
    language, text = grammar.language, whole.text
    units, remainder_parts, position = [], [], 0
    for macro in _find_item_macros(grammar, whole):
        for first, body in _find_token_functions(grammar, text, macro):
            row, column = first.start_point
            code = text[first.start_byte : body.end_byte]
            unit = parse_excerpt(b" " * column + code + b"\n", grammar, whole.first_line + row)
            if grammar.has_kind(language.functions, unit.root.children[0]):
                units.append(unit)
                remainder_parts += [text[position : first.start_byte], b"\n" * code.count(b"\n")]
                position = body.end_byte
    if not units:
        return [whole]
    remainder_text = b"".join([*remainder_parts, text[position:]])
    remainder = parse_excerpt(remainder_text, grammar, whole.first_line)
    return [replace(remainder, removed_lines=whole.removed_lines), *units]


def _find_item_macros(grammar: Grammar, unit: ParseUnit) -> Iterator[Node]:
    """Yield the arguments of the macro calls outside functions and other macros, in order."""
    language = grammar.language
    enclosing_kinds = f"{language.callables} {language.macros}"
    for match in re.finditer(language.item_macro_pattern, unit.text):
        bracket = unit.root.descendant_for_byte_range(*match.span(1))
        arguments = bracket.parent if bracket else None
        if not arguments or not grammar.has_kind(language.macro_arguments, arguments):
            continue
        ancestor = arguments.parent
        while ancestor and not grammar.has_kind(
            f"{enclosing_kinds} {language.macro_arguments}", ancestor
        ):
            ancestor = ancestor.parent
        if not ancestor:
            yield arguments


def _find_token_functions(
    grammar: Grammar, text: bytes, arguments: Node
) -> list[tuple[Node, Node]]:
    """Return the first token and the body of the outermost functions in `arguments`, in order."""
    functions = []
    groups = [arguments]
    while groups:
        tokens = groups.pop().children
        first = None  # of the header that is being read
        for index, token in enumerate(tokens):
            if token.type == "identifier" and tokens[index - 1].type == "fn":
                first = _find_header_start(text, tokens, index - 1)
            elif token.type == ";":
                first = None
            elif grammar.has_kind(grammar.language.macro_arguments, token):
                if not first:
                    groups.append(token)
                elif token.children[0].type == "{":
                    functions.append((first, token))
                    first = None
    return sorted(functions, key=lambda function: function[0].start_byte)


def _find_header_start(text: bytes, tokens: list[Node], keyword_index: int) -> Node:
    index = keyword_index
    while index and _QUALIFIER.fullmatch(text, *tokens[index - 1].byte_range):
        index -= 1
    return tokens[index]
