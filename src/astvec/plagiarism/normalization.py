"""Token normalization that undoes the common obfuscations of plagiarized code.

Names that the file declares are masked, and the variants of loops and operators are unified.
Imports, modifiers, numeric types, negations, dead statements and counter updates are dropped.
"""

import re
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from astvec.features.extractor import ProgramExtractor
from astvec.features.statements import hash_texts
from astvec.plagiarism.rewriting import (
    mark_counter_updates,
    mark_repeated_targets,
    order_comparisons,
)
from astvec.syntax.fragments import BRANCH_KEYWORDS
from astvec.syntax.scopes import SELF_NAMES, find_declarations, find_scope_nodes, match_called_names
from astvec.syntax.tree import Tree
from astvec.utils.arrays import Indices, Mask, Ragged, Spans
from astvec.utils.kgrams import ShortHashes

TOKEN_DTYPE = np.dtype(
    [
        ("code", np.uint32),  # a hash of the normalized text, or 0 for a masked name
        ("name", np.uint32),  # a hash of a masked name, or else 0
        ("line", np.uint32),
        ("is_reachable", bool),  # false in a function that nothing in its file refers to
    ]
)

# Dead code can be referenced by other dead code. This many levels of that are detected.
LIVENESS_ITERATION_COUNT = 3

_CANONICAL_TOKENS = {
    variant: canonical
    for canonical, variants in {
        "for": "while do foreach loop until", "<": "> <= >=", "==": "=== != !==", "+": "+= ++",
        "-": "-= --", "*": "*=", "/": "/=", "%": "%=", "=": ":=",
    }.items()
    for variant in variants.split()
}  # fmt: skip
_DROPPED_TOKENS = {
    "public", "private", "protected", "static", "final", "const", "let", "var", "val", "auto",
    "inline", "mut", "void", "unsigned", "signed", "int", "long", "short", "float", "double",
    "char", "bool", "boolean", "size_t", ";", ":", "!", "not",
}  # fmt: skip
_ASSIGNMENT_OPERATORS = ("=", ":=", "+=", "-=", "*=", "++", "--")
_EXIT_KEYWORDS = ("return", "yield", "throw", "break", "continue")
# A string with a word, or a number other than one digit or a power of ten. Unrelated programs share
# the other literals, such as `0` and `"%d\n"`.
_DISTINCTIVE_LITERAL_PATTERN = re.compile(
    r'"(?s:.*?)(?<![%\\])[^\W\d_]{2}|(?!(?:\d|10+)(?:\.0*)?[a-zA-Z]*$)\.?\d'
)
_TYPE_KEYWORDS = ("class", "struct", "interface", "enum")
_ENTRY_POINT_NAMES = ("main", "Main")


class LabeledLeaves(NamedTuple):
    """The leaves outside imports. Each is labeled by its text or, if it has none, by its kind."""

    nodes: Indices
    label_ids: Indices  # into `labels`
    is_declared: Mask  # whether it names a variable, function, type or field of its own source
    labels: list[str]


def label_leaves(extractor: ProgramExtractor) -> LabeledLeaves:
    """Return the leaves of the tree of `extractor`."""
    tree = extractor.tree
    texts, text_ids = tree.leaf_texts
    is_leaf = tree.end == np.arange(1, len(tree) + 1)
    is_import = tree.mask_subtrees(tree.find_nodes(tree.grammar.language.imports))
    nodes = np.flatnonzero(extractor.is_content & is_leaf & ~extractor.roles.block & ~is_import)
    return LabeledLeaves(
        nodes,
        label_ids=np.where(text_ids[nodes] >= 0, text_ids[nodes], tree.kind[nodes] + len(texts)),
        is_declared=_mark_declared_names(extractor, nodes),
        labels=texts + tree.grammar.labels,
    )


