"""Algorithm 1 of the xASTNN paper: a syntax tree becomes a sequence of statement subtrees."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from xxhash import xxh3_64_intdigest

from astvec.features import Tokenizer
from astvec.features.forest import Forest
from astvec.features.operands import find_reversed_operators
from astvec.syntax import Granularity
from astvec.syntax.tree import Tree
from astvec.utils.arrays import Digests, Indices, Mask, compute_offsets, concatenate_ranges
from astvec.utils.hashing import mix_bits

END, BLOCK, MASKED_NAME, CHUNK = MARKERS = "<end>", "<block>", "<name>", "<chunk>"
REVERSED = "<reversed {}>"  # the label of an operator whose operands are in reverse order


@dataclass(frozen=True)
class PreprocessingConfig:
    """How syntax trees are prepared for a model."""

    hide_names: bool = False
    subtrees: Granularity = "statement"
    max_children: int = 0  # wider nodes are folded in chunks of this many; 0 for no limit
    hide_types: bool = False
    with_subtokens: bool = False  # whether the forest also holds subtoken counts
    tokenizer: Tokenizer = "stems"  # of those counts
    operand_order: bool = False  # whether reversed operators have labels of their own


@dataclass(frozen=True)
class Roles:
    """The role of each syntax node in the forest."""

    kept: Mask  # a node of the forest
    statement: Mask  # the root of a subtree, or a marker
    block: Mask


def assign_roles(tree: Tree, untyped: Mask | None = None) -> Roles:
    """Return the role of each node. With `untyped`, only those nodes are kept."""
    grammar, language = tree.grammar, tree.grammar.language
    texts, text_ids = tree.leaf_texts
    is_root = tree.depth == 0
    block = tree.match_kinds(language.blocks) & ~is_root
    sequence = tree.match_kinds(language.sequences) | is_root
    is_list_item = (block | sequence).take(tree.parent)
    is_else = tree.match_tokens("else") & tree.match_parent_kinds(language.else_parents)

    kept = ~grammar.is_punctuation.take(tree.kind) & (tree.is_named | ~is_list_item) | is_else
    has_positional_separators = tree.match_parent_kinds(language.positional_separator_parents)
    kept |= tree.match_tokens(":", ";") & has_positional_separators
    kept &= np.array([*map(bool, texts), True]).take(text_ids)
    wrappers = language.wrappers
    if untyped is not None:
        kept &= untyped
        wrappers += f" {language.typed_wrappers}"
    statement = tree.match_kinds(language.statements) | is_list_item | is_else | block | sequence
    if language.unbraced_body_parents:
        starts_body = tree.match_parent_kinds(language.unbraced_body_parents)
        starts_body &= tree.match_tokens(")", "else")
        is_sibling = tree.parent[1:] == tree.parent[:-1]
        statement[1:] |= starts_body[:-1] & tree.is_named[1:] & is_sibling

    child_counts = np.bincount(tree.parent[kept], minlength=len(tree))
    wrapper = tree.match_kinds(wrappers) & (child_counts == 1) & ~is_root
    # A wrapper that is a statement hands that role down to the node that replaces it.
    wrapped = np.flatnonzero(wrapper.take(tree.parent) & kept)
    outermost = tree.find_nearest_ancestors(statement | ~wrapper, tree.parent[wrapped])
    statement[wrapped] |= statement[outermost] & wrapper[outermost]
    kept &= ~wrapper & ~sequence
    return Roles(kept, statement & kept, block)


def apply_granularity(tree: Tree, roles: Roles, subtrees: Granularity) -> Roles:
    """Return the roles for one subtree per program or per token, neither of which needs markers."""
    if subtrees == "statement":
        return roles
    is_root, no_block = tree.depth == 0, np.zeros(len(tree), bool)
    if subtrees == "token":
        return Roles(roles.kept, roles.kept, no_block)
    is_root[tree.roots] = np.logical_or.reduceat(roles.kept, tree.roots)  # empty ones have no tree
    return Roles(roles.kept | is_root, is_root, no_block)


def assign_labels(
    tree: Tree, roles: Roles, is_masked: Mask | None, operand_order: bool = False
) -> tuple[list[str], Indices]:
    """Return the labels in use, and each node's label. `MARKERS` come first."""
    texts, text_ids = tree.leaf_texts
    candidates = [*MARKERS, *tree.grammar.labels, *texts]
    label = np.where(text_ids >= 0, text_ids + len(tree.grammar.labels), tree.kind) + len(MARKERS)
    label[roles.block] = label[tree.roots] = MARKERS.index(BLOCK)
    if is_masked is not None:
        np.putmask(label, is_masked, MARKERS.index(MASKED_NAME))
        if operand_order:
            operators = find_reversed_operators(tree, is_masked)
            operator_labels, inverse = np.unique(label[operators], return_inverse=True)
            label[operators] = len(candidates) + inverse
            candidates += [REVERSED.format(candidates[index]) for index in operator_labels.tolist()]
    is_used = np.zeros(len(candidates), bool)
    is_used[label[roles.kept]] = is_used[: len(MARKERS)] = True
    label_ids: dict[str, int] = {}
    new_ids = np.zeros(len(candidates), np.intp)
    new_ids[is_used] = [
        label_ids.setdefault(candidates[index], len(label_ids))
        for index in is_used.nonzero()[0].tolist()
    ]
    return list(label_ids), new_ids[label]


def hash_texts(texts: list[str]) -> Digests:
    """Return the 64-bit hash of each of `texts`."""
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, texts)), np.uint64, len(texts))


# The edges of each depth, deepest first: children, parents, and a multiplier per position.
_EdgeLevels = list[tuple[Indices, Indices, Digests]]


