"""`astvec review`: reports the clone-related findings of a git change."""

from functools import cache, partial
from importlib import import_module
from pkgutil import iter_modules

from astvec.cli.options import (
    Options,
    Subparsers,
    add_cache_option,
    add_command,
    add_model_options,
    add_selection_options,
    create_indexer,
    load_model,
)
from astvec.cli.reporting import (
    add_detection_options,
    add_report_options,
    check_report_path,
    get_config_overrides,
    select_format,
    write_report,
)
from astvec.parallel.pool import run_in_background
from astvec.reporters.formats import ReportType
lazy from astvec.changes.reviewer import plan_review, review_changeset

# Nearly every review needs these, which are imported while a worker reads the changeset.
_PRELOADED_MODULES = (
    *("numpy", "numpy.ma", "rapidfuzz.distance", "chardet", "json", "sqlite3"),
    *("astvec.index.records", "astvec.index.extraction", "astvec.clones.detector"),
)
_PRELOADED_PACKAGES = ("syntax", "provenance", "changes", "matching")


def register_command(subparsers: Subparsers) -> None:
    """Add the `review` command and its options."""
    parser = add_command(
        subparsers,
        "review",
        run_review,
        summary="find the new clones, inconsistent edits and reimplementations in a change",
        examples=[
            "astvec review",
            "astvec review --since origin/main --fail-on-new",
            "astvec review --staged --format markdown",
            "astvec review --ci --fail-on-new",
        ],
    )
    parser.add_argument(
        "paths",
        nargs="*",
        metavar="PATH",
        help="the files and directories to review (default: the current directory)",
    )
    base_group = parser.add_mutually_exclusive_group()
    base_group.add_argument(
        "--since", metavar="REF", help="review the changes since this git revision (default: HEAD)"
    )
    base_group.add_argument("--staged", action="store_true", help="review the staged changes")
    parser.add_argument(
        "--ci",
        action="store_true",
        help="review the pull request or push of this GitHub or GitLab job,"
        " and fetch the commits that the clone lacks",
    )
    parser.add_argument(
        "--fail-on-new",
        action="store_true",
        help="exit with status 1 if the change adds a blocking copy",
    )
    add_report_options(parser, ReportType.REVIEW)
    add_selection_options(parser)
    add_detection_options(parser, "a near-miss clone")
    add_model_options(parser)
    add_cache_option(parser)


def run_review(options: Options) -> int:
    """Review the change and write the report. Return 1 if `--fail-on-new` fails."""
    output_format = select_format(options, ReportType.REVIEW)
    plan = partial(
        plan_review,
        options.paths,
        options.since,
        options.staged,
        options.exclude,
        options.language,
        get_config_overrides(options),
        options.ci,
    )
    _import_packages("languages", "sources")  # which both processes need
    with run_in_background(plan, is_enabled=options.jobs != 1) as wait_for_plan:
        for name in _PRELOADED_MODULES:
            import_module(name)
        _import_packages(*_PRELOADED_PACKAGES)
        changeset, config = wait_for_plan()
    check_report_path(
        options.output, (entry.path for entry in changeset.new_files + changeset.unchanged_files)
    )
    get_model = None if options.no_semantic else cache(partial(load_model, options))
    if get_model and (options.model or options.device != "cpu"):
        get_model()  # reports an invalid `--model` or `--device` even if the change needs no model
    report = review_changeset(
        changeset, config, get_model, options.all_groups, create_indexer(options)
    )
    write_report(report, ReportType.REVIEW, output_format, options)
    return int(options.fail_on_new and report.blocking_count > 0)


def _import_packages(*names: str) -> None:
    """Import every module of the subpackages `names`."""
    for name in names:
        package = import_module(f"astvec.{name}")
        for module in iter_modules(package.__path__, f"{package.__name__}."):
            import_module(module.name)
