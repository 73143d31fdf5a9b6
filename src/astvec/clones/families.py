"""Families: all implementations of one helper in one group, whether equal, edited or rewritten."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from astvec.clones.context import CloneGroup, CloneInstance, CloneType
from astvec.clones.group_ranking import RankedGroup
from astvec.matching.clustering import label_connected_components


def remove_shown_groups(groups: list[RankedGroup], copies: list[RankedGroup]) -> list[RankedGroup]:
    """Return the `groups` of functions that no group in `copies` shows, as larger code or alone.

    A minor group of `copies` hides only minor `groups`.
    """
    midpoints = sorted({instance.midpoint for group in groups for instance in group.instances})
    # The index in `copies` of the innermost group at each midpoint: of the listed ones, and of all.
    labels: dict[bool, dict[int, int]] = {False: {}, True: {}}
    for label, (instances, _, is_minor) in enumerate(copies):  # the largest come first
        for instance in instances:
            for midpoint in instance.select_contained(midpoints):
                labels[True][midpoint] = labels[is_minor][midpoint] = label

    def is_shown(group: RankedGroup) -> bool:
        return _is_one_label(labels[group.is_minor].get(item.midpoint) for item in group.instances)

    return [group for group in groups if not is_shown(group)]


def merge_families(
    copies: list[RankedGroup], semantic_groups: list[CloneGroup]
) -> list[RankedGroup]:
    """Return `copies` and `semantic_groups`, where those that share a function are one group.

    A minor group joins no family. It is omitted if a `semantic` group lists all of its members.
    """
    rewrites = [RankedGroup(group, None, is_minor=False) for group in semantic_groups]
    rewrites = remove_shown_groups(rewrites, copies)
    rewrite_indices = {
        instance.fragment_id: group_index
        for group_index, group in enumerate(rewrites)
        for instance in group.instances
    }

    def is_listed_as_semantic(group: RankedGroup) -> bool:
        return _is_one_label(rewrite_indices.get(item.fragment_id) for item in group.instances)

    copies = [group for group in copies if not (group.is_minor and is_listed_as_semantic(group))]
    groups = copies + rewrites
    copy_indices = {
        instance.fragment_id: group_index
        for group_index, group in enumerate(copies)
        if not group.is_minor
        for instance in group.instances
    }
    edges = [
        (copy_indices[instance.fragment_id], group_index)
        for group_index, group in enumerate(rewrites, len(copies))
        for instance in group.instances
        if instance.fragment_id in copy_indices
    ]
    labels = label_connected_components(len(groups), *np.array(edges, np.intp).reshape(-1, 2).T)
    families = defaultdict(list)
    for label, group in zip(labels.tolist(), groups, strict=True):
        families[label].append(group)
    return [parts[0] if len(parts) == 1 else _join_parts(parts) for parts in families.values()]


def _is_one_label(labels: Iterable[int | None]) -> bool:
    """Return whether all `labels` are equal, and not None."""
    distinct_labels = set(labels)
    return len(distinct_labels) == 1 and None not in distinct_labels


def _join_parts(parts: list[RankedGroup]) -> RankedGroup:
    """Return the most probable group of copies, followed by the others as `semantic` members."""
    core = max(parts, key=lambda part: part.merge_probability or 0)
    instances = {instance.fragment_id: instance for instance in core.instances}
    for instance in _iterate_semantic_instances(parts):
        instances.setdefault(instance.fragment_id, instance)
    return core._replace(instances=list(instances.values()))


def _iterate_semantic_instances(parts: list[RankedGroup]) -> Iterator[CloneInstance]:
    """Yield all instances as `semantic`. One without a probability gets the family's lowest."""
    semantic_parts = [part for part in parts if part.merge_probability is None]
    min_score = min(instance.score for part in semantic_parts for instance in part.instances)
    for part in reversed(parts):  # the semantic parts are last
        for instance in part.instances:
            has_probability = instance.clone_type == CloneType.SEMANTIC and instance.score < 1
            score = instance.score if has_probability else min_score
            yield instance._replace(clone_type=CloneType.SEMANTIC, score=score)
