"""`astvec clones` and `astvec.find_clones`: from paths and options to a report."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from astvec.clones.context import ScanContext
from astvec.clones.detector import ScanResult, scan_index
from astvec.clones.schema import CloneReportJson
from astvec.errors import AstvecError
from astvec.index.builder import Indexer
from astvec.index.cache import compute_cache_key, open_cache
from astvec.index.embeddings import FragmentEncoder, FragmentFilter
from astvec.index.memo import load_memo_tables
from astvec.languages.registry import get_language
from astvec.matching.near_miss import DEFAULT_NEAR_MISS_THRESHOLD
from astvec.model import Model, load
from astvec.sources.config import ScanConfig, resolve_config, validate_setting
from astvec.sources.selection import (
    Paths,
    SelectedFile,
    Side,
    require_sources,
    select_files,
    to_path_list,
)
from astvec.syntax.batch import pause_garbage_collection
lazy from astvec.plagiarism.anonymization import anonymize_report
lazy from astvec.plagiarism.discovery import find_submission_files
lazy from astvec.plagiarism.loading import load_cohort
lazy from astvec.plagiarism.pairs import build_plagiarism_report
lazy from astvec.plagiarism.report import PlagiarismReport
lazy from astvec.sources.snapshots import find_common_repository, list_staged_blobs, read_git_files

_UNITS = ("function", "file", "folder")


@dataclass(frozen=True)
class ScanJob:
    """The selected files and the resolved settings of a scan."""

    unit: str
    sides: list[list[str]]  # the given paths, indexed by `Side`
    files: list[SelectedFile]
    config: ScanConfig


def find_clones(
    paths: Paths = ".",
    *,
    against: Paths | None = None,
    unit: Literal["function", "file", "folder"] = "function",
    starter: Paths | None = None,
    exclude: Sequence[str] = (),
    min_lines: int | None = None,
    threshold: float | None = None,
    all_files: bool = False,
    language: str | None = None,
    semantic: bool = True,
    anonymous: bool = False,
    model: Model | None = None,
    jobs: int | None = None,
    cache: bool = True,
) -> CloneReportJson:
    """Find duplicated code in a project, or similar pairs among submissions.

    The settings in the project's `astvec.toml` or `pyproject.toml` apply unless an argument
    overrides them.

    Args:
        paths: A file or directory to scan, or several.
        against: A second set of paths. If given, only clones between the two sets are reported.
        unit: `"function"` finds clones in a project. `"file"` and `"folder"` treat each file or
            each subdirectory as a submission, and rank the pairs of submissions.
        starter: Code that was handed out, and is ignored when submissions are compared.
        exclude: Patterns in `.gitignore` syntax, in addition to those of the settings.
        min_lines: The minimum number of lines of a clone. By default a named function may have any
            length, and other code needs 5.
        threshold: The minimum score of a near-miss or of a pair of submissions, from 0 to 1.
        all_files: Whether to read generated, minified and vendored files too.
        language: The language of the files whose suffix names none.
        semantic: Whether to run the network, which finds the `semantic` clones.
        anonymous: Whether to replace the submissions' paths with numbers.
        model: The model for `semantic` clones. The default is the bundled one.
        jobs: The number of worker processes. The default is that of `model`, or one per CPU.
        cache: Whether to read and write the index cache on disk.

    Returns:
        The report that `astvec clones --format json` prints: its `summary`, the `skipped` files,
        and the `groups` with their `members`. For submissions it also has `clusters`,
        `submissions` and `unread`.

    Raises:
        AstvecError: If a path does not exist or has no source code, if an argument or a setting
            is invalid, or if `starter` or `anonymous` is combined with the unit `"function"`.
    """
    overrides = {"min_lines": min_lines, "threshold": threshold, "all_files": all_files or None}
    job = plan_scan([paths, against, starter], unit, exclude, language, overrides)
    jobs = jobs or (model.jobs if model else None)
    if unit != "function":
        report = compare_submissions(job, jobs)
        return (anonymize_report(report) if anonymous else report).as_json()
    if anonymous:
        raise AstvecError(
            f"anonymous is for submissions; unit must be 'file' or 'folder', not {unit!r}"
        )
    model = (model or load()) if semantic else None
    return scan_files(job, model, Indexer(cache, jobs)).report.as_json()


def plan_scan(
    paths_by_side: Sequence[Paths | None],
    unit: str,
    exclude: Sequence[str],
    language: str | None,
    overrides: dict[str, Any],
    staged: bool = False,
) -> ScanJob:
    """Validate the options of a scan, and select its files.

    `paths_by_side` is indexed by `Side`. The `overrides` that are not None replace the project's
    settings. With `staged`, the files are read from git's index.
    """
    sides = list(map(to_path_list, paths_by_side))
    if unit not in _UNITS:
        raise AstvecError(f"unit must be one of {', '.join(_UNITS)}, not {unit!r}")
    if sides[Side.STARTER] and unit == "function":
        raise AstvecError("--starter is for submissions; add --unit file or --unit folder")
    config = resolve_config(sides[Side.MAIN], overrides)
    language = language and get_language(language).name
    exclude = validate_setting("exclude", exclude)
    if staged and (unit != "function" or sides[Side.AGAINST]):
        raise AstvecError("--staged cannot be combined with --against or --unit")
    if staged:
        repository = find_common_repository(sides[Side.MAIN])
        blobs = list_staged_blobs(repository)
        files = list(
            read_git_files(repository, blobs, sides[Side.MAIN], config, exclude, language).values()
        )
    elif unit == "function":
        files = select_files(sides, config, exclude, language)
    else:
        files = find_submission_files(sides, config, exclude, language)
    return ScanJob(unit, sides, files, config)


def scan_files(
    job: ScanJob, model: Model | None, indexer: Indexer, describe_minor: bool = True
) -> ScanResult:
    """Index the files of `job`, and detect their clones.

    The network runs only if `model` can score pairs. `scan_index` explains `describe_minor`.
    """
    encoder = None
    if model and model.threshold is not None:
        encoder = FragmentEncoder(model.saved, FragmentFilter.FUNCTIONS, model.device)
    index = indexer.build([file.entry for file in job.files], encoder)
    require_sources(job.files, [file.skip_reason for file in index.files], job.sides)
    threshold = job.config.threshold
    # The key selects the most similar previous scan. No result depends on it.
    scan_identity = os.getcwd(), job.sides, job.config, bool(encoder), describe_minor
    memo_key = compute_cache_key(ascii(scan_identity).encode())
    with pause_garbage_collection(), open_cache(indexer.cached) as cache:
        context = ScanContext(
            index,
            file_sides=np.array([file.side for file in job.files], np.intp),
            min_lines=job.config.min_clone_lines,
            min_function_lines=job.config.min_function_lines,
            threshold=DEFAULT_NEAR_MISS_THRESHOLD if threshold is None else threshold,
            previous_results=load_memo_tables(cache, memo_key),
        )
        result = scan_index(context, encoder, describe_minor, indexer.jobs)
        context.memo.save(cache, memo_key)
    return result


def compare_submissions(
    job: ScanJob, jobs: int | None, with_runners_up: bool = False
) -> PlagiarismReport:
    """Compare all submissions. `with_runners_up` keeps the pairs just below the threshold too."""
    cohort = load_cohort(job.files, job.unit, job.sides, job.config.all_files, jobs)
    return build_plagiarism_report(cohort, job.unit, job.config.threshold, with_runners_up)
