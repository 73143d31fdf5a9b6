"""The share of duplicated lines, in total and by directory, for production code and for tests."""

from collections import defaultdict
from posixpath import dirname

import numpy as np

from astvec.clones.context import CloneGroup, ScanContext, get_token_spans
from astvec.clones.report import Duplication, LineCounts
from astvec.index.tables import INLINE_TEST
from astvec.utils.arrays import Indices, Spans


def measure_duplication(
    context: ScanContext, groups: list[CloneGroup]
) -> tuple[Duplication, dict[str, Duplication]]:
    """Return the total duplication by the syntactic `groups`, and that of each directory.

    A line counts once, however many clones contain it. The files of --against are not counted.
    """
    index = context.index
    spans = get_token_spans([instance for group in groups for instance in group])
    is_duplicated = index.lines.find_row_spans(spans).to_mask(len(index.lines))
    file_lines = Spans.from_offsets(np.searchsorted(index.lines.start, index.token_offsets))

    is_test = np.repeat(index.is_test_file, file_lines.lengths)
    is_test |= (index.tokens.flags.take(index.lines.start) & INLINE_TEST) != 0
    # For each file: `[[code lines, duplicated], [test lines, duplicated]]`.
    file_counts = np.array(
        [
            [file_lines.count(mask), file_lines.count(mask & is_duplicated)]
            for mask in (~is_test, is_test)
        ]
    ).transpose(2, 0, 1)

    direct_counts: dict[str, Indices] = defaultdict(lambda: np.zeros((2, 2), np.intp))
    for file_index in np.flatnonzero((file_lines.lengths > 0) & (context.file_sides == 0)).tolist():
        direct_counts[dirname(index.files[file_index].entry.path)] += file_counts[file_index]

    total_counts = np.zeros((2, 2), np.intp)
    recursive_counts: dict[str, Indices] = defaultdict(lambda: np.zeros((2, 2), np.intp))
    for directory, counts in direct_counts.items():
        total_counts += counts
        while directory.strip("./"):
            recursive_counts[directory] += counts
            directory = dirname(directory)
    return _to_duplication(total_counts), {
        directory: _to_duplication(recursive_counts[directory])
        for directory in sorted(recursive_counts)
    }


def _to_duplication(counts: Indices) -> Duplication:
    return Duplication(*map(LineCounts._make, counts.tolist()))
