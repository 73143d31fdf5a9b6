"""Measure how many lines of jscpd's verbatim copies astvec's clone groups cover.

    python -m benchmarks.verbatim PROJECT... [--missed]

The copies have at least 10 lines and 100 tokens, and are in files that astvec reads. Imports do not
count. The first percentage counts lines of code, and the second also comments and blank lines.
"""

import os
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from astvec.index.builder import Indexer
from astvec.index.tables import BOUNDARY, Index
from astvec.tasks.find_clones import plan_scan, scan_files
from benchmarks.support.cli import Arguments, create_parser, print_table
from benchmarks.support.jscpd import run_jscpd
from benchmarks.support.labeling import Span

type LinesByPath = dict[str, set[int]]  # with symbolic links resolved

JSCPD_OPTIONS = "--min-lines", 10, "--min-tokens", 100, "--mode", "weak"
MIN_LISTED_MISS_LINE_COUNT = 4


class Coverage(NamedTuple):
    """Counts of copied lines, and of those in astvec's groups."""

    code_lines: int
    covered_code_lines: int
    all_lines: int
    covered_lines: int


def get_line_numbers(span: Span) -> set[int]:
    """Return the numbers of the lines in `span`."""
    return set(range(span.start_line, span.end_line + 1))


def classify_lines(index: Index) -> tuple[LinesByPath, LinesByPath]:
    """Return each file's lines of code, and its lines of imports."""
    code_lines: LinesByPath = defaultdict(set)
    import_lines: LinesByPath = defaultdict(set)
    paths = [os.path.realpath(file.entry.path) for file in index.files]
    for file_index, line_number, flags in zip(
        index.find_files(index.lines.start).tolist(),
        index.lines.number.tolist(),
        index.tokens.flags[index.lines.start].tolist(),
        strict=True,
    ):
        lines = import_lines if flags & BOUNDARY else code_lines
        lines[paths[file_index]].add(line_number)
    return code_lines, import_lines


def measure_coverage(project: Path, list_misses: bool) -> Coverage:
    """Compare jscpd's verbatim copies in `project` with a syntactic scan by astvec."""
    job = plan_scan([project, None, None], "function", [], None, {})
    scan = scan_files(job, None, Indexer(cached=False, jobs=None))
    covered_lines: LinesByPath = defaultdict(set)
    for location in (member.location for group in scan.report.groups for member in group.members):
        line_numbers = range(location.start_line, location.end_line + 1)
        covered_lines[os.path.realpath(location.path)].update(line_numbers)

    code_lines, import_lines = classify_lines(scan.context.index)
    copied_lines: LinesByPath = defaultdict(set)
    for pair in run_jscpd(project, *JSCPD_OPTIONS):
        spans = [span._replace(path=os.path.realpath(span.path)) for span in pair.spans]
        if not all(span.path in code_lines for span in spans):
            continue
        for span in spans:
            copied_lines[span.path] |= get_line_numbers(span) - import_lines[span.path]
        first = spans[0]
        missed_lines = (code_lines[first.path] & get_line_numbers(first)) - covered_lines[
            first.path
        ]
        if list_misses and len(missed_lines) >= MIN_LISTED_MISS_LINE_COUNT:
            locations = [f"{path}:{start}-{end}" for path, start, end in spans]
            print(len(missed_lines), "lines missed of", *locations)

    def count_copied_lines(*filters: LinesByPath) -> int:
        return sum(
            len(lines.intersection(*(allowed[path] for allowed in filters)))
            for path, lines in copied_lines.items()
        )

    return Coverage(
        code_lines=count_copied_lines(code_lines),
        covered_code_lines=count_copied_lines(code_lines, covered_lines),
        all_lines=count_copied_lines(),
        covered_lines=count_copied_lines(covered_lines),
    )


def main(arguments: Arguments = None) -> None:
    """Run the benchmark."""
    parser = create_parser(__doc__)
    parser.add_argument("projects", nargs="+", type=Path)
    parser.add_argument("--missed", action="store_true", help="list the copies with missed lines")
    options = parser.parse_args(arguments)
    results = {path.name: measure_coverage(path, options.missed) for path in options.projects}
    results["all"] = Coverage(*map(sum, zip(*results.values(), strict=True)))
    header = ["Project", "Copied lines of code", "Covered", "With comments and blank lines"]
    rows = [
        [
            name,
            f"{coverage.code_lines:,}",
            f"{coverage.covered_code_lines / max(coverage.code_lines, 1):.1%}",
            f"{coverage.covered_lines / max(coverage.all_lines, 1):.1%}",
        ]
        for name, coverage in results.items()
    ]
    print_table([header, *rows])


if __name__ == "__main__":
    main()
