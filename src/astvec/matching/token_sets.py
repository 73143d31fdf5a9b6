"""A region as several sets of tokens, such as references and operators, and their overlap."""

from typing import NamedTuple

import numpy as np

from astvec.features.subtokens import stem_label
from astvec.index.tables import Index, TokenRole
from astvec.matching.regions import Regions
from astvec.utils.arrays import (
    Indices,
    Mask,
    Ragged,
    compute_offsets,
    concatenate_ranges,
    expand_row_indices,
    mark_run_starts,
    split_by_cost,
)

# Each set takes the tokens of these roles.
_FILE_ROLES = (TokenRole.FILE_FUNCTION, TokenRole.FILE_CONSTANT, TokenRole.FILE_VARIABLE)
_ROLE_SETS = {
    "references": (TokenRole.MEMBER, TokenRole.SELF_MEMBER, TokenRole.FREE_NAME, *_FILE_ROLES),
    "keywords": (TokenRole.KEYWORD,),
    "operators": (TokenRole.OPERATOR,),
    "numbers": (TokenRole.NUMBER,),
    "strings": (TokenRole.STRING,),
    "types": (TokenRole.TYPE,),
}
# In two files, equal names of these roles refer to two different definitions.
_SCOPED_SETS = {
    "self_members": (TokenRole.SELF_MEMBER,),
    "file_functions": (TokenRole.FILE_FUNCTION,),
    "file_constants": (TokenRole.FILE_CONSTANT,),
    "file_variables": (TokenRole.FILE_VARIABLE,),
}
_SET_NAMES = (*_ROLE_SETS, *_SCOPED_SETS, "name_stems", "statements")
# A key is the index of a set, followed by a token's code.
_CODE_BITS = 16
_SET_BITS = 4
_KEY_BITS = _SET_BITS + _CODE_BITS
KEY_COUNT = len(_SET_NAMES) << _CODE_BITS
_MAX_COUNT = 20  # of the shared or unshared tokens of a set; more tell nothing new
_BATCH_ENTRY_COUNT = 1 << 16  # fits in the processor's cache


class TokenSets(NamedTuple):
    """The sorted, distinct keys of each region."""

    keys: Ragged

    def intersect(self, sides: Indices) -> Ragged:
        """Return the keys that the two regions of each pair share. `sides` is [2, pairs]."""
        parts = [np.zeros(0, np.intp)]
        for batch in split_by_cost(self.keys.lengths[sides].sum(0) + 1, _BATCH_ENTRY_COUNT):
            keys = np.concatenate([_prefix_rows(self.keys.take(rows)) for rows in sides[:, batch]])
            keys.sort(kind="stable")  # merges two sorted runs in linear time
            parts.append(keys[1:][keys[1:] == keys[:-1]] + (batch.start << _KEY_BITS))
        return _split_rows(np.concatenate(parts), sides.shape[1])

    def measure_overlaps(self, sides: Indices, shared_keys: Ragged) -> dict[str, np.ndarray]:
        """Return the features of each set, given the result of `intersect(sides)`."""
        sizes, shared_sizes = _count_by_set(self.keys), _count_by_set(shared_keys)
        features = {}
        for name, set_sizes, shared in zip(_SET_NAMES, sizes, shared_sizes, strict=True):
            features[f"shared_{name}"] = np.log1p(shared.clip(max=_MAX_COUNT))
            if name not in _SCOPED_SETS:
                unshared = set_sizes[sides] - shared
                features[f"{name}_jaccard"] = (shared + 0.5) / (shared + unshared.sum(0) + 0.5)
                # What both have apart was substituted, and what only one has was added.
                features[f"substituted_{name}"] = np.log1p(unshared.min(0).clip(max=_MAX_COUNT))
                features[f"unshared_{name}"] = np.log1p(unshared.max(0).clip(max=_MAX_COUNT))
        return features

    def has_reference(self, rows: Indices, codes: Indices) -> Mask:
        """Return whether each of the regions `rows` refers to the name with the token code."""
        # The references are the first set, so their keys are plain codes.
        keys, expected = _prefix_rows(self.keys), rows << _KEY_BITS | codes
        is_present: Mask = np.append(keys, -1)[np.searchsorted(keys, expected)] == expected
        return is_present


def build_token_sets(index: Index, regions: Regions, names: list[str]) -> TokenSets:
    """Return the sets of each region, given the result of `regions.get_names`."""
    spans = regions.compared_tokens
    positions = concatenate_ranges(spans.start, spans.lengths)
    rows = np.repeat(np.arange(len(spans)), spans.lengths)
    codes, roles = index.tokens.code.take(positions), index.tokens.role.take(positions)

    def encode(rows: Indices, set_indices: Indices | int, codes: np.ndarray) -> Indices:
        return (rows << _SET_BITS | set_indices) << _CODE_BITS | codes.astype(np.uint16)

    parts = []
    for role_sets in (_ROLE_SETS, _SCOPED_SETS):
        set_indices = np.full(len(TokenRole), -1)
        for name, set_roles in role_sets.items():
            set_indices[list(set_roles)] = _SET_NAMES.index(name)
        members = np.flatnonzero((set_indices >= 0).take(roles))
        parts.append(encode(rows[members], set_indices[roles[members]], codes[members]))

    stems = Ragged.from_rows(list(map(stem_label, names)), np.uint32)
    stem_rows = expand_row_indices(stems.offsets)
    parts.append(encode(stem_rows, _SET_NAMES.index("name_stems"), stems.values))
    statement_rows, statements = spans.find_contained(index.statements.start)
    digests = index.statements.digest[statements]
    parts.append(encode(statement_rows, _SET_NAMES.index("statements"), digests))

    keys = np.sort(np.concatenate(parts))
    return TokenSets(_split_rows(keys[mark_run_starts(keys)], len(spans)))


def _prefix_rows(keys: Ragged) -> Indices:
    """Return all keys in one sorted array, each with its row in the high bits."""
    return expand_row_indices(keys.offsets) << _KEY_BITS | keys.values


def _split_rows(prefixed_keys: Indices, row_count: int) -> Ragged:
    """Invert `_prefix_rows`."""
    counts = np.bincount(prefixed_keys >> _KEY_BITS, minlength=row_count)
    return Ragged(compute_offsets(counts), prefixed_keys & ((1 << _KEY_BITS) - 1))


def _count_by_set(keys: Ragged) -> np.ndarray:
    """Return the number of keys as [sets, rows]."""
    cells = (keys.values >> _CODE_BITS) * len(keys) + expand_row_indices(keys.offsets)
    counts = np.bincount(cells, minlength=len(_SET_NAMES) * len(keys))
    return counts.reshape(len(_SET_NAMES), -1).astype(np.float32)
