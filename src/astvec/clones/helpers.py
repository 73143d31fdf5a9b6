"""Equal named functions of any length, which the size limits of the other detectors would miss."""

import numpy as np

from astvec.clones.context import CloneGroup, ScanContext
from astvec.clones.equivalence import EquivalenceClasses
from astvec.clones.fragments import create_equal_instances
from astvec.matching.near_miss import NearMissScorer
from astvec.matching.pair_classifier import classify_functions

# Below this probability, equal functions are accessors or boilerplate, and not even a minor group.
# It is far below the threshold of a listed group, so that a baseline has every group that moving
# or renaming a function could lift over that threshold.
_MIN_PROBABILITY = 0.1


def find_helper_groups(
    context: ScanContext,
    classes: EquivalenceClasses,
    scorer: NearMissScorer,
    reported_groups: list[CloneGroup],
) -> list[CloneGroup]:
    """Return a group for each of the function `classes` that `reported_groups` do not list."""
    is_reported = np.zeros(len(context.index.fragments) + 1, bool)  # a block sets the last item
    is_reported[[instance.fragment_id for group in reported_groups for instance in group]] = True
    members = classes.members
    reported_counts = np.bincount(
        classes.class_ids[members.values], is_reported[members.values], len(members)
    )
    class_ids = np.flatnonzero((members.lengths > 1) & (reported_counts < 2))
    starts = members.offsets[class_ids]
    prediction = classify_functions(
        context.index, scorer, members.values[starts], members.values[starts + 1], context.memo
    )
    groups = (
        create_equal_instances(context, members[class_id])
        for class_id in class_ids[np.max(prediction, axis=0) >= _MIN_PROBABILITY].tolist()
    )
    return list(filter(context.is_reportable, groups))
