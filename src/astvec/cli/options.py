"""The options that several commands share, and the objects that they configure."""

import argparse
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from astvec.errors import AstvecError
lazy from astvec.datasets.inputs import TableOptions
lazy from astvec.index.builder import Indexer
lazy from astvec.languages.registry import get_language
lazy from astvec.model import Model, load

type Options = argparse.Namespace
type Subparsers = argparse._SubParsersAction[Any]

_DEFAULT_MAX_VALUE = 1 << 31  # for an option without an upper bound of its own


def add_command(
    subparsers: Subparsers,
    name: str,
    run_command: Callable[[Options], int | None],
    summary: str,
    examples: list[str],
) -> argparse.ArgumentParser:
    """Add a command and return its parser. `run_command` returns the exit status, or None for 0."""
    parser: argparse.ArgumentParser = subparsers.add_parser(
        name,
        help=summary,
        description=f"{summary[0].upper()}{summary[1:]}.",
        epilog="\n  ".join(["examples:", *examples]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run_command=run_command)
    return parser


def make_number_parser(
    number_type: type, minimum: float, maximum: float = _DEFAULT_MAX_VALUE
) -> Callable[[str], Any]:
    """Return an argparse `type` that accepts a `number_type` from `minimum` to `maximum`."""

    def parse_number(text: str) -> Any:
        with suppress(ValueError):
            if minimum <= (value := number_type(text)) <= maximum:
                return value
        noun = "a whole number" if number_type is int else "a number"
        bounds = (
            f"of at least {minimum}"
            if maximum == _DEFAULT_MAX_VALUE
            else f"from {minimum} to {maximum}"
        )
        raise argparse.ArgumentTypeError(f"expected {noun} {bounds}, not {text!r}")

    return parse_number


def add_language_option(parser: argparse.ArgumentParser) -> None:
    """Add `--language`, whose value becomes the language's canonical name."""
    parser.add_argument(
        "--language",
        type=_parse_language,
        metavar="NAME",
        help="the language of files and rows that do not identify one",
    )


def add_selection_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that select among a project's files."""
    add_language_option(parser)
    parser.add_argument(
        "--exclude",
        action="append",
        default=[],
        metavar="PATTERN",
        help="skip the files that match this .gitignore pattern (repeatable)",
    )
    parser.add_argument(
        "--all-files", action="store_true", help="also read vendored, generated and minified files"
    )


def add_table_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that `get_table_options` reads."""
    add_language_option(parser)
    parser.add_argument(
        "--code-column",
        metavar="NAME",
        help="the table column that holds the code (default: code, func, content or text)",
    )


def add_label_option(parser: argparse.ArgumentParser) -> None:
    """Add `--label-column`."""
    parser.add_argument(
        "--label-column",
        metavar="NAME",
        help="the table column that holds the label (default: label, target or labels)",
    )


def add_jobs_option(parser: argparse.ArgumentParser) -> None:
    """Add `--jobs`."""
    parser.add_argument(
        "--jobs",
        type=make_number_parser(int, 1, 1024),
        metavar="N",
        help="the number of parallel workers (default: one per core)",
    )


def add_hardware_options(parser: argparse.ArgumentParser) -> None:
    """Add `--jobs` and `--device`."""
    add_jobs_option(parser)
    parser.add_argument(
        "--device",
        choices=("cpu", "cuda"),
        default="cpu",
        help="the device that runs the network (default: cpu)",
    )


def add_model_options(parser: argparse.ArgumentParser, is_required: bool = False) -> None:
    """Add the options that `load_model` reads. `is_required` applies to `--model`."""
    default = "" if is_required else " (default: the bundled model)"
    parser.add_argument(
        "--model", metavar="DIR", required=is_required, help=f"the trained model to use{default}"
    )
    add_hardware_options(parser)


def add_cache_option(parser: argparse.ArgumentParser) -> None:
    """Add `--no-cache`, for a command that builds an index."""
    parser.add_argument(
        "--no-cache", action="store_true", help="neither read nor write the index cache"
    )


def add_format_option(parser: argparse.ArgumentParser) -> None:
    """Add `--format`, for a command that prints a result other than a report."""
    parser.add_argument(
        "--format",
        choices=("text", "json"),
        default="text",
        help="the output format (default: text)",
    )


def get_table_options(options: Options) -> TableOptions:
    """Return how `--language` and `--code-column` say to read files and tables."""
    return TableOptions(options.language, options.code_column)


def load_model(options: Options) -> Model:
    """Load the model that `--model`, `--device` and `--jobs` describe."""
    return load(options.model, device=options.device, jobs=options.jobs)


def create_indexer(options: Options) -> Indexer:
    """Return the indexer that `--no-cache` and `--jobs` describe."""
    return Indexer(not options.no_cache, options.jobs)


def _parse_language(name: str) -> str:
    try:
        return get_language(name).name
    except AstvecError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
