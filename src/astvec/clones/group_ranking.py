"""The ranking of groups of copies, from the merge probabilities of their pairs."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from astvec.clones.context import (
    CloneGroup,
    CloneInstance,
    CloneType,
    ScanContext,
    get_fragment_ids,
)
from astvec.clones.fragments import create_equal_instances
from astvec.clones.ranking import predict_merge
from astvec.index.tables import Index
from astvec.matching.near_miss import NearMissScorer
from astvec.syntax.fragments import FragmentKind


class RankedGroup(NamedTuple):
    """A clone group with its merge probability, and whether it is minor."""

    instances: CloneGroup
    merge_probability: float | None  # None for a `semantic` group
    is_minor: bool


class _ScoredPair(NamedTuple):
    left: CloneInstance
    right: CloneInstance
    merge_probability: float
    is_minor: bool


def rank_groups(
    context: ScanContext, scorer: NearMissScorer, groups: list[CloneGroup]
) -> list[RankedGroup]:
    """Rank each group by its best pair. It is minor if all of its pairs are.

    A group of functions is split if only some of them are worth merging.
    """
    index = context.index
    pairs_by_group = [_select_pairs(index, group) for group in groups]
    pairs = [*group_pairs for group_pairs in pairs_by_group]
    left, right = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    probabilities, is_minor, _ = predict_merge(index, scorer, left, right, context.memo)
    rounded = probabilities.astype(float).round(3).tolist()
    scored_pairs = map(_ScoredPair, left, right, rounded, is_minor.tolist(), strict=True)
    return [
        *_split_group(context, group, list(islice(scored_pairs, len(group_pairs))))
        for group, group_pairs in zip(groups, pairs_by_group, strict=True)
    ]


def _is_splittable(index: Index, group: CloneGroup) -> bool:
    """Return whether `group` has near-misses of a named function that is outside test files."""
    center = group[0]
    return (
        group[-1].clone_type == CloneType.NEAR_MISS
        and index.fragments.kind.item(center.fragment_id) == FragmentKind.FUNCTION
        and not index.is_test_file[center.file_index]
    )


def _hash_content(index: Index, instance: CloneInstance) -> int:
    """Return a value that the equal instances of a group share. Its blocks are all equal."""
    is_block = instance.fragment_id < 0
    return 0 if is_block else int(index.fragments.renamed_hash[instance.fragment_id])


def _group_by_content(index: Index, instances: CloneGroup) -> dict[int, CloneGroup]:
    """Return `instances` by their `_hash_content`, in order of first occurrence."""
    instances_by_hash: dict[int, CloneGroup] = defaultdict(list)
    for instance in instances:
        instances_by_hash[_hash_content(index, instance)].append(instance)
    return instances_by_hash


def _select_pairs(index: Index, group: CloneGroup) -> list[tuple[CloneInstance, CloneInstance]]:
    """Return the pairs that compare the first instance with the others, or equal ones."""
    outside_tests = [instance for instance in group if not index.is_test_file[instance.file_index]]
    if len(outside_tests) < 2:
        return [(group[0], group[1])]
    classes = list(_group_by_content(index, outside_tests).values())
    pairs = [(equal[0], equal[1]._replace(score=1.0)) for equal in classes if len(equal) > 1]
    if _is_splittable(index, group):
        return pairs + [(group[0], equal[0]) for equal in classes[1:]]
    return pairs if len(classes[0]) > 1 else [*pairs, (outside_tests[0], outside_tests[1])]


def _split_group(
    context: ScanContext, group: CloneGroup, pairs: list[_ScoredPair]
) -> Iterator[RankedGroup]:
    """Yield `group`, or its parts that are worth merging and then the minor remainder."""
    index = context.index
    major_pairs = [pair for pair in pairs if not pair.is_minor]
    if len(major_pairs) in (0, len(pairs)) or not _is_splittable(index, group):
        yield _rank_by_best_pair(group, pairs)
        return

    instances_by_hash = _group_by_content(index, group)
    parts = []
    if center_pairs := [pair for pair in major_pairs if pair.left == group[0]]:
        instances = [group[0], *(pair.right for pair in center_pairs)]
        hashes = dict.fromkeys(_hash_content(index, instance) for instance in instances)
        instances = [*instances_by_hash.pop(content_hash) for content_hash in hashes]
        parts.append(_rank_by_best_pair(instances, center_pairs))
    for pair in major_pairs:
        if equal := instances_by_hash.pop(_hash_content(index, pair.left), None):
            instances = create_equal_instances(context, get_fragment_ids(equal))
            parts.append(_rank_by_best_pair(instances, [pair]))
    yield from (part for part in parts if context.is_reportable(part.instances))

    others = [*instances for instances in instances_by_hash.values()]
    remainder = list(dict.fromkeys([group[0], *others]))  # their scores refer to the center
    if context.is_reportable(remainder):
        yield _rank_by_best_pair(remainder, [pair for pair in pairs if pair.is_minor])


def _rank_by_best_pair(instances: CloneGroup, pairs: list[_ScoredPair]) -> RankedGroup:
    probability = max(pair.merge_probability for pair in pairs)
    return RankedGroup(instances, probability, all(pair.is_minor for pair in pairs))
