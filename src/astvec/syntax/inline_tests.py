"""Finding the tests that share a file with production code, as Rust's do."""

import re

import numpy as np

from astvec.syntax.fragments import FragmentKind, Fragments
from astvec.syntax.lexer import STRING
from astvec.syntax.tokens import Tokens
from astvec.utils.arrays import Indices, Spans

_TEST_MODULE_NAMES = ("test", "tests")


def find_inline_tests(tokens: Tokens, fragments: Fragments) -> Spans:
    """Return the tokens of test modules, and of the items that have a test attribute."""
    is_test = np.array([name in _TEST_MODULE_NAMES for name in fragments.names], bool)
    is_test &= fragments.kind == FragmentKind.TYPE
    attributes = _find_test_attributes(tokens)
    if not len(attributes):
        return fragments.tokens.take(is_test)
    # Most grammars make an attribute part of its declaration, so it precedes the fragment's name.
    starts = fragments.tokens.start
    names = np.where(
        fragments.name_nodes >= 0, tokens.find_first_tokens(fragments.name_nodes), starts
    )
    rows, in_headers = Spans(starts, np.maximum(starts, names)).find_contained(attributes)
    is_test[rows] = True
    return Spans.concatenate(
        fragments.tokens.take(is_test),
        _find_attributed_items(tokens, np.delete(attributes, in_headers)),
    )


def _find_test_attributes(tokens: Tokens) -> Indices:
    """Return the first token of each test attribute outside comments and strings."""
    pattern = tokens.tree.grammar.language.test_attribute_pattern
    matches = re.finditer(pattern, tokens.source_map.text) if pattern else ()
    positions = np.array([match.start() for match in matches], np.intp)
    attributes = np.minimum(np.searchsorted(tokens.start, positions), len(tokens) - 1)
    is_token = tokens.start[attributes] == positions
    return attributes[is_token & (tokens.token_type[attributes] != STRING)]


def _find_attributed_items(tokens: Tokens, attributes: Indices) -> Spans:
    """Return the tokens from each of `attributes` to the `;` or `}` that ends its item.

    Brackets decide, since an item in a macro's arguments has no node. An inner attribute, such as
    `#![cfg(test)]`, covers the rest of its module.
    """
    is_closing = tokens.match_words(") ] }")
    depths = np.cumsum(tokens.match_words("( [ {")) - np.cumsum(is_closing)  # after each token
    token_count = len(tokens)

    def find_next_tokens(candidates: Indices, expected_depths: Indices) -> Indices:
        """Return the first candidate after each attribute at its depth, or a token past the end."""
        keys = np.sort(depths[candidates] * token_count + candidates)
        keys = np.append(keys, (depths.max() + 1) * token_count)
        offsets = expected_depths * token_count
        next_tokens: Indices = keys[np.searchsorted(keys, offsets + attributes)] - offsets
        return next_tokens

    source_stops = tokens.offsets[np.searchsorted(tokens.offsets, attributes, side="right")]
    module_ends = find_next_tokens(np.flatnonzero(is_closing), depths[attributes] - 1)
    item_ends = find_next_tokens(np.flatnonzero(tokens.match_words("; }")), depths[attributes])
    is_inner = tokens.match_words("!", np.minimum(attributes + 1, token_count - 1))
    stops = np.minimum(module_ends, source_stops)
    return Spans(attributes, np.where(is_inner, stops, np.minimum(stops, item_ends + 1)))
