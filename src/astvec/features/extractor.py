"""Extraction of programs from a flat tree. Each step runs once, and only on demand."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from astvec.features import Tokenizer
from astvec.features.forest import Forest
from astvec.features.statements import (
    PreprocessingConfig,
    Subtrees,
    apply_granularity,
    assign_roles,
    split_statements,
)
from astvec.features.subtokens import ProgramTexts, collect_program_texts, count_stems
from astvec.features.words import count_words
from astvec.syntax.functions import Functions, find_functions
from astvec.syntax.scopes import find_local_names, find_variable_names
from astvec.syntax.tree import Tree
from astvec.utils.arrays import Indices, Mask, Ragged, Spans


class ProgramExtractor:
    """A view of a tree as programs. Program `i` is the nodes `starts[i] .. stops[i]`.

    The programs are the whole files, or the given `nodes`, or else the functions.
    """

    def __init__(
        self,
        tree: Tree,
        whole_files: bool = False,
        nodes: Spans | None = None,
        hide_types: bool = False,
    ) -> None:
        if nodes is not None:
            tree, new_ids = tree.remove_subtrees(_find_unused_nodes(tree, nodes))
            nodes = Spans(new_ids[nodes.start], new_ids[nodes.stop])
        hide_types = hide_types and bool(tree.grammar.language.type_annotations)
        self.tree = _normalize_typed_parameters(tree) if hide_types else tree
        self.whole_files = whole_files
        self.roles = assign_roles(self.tree, self.untyped if hide_types else None)
        self._subtrees: dict[PreprocessingConfig, Subtrees] = {}
        self._subtoken_counts: dict[Tokenizer, Ragged] = {}
        if whole_files:
            nodes = Spans.from_offsets(tree.source_offsets)
        elif nodes is None:
            nodes = tree.get_subtree_spans(self.functions.nodes)
        self.starts, self.stops = nodes.start, nodes.stop

    @cached_property
    def functions(self) -> Functions:
        """The functions of the tree."""
        return find_functions(self.tree, self.roles.statement)

    @cached_property
    def variables(self) -> Mask:
        """Which nodes name a variable."""
        return find_variable_names(self.tree)

    @cached_property
    def is_masked(self) -> Mask:
        """Which nodes are names that the network sees as `<name>`."""
        return find_local_names(self.tree, self.variables, self.functions, self.whole_files)

    @cached_property
    def sources(self) -> Indices:
        """The source index of each program."""
        return np.searchsorted(self.tree.source_offsets, self.starts, side="right") - 1

    @cached_property
    def untyped(self) -> Mask:
        """Which nodes are neither in a type annotation nor the arrow before one."""
        annotations = self.tree.find_nodes(self.tree.grammar.language.type_annotations)
        is_untyped = ~self.tree.mask_subtrees(annotations)
        is_untyped[annotations - 1] &= ~self.tree.grammar.get_token_table("->")[
            self.tree.kind[annotations - 1]
        ]
        return is_untyped

    @cached_property
    def is_content(self) -> Mask:
        """Which nodes are in the forest and outside type annotations."""
        return self.roles.kept & self.untyped

    def count_subtokens(self, tokenizer: Tokenizer) -> Ragged:
        """Return the text encoder's input for each program."""
        if tokenizer not in self._subtoken_counts:
            # Stored stem encoders did not see Rust's doc comments, and must keep their vectors.
            with_doc_nodes = tokenizer != "stems"
            texts = collect_program_texts(
                self.tree,
                self.functions,
                self.untyped,
                Spans(self.starts, self.stops),
                with_doc_nodes,
            )
            self._subtoken_counts[tokenizer] = count_subtokens(texts, tokenizer)
        return self._subtoken_counts[tokenizer]

    def build_forest(self, preprocessing: PreprocessingConfig) -> Forest:
        """Return the network's input."""
        forest = self.split_subtrees(preprocessing).forest.deduplicate()
        return (
            replace(forest, subtoken_counts=self.count_subtokens(preprocessing.tokenizer))
            if preprocessing.with_subtokens
            else forest
        )

    def find_program_nodes(self, nodes: Indices) -> tuple[Indices, Indices]:
        """Return the indices of each program and of each of the sorted `nodes` that it contains."""
        return Spans(self.starts, self.stops).find_contained(nodes)

    def split_subtrees(self, preprocessing: PreprocessingConfig) -> Subtrees:
        """Return the programs' statement subtrees, before equal ones are merged."""
        # These fields do not affect the subtrees, so they stay out of the cache key.
        preprocessing = replace(
            preprocessing, hide_types=False, with_subtokens=False, tokenizer="stems"
        )
        if preprocessing not in self._subtrees:
            self._subtrees[preprocessing] = split_statements(
                self.tree,
                apply_granularity(self.tree, self.roles, preprocessing.subtrees),
                self.is_masked if preprocessing.hide_names else None,
                self.starts,
                self.stops,
                preprocessing.max_children,
                preprocessing.operand_order,
            )
        return self._subtrees[preprocessing]

    def iterate_locations(self) -> Iterator[tuple[int, str, int, int]]:
        """Yield each program's source index, name, first line and last line."""
        if self.whole_files:
            return (
                (index, "", 1, source.line_count) for index, source in enumerate(self.tree.sources)
            )
        first, last = self.tree.get_line_ranges(self.starts, self.stops - 1)
        names = self.functions.names
        return zip(self.sources.tolist(), names, first.tolist(), last.tolist(), strict=True)


def count_subtokens(texts: ProgramTexts, tokenizer: Tokenizer) -> Ragged:
    """Return each program's input for the text encoder that `tokenizer` selects."""
    return count_stems(texts) if tokenizer == "stems" else count_words(texts)


def _find_unused_nodes(tree: Tree, programs: Spans) -> Spans:
    """Return the nodes that no program depends on: other functions' bodies and other sources."""
    language = tree.grammar.language
    bodies = tree.find_nodes(f"{language.blocks} {language.bodies}")
    bodies = bodies[tree.has_kind(language.callables, tree.parent[bodies])]
    is_in_program = programs.to_mask(len(tree))
    bodies = bodies[tree.get_subtree_spans(bodies).count(is_in_program) == 0]
    source = np.searchsorted(tree.source_offsets, tree.roots, side="right") - 1
    roots = tree.roots[Spans.from_offsets(tree.source_offsets).count(is_in_program)[source] == 0]
    unused = np.append(bodies, roots)
    return Spans(unused + 1, tree.end[unused])


def _normalize_typed_parameters(tree: Tree) -> Tree:
    """Give a typed default parameter, as in `a: int = 1`, the node kind of an untyped one."""
    kind = tree.kind.copy()
    for typed, untyped in tree.grammar.language.untyped_kinds.items():
        kind[tree.find_nodes(typed)] = tree.grammar.get_kind_table(untyped).argmax()
    return replace(tree, kind=kind)
