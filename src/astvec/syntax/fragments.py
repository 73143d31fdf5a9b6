"""Fragments, the units of clone detection: functions, closures, types, macros, scripts, files."""

from dataclasses import dataclass
from enum import IntEnum
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from astvec.syntax.fragment_names import (
    derive_closure_name,
    derive_macro_block_name,
    derive_type_name,
)
from astvec.syntax.functions import MAX_NESTING_DEPTH, Functions
from astvec.syntax.tokens import Tokens
from astvec.syntax.tree import Tree
from astvec.utils.arrays import Indices, Mask, Spans

TOP_LEVEL = "<top level>"  # the name of a script
WHOLE_FILE = "<file>"
BRANCH_KEYWORDS = (
    "if", "for", "foreach", "while", "loop", "switch", "match", "when", "unless", "until"
)  # fmt: skip

# For closures, types and files, counting punctuation. Smaller ones would never be reported.
_MIN_TOKEN_COUNT = 24
# Top-level code with less than this is configuration or data.
_MIN_SCRIPT_STATEMENT_COUNT = 3
_MIN_SCRIPT_OPERATION_COUNT = 2
_MAX_PARAMETER_COUNT = 255  # the count is stored in a byte


class FragmentKind(IntEnum):
    """The kind of a fragment. Among fragments with the same tokens, the highest value wins."""

    FILE = 0  # from the end of its leading imports
    SCRIPT = 1  # executable statements outside functions
    TYPE = 2  # a class, a struct, an interface, a module and the like
    MACRO = 3
    CLOSURE = 4
    FUNCTION = 5


class _Fragment(NamedTuple):
    kind: FragmentKind
    first_node: int
    last_node: int  # the same, unless the fragment has several subtrees
    name: str
    name_node: int = -1


@dataclass(frozen=True, eq=False)
class Fragments:
    """The fragments of a tree's sources in the order of their tokens, the outer ones first."""

    kind: Indices
    tokens: Spans
    nodes: Spans
    names: list[str]
    name_nodes: Indices  # -1 where the name is not a leaf of the fragment

    def __len__(self) -> int:
        return len(self.kind)


def find_fragments(tokens: Tokens, functions: Functions, is_import: Mask) -> Fragments:
    """Return the fragments of all kinds. `is_import` has an entry per token."""
    tree = tokens.tree
    parts = [
        *_convert_functions(tree, functions),
        *_find_closures(tokens, functions),
        *_find_macro_blocks(tree),
        *_find_types_and_macros(tokens),
        *_find_scripts(tokens, functions, is_import),
    ]
    rows = [(part.kind, part.first_node, part.last_node, part.name_node) for part in parts]
    kinds, first_nodes, last_nodes, name_nodes = np.array(rows, np.intp).reshape(-1, 4).T

    file_spans, source_indices = _find_files(tokens, is_import)
    spans = Spans.concatenate(tokens.get_node_spans(first_nodes, last_nodes), file_spans)
    nodes = Spans.concatenate(
        Spans(first_nodes, tree.end[last_nodes]),
        Spans.from_offsets(tree.source_offsets).take(source_indices),
    )
    kinds = np.append(kinds, np.full(len(file_spans), FragmentKind.FILE))
    name_nodes = np.append(name_nodes, np.full(len(file_spans), -1))
    names = [part.name for part in parts] + [WHOLE_FILE] * len(file_spans)

    order = np.lexsort((kinds, -spans.stop, spans.start))
    order = order[spans.stop[order] > spans.start[order]]
    closed_counts = np.searchsorted(np.sort(spans.stop[order]), spans.start[order], side="right")
    depths = np.arange(len(order)) - closed_counts
    order = order[(depths < MAX_NESTING_DEPTH) | (kinds[order] == FragmentKind.FUNCTION)]
    return Fragments(
        kind=kinds[order],
        tokens=spans.take(order),
        nodes=nodes.take(order),
        names=[names[index] for index in order.tolist()],
        name_nodes=name_nodes[order],
    )


def count_parameters(tokens: Tokens, fragments: Fragments) -> Indices:
    """Return the length of each fragment's first parameter list after its name, without `self`."""
    tree = tokens.tree
    language = tree.grammar.language
    if language.unlisted_parameters:
        owners = tree.parent[tree.find_nodes(language.unlisted_parameters)]
        counts = np.bincount(owners, minlength=len(tree) + 1)
        return np.minimum(counts[fragments.nodes.start], _MAX_PARAMETER_COUNT)
    lists = tree.find_nodes(language.parameter_lists)
    if not len(lists):
        return np.zeros(len(fragments), np.intp)
    parameters = np.flatnonzero(tree.match_parent_kinds(language.parameter_lists) & tree.is_named)
    is_self = tokens.match_words("self cls void", tokens.find_first_tokens(parameters))
    parameters = parameters[~(is_self | tree.has_kind(language.self_parameters, parameters))]
    counts = np.bincount(np.searchsorted(lists, tree.parent[parameters]), minlength=len(lists))
    list_indices = np.searchsorted(lists, np.maximum(fragments.name_nodes, fragments.nodes.start))
    list_indices = np.minimum(list_indices, len(lists) - 1)
    first_lists = lists[list_indices]
    has_list = (first_lists >= fragments.nodes.start) & (first_lists < fragments.nodes.stop)
    return np.where(has_list, np.minimum(counts[list_indices], _MAX_PARAMETER_COUNT), 0)


