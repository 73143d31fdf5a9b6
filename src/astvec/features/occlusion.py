"""The source lines of a program's statements, and copies of a program without some of them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from astvec.features.extractor import ProgramExtractor
from astvec.features.statements import Roles
from astvec.syntax.parser import ParsedSource
from astvec.syntax.tree import flatten_trees
from astvec.utils.arrays import Indices


def find_statements(extractor: ProgramExtractor) -> Indices:
    """Return the root node of each statement in preorder, without the markers."""
    roles = extractor.roles
    return np.flatnonzero(roles.statement & ~roles.block & ~extractor.tree.match_tokens("else"))


def find_statement_lines(extractor: ProgramExtractor) -> Indices:
    """Return the first and the last line [statements, 2] of each of `find_statements`.

    The lines of a compound statement are those of its header.
    """
    tree, roles = extractor.tree, extractor.roles
    nodes, statements = np.arange(len(tree)), find_statements(extractor)
    # A node's text belongs to its statement, unless another statement or a block starts inside.
    nested_counts = tree.get_subtree_spans(nodes).count(roles.statement) - roles.statement
    parts = nodes[roles.kept & (nested_counts == 0)]
    owners = tree.find_nearest_ancestors(roles.statement, parts)
    first_lines, _ = tree.get_line_ranges(nodes, nodes)
    last_lines = first_lines.copy()
    np.maximum.at(last_lines, owners, tree.get_line_ranges(parts, parts)[1])
    return np.column_stack([first_lines[statements], last_lines[statements]])


def occlude_statements(
    source: ParsedSource, groups: Sequence[Indices], hide_types: bool
) -> ProgramExtractor:
    """Return one copy of `source` per group, without the statements that the group indexes.

    A compound statement loses its header and keeps its body. A function's header includes its name
    and its documentation. Nothing is parsed again, so a removal cannot cause a syntax error.
    """
    tree = flatten_trees([source] * len(groups))
    extractor = ProgramExtractor(tree, whole_files=True, hide_types=hide_types)
    roles, functions = extractor.roles, extractor.functions
    is_removed_root = np.zeros(len(tree), bool)
    statements_by_copy = find_statements(extractor).reshape(len(groups), -1)
    for statements, group in zip(statements_by_copy, groups, strict=True):
        is_removed_root[statements[group]] = True
    is_kept = ~is_removed_root[tree.find_nearest_ancestors(roles.statement, np.arange(len(tree)))]

    extractor.is_masked = extractor.is_masked & is_kept  # from the scopes before the removal
    extractor.untyped = extractor.untyped & is_kept
    extractor.roles = Roles(roles.kept & is_kept, roles.statement & is_kept, roles.block)
    has_header = is_kept[functions.nodes]
    extractor.functions = replace(
        functions,
        nodes=functions.nodes[has_header],
        name_nodes=functions.name_nodes[has_header],
        names=list(compress(functions.names, has_header)),
    )
    return extractor
