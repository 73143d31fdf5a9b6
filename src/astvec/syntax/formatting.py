"""The tokens that a formatter may add or remove without changing what the code does."""

import numpy as np

from astvec.syntax.tree import Tree
from astvec.utils.arrays import Indices, Mask, Spans


def find_optional_tokens(tree: Tree, is_statement: Mask) -> Spans:
    """Return the bytes of trailing commas and of redundant semicolons, brackets and prefixes."""
    language = tree.grammar.language
    leaves = [_find_trailing_commas(tree)]
    if language.has_significant_newlines:
        leaves += [_find_final_semicolons(tree, is_statement), _find_redundant_parentheses(tree)]
    if language.optional_token_parents:
        leaves.append(
            np.flatnonzero(
                tree.match_parent_kinds(language.optional_token_parents) & ~tree.is_named
            )
        )
    braced = tree.find_nodes(language.braced_variables)
    braced = braced[tree.end[braced] == braced + 4]  # `${`, the name and `}`
    string_starts = tree.start[tree.find_nodes(language.string_openers)]
    prefixes = string_starts[np.frombuffer(tree.text, np.uint8)[string_starts] == ord("u")]
    single_bytes = np.concatenate([prefixes, tree.stop[braced + 1] - 1, tree.stop[braced] - 1])
    return Spans.concatenate(
        tree.get_byte_spans(np.concatenate(leaves)), Spans(single_bytes, single_bytes + 1)
    )


def _find_trailing_commas(tree: Tree) -> Indices:
    """Return the commas before a closing bracket, except in `[a,,]` and in the tuple `(a,)`."""
    grammar = tree.grammar
    commas = np.flatnonzero(tree.match_tokens(",")[:-1])
    trailing = commas[grammar.get_token_table(")", "]", "}")[tree.kind[commas + 1]]]
    trailing = trailing[tree.parent[trailing + 1] == tree.parent[trailing]]
    trailing = trailing[~grammar.get_token_table(",", "(", "[", "{")[tree.kind[trailing - 1]]]
    parents = tree.parent[trailing]
    is_only_comma = np.bincount(tree.parent[commas], minlength=len(tree))[parents] == 1
    return trailing[~(is_only_comma & tree.has_kind(grammar.language.tuples, parents))]


def _find_final_semicolons(tree: Tree, is_statement: Mask) -> Indices:
    """Return the semicolons that end a statement. The next statement gets a marker anyway."""
    semicolons = np.flatnonzero(tree.match_tokens(";"))
    semicolons = semicolons[
        ~tree.has_kind(tree.grammar.language.positional_separator_parents, tree.parent[semicolons])
    ]
    if tree.grammar.language.has_optional_semicolons:
        return semicolons
    next_nodes = np.minimum(semicolons + 1, len(tree) - 1)
    is_last_child = tree.end[tree.parent[semicolons]] == semicolons + 1
    ends_block = tree.grammar.get_token_table("}", "end")[tree.kind[next_nodes]]
    return semicolons[is_last_child | is_statement[next_nodes] | ends_block]


def _find_redundant_parentheses(tree: Tree) -> Indices:
    """Return the parentheses around a whole expression, or around an arrow function's parameter."""
    language = tree.grammar.language
    groups = tree.find_nodes(language.parenthesized)
    groups = groups[tree.end[groups] > groups + 3]
    contents = groups + 2  # after the `(`
    is_redundant = tree.has_kind(language.expression_parents, tree.parent[groups])
    is_redundant &= ~tree.has_kind(language.needs_parentheses, contents)
    groups = groups[is_redundant | tree.has_kind(language.markup_elements, contents)]

    # `(x) => ...` is `x => ...`. Such a list has four nodes, or five if one wraps the name.
    lists = tree.find_nodes(language.arrow_parameter_lists)
    ends_with_name = tree.has_kind(language.bare_parameters, tree.end[lists] - 2)
    lists = lists[(tree.end[lists] - lists <= 5) & ends_with_name]
    groups = np.concatenate([groups, lists[tree.has_kind(language.bare_parameters, lists + 2)]])
    last_leaves = tree.end[groups] - 1
    groups = groups[tree.stop[last_leaves] > tree.start[last_leaves]]  # a missing `)` is empty
    return np.concatenate([groups + 1, tree.end[groups] - 1])