def _convert_functions(tree: Tree, functions: Functions) -> list[_Fragment]:
    macro_declarators = tree.grammar.language.macro_declarators
    fragments = []
    for node, name, name_node in zip(
        functions.nodes.tolist(), functions.names, functions.name_nodes.tolist(), strict=True
    ):
        # `TEST(Suite, Name) { ... }` parses as a function that is named after its macro.
        if name.isupper() and name_node == node + 2 and tree.has_kind(macro_declarators, node + 1):
            name, name_node = derive_macro_block_name(tree, node, tree.get_children(node)[-1]), -1
        fragments.append(_Fragment(FragmentKind.FUNCTION, node, node, name, name_node))
    return fragments


def _remove_small_nodes(tokens: Tokens, nodes: Indices) -> list[int]:
    return nodes[tokens.get_node_spans(nodes).lengths >= _MIN_TOKEN_COUNT].tolist()


def _find_closures(tokens: Tokens, functions: Functions) -> list[_Fragment]:
    """Return the anonymous functions of several lines. One line is only part of an expression."""
    tree = tokens.tree
    language = tree.grammar.language
    is_closure = tree.match_kinds(f"{language.lambdas} {language.closures}")
    # Scala's `{ item => ... }` is one closure, though it parses as a lambda in a block.
    closures = np.flatnonzero(is_closure)
    parents = tree.parent[closures]
    is_closure[closures[is_closure[parents] & tree.has_kind(language.blocks, parents)]] = False
    is_closure[functions.nodes] = is_closure[functions.bound_lambdas] = False
    fragments = []
    for closure in _remove_small_nodes(tokens, np.flatnonzero(is_closure)):
        if tree.text.find(b"\n", tree.start[closure], tree.stop[closure]) >= 0:
            is_member_body = tree.has_kind(language.expression_bodies, closure)
            node = int(tree.parent[closure]) if is_member_body else closure
            name = derive_closure_name(tree, closure)
            fragments.append(_Fragment(FragmentKind.CLOSURE, node, node, name))
    return fragments


def _find_macro_blocks(tree: Tree) -> list[_Fragment]:
    """Return each `TEST_CASE("title") { ... }`, which parses as a call and then a block."""
    language = tree.grammar.language
    if not language.macro_blocks:
        return []
    calls = tree.find_nodes(language.expression_statements)
    calls = calls[tree.end[calls] < len(tree)]
    blocks = tree.end[calls]
    lacks_semicolon = tree.start[blocks - 1] == tree.stop[blocks - 1]  # a missing token is empty
    is_macro = lacks_semicolon & tree.has_kind(language.macro_blocks, blocks)
    is_macro &= tree.parent[blocks] == tree.parent[calls]
    return [
        _Fragment(FragmentKind.CLOSURE, call, block, derive_macro_block_name(tree, call, block))
        for call, block in zip(calls[is_macro].tolist(), blocks[is_macro].tolist(), strict=True)
    ]


def _find_types_and_macros(tokens: Tokens) -> list[_Fragment]:
    tree = tokens.tree
    language = tree.grammar.language
    fragments = []
    for kind, selector in (
        (FragmentKind.TYPE, language.types),
        (FragmentKind.MACRO, language.macros),
    ):
        for node in _remove_small_nodes(tokens, tree.find_nodes(selector)):
            name_node, name = derive_type_name(tree, node)
            fragments.append(_Fragment(kind, node, node, name, name_node))
    return fragments


def _find_scripts(tokens: Tokens, functions: Functions, is_import: Mask) -> list[_Fragment]:
    """Return the runs of executable top-level statements between imports and definitions."""
    tree = tokens.tree
    language = tree.grammar.language
    nodes = np.flatnonzero((tree.depth == 1) & tree.is_named)
    subtrees = tree.get_subtree_spans(nodes)
    is_definition = tree.match_kinds(f"{language.types} {language.directives}")
    is_definition[functions.nodes] = True
    is_script = (subtrees.count(is_definition) == 0) & ~is_import[tokens.find_first_tokens(nodes)]
    is_script &= ~tree.has_kind(language.script_boundaries, nodes)
    is_operation = tree.match_kinds(f"{language.argument_lists} {language.operations}")
    is_operation |= tree.match_tokens(*BRANCH_KEYWORDS)
    # A run ends at any other top-level node, and at the end of its parse unit.
    run_ids = np.where(is_script, np.cumsum(~is_script) * len(tree) + tree.parent[nodes], -1)
    rows = zip(
        run_ids.tolist(),
        nodes.tolist(),
        subtrees.count(is_operation).tolist(),
        subtrees.count(tokens.is_statement & ~tree.match_kinds(language.blocks)).tolist(),
        strict=True,
    )
    fragments = []
    for run_id, run in groupby(rows, itemgetter(0)):
        _, run_nodes, operation_counts, statement_counts = zip(*run, strict=True)
        if (
            run_id >= 0
            and sum(operation_counts) >= _MIN_SCRIPT_OPERATION_COUNT
            and sum(statement_counts) >= _MIN_SCRIPT_STATEMENT_COUNT
        ):
            fragments.append(_Fragment(FragmentKind.SCRIPT, run_nodes[0], run_nodes[-1], TOP_LEVEL))
    return fragments


def _find_files(tokens: Tokens, is_import: Mask) -> tuple[Spans, Indices]:
    """Return the tokens after the leading imports of each large enough source, and its index."""
    tree = tokens.tree
    source_spans = tokens.get_source_spans()
    is_namespace = tree.match_kinds(tree.grammar.language.file_namespaces)
    statements = np.flatnonzero(tokens.is_statement & ~is_namespace)
    first_tokens = np.sort(tokens.find_first_tokens(statements))
    first_tokens = np.append(first_tokens[~is_import[first_tokens]], len(tokens))
    starts = first_tokens[np.searchsorted(first_tokens, source_spans.start)]
    source_indices = np.flatnonzero(source_spans.stop - starts >= _MIN_TOKEN_COUNT)
    return Spans(starts, source_spans.stop).take(source_indices), source_indices
