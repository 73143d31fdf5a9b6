"""`astvec search`: finds code by an example, a description or a name."""

from functools import partial

from astvec.cli.options import (
    Options,
    Subparsers,
    add_cache_option,
    add_command,
    add_format_option,
    add_model_options,
    add_selection_options,
    load_model,
    make_number_parser,
)
from astvec.cli.output import print_json, supports_color
from astvec.errors import AstvecError
from astvec.parallel.pool import run_in_background
from astvec.utils.messages import logger
lazy from astvec.reporters.text import NO_MATCH_MESSAGE, format_search_result
lazy from astvec.retrieval.query import Query, TextQuery, parse_location_query
lazy from astvec.retrieval.searcher import log_skipped_files, run_query, select_search_files


def register_command(subparsers: Subparsers) -> None:
    """Add the `search` command and its options."""
    parser = add_command(
        subparsers,
        "search",
        run_search,
        summary="find code by an example, a description or a name, in any language",
        examples=[
            "astvec search src/orders.py:42 src",
            'astvec search --text "parse a duration" src',
            "pbpaste | astvec search - . --language java",
        ],
    )
    parser.usage = "%(prog)s (FILE[:LINE] | - | --text QUERY) [PATH ...] [options]"
    parser.add_argument(
        "paths",
        nargs="*",
        metavar="PATH",
        help="the query (FILE[:LINE], or - for standard input), followed by the paths to search"
        " (default: the current directory)",
    )
    parser.add_argument(
        "--text", metavar="QUERY", help="search by a description in English, or by a name"
    )
    parser.add_argument(
        "--top",
        type=make_number_parser(int, 1),
        default=10,
        metavar="N",
        help="the number of hits to list (default: 10)",
    )
    parser.add_argument(
        "--list-skipped", action="store_true", help="name every file that was not read in full"
    )
    add_selection_options(parser)
    add_format_option(parser)
    add_model_options(parser)
    add_cache_option(parser)


def run_search(options: Options) -> None:
    """Print the best matches of the query."""
    paths = list(options.paths)
    query: Query
    if options.text is not None:
        query = TextQuery(options.text)
    elif paths:
        query = parse_location_query(paths.pop(0), options.language)
    else:
        raise AstvecError("expected a query: FILE[:LINE], - or --text (see astvec search --help)")
    select_entries = partial(
        select_search_files, paths or ["."], options.exclude, options.all_files
    )
    with run_in_background(select_entries, is_enabled=options.jobs != 1) as wait_for_entries:
        model = load_model(options)
        entries = wait_for_entries()
    result, files = run_query(model, query, entries, options.top, not options.no_cache)
    log_skipped_files(files, options.list_skipped)
    if options.format == "json":
        print_json([hit.as_json() for hit in result.hits])
        if result.has_no_match:
            logger.info(NO_MATCH_MESSAGE)
    else:
        print(*format_search_result(result, supports_color()), sep="\n")
