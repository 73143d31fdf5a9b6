"""`astvec clones`: finds the clones in a project, or the similar pairs among submissions."""

from dataclasses import replace
from pathlib import Path

from astvec.cli.options import (
    Options,
    Subparsers,
    add_cache_option,
    add_command,
    add_model_options,
    add_selection_options,
    create_indexer,
    load_model,
    make_number_parser,
)
from astvec.cli.reporting import (
    add_detection_options,
    add_report_options,
    check_report_path,
    get_config_overrides,
    select_format,
    write_report,
)
from astvec.errors import AstvecError
from astvec.reporters.formats import OutputFormat, ReportType
from astvec.utils.files import write_atomically
from astvec.utils.messages import format_count, logger
lazy from astvec.baseline.check import apply_baseline, create_baseline
lazy from astvec.baseline.storage import read_baseline, write_baseline
lazy from astvec.clones.detector import ScanResult
lazy from astvec.clones.report import CloneReport
lazy from astvec.plagiarism.anonymization import anonymize_report
lazy from astvec.plagiarism.report import PlagiarismReport
lazy from astvec.reporters.csv import render_pseudonym_key
lazy from astvec.sources.skipping import SkipReason
lazy from astvec.tasks.find_clones import ScanJob, compare_submissions, plan_scan, scan_files


def register_command(subparsers: Subparsers) -> None:
    """Add the `clones` command and its options."""
    parser = add_command(
        subparsers,
        "clones",
        run_clones,
        summary="find duplicated code: copied, renamed, edited or rewritten",
        examples=[
            "astvec clones",
            "astvec clones src -o clones.html",
            "astvec clones . --baseline clones.json --fail-on-new",
            "astvec clones submissions --unit folder --starter handout",
        ],
    )
    parser.add_argument(
        "paths",
        nargs="*",
        default=["."],
        metavar="PATH",
        help="the files and directories to scan (default: the current directory)",
    )
    parser.add_argument(
        "--against",
        action="append",
        metavar="PATH",
        help="report only clones between the scanned paths and this path (repeatable)",
    )
    parser.add_argument(
        "--unit",
        choices=("function", "file", "folder"),
        default="function",
        help="compare functions, or treat each file or directory as a submission"
        " (default: function)",
    )
    parser.add_argument(
        "--starter",
        action="append",
        metavar="PATH",
        help="exclude this starter code from the scores of submissions (repeatable)",
    )
    parser.add_argument(
        "--anonymous",
        action="store_true",
        help="replace the paths of submissions with numbers, and mask the students' names",
    )
    parser.add_argument(
        "--key",
        type=Path,
        metavar="FILE",
        help="with --anonymous, write each number's student to this CSV file"
        " (default: NAME.key.csv with -o NAME.html)",
    )
    add_selection_options(parser)
    parser.add_argument(
        "--staged", action="store_true", help="read the files as they are staged in git"
    )
    add_detection_options(parser, "a near-miss clone or a pair of submissions")
    add_report_options(parser, ReportType.CLONES, ReportType.PLAGIARISM)
    parser.add_argument(
        "--kind",
        action="append",
        default=[],
        choices=("exact", "renamed", "near-miss", "block", "semantic"),
        help="report only the groups of this kind (repeatable)",
    )
    parser.add_argument(
        "--sort",
        choices=("worth", "copies", "lines"),
        default="worth",
        help="order the groups by the probability that they are worth merging, by their number"
        " of members, or by their length (default: worth)",
    )
    parser.add_argument(
        "--baseline", type=Path, metavar="FILE", help="the file that records the accepted clones"
    )
    parser.add_argument(
        "--update-baseline",
        action="store_true",
        help="accept all current clones by writing them to the baseline",
    )
    parser.add_argument(
        "--fail-on-new",
        action="store_true",
        help="exit with status 1 if a clone is not in the baseline",
    )
    parser.add_argument(
        "--fail-over",
        type=lambda text: make_number_parser(float, 0, 100)(text.removesuffix("%")),
        metavar="PERCENT",
        help="exit with status 1 if more than this percentage of lines is duplicated",
    )
    add_model_options(parser)
    add_cache_option(parser)


