"""Finding functions: definitions, methods, constructors and lambdas that have a name."""

import re
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from astvec.syntax.tree import Tree
from astvec.utils.arrays import Indices, Mask

# A function is processed again with each one around it, which unbounded would take quadratic
# time. Deeper functions count only as part of those around them.
MAX_NESTING_DEPTH = 16


@dataclass(frozen=True)
class Functions:
    """The functions of a tree, in preorder."""

    nodes: Indices  # for a lambda, the declaration or assignment that names it
    name_nodes: Indices  # the leaf that holds the name; -1 for operators and the like
    names: list[str]
    bound_lambdas: Indices  # the lambdas that are the value of a declaration or an assignment


class _Function(NamedTuple):
    node: int
    name_node: int
    name: str


def find_functions(tree: Tree, is_statement: Mask) -> Functions:
    """Return the functions of `tree` that have a body and a name."""
    language = tree.grammar.language
    is_definition = tree.match_kinds(language.functions)
    if language.bodies:
        has_body = np.zeros_like(is_definition)
        has_body[tree.parent[tree.match_kinds(language.bodies)]] = True
        is_definition &= has_body
    lambdas = tree.find_nodes(language.lambdas)
    enclosing_nodes = tree.find_nearest_ancestors(
        ~tree.match_kinds(language.wrappers), tree.parent[lambdas]
    )
    is_last = tree.end[enclosing_nodes] - tree.end[lambdas] <= 1  # a semicolon may follow
    is_bound = tree.match_kinds(language.lambda_bindings)[enclosing_nodes] & is_last
    is_definition[lambdas[~is_bound]] = True  # these count only if they have a `name` field

    functions = _name_definitions(tree, is_definition)
    functions += _name_bound_lambdas(tree, enclosing_nodes[is_bound], is_statement)
    functions = sorted(function for function in functions if function.name)
    nodes = np.array([function.node for function in functions], np.intp)
    depths = np.arange(len(nodes)) - np.searchsorted(np.sort(tree.end[nodes]), nodes, side="right")
    functions = list(compress(functions, (depths < MAX_NESTING_DEPTH).tolist()))
    return Functions(
        nodes=np.array([function.node for function in functions], np.intp),
        name_nodes=np.array([function.name_node for function in functions], np.intp),
        names=[function.name for function in functions],
        bound_lambdas=lambdas[is_bound],
    )


def _name_definitions(tree: Tree, is_definition: Mask) -> list[_Function]:
    """Return the definitions, each named by its `name` field or else by its header."""
    language = tree.grammar.language
    leaves = np.flatnonzero(is_definition.take(tree.parent) & tree.is_word)
    kinds = language.callables.split()
    name_nodes = leaves[tree.is_in_field(" ".join(f"{kind}.name" for kind in kinds), leaves)]
    functions = [
        _Function(int(tree.parent[name_node]), name_node, tree.get_text(name_node))
        for name_node in name_nodes.tolist()
    ]
    lacks_name_field = is_definition & ~tree.match_kinds(language.lambdas)
    lacks_name_field[tree.parent[name_nodes]] = False
    return functions + [
        _Function(node, *_find_name_in_header(tree, node))
        for node in np.flatnonzero(lacks_name_field).tolist()
    ]


def _find_name_in_header(tree: Tree, function: int) -> tuple[int, str]:
    """Return the leaf, or -1, and the text of what precedes the parameters of `function`.

    That is the name in a C declarator, or a substitute such as `operator+`, `init` or `get`. The
    text is empty if `function` is misparsed.
    """
    grammar, language, kind = tree.grammar, tree.grammar.language, tree.kind
    if keyword := language.keyword_names.get(grammar.kinds[kind[function]]):
        return -1, keyword
    is_declarator_kind = grammar.get_kind_table(language.declarators)
    follows_name = grammar.get_kind_table(
        f"{language.parameter_lists} {language.bodies} {language.template_arguments}"
    )
    node, name_node = function, -1
    while True:
        children = tree.get_children(node)
        if declarators := [child for child in children if is_declarator_kind[kind[child]]]:
            node = declarators[-1]
            continue
        name_node = _find_child_before(tree, children, follows_name)
        if tree.has_kind(language.conversion_operators, name_node):
            return -1, tree.get_text(name_node).split("(")[0]
        if not tree.has_kind(language.qualified_names, name_node):
            break
        node = name_node
    if node == function and tree.has_kind(language.declarator_functions, node):
        return -1, ""  # such as a macro and a block that parsed as a definition
    if tree.is_word[name_node]:
        return name_node, tree.get_text(name_node)
    name = " ".join(tree.get_text(name_node).split())
    if name.startswith("~") and tree.is_word[tree.end[name_node] - 1]:  # a destructor
        return int(tree.end[name_node]) - 1, name
    return -1, name.strip("\"'") if re.match(r"[\w~\[\"']", name) else f"operator{name}"


def _find_child_before(tree: Tree, children: list[int], is_stop_kind: Mask) -> int:
    """Return the child before the first that is a parenthesis or has a stop kind."""
    previous, is_parenthesis = children[0], tree.grammar.get_token_table("(", ")")
    for child in children:
        kind = tree.kind[child]
        if is_stop_kind[kind] or (is_parenthesis[kind] and child != previous):
            break
        previous = child
    return previous


def _name_bound_lambdas(tree: Tree, bindings: Indices, is_statement: Mask) -> list[_Function]:
    """Return a function for each of `bindings` whose target contains a name."""
    if not len(bindings):
        return []
    language = tree.grammar.language
    is_name = tree.match_kinds(language.lambda_names) & tree.is_word
    binding_counts = np.bincount(
        tree.parent[tree.match_kinds(language.lambda_bindings)], minlength=len(tree)
    )
    is_declaration = tree.match_kinds(f"{language.declarations} {language.expression_statements}")
    is_binding, is_target = np.zeros((2, len(tree)), bool)
    is_binding[bindings] = True
    operands = np.flatnonzero(is_binding.take(tree.parent) & tree.is_named)
    is_target[operands] = tree.is_in_field(language.lambda_bindings, operands)
    functions = []
    for node in bindings.tolist():
        children = np.array(tree.get_children(node)[:-1], np.intp)
        targets = children[is_target[children]]
        if "." not in language.lambda_bindings:
            # Without fields, the target starts a declaration, as in `val name: Type = ...`.
            targets = targets[is_declaration[targets]] + 1
        if not len(targets):
            continue
        name_nodes = np.flatnonzero(is_name[targets[0] : tree.end[targets[0]]]) + targets[0]
        if not len(name_nodes):
            continue
        parent = int(tree.parent[node])
        if not is_statement[node] and is_declaration[parent] and binding_counts[parent] == 1:
            node = parent
        name_node = int(name_nodes[-1])
        functions.append(_Function(node, name_node, tree.get_text(name_node).lstrip('"$')))
    return functions
