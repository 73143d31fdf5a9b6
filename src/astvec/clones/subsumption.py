"""Removal of clone instances that a larger group subsumes, so that no code is reported twice."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from astvec.clones.context import CloneGroup, CloneInstance, CloneType, ScanContext

_MIN_COVERED_RATIO = 0.75  # of an instance's tokens, for a reported instance to cover it
_MIN_MERGE_LENGTH_RATIO = 0.85  # of a reported block's length, for a block to join its group


class _ReportedInstance(NamedTuple):
    """A node of a linked list of the reported instances at one token, from the innermost out."""

    group_index: int
    instance: CloneInstance
    outer: _ReportedInstance | None


def sort_by_size(groups: list[CloneGroup]) -> list[CloneGroup]:
    """Return `groups` by their longest instance, descending, with fragments before blocks."""
    return sorted(
        groups,
        key=lambda group: (
            -max(instance.stop - instance.start for instance in group),
            group[0].clone_type == CloneType.BLOCK,
            group[0].start,
            group[0].fragment_id,
        ),
    )


def remove_subsumed(context: ScanContext, groups: list[CloneGroup]) -> list[CloneGroup]:
    """Return `groups`, largest first, without the instances that a larger group covers.

    Of the instances that one larger group covers, the first is kept to represent them.
    """
    reported_groups: list[CloneGroup] = []
    midpoints = sorted({instance.midpoint for group in groups for instance in group})
    innermost: dict[int, _ReportedInstance] = {}  # at each of `midpoints`
    for group in sort_by_size(groups):
        covers = [_find_covers(instance, innermost.get(instance.midpoint)) for instance in group]
        kept = _remove_covered(group, covers, reported_groups) if any(covers) else group
        if not context.is_reportable(kept):
            continue
        group_index = _find_equivalent_block_group(group, covers)
        if group_index is None:
            group_index = len(reported_groups)
            reported_groups.append([])
        else:
            kept = [
                instance
                for instance in kept
                if all(
                    node.group_index != group_index
                    for node in _iterate_outward(innermost.get(instance.midpoint))
                )
            ]
        reported_groups[group_index] += kept
        for instance in kept:
            node = _ReportedInstance(group_index, instance, innermost.get(instance.midpoint))
            for midpoint in instance.select_contained(midpoints):
                innermost[midpoint] = node
    return [
        sorted(group) if group[0].clone_type == CloneType.BLOCK else group
        for group in reported_groups
    ]


def _iterate_outward(node: _ReportedInstance | None) -> Iterator[_ReportedInstance]:
    while node:
        yield node
        node = node.outer


def _find_covers(
    instance: CloneInstance, innermost: _ReportedInstance | None
) -> list[_ReportedInstance]:
    """Return the reported instances that contain most of `instance`."""
    if not innermost:
        return []
    min_overlap = _MIN_COVERED_RATIO * instance.token_count
    return [
        node
        for node in _iterate_outward(innermost)
        if min(instance.stop, node.instance.stop) - max(instance.start, node.instance.start)
        >= min_overlap
    ]


def _remove_covered(
    group: CloneGroup, covers: list[list[_ReportedInstance]], reported_groups: list[CloneGroup]
) -> CloneGroup:
    """Return `group` with one instance left of those that each reported group covers."""
    # For each reported group: its covering instance, by index in `group`.
    covers_by_group: dict[int, dict[int, CloneInstance]] = defaultdict(dict)
    for member_index, nodes in enumerate(covers):
        for node in nodes:
            covers_by_group[node.group_index][member_index] = node.instance
    removed_indices: set[int] = set()
    for group_index, covering in covers_by_group.items():
        redundant_indices = list(covering)[1:]
        # A near-miss group does not show that one instance repeats code more often than the rest.
        (top_cover, top_count), *other_counts = Counter(covering.values()).most_common()
        has_extra_repeats = top_count > 1 and (not other_counts or other_counts[0][1] < top_count)
        if has_extra_repeats and reported_groups[group_index][-1].clone_type == CloneType.NEAR_MISS:
            redundant_indices = [i for i in redundant_indices if covering[i] != top_cover]
        removed_indices.update(redundant_indices)
    return [instance for i, instance in enumerate(group) if i not in removed_indices]


def _find_equivalent_block_group(
    group: CloneGroup, covers: list[list[_ReportedInstance]]
) -> int | None:
    """Return the index of a reported group of blocks that are only slightly longer, if any."""
    for instance, nodes in zip(group, covers, strict=True):
        for group_index, cover, _ in nodes:
            are_blocks = instance.clone_type == cover.clone_type == CloneType.BLOCK
            if are_blocks and instance.token_count >= _MIN_MERGE_LENGTH_RATIO * cover.token_count:
                return group_index
    return None
