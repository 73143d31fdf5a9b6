"""Migration of a format 1 baseline to the token records of format 2.

Format 1 stores only a path, a name and a fingerprint per clone instance, so the tokens must be
recovered from the current code. Each entry is resolved to a region of it, by fingerprint or else
by path and name, and accounts for that one region at most. The file itself is not rewritten.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, compress
from posixpath import basename
from typing import NamedTuple

import numpy as np

from astvec.baseline.entries import BaselineEntry, match_entries
from astvec.baseline.legacy_fingerprints import (
    FingerprintedLines,
    fingerprint_blocks,
    fingerprint_functions,
)
from astvec.baseline.storage import EntryGroup
from astvec.clones.context import CloneInstance, CloneType, ScanContext, get_token_spans
from astvec.clones.detector import ScanResult
from astvec.clones.equivalence import MIN_FRAGMENT_TOKENS
from astvec.clones.locations import find_enclosing_fragments
from astvec.provenance.function_tokens import (
    FunctionTokens,
    IndexedFunctions,
    encode_tokens,
    get_qualified_name,
    select_compared_tokens,
)
from astvec.sources.source_file import load_sources
from astvec.syntax.batch import parse_batch
from astvec.syntax.fragments import TOP_LEVEL
from astvec.syntax.tree import Tree
from astvec.utils.arrays import Mask

_MAX_LINE_NUMBER = 1 << 30


class _Region(NamedTuple):
    """A range of the current code, and the entry that format 1 would have written for it."""

    entry: BaselineEntry
    instance: CloneInstance


class _Resolution(NamedTuple):
    """An entry of the baseline, and the region that it refers to now."""

    entry: BaselineEntry
    group_index: int  # in the baseline
    is_block: bool
    region: _Region | None

    @property
    def is_unchanged(self) -> bool:
        return self.region is not None and self.region.entry.fingerprint == self.entry.fingerprint


def migrate_groups(
    groups: list[EntryGroup], scan: ScanResult, paths: list[str], current: IndexedFunctions
) -> list[FunctionTokens]:
    """Return the format 2 records of the code that the format 1 `groups` accepted.

    `paths` has each file's path relative to the baseline. `current` must include every file that
    has a clone in `scan`.
    """
    index = scan.context.index
    fingerprints = {entry.fingerprint for group in groups for entry in group.members}
    functions, blocks = _collect_regions(scan, paths, fingerprints)
    resolutions = _resolve_entries(groups, functions, blocks)
    is_accepted = _mark_accepted_tokens(scan, resolutions)

    # If an entry was edited or deleted, any code with its fingerprint still has its exact tokens.
    regions_by_fingerprint = {region.entry.fingerprint: region for region in functions + blocks}
    records = []
    for resolution in resolutions:
        entry, _, is_block, region = resolution
        original = regions_by_fingerprint.get(entry.fingerprint)
        if original is None or resolution.is_unchanged or (is_block and region):
            continue
        path, name = entry.path, entry.name
        if region:
            is_accepted[region.instance.start : region.instance.stop] = False
            fragment_id = find_enclosing_fragments(index, [region.instance])[0]
            path, name = region.entry.path, get_qualified_name(index, fragment_id)
        tokens = select_compared_tokens(index, get_token_spans([original.instance]))
        records.append(FunctionTokens(path, name, encode_tokens(index, tokens)))

    for function_index, function in enumerate(current.functions):
        mask = is_accepted[current.token_indices[function_index]].tolist()
        if any(mask):
            records.append(function._replace(tokens="".join(compress(function.tokens, mask))))
    return records


def _collect_regions(
    scan: ScanResult, paths: list[str], fingerprints: set[str]
) -> tuple[list[_Region], list[_Region]]:
    """Return the functions and the blocks that an entry may refer to, in the files with clones.

    A function must overlap a clone or have one of the baseline's `fingerprints`. The functions are
    followed by one region per file, which represents its top-level code.
    """
    index = scan.context.index
    instances = [instance for group in scan.copies for instance in group.instances]
    file_indices = sorted({instance.file_index for instance in instances})
    block_lines: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for start, stop, file_index, _, clone_type, _ in instances:
        if clone_type == CloneType.BLOCK:
            first_line, last_line = index.lines.find_line_numbers(np.array([start, stop - 1]))
            block_lines[file_index].append((first_line, last_line))
    row_offsets = np.searchsorted(index.lines.start, index.token_offsets)
    line_offsets = np.append(index.lines.start, len(index.tokens))
    statement_offsets = np.union1d(index.statements.start, index.token_offsets)

    def to_region(file_index: int, lines: FingerprintedLines) -> _Region:
        first_row, stop_row = row_offsets[file_index : file_index + 2]
        line_numbers = index.lines.number[first_row:stop_row]
        rows = first_row + line_numbers.searchsorted([lines.first_line, lines.last_line + 1])
        start, stop = line_offsets[rows].tolist()
        # A function's record also has the tokens up to the next statement, such as `#endif`.
        stop = statement_offsets.item(statement_offsets.searchsorted(stop))
        entry = BaselineEntry(paths[file_index], lines.name, lines.fingerprint)
        return _Region(entry, CloneInstance(start, stop, file_index, -1, CloneType.BLOCK))

    functions: list[_Region] = []
    blocks: list[_Region] = []

    def collect_tree(source_indices: list[int], tree: Tree) -> None:
        files = [file_indices[source_index] for source_index in source_indices]
        functions.extend(to_region(files[i], lines) for i, lines in fingerprint_functions(tree))
        if any(ranges := [block_lines[file_index] for file_index in files]):
            blocks.extend(
                to_region(files[i], lines) for i, lines in fingerprint_blocks(tree, ranges)
            )

    sources = load_sources([index.files[file_index].entry for file_index in file_indices])
    parse_batch(sources, collect_tree, for_functions=False)
    is_cloned = get_token_spans(instances).to_mask(len(index.tokens))
    cloned_counts = get_token_spans([region.instance for region in functions]).count(is_cloned)
    whole_file = FingerprintedLines(TOP_LEVEL, 1, _MAX_LINE_NUMBER, fingerprint="")
    top_levels = [to_region(file_index, whole_file) for file_index in file_indices]
    candidates = [
        region
        for region, cloned_count in zip(functions, cloned_counts.tolist(), strict=True)
        if cloned_count or region.entry.fingerprint in fingerprints
    ]
    return candidates + top_levels, blocks


def _resolve_entries(
    groups: list[EntryGroup], functions: list[_Region], blocks: list[_Region]
) -> list[_Resolution]:
    """Return every entry of `groups` with its region, or with None if it has none."""
    resolutions = []
    for is_block, regions in ((False, functions), (True, blocks)):
        members = [
            (entry, group_index)
            for group_index, group in enumerate(groups)
            if group.is_block == is_block
            for entry in group.members
        ]
        matches = match_entries([entry for entry, _ in members], [item.entry for item in regions])
        for member_index, (entry, group_index) in enumerate(members):
            region = regions[matches[member_index]] if member_index in matches else None
            if region is None and (is_block or entry.name == TOP_LEVEL):
                region = _find_enclosing_region(entry, functions)
            resolutions.append(_Resolution(entry, group_index, is_block, region))
    return resolutions


def _find_enclosing_region(entry: BaselineEntry, functions: list[_Region]) -> _Region | None:
    """Return the region that an edited block or a script is named after, with all overloads.

    Unlike a function's entry, several of these entries may share one region.
    """
    named = [region for region in functions if region.entry.name == entry.name]
    overloads = [region for region in named if region.entry.path == entry.path] or [
        region for region in named if basename(region.entry.path) == basename(entry.path)
    ]
    if not overloads:
        return None
    current_entry, first = overloads[0]
    stop = max(item.stop for _, item in overloads if item.file_index == first.file_index)
    return _Region(current_entry, first._replace(stop=stop))


def _find_rewritten_groups(resolutions: list[_Resolution]) -> set[int]:
    """Return the groups of equal functions that were all replaced with the same other code.

    Nothing but their names relates that code to the baseline, so it is a new clone.
    """
    changes: dict[int, set[tuple[str, str]]] = defaultdict(set)
    for entry, group_index, is_block, region in resolutions:
        if region and not is_block and entry.name != TOP_LEVEL:
            changes[group_index].add((entry.fingerprint, region.entry.fingerprint))
    return {
        group_index
        for group_index, ((old, new), *other_changes) in changes.items()
        if old != new and not other_changes
    }


def _mark_accepted_tokens(scan: ScanResult, resolutions: list[_Resolution]) -> Mask:
    """Return which tokens lie in an unchanged region, or in a clone that continues a group.

    Clones now extend further than in format 1, up to whole files. So an instance is accepted if it
    and another one overlap regions of the same group. A function that was rewritten into a copy of
    unrelated code does not meet that condition.
    """
    index = scan.context.index
    rewritten_groups = _find_rewritten_groups(resolutions)
    regions_by_file: dict[int, list[tuple[CloneInstance, int]]] = defaultdict(list)
    is_accepted, is_listed = np.zeros((2, len(index.tokens)), bool)
    for resolution in resolutions:
        if resolution.region and resolution.group_index not in rewritten_groups:
            region = resolution.region.instance
            regions_by_file[region.file_index].append((region, resolution.group_index))
            is_accepted[region.start : region.stop] |= resolution.is_unchanged
            is_listed[region.start : region.stop] |= resolution.region.entry.name != TOP_LEVEL

    for group, _, _ in scan.copies:
        origins = [
            {
                group_index
                for region, group_index in regions_by_file[instance.file_index]
                if region.start < instance.stop and instance.start < region.stop
            }
            for instance in group
        ]
        origin_counts = Counter(chain.from_iterable(origins))
        for instance, group_indices in zip(group, origins, strict=True):
            if any(origin_counts[group_index] > 1 for group_index in group_indices):
                for start, stop in _exclude_unlisted_functions(scan.context, instance, is_listed):
                    is_accepted[start:stop] = True
    return is_accepted


def _exclude_unlisted_functions(
    context: ScanContext, instance: CloneInstance, is_listed: Mask
) -> Iterator[tuple[int, int]]:
    """Yield the token ranges of `instance` outside the functions that need an entry but lack one.

    Format 1 would have listed any function of reportable size if it had been a clone then.
    """
    fragments = context.index.fragments
    start = instance.start
    for function_id in context.index.find_functions_within(instance.start, instance.stop):
        function_start, function_stop = fragments.start[function_id], fragments.stop[function_id]
        if (
            fragments.size[function_id] >= MIN_FRAGMENT_TOKENS
            and fragments.line_count[function_id] >= context.min_lines
            and not is_listed[function_start:function_stop].any()
        ):
            yield start, function_start
            start = function_stop
    yield start, instance.stop
