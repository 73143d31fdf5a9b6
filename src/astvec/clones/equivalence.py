"""Equivalence classes of fragments under renaming, so that equal fragments are compared once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from astvec.clones.context import ScanContext
from astvec.index.tables import FragmentTable, Index
from astvec.syntax.fragments import FragmentKind
from astvec.utils.arrays import Indices, Mask, Ragged, compute_offsets, expand_row_indices

MIN_FRAGMENT_TOKENS = 16  # of a near-miss; between smaller fragments, similarity is no evidence
_LONG_FUNCTION_LINE_COUNT = 8
_MIN_LONG_FUNCTION_TOKENS = 10  # the lower limit for a function with that many lines
_MAX_TYPE_HEADER_TOKENS = 10  # `public final class Box extends Shape`, with a margin
_MAX_FILE_HEADER_TOKENS = 2  # `export default`


@dataclass(frozen=True, eq=False)
class EquivalenceClasses:
    """A partition of the reportable fragments into classes that are equal after renaming."""

    members: Ragged  # the fragment ids of each class, those of the main side first
    class_ids: Indices  # of each fragment; -1 if it has no class

    @cached_property
    def representatives(self) -> Indices:
        """The first fragment of each class."""
        return self.members.values[self.members.offsets[:-1]]


def find_equivalence_classes(context: ScanContext) -> EquivalenceClasses:
    """Return the classes that are large enough to report, in order of first occurrence."""
    fragments = context.index.fragments
    is_eligible = ~fragments.is_ignored & ~_mark_wrappers(fragments)
    is_eligible &= ~fragments.is_accepted & (fragments.size >= _MIN_LONG_FUNCTION_TOKENS)
    members, max_line_counts = _partition_fragments(context, np.flatnonzero(is_eligible))
    representatives = members.values[members.offsets[:-1]]
    is_function = fragments.kind[representatives] == FragmentKind.FUNCTION
    is_long_function = is_function & (max_line_counts >= _LONG_FUNCTION_LINE_COUNT)
    is_large = is_long_function | (fragments.size[representatives] >= MIN_FRAGMENT_TOKENS)
    return _select_classes(fragments, members, is_large & (max_line_counts >= context.min_lines))


def find_function_classes(context: ScanContext) -> EquivalenceClasses:
    """Return the classes of all reusable functions, however small."""
    function_ids = np.flatnonzero(mark_reusable_functions(context.index))
    members, max_line_counts = _partition_fragments(context, function_ids)
    is_selected = max_line_counts >= context.min_function_lines
    return _select_classes(context.index.fragments, members, is_selected)


def mark_reusable_functions(index: Index) -> Mask:
    """Return which fragments are named functions that are not ignored, accepted or in a test."""
    fragments = index.fragments
    is_excluded = fragments.is_ignored | fragments.is_accepted | index.is_in_test(fragments.start)
    has_body = fragments.size > 0  # the tokens of a stub do not count
    return (fragments.kind == FragmentKind.FUNCTION) & has_body & ~is_excluded


def _partition_fragments(context: ScanContext, fragment_ids: Indices) -> tuple[Ragged, Indices]:
    """Return the members of each class, and the line count of its longest member."""
    fragments = context.index.fragments
    # Equal tokens imply one class, even if a nearby syntax error made them parse differently.
    _, first_indices, inverse = np.unique(
        fragments.exact_hash[fragment_ids], return_index=True, return_inverse=True
    )
    renamed_hashes = fragments.renamed_hash[fragment_ids[first_indices]][inverse]
    _, first_indices, inverse = np.unique(renamed_hashes, return_index=True, return_inverse=True)
    labels = np.argsort(np.argsort(first_indices))[inverse]
    order = np.lexsort((fragment_ids, context.sides[fragment_ids], labels))
    members = Ragged(compute_offsets(np.bincount(labels)), fragment_ids[order])
    max_line_counts = np.zeros(len(members), np.intp)
    np.maximum.at(max_line_counts, labels, fragments.line_count[fragment_ids])
    return members, max_line_counts


def _select_classes(
    fragments: FragmentTable, members: Ragged, is_selected: Mask
) -> EquivalenceClasses:
    members = members.take(np.flatnonzero(is_selected))
    class_ids = np.full(len(fragments), -1)
    class_ids[members.values] = expand_row_indices(members.offsets)
    return EquivalenceClasses(members, class_ids)


def _mark_wrappers(fragments: FragmentTable) -> Mask:
    """Return which files, scripts and types add little to one child, which is reported instead."""
    child_ids = np.flatnonzero(fragments.parent_distance)
    max_child_sizes = np.zeros(len(fragments), np.int32)
    np.maximum.at(max_child_sizes, fragments.parent[child_ids], fragments.size[child_ids])
    extra_sizes = fragments.size - max_child_sizes
    max_header_sizes = np.where(
        fragments.kind == FragmentKind.FILE, _MAX_FILE_HEADER_TOKENS, _MAX_TYPE_HEADER_TOKENS
    )
    adds_only_header = (extra_sizes <= max_header_sizes) & (max_child_sizes >= MIN_FRAGMENT_TOKENS)
    return (fragments.kind <= FragmentKind.TYPE) & (adds_only_header | (extra_sizes == 0))
