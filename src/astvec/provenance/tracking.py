"""Token tracking between two versions of the code, which finds the tokens that were added.

Each old token accounts for at most one new token, so moved code is old and a copy is added.
Functions are first matched with their previous versions and aligned. The unaligned tokens of both
versions are then matched as moves between functions, as when a helper is extracted.

An old function has one version in each parent of a merge. A token is old if any version had it.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Indel, LCSseq

from astvec.matching.alignment import find_matching_blocks
from astvec.provenance.function_tokens import FunctionTokens, IndexedFunctions
from astvec.utils.arrays import Mask, compute_offsets
from astvec.utils.kgrams import extract_kgrams

_ALIGNMENT_KGRAM_SIZE = 3  # within two versions of a function; shorter runs match by coincidence
_MOVE_KGRAM_SIZE = 12  # between any two functions, where coincidences are far more likely
_MIN_LCS_RATIO = 0.4  # of the shorter function, for one to be an edited version of the other
_MAX_CANDIDATE_COUNT = 20  # old functions compared per new function, which keeps the time linear

# What a function may share with its previous version, from the most reliable key to the least.
# An edit in place precedes a move, because a function with the old tokens elsewhere is then a copy.
_MATCH_KEYS: list[Callable[[FunctionTokens], Hashable]] = [
    lambda function: function,  # unchanged
    lambda function: (function.path, function.name),  # edited
    lambda function: (function.name, function.tokens),  # moved
    lambda function: (function.path, function.tokens),  # renamed
    lambda function: function.tokens,  # moved and renamed
    lambda function: function.name,  # moved and edited
    lambda function: function.unqualified_name,  # moved to another type, and edited
    lambda function: function.path,  # renamed and edited
]


class Provenance(NamedTuple):
    """The origin of the new version's functions and tokens."""

    previous_versions: dict[int, int]  # the index of the old function, by that of the new one
    is_added: Mask  # for each token of the index


class MergedFunctions(NamedTuple):
    """The functions of a parent of a merge, other than the first."""

    functions: list[FunctionTokens]
    ancestor_functions: list[FunctionTokens]  # in its merge base with the preceding parents


def track_tokens(
    before: list[FunctionTokens],
    after: IndexedFunctions,
    token_count: int,
    merged_parents: Sequence[MergedFunctions] = (),
) -> Provenance:
    """Trace `after` back to `before`. `token_count` is the number of tokens in `after`'s index.

    The result numbers the functions of `merged_parents` consecutively, after those of `before`.
    """
    lineages = _group_versions(before, merged_parents)
    old_functions = [*before, *chain.from_iterable(parent.functions for parent in merged_parents)]
    # A version that the merge kept as it is represents its function, which is then not edited.
    kept_functions = set(after.functions)
    for lineage in lineages:
        lineage.sort(key=lambda old_index: old_functions[old_index] not in kept_functions)
    matches = _match_functions([old_functions[lineage[0]] for lineage in lineages], after.functions)

    added_masks: dict[int, Mask] = {}
    removed_kgrams: Counter[str] = Counter()
    for lineage_index in set(range(len(lineages))).difference(matches.values()):
        versions = [old_functions[old_index].tokens for old_index in lineages[lineage_index]]
        removed_kgrams.update(_diff_versions(versions, "")[0])
    for new_index, function in enumerate(after.functions):
        lineage = lineages[matches[new_index]] if new_index in matches else []
        versions = [old_functions[old_index].tokens for old_index in lineage]
        if function.tokens not in versions:
            removed, added_masks[new_index] = _diff_versions(versions, function.tokens)
            removed_kgrams.update(removed)
    _unmark_moved_tokens(after.functions, added_masks, removed_kgrams)

    is_added = np.zeros(token_count, bool)
    for new_index, mask in added_masks.items():
        is_added[after.token_indices[new_index][mask]] = True
    previous_versions = {new_index: lineages[match][0] for new_index, match in matches.items()}
    return Provenance(previous_versions, is_added)


def _group_versions(
    before: list[FunctionTokens], merged_parents: Sequence[MergedFunctions]
) -> list[list[int]]:
    """Return the indices of each old function's versions, which descend from the same function."""
    lineages = [[old_index] for old_index in range(len(before))]
    first_versions, offset = list(before), len(before)
    for functions, ancestor_functions in merged_parents:
        lineage_by_ancestor = {
            ancestor_index: lineages[lineage_index]
            for lineage_index, ancestor_index in _match_functions(
                ancestor_functions, first_versions
            ).items()
        }
        ancestor_indices = _match_functions(ancestor_functions, functions)
        for function_index, function in enumerate(functions):
            if lineage := lineage_by_ancestor.get(ancestor_indices.get(function_index, -1)):
                lineage.append(offset + function_index)
            else:
                lineages.append([offset + function_index])
                first_versions.append(function)
        offset += len(functions)
    return lineages


