"""The order of operands that are parameters, which masking their names would otherwise hide."""

import numpy as np

from astvec.syntax.tree import Tree
from astvec.utils.arrays import Indices, Mask

NON_COMMUTATIVE_OPERATORS = ("-", "/", "//", "%", "**", "<<", ">>", "<", "<=", ">", ">=")
_OPERATOR_SET = frozenset(NON_COMMUTATIVE_OPERATORS)


def find_reversed_operators(tree: Tree, is_masked: Mask) -> Indices:
    """Return the non-commutative operators whose operands use parameters in reverse order.

    In `f(a, b)`, that is the operator of `b - a` or of `b.x - a.x`. An operand stands for the first
    parameter in it. The result does not depend on the parameters' names.
    """
    language = tree.grammar.language
    texts, text_ids = tree.leaf_texts
    is_operator_text = np.array([text in _OPERATOR_SET for text in texts] + [False])  # as in Scala
    operators = np.flatnonzero(
        tree.match_tokens(*NON_COMMUTATIVE_OPERATORS) | is_operator_text[text_ids]
    )
    lists = tree.find_nodes(f"{language.parameter_lists} {language.unlisted_parameters}")
    is_declaration = tree.mask_subtrees(lists) & is_masked
    if not len(operators) or not is_declaration.any():
        return operators[:0]

    # Only the names that are spelled like a parameter and lie in an operand need their scope.
    expressions = tree.parent[operators]
    is_parameter_text = np.zeros(len(texts) + 1, bool)
    is_parameter_text[text_ids[is_declaration]] = True
    names = np.flatnonzero(tree.mask_subtrees(expressions) & is_masked | is_declaration)
    names = names[is_parameter_text[text_ids[names]]]
    scopes = tree.find_nearest_ancestors(tree.match_kinds(language.callables), names)
    keys = scopes << 32 | text_ids[names]
    declarations = np.flatnonzero(is_declaration[names])
    parameter_keys, first_indices = np.unique(keys[declarations], return_index=True)
    parameter_ids = np.searchsorted(parameter_keys, keys) % len(parameter_keys)
    is_use = parameter_keys[parameter_ids] == keys
    uses = np.append(names[is_use], len(tree))
    declaration_order = np.append(declarations[first_indices][parameter_ids[is_use]], 0)

    left, right = np.searchsorted(uses, expressions), np.searchsorted(uses, operators)
    has_two_parameters = (left < right) & (uses[right] < tree.end[expressions])
    return operators[has_two_parameters & (declaration_order[left] > declaration_order[right])]
