"""Loading of a cohort: each file is parsed whole, normalized and fingerprinted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from posixpath import basename

import numpy as np

from astvec.clones.report import SkippedFile
from astvec.errors import AstvecError
from astvec.features.extractor import ProgramExtractor
from astvec.features.programs import NO_CODE_MESSAGE
from astvec.index.tables import IndexedFile
from astvec.matching.clustering import label_connected_components
from astvec.parallel.pool import map_shards
from astvec.parallel.progress import show_progress
from astvec.plagiarism.discovery import group_by_submission, skip_dependencies
from astvec.plagiarism.fingerprints import extract_fingerprints
from astvec.plagiarism.names import name_submissions
from astvec.plagiarism.normalization import (
    find_literal_texts,
    hash_without_imports,
    label_leaves,
    normalize_submission_tokens,
)
from astvec.sources.selection import SelectedFile, Side
from astvec.sources.skipping import SkipReason
from astvec.sources.source_file import SourceEntry, load_sources, split_into_shards
from astvec.syntax.alpha_equivalence import hash_whole_files
from astvec.syntax.batch import parse_batch
from astvec.syntax.tree import Tree
from astvec.utils.arrays import Indices

# Scoring all pairs takes time quadratic in the number of submissions.
MAX_SUBMISSION_COUNT = 20_000
# About five statements, after normalization.
MIN_NONTRIVIAL_TOKEN_COUNT = 32

_ONLY_STARTER_REASON = "nothing but the starter code"


@dataclass(frozen=True, eq=False)
class SubmissionFile:
    """A parsed file of a submission or of the starter code."""

    source: IndexedFile
    line_count: int
    exact_hash: int
    renamed_hash: int  # invariant under consistent renaming of the names that it declares
    body_hash: int  # from `hash_without_imports`
    tokens: np.ndarray  # from `normalize_submission_tokens`
    fingerprints: np.ndarray  # from `extract_fingerprints`


@dataclass(frozen=True, eq=False)
class Submission:
    """The files of one student."""

    path: str
    side: Side
    files: list[SubmissionFile]
    starter_files: list[SubmissionFile]  # those that the student did not change; not compared

    @cached_property
    def exact_hashes(self) -> tuple[int, ...]:
        """A key that is equal for submissions with the same tokens, whatever their file names."""
        return tuple(sorted(file.exact_hash for file in self.files))

    @cached_property
    def renamed_hashes(self) -> tuple[int, ...]:
        """A key that is equal for submissions that are the same up to renaming."""
        return tuple(sorted(file.renamed_hash for file in self.files))

    @cached_property
    def body_hashes(self) -> tuple[int, ...]:
        """Like `renamed_hashes`, but it also ignores imports and the names of types and fields.

        A trivial program keeps those, because independent authors differ in little else.
        """
        if sum(len(file.tokens) for file in self.files) < MIN_NONTRIVIAL_TOKEN_COUNT:
            return self.renamed_hashes
        return tuple(sorted(file.body_hash for file in self.files))


@dataclass(frozen=True, eq=False)
class Cohort:
    """All submissions to one assignment."""

    submissions: list[Submission]
    starter_files: list[SubmissionFile]
    skipped_submissions: list[SkippedFile]  # those with nothing to compare
    skipped_files: list[SkippedFile]  # including the files that were partly read
    names: dict[str, str]  # of all submissions, by path

    @cached_property
    def class_ids(self) -> Indices:
        """An id per submission, which is equal for those that are the same up to renaming."""
        first_indices: dict[tuple[int, ...], int] = {}
        edges = [
            (index, first_indices.setdefault(key, index))
            for index, submission in enumerate(self.submissions)
            for key in (submission.renamed_hashes, submission.body_hashes)
        ]
        return label_connected_components(len(self.submissions), *np.array(edges).T)


def load_cohort(
    files: list[SelectedFile], unit: str, sides: list[list[str]], all_files: bool, jobs: int | None
) -> Cohort:
    """Group `files` into submissions and parse them in `jobs` processes.

    `sides` has the paths of each `Side`. Dependencies are skipped unless `all_files` is set. Raise
    `AstvecError` if there are too few or too many submissions.
    """
    groups = group_by_submission(files, unit, sides)
    if len(groups) > MAX_SUBMISSION_COUNT:
        raise AstvecError(
            f"{len(groups):,} submissions are more than the limit of {MAX_SUBMISSION_COUNT:,}"
        )
    if not all_files:
        groups = {key: skip_dependencies(entries) for key, entries in groups.items()}
    stream = iter(_load_files([*entries for entries in groups.values()], jobs))
    results = {key: list(islice(stream, len(entries))) for key, entries in groups.items()}

    starter_files = [
        file for file in results.get((Side.STARTER, ""), ()) if isinstance(file, SubmissionFile)
    ]
    starter_hashes = {*(file.renamed_hash, file.body_hash) for file in starter_files}
    starter_names = {basename(entry.path) for entry in groups.get((Side.STARTER, ""), ())}
    cohort = Cohort(
        [],
        starter_files,
        skipped_submissions=[],
        skipped_files=[],
        names=name_submissions(groups, unit),
    )
    for (side, path), group in results.items():
        parsed = [file for file in group if isinstance(file, SubmissionFile)]
        skipped = [file for file in group if isinstance(file, SkippedFile)]
        cohort.skipped_files.extend(
            file for file in skipped if file.reason != SkipReason.NOT_SOURCE
        )
        cohort.skipped_files.extend(
            SkippedFile(file.source.entry.path, file.source.notice)
            for file in parsed
            if file.source.notice
        )
        if side == Side.STARTER:
            continue
        unchanged = [
            file for file in parsed if {file.renamed_hash, file.body_hash} & starter_hashes
        ]
        if changed := [file for file in parsed if file not in unchanged]:
            cohort.submissions.append(Submission(path, side, changed, unchanged))
            continue
        if parsed:
            skipped = [file for file in skipped if basename(file.path) not in starter_names]
        reason = _format_skip_reason(path, skipped) if skipped else _ONLY_STARTER_REASON
        cohort.skipped_submissions.append(SkippedFile(path, reason))
    _validate_cohort(cohort, unit, sides)
    return cohort


def _format_skip_reason(submission_path: str, skipped: list[SkippedFile]) -> str:
    """Return a submission's skip reason: that of one file, preferably source code or an archive."""
    path, reason = min(skipped, key=lambda file: file.reason == SkipReason.NOT_SOURCE)
    suffix = f" (and {len(skipped) - 1:,} more)" if len(skipped) > 1 else ""
    return reason if path == submission_path else f"{basename(path)}{suffix}: {reason}"