def normalize_submission_tokens(extractor: ProgramExtractor, labeled: LabeledLeaves) -> Ragged:
    """Return a row of `TOKEN_DTYPE` for each source in the tree of `extractor`."""
    tree = extractor.tree
    leaves, label_ids, is_declared, labels = labeled
    labels = [_CANONICAL_TOKENS.get(label, label) for label in labels]
    is_dropped_label = np.array([label in _DROPPED_TOKENS for label in labels])
    is_kept = ~is_dropped_label[label_ids] | extractor.is_masked[leaves]
    is_kept[is_kept] = ~_mark_dead_statements(extractor, leaves[is_kept])
    is_kept[is_kept] = ~mark_repeated_targets(tree, leaves[is_kept], label_ids[is_kept])
    is_one = np.array([label == "1" for label in labels])[label_ids[is_kept]]
    is_kept[is_kept] = ~mark_counter_updates(
        tree, leaves[is_kept], is_one, extractor.roles.statement
    )
    leaves, label_ids, is_masked = leaves[is_kept], label_ids[is_kept], is_declared[is_kept]

    hashes = _hash_labels(labels)[label_ids]
    tokens = np.empty(len(leaves), TOKEN_DTYPE)
    tokens["code"] = np.where(is_masked, 0, hashes)
    tokens["name"] = np.where(is_masked, hashes, 0)
    tokens["line"], _ = tree.get_line_ranges(leaves, leaves)
    tokens["is_reachable"] = ~_mark_unreachable_functions(extractor)[leaves]
    order = order_comparisons(tree, leaves, is_masked)
    return Ragged(np.searchsorted(leaves, tree.source_offsets), tokens[order])


def find_literal_texts(tree: Tree) -> dict[int, str]:
    """Return each distinctive number and string by its token code. A string starts with `"`."""
    texts = [text for text in tree.leaf_texts[0] if _DISTINCTIVE_LITERAL_PATTERN.match(text)]
    return dict(zip(_hash_labels(texts).tolist(), texts, strict=True))


def hash_without_imports(tree: Tree, labeled: LabeledLeaves) -> list[int]:
    """Return a hash of each source's code apart from its imports.

    It is invariant under consistent renaming of variables, functions, types and fields.
    """
    leaves, label_ids, is_declared, labels = labeled
    hashes = hash_texts(labels)[label_ids]
    # A declared name is replaced with the distance to its first occurrence.
    names = np.flatnonzero(is_declared)
    _, first_indices, name_ids = np.unique(
        _compute_name_keys(tree, leaves[names]), return_index=True, return_inverse=True
    )
    hashes[names] = names - names[first_indices[name_ids]]
    # The depths represent the brackets and the indentation, which have no leaves here.
    rows = np.column_stack([hashes, tree.depth[leaves].astype(np.uint64)])
    spans = Spans.from_offsets(np.searchsorted(leaves, tree.source_offsets))
    return [xxh3_64_intdigest(rows[start:stop].tobytes()) for start, stop in spans]


def _hash_labels(labels: list[str]) -> ShortHashes:
    """Return the token code of each label. The code 0 is reserved for masked names."""
    return hash_texts(labels).astype(np.uint32) | np.uint32(1)


def _compute_name_keys(tree: Tree, nodes: Indices) -> Indices:
    """Return a key per node, which is equal for leaves with the same text in the same source."""
    texts, text_ids = tree.leaf_texts
    source_numbers = np.searchsorted(tree.source_offsets, nodes, side="right")
    return source_numbers * (len(texts) + 1) + text_ids[nodes]


def _mark_declared_names(extractor: ProgramExtractor, leaves: Indices) -> Mask:
    """Mark the `leaves` that name a variable, function, type or field of their own source."""
    tree = extractor.tree
    texts, text_ids = tree.leaf_texts
    type_names = np.flatnonzero(tree.match_tokens(*_TYPE_KEYWORDS)[:-1] & tree.is_word[1:]) + 1
    # Without class scopes, the declarations include those of fields.
    is_scope = find_scope_nodes(tree) & ~tree.match_kinds(tree.grammar.language.classes)
    declared_names = find_declarations(tree, extractor.variables, is_scope).names
    is_self = np.array([*(text in SELF_NAMES for text in texts), False])[text_ids]
    self_members = np.flatnonzero(is_self[:-2] & tree.match_tokens(".", "->")[1:-1]) + 2
    keys = _compute_name_keys(tree, leaves)
    is_type = np.isin(keys, _compute_name_keys(tree, type_names))
    is_field = np.isin(keys, _compute_name_keys(tree, np.append(declared_names, self_members)))
    # A call such as `Math.max()` does not refer to a variable `max`.
    is_field &= ~match_called_names(tree, leaves)
    return extractor.is_masked[leaves] | tree.is_word[leaves] & (is_type | is_field)


