"""The CSV renderers. `docs/formats.md` describes the columns."""

import io
from collections.abc import Iterable, Mapping, Sequence

from astvec.clones.report import CloneReport, ReportGroup
from astvec.datasets.writers import write_csv
from astvec.plagiarism.anonymization import assign_pseudonyms
from astvec.plagiarism.report import PlagiarismReport
from astvec.reporters.base import RenderOptions

_CLONE_COLUMNS = (
    "group", "kind", "score", "lines", "saving", "worth", "minor", "path", "name", "language",
    "cell", "start_line", "end_line", "member_kind", "member_score", "new",
)  # fmt: skip
_PLAGIARISM_COLUMNS = (
    "cluster", "score", "kind", "submission", "share", "other", "other_share", "new",
    "not_compared", "name", "other_name", "best_score", "closest",
)  # fmt: skip


def render_clones(report: CloneReport, _: RenderOptions) -> str:
    """Return a row for each member of each listed group."""
    rows = (
        {
            "group": group_number,
            "kind": group.kind,
            "score": group.score,
            "lines": group.line_count,
            "saving": group.saved_line_count,
            "worth": group.merge_probability,
            "minor": group.is_minor,
            "path": member.location.path,
            "name": member.location.name,
            "language": member.location.language,
            "cell": member.location.cell,
            "start_line": member.location.start_line,
            "end_line": member.location.end_line,
            "member_kind": member.kind,
            "member_score": member.score,
            "new": member.is_new,
        }
        for group_number, group in enumerate(report.listed_groups, 1)
        for member in group.members
    )
    return _format_table(_CLONE_COLUMNS, rows)


def render_plagiarism(report: PlagiarismReport, _: RenderOptions) -> str:
    """Return a row for each listed pair, followed by one for each submission."""
    cluster_numbers = {
        path: number
        for number, cluster in enumerate(report.clusters, 1)
        for path in cluster.members
    }
    pairs: list[tuple[int | None, ReportGroup]] = [
        (number, report.groups[index])
        for number, cluster in enumerate(report.clusters, 1)
        for index in cluster.pair_indices
    ]
    pairs += [(None, pair) for pair in report.unclustered_pairs]
    rows: list[dict[str, object]] = [
        {
            "cluster": cluster_number,
            "score": pair.score,
            "kind": pair.kind,
            "submission": pair.members[0].location.path,
            "name": pair.members[0].location.name,
            "share": pair.members[0].share,
            "other": pair.members[1].location.path,
            "other_name": pair.members[1].location.name,
            "other_share": pair.members[1].share,
            "new": pair.is_new,
        }
        for cluster_number, pair in pairs
    ]
    rows += [
        {
            "cluster": cluster_numbers.get(submission.path),
            "submission": submission.path,
            "name": report.names[submission.path],
            "best_score": submission.best_score,
            "closest": report.names[submission.closest[0].path] if submission.closest else None,
        }
        for submission in report.submissions
    ]
    rows += [
        {"submission": path, "name": report.names[path], "not_compared": reason}
        for path, reason in report.skipped_submissions
    ]
    return _format_table(_PLAGIARISM_COLUMNS, rows)


def render_pseudonym_key(report: PlagiarismReport) -> str:
    """Return the pseudonym that `--anonymous` gives to each submission of `report`."""
    rows = (
        {"pseudonym": pseudonym, "name": report.names[path], "submission": path}
        for path, pseudonym in assign_pseudonyms(report).items()
    )
    return _format_table(("pseudonym", "name", "submission"), rows)


def _format_table(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> str:
    """Return CSV text, with an empty cell where a row lacks a column."""
    buffer = io.StringIO()
    write_csv(buffer, columns, (list(map(row.get, columns)) for row in rows))
    return buffer.getvalue()
