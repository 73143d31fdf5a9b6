"""The pipeline of `astvec review` and `astvec.review`: from paths and a commit to findings."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from astvec.changes.candidates import find_files_with_clones
from astvec.changes.changeset import Changeset, read_changeset
from astvec.changes.comparison import Comparison, trace_changeset
from astvec.changes.findings import ReviewReport, ReviewReportJson
from astvec.changes.inconsistent_changes import find_files_with_siblings, find_inconsistent_changes
from astvec.changes.new_clones import find_new_clones
from astvec.changes.reimplementations import find_reimplementations
from astvec.clones.context import get_token_spans
from astvec.clones.equivalence import mark_reusable_functions
from astvec.clones.report import list_skipped_files
from astvec.errors import AstvecError
from astvec.index.builder import Indexer
from astvec.index.embeddings import FragmentEncoder, FragmentFilter
from astvec.index.subset import extend_index
from astvec.languages.registry import LANGUAGES, detect_language, get_language
from astvec.matching.near_miss import DEFAULT_NEAR_MISS_THRESHOLD
from astvec.model import Model, load
from astvec.sources.config import ScanConfig, resolve_config, validate_setting
from astvec.sources.selection import Paths, to_path_list
from astvec.sources.source_file import SourceEntry


def review(
    paths: Paths = ".",
    *,
    since: str | None = None,
    staged: bool = False,
    exclude: Sequence[str] = (),
    min_lines: int | None = None,
    threshold: float | None = None,
    all_files: bool = False,
    all_groups: bool = False,
    language: str | None = None,
    semantic: bool = True,
    model: Model | None = None,
    jobs: int | None = None,
    cache: bool = True,
) -> ReviewReportJson:
    """Report the duplication that a change to a git repository introduces.

    The findings are new clones (`copy`), edits that miss a sibling clone (`diverged`), and new
    functions that probably reimplement an existing one (`exists`). Clones that were there before
    the change are not reported. The repository is not modified.

    Args:
        paths: A file or directory, or several in one repository. A directory limits both the
            change and the code that it is compared with. A file limits only the change, and is
            compared with its whole repository.
        since: A commit or branch. The work tree, including untracked files, is compared with the
            merge base of `since` and HEAD. The default is HEAD.
        staged: Compare the staged files, instead of the work tree, with HEAD.
        exclude: Patterns of paths to skip, in `.gitignore` syntax.
        min_lines: The minimum length of a clone. The default is the project's setting. Without
            one, a named function may have any length, and other code needs 5 lines.
        threshold: The minimum score of a near-miss clone, from 0 to 1. The default is the
            project's setting, or 0.63.
        all_files: Read vendored, generated and minified files too.
        all_groups: List every minor clone, and compare with unchanged test files too.
        language: The language of files whose suffix does not identify one, such as "python".
        semantic: Look for `exists` findings, which are the only ones that need a model.
        model: A model from `astvec.load`. By default the bundled model is loaded on demand.
        jobs: The number of worker processes. The default is that of `model`, or one per core.
        cache: Read and write the on-disk cache of indexed files.

    Returns:
        The report that `astvec review --format json` prints: `version`, `summary`, the `skipped`
        files, and the `findings`, of which the blocking ones come first.

    Raises:
        AstvecError: If a path does not exist or is not in a git repository, if git is missing or
            lacks the history for `since`, if both `since` and `staged` are given, or if an
            argument or a project setting is invalid.
    """
    settings = {"min_lines": min_lines, "threshold": threshold, "all_files": all_files or None}
    changeset, config = plan_review(paths, since, staged, exclude, language, settings)
    load_model = (lambda: model or load()) if semantic else None
    indexer = Indexer(cache, jobs or (model.jobs if model else None))
    return review_changeset(changeset, config, load_model, all_groups, indexer).as_json()


def plan_review(
    paths: Paths,
    since: str | None,
    staged: bool,
    exclude: Sequence[str],
    language: str | None,
    settings: dict[str, Any],
    ci: bool = False,
) -> tuple[Changeset, ScanConfig]:
    """Validate the arguments of `review`, and return the changeset and the configuration.

    The `settings` that are not None override those of the project. `ci` is the option `--ci`.
    """
    if ci and staged:
        raise AstvecError("--ci conflicts with --staged, which always compares with HEAD")
    if since is not None and staged:
        raise AstvecError(f"since={since!r} conflicts with staged, which always compares with HEAD")
    if since is not None and not (isinstance(since, str) and since.strip()):
        raise AstvecError(f"since must name a commit or a branch, got {since!r}")
    path_list = to_path_list(paths) or ["."]
    config = resolve_config(path_list, settings)
    exclude = validate_setting("exclude", exclude)
    language = language and get_language(language).name
    return read_changeset(path_list, since, staged, config, exclude, language, ci), config


def review_changeset(
    changeset: Changeset,
    config: ScanConfig,
    load_model: Callable[[], Model] | None,
    all_groups: bool,
    indexer: Indexer,
) -> ReviewReport:
    """Return the report for `changeset`.

    `load_model` is called only if a function is new. Without it there are no `exists` findings.
    """
    # The changed files are indexed first, because they determine which other files are needed.
    before, after, provenance = trace_changeset(changeset, indexer)
    threshold = DEFAULT_NEAR_MISS_THRESHOLD if config.threshold is None else config.threshold
    comparison = Comparison(
        before, after, provenance, config.min_clone_lines, threshold, config.min_function_lines
    )
    new_ids = comparison.new_function_ids
    is_long_enough = after.index.fragments.line_count >= config.min_function_lines
    new_ids = new_ids[(mark_reusable_functions(after.index) & is_long_enough)[new_ids]]
    encoder = None
    if len(new_ids) and load_model and (model := load_model()).threshold is not None:
        encoder = FragmentEncoder(model.saved, FragmentFilter.FUNCTIONS, model.device)
    relevant_files = _select_relevant_files(
        changeset.unchanged_files, comparison, include_tests=all_groups
    )
    unchanged = indexer.build_subset(relevant_files, encoder)

    candidate_files = np.append(
        find_files_with_clones(after.index, provenance.is_added, unchanged, threshold),
        find_files_with_siblings(comparison, unchanged),
    )
    extended = comparison.replace_index(
        extend_index(after.index, unchanged.index, candidate_files, None)
    )
    paths = changeset.requested_paths
    clones = [clone for clone in find_new_clones(extended) if clone.finding.location.path in paths]
    clone_findings = [clone.finding for clone in clones if all_groups or clone.is_listed]
    findings = [finding for finding in clone_findings if finding.blocking]
    findings += find_inconsistent_changes(extended)

    # A function of which half or more is a listed clone needs no `exists` finding as well.
    clone_spans = get_token_spans([clone.added_part for clone in clones if clone.is_listed])
    function_spans = after.index.fragments.tokens.take(new_ids)
    cloned_token_counts = function_spans.count(clone_spans.to_mask(len(after.index.tokens)))
    new_ids = new_ids[2 * cloned_token_counts < function_spans.lengths]
    if encoder and len(new_ids):
        embedded = comparison.replace_index(indexer.build(changeset.new_files, encoder))
        findings += find_reimplementations(embedded, new_ids, unchanged, encoder)
    findings += [finding for finding in clone_findings if not finding.blocking]

    # Unparsed lines are named only in changed files, or every review would repeat the same ones.
    unchanged_files = (unchanged.index.files[index] for index in unchanged.file_indices.tolist())
    files = [
        *(file for file in after.index.files if file.skip_reason or file.entry.path in paths),
        *(file for file in unchanged_files if file.skip_reason),
    ]
    return ReviewReport(
        base_commit=changeset.base_commit,
        changed_file_count=len({entry.path for entry in changeset.old_files + changeset.new_files}),
        findings=[finding for finding in findings if finding.location.path in paths],
        unlisted_count=len(clones) - len(clone_findings),
        skipped=sorted(list_skipped_files(files)),
    )


def _select_relevant_files(
    entries: list[SourceEntry], comparison: Comparison, include_tests: bool
) -> list[SourceEntry]:
    """Return the `entries` that can affect a finding, and the skipped ones, which cost nothing.

    A clone is in the language family of its original, and a clone of a test is always minor.
    """
    before, after = comparison.before.index, comparison.after.index
    # Deleting code or reordering variables adds no token, but changes a fragment's hash.
    has_edits = (
        comparison.provenance.is_added.any()
        or not np.isin(after.fragments.renamed_hash, before.fragments.renamed_hash).all()
    )
    families = {LANGUAGES[file.language].family for file in after.files if file.language}

    def is_relevant(entry: SourceEntry) -> bool:
        language = detect_language(entry.path)  # unknown for a notebook until it is read
        is_comparable = not language or LANGUAGES[language].family in families
        return is_comparable and (include_tests or not entry.is_test)

    return [
        entry
        for entry in entries
        if entry.skip_reason or (has_edits and families and is_relevant(entry))
    ]
