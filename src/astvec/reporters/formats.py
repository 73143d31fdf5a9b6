"""The table of output formats. A new format needs a module in this package and a row here.

The command line imports this module at startup, so renderers are imported on first use.
"""

from collections.abc import Callable, Mapping
from enum import Enum, auto
from typing import Any, NamedTuple, cast
lazy import pkgutil

lazy from astvec.changes.findings import ReviewReport
lazy from astvec.clones.report import CloneReport
lazy from astvec.plagiarism.report import PlagiarismReport
lazy from astvec.reporters.base import RenderOptions
lazy from astvec.reporters.plagiarism import format_plagiarism_summary
lazy from astvec.reporters.review import format_review_summary
lazy from astvec.reporters.text import format_clone_summary


class ReportType(Enum):
    """The kinds of report, which a format may support independently."""

    CLONES = auto()
    PLAGIARISM = auto()
    REVIEW = auto()


class OutputFormat(NamedTuple):
    """A value of `--format`."""

    name: str
    suffixes: tuple[str, ...]  # of an output file, which select it if `--format` is absent
    # For each supported report type, the "module:function" that maps (report, options) to text.
    renderers: Mapping[ReportType, str]
    # What the format cannot hold goes to standard error.
    logs_summary: bool = False
    logs_uncompared_submissions: bool = False
    # What the scan computes only for the formats that hold it.
    includes_minor_groups: bool = False
    includes_pairs_below_threshold: bool = False

    def load_renderer(self, report_type: ReportType) -> Callable[[Any, RenderOptions], str]:
        """Import and return the function that renders reports of `report_type`."""
        return pkgutil.resolve_name(f"{__package__}.{self.renderers[report_type]}")


FORMATS = (
    OutputFormat(
        "text",
        (".txt",),
        {
            ReportType.CLONES: "text:render_clones",
            ReportType.PLAGIARISM: "plagiarism:render_plagiarism",
            ReportType.REVIEW: "review:render_review",
        },
    ),
    OutputFormat(
        "json",
        (".json",),
        dict.fromkeys(ReportType, "json:render_json"),
        includes_minor_groups=True,
    ),
    OutputFormat(
        "html",
        (".html", ".htm"),
        dict.fromkeys([ReportType.CLONES, ReportType.PLAGIARISM], "html:render_html"),
        includes_pairs_below_threshold=True,
    ),
    OutputFormat(
        "csv",
        (".csv",),
        {ReportType.CLONES: "csv:render_clones", ReportType.PLAGIARISM: "csv:render_plagiarism"},
        logs_summary=True,
    ),
    OutputFormat("markdown", (".md",), dict.fromkeys(ReportType, "markdown:render_markdown")),
    OutputFormat("github", (), {ReportType.REVIEW: "ci:render_github"}),
    OutputFormat(
        "sarif",
        (".sarif",),
        dict.fromkeys(ReportType, "ci:render_sarif"),
        logs_summary=True,
        logs_uncompared_submissions=True,
    ),
    OutputFormat(
        "gitlab",
        (),
        dict.fromkeys(ReportType, "ci:render_gitlab"),
        logs_summary=True,
        logs_uncompared_submissions=True,
    ),
)


def list_formats(*report_types: ReportType) -> list[OutputFormat]:
    """Return the formats that support any of `report_types`."""
    return [row for row in FORMATS if row.renderers.keys() & report_types]


def format_summary(report: CloneReport | ReviewReport) -> str:
    """Return the one-line summary of a report of any type."""
    # Testing for the other two classes would import them in every scan.
    if not isinstance(report, CloneReport):
        return format_review_summary(report)
    if report.unit == "function":
        return format_clone_summary(report)
    return format_plagiarism_summary(cast(PlagiarismReport, report))
