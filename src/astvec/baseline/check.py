"""Creating a baseline from a scan, and marking the clones of a later scan that it lacks."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from astvec.baseline.entries import BaselineEntry, match_entries
from astvec.baseline.recovered_code import mask_recovered_tokens
from astvec.baseline.storage import Baseline, EntryGroup
from astvec.clones.context import CloneType, get_token_spans
from astvec.clones.detector import ScanResult
from astvec.clones.report import CloneReport
from astvec.provenance.function_tokens import extract_function_tokens
from astvec.provenance.new_clones import find_new_instances
from astvec.provenance.tracking import track_tokens
from astvec.utils.arrays import Spans
from astvec.utils.paths import to_relative_path
lazy from astvec.baseline.migration import migrate_groups

type NewMembers = Sequence[Collection[int]]  # for each group, the indices of its new members


def create_baseline(result: ScanResult | CloneReport, directory: Path) -> Baseline:
    """Return a baseline that accepts all of `result`, with paths relative to `directory`.

    For a scan it holds every function that overlaps a syntactic clone. A bare report is one of
    submissions, whose pairs it holds.
    """
    if isinstance(result, CloneReport):
        return Baseline(directory, groups=_to_entry_groups(result, directory))
    index = result.context.index
    instances = [instance for group in result.copies for instance in group.instances]
    paths = _list_relative_paths(result, directory)
    current = extract_function_tokens(
        index, {instance.file_index: paths[instance.file_index] for instance in instances}
    )
    is_cloned = get_token_spans(instances).to_mask(len(index.tokens))[current.token_indices.values]
    cloned_counts = Spans.from_offsets(current.token_indices.offsets).count(is_cloned)
    return Baseline(directory, list(compress(current.functions, cloned_counts)))


def apply_baseline(result: ScanResult | CloneReport, baseline: Baseline) -> CloneReport:
    """Return the report of `result`, with `is_new` set on every group and member."""
    if isinstance(result, CloneReport):
        report, new_members = result, _find_new_submissions(result, baseline)
    else:
        report, new_members = result.report, _find_new_clones(result, baseline)
    groups = []
    for group, new_indices in zip(report.groups, new_members, strict=True):
        members = [
            replace(member, is_new=i in new_indices) for i, member in enumerate(group.members)
        ]
        groups.append(replace(group, members=members, is_new=bool(new_indices)))
    return replace(report, groups=groups, has_baseline=True)


def _find_new_clones(scan: ScanResult, baseline: Baseline) -> NewMembers:
    index = scan.context.index
    paths = _list_relative_paths(scan, baseline.directory)
    # Accepted code that is no longer a clone is tracked too, or a copy would count as its move.
    accepted_paths = {function.path for function in baseline.functions}
    file_indices = {file_index for file_index, path in enumerate(paths) if path in accepted_paths}
    file_indices |= {instance.file_index for group in scan.copies for instance in group.instances}
    current = extract_function_tokens(index, {i: paths[i] for i in file_indices})
    accepted = baseline.functions
    if baseline.version == 1:
        accepted = migrate_groups(baseline.groups, scan, paths, current)
    is_added = track_tokens(accepted, current, len(index.tokens)).is_added
    is_added &= ~mask_recovered_tokens(index, paths, accepted, current.functions)
    # A baseline says nothing about the languages that astvec did not yet read.
    is_covered = np.array([file.language in baseline.languages for file in index.files], bool)
    is_added &= np.repeat(is_covered, np.diff(index.token_offsets))
    # Only a copy can be new, so the result does not depend on the rewrites in its family.
    new_instances = find_new_instances(index, is_added, [group.instances for group in scan.copies])
    new_keys = {
        (group.is_minor, group.instances[position].start, group.instances[position].stop)
        for group, positions in zip(scan.copies, new_instances, strict=True)
        for position in positions
    }
    return [
        [
            position
            for position, instance in enumerate(instances)
            if group.kind != CloneType.SEMANTIC
            and (group.is_minor, instance.start, instance.stop) in new_keys
        ]
        for group, instances in zip(scan.report.groups, scan.groups, strict=True)
    ]


def _find_new_submissions(report: CloneReport, baseline: Baseline) -> NewMembers:
    """Return the new members of each pair.

    A submission is accepted if it is unchanged, or if its pair was accepted before an edit.
    """
    pairs = [group.members for group in _to_entry_groups(report, baseline.directory)]
    accepted_pairs = {frozenset(group.members) for group in baseline.groups}
    accepted = sorted({entry for pair in accepted_pairs for entry in pair})
    current = sorted({entry for pair in pairs for entry in pair})
    previous = {current[j]: accepted[i] for i, j in match_entries(accepted, current).items()}
    unchanged = {entry for entry, old in previous.items() if entry.fingerprint == old.fingerprint}
    return [
        []
        if frozenset(map(previous.get, pair)) in accepted_pairs
        else [member_index for member_index, entry in enumerate(pair) if entry not in unchanged]
        for pair in pairs
    ]


def _to_entry_groups(report: CloneReport, directory: Path) -> list[EntryGroup]:
    return [
        EntryGroup(
            is_block=False,
            members=[
                BaselineEntry(
                    path=to_relative_path(member.location.path, directory),
                    name=member.location.name,
                    fingerprint=member.fingerprint,
                )
                for member in group.members
            ],
        )
        for group in report.groups
    ]


def _list_relative_paths(scan: ScanResult, directory: Path) -> list[str]:
    return [to_relative_path(file.entry.path, directory) for file in scan.context.index.files]
