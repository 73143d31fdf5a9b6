"""The command-line arguments that the recipes share."""

import argparse
from pathlib import Path

_DIRECTORY_HELP = {
    "base": "the directory of the base model, which has a stem text encoder",
    "data": "the directory of the contest and plagiarism data sets",
    "corpus": "the directory that recipes.build_corpus wrote",
    "repositories": "the directory of bare git repositories; missing ones are cloned",
    "work": "the directory for checkpoints and intermediate files",
    "output": "the directory for the output files",
}


def create_parser(description: str | None, *directory_names: str) -> argparse.ArgumentParser:
    """Return a parser with a positional path argument for each of `directory_names`."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for name in directory_names:
        parser.add_argument(name, type=Path, help=_DIRECTORY_HELP[name])
    return parser


def add_releases_option(parser: argparse.ArgumentParser) -> None:
    """Add `--releases`, whose value is the `releases` argument of `read_revision_pairs`."""
    parser.add_argument(
        "--releases",
        nargs=2,
        type=Path,
        action="append",
        default=[],
        metavar=("OLD", "NEW"),
        help="the directories of two releases of an additional project; repeatable",
    )
