"""Selection of a cohort's suspicious pairs, and the report of their matches and clusters."""

from collections.abc import Container, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from astvec.clones.context import CloneType
from astvec.clones.report import ReportGroup, ReportMember
from astvec.index.tables import Location
from astvec.plagiarism.clustering import Pair, build_dendrogram
from astvec.plagiarism.fingerprints import MIN_MATCH_LENGTH
from astvec.plagiarism.loading import Cohort
from astvec.plagiarism.report import ComparedSubmission, Match, PlagiarismReport
from astvec.plagiarism.scoring import (
    SCORE_DIGIT_COUNT,
    SCORE_PARAMETERS,
    Scorer,
    weigh_fingerprints,
)
from astvec.plagiarism.threshold import THRESHOLD_RULE, estimate_baseline_similarity
from astvec.plagiarism.tiling import TokenStream, find_tiles
from astvec.sources.selection import Side
from astvec.utils.arrays import Floats, Indices, Spans, split_by_cost
from astvec.utils.kgrams import hash_kgrams
from astvec.utils.paths import remove_common_directory

# Each submission is paired with at most this many others, unless the threshold is 0.
MAX_NEIGHBOR_COUNT = 20
# The pairs that the HTML report can show when its threshold is lowered.
MAX_BELOW_THRESHOLD_PAIR_COUNT = 300
# The matches that are reported for every submission, whatever their scores.
CLOSEST_MATCH_COUNT = 3
# Bounds the memory of one score matrix.
MAX_BATCH_PAIR_COUNT = 1 << 22


class _PairSelection(NamedTuple):
    listed_pairs: list[Pair]
    extra_pairs: list[Pair]  # below the threshold
    min_complete_score: float  # as in `PlagiarismReport`


def build_plagiarism_report(
    cohort: Cohort, unit: str, threshold: float | None, include_below_threshold: bool = False
) -> PlagiarismReport:
    """Return the report of the pairs that score at least `threshold`, best first.

    If `threshold` is None, it is derived from the cohort's baseline similarity.
    """
    submissions = cohort.submissions
    neighbor_count = len(submissions) if threshold == 0 else MAX_NEIGHBOR_COUNT
    neighbors, scores = find_closest_submissions(cohort, neighbor_count)
    if threshold is None:
        threshold = THRESHOLD_RULE.compute_threshold(estimate_baseline_similarity(scores))
    pair_scores = _collect_pair_scores(neighbors, scores)
    listed_pairs, extra_pairs, min_complete_score = _select_pairs(
        pair_scores,
        threshold,
        _collect_pair_scores(neighbors[:, :CLOSEST_MATCH_COUNT], scores[:, :CLOSEST_MATCH_COUNT]),
        include_below_threshold,
    )
    shown_indices = {*pair for pair in listed_pairs + extra_pairs}

    starter_kgrams = [
        hash_kgrams(file.tokens["code"], MIN_MATCH_LENGTH) for file in cohort.starter_files
    ]
    starter_hashes = np.unique(np.concatenate([np.zeros(0, np.uint64), *starter_kgrams]))
    get_stream = cache(lambda index: TokenStream(submissions[index], starter_hashes))
    groups = [
        _build_group(
            get_stream(left),
            get_stream(right),
            pair_scores[left, right],
            cohort.class_ids[left] == cohort.class_ids[right],
            cohort.names,
        )
        for left, right in listed_pairs + extra_pairs
    ]
    entries = [file.source.entry for submission in submissions for file in submission.files]
    return PlagiarismReport(
        unit=unit,
        file_count=len(entries)
        + len(cohort.starter_files)
        + sum(len(submission.starter_files) for submission in submissions),
        skipped=cohort.skipped_files,
        groups=groups[: len(listed_pairs)],
        entries_by_path={entry.path: entry for entry in entries},
        threshold=threshold,
        submissions=[
            _describe_submission(get_stream(index), cohort, neighbors[index], scores[index])
            for index in range(len(submissions))
        ],
        skipped_submissions=cohort.skipped_submissions,
        names=cohort.names,
        merges=build_dendrogram(
            {pair: score for pair, score in pair_scores.items() if shown_indices.issuperset(pair)},
            scores[:, -1].clip(0).tolist(),
            _get_partition_ids(cohort).tolist(),
            min_threshold=min_complete_score,
        ),
        pairs_below_threshold=groups[len(listed_pairs) :],
        min_complete_score=min_complete_score,
    )


