"""Scope analysis on the tree: which leaves name parameters, locals and the functions themselves.

`find_local_names` decides what the network sees as `<name>`. `bindings.py` resolves scopes a second
time, on tokens and more precisely, for clone detection. The two are separate on purpose: the
weights of stored models depend on the exact result here, so it must not follow improvements there.
"""

import re
from typing import NamedTuple

import numpy as np

from astvec.syntax.functions import Functions
from astvec.syntax.tree import Tree
from astvec.utils.arrays import Indices, Mask, Spans

SELF_NAMES = ("self", "this", "$this", "cls", "Self")
_MEMBER_ACCESS_OPERATORS = (".", "?.", "&.", "::")


class Declarations(NamedTuple):
    """The declarations of parameters and variables, without those of fields."""

    names: Indices  # the leaves
    scopes: Indices  # the scope node of each; a root for a top-level variable


def find_scope_nodes(tree: Tree) -> Mask:
    """Return which nodes open a scope."""
    language = tree.grammar.language
    return tree.match_kinds(f"{language.callables} {language.classes} {language.scopes}")


def find_variable_names(tree: Tree) -> Mask:
    """Return which leaves name a variable, as those in `a.name` and `f(name=1)` do not."""
    language = tree.grammar.language
    is_excluded = tree.match_kinds(language.non_variables)
    is_excluded[1:] |= tree.match_tokens(
        *_MEMBER_ACCESS_OPERATORS, *language.method_operator.split()
    )[:-1]
    pairs = tree.find_nodes(language.key_value_pairs)
    pairs = pairs[tree.end[pairs] > pairs + 2]
    pairs = pairs[tree.end[pairs + 1] < tree.end[pairs]]  # with several children
    keys = pairs + 1 + tree.has_kind(language.wrappers, pairs + 1)
    is_excluded[keys[keys + 1 == tree.end[pairs + 1]]] = True  # if the key is a single leaf
    is_variable = tree.match_kinds(language.variables)
    if language.variable_arguments:
        arguments = tree.find_nodes(language.variable_arguments)
        arguments = arguments[
            tree.match_texts(language.variable_command_pattern, tree.parent[arguments])
        ]
        is_variable[arguments] = tree.match_texts(rb"\w+(?![^\s;&|<>)])", arguments)
    return is_variable & tree.is_word & ~is_excluded


def find_declarations(tree: Tree, is_variable: Mask, is_scope: Mask) -> Declarations:
    """Return the leaves in `is_variable` that declare a variable, with their scopes."""
    language = tree.grammar.language
    names = (
        np.flatnonzero(is_variable)
        if language.has_implicit_declarations
        else _find_bound_names(tree, is_variable)
    )
    if language.non_local_pattern:
        match_non_local = re.compile(language.non_local_pattern).match
        _, first_indices, inverse = np.unique(
            tree.hash_nodes(names), return_index=True, return_inverse=True
        )
        distinct_names = names[first_indices].tolist()
        is_local = [not match_non_local(tree.get_text(name)) for name in distinct_names]
        names = names[np.array(is_local, bool)[inverse]]
    scopes = tree.find_nearest_ancestors(is_scope, names)
    is_field = tree.has_kind(language.classes, scopes)
    return Declarations(names[~is_field], scopes[~is_field])


def find_visibility_starts(tree: Tree, names: Indices, scopes: Indices) -> Indices:
    """Return the node from which each of the declared `names` is visible in its scope."""
    is_boundary = tree.match_kinds(tree.grammar.language.late_binders)
    is_boundary[scopes] = True
    boundaries = tree.find_nearest_ancestors(is_boundary, names)
    return np.where(boundaries == scopes, scopes, tree.end[boundaries])


