"""Baseline entries, which identify a submission or a format 1 clone without storing its tokens."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable
from posixpath import basename

import msgspec


class BaselineEntry(msgspec.Struct, frozen=True, order=True):
    """A member of an accepted group. The field names are the keys in the baseline file."""

    path: str
    name: str
    fingerprint: str


# What an entry may share with its current version, from the most reliable key to the least.
_MATCH_KEYS: list[Callable[[BaselineEntry], Hashable]] = [
    lambda entry: entry,  # unchanged
    lambda entry: (entry.path, entry.fingerprint),  # renamed
    lambda entry: (entry.path, entry.name),  # edited
    lambda entry: entry.fingerprint,  # moved
    lambda entry: (basename(entry.path), entry.name),  # edited, and its file moved
]


def match_entries(accepted: list[BaselineEntry], current: list[BaselineEntry]) -> dict[int, int]:
    """Return a one-to-one mapping from indices of `accepted` to indices of `current`."""
    matches: dict[int, int] = {}
    for get_key in _MATCH_KEYS:
        matched_indices = set(matches.values())
        buckets: dict[Hashable, deque[int]] = defaultdict(deque)
        for current_index, entry in enumerate(current):
            if current_index not in matched_indices:
                buckets[get_key(entry)].append(current_index)
        for accepted_index, entry in enumerate(accepted):
            if accepted_index not in matches and (bucket := buckets.get(get_key(entry))):
                matches[accepted_index] = bucket.popleft()
    return matches
