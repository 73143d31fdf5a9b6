"""Greedy string tiling of two submissions, approximated in time linear in their lengths.

A tile is a run of tokens that is equal in both, and no token is in two tiles. Exact tiling always
takes the longest remaining match. Here one pass takes the long matches and a second one the rest.
"""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from astvec.clones.schema import LineRanges
from astvec.index.tables import Location
from astvec.matching.alignment import MatchingBlock
from astvec.plagiarism.fingerprints import MIN_MATCH_LENGTH
from astvec.plagiarism.loading import Submission
from astvec.utils.arrays import Digests, Indices, Mask, Spans
from astvec.utils.kgrams import hash_kgrams

# The minimum tile length of each pass, as a multiple of `MIN_MATCH_LENGTH`. Long tiles come first,
# so that short ones do not split them.
MIN_TILE_LENGTHS = (3 * MIN_MATCH_LENGTH, MIN_MATCH_LENGTH)
# The occurrences of one k-gram that are extended, which keeps repetitive code linear.
MAX_OCCURRENCE_COUNT = 8


class _Kgrams(NamedTuple):
    starts: Indices
    hashes: Digests
    sorted_hashes: Digests

    def select_shared(self, other: _Kgrams) -> Iterator[tuple[int, int]]:
        """Return the start and the hash of each k-gram that also occurs in `other`."""
        # `np.isin` would sort both sides again for each pair.
        find_position = other.sorted_hashes.searchsorted
        is_shared = find_position(self.hashes) < find_position(self.hashes, "right")
        return zip(self.starts[is_shared].tolist(), self.hashes[is_shared].tolist(), strict=True)


@dataclass(frozen=True, eq=False)
class TokenStream:
    """The normalized tokens of all files of a submission, concatenated."""

    submission: Submission
    starter_hashes: Digests  # of the starter code's k-grams of `MIN_MATCH_LENGTH` tokens

    @cached_property
    def tokens(self) -> np.ndarray:
        """An array of `TOKEN_DTYPE`."""
        return np.concatenate([file.tokens for file in self.submission.files])

    @cached_property
    def file_indices(self) -> Indices:
        """The file of each token."""
        token_counts = [len(file.tokens) for file in self.submission.files]
        return np.repeat(np.arange(len(token_counts)), token_counts)

    @cached_property
    def kgram_hashes(self) -> Digests:
        """The hash of every `MIN_MATCH_LENGTH` consecutive tokens."""
        return hash_kgrams(self.tokens["code"], MIN_MATCH_LENGTH)

    @cached_property
    def is_student_code(self) -> Mask:
        """Which tokens are in no k-gram of the starter code."""
        starts = np.flatnonzero(np.isin(self.kgram_hashes, self.starter_hashes))
        return ~Spans(starts, starts + MIN_MATCH_LENGTH).to_mask(len(self.tokens))

    @cached_property
    def kgrams(self) -> dict[int, _Kgrams]:
        """By size, the k-grams that may start a tile: within one file, and not all starter code."""
        kgrams = {}
        for size in MIN_TILE_LENGTHS:
            hashes = hash_kgrams(self.kgram_hashes, size // MIN_MATCH_LENGTH, MIN_MATCH_LENGTH)
            spans = Spans(np.arange(len(hashes)), np.arange(len(hashes)) + size)
            is_in_one_file = self.file_indices[spans.start] == self.file_indices[spans.stop - 1]
            starts = np.flatnonzero(is_in_one_file & (spans.count(self.is_student_code) > 0))
            kgrams[size] = _Kgrams(starts, hashes[starts], np.sort(hashes[starts]))
        return kgrams

    @cached_property
    def columns(self) -> tuple[list[int], list[int]]:
        """The codes and the file indices as lists, for fast loops. The latter end in a sentinel."""
        return self.tokens["code"].tolist(), [*self.file_indices.tolist(), -1]

    def compute_coverage(self, tiles: Spans) -> float:
        """Return the fraction of the student's tokens that `tiles` cover."""
        covered_count = int(tiles.count(self.is_student_code).sum())
        return round(covered_count / max(int(self.is_student_code.sum()), 1), 3)

    def find_starter_lines(self, file_index: int) -> LineRanges:
        """Return the ranges of lines in a file on which all tokens are starter code."""
        is_in_file = self.file_indices == file_index
        lines, line_ids = np.unique(self.tokens["line"][is_in_file], return_inverse=True)
        is_starter = np.bincount(line_ids, self.is_student_code[is_in_file], len(lines)) == 0
        boundaries = np.flatnonzero(np.diff(is_starter, prepend=False, append=False))
        return [
            [int(lines[start]), int(lines[stop - 1])] for start, stop in boundaries.reshape(-1, 2)
        ]

    def locate_tokens(self, start: int, stop: int) -> Location:
        """Return the lines of the tokens from `start` to `stop`, which are in one file."""
        lines = self.tokens["line"][start:stop].tolist()
        file = self.submission.files[self.file_indices[start]]
        return file.source.locate("", min(lines), max(lines))


def find_tiles(left: TokenStream, right: TokenStream) -> list[MatchingBlock]:
    """Return the tiles of two submissions, in the order of their positions in `left`."""
    left_codes, left_files = left.columns
    right_codes, right_files = right.columns
    left_marks, right_marks = bytearray(len(left_codes)), bytearray(len(right_codes))

    def measure_match(left_start: int, right_start: int) -> int:
        """Count the equal, unmarked tokens from these positions, up to the end of either file."""
        left_file, right_file = left_files[left_start], right_files[right_start]
        i, j = left_start, right_start
        while (
            left_files[i] == left_file
            and right_files[j] == right_file
            and left_codes[i] == right_codes[j]
            and not (left_marks[i] or right_marks[j])
        ):
            i, j = i + 1, j + 1
        return i - left_start

    tiles = []
    for min_length in MIN_TILE_LENGTHS:
        left_kgrams, right_kgrams = left.kgrams[min_length], right.kgrams[min_length]
        right_starts_by_hash: dict[int, deque[int]] = defaultdict(deque)
        for right_start, kgram_hash in right_kgrams.select_shared(left_kgrams):
            right_starts_by_hash[kgram_hash].append(right_start)
        for left_start, kgram_hash in left_kgrams.select_shared(right_kgrams):
            if left_marks[left_start]:
                continue
            occurrences = right_starts_by_hash[kgram_hash]
            while occurrences and any(right_marks[occurrences[0] : occurrences[0] + min_length]):
                occurrences.popleft()
            lengths = {
                right_start: measure_match(left_start, right_start)
                for right_start in islice(occurrences, MAX_OCCURRENCE_COUNT)
            }
            right_start = max(lengths, key=lengths.__getitem__, default=0)
            if (length := lengths.get(right_start, 0)) >= min_length:
                tiles.append(MatchingBlock(left_start, right_start, length))
                left_marks[left_start : left_start + length] = b"\1" * length
                right_marks[right_start : right_start + length] = b"\1" * length
    return sorted(_trim_starter_code(tile, left, right) for tile in tiles)


def _trim_starter_code(tile: MatchingBlock, left: TokenStream, right: TokenStream) -> MatchingBlock:
    """Return `tile` without the tokens at its ends that are starter code in both submissions."""
    left_start, right_start, length = tile
    offsets = np.flatnonzero(
        left.is_student_code[left_start : left_start + length]
        | right.is_student_code[right_start : right_start + length]
    )
    first, last = int(offsets[0]), int(offsets[-1])
    return MatchingBlock(left_start + first, right_start + first, last - first + 1)
