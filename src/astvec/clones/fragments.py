"""Detection of clones of whole fragments: exact, renamed and near-miss (Types 1 to 3)."""

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import LCSseq

from astvec.clones.context import CloneGroup, CloneInstance, CloneType, ScanContext
from astvec.clones.equivalence import MIN_FRAGMENT_TOKENS, EquivalenceClasses
from astvec.index.tables import FragmentTable
from astvec.matching.clustering import Star, build_star_clusters
from astvec.matching.lsh import find_candidate_pairs
from astvec.matching.near_miss import NearMissScorer
from astvec.syntax.fragments import FragmentKind
from astvec.utils.arrays import Floats, Indices, Mask

_MAX_LITERAL_RATIO = 0.6  # code without branches that has more literals is a data table
_MIN_OUTER_SIMILARITY = 0.6  # of two fragments' tokens outside the children that both contain


def find_fragment_groups(
    context: ScanContext, classes: EquivalenceClasses, scorer: NearMissScorer
) -> list[CloneGroup]:
    """Return a group per star cluster of similar classes, and per other class with duplicates."""
    fragments = context.index.fragments
    class_sizes = classes.members.lengths
    nested_keys = _find_nested_class_pairs(fragments, classes)
    has_cloned_child = _mark_parents_of_clones(fragments, classes)

    def score_classes(left: Indices, right: Indices) -> Floats:
        left_ids, right_ids = classes.representatives[left], classes.representatives[right]
        scores = scorer.score_pairs(left_ids, right_ids, context.threshold)
        keys = left * len(class_sizes) + right
        scores[nested_keys[np.searchsorted(nested_keys, keys)] == keys] = 0
        may_share_child = has_cloned_child[left_ids] & has_cloned_child[right_ids]
        for pair in np.flatnonzero((scores > 0) & may_share_child):
            scores[pair] *= _are_similar_outside_children(
                fragments, classes, scorer, left_ids[pair], right_ids[pair]
            )
        return scores

    left, right = find_near_miss_candidates(context, classes)
    stars = build_star_clusters(
        left, right, score_classes(left, right), class_sizes, score_classes, context.threshold
    )
    clustered_ids = {class_id for star in stars for class_id in star}
    duplicated_ids = np.flatnonzero(class_sizes > 1).tolist()
    stars += [{class_id: 1.0} for class_id in duplicated_ids if class_id not in clustered_ids]
    return [build_fragment_group(star, context, classes) for star in stars]


def find_near_miss_candidates(
    context: ScanContext, classes: EquivalenceClasses
) -> tuple[Indices, Indices]:
    """Return the pairs of class ids that MinHash LSH proposes for scoring."""
    fragments = context.index.fragments
    class_ids = np.flatnonzero(_mark_near_miss_eligible(fragments)[classes.representatives])
    first_ids = classes.representatives[class_ids]
    last_ids = classes.members.values[classes.members.offsets[class_ids + 1] - 1]
    sides = (context.sides[first_ids] == 0, context.sides[last_ids] == 1)
    left, right = find_candidate_pairs(
        fragments.minhashes[first_ids],
        fragments.family[first_ids],
        sides if context.is_two_sided else None,
    )
    return class_ids[left], class_ids[right]


def is_data_table(literal_ratios: NDArray[np.floating], has_branches: Mask) -> Mask:
    """Return which pieces of code are mostly literals and have no control flow."""
    return (literal_ratios > _MAX_LITERAL_RATIO) & ~has_branches


def _mark_near_miss_eligible(fragments: FragmentTable) -> Mask:
    """Return which fragments may be near-misses. The others are clones only if they are equal.

    Those are files, types, data tables, and scripts and closures that consist mostly of other
    functions, such as a test suite. Their children are compared separately.
    """
    child_ids = np.flatnonzero(
        (fragments.parent_distance > 0) & (fragments.size >= MIN_FRAGMENT_TOKENS)
    )
    child_sizes = np.bincount(
        fragments.parent[child_ids], fragments.size[child_ids], len(fragments)
    )
    is_named = fragments.has_kind(FragmentKind.FUNCTION, FragmentKind.MACRO)
    is_anonymous = fragments.has_kind(FragmentKind.SCRIPT, FragmentKind.CLOSURE)
    is_logic = is_named | (is_anonymous & (2 * child_sizes < fragments.size))
    literal_ratios = fragments.literal_count / np.maximum(fragments.size, 1)
    return is_logic & ~is_data_table(literal_ratios, fragments.branch_count > 0)