def _match_functions(before: list[FunctionTokens], after: list[FunctionTokens]) -> dict[int, int]:
    """Return a one-to-one mapping from indices of `after` to indices of `before`."""
    matches: dict[int, int] = {}
    old_indices, new_indices = list(range(len(before))), list(range(len(after)))
    for get_key in _MATCH_KEYS:
        buckets: dict[Hashable, dict[int, FunctionTokens]] = defaultdict(dict)
        for old_index in old_indices:
            buckets[get_key(before[old_index])][old_index] = before[old_index]
        for new_index in new_indices:
            function = after[new_index]
            candidates = buckets.get(get_key(function))
            if candidates and (match := _find_previous_version(function, candidates)) is not None:
                matches[new_index] = match
                del candidates[match]
        old_indices = sorted(old_index for bucket in buckets.values() for old_index in bucket)
        new_indices = [new_index for new_index in new_indices if new_index not in matches]
    return matches


def _find_previous_version(
    function: FunctionTokens, candidates: dict[int, FunctionTokens]
) -> int | None:
    """Return the key of the candidate most similar to `function`.

    Return None if their k-gram LCS is below `_MIN_LCS_RATIO` of the shorter sequence.
    """
    first_key = next(iter(candidates))
    if candidates[first_key].tokens == function.tokens:
        return first_key
    best_key = max(
        islice(candidates, _MAX_CANDIDATE_COUNT),
        key=lambda key: Indel.normalized_similarity(function.tokens, candidates[key].tokens),
    )
    new_kgrams = extract_kgrams(function.tokens, _ALIGNMENT_KGRAM_SIZE)
    old_kgrams = extract_kgrams(candidates[best_key].tokens, _ALIGNMENT_KGRAM_SIZE)
    min_lcs_length = _MIN_LCS_RATIO * min(len(new_kgrams), len(old_kgrams))
    return best_key if LCSseq.similarity(new_kgrams, old_kgrams) >= min_lcs_length else None


def _diff_versions(old_versions: list[str], new_tokens: str) -> tuple[Counter[str], Mask]:
    """Return the k-grams removed from any of `old_versions`, and the new tokens that none has."""
    removed_kgrams: Counter[str] = Counter()
    is_added = np.ones(len(new_tokens), bool)
    for old_tokens in old_versions:
        is_removed, is_unaligned = _diff_tokens(old_tokens, new_tokens)
        removed_kgrams |= Counter(_extract_unaligned_kgrams(old_tokens, is_removed).values())
        is_added &= is_unaligned
    return removed_kgrams, is_added


def _diff_tokens(old_tokens: str, new_tokens: str) -> tuple[Mask, Mask]:
    """Return which old tokens were removed and which new ones were added, by a k-gram LCS."""
    is_removed, is_added = np.ones(len(old_tokens), bool), np.ones(len(new_tokens), bool)
    *blocks, _ = find_matching_blocks(
        extract_kgrams(old_tokens, _ALIGNMENT_KGRAM_SIZE),
        extract_kgrams(new_tokens, _ALIGNMENT_KGRAM_SIZE),
    )
    for old_start, new_start, kgram_count in blocks:
        length = kgram_count + _ALIGNMENT_KGRAM_SIZE - 1
        is_removed[old_start : old_start + length] = False
        is_added[new_start : new_start + length] = False
    return is_removed, is_added


def _extract_unaligned_kgrams(tokens: str, is_unaligned: Mask) -> dict[int, str]:
    """Return the k-grams that consist only of unaligned tokens, by their start."""
    prefix_sums = compute_offsets(is_unaligned)
    unaligned_counts = prefix_sums[_MOVE_KGRAM_SIZE:] - prefix_sums[:-_MOVE_KGRAM_SIZE]
    starts = np.flatnonzero(unaligned_counts == _MOVE_KGRAM_SIZE).tolist()
    return {start: tokens[start : start + _MOVE_KGRAM_SIZE] for start in starts}


def _unmark_moved_tokens(
    functions: list[FunctionTokens], added_masks: dict[int, Mask], removed_kgrams: Counter[str]
) -> None:
    """Clear `added_masks` where a k-gram was removed elsewhere, once for each removal.

    The functions with the most such k-grams are served first.
    """
    if not removed_kgrams:
        return
    moves: dict[int, dict[int, str]] = {}
    for function_index, is_added in added_masks.items():
        kgrams = _extract_unaligned_kgrams(functions[function_index].tokens, is_added)
        moves[function_index] = {
            start: kgram for start, kgram in kgrams.items() if kgram in removed_kgrams
        }
    for function_index, kgrams in sorted(moves.items(), key=lambda item: -len(item[1])):
        for start, kgram in kgrams.items():
            if removed_kgrams[kgram] > 0:
                removed_kgrams[kgram] -= 1
                added_masks[function_index][start : start + _MOVE_KGRAM_SIZE] = False
