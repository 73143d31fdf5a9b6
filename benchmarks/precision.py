"""Measure the precision of the top 20 clone groups of astvec and jscpd by blind labeling.

    python -m benchmarks.precision prepare WORK REPOSITORY...
    python -m benchmarks.precision score WORK

`prepare` writes WORK/NAME.txt. The labeler answers in WORK/NAME.labels with a line `INDEX yes` or
`INDEX no` per item. Only WORK/key.json says which tool found an item.
"""

from pathlib import Path

import astvec
from benchmarks.support.cli import Arguments, create_parser
from benchmarks.support.jscpd import run_jscpd
from benchmarks.support.labeling import (
    Item,
    Sheet,
    Span,
    format_snippets,
    print_precision,
    write_sheets,
)

TOP_COUNT = 20
LOWER_RANK_STRIDE = 3  # of the listed groups below the top, every third is labeled
QUESTION = (
    "For each item: would a careful maintainer agree that these two pieces duplicate each other, "
    "and that sharing the code (one helper, a parameter, a common base) would improve the project?"
)


def rank_astvec_pairs(repository: Path) -> list[list[Span]]:
    """Return the first two members of each group that astvec lists by default, best first."""
    groups = astvec.find_clones(repository, semantic=False)["groups"]
    return [
        list(map(Span.from_json, group["members"][:2])) for group in groups if not group["minor"]
    ]


def rank_jscpd_pairs(repository: Path) -> list[list[Span]]:
    """Return jscpd's pairs in source files, longest first, because jscpd does not rank them."""
    pairs = sorted(run_jscpd(repository, "--similarity"), key=lambda pair: -pair.line_count)
    return [pair.spans for pair in pairs if pair.is_source_code]


def build_sheet(repository: Path) -> Sheet:
    """Return both tools' top pairs, and a sample of astvec's lower ranks."""
    astvec_pairs = rank_astvec_pairs(repository)
    pairs_by_category = {
        "astvec": astvec_pairs[:TOP_COUNT],
        "listed": astvec_pairs[TOP_COUNT::LOWER_RANK_STRIDE],
        "jscpd": rank_jscpd_pairs(repository)[:TOP_COUNT],
    }
    items = [
        Item(category, format_snippets(pair, repository))
        for category, pairs in pairs_by_category.items()
        for pair in pairs
    ]
    return Sheet(QUESTION, items)


def main(arguments: Arguments = None) -> None:
    """Run the benchmark."""
    parser = create_parser(__doc__)
    parser.add_argument("command", choices=("prepare", "score"))
    parser.add_argument("work", type=Path)
    parser.add_argument("repositories", nargs="*", type=Path)
    options = parser.parse_args(arguments)
    if options.command == "prepare":
        write_sheets(options.work, {path.name: build_sheet(path) for path in options.repositories})
    else:
        print_precision(options.work)


if __name__ == "__main__":
    main()