def _mark_dead_statements(extractor: ProgramExtractor, leaves: Indices) -> Mask:
    """Mark the `leaves` of the statements without effect.

    These are bare declarations, assignments to a variable that is not read, and conditionals that
    contain only such statements.
    """
    tree, language = extractor.tree, extractor.tree.grammar.language
    statements, first_leaves, statement_ids = np.unique(
        tree.find_nearest_ancestors(extractor.roles.statement, leaves),
        return_index=True,
        return_inverse=True,
    )
    spans = tree.get_subtree_spans(statements)
    is_variable = extractor.is_masked[leaves]
    has_effect = tree.match_kinds(language.argument_lists) | tree.match_tokens(*_EXIT_KEYWORDS)
    is_control_flow = tree.match_tokens(*BRANCH_KEYWORDS) | extractor.roles.block
    is_pure = spans.count(has_effect | is_control_flow) == 0
    has_only_variables = np.bincount(statement_ids, ~is_variable) == 0
    is_dead = has_only_variables & is_pure & tree.has_kind(language.declarations, statements)
    # In Ruby, Rust and Kotlin an expression may be the result of its block, so a statement without
    # an assignment operator is never a dead store.
    is_assignment = tree.match_tokens(*_ASSIGNMENT_OPERATORS)[leaves]
    has_assignment = np.bincount(statement_ids, is_assignment) > 0
    is_store = is_pure & has_assignment & is_variable[first_leaves]
    nested = Spans(np.arange(len(statements)) + 1, np.searchsorted(statements, spans.stop))
    is_conditional = tree.match_tokens("if")[leaves[first_leaves]] & (nested.lengths > 0)
    is_conditional &= ~has_assignment & (spans.count(has_effect) == 0)

    _, name_ids = np.unique(_compute_name_keys(tree, leaves), return_inverse=True)
    target_ids = name_ids[first_leaves]
    is_target = is_store[statement_ids] & (name_ids == target_ids[statement_ids])
    for _ in range(LIVENESS_ITERATION_COUNT):
        is_read = np.bincount(name_ids, is_variable & ~is_target & ~is_dead[statement_ids]) > 0
        is_dead |= is_store & ~is_read[target_ids]
        is_dead |= is_conditional & (nested.count(~is_dead) == 0)
    return is_dead[statement_ids]


def _mark_unreachable_functions(extractor: ProgramExtractor) -> Mask:
    """Mark the nodes of the functions whose names occur in no reachable code of their file."""
    tree, functions = extractor.tree, extractor.functions
    is_candidate = (functions.name_nodes >= 0) & ~np.isin(functions.names, _ENTRY_POINT_NAMES)
    function_nodes, name_nodes = functions.nodes[is_candidate], functions.name_nodes[is_candidate]
    is_reference = tree.is_word.copy()
    is_reference[name_nodes] = False
    references = np.flatnonzero(is_reference)
    reference_keys = _compute_name_keys(tree, references)
    function_keys = _compute_name_keys(tree, name_nodes)
    is_unreachable = np.zeros(len(tree), bool)
    for _ in range(LIVENESS_ITERATION_COUNT):
        is_referenced = np.isin(function_keys, reference_keys[~is_unreachable[references]])
        is_unreachable = tree.mask_subtrees(function_nodes[~is_referenced])
    # A file without any reachable function is a library, in which all functions count.
    is_reachable_function = np.zeros(len(tree), bool)
    is_reachable_function[functions.nodes] = ~is_unreachable[functions.nodes]
    sources = Spans.from_offsets(tree.source_offsets)
    return is_unreachable & np.repeat(sources.count(is_reachable_function) > 0, sources.lengths)
