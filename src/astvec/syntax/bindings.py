"""Name resolution on tokens: which tokens can be renamed, and which variable each refers to.

Clone detection uses this. `scopes.find_local_names` resolves scopes a second time, on the tree and
less precisely, for the network. The two are separate on purpose: the weights of stored models
depend on that one's exact result, while this one is free to improve.
"""

from dataclasses import dataclass

import numpy as np

from astvec.syntax.functions import Functions
from astvec.syntax.lexer import WORD, is_digit
from astvec.syntax.scopes import (
    find_declarations,
    find_scope_nodes,
    find_variable_names,
    find_visibility_starts,
)
from astvec.syntax.tokens import Tokens
from astvec.utils.arrays import Digests, Indices, Mask, Spans, mark_run_starts
from astvec.utils.hashing import mix_bits

# A declaration that starts with one of these also names something outside its function.
_SHARING_KEYWORDS = "export extern global nonlocal private protected public readonly"
_TOKEN_INDEX_BITS = 26  # a token's index shares a 64-bit key with the hash of its text


@dataclass(frozen=True, eq=False)
class Bindings:
    """The variables of a token stream."""

    variables: Indices  # the tokens that name a variable, local or not
    tokens: Indices  # the declarations and uses of the variables that their source declares, sorted
    # One entry for each of `tokens`:
    is_top_level: Mask
    scope_start: Indices  # the scope's first token, or a top-level variable's first declaration
    # Replaces the name, and is invariant under consistent renaming (after Baker's prev encoding).
    prev_encoding: Digests


def resolve_bindings(tokens: Tokens, functions: Functions) -> Bindings:
    """Resolve each use of a variable to its declaration."""
    tree = tokens.tree
    is_variable = find_variable_names(tree)
    is_variable[_find_html_tags(tokens)] = False
    declared, scopes, visible_spans = _find_declared_tokens(tokens, is_variable, functions)

    keyed = tokens.find_first_words(_find_keyed_names(tokens, is_variable))
    is_use = np.zeros(len(tokens), bool)
    is_use[tokens.find_first_words(np.flatnonzero(is_variable))] = True
    is_use[_find_unparsed_names(tokens)] = True
    variables = np.flatnonzero(is_use)
    is_use[keyed] = True
    uses = np.flatnonzero(is_use)
    if tree.grammar.language.has_function_namespace:
        uses = uses[~match_called_tokens(tokens, uses)]

    declaration_ids = np.full(len(tokens), -1)
    declaration_ids[uses] = _find_innermost_declarations(tokens, uses, declared, visible_spans)
    # A declaration may precede the span in which its name is visible, so it resolves to itself.
    declaration_ids[declared] = np.arange(len(declared))
    resolved = np.flatnonzero(declaration_ids >= 0)
    declaration_ids = declaration_ids[resolved]

    # Declarations of one name in one scope are one variable.
    variable_keys = mix_bits(tokens.digest[declared]) + scopes.astype(np.uint64)
    _, variable_ids = np.unique(variable_keys, return_inverse=True)
    first_uses, first_declarations = np.full((2, len(declared)), len(tokens))
    np.minimum.at(first_uses, variable_ids[declaration_ids], resolved)
    np.minimum.at(first_declarations, variable_ids, declared)
    is_top_level = tree.depth[scopes] == 0
    scope_starts = np.where(
        is_top_level, first_declarations[variable_ids], tokens.find_first_tokens(scopes)
    )

    # The distance back to the first use tells `x + y` from `y + x` and from `x + x`.
    prev_encoding = (resolved - first_uses[variable_ids[declaration_ids]]).astype(np.uint64)
    is_keyed = np.isin(resolved, keyed, kind="table")
    prev_encoding[is_keyed] += tokens.digest[resolved[is_keyed]]
    return Bindings(
        variables,
        tokens=resolved,
        is_top_level=is_top_level[declaration_ids],
        scope_start=scope_starts[declaration_ids],
        prev_encoding=prev_encoding,
    )


def match_called_tokens(tokens: Tokens, names: Indices) -> Mask:
    """Return which of the tokens `names` are callees, as those before `(` are."""
    is_called = tokens.match_words("(", np.minimum(names + 1, len(tokens) - 1))
    if callees := tokens.tree.grammar.language.callees:
        is_called |= np.isin(names, tokens.find_first_tokens(tokens.tree.find_nodes(callees)))
    return is_called


