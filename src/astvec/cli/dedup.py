"""`astvec dedup`: marks the duplicate rows of a dataset."""

from astvec.cli.options import (
    Options,
    Subparsers,
    add_command,
    add_jobs_option,
    add_table_options,
    get_table_options,
    make_number_parser,
)
from astvec.utils.files import parse_path
from astvec.utils.messages import format_count, logger
lazy from astvec.dedup.deduplicator import DedupRequest, deduplicate


def register_command(subparsers: Subparsers) -> None:
    """Add the `dedup` command and its options."""
    parser = add_command(
        subparsers,
        "dedup",
        run_dedup,
        summary="mark the rows of a dataset that are exact, renamed or edited copies",
        examples=[
            "astvec dedup shards -o verdicts.parquet",
            "astvec dedup test.jsonl --against train.jsonl --language java -o leaks.csv",
        ],
    )
    parser.add_argument(
        "table",
        metavar="TABLE",
        help="the table, or directory of shards, to deduplicate",
    )
    parser.add_argument(
        "--against",
        metavar="TABLE",
        help="mark only the rows that duplicate a row of this table",
    )
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        metavar="OUT",
        help="write the result to this .parquet or .csv file",
    )
    parser.add_argument(
        "--threshold",
        type=make_number_parser(float, 0, 1),
        metavar="SCORE",
        help="the minimum score of an edited copy, or 1 to mark no edited copies",
    )
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on the Dask cluster with this scheduler address"
    )
    add_table_options(parser)
    add_jobs_option(parser)


def run_dedup(options: Options) -> None:
    """Write the result for each row, and log the counts."""
    request = DedupRequest(
        table=parse_path(options.table),
        against=parse_path(options.against) if options.against else None,
        options=get_table_options(options),
        threshold=options.threshold,
        jobs=options.jobs,
        scheduler=options.scheduler,
    )
    counts = deduplicate(request, parse_path(options.output))
    row_count, unread_count = counts.total(), counts.pop("unread", 0)
    kept_count = counts.pop("kept", 0) + unread_count
    clauses = [f"kept {kept_count:,} of {format_count(row_count, 'row')}"]
    if counts:  # only the kinds of copies remain
        clauses.append(
            "copies: " + ", ".join(f"{count:,} {kind}" for kind, count in sorted(counts.items()))
        )
    if unread_count:
        clauses.append(f"{unread_count:,} kept unread")
    logger.info("%s; wrote %s", "; ".join(clauses), options.output)
