"""The tokens whose duplication is not reported.

These are boilerplate (imports, decorators, type annotations and stubs), and the code that an
`astvec: ignore` comment covers.
"""

import re
from collections.abc import Iterator

import numpy as np

from astvec.syntax.fragments import FragmentKind, Fragments
from astvec.syntax.tokens import Tokens
from astvec.utils.arrays import Indices, Mask, Spans

_NOT_IMPLEMENTED_NAMES = (
    "NotImplementedError NotImplementedException UnsupportedOperationException "
    "BadMethodCallException todo unimplemented TODO"
)
_MAX_STUB_TOKEN_COUNT = 8  # in a body, without punctuation: enough for `throw new Error("...")`
# An import guard may hold two statements per import, such as `yaml = None`, and this many more.
_MAX_EXTRA_GUARD_STATEMENT_COUNT = 3

_IGNORE_DIRECTIVE = re.compile(rb"\bastvec: ?ignore(?:-(file|start|end))?(?![\w-])")
_ACCEPT_DIRECTIVE = re.compile(rb"\bastvec: ?accept()(?![\w-])")
# A line that may lie between a directive and its fragment: a comment, decorator or template header.
_PREAMBLE_LINE = re.compile(rb"[ \t]*(?:#|//|--|/?\*|@|\[|template\b)[^\n]*\n")


def find_imports(tokens: Tokens, in_functions: Mask) -> Spans:
    """Return the tokens of imports outside functions, of their guards and of namespace headers."""
    tree = tokens.tree
    language = tree.grammar.language
    nodes = np.concatenate(
        [tree.find_nodes(language.imports), _find_import_calls(tokens), _find_export_lists(tokens)]
    )
    # An `#include` under `#if` is no statement, and the `#if` may hold a whole header file.
    is_import_root = (
        tokens.is_statement
        | tree.match_kinds(language.import_bindings)
        | tree.match_parent_kinds(language.preprocessor_branches)
    )
    nodes = tree.find_nearest_ancestors(is_import_root, nodes[~in_functions[nodes]])
    reexports = tree.find_nodes(language.reexports)
    reexports = reexports[~tree.grammar.get_token_table("default", "=")[tree.kind[reexports - 1]]]
    nodes = np.concatenate([nodes, tree.parent[reexports]])
    is_import = np.zeros(len(tree), bool)
    is_import[nodes[tree.depth[nodes] > 0]] = True

    # All of `const a = require("a"), b = require("b")` is an import.
    declarators = nodes[tree.has_kind(language.variable_declarators, nodes)]
    declarations = tree.get_subtree_spans(tree.parent[declarators])
    declarator_counts = declarations.count(tree.match_kinds(language.variable_declarators))
    is_import[declarations.start[declarations.count(is_import) == declarator_counts]] = True
    is_import[_find_import_guards(tokens, is_import, in_functions)] = True

    namespace_names = tree.find_nodes(language.namespace_names)
    headers = tokens.get_node_spans(tree.parent[namespace_names], namespace_names)
    return Spans.concatenate(
        tokens.get_node_spans(np.flatnonzero(is_import)),
        Spans(headers.start, np.minimum(headers.stop + 1, len(tokens))),  # with the `;`
    )


def _find_import_calls(tokens: Tokens) -> Indices:
    """Return the calls such as `require(...)` that start a statement or an assigned value."""
    language = tokens.tree.grammar.language
    if not language.import_functions:
        return np.zeros(0, np.intp)
    calls = tokens.tree.find_nodes(language.import_calls)
    callees = tokens.find_first_tokens(calls)
    is_import = tokens.match_words(language.import_functions, callees)
    calls, callees = calls[is_import], callees[is_import]
    starts_statement = tokens.is_marker[callees - 1] | np.isin(callees, tokens.offsets)
    starts_statement |= tokens.is_statement[calls]  # Lua has no markers
    return calls[starts_statement | tokens.match_words("= :", callees - 1)]


def _find_export_lists(tokens: Tokens) -> Indices:
    """Return the statements that assign or extend a list such as `__all__`."""
    language = tokens.tree.grammar.language
    if not language.export_lists:
        return np.zeros(0, np.intp)
    statements = tokens.tree.find_nodes(language.expression_statements)
    first_tokens = tokens.find_first_tokens(statements)
    return statements[tokens.match_words(language.export_lists, first_tokens)]


def _find_import_guards(tokens: Tokens, is_import: Mask, in_functions: Mask) -> Indices:
    """Return the nodes such as `if` and `try` that hold imports, little else and no definition."""
    tree = tokens.tree
    language = tree.grammar.language
    guards = tree.get_subtree_spans(tree.find_nodes(language.import_guards))
    import_counts = guards.count(is_import)
    guards, import_counts = guards.take(import_counts > 0), import_counts[import_counts > 0]
    is_compound = tree.match_kinds(f"{language.import_guards} {language.blocks} {language.clauses}")
    statement_counts = guards.count(tokens.is_statement & ~is_compound)
    is_small = statement_counts <= 2 * import_counts + _MAX_EXTRA_GUARD_STATEMENT_COUNT
    is_definition = in_functions | tree.match_kinds(f"{language.types} {language.macros}")
    return guards.start[is_small & (guards.count(is_definition) == 0)]


def find_decorators(tokens: Tokens) -> Spans:
    """Return the tokens of decorators, attributes and Java's annotations."""
    return tokens.get_node_spans(tokens.tree.find_nodes(tokens.tree.grammar.language.decorators))


