"""Hashes that identify exact clones (Type 1) and clones up to consistent renaming (Type 2)."""

from itertools import pairwise

import numpy as np
from xxhash import xxh3_64_intdigest

from astvec.syntax.bindings import Bindings, match_called_tokens, resolve_bindings
from astvec.syntax.fragments import FragmentKind, Fragments
from astvec.syntax.functions import Functions, find_functions
from astvec.syntax.scopes import SELF_NAMES
from astvec.syntax.tokens import Tokens, extract_tokens
from astvec.syntax.tree import Tree
from astvec.utils.arrays import Digests, Indices, Mask, Spans, compute_offsets
from astvec.utils.hashing import hash_words

# Replaces the name of the fragment itself. Stored hashes depend on this spelling.
_SELF_REFERENCE = hash_words("<own>")[0]


def hash_fragments(
    tokens: Tokens, fragments: Fragments, bindings: Bindings
) -> tuple[Digests, Digests]:
    """Return each fragment's exact hash, and its hash up to renaming.

    The second ignores the fragment's name and those of the variables that it declares. Free
    variables keep their names, and so do top-level variables except in a script.
    """
    spans = fragments.tokens
    rows, binding_ids = spans.find_contained(bindings.tokens)
    scope_starts = bindings.scope_start[binding_ids]
    is_bound = (scope_starts >= spans.start[rows]) & (scope_starts < spans.stop[rows])
    is_bound &= ~bindings.is_top_level[binding_ids] | (fragments.kind[rows] == FragmentKind.SCRIPT)
    rows, binding_ids = rows[is_bound], binding_ids[is_bound]

    # Fragments nest, so each gets a copy of its tokens in which to replace names.
    copies, shifts = _copy_digests(tokens, spans)
    offsets = compute_offsets(spans.lengths)
    reference_rows, references = _find_self_references(tokens, fragments, bindings, copies, shifts)
    copies[references + shifts[reference_rows]] = _SELF_REFERENCE
    copies[bindings.tokens[binding_ids] + shifts[rows]] = bindings.prev_encoding[binding_ids]
    seed = get_family_seed(tokens)
    exact_hashes = [
        xxh3_64_intdigest(tokens.digest[start:stop].data, seed) for start, stop in spans
    ]
    renamed_hashes = [
        xxh3_64_intdigest(copies[start:stop].data, seed)
        for start, stop in pairwise(offsets.tolist())
    ]
    return np.array(exact_hashes, np.uint64), np.array(renamed_hashes, np.uint64)


def hash_whole_files(tree: Tree) -> tuple[list[int], list[int]]:
    """Tokenize `tree`, and return `hash_sources` of it."""
    tokens = extract_tokens(tree)
    if not len(tokens):
        return [0] * len(tree.sources), [0] * len(tree.sources)
    functions = find_functions(tree, tokens.is_statement)
    return hash_sources(
        tokens, resolve_bindings(tokens, functions), find_function_name_tokens(tokens, functions)
    )


def find_function_name_tokens(tokens: Tokens, functions: Functions) -> Indices:
    """Return the tokens that declare the names of `functions`."""
    return tokens.find_first_words(functions.name_nodes[functions.name_nodes >= 0])


def hash_sources(
    tokens: Tokens, bindings: Bindings, function_names: Indices
) -> tuple[list[int], list[int]]:
    """Return each source's exact hash, and its hash up to renaming all that it declares."""
    renamed, spans = tokens.digest.copy(), tokens.get_source_spans()
    renamed[function_names] = _SELF_REFERENCE
    renamed[bindings.tokens] = bindings.prev_encoding
    seed = get_family_seed(tokens)
    return (
        [xxh3_64_intdigest(tokens.digest[start:stop].data, seed) for start, stop in spans],
        [xxh3_64_intdigest(renamed[start:stop].data, seed) for start, stop in spans],
    )


def get_family_seed(tokens: Tokens) -> int:
    """Return the hash seed that separates equal tokens in unrelated languages."""
    return xxh3_64_intdigest(tokens.tree.grammar.language.family.encode())


