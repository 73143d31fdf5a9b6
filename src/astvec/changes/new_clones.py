"""`copy` findings: clones that a changeset adds or extends."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from astvec.changes.comparison import Comparison
from astvec.changes.findings import Finding, FindingType
from astvec.clones.context import CloneGroup, CloneInstance, CloneType, get_token_spans
from astvec.clones.detector import detect_clones
from astvec.clones.equivalence import find_function_classes
from astvec.clones.helpers import find_helper_groups
from astvec.clones.locations import locate_instances
from astvec.clones.ranking import predict_merge
from astvec.clones.report_builder import compute_fingerprint
from astvec.index.tables import Index
from astvec.provenance.function_tokens import encode_tokens, select_compared_tokens
from astvec.provenance.new_clones import find_new_instances

# Only this many instances from each end of a group are scored, so that a huge group stays fast.
MAX_SCORED_INSTANCE_COUNT = 30
# The related locations of one finding.
MAX_SIBLING_COUNT = 5
# A minor clone is listed from this merge probability, which is that of the average group.
MIN_LISTED_MERGE_PROBABILITY = 0.2
# A clone is redundant if this fraction of its added tokens is in higher-ranked findings.
MIN_REDUNDANT_OVERLAP = 0.75


class NewClone(NamedTuple):
    """A `copy` finding, with what the reviewer needs to filter it."""

    finding: Finding
    added_part: CloneInstance
    is_listed: bool  # otherwise the report only counts it, unless `all_groups` is set


class _NewInstance(NamedTuple):
    instance: CloneInstance
    added_part: CloneInstance  # all of `instance`, or the tokens that extend it
    siblings: CloneGroup  # most similar first, each with its score against `instance`


def find_new_clones(comparison: Comparison) -> list[NewClone]:
    """Return the new clones: blocking ones first, then by descending merge probability."""
    index, is_added = comparison.after.index, comparison.provenance.is_added
    if not is_added.any():
        return []
    groups = detect_clones(comparison.scan_context, comparison.scorer)
    helper_groups = _find_helper_groups(comparison, groups)
    helpers = {*group for group in helper_groups}
    groups += helper_groups
    new_instances = [
        *_attach_siblings(comparison, group, added_parts)
        for group, added_parts in zip(
            groups, find_new_instances(index, is_added, groups), strict=True
        )
        if added_parts
    ]
    if not new_instances:
        return []
    probabilities, is_minor, is_blocking = predict_merge(
        index,
        comparison.scorer,
        [new.siblings[0] for new in new_instances],
        [new.instance._replace(score=new.siblings[0].score) for new in new_instances],
    )
    is_listed = is_blocking | ~is_minor | (probabilities >= MIN_LISTED_MERGE_PROBABILITY)

    clones = []
    is_reported = np.zeros(len(index.tokens), bool)
    # A helper that is copied as part of larger code is left to the finding for that code.
    is_helper = [new.instance in helpers for new in new_instances]
    for instance_index in np.lexsort((-probabilities, is_helper, ~is_blocking)).tolist():
        new = new_instances[instance_index]
        tokens = slice(new.added_part.start, new.added_part.stop)
        if is_reported[tokens].mean() < MIN_REDUNDANT_OVERLAP:
            is_reported[tokens] = True
            finding = _create_finding(comparison, new, blocking=bool(is_blocking[instance_index]))
            clones.append(NewClone(finding, new.added_part, bool(is_listed[instance_index])))
    return clones


def _find_helper_groups(comparison: Comparison, groups: list[CloneGroup]) -> list[CloneGroup]:
    """Return the helper groups beyond `groups`, or none if no helper has added tokens."""
    context = comparison.scan_context
    classes = find_function_classes(context)
    has_added_tokens = context.index.fragments.tokens.count(comparison.provenance.is_added) > 0
    class_ids = classes.class_ids[has_added_tokens]
    if (classes.members.lengths[class_ids[class_ids >= 0]] > 1).any():
        return find_helper_groups(context, classes, comparison.scorer, groups)
    return []


def _attach_siblings(
    comparison: Comparison, group: CloneGroup, added_parts: dict[int, CloneInstance]
) -> Iterator[_NewInstance]:
    """Yield each new instance of `group` with its most similar older instances.

    `added_parts` is keyed by position in `group`. If all instances are new, the first one counts
    as the original.
    """
    older = [instance for position, instance in enumerate(group) if position not in added_parts]
    for position, added_part in added_parts.items():
        if older:
            siblings = _rank_siblings(comparison, group[position], older)
            yield _NewInstance(group[position], added_part, siblings)
        older.append(group[position])


def _rank_siblings(
    comparison: Comparison, instance: CloneInstance, older: CloneGroup
) -> CloneGroup:
    """Return the best of `older` with their scores: non-test code first, then by similarity."""
    index = comparison.after.index
    # Equal instances are adjacent in a group, so the most recently appended ones are scored too.
    candidates = list(
        dict.fromkeys(older[:MAX_SCORED_INSTANCE_COUNT] + older[-MAX_SCORED_INSTANCE_COUNT:])
    )
    scores = np.ones(len(candidates), np.float32)
    if instance.fragment_id >= 0:  # the instances of a block clone are all equal
        candidate_ids = np.array([candidate.fragment_id for candidate in candidates])
        instance_ids = np.full(len(candidates), instance.fragment_id)
        scores = comparison.scorer.score_pairs(instance_ids, candidate_ids, 0)
        hashes = index.fragments.renamed_hash
        scores[hashes[candidate_ids] == hashes[instance_ids]] = 1
    order = np.lexsort((-scores, index.is_in_test(get_token_spans(candidates).start)))
    return [
        candidates[position]._replace(score=float(scores[position]))
        for position in order[:MAX_SIBLING_COUNT].tolist()
    ]


def _create_finding(comparison: Comparison, new: _NewInstance, blocking: bool) -> Finding:
    after, added_part, siblings = comparison.after, new.added_part, new.siblings
    if added_part != new.instance:
        siblings = [_narrow_sibling(after.index, sibling, added_part) for sibling in siblings]
    location, *related_locations = locate_instances(after.index, [added_part, *siblings])
    return Finding(
        type=FindingType.NEW_CLONE,
        score=round(new.siblings[0].score, 3),
        location=location,
        related_locations=related_locations,
        fingerprint=compute_fingerprint(after.index, added_part),
        blocking=blocking,
        excerpts=[
            after.read_excerpt(added_part.file_index, location),
            after.read_excerpt(siblings[0].file_index, related_locations[0]),
        ],
    )


def _narrow_sibling(
    index: Index, sibling: CloneInstance, added_part: CloneInstance
) -> CloneInstance:
    """Return the part of `sibling` that equals `added_part`, or all of it if there is none."""
    added_tokens = select_compared_tokens(index, get_token_spans([added_part]))
    sibling_tokens = select_compared_tokens(index, get_token_spans([sibling]))
    offset = encode_tokens(index, sibling_tokens).find(encode_tokens(index, added_tokens))
    if offset < 0:
        return sibling
    return CloneInstance(
        start=int(sibling_tokens[offset]),
        stop=int(sibling_tokens[offset + len(added_tokens) - 1]) + 1,
        file_index=sibling.file_index,
        fragment_id=-1,
        clone_type=CloneType.BLOCK,
    )