def _find_declared_tokens(
    tokens: Tokens, is_variable: Mask, functions: Functions
) -> tuple[Indices, Indices, Spans]:
    """Return each declared name's token, its scope node, and the tokens to which it is visible."""
    tree = tokens.tree
    language = tree.grammar.language
    is_scope = find_scope_nodes(tree) | tree.match_kinds(f"{language.types} {language.macros}")
    declarations = find_declarations(tree, is_variable, is_scope)
    # A function is a variable of the scope around it, and a macro's parameter one of the macro.
    has_variable_name = (functions.name_nodes >= 0) & is_variable[functions.name_nodes]
    macro_parameters = tree.find_nodes(language.macro_parameters)
    parents = tree.parent[np.concatenate([functions.nodes[has_variable_name], macro_parameters])]
    names = np.concatenate(
        [declarations.names, functions.name_nodes[has_variable_name], macro_parameters]
    )
    scopes = np.concatenate([declarations.scopes, tree.find_nearest_ancestors(is_scope, parents)])
    is_hoisted = np.arange(len(names)) >= len(declarations.names)
    is_member = tree.has_kind(f"{language.classes} {language.types}", scopes)
    is_kept = ~is_member & tokens.match_word_nodes(names)
    names, scopes, is_hoisted = names[is_kept], scopes[is_kept], is_hoisted[is_kept]

    spans = tokens.get_node_spans(scopes)
    top_level = np.flatnonzero(tree.depth[scopes] == 0)
    source_indices = np.searchsorted(tree.source_offsets, scopes[top_level], side="right") - 1
    spans.start[top_level] = tokens.offsets[source_indices]
    spans.stop[top_level] = tokens.offsets[source_indices + 1]
    visible_from = find_visibility_starts(tree, names, scopes)
    late = np.flatnonzero(~is_hoisted & (visible_from != scopes))
    binder_stops = tokens.get_node_spans(visible_from[late] - 1).stop
    spans.start[late] = np.minimum(binder_stops, spans.stop[late])
    return tokens.find_first_tokens(names), scopes, spans


def _find_innermost_declarations(
    tokens: Tokens, uses: Indices, declared: Indices, visible_spans: Spans
) -> Indices:
    """Return, for each use, the index of the innermost visible declaration of its name, or -1."""
    declaration_ids = np.full(len(uses), -1)
    if not len(declared):
        return declaration_ids

    def build_keys(names: Indices, token_indices: Indices) -> Indices:
        """Give each name its own interval of keys, in which its spans nest."""
        name_hashes = (tokens.digest[names] >> np.uint64(_TOKEN_INDEX_BITS + 1)).astype(np.intp)
        return (name_hashes << _TOKEN_INDEX_BITS) + token_indices

    starts = build_keys(declared, visible_spans.start)
    stops = build_keys(declared, visible_spans.stop)
    span_order = np.lexsort((-stops, starts))
    is_distinct = mark_run_starts(starts[span_order]) | mark_run_starts(stops[span_order])
    span_order = span_order[is_distinct]
    starts, stops = starts[span_order], np.sort(stops[span_order])
    use_order = np.argsort(use_keys := build_keys(uses, uses))
    use_keys = use_keys[use_order]

    opened_counts = np.searchsorted(starts, use_keys, side="right")
    use_depths = opened_counts - np.searchsorted(stops, use_keys, side="right")
    covered = np.flatnonzero(use_depths > 0)
    # The innermost span around a use is the last one that was opened at the use's depth.
    span_count = len(starts)
    span_indices = np.arange(span_count)
    span_depths = span_indices + 1 - np.searchsorted(stops, starts, side="right")
    depth_keys = np.sort(span_depths * span_count + span_indices)
    query_keys = use_depths[covered] * span_count + opened_counts[covered]
    innermost = depth_keys[np.searchsorted(depth_keys, query_keys) - 1] % span_count
    declaration_ids[use_order[covered]] = span_order[innermost]
    # The keys hold only part of each hash, so two names can collide.
    is_same_name = tokens.digest[declared[declaration_ids]] == tokens.digest[uses]
    return np.where(is_same_name, declaration_ids, -1)


def _find_html_tags(tokens: Tokens) -> Indices:
    """Return the name nodes of tags such as `<label>`. That of `<Label>` is a variable."""
    tags = tokens.tree.find_nodes(tokens.tree.grammar.language.markup_tags)
    return tags[tokens.first_byte[tokens.find_first_tokens(tags)] >= ord("a")]


def _find_keyed_names(tokens: Tokens, is_variable: Mask) -> Indices:
    """Return the nodes whose spelling matters beyond their function: `{width}`, `global $db`."""
    tree = tokens.tree
    language = tree.grammar.language
    keyed = tree.find_nodes(language.keyed_names)
    # In Ruby `size:` alone uses the variable, but `size: 1` does not.
    has_value = tree.end[tree.parent[keyed]] > keyed + 2
    keyed = keyed[~(has_value & tree.has_kind(language.shorthand_keys, keyed))]
    shared = tree.find_nodes(language.shared_declarations)
    shared = shared[tokens.match_words(_SHARING_KEYWORDS, tokens.find_first_tokens(shared))]
    return np.concatenate([keyed, np.flatnonzero(tree.mask_subtrees(shared) & is_variable)])


def _find_unparsed_names(tokens: Tokens) -> Indices:
    """Return the words in `tokens.unparsed_code` that are no numbers, members or keywords."""
    is_unparsed = tokens.map_byte_spans(tokens.unparsed_code).to_mask(len(tokens))
    words = np.flatnonzero(is_unparsed & (tokens.token_type == WORD) & ~is_digit(tokens.first_byte))
    words = words[~tokens.match_words(". -> :: #", words - 1)]
    return words[~tokens.match_words(tokens.tree.grammar.keywords, words)]