def run_clones(options: Options) -> int:
    """Scan the paths and write the report. Return 1 if `--fail-on-new` or `--fail-over` fails."""
    report_type = ReportType.CLONES if options.unit == "function" else ReportType.PLAGIARISM
    output_format = select_format(options, report_type)
    _validate_options(options)
    job = plan_scan(
        (options.paths, options.against, options.starter),
        options.unit,
        options.exclude,
        options.language,
        get_config_overrides(options),
        options.staged,
    )
    # A directory of submissions may contain the previous report, which is not an input.
    input_paths = {
        path
        for file in job.files
        if file.entry.skip_reason != SkipReason.NOT_SOURCE
        for path in (file.entry.path, file.root)
    }
    key_path = _get_key_path(options)
    for path in (options.output, key_path):
        check_report_path(path, input_paths)
    report = replace(_build_report(job, output_format, options), lists_minor=options.all_groups)
    if options.unit == "function":
        report = report.select_groups(options.kind, options.sort)
    if options.anonymous and isinstance(report, PlagiarismReport):
        if key_path:
            write_atomically(key_path, render_pseudonym_key(report).encode(errors="replace"))
            logger.info("wrote the students' names to %s; do not share it", key_path)
        report = anonymize_report(report)
    write_report(report, report_type, output_format, options)
    has_new_clone = options.fail_on_new and any(group.fails_gate for group in report.groups)
    return int(_exceeds_duplication_limit(report, options.fail_over) or has_new_clone)


def _validate_options(options: Options) -> None:
    """Raise `AstvecError` for options that conflict."""
    if options.update_baseline and not options.baseline:
        raise AstvecError("--update-baseline needs --baseline FILE")
    if (
        options.output
        and options.baseline
        and options.output.resolve() == options.baseline.resolve()
    ):
        raise AstvecError(f"--output would overwrite the baseline {options.baseline}")
    if options.fail_over is not None and options.unit != "function":
        raise AstvecError(f"--fail-over needs --unit function, not --unit {options.unit}")
    if (options.kind or options.sort != "worth") and options.unit != "function":
        raise AstvecError(f"--kind and --sort need --unit function, not --unit {options.unit}")
    if options.anonymous and options.unit == "function":
        raise AstvecError("--anonymous is for submissions; add --unit file or --unit folder")
    if options.key and not options.anonymous:
        raise AstvecError(f"--key {options.key} needs --anonymous")
    if options.key and options.key.resolve() in (
        path.resolve() for path in (options.output, options.baseline) if path
    ):
        raise AstvecError(f"--key {options.key} must differ from --output and --baseline")


def _get_key_path(options: Options) -> Path | None:
    """Return the file for the key of an anonymous report. Only a report file has a default."""
    output: Path | None = options.output
    if (
        options.anonymous
        and not options.key
        and output
        and (output.is_file() or not output.exists())
    ):
        return output.with_suffix(".key.csv")
    return options.key


def _build_report(job: ScanJob, output_format: OutputFormat, options: Options) -> CloneReport:
    """Run `job`, update the baseline if requested, and return the report with it applied."""
    path = options.baseline
    baseline = read_baseline(path) if path and not options.update_baseline else None
    result: ScanResult | CloneReport
    if job.unit == "function":
        model = None if options.no_semantic else load_model(options)
        include_minor = options.all_groups or output_format.includes_minor_groups
        result = scan_files(job, model, create_indexer(options), include_minor)
        report = result.report
    else:
        result = report = compare_submissions(
            job, options.jobs, output_format.includes_pairs_below_threshold
        )
    if options.update_baseline:
        baseline = create_baseline(result, path.absolute().parent)
        write_baseline(baseline, path)
        accepted_count = len(report.groups) - report.group_counts_by_type["semantic"]
        logger.info("wrote %s to %s", format_count(accepted_count, "group"), path)
    return apply_baseline(result, baseline) if baseline else report


def _exceeds_duplication_limit(report: CloneReport, max_percent: float | None) -> bool:
    """Return whether more than `max_percent` of the lines are duplicated, and log it if so."""
    if max_percent is None or report.duplication is None:
        return False
    counts = report.duplication.total
    if is_exceeded := 100 * counts.duplicated_count > max_percent * counts.line_count:
        logger.error(
            "astvec: %.2f%% of the lines are duplicated, over %g%%", 100 * counts.share, max_percent
        )
    return is_exceeded