def find_local_names(
    tree: Tree, is_variable: Mask, functions: Functions, whole_files: bool
) -> Mask:
    """Return which leaves the network sees as `<name>`.

    With `whole_files`, top-level variables and functions are local too. Otherwise they are not
    masked inside a function, so that the function has the same vector in any file.
    """
    language = tree.grammar.language
    texts, text_ids = tree.leaf_texts
    variables = np.flatnonzero(is_variable)
    is_scope = find_scope_nodes(tree)
    declared_names, scopes = find_declarations(tree, is_variable, is_scope)
    if language.global_declarations and not whole_files:
        global_names = variables[tree.match_parent_kinds(language.global_declarations)[variables]]
        global_scopes = tree.find_nearest_ancestors(is_scope, global_names)
        is_global = np.isin(
            scopes * len(texts) + text_ids[declared_names],
            global_scopes * len(texts) + text_ids[global_names],
        )
        declared_names, scopes = declared_names[~is_global], scopes[~is_global]
    in_function = tree.mask_subtrees(functions.nodes)

    def match_local_uses(uses: Indices, names: Indices, scopes: Indices, starts: Indices) -> Mask:
        """Return which `uses` refer to one of `names`, visible from `starts` to its scope's end."""
        is_visible = _match_uses(tree, uses, names, Spans(starts, _find_scope_ends(tree, scopes)))
        if whole_files:
            return is_visible
        is_inner = in_function[scopes]
        inner_ranges = Spans(starts[is_inner], tree.end[scopes[is_inner]])
        return _match_uses(tree, uses, names[is_inner], inner_ranges) | (
            is_visible & ~in_function[uses]
        )

    variable_uses = function_uses = variables
    if language.has_function_namespace:
        is_call = match_called_names(tree, variables)
        variable_uses, function_uses = variables[~is_call], variables[is_call]
    is_local = np.zeros(len(tree), bool)
    is_local[variable_uses] = match_local_uses(
        variable_uses, declared_names, scopes, find_visibility_starts(tree, declared_names, scopes)
    )

    # A function's name is visible in the function, and in the scope around it.
    has_name = functions.name_nodes >= 0
    function_names, function_nodes = functions.name_nodes[has_name], functions.nodes[has_name]
    scopes = np.concatenate(
        [function_nodes, tree.find_nearest_ancestors(is_scope, tree.parent[function_nodes])]
    )
    function_uses = np.concatenate([function_uses, _find_self_calls(tree)])
    is_local[function_uses] |= match_local_uses(
        function_uses, np.tile(function_names, 2), scopes, starts=scopes
    )
    is_local[declared_names] = is_local[function_names] = True
    return is_local


def match_called_names(tree: Tree, names: Indices) -> Mask:
    """Return which of the leaves `names` are callees, as those before an argument list are."""
    language = tree.grammar.language
    is_called = tree.has_kind(language.argument_lists, np.minimum(names + 1, len(tree) - 1))
    return is_called | tree.match_kinds(language.callees)[names]


def _find_self_calls(tree: Tree) -> Indices:
    """Return the names in `self.name(...)`, which may be recursive calls of a method."""
    texts, text_ids = tree.leaf_texts
    operators = ".", "->", "::", *tree.grammar.language.method_operator.split()
    names = np.flatnonzero(tree.grammar.get_token_table(*operators)[tree.kind[:-2]]) + 1
    names = names[match_called_names(tree, names) & (text_ids[names] >= 0)]
    receivers = names - 2
    is_self_text = np.array([text in SELF_NAMES for text in texts] + [False])
    is_self_keyword = tree.grammar.get_token_table(*SELF_NAMES)[tree.kind[receivers]]
    return names[is_self_text[text_ids[receivers]] | is_self_keyword]


def _find_bound_names(tree: Tree, is_variable: Mask) -> Indices:
    """Return the variables that are the target of a binder, directly or inside patterns."""
    language = tree.grammar.language
    binders, patterns = language.binders, language.binding_patterns
    is_candidate = tree.match_parent_kinds(f"{binders} {patterns}")
    nodes = np.flatnonzero(is_candidate & (is_variable | tree.match_kinds(patterns)))
    is_target, is_in_pattern = np.zeros((2, len(tree)), bool)
    is_target[nodes] = tree.is_in_field(binders, nodes)
    is_in_pattern[nodes] = tree.is_in_field(patterns, nodes)
    names = nodes[is_variable[nodes]]
    conditional = names[tree.has_kind(language.conditional_binders, tree.parent[names])]
    is_target[conditional] &= tree.match_texts(language.binding_condition_pattern, conditional)
    return names[is_target[tree.find_nearest_ancestors(is_target | ~is_in_pattern, names)]]


def _find_scope_ends(tree: Tree, scopes: Indices) -> Indices:
    """Return where `scopes` end. A root's scope includes the other parse units of its source."""
    source_ends = tree.source_offsets[np.searchsorted(tree.source_offsets, scopes, side="right")]
    return np.where(tree.depth[scopes] == 0, source_ends, tree.end[scopes])


def _match_uses(tree: Tree, uses: Indices, names: Indices, node_ranges: Spans) -> Mask:
    """Return which `uses` lie in the node range of one of `names` that has the same text."""
    _, text_ids = tree.leaf_texts
    # Each text gets its own interval of keys, so one stabbing query serves all texts.
    use_keys, key_offsets = text_ids[uses] * len(tree) + uses, text_ids[names] * len(tree)
    starts, stops = key_offsets + node_ranges.start, key_offsets + node_ranges.stop
    order = np.argsort(starts)
    max_stops = np.concatenate([[0], np.maximum.accumulate(stops[order])])
    return use_keys < max_stops[np.searchsorted(starts[order], use_keys, side="right")]
