"""Conversion of clone groups to report groups, with locations, differing lines and a ranking."""

from collections.abc import Iterator
from functools import partial
from itertools import compress, islice

import numpy as np
from xxhash import xxh3_64_intdigest

from astvec.clones.canonical import FamilyDescriber
from astvec.clones.context import (
    CloneGroup,
    CloneInstance,
    CloneType,
    ScanContext,
    get_fragment_ids,
)
from astvec.clones.diff import LineDiff, find_differing_lines
from astvec.clones.group_ranking import RankedGroup
from astvec.clones.locations import get_displayed_spans, locate_lines
from astvec.clones.report import ReportGroup, ReportMember
from astvec.index.normalization import Normalization, normalize_tokens
from astvec.index.tables import Index, Location
from astvec.matching.regions import Regions, compute_pair_keys
from astvec.parallel.pool import run_in_background
from astvec.utils.arrays import Indices

_MIN_PARALLEL_DIFF_COUNT = 1000  # fewer are done before a worker would have started


def build_report_groups(
    context: ScanContext,
    ranked_groups: list[RankedGroup],
    describe_minor: bool,
    can_use_worker: bool,
) -> list[tuple[ReportGroup, CloneGroup]]:
    """Return each report group with its clone group: major groups, minor ones, then `semantic`.

    Most groups are minor, so these get differing lines and a saving only if `describe_minor`.
    """
    index = context.index
    groups = [group.instances for group in ranked_groups]
    instances = [instance for group in groups for instance in group]
    lines = index.lines.find_row_spans(get_displayed_spans(index, instances))
    line_counts = iter(lines.lengths.tolist())
    all_members = map(
        partial(_build_member, index), instances, locate_lines(index, instances, lines), strict=True
    )
    are_described = [describe_minor or not group.is_minor for group in ranked_groups]
    describer = FamilyDescriber(
        index, [group.instances for group in ranked_groups if not group.is_minor]
    )
    diffs = _diff_near_misses(context, list(compress(groups, are_described)), can_use_worker)

    report_groups = []
    for (group, probability, is_minor), is_described in zip(
        ranked_groups, are_described, strict=True
    ):
        members = list(islice(all_members, len(group)))
        first_line_count, saving = next(line_counts), 0
        for member in members[1:]:
            line_count = next(line_counts)
            if member.kind != CloneType.SEMANTIC:  # whose saving is unknown
                saving += line_count
            if is_described and member.kind == CloneType.NEAR_MISS:
                member.differing_lines, member.first_differing_lines = next(diffs)
                saving -= sum(last - first + 1 for first, last in member.differing_lines)
        if not is_minor and describer.is_family(group):
            _mark_canonical(describer, group, members)
        report_groups.append(
            ReportGroup(
                members,
                saved_line_count=saving if is_described else None,
                line_count=first_line_count,
                merge_probability=probability,
                is_minor=is_minor,
            )
        )
    return sorted(zip(report_groups, groups, strict=True), key=lambda pair: _get_sort_key(*pair))


def compute_fingerprint(index: Index, instance: CloneInstance) -> str:
    """Return a hexadecimal hash of an instance's tokens that does not depend on local names."""
    if instance.fragment_id >= 0:
        return f"{index.fragments.renamed_hash.item(instance.fragment_id):016x}"
    tokens = slice(instance.start, instance.stop)
    normalized = normalize_tokens(
        index.tokens.code[tokens], index.tokens.flags[tokens], Normalization.BLOCKS
    )
    return f"{xxh3_64_intdigest(normalized.astype('<u2').tobytes()):016x}"


def _get_sort_key(report_group: ReportGroup, group: CloneGroup) -> tuple[bool, bool, float, int]:
    is_semantic = report_group.kind == CloneType.SEMANTIC
    return is_semantic, report_group.is_minor, -report_group.priority, group[0].start


def _mark_canonical(
    describer: FamilyDescriber, group: CloneGroup, members: list[ReportMember]
) -> None:
    """Mark the one of `members` to keep, and compare the others with it."""
    canonical = describer.select_canonical(group)
    for member, instance in zip(members, group, strict=True):
        if instance is canonical:
            member.is_canonical = True
        else:
            member.describe_difference = partial(describer.describe_difference, instance, canonical)


def _diff_near_misses(
    context: ScanContext, groups: list[CloneGroup], can_use_worker: bool
) -> Iterator[LineDiff]:
    """Return the differing lines of each near-miss and of its group's first instance, in order."""
    index = context.index
    pairs = [
        (instance, group[0])
        for group in groups
        for instance in group
        if instance.clone_type == CloneType.NEAR_MISS
    ]

    def diff_pairs(positions: Indices) -> list[LineDiff]:
        return find_differing_lines(index, [pairs[i] for i in positions.tolist()])

    def diff_in_two_processes(positions: Indices) -> list[LineDiff]:
        if not can_use_worker or len(positions) < _MIN_PARALLEL_DIFF_COUNT:
            return diff_pairs(positions)
        token_counts = np.cumsum(regions.tokens.lengths[positions])
        head, tail = np.split(positions, [np.searchsorted(token_counts, token_counts[-1] // 2)])
        with run_in_background(partial(diff_pairs, head), is_enabled=True) as wait_for_head:
            tail_diffs = diff_pairs(tail)
            return wait_for_head() + tail_diffs

    regions, first_regions = (
        Regions.from_fragments(index, get_fragment_ids([pair[side] for pair in pairs]))
        for side in (0, 1)
    )
    keys = compute_pair_keys(index, context.memo, regions, first_regions)
    return iter(context.memo.get_results("diffs", keys, diff_in_two_processes))


def _build_member(index: Index, instance: CloneInstance, location: Location) -> ReportMember:
    fingerprint = compute_fingerprint(index, instance)
    return ReportMember(location, instance.clone_type, round(instance.score, 3), fingerprint)
