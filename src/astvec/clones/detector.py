"""The detection pipeline: fragment clones, blocks, helpers, semantic clones, and the report."""

from dataclasses import dataclass

from astvec.clones.blocks import find_block_groups
from astvec.clones.context import CloneGroup, ScanContext
from astvec.clones.equivalence import find_equivalence_classes, find_function_classes
from astvec.clones.families import merge_families, remove_shown_groups
from astvec.clones.fragments import find_fragment_groups
from astvec.clones.group_ranking import RankedGroup, rank_groups
from astvec.clones.helpers import find_helper_groups
from astvec.clones.report import CloneReport, list_skipped_files
from astvec.clones.report_builder import build_report_groups
from astvec.clones.semantic import find_semantic_groups
from astvec.clones.subsumption import remove_subsumed, sort_by_size
from astvec.clones.summary import measure_duplication
from astvec.index.embeddings import FragmentEncoder
from astvec.index.memo import MemoTables
from astvec.matching.near_miss import NearMissScorer, create_near_miss_scorer
from astvec.parallel.pool import run_in_background

_MIN_PARALLEL_FUNCTION_COUNT = 3000  # fewer are compared before a worker would have started


@dataclass(frozen=True, eq=False)
class ScanResult:
    """A report, with the token-level data that a baseline check needs."""

    report: CloneReport
    context: ScanContext
    groups: list[CloneGroup]  # parallel to `report.groups`
    copies: list[RankedGroup]  # the syntactic groups, before they were merged into families


def detect_clones(context: ScanContext, scorer: NearMissScorer) -> list[CloneGroup]:
    """Return the exact, renamed, near-miss and block clones that no larger group subsumes."""
    classes = find_equivalence_classes(context)
    fragment_groups = sort_by_size(
        list(filter(context.is_reportable, find_fragment_groups(context, classes, scorer)))
    )
    block_groups = find_block_groups(context, fragment_groups)
    return remove_subsumed(context, fragment_groups + block_groups)


def scan_index(
    context: ScanContext, encoder: FragmentEncoder | None, describe_minor: bool, jobs: int | None
) -> ScanResult:
    """Detect all clones in `context.index`, and build their report.

    Semantic clones need the `encoder` that the index was built with. Minor groups get their
    differing lines and their saving only if `describe_minor` is set.
    """
    index = context.index
    scorer = create_near_miss_scorer(index)
    classes = find_function_classes(context)

    def find_rewrites() -> tuple[list[CloneGroup], MemoTables]:
        groups = find_semantic_groups(context, classes, scorer, encoder) if encoder else []
        return groups, context.memo.current

    # With the results of a previous scan, a fork costs more than the work that is left.
    can_use_worker = jobs != 1 and not context.previous_results
    is_parallel = can_use_worker and len(classes.members) >= _MIN_PARALLEL_FUNCTION_COUNT
    is_parallel &= encoder is not None and encoder.device == "cpu"  # CUDA does not survive a fork
    with run_in_background(find_rewrites, is_parallel) as wait_for_rewrites:
        groups = detect_clones(context, scorer)
        duplication, duplication_by_directory = measure_duplication(context, groups)
        copies = rank_groups(context, scorer, groups)
        helpers = rank_groups(context, scorer, find_helper_groups(context, classes, scorer, groups))
        copies += remove_shown_groups(helpers, copies)
        semantic_groups, worker_results = wait_for_rewrites()
    context.memo.add_results(worker_results)
    families = merge_families(copies, semantic_groups)

    ranked = build_report_groups(context, families, describe_minor, can_use_worker)
    report = CloneReport(
        unit="function",
        file_count=sum(not file.skip_reason for file in index.files),
        skipped=list_skipped_files(index.files),
        groups=[report_group for report_group, _ in ranked],
        fragment_count=len(index.fragments),
        entries_by_path={file.entry.path: file.entry for file in index.files},
        duplication=duplication,
        duplication_by_directory=duplication_by_directory,
    )
    return ScanResult(report, context, [group for _, group in ranked], copies)