def _validate_cohort(cohort: Cohort, unit: str, sides: list[list[str]]) -> None:
    """Raise `AstvecError` unless every given side has code and there are two submissions."""
    skipped = cohort.skipped_submissions + cohort.skipped_files
    example = f" ({skipped[0].path}: {skipped[0].reason})" if skipped else ""
    nonempty_sides = {submission.side for submission in cohort.submissions}
    if cohort.starter_files:
        nonempty_sides.add(Side.STARTER)
    for side, paths in zip(Side, sides, strict=True):
        if (paths or side == Side.MAIN) and side not in nonempty_sides:
            raise AstvecError(f"found no source code in {', '.join(paths) or 'no path'}{example}")
    if len(cohort.submissions) < 2:
        raise AstvecError(
            f"found only one submission{example}; "
            f"with --unit {unit}, each {'file' if unit == 'file' else 'directory'} is a submission"
        )


def _load_files(entries: list[SourceEntry], jobs: int | None) -> list[SubmissionFile | SkippedFile]:
    """Return one result per entry, in order."""
    results: list[SubmissionFile | SkippedFile] = []
    with show_progress(len(entries)) as advance:
        for shard, shard_results in map_shards(_load_shard, split_into_shards(entries), jobs):
            advance(len(shard))
            results += shard_results
    return results


def _load_shard(shard: Sequence[SourceEntry]) -> list[SubmissionFile | SkippedFile]:
    """Parse and fingerprint the entries of one worker task, and return one result for each."""
    sources = load_sources(shard)
    parsed = {}

    def process_tree(source_indices: list[int], tree: Tree) -> None:
        extractor = ProgramExtractor(tree, whole_files=True)
        leaves = label_leaves(extractor)
        tokens = normalize_submission_tokens(extractor, leaves)
        literal_texts = find_literal_texts(tree)
        body_hashes = hash_without_imports(tree, leaves)
        exact_hashes, renamed_hashes = hash_whole_files(tree)
        has_code = np.diff(tree.source_offsets) > 1  # more than a root node
        for row in np.flatnonzero(has_code).tolist():
            index = source_indices[row]
            language, cell_start_lines = sources[index].language, sources[index].cell_start_lines
            parsed[index] = SubmissionFile(
                source=IndexedFile(shard[index], "", language, list(cell_start_lines)),
                line_count=tree.sources[row].line_count,
                exact_hash=exact_hashes[row],
                renamed_hash=renamed_hashes[row],
                body_hash=body_hashes[row],
                tokens=tokens[row],
                fingerprints=extract_fingerprints(tokens[row], literal_texts),
            )

    _, skip_reasons, unparsed_notices = parse_batch(sources, process_tree, for_functions=False)
    for index in unparsed_notices.keys() & parsed.keys():
        source = parsed[index].source._replace(unparsed_notice=unparsed_notices[index])
        parsed[index] = replace(parsed[index], source=source)
    return [
        parsed.get(index) or SkippedFile(entry.path, skip_reasons.get(index, NO_CODE_MESSAGE))
        for index, entry in enumerate(shard)
    ]
