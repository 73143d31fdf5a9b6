"""The text renderer of plagiarism reports."""

from collections.abc import Iterator
from typing import NamedTuple

from astvec.clones.report import ReportGroup
from astvec.plagiarism.report import Cluster, PlagiarismReport
from astvec.reporters.base import RenderOptions
from astvec.reporters.terminal import (
    CLONE_TYPE_STYLES,
    Style,
    colorize,
    format_location,
    format_skipped_counts,
    format_skipped_files,
    format_truncation_notice,
    join_lines,
)
from astvec.utils.messages import escape_control_characters, format_count

_MAX_PAIR_COUNT = 3  # shown per cluster, unless `--top` is 0
_MAX_PASSAGE_COUNT = 3  # shown per pair


class Section(NamedTuple):
    """A cluster, or the pairs outside the clusters, as the text formats show it."""

    title: str
    member_names: list[str]
    pairs: list[ReportGroup]


def render_plagiarism(report: PlagiarismReport, options: RenderOptions) -> str:
    """Return at most `options.top` clusters; with a baseline, only those with a new pair."""
    sections = list_sections(report)
    uncompared_paths = {submission.path for submission in report.skipped_submissions}
    return join_lines(
        [
            *(
                line
                for section in sections[: options.top or None]
                for line in _format_section(section, options)
            ),
            *format_truncation_notice(len(sections), options.top),
            *format_skipped_files(
                file for file in report.skipped if file.path not in uncompared_paths
            ),
            *map(escape_control_characters, format_uncompared_submissions(report)),
            options.summary,
        ]
    )


def list_sections(report: PlagiarismReport) -> list[Section]:
    """Return the clusters and then the other pairs, without the pairs that a baseline accepts."""
    sections = [
        Section(
            _format_cluster_title(report, cluster),
            [report.names[path] for path in cluster.members],
            [report.groups[index] for index in cluster.pair_indices],
        )
        for cluster in report.clusters
    ]
    sections.append(Section("Other pairs, which share no cluster", [], report.unclustered_pairs))
    return [
        section._replace(pairs=new_pairs)
        for section in sections
        if (new_pairs := [pair for pair in section.pairs if pair.is_new is not False])
    ]


def _format_cluster_title(report: PlagiarismReport, cluster: Cluster) -> str:
    """Return the heading of `cluster`, which says whether its solution is widespread."""
    size = len(cluster.members)
    if cluster.is_widespread:
        return f"A solution that much of the class shares ({size:,} of {len(report.submissions):,})"
    return f"A cluster of {size:,}"


def format_uncompared_submissions(report: PlagiarismReport) -> list[str]:
    """Return an unescaped line for each submission that was not compared."""
    return [
        f"not compared: {report.names[path]}: {reason}"
        for path, reason in report.skipped_submissions
    ]


def format_plagiarism_summary(report: PlagiarismReport) -> str:
    """Return the one-line summary of a plagiarism report."""
    pairs = (
        f"{format_count(len(report.groups), 'pair')} among {len(report.submissions):,} submissions"
    )
    clusters = f", in {format_count(len(report.clusters), 'cluster')}" if report.groups else ""
    clauses = [pairs + clusters, f"threshold {report.threshold:g}"]
    if report.has_baseline:
        clauses.append(f"{report.new_group_count:,} not in the baseline")
    if report.skipped_submissions:
        clauses.append(
            f"{format_count(len(report.skipped_submissions), 'submission')} not compared"
        )
    return "; ".join([*clauses, *format_skipped_counts(report.skipped)])


def _format_section(section: Section, options: RenderOptions) -> Iterator[str]:
    """Yield the lines of `section`. A cluster of two has no heading."""
    pairs = section.pairs
    if len(section.member_names) != 2:
        yield colorize(f"{section.title}:", Style.BOLD, options.use_color)
        yield from (escape_control_characters(f"  {name}") for name in section.member_names)
    for pair in pairs[: _MAX_PAIR_COUNT if options.top else None]:
        yield from _format_pair(pair, options.use_color)
    if options.top and (omitted_count := len(pairs) - _MAX_PAIR_COUNT) > 0:
        yield f"... and {format_count(omitted_count, 'more pair')} of these; --top 0 lists all"
    yield ""


def _format_pair(pair: ReportGroup, use_color: bool) -> Iterator[str]:
    """Yield the score of `pair` and its longest shared passages."""
    label = colorize(f"{pair.score:.2f} {pair.kind}", CLONE_TYPE_STYLES[pair.kind], use_color)
    shares = (f"{member.location.name} ({member.share:.0%} matches)" for member in pair.members)
    yield f"{label}  {escape_control_characters(' and '.join(shares))}"
    passages = sorted(
        zip(*(member.passages or () for member in pair.members), strict=True),
        key=lambda locations: locations[0].end_line - locations[0].start_line,
        reverse=True,
    )
    for locations in passages[:_MAX_PASSAGE_COUNT]:
        yield colorize(f"  {' = '.join(map(format_location, locations))}", Style.DIM, use_color)
    if (omitted_count := len(passages) - _MAX_PASSAGE_COUNT) > 0:
        yield colorize(
            f"  ... and {format_count(omitted_count, 'shorter passage')}", Style.DIM, use_color
        )
