"""The definition of a new clone instance, which `review` and the baseline check share.

An instance is new if most of the tokens that it shares with its group were added, or if a long run
of them was. So an edit that is applied to all instances is new only if it is long.
"""

import numpy as np

from astvec.clones.context import CloneGroup, CloneInstance, CloneType, get_token_spans
from astvec.index.tables import Index
from astvec.provenance.function_tokens import encode_tokens, select_compared_tokens
from astvec.utils.arrays import Indices, Mask, Spans
from astvec.utils.kgrams import extract_kgrams

_SHARED_KGRAM_SIZE = 4  # a token is shared if it lies in a k-gram that another instance has
_MIN_ADDED_RATIO = 0.6  # of the shared tokens, for the whole instance to be new
# A long run is nearly the size of a `block` clone, and larger than a guard or a log statement.
_MIN_RUN_TOKEN_COUNT = 30
_MIN_RUN_LINE_COUNT = 6
_MAX_RUN_GAP_TOKEN_COUNT = 4  # a few added tokens match earlier code by coincidence


def find_new_instances(
    index: Index, is_added: Mask, groups: list[CloneGroup]
) -> list[dict[int, CloneInstance]]:
    """Return each group's new instances by member index: whole, or reduced to their new run.

    `is_added` has one value per token of `index`.
    """
    spans = get_token_spans([instance for group in groups for instance in group])
    added_counts = iter(spans.count(is_added).tolist())
    return [
        {
            member_index: new_part
            for member_index in range(len(group))
            if next(added_counts)
            and (new_part := _find_new_part(index, is_added, group, member_index))
        }
        for group in groups
    ]


def _find_new_part(
    index: Index, is_added: Mask, group: CloneGroup, member_index: int
) -> CloneInstance | None:
    """Return the whole instance if it is mostly new, or else its long new run, or else None."""
    instance = group[member_index]
    if instance.clone_type == CloneType.SEMANTIC:
        return None
    shared_tokens = _find_shared_tokens(index, group, member_index)
    added_positions = np.flatnonzero(is_added[shared_tokens])
    if not len(added_positions):
        return None
    if len(added_positions) >= _MIN_ADDED_RATIO * len(shared_tokens):
        return instance

    run_starts = np.flatnonzero(np.diff(added_positions) > _MAX_RUN_GAP_TOKEN_COUNT + 1) + 1
    run = shared_tokens[max(np.split(added_positions, run_starts), key=len)]
    block = CloneInstance(int(run[0]), int(run[-1]) + 1, instance.file_index, -1, CloneType.BLOCK)
    line_count = index.lines.find_row_spans(get_token_spans([block])).lengths[0]
    return block if len(run) >= _MIN_RUN_TOKEN_COUNT and line_count >= _MIN_RUN_LINE_COUNT else None


def _find_shared_tokens(index: Index, group: CloneGroup, member_index: int) -> Indices:
    """Return the tokens of a member that lie in a k-gram which another member has too."""
    tokens = select_compared_tokens(index, get_token_spans([group[member_index]]))
    # Three members suffice: every member matches the first, and equal members are adjacent.
    peer_indices = {0, member_index - 1, member_index + 1} - {-1, member_index, len(group)}
    peer_tokens = select_compared_tokens(index, get_token_spans([group[i] for i in peer_indices]))
    peer_kgrams = set(extract_kgrams(encode_tokens(index, peer_tokens), _SHARED_KGRAM_SIZE))
    kgrams = extract_kgrams(encode_tokens(index, tokens), _SHARED_KGRAM_SIZE)
    starts = np.flatnonzero([kgram in peer_kgrams for kgram in kgrams])
    return tokens[Spans(starts, starts + _SHARED_KGRAM_SIZE).to_mask(len(tokens))]