def find_closest_submissions(cohort: Cohort, count: int) -> tuple[Indices, Floats]:
    """Return each submission's nearest neighbors and their scores, shaped [submissions, count].

    The score is -1 for a pair that is not compared: a submission with itself, one without code of
    its own or, with `--against`, two on the same side.
    """
    scorer = Scorer(weigh_fingerprints(cohort), SCORE_PARAMETERS)
    indices = np.arange(len(cohort.submissions))
    partition_ids = _get_partition_ids(cohort)
    neighbors, neighbor_scores = [], []
    for batch in split_by_cost(np.full(len(indices), len(indices)), MAX_BATCH_PAIR_COUNT):
        rows = indices[batch]
        scores = scorer.compute_scores(rows)
        scores[partition_ids[rows, None] == partition_ids] = -1
        # The copy frees the full matrix, which a view would keep alive.
        neighbors.append(np.argsort(-scores, kind="stable")[:, :count].copy())
        neighbor_scores.append(np.take_along_axis(scores, neighbors[-1], axis=1))
    return np.concatenate(neighbors), np.concatenate(neighbor_scores)


def _select_pairs(
    pair_scores: Mapping[Pair, float],
    threshold: float,
    closest_pairs: Container[Pair],
    include_below_threshold: bool,
) -> _PairSelection:
    """Return the pairs to report, best first."""
    pairs = sorted(pair_scores, key=lambda pair: (-pair_scores[pair], pair))
    listed_count = complete_count = sum(score >= threshold for score in pair_scores.values())
    extra_pairs = []
    if include_below_threshold:
        complete_count += MAX_BELOW_THRESHOLD_PAIR_COUNT
        extra_pairs = [
            pair
            for rank, pair in enumerate(pairs[listed_count:], listed_count)
            if pair_scores[pair] > 0 and (rank < complete_count or pair in closest_pairs)
        ]
    best_omitted_score = pair_scores[pairs[complete_count]] if complete_count < len(pairs) else 0
    min_complete_score = round(best_omitted_score + 10**-SCORE_DIGIT_COUNT, SCORE_DIGIT_COUNT)
    return _PairSelection(pairs[:listed_count], extra_pairs, min(min_complete_score, threshold))


def _get_partition_ids(cohort: Cohort) -> Indices:
    """Return an id per submission. Two submissions are compared only if their ids differ."""
    sides = np.array([submission.side for submission in cohort.submissions])
    return sides if Side.AGAINST in sides else np.arange(len(sides))


def _collect_pair_scores(neighbors: Indices, scores: Floats) -> dict[Pair, float]:
    """Return the score of each distinct pair in the result of `find_closest_submissions`."""
    is_compared = scores >= 0
    left, right = np.nonzero(is_compared)[0], neighbors[is_compared]
    pairs = zip(np.minimum(left, right).tolist(), np.maximum(left, right).tolist(), strict=True)
    return dict(zip(pairs, scores[is_compared].tolist(), strict=True))


def _build_group(
    left: TokenStream, right: TokenStream, score: float, is_renamed: bool, names: Mapping[str, str]
) -> ReportGroup:
    """Tile two submissions, and return them as a clone group of two members."""
    if left.submission.exact_hashes == right.submission.exact_hashes:
        clone_type = CloneType.EXACT
    elif is_renamed:
        clone_type = CloneType.RENAMED
    else:
        clone_type = CloneType.NEAR_MISS
    left_starts, right_starts, lengths = np.array(find_tiles(left, right), np.intp).reshape(-1, 3).T
    return ReportGroup(
        [
            _build_member(stream, Spans(starts, starts + lengths), clone_type, score, names)
            for stream, starts in ((left, left_starts), (right, right_starts))
        ]
    )


def _build_member(
    stream: TokenStream, tiles: Spans, clone_type: CloneType, score: float, names: Mapping[str, str]
) -> ReportMember:
    submission = stream.submission
    location = Location(
        path=submission.path,
        name=names[submission.path],
        language=submission.files[0].source.language,
        start_line=1,
        end_line=sum(file.line_count for file in submission.files),
        cell=None,
    )
    return ReportMember(
        location,
        clone_type,
        score,
        fingerprint=f"{sum(submission.renamed_hashes) % (1 << 64):016x}",
        share=stream.compute_coverage(tiles) if clone_type == CloneType.NEAR_MISS else 1.0,
        passages=[stream.locate_tokens(start, stop) for start, stop in tiles],
    )


def _describe_submission(
    stream: TokenStream, cohort: Cohort, neighbors: Indices, scores: Floats
) -> ComparedSubmission:
    """Return the report's entry for a submission with the given nearest neighbors."""
    submission = stream.submission
    paths = [file.source.entry.path for file in submission.files + submission.starter_files]
    file_names = remove_common_directory(paths)
    file_count = len(submission.files)
    matches = zip(neighbors[:CLOSEST_MATCH_COUNT].tolist(), scores.tolist(), strict=False)
    return ComparedSubmission(
        submission.path,
        files=paths[:file_count],
        file_names=file_names[:file_count],
        starter_lines=[
            stream.find_starter_lines(index) if cohort.starter_files else []
            for index in range(file_count)
        ],
        starter_files=file_names[file_count:],
        closest=[
            Match(cohort.submissions[index].path, score) for index, score in matches if score > 0
        ],
    )
