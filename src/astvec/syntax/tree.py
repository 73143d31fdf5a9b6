"""Many syntax trees as flat arrays in preorder, so that all later work on them is vectorized."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from astvec.languages.grammar import Grammar, build_field_table
from astvec.languages.spec import Selector
from astvec.syntax.parse_units import ParseUnit
from astvec.syntax.parser import ParsedSource
from astvec.utils.arrays import Digests, Indices, Mask, Spans, compute_offsets, mark_run_starts
from astvec.utils.hashing import hash_spans

# After this many single steps toward the root, pointer jumping is the faster method.
_MAX_PARENT_STEP_COUNT = 32
_MAX_COMPARED_KIND_COUNT = 12  # beyond it, one table lookup per node is the faster method


@dataclass(frozen=True, eq=False)
class Tree:
    """The trees of sources that share a grammar, without comments and docstrings.

    A node is its index in preorder, and the subtree of node `i` is `range(i, end[i])`.
    """

    grammar: Grammar
    sources: Sequence[ParsedSource]
    units: list[ParseUnit]  # of all sources
    text: bytes  # of all units, as they were parsed
    text_offsets: Indices  # [units + 1] into `text`
    roots: Indices  # [units]
    source_offsets: Indices  # [sources + 1] into the nodes
    comments: Spans  # in `text`
    docstrings: Spans
    # One entry per node:
    kind: Indices
    parent: Indices  # a root is its own parent
    end: Indices
    depth: Indices
    start: Indices  # in `text`
    stop: Indices
    original_index: Indices  # before comments and other nodes were removed

    def __len__(self) -> int:
        return len(self.kind)

    def get_text(self, node: int) -> str:
        """Return the text of `node`."""
        return self.text[self.start[node] : self.stop[node]].decode(errors="replace")

    def get_byte_spans(self, nodes: Indices) -> Spans:
        """Return the span of each of `nodes` in `text`."""
        return Spans(self.start[nodes], self.stop[nodes])

    def hash_nodes(self, nodes: Indices) -> Digests:
        """Return the hash of the text of each of `nodes`."""
        return hash_spans(self.text, self.get_byte_spans(nodes))

    def match_kinds(self, selector: Selector) -> Mask:
        """Return which nodes `selector` selects."""
        mask = self._match_table(self.grammar.get_kind_table(selector), self._short_kind)
        for entry in selector.split():
            parent_pattern, _, child_pattern = entry.partition(">")
            if child_pattern and self.grammar.get_kind_table(parent_pattern).any():
                nodes = np.flatnonzero(self.match_parent_kinds(parent_pattern))
                nodes = nodes[self.has_kind(child_pattern.lstrip(">"), nodes)]
                if child_pattern.startswith(">"):  # only children
                    parents = self.parent[nodes]
                    nodes = nodes[(parents + 1 == nodes) & (self.end[parents] == self.end[nodes])]
                mask[nodes] = True
        return mask

    def find_nodes(self, selector: Selector) -> Indices:
        """Return the nodes that `selector` selects."""
        return self.match_kinds(selector).nonzero()[0]

    def match_parent_kinds(self, selector: Selector) -> Mask:
        """Return which nodes have a parent whose kind `selector` lists."""
        return self._match_table(self.grammar.get_kind_table(selector), self._short_parent_kind)

    def match_tokens(self, *texts: str) -> Mask:
        """Return which nodes are one of the keywords or operators in `texts`."""
        return self._match_table(self.grammar.get_token_table(*texts), self._short_kind)

    def has_kind(self, selector: Selector, nodes: Indices | int) -> Mask:
        """Return which of `nodes` have a kind that `selector` lists."""
        return self.grammar.get_kind_table(selector)[self.kind[nodes]]

    def is_in_field(self, selector: Selector, nodes: Indices) -> Mask:
        """Return which sorted `nodes` are children of a listed kind, in its field if given."""
        parent_kinds = self.parent_kind[nodes]
        is_match = self.grammar.get_kind_table(selector)[parent_kinds]
        expected_ids = build_field_table(self.grammar, selector)[parent_kinds]
        with_field = np.flatnonzero(expected_ids)
        is_match[with_field] = self._read_field_ids(nodes[with_field]) == expected_ids[with_field]
        return is_match

    def match_texts(self, pattern: bytes, nodes: Indices) -> Mask:
        """Return at the start of which `nodes` the regular expression `pattern` matches."""
        match = re.compile(pattern).match
        return np.array(
            [bool(match(self.text, start)) for start in self.start[nodes].tolist()], bool
        )

    def get_subtree_spans(self, nodes: Indices) -> Spans:
        """Return the range of nodes in the subtree of each of `nodes`."""
        return Spans(nodes, self.end[nodes])

    def mask_subtrees(self, nodes: Indices) -> Mask:
        """Return which nodes lie in the subtree of one of `nodes`."""
        return self.get_subtree_spans(nodes).to_mask(len(self))

    def remove_subtrees(self, removed: Spans) -> tuple[Tree, Indices]:
        """Return a tree without the `removed` runs of whole subtrees, and each node's new index.

        A removed node gets the index of the next node that is kept.
        """
        is_kept = ~removed.to_mask(len(self))
        kept, new_index = np.flatnonzero(is_kept), compute_offsets(is_kept)
        tree = replace(
            self,
            roots=new_index[self.roots],
            source_offsets=new_index[self.source_offsets],
            kind=self.kind[kept],
            parent=new_index[self.parent[kept]],
            end=new_index[self.end[kept]],
            depth=self.depth[kept],
            start=self.start[kept],
            stop=self.stop[kept],
            original_index=self.original_index[kept],
        )
        return tree, new_index

    def find_nearest_ancestors(self, mask: Mask, nodes: Indices) -> Indices:
        """Return each node itself or its nearest ancestor that is in `mask`, or else its root."""
        ancestors = nodes.copy()
        pending = np.flatnonzero(~mask[ancestors])
        for _ in range(_MAX_PARENT_STEP_COUNT):
            if not len(pending):
                return ancestors
            ancestors[pending] = parents = self.parent[ancestors[pending]]
            pending = pending[~mask[parents] & (self.depth[parents] > 0)]
        # Pointer jumping keeps a very deep tree from taking quadratic time.
        pointers = np.where(mask, np.arange(len(self)), self.parent)
        while not np.array_equal(jumped := pointers[pointers], pointers):
            pointers = jumped
        return pointers[ancestors]

    def get_children(self, node: int) -> list[int]:
        """Return the children of `node`, in order."""
        children, child, end = [], node + 1, self.end[node]
        while child < end:
            children.append(child)
            child = int(self.end[child])
        return children

    def get_line_ranges(self, first_nodes: Indices, last_nodes: Indices) -> tuple[Indices, Indices]:
        """Return the source lines on which `first_nodes` start, and on which `last_nodes` end.

        Each pair of nodes must lie in one unit.
        """
        first_bytes = self.start[first_nodes]
        last_bytes = np.maximum(first_bytes, self.stop[last_nodes] - 1)
        breaks = self._line_breaks
        first_lines = np.array([unit.first_line for unit in self.units], np.intp)
        unit_shifts = first_lines - np.searchsorted(breaks, self.text_offsets[:-1])
        shifts = unit_shifts[self._find_unit_indices(first_nodes)]
        return (
            np.searchsorted(breaks, first_bytes) + shifts,
            np.searchsorted(breaks, last_bytes) + shifts,
        )

    @cached_property
    def parent_kind(self) -> Indices:
        """The kind of each node's parent."""
        return self.kind.take(self.parent)

    @cached_property
    def is_named(self) -> Mask:
        """Which nodes are not keywords, operators or punctuation."""
        return self.grammar.is_named.take(self.kind)

    @cached_property
    def is_word(self) -> Mask:
        """Which nodes are leaves that hold a name or a literal."""
        language = self.grammar.language
        is_word = self.is_named & ~self.match_kinds(f"{language.blocks} {language.sequences}")
        is_word &= self.end == np.arange(1, len(self) + 1)
        is_word[self.roots] = False
        return is_word

    @cached_property
    def leaf_texts(self) -> tuple[list[str], Indices]:
        """The normalized texts of names and literals, and each node's index into them, or -1."""
        language = self.grammar.language
        leaves = np.flatnonzero(self.is_word)
        hashes, leaf_text_ids = np.unique(self.hash_nodes(leaves), return_inverse=True)
        representatives = np.empty(len(hashes), np.intp)
        representatives[leaf_text_ids] = leaves
        spans = self.get_byte_spans(representatives)
        texts = [self.text[start:stop].decode(errors="replace") for start, stop in spans]

        def normalize_texts(selector: Selector, normalize: Callable[[str], str]) -> None:
            selected = np.flatnonzero(self.has_kind(selector, leaves))
            old_ids, inverse = np.unique(leaf_text_ids[selected], return_inverse=True)
            leaf_text_ids[selected] = inverse + len(texts)
            texts.extend([normalize(texts[text_id]) for text_id in old_ids.tolist()])

        for kind, pattern in language.deleted_text_patterns.items():
            normalize_texts(kind, partial(re.compile(pattern).sub, ""))
        normalize_texts(language.strings, _to_string_label)
        text_ids = np.full(len(self), -1)
        text_ids[leaves] = leaf_text_ids
        return texts, text_ids

    @cached_property
    def _line_breaks(self) -> Indices:
        return np.flatnonzero(np.frombuffer(self.text, np.uint8) == ord("\n"))

    @cached_property
    def _short_kind(self) -> NDArray[np.uint16]:
        return self.kind.astype(np.uint16)

    @cached_property
    def _short_parent_kind(self) -> NDArray[np.uint16]:
        return self._short_kind.take(self.parent)

    @staticmethod
    def _match_table(table: Mask, kinds: NDArray[np.uint16]) -> Mask:
        """Return `table[kinds]`. Comparing with each of a few kind ids is faster than indexing."""
        kind_ids = table.nonzero()[0].tolist()
        if len(kind_ids) > _MAX_COMPARED_KIND_COUNT:
            return table.take(kinds)
        mask = np.zeros(len(kinds), bool)
        for kind_id in kind_ids:
            mask |= kinds == kind_id
        return mask

    def _find_unit_indices(self, nodes: Indices) -> Indices:
        return np.searchsorted(self.roots, nodes, side="right") - 1

    def _read_field_ids(self, nodes: Indices) -> Indices:
        """Read the field of each sorted node from tree-sitter. Too few are needed to store all."""
        field_ids, unit_indices = [], self._find_unit_indices(nodes)
        root_indices = self.original_index[self.roots[unit_indices]]
        descendants = (self.original_index[nodes] - root_indices).tolist()
        run_starts = np.flatnonzero(mark_run_starts(unit_indices)).tolist()
        for start, stop in pairwise([*run_starts, len(nodes)]):
            cursor = self.units[unit_indices[start]].root.walk()
            for descendant in descendants[start:stop]:
                cursor.goto_descendant(descendant)
                field_ids.append(cursor.field_id or 0)
        return np.array(field_ids, np.intp)