@dataclass(frozen=True)
class Subtrees:
    """The subtree of every kept node, before equal ones are merged."""

    forest: Forest  # the kept nodes in preorder, then the end marker and any chunks
    nodes: Indices  # the kept nodes
    statement_nodes: Indices  # the node in the tree of each entry of `forest.statements`
    edge_levels: _EdgeLevels

    def hash_with_masked_names(self, tree: Tree, roles: Roles, is_masked: Mask) -> Digests:
        """Return what `forest.digest` would be if the names `is_masked` were masked."""
        labels, label = assign_labels(tree, roles, is_masked)
        forest_label = np.concatenate([label[self.nodes], self.forest.label[len(self.nodes) :]])
        return _hash_subtrees(hash_texts(labels)[forest_label], self.edge_levels)


def split_statements(
    tree: Tree,
    roles: Roles,
    is_masked: Mask | None,
    starts: Indices,
    stops: Indices,
    max_children: int = 0,
    operand_order: bool = False,
) -> Subtrees:
    """Return the statement sequence of each program, which is the nodes `starts[i] .. stops[i]`."""
    labels, label = assign_labels(tree, roles, is_masked, operand_order)
    nodes = np.flatnonzero(roles.kept)
    forest_ids = np.cumsum(roles.kept) - 1
    inner = nodes[~roles.statement[nodes]]
    parents = forest_ids[tree.find_nearest_ancestors(roles.kept, tree.parent[inner])]
    label, child_offsets, children, parents = _group_edges(
        np.append(label[nodes], MARKERS.index(END)), forest_ids[inner], parents, max_children
    )
    edge_levels = _split_edges_by_depth(child_offsets, children, parents)
    digest = _hash_subtrees(hash_texts(labels)[label], edge_levels)
    height = np.zeros(len(label), np.intp)
    for level_children, level_parents, _ in edge_levels:
        np.maximum.at(height, level_parents, height[level_children] + 1)

    # Preorder puts statements in order. Blocks that end together close from the inside out.
    stride = int(tree.depth.max()) + 2
    roots, blocks = np.flatnonzero(roles.statement), np.flatnonzero(roles.block)
    keys = np.concatenate([roots * stride, tree.end[blocks] * stride - 1 - tree.depth[blocks]])
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    tree_nodes = np.concatenate([roots, blocks])[order]
    sequence = np.concatenate([forest_ids[roots], np.full(len(blocks), len(nodes))])[order]

    # A function that is no statement itself, such as a named lambda, still leads its sequence.
    is_leading = roles.kept[starts] & ~roles.statement[starts]
    first = np.searchsorted(keys, starts * stride) - is_leading
    counts = np.searchsorted(keys, stops * stride - tree.depth[starts]) - first
    offsets, positions = compute_offsets(counts), concatenate_ranges(first, counts)
    statements, statement_nodes = sequence[positions], tree_nodes[positions]
    statements[offsets[:-1][is_leading]] = forest_ids[starts[is_leading]]
    statement_nodes[offsets[:-1][is_leading]] = starts[is_leading]
    forest = Forest(labels, label, digest, height, child_offsets, children, offsets, statements)
    return Subtrees(forest, nodes, statement_nodes, edge_levels)


def _group_edges(
    label: Indices, children: Indices, parents: Indices, max_children: int
) -> tuple[Indices, Indices, Indices, Indices]:
    """Group the edges by parent. Chunk nodes take the children of a node that has too many."""
    while True:
        order = np.argsort(parents, kind="stable")
        children, parents = children[order], parents[order]
        arity = np.bincount(parents, minlength=len(label))
        offsets = compute_offsets(arity)
        if not max_children or arity.max() <= max_children:
            return label, offsets, children, parents
        edges = np.flatnonzero(arity[parents] > max_children)
        starts_chunk = (edges - offsets[parents[edges]]) % max_children == 0
        chunks = len(label) + np.arange(starts_chunk.sum())
        chunk_parents = parents[edges[starts_chunk]]
        parents[edges] = chunks[np.cumsum(starts_chunk) - 1]
        label = np.append(label, np.full(len(chunks), MARKERS.index(CHUNK)))
        children, parents = np.append(children, chunks), np.append(parents, chunk_parents)


def _split_edges_by_depth(
    child_offsets: Indices, children: Indices, parents: Indices
) -> _EdgeLevels:
    position = np.arange(1, len(children) + 1) - child_offsets[parents]
    factor = mix_bits(position.astype(np.uint64)) | np.uint64(1)
    depth = _compute_depths(len(child_offsets) - 1, children, parents)[children]
    # NumPy sorts 16-bit keys in linear time.
    order = np.argsort(depth.astype(np.min_scalar_type(depth.max(initial=0))), kind="stable")
    children, parents, factor = children[order], parents[order], factor[order]
    bounds = pairwise(compute_offsets(np.bincount(depth)[1:]).tolist())
    return [
        (children[start:stop], parents[start:stop], factor[start:stop]) for start, stop in bounds
    ][::-1]


def _hash_subtrees(digest: Digests, edge_levels: _EdgeLevels) -> Digests:
    """Return each node's Merkle hash, given the hash of its label in `digest`."""
    for children, parents, factor in edge_levels:
        np.add.at(digest, parents, mix_bits(digest[children]) * factor)
    return digest


def _compute_depths(node_count: int, children: Indices, parents: Indices) -> Indices:
    """Return each node's depth, by pointer jumping."""
    ancestors = np.arange(node_count)
    ancestors[children] = parents
    depth = np.zeros(node_count, np.intp)
    depth[children] = 1
    while (ancestor_depths := depth.take(ancestors)).any():
        depth += ancestor_depths
        ancestors = ancestors.take(ancestors)
    return depth
