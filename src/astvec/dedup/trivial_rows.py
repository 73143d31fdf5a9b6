"""Rows whose code says too little to identify them: prompts, and functions with a trivial body."""

import numpy as np

from astvec.clones.equivalence import MIN_FRAGMENT_TOKENS
from astvec.dedup.statements import Statements
from astvec.syntax import suppression
from astvec.syntax.functions import Functions
from astvec.syntax.tokens import Tokens
from astvec.utils.arrays import Digests, Mask, Spans
from astvec.utils.hashing import hash_byte_strings

_MAX_TRIVIAL_BODY_TOKENS = 3  # `return self.size`, but not `return a + b`


def find_prompts(tokens: Tokens, functions: Functions, is_compared: Mask) -> Mask:
    """Return which sources end where a body would start, or hold little but stubs."""
    sources = tokens.get_source_spans()
    spans = tokens.get_node_spans(functions.nodes)
    # In Ruby, an empty function has no node for its body.
    is_empty = tokens.tree.get_subtree_spans(functions.nodes).count(tokens.is_statement) <= 1
    is_empty &= tokens.match_words("end", spans.stop - 1)
    stubs = Spans.concatenate(suppression.find_stubs(tokens), spans.take(is_empty))
    is_stub = stubs.to_mask(len(tokens))
    has_only_stubs = sources.count(is_stub) > 0
    if has_only_stubs.any():
        in_functions = tokens.tree.mask_subtrees(functions.nodes)
        is_import = suppression.find_imports(tokens, in_functions).to_mask(len(tokens))
        has_only_stubs &= sources.count(is_compared & ~is_stub & ~is_import) < MIN_FRAGMENT_TOKENS
    return has_only_stubs | tokens.match_words(": {", sources.stop - 1)


def find_trivial_functions(statements: Statements, spans: Spans) -> Mask:
    """Return which sources, given as `spans` of `statements`, are an accessor or the like."""
    bodies = Spans(np.minimum(spans.start + 1, spans.stop), spans.stop)
    body_sizes = bodies.sum(statements["token_count"].astype(np.intp))
    is_function = spans.count(statements["function_id"] < 0) == 0
    return is_function & (bodies.lengths > 0) & (body_sizes <= _MAX_TRIVIAL_BODY_TOKENS)


def hash_documentation(tokens: Tokens, is_selected: Mask) -> Digests:
    """Return the hash of each selected source's comments and docstrings; 0 if it has none."""
    source_map = tokens.source_map
    spans = Spans.concatenate(tokens.comments, source_map.map_spans(tokens.tree.docstrings))
    source_indices = np.searchsorted(source_map.offsets, spans.start, side="right") - 1
    is_kept = is_selected[source_indices]
    texts = [b"".join(source_map.text[start:stop].split()) for start, stop in spans.take(is_kept)]
    hashes = np.zeros(len(is_selected), np.uint64)
    np.add.at(hashes, source_indices[is_kept], hash_byte_strings(texts))
    return hashes
