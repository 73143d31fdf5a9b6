"""What `clones` and `review` share: detection options, and choosing and writing a report."""

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from astvec.cli.options import Options, make_number_parser
from astvec.cli.output import supports_color
from astvec.errors import AstvecError
from astvec.reporters.formats import FORMATS, OutputFormat, ReportType, format_summary, list_formats
from astvec.utils.files import check_output_path, write_atomically
from astvec.utils.messages import logger
lazy from astvec.changes.findings import ReviewReport
lazy from astvec.clones.report import CloneReport
lazy from astvec.plagiarism.report import PlagiarismReport
lazy from astvec.reporters.base import RenderOptions
lazy from astvec.reporters.plagiarism import format_uncompared_submissions
lazy from astvec.sources.config import SETTINGS_FILES
lazy from astvec.sources.file_types import (
    UNSUPPORTED_LANGUAGES,
    detect_shebang_language,
    is_source_name,
)

# These suffixes promise a format, so a text report would fail in the program that opens it.
_RESERVED_SUFFIXES = {
    *(".tsv", ".xls", ".xlsx", ".xml", ".pdf", ".parquet", ".jsonl", ".yaml", ".yml"),
    *(suffix for row in FORMATS for suffix in row.suffixes),
}
_DEFAULT_TOP = 30  # items on standard output; a file gets all of them


def add_report_options(parser: argparse.ArgumentParser, *report_types: ReportType) -> None:
    """Add the output options of a command that writes reports of `report_types`."""
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="write the report to this file (default: standard output)",
    )
    parser.add_argument(
        "--format",
        choices=[row.name for row in list_formats(*report_types)],
        help="the report format (default: inferred from the suffix of FILE, or text)",
    )
    parser.add_argument(
        "--top",
        type=make_number_parser(int, 0),
        metavar="N",
        help="the number of items in a text or Markdown report, or 0 for all"
        f" (default: {_DEFAULT_TOP}, or all with -o)",
    )
    parser.add_argument("--all-groups", action="store_true", help="also list minor copies")


def add_detection_options(parser: argparse.ArgumentParser, threshold_subject: str) -> None:
    """Add the options of clone detection. `threshold_subject` is what `--threshold` applies to."""
    parser.add_argument(
        "--no-semantic",
        action="store_true",
        help="find only syntactic clones, without running the neural network",
    )
    parser.add_argument(
        "--min-lines",
        type=make_number_parser(int, 1),
        metavar="N",
        help="the minimum number of lines in a clone (default: 5, but any for a named function)",
    )
    parser.add_argument(
        "--threshold",
        type=make_number_parser(float, 0, 1),
        metavar="SCORE",
        help=f"the minimum score of {threshold_subject}, from 0 to 1",
    )


def get_config_overrides(options: Options) -> dict[str, Any]:
    """Return the settings given on the command line. None keeps the project's value."""
    return {
        "min_lines": options.min_lines,
        "threshold": options.threshold,
        "all_files": options.all_files or None,
    }


def select_format(options: Options, report_type: ReportType) -> OutputFormat:
    """Return the format that `--format` names, or else that of the output's suffix, or text."""
    by_name = {row.name: row for row in list_formats(report_type)}
    by_suffix = {suffix: row.name for row in by_name.values() for suffix in row.suffixes}
    suffix = options.output.suffix.lower() if options.output else ""
    if not options.format and suffix in _RESERVED_SUFFIXES - by_suffix.keys():
        raise AstvecError(
            f"--output {options.output}: this command writes no {suffix} report;"
            f" use one of {', '.join(by_suffix)}"
        )
    name = options.format or by_suffix.get(suffix, "text")
    if name not in by_name:
        raise AstvecError(f"--format {name} does not support {report_type.name.lower()} reports")
    return by_name[name]


def check_report_path(output: Path | None, inputs: Iterable[str]) -> None:
    """Raise `AstvecError` if `output` is one of `inputs`, other source code or a settings file."""
    if not (output and output.is_file()):
        return
    target = output.resolve()
    if (
        is_source_name(target.name)
        or target.suffix.lower() in UNSUPPORTED_LANGUAGES
        or target.name in SETTINGS_FILES
        or detect_shebang_language(str(target))
    ):
        raise AstvecError(f"--output would overwrite the source file {output}")
    check_output_path(output, inputs)


def write_report(
    report: CloneReport | ReviewReport,
    report_type: ReportType,
    output_format: OutputFormat,
    options: Options,
) -> None:
    """Write `report` to `--output` or standard output, and log what the format cannot hold."""
    output, summary = options.output, format_summary(report)
    render_options = RenderOptions(
        summary=summary,
        top=(0 if output else _DEFAULT_TOP) if options.top is None else options.top,
        use_color=not output and supports_color(),
        jobs=options.jobs,
    )
    content = output_format.load_renderer(report_type)(report, render_options)
    if output:
        write_atomically(output, content.encode())
        logger.info("%s; wrote %s", summary, output)
    else:
        sys.stdout.write(content)
        if output_format.logs_summary:
            logger.info("%s", summary)
    if output_format.logs_uncompared_submissions and isinstance(report, PlagiarismReport):
        for line in format_uncompared_submissions(report):
            logger.warning("%s", line)
