"""The plagiarism report: a clone report whose groups are pairs of submissions."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from math import ceil
from typing import NamedTuple

from astvec.clones.report import CloneReport, ReportGroup, SkippedFile
from astvec.clones.schema import CloneReportJson, ClusterJson, LineRanges, SubmissionJson
from astvec.plagiarism.clustering import Merge, cut_dendrogram

# A cluster with both this size and this fraction of the cohort may have a common external source.
MIN_WIDESPREAD_SIZE = 4
MIN_WIDESPREAD_FRACTION = 0.3


class Match(NamedTuple):
    """Another submission, and the score against it."""

    path: str
    score: float


class ComparedSubmission(NamedTuple):
    """A submission that took part in the comparison. `SubmissionJson` describes the fields."""

    path: str
    files: list[str]
    file_names: list[str]
    starter_lines: list[LineRanges]
    starter_files: list[str]
    closest: list[Match]

    @property
    def best_score(self) -> float:
        """The highest score against any other submission."""
        return self.closest[0].score if self.closest else 0.0

    def as_json(self, name: str) -> SubmissionJson:
        """Return its JSON form, with its display name `name`."""
        return SubmissionJson(
            path=self.path,
            name=name,
            files=self.files,
            file_names=self.file_names,
            starter_lines=self.starter_lines,
            starter_files=self.starter_files,
            best_score=self.best_score,
            closest=[{"path": path, "score": score} for path, score in self.closest],
        )


class Cluster(NamedTuple):
    """Submissions that are similar among themselves."""

    members: list[str]  # the paths of its submissions
    pair_indices: list[int]  # into the report's `groups + pairs_below_threshold`
    is_widespread: bool

    def as_json(self) -> ClusterJson:
        """Return its JSON form."""
        return ClusterJson(
            members=self.members, pairs=self.pair_indices, widespread=self.is_widespread
        )


@dataclass(frozen=True)
class PlagiarismReport(CloneReport):
    """The pairs that reach `threshold`, their clusters, and the status of every submission."""

    threshold: float = 0.0
    submissions: list[ComparedSubmission] = field(default_factory=list)
    skipped_submissions: list[SkippedFile] = field(default_factory=list)
    names: Mapping[str, str] = field(default_factory=dict)  # of all submissions, by path
    merges: list[Merge] = field(default_factory=list)  # of indices into `submissions`
    pairs_below_threshold: list[ReportGroup] = field(default_factory=list)  # for the HTML report
    min_complete_score: float = 0.0  # from which the two lists of pairs omit no nearest neighbor
    # Overwrites the students' names in source text, and keeps its length.
    name_mask: Callable[[bytes], bytes] | None = None

    @property
    def min_widespread_size(self) -> int:
        """The minimum size of a cluster that is labeled as a widespread solution."""
        return max(MIN_WIDESPREAD_SIZE, ceil(MIN_WIDESPREAD_FRACTION * len(self.submissions)))

    @cached_property
    def clusters(self) -> list[Cluster]:
        """The clusters at the report's threshold."""
        return self.find_clusters(self.threshold)

    @property
    def unclustered_pairs(self) -> list[ReportGroup]:
        """The listed pairs whose two submissions are not in one cluster."""
        clustered = {index for cluster in self.clusters for index in cluster.pair_indices}
        return [pair for index, pair in enumerate(self.groups) if index not in clustered]

    def find_clusters(self, threshold: float) -> list[Cluster]:
        """Return the clusters at `threshold`, in the order of their best pairs.

        Below `min_complete_score` some may be missing.
        """
        clusters = cut_dendrogram(self.merges, threshold)
        pair_indices = defaultdict(list)  # by the index of one member
        for pair_index, (left, right, score) in enumerate(self._pair_scores):
            members = clusters.get(left)
            if score >= threshold and members and members is clusters.get(right):
                pair_indices[members[0]].append(pair_index)
        return [
            Cluster(
                members=[self.submissions[member].path for member in sorted(clusters[index])],
                pair_indices=indices,
                is_widespread=len(clusters[index]) >= self.min_widespread_size,
            )
            for index, indices in pair_indices.items()
        ]

    @cached_property
    def submission_indices(self) -> dict[str, int]:
        """The index into `submissions` of each path."""
        return {submission.path: index for index, submission in enumerate(self.submissions)}

    @cached_property
    def _pair_scores(self) -> list[tuple[int, int, float]]:
        """The two submission indices and the score of each of `groups + pairs_below_threshold`."""
        indices = self.submission_indices
        return [
            (indices[left.location.path], indices[right.location.path], pair.score)
            for pair in self.groups + self.pairs_below_threshold
            for left, right in [pair.members]
        ]

    def as_json(self) -> CloneReportJson:
        """Return its JSON form, which `docs/formats.md` describes."""
        report = super().as_json()
        report["summary"] |= {
            "submissions": len(self.submissions),
            "unread": len(self.skipped_submissions),
            "clusters": len(self.clusters),
            "threshold": self.threshold,
            "widespread": self.min_widespread_size,
        }
        return report | {
            "clusters": [cluster.as_json() for cluster in self.clusters],
            "submissions": [
                submission.as_json(self.names[submission.path]) for submission in self.submissions
            ],
            "unread": [
                {"path": path, "name": self.names[path], "reason": reason}
                for path, reason in self.skipped_submissions
            ],
        }