def find_self_references(tokens: Tokens, fragments: Fragments, bindings: Bindings) -> Indices:
    """Return the tokens that declare a fragment's name, or refer to it from inside it."""
    copies, shifts = _copy_digests(tokens, fragments.tokens)
    return _find_self_references(tokens, fragments, bindings, copies, shifts)[1]


def _copy_digests(tokens: Tokens, spans: Spans) -> tuple[Digests, Indices]:
    """Return the concatenated digests of `spans`, and the shift of each span's token indices."""
    copies = np.concatenate(
        [tokens.digest[:0], *(tokens.digest[start:stop] for start, stop in spans)]
    )
    return copies, compute_offsets(spans.lengths)[:-1] - spans.start


def _find_self_references(
    tokens: Tokens, fragments: Fragments, bindings: Bindings, copies: Digests, shifts: Indices
) -> tuple[Indices, Indices]:
    """Return the fragment row and the token of each declaration or use of a fragment's name in it.

    Token `i` of fragment `row` is `copies[i + shifts[row]]`.
    """
    spans = fragments.tokens
    name_tokens = tokens.find_first_tokens(fragments.name_nodes)
    has_name = (
        (fragments.name_nodes >= 0) & (name_tokens >= spans.start) & (name_tokens < spans.stop)
    )
    name_hashes = np.where(has_name, tokens.digest[name_tokens], _SELF_REFERENCE)
    copy_indices = np.flatnonzero(copies == np.repeat(name_hashes, spans.lengths))
    rows = np.searchsorted(spans.start + shifts, copy_indices, side="right") - 1
    occurrences = copy_indices - shifts[rows]

    is_variable, is_resolved = np.zeros((2, len(tokens)), bool)
    is_variable[bindings.variables] = is_resolved[bindings.tokens] = True
    is_declaration = occurrences == name_tokens[rows]
    in_function = fragments.kind[rows] == FragmentKind.FUNCTION
    # The name of a function is a variable, unless the function is a method.
    is_recursion = np.where(
        is_resolved[name_tokens[rows]],
        is_variable[occurrences],
        _match_self_calls(tokens, occurrences),
    )
    is_recursion &= in_function & ~is_declaration
    if tokens.tree.grammar.language.has_overloading:
        for row in np.unique(rows[is_recursion]).tolist():
            in_row = slice(*np.searchsorted(rows, [row, row + 1]))
            is_recursion[in_row] &= _match_arity(tokens, fragments, row, occurrences[in_row])
    is_type_use = ~in_function & ~tokens.match_words(". -> ?.", occurrences - 1)
    is_reference = is_declaration | is_recursion | is_type_use
    return rows[is_reference], occurrences[is_reference]


def _match_self_calls(tokens: Tokens, names: Indices) -> Mask:
    """Return which of the tokens `names` call a method on `self`, explicitly or implicitly."""
    language = tokens.tree.grammar.language
    is_member = tokens.match_words(f". -> :: ?. {language.method_operator}", names - 1)
    is_on_self = is_member & tokens.match_words(" ".join(SELF_NAMES), np.maximum(names - 2, 0))
    if language.has_overloading:
        is_on_self |= ~is_member
    return is_on_self & match_called_tokens(tokens, names)


def _match_arity(tokens: Tokens, fragments: Fragments, row: int, names: Indices) -> Mask:
    """Return which calls at `names` have the arity of function `row`. Others call an overload."""
    tree = tokens.tree
    language = tree.grammar.language
    nodes = np.arange(fragments.name_nodes[row], fragments.nodes.stop[row])
    lists = nodes[tree.has_kind(f"{language.parameter_lists} {language.argument_lists}", nodes)]
    preceding_tokens = tokens.find_first_tokens(lists) - 1
    arities = {
        name: int(tree.is_named[tree.get_children(node)].sum())
        for name, node in zip(preceding_tokens.tolist(), lists.tolist(), strict=True)
    }
    expected = next(iter(arities.values()), 0)
    if language.unlisted_parameters:
        children = np.array(tree.get_children(fragments.nodes.start[row]), np.intp)
        expected = int(tree.has_kind(language.unlisted_parameters, children).sum())
    return np.array([arities.get(name, expected) == expected for name in names.tolist()], bool)