def _find_nested_class_pairs(fragments: FragmentTable, classes: EquivalenceClasses) -> Indices:
    """Return the sorted keys `left * class_count + right` of classes with nested fragments."""
    class_count = len(classes.members)
    keys = [np.array([class_count * class_count])]  # a sentinel for binary search
    descendants = ancestors = classes.members.values
    while (has_parent := fragments.parent_distance[ancestors] > 0).any():
        descendants, ancestors = descendants[has_parent], fragments.parent[ancestors[has_parent]]
        has_class = classes.class_ids[ancestors] >= 0
        inner = classes.class_ids[descendants[has_class]]
        outer = classes.class_ids[ancestors[has_class]]
        keys += [inner * class_count + outer, outer * class_count + inner]
    return np.sort(np.concatenate(keys))


def _mark_parents_of_clones(fragments: FragmentTable, classes: EquivalenceClasses) -> Mask:
    """Return which fragments have a child that is equal to another fragment."""
    cloned_ids = classes.members.take(np.flatnonzero(classes.members.lengths > 1)).values
    has_parent = fragments.parent_distance[cloned_ids] > 0
    parent_ids = fragments.parent[cloned_ids[has_parent]]
    is_parent = np.zeros(len(fragments), bool)
    is_parent[parent_ids] = True
    return is_parent


def _are_similar_outside_children(
    fragments: FragmentTable,
    classes: EquivalenceClasses,
    scorer: NearMissScorer,
    left_id: int,
    right_id: int,
) -> bool:
    """Return whether two fragments are still similar without the children that both contain."""

    def find_children_by_class(parent_id: int) -> dict[int, int]:
        ids = np.arange(parent_id + 1, np.searchsorted(fragments.start, fragments.stop[parent_id]))
        child_ids = ids[(fragments.parent[ids] == parent_id) & (classes.class_ids[ids] >= 0)]
        return dict(zip(classes.class_ids[child_ids].tolist(), child_ids.tolist(), strict=True))

    right_children = find_children_by_class(right_id)
    shared_length = sum(
        fragments.compared_count[child_id]
        for class_id, child_id in find_children_by_class(left_id).items()
        if class_id in right_children
    )
    if not shared_length:
        return True
    left_tokens, right_tokens = scorer.token_strings[left_id], scorer.token_strings[right_id]
    outer_lcs_length = LCSseq.similarity(left_tokens, right_tokens) - shared_length
    outer_length = len(left_tokens) + len(right_tokens) - 2 * shared_length
    return bool(2 * outer_lcs_length >= _MIN_OUTER_SIMILARITY * outer_length)


def build_fragment_group(
    star: Star, context: ScanContext, classes: EquivalenceClasses
) -> CloneGroup:
    """Return the fragments of the star's center, followed by the others in order of score."""
    (center_id, _), *near_misses = star.items()
    group = create_equal_instances(context, classes.members[center_id])
    for class_id, score in sorted(near_misses, key=lambda item: (-item[1], item[0])):
        group += [
            context.create_instance(fragment_id, CloneType.NEAR_MISS, score)
            for fragment_id in classes.members[class_id].tolist()
        ]
    return _remove_nested_instances(group) if len(near_misses) > 1 else group


def create_equal_instances(context: ScanContext, fragment_ids: Indices) -> CloneGroup:
    """Return the instances of fragments of one class, with types that refer to the first."""
    hashes = context.index.fragments.exact_hash[fragment_ids].tolist()
    return [
        context.create_instance(
            fragment_id, CloneType.EXACT if exact_hash == hashes[0] else CloneType.RENAMED
        )
        for fragment_id, exact_hash in zip(fragment_ids.tolist(), hashes, strict=True)
    ]


def _remove_nested_instances(group: CloneGroup) -> CloneGroup:
    """Of instances that contain each other, keep the best match, which is the earliest."""
    kept: list[tuple[int, CloneInstance]] = []
    for rank, instance in sorted(enumerate(group), key=lambda item: item[1].start):
        if not kept or instance.start >= kept[-1][1].stop:
            kept.append((rank, instance))
        elif rank < kept[-1][0]:
            kept[-1] = rank, instance
    return [instance for _, instance in sorted(kept)]