def _to_string_label(text: str) -> str:
    """Return a string's label: a quote, then its `text` without indentation."""
    if "\n" in text:
        text = "\n".join(line.strip() for line in text.split("\n"))
    return '"' + text if text else ""


def flatten_trees(sources: Sequence[ParsedSource]) -> Tree:
    """Return one flat tree for `sources`, which must share a grammar."""
    grammar = sources[0].grammar
    language = grammar.language
    units = [unit for source in sources for unit in source.units]
    columns = zip(*(unit.nodes for unit in units), strict=True)
    kind, start, stop, subtree_size = (
        np.frombuffer(b"".join(column), np.uintc).astype(np.intp) for column in columns
    )
    kind = np.minimum(kind, len(grammar.kinds) - 1)  # error nodes get the last kind id
    end = np.arange(len(kind)) + subtree_size

    node_offsets = compute_offsets(np.array([len(unit.nodes.kind) for unit in units]))
    text_offsets = compute_offsets(np.array([len(unit.text) for unit in units]))
    byte_shifts = np.repeat(text_offsets[:-1], np.diff(node_offsets))
    start += byte_shifts
    stop += byte_shifts

    docstrings = _find_docstrings(grammar, kind, end)
    dropped = np.flatnonzero(
        grammar.get_kind_table(f"{language.comments} {language.dropped}").take(kind)
    )
    comments = dropped[grammar.get_kind_table(language.comments)[kind[dropped]]]
    is_atom = grammar.get_kind_table(f"{language.strings} {language.atoms}")
    if language.has_nested_tokens:
        is_atom = is_atom | ~grammar.is_named
    atoms = np.flatnonzero(is_atom.take(kind))
    removed = Spans(  # an atom loses only its descendants
        np.concatenate([dropped, docstrings, atoms + 1]),
        end[np.concatenate([dropped, docstrings, atoms])],
    )
    is_kept = ~removed.to_mask(len(kind))
    is_kept[node_offsets[:-1]] = True
    kept = np.flatnonzero(is_kept)
    new_index = compute_offsets(is_kept)
    end = new_index[end[kept]]
    depth, parent = _compute_depths_and_parents(end)

    unit_offsets = compute_offsets(np.array([len(source.units) for source in sources]))
    return Tree(
        grammar,
        sources,
        units,
        text=b"".join(unit.text for unit in units),
        text_offsets=text_offsets,
        roots=new_index[node_offsets[:-1]],
        source_offsets=new_index[node_offsets[unit_offsets]],
        comments=Spans(start[comments], stop[comments]),
        docstrings=Spans(start[docstrings], stop[docstrings]),
        kind=kind[kept],
        parent=parent,
        end=end,
        depth=depth,
        start=start[kept],
        stop=stop[kept],
        original_index=kept,
    )


