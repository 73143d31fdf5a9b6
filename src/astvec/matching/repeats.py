"""Maximal repeats in a token sequence, found by extending matches of winnowed k-grams."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from astvec.index.minhash import WINNOW_KGRAM_SIZE
from astvec.index.tables import NO_MATCH, KgramTable, TokenCodes
from astvec.utils.arrays import (
    Indices,
    Mask,
    Spans,
    concatenate_ranges,
    mark_run_starts,
)

_MAX_PARTNER_COUNT = 3  # later occurrences that a k-gram is paired with; all would be quadratic
_MIN_WINDOW_SIZE, _MAX_WINDOW_SIZE = 32, 256  # in tokens that are compared at a time
_TOKEN_BATCH_SIZE = 1 << 17  # fits in the processor's cache


@dataclass(frozen=True, eq=False)
class Repeats:
    """Pairs of equal token runs: `length` tokens from `first`, and from the later `second`."""

    first: Indices
    second: Indices
    length: Indices

    def __len__(self) -> int:
        return len(self.first)

    @property
    def spans(self) -> Spans:
        """The tokens of the first occurrences."""
        return Spans(self.first, self.first + self.length)

    @property
    def later_spans(self) -> Spans:
        """The tokens of the second occurrences."""
        return Spans(self.second, self.second + self.length)

    def take(self, selection: Indices | Mask | slice) -> Repeats:
        """Return the selected repeats."""
        return Repeats(self.first[selection], self.second[selection], self.length[selection])

    def narrowed(self, start: Indices, stop: Indices) -> Repeats:
        """Cut the first occurrences to `start .. stop`, and the second ones correspondingly."""
        return Repeats(start, self.second + start - self.first, np.maximum(stop - start, 0))


def find_repeats(
    normalized: TokenCodes, codes: TokenCodes, kgrams: KgramTable, file_offsets: Indices
) -> Repeats:
    """Return the repeats, each as long as it can be without leaving its files or overlapping.

    Two tokens match if either their `normalized` codes or their `codes` are equal: inside a macro,
    a name may have been taken for a variable in only one occurrence.
    """
    seed_start, distance = _merge_seed_pairs(*_pair_equal_kgrams(kgrams))
    first_file = np.searchsorted(file_offsets, seed_start, side="right") - 1
    second_file = np.searchsorted(file_offsets, seed_start + distance, side="right") - 1
    min_start = np.maximum(file_offsets[first_file], file_offsets[second_file] - distance)
    max_stop = np.minimum(file_offsets[first_file + 1], file_offsets[second_file + 1] - distance)
    # A seed extends only up to its neighbors on the same diagonal, and then merges with them.
    has_predecessor = (distance[1:] == distance[:-1]) & (min_start[1:] == min_start[:-1])
    min_start[1:][has_predecessor] = seed_start[:-1][has_predecessor]
    max_stop[:-1][has_predecessor] = seed_start[1:][has_predecessor]
    padded = np.pad(normalized, _MAX_WINDOW_SIZE, constant_values=NO_MATCH)
    start = seed_start - _extend_matches(
        padded, codes, seed_start - 1, distance, limit=seed_start - min_start, direction=-1
    )
    # Equal hashes may be a collision, so the seed's tokens are compared too.
    stop = seed_start + _extend_matches(
        padded, codes, seed_start, distance, limit=max_stop - seed_start, direction=1
    )
    is_first = np.ones(len(seed_start), bool)
    is_first[1:] = ~(has_predecessor & (stop[:-1] >= start[1:]))
    start, distance, stop = start[is_first], distance[is_first], stop[np.roll(is_first, -1)]
    repeats = Repeats(start, start + distance, stop - start)
    return _split_tandem_repeats(repeats.take(repeats.length >= WINNOW_KGRAM_SIZE))


def _pair_equal_kgrams(kgrams: KgramTable) -> tuple[Indices, Indices]:
    """Return the start of each k-gram, paired with that of each of its next few occurrences."""
    keys = np.sort(
        (kgrams.digest.astype(np.uint64) << np.uint64(32)) | kgrams.start.astype(np.uint64)
    )
    digests, starts = keys >> np.uint64(32), (keys & np.uint64(0xFFFFFFFF)).astype(np.intp)
    firsts, seconds = [], []
    for step in range(1, _MAX_PARTNER_COUNT + 1):
        matches = np.flatnonzero(digests[:-step] == digests[step:])
        firsts.append(starts[matches])
        seconds.append(starts[matches + step])
    return np.concatenate(firsts), np.concatenate(seconds)


def _merge_seed_pairs(first: Indices, second: Indices) -> tuple[Indices, Indices]:
    """Merge overlapping pairs on one diagonal, and return their starts and distances."""
    keys = np.sort(((second - first) << 32) | first)
    keys = keys[np.diff(keys, prepend=-2 * WINNOW_KGRAM_SIZE) > WINNOW_KGRAM_SIZE]
    return keys & 0xFFFFFFFF, keys >> 32


def _extend_matches(
    padded: TokenCodes,
    codes: TokenCodes,
    start: Indices,
    distance: Indices,
    limit: Indices,
    direction: int,
) -> Indices:
    """Return how many tokens from `start`, up to `limit`, match those `distance` tokens later.

    `padded` has the normalized codes, with `_MAX_WINDOW_SIZE` times `NO_MATCH` at both ends. They
    are compared a window at a time, whose size doubles with each round.
    """
    lengths = np.zeros(len(start), np.intp)
    active, window_size = np.flatnonzero(limit > 0), _MIN_WINDOW_SIZE
    while len(active):
        left = start[active] + direction * lengths[active]
        right = left + distance[active]
        matched = _count_equal_codes(padded, left, right, window_size, direction)
        lengths[active] += matched
        is_continued = matched == window_size
        # Where the normalized codes differ, the tokens still match if their own codes are equal.
        rows = np.flatnonzero(~is_continued & (lengths[active] < limit[active]))
        mismatches = np.stack([left[rows], right[rows]]) + direction * matched[rows]
        is_match = (padded[mismatches + _MAX_WINDOW_SIZE] != NO_MATCH).all(0)
        rows = rows[is_match & np.equal(*codes[mismatches])]
        is_continued[rows] = True
        lengths[active[rows]] += 1
        active = active[is_continued & (lengths[active] < limit[active])]
        window_size = min(2 * window_size, _MAX_WINDOW_SIZE)
    return np.clip(limit, 0, lengths)


def _count_equal_codes(
    padded: TokenCodes, left: Indices, right: Indices, window_size: int, direction: int
) -> Indices:
    """Return how many codes from the tokens `left` and `right` are equal, up to `window_size`."""
    windows = sliding_window_view(padded, window_size)
    windows = windows[_MAX_WINDOW_SIZE - (window_size - 1) * (direction < 0) :]
    counts = np.empty(len(left), np.intp)
    batch_size = _TOKEN_BATCH_SIZE // window_size
    for start in range(0, len(left), batch_size):
        batch = slice(start, start + batch_size)
        left_codes = windows[left[batch]]
        differs = ((left_codes != windows[right[batch]]) | (left_codes == NO_MATCH))[:, ::direction]
        first = differs.argmax(1)
        counts[batch] = np.where(differs[:, 0] | (first > 0), first, window_size)
    return counts


def _split_tandem_repeats(repeats: Repeats) -> Repeats:
    """Replace each self-overlapping repeat with one pair per copy and its successor.

    Code that is pasted several times in a row repeats at every multiple of its length, so only
    the shortest period is kept.
    """
    period = repeats.second - repeats.first
    tandem = np.flatnonzero(repeats.length >= period)
    stops = repeats.later_spans.stop[tandem]
    order = np.lexsort((period[tandem], stops, repeats.first[tandem]))
    tandem = tandem[order]
    primitive = tandem[mark_run_starts(repeats.first[tandem]) | mark_run_starts(stops[order])]
    # A period of a few tokens marks a list of similar items. No repeat inside it is a clone.
    is_list = period[primitive] < WINNOW_KGRAM_SIZE
    lists = Spans(repeats.first, repeats.later_spans.stop).take(primitive[is_list]).merge_overlaps()
    primitive = primitive[~is_list]
    copy_counts = repeats.length[primitive] // period[primitive]
    length = np.repeat(period[primitive], copy_counts)
    copy_indices = concatenate_ranges(np.zeros_like(copy_counts), copy_counts)
    first = np.repeat(repeats.first[primitive], copy_counts) + copy_indices * length

    disjoint = repeats.take(repeats.length < period)
    enclosing_list = np.searchsorted(lists.start, disjoint.first, side="right") - 1
    disjoint = disjoint.take(np.append(lists.stop, 0)[enclosing_list] < disjoint.later_spans.stop)
    return Repeats(
        np.append(disjoint.first, first),
        np.append(disjoint.second, first + length),
        np.append(disjoint.length, length),
    )
