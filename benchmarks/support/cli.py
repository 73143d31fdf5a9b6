"""Argument parsing and table output of the benchmark scripts."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path

type Arguments = Sequence[str] | None  # None stands for `sys.argv`
type Row = Sequence[object]


def create_parser(description: str | None) -> argparse.ArgumentParser:
    """Return a parser whose help keeps the line breaks of `description`."""
    return argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )


def resolve_path(path: str) -> Path:
    """Return `path` as an absolute path, which stays valid when the working directory changes."""
    return Path(path).resolve()


def print_table(rows: Iterable[Row]) -> None:
    """Print a Markdown table whose header is the first row."""
    for index, row in enumerate(rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
        if index == 0:
            print("|---" * len(row) + "|")
    print()
