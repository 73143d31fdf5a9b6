"""Finding the definitions other than functions: types, modules, constants and macros."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from astvec.languages.spec import DefinitionKind
from astvec.syntax.functions import Functions
from astvec.syntax.tree import Tree
from astvec.utils.arrays import Indices, Mask

# Bounds the time that a language's patterns take on one declaration.
_MAX_HEADER_BYTES = 400
_QUALIFIER_SEPARATORS = (".", "::", "\\")
_MEMBERLESS_KINDS = ("constant", "macro")


@dataclass(frozen=True)
class Definitions:
    """The definitions of a tree that lie outside its functions, in preorder."""

    nodes: Indices  # the whole declaration, or a part of it if it defines several names
    name_nodes: Indices
    names: list[str]  # without qualifiers and type parameters
    kinds: list[DefinitionKind]

    def __len__(self) -> int:
        return len(self.nodes)


class _Definition(NamedTuple):
    statement: int
    node: int
    name_node: int
    kind: DefinitionKind


def find_definitions(tree: Tree, is_statement: Mask, functions: Functions) -> Definitions:
    """Return the named definitions that the `definition_rules` of the tree's language select."""
    unique: dict[tuple[int, str], _Definition] = {}
    for definition in _apply_rules(tree, is_statement, functions):
        # The first rule wins, and `typedef struct Box { ... } Box;` is one definition.
        unique.setdefault((definition.statement, tree.get_text(definition.name_node)), definition)
    name_counts = Counter(statement for statement, _ in unique)
    rows = sorted(
        (statement if name_counts[statement] == 1 else node, name_node, name, kind)
        for (_, name), (statement, node, name_node, kind) in unique.items()
    )
    return Definitions(
        nodes=np.array([row[0] for row in rows], np.intp),
        name_nodes=np.array([row[1] for row in rows], np.intp),
        names=[row[2] for row in rows],
        kinds=[row[3] for row in rows],
    )


def find_enclosing_types(tree: Tree, definitions: Definitions, nodes: Indices) -> list[str]:
    """Return the name of the type or module to which each of `nodes` belongs, or "".

    That is the receiver that a function's header names, as in `void Table::clear()`, or else the
    innermost of `definitions` around the node.
    """
    names_by_node = {
        node: name
        for node, name, kind in zip(
            definitions.nodes.tolist(), definitions.names, definitions.kinds, strict=True
        )
        if kind not in _MEMBERLESS_KINDS
    }
    is_container = np.zeros(len(tree), bool)
    is_container[list(names_by_node)] = True
    containers = tree.find_nearest_ancestors(is_container, tree.parent[nodes])
    names = [names_by_node.get(container, "") for container in containers.tolist()]
    if pattern := tree.grammar.language.receiver_pattern:
        match_receiver = re.compile(pattern).match
        for index, (start, stop) in enumerate(tree.get_byte_spans(nodes)):
            if receiver := match_receiver(tree.text, start, min(stop, start + _MAX_HEADER_BYTES)):
                names[index] = receiver[1].decode(errors="replace")
    return names


def _apply_rules(tree: Tree, is_statement: Mask, functions: Functions) -> Iterator[_Definition]:
    """Yield what each rule selects, in the order of the rules."""
    language = tree.grammar.language
    rules = language.definition_rules
    is_candidate = tree.match_parent_kinds(" ".join(rule.nodes for rule in rules)) & tree.is_named
    is_candidate[1:] &= ~tree.match_tokens("=")[:-1]  # a value may share the name's field
    candidates = np.flatnonzero(is_candidate & ~tree.mask_subtrees(functions.nodes))
    if not len(candidates):
        return
    in_closure = tree.mask_subtrees(tree.find_nodes(f"{language.lambdas} {language.closures}"))
    name_leaves = np.append(_find_name_leaves(tree), len(tree))
    is_statement = is_statement | tree.match_parent_kinds(language.preprocessor_branches)
    for rule in rules:
        targets = candidates[tree.is_in_field(rule.nodes, candidates)]
        if "." not in rule.nodes:
            targets = targets[tree.parent[targets] + 1 == targets]
        if rule.kind in _MEMBERLESS_KINDS:
            targets = targets[~in_closure[targets]]
        nodes = tree.parent[targets]
        statements = tree.find_nearest_ancestors(is_statement, nodes)
        rows = np.column_stack([
            statements, nodes, name_leaves[np.searchsorted(name_leaves, targets)],
            tree.end[targets], tree.start[statements], tree.stop[nodes],
        ])  # fmt: skip
        match_header = re.compile(rule.header_pattern).match
        for statement, node, name_node, target_end, start, stop in rows.tolist():
            if name_node < target_end and match_header(
                tree.text, start, min(stop, start + _MAX_HEADER_BYTES)
            ):
                yield _Definition(statement, node, name_node, rule.kind)


def _find_name_leaves(tree: Tree) -> Indices:
    """Return the leaves that may name a definition: no qualifiers (`a::`) or lifetimes (`'a`)."""
    is_name = tree.match_kinds(tree.grammar.language.definition_names) & tree.is_word
    is_name[:-1] &= ~tree.match_tokens(*_QUALIFIER_SEPARATORS)[1:]
    is_name[1:] &= ~tree.match_tokens("'")[:-1]
    return np.flatnonzero(is_name)