def find_type_annotations(tokens: Tokens) -> Spans:
    """Return the tokens of type annotations, with the `:` or `->` before them."""
    spans = tokens.get_node_spans(
        tokens.tree.find_nodes(tokens.tree.grammar.language.type_annotations)
    )
    spans = spans.take(spans.stop > spans.start)
    return Spans(spans.start - tokens.match_words(": ->", spans.start - 1), spans.stop)


def find_stubs(tokens: Tokens) -> Spans:
    """Return the tokens of functions whose body is missing, empty or a placeholder."""
    tree = tokens.tree
    language = tree.grammar.language
    is_function = tree.match_kinds(language.functions)
    bodies = tree.find_nodes(f"{language.blocks} {language.bodies}")
    bodies = bodies[is_function[tree.parent[bodies]]]
    spans = tokens.get_node_spans(bodies)
    is_content = ~tokens.is_punctuation
    sizes = spans.count(is_content)
    is_short = sizes <= _MAX_STUB_TOKEN_COUNT
    bodies, spans, sizes = bodies[is_short], spans.take(is_short), sizes[is_short]
    content = np.flatnonzero(spans.to_mask(len(tokens)) & is_content)

    def count_in_bodies(words: str) -> Indices:
        matches = content[tokens.match_words(words, content)]
        return np.searchsorted(matches, spans.stop) - np.searchsorted(matches, spans.start)

    is_empty = count_in_bodies("pass ...") == sizes
    is_stub = np.zeros(len(tree), bool)
    is_stub[tree.parent[bodies[is_empty | (count_in_bodies(_NOT_IMPLEMENTED_NAMES) > 0)]]] = True
    is_stub[tree.parent[tree.find_nodes(language.constructor_initializers)]] = False
    is_stub |= tree.match_kinds(language.signatures)
    # The methods that an interface declares are its content, so only those of a class are stubs.
    if language.abstract_method_parents:
        is_abstract = is_function & tree.match_parent_kinds(language.abstract_method_parents)
        is_abstract[tree.parent[tree.find_nodes(language.bodies)]] = False
        is_stub |= is_abstract
    return tokens.get_node_spans(np.flatnonzero(is_stub))


def find_ignored_tokens(tokens: Tokens, fragments: Fragments) -> Spans:
    """Return the tokens that `astvec: ignore` comments cover."""
    return _find_covered_tokens(tokens, fragments, _IGNORE_DIRECTIVE)


def find_accepted_tokens(tokens: Tokens, fragments: Fragments) -> Spans:
    """Return the tokens of the deliberate copies that `astvec: accept` comments mark."""
    return _find_covered_tokens(tokens, fragments, _ACCEPT_DIRECTIVE)


def _find_covered_tokens(tokens: Tokens, fragments: Fragments, pattern: re.Pattern[bytes]) -> Spans:
    """Return the tokens that the directives `pattern` cover. Its group 1 is a directive's scope."""
    text = tokens.source_map.text
    directives = list(pattern.finditer(text)) if b"astvec:" in text else []
    if not directives:
        return Spans.from_pairs([])
    in_comment = tokens.comments.to_mask(len(text))
    directives = [directive for directive in directives if in_comment[directive.start()]]
    return tokens.map_byte_spans(
        Spans.from_pairs(list(_iterate_covered_bytes(tokens, fragments, directives)))
    )


def _iterate_covered_bytes(
    tokens: Tokens, fragments: Fragments, directives: list[re.Match[bytes]]
) -> Iterator[tuple[int, int]]:
    """Yield the span that each directive covers. An unclosed region ends with its source."""
    text, offsets = tokens.source_map.text, tokens.source_map.offsets
    fragment_bytes = Spans(
        tokens.start[fragments.tokens.start], tokens.start[fragments.tokens.stop - 1] + 1
    )
    region_ends = np.array(
        [directive.start() for directive in directives if directive[1] == b"end"] + [offsets[-1]]
    )
    for directive in directives:
        position = directive.start()
        source_index = np.searchsorted(offsets, position, side="right") - 1
        if directive[1] == b"file":
            yield offsets[source_index], offsets[source_index + 1]
        elif directive[1] == b"start":
            region_end = region_ends[np.searchsorted(region_ends, position)]
            yield position, min(region_end, offsets[source_index + 1])
        elif not directive[1]:
            yield from fragment_bytes.take(
                _find_covered_fragment(text, position, fragment_bytes, fragments.kind)
            )


def _find_covered_fragment(text: bytes, position: int, spans: Spans, kinds: Indices) -> Indices:
    """Return the index, if any, of the fragment that the directive at byte `position` covers.

    That is the one that starts on its line or right below, or else the innermost one around it,
    preferably a function. `spans` are the fragments' bytes.
    """
    is_candidate = kinds != FragmentKind.FILE
    directive_line_start = line_start = text.rfind(b"\n", 0, position) + 1
    while line_start < len(text):
        line_stop = text.index(b"\n", line_start) + 1
        starts_on_line = (spans.start >= line_start) & (spans.start < line_stop)
        if len(following := np.flatnonzero(is_candidate & starts_on_line)):
            return following[:1]
        if not _PREAMBLE_LINE.match(text, line_start):
            break
        line_start = line_stop
    enclosing = np.flatnonzero(
        is_candidate & (spans.start <= position) & (spans.stop > directive_line_start)
    )
    functions = enclosing[kinds[enclosing] == FragmentKind.FUNCTION]
    return functions[-1:] if len(functions) else enclosing[-1:]