def _find_docstrings(grammar: Grammar, kind: Indices, end: Indices) -> Indices:
    """Return the statements that consist of one string."""
    if not grammar.language.docstrings:
        return np.zeros(0, np.intp)
    nodes = np.flatnonzero(
        grammar.get_kind_table(grammar.language.expression_statements).take(kind[:-1])
    )
    is_string: Mask = grammar.get_kind_table(grammar.language.docstrings)[kind[nodes + 1]]
    return nodes[is_string & (end[nodes + 1] == end[nodes])]


def _compute_depths_and_parents(end: Indices) -> tuple[Indices, Indices]:
    """Return each node's depth and parent, given where each subtree ends."""
    depth = np.arange(len(end)) - np.cumsum(np.bincount(end)[:-1])
    # NumPy sorts 8-bit and 16-bit keys in linear time.
    level_order = np.argsort(depth.astype(np.min_scalar_type(depth.max())), kind="stable")
    # A first child comes right after its parent, and its siblings follow it in level order.
    is_first_child = np.ones(len(end), bool)
    is_first_child[1:] = (depth[1:] > depth[:-1]) | (depth[1:] == 0)
    group_starts = np.flatnonzero(is_first_child[level_order])
    group_parents = level_order[group_starts]
    group_parents -= depth[group_parents] > 0  # a root is its own parent
    parent = np.empty_like(end)
    parent[level_order] = np.repeat(group_parents, np.diff(group_starts, append=len(end)))
    return depth, parent
