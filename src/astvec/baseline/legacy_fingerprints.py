"""The fingerprints of baseline format 1, which hash the network's statement trees and not tokens.

Stored baselines depend on every step of these hashes, so none may change.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from astvec.features.extractor import ProgramExtractor
from astvec.features.sparse import MASKED_PREPROCESSING
from astvec.features.statements import hash_texts
from astvec.syntax.scopes import match_called_names
from astvec.syntax.tree import Tree
from astvec.utils.arrays import Digests, Indices, Spans, compute_offsets, expand_row_indices
from astvec.utils.hashing import mix_bits

_MAX_SHIFT_STATEMENT_COUNT = 6  # between an end of a format 1 block and that of a current block


class FingerprintedLines(NamedTuple):
    """A range of lines as format 1 would have recorded it."""

    name: str  # empty for a block
    first_line: int
    last_line: int
    fingerprint: str


def fingerprint_functions(tree: Tree) -> Iterator[tuple[int, FingerprintedLines]]:
    """Yield every function in `tree`, with the index of its source."""
    extractor = ProgramExtractor(tree)
    hashes = _hash_functions(extractor).tolist()
    for location, function_hash in zip(extractor.iterate_locations(), hashes, strict=True):
        source_index, name, first_line, last_line = location
        yield source_index, FingerprintedLines(name, first_line, last_line, f"{function_hash:016x}")


def fingerprint_blocks(
    tree: Tree, line_ranges: list[list[tuple[int, int]]]
) -> Iterator[tuple[int, FingerprintedLines]]:
    """Yield the statement sequences that nearly coincide with one of each source's `line_ranges`.

    An entry does not record the length of its block, so all likely extents are hashed.
    """
    extractor = ProgramExtractor(tree, nodes=Spans.from_offsets(tree.source_offsets))
    texts, text_ids = tree.leaf_texts
    variables = np.flatnonzero(extractor.variables)
    is_constant = np.array([text[:1].isupper() for text in texts] + [False])[text_ids[variables]]
    is_masked = extractor.is_masked.copy()
    is_called = match_called_names(tree, variables)
    is_masked[variables] = (is_masked[variables] | ~is_constant) & ~is_called
    subtrees = extractor.split_subtrees(MASKED_PREPROCESSING)
    statements = np.flatnonzero(~extractor.roles.block[subtrees.statement_nodes])
    subtree_hashes = subtrees.hash_with_masked_names(tree, extractor.roles, is_masked)
    hashes = mix_bits(subtree_hashes[subtrees.forest.statements[statements]])
    hashes = ((hashes >> np.uint64(32)) | np.uint64(1)).astype("<u4")
    nodes = subtrees.statement_nodes[statements]
    lines, _ = tree.get_line_ranges(nodes, nodes)
    offsets = np.searchsorted(statements, subtrees.forest.statement_offsets).tolist()

    for source_index, (source_start, source_stop) in enumerate(pairwise(offsets)):
        source_lines = lines[source_start:source_stop].tolist()
        source_hashes = hashes[source_start:source_stop]
        extents = {
            extent
            for line_range in line_ranges[source_index]
            for extent in _list_nearby_extents(source_lines, *line_range)
        }
        for first, last in sorted(extents):
            fingerprint = f"{xxh3_64_intdigest(source_hashes[first : last + 1].tobytes()):016x}"
            first_line, last_line = source_lines[first], source_lines[last]
            yield source_index, FingerprintedLines("", first_line, last_line, fingerprint)


def _list_nearby_extents(
    statement_lines: list[int], first_line: int, last_line: int
) -> list[tuple[int, int]]:
    """Return the inclusive ranges of statements whose two ends are near the two given lines."""
    first_indices, last_indices = (
        range(
            max(center - _MAX_SHIFT_STATEMENT_COUNT, 0),
            min(center + _MAX_SHIFT_STATEMENT_COUNT, len(statement_lines)),
        )
        for center in (
            bisect_left(statement_lines, first_line),
            bisect_left(statement_lines, last_line),
        )
    )
    return [(first, last) for first in first_indices for last in last_indices if first <= last]


def _hash_functions(extractor: ProgramExtractor) -> Digests:
    """Hash each function's statements with their depths, and the pattern of its local names."""
    subtrees = extractor.split_subtrees(MASKED_PREPROCESSING)
    forest = subtrees.forest
    depths = extractor.tree.depth[subtrees.statement_nodes]
    first_statements = forest.statement_offsets[expand_row_indices(forest.statement_offsets)]
    relative_depths = (depths - depths[first_statements]).astype(np.uint64)
    statement_hashes = forest.digest[forest.statements] + relative_depths
    structure_hashes = _hash_sequences(statement_hashes, forest.statement_offsets)

    # Each use of a local name is encoded as the position of that name's first use.
    use_nodes, name_hashes = _find_local_uses(extractor)
    distinct_names, name_ids = np.unique(name_hashes, return_inverse=True)
    function_indices, use_indices = extractor.find_program_nodes(use_nodes)
    offsets = compute_offsets(np.bincount(function_indices, minlength=len(forest)))
    keys = function_indices * len(distinct_names) + name_ids[use_indices]
    _, first_indices, inverse = np.unique(keys, return_index=True, return_inverse=True)
    first_uses = (first_indices[inverse] - offsets[function_indices]).astype(np.uint64)
    return mix_bits(structure_hashes) + _hash_sequences(first_uses, offsets)


def _hash_sequences(values: Digests, offsets: Indices) -> Digests:
    """Return an order-dependent hash of each row of a ragged array."""
    positions = np.arange(len(values)) - np.repeat(offsets[:-1], np.diff(offsets))
    item_hashes = mix_bits(mix_bits(values) + positions.astype(np.uint64))
    prefix_sums = np.append(np.uint64(0), np.cumsum(item_hashes))
    return prefix_sums[offsets[1:]] - prefix_sums[offsets[:-1]]


def _find_local_uses(extractor: ProgramExtractor) -> tuple[Indices, Digests]:
    """Return the node and the name's hash of each use of a local, including format strings."""
    tree, language = extractor.tree, extractor.tree.grammar.language
    texts, text_ids = tree.leaf_texts
    uses = [(node, texts[text_ids[node]]) for node in np.flatnonzero(extractor.is_masked).tolist()]
    if language.placeholder_pattern:
        uses += [
            (node, name)
            for node in tree.find_nodes(language.strings).tolist()
            for name in re.findall(language.placeholder_pattern, tree.get_text(node))
        ]
    uses.sort(key=lambda use: use[0])
    return np.array([node for node, _ in uses], np.intp), hash_texts([name for _, name in uses])
