"""The inputs of `embed`, `classify` and `dedup`: any mix of files, directories and tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, count, groupby, repeat
from pathlib import Path

from astvec.datasets.columns import ColumnSelection
from astvec.datasets.readers import Row, drop_metadata_shards, read_rows
from astvec.datasets.shards import (
    AMBIGUOUS_SUFFIXES,
    Shard,
    get_table_suffix,
    is_table,
    list_shards,
)
from astvec.errors import AstvecError
from astvec.features.programs import NO_CODE_MESSAGE
from astvec.languages.registry import get_language
from astvec.sources.discovery import find_sources, to_display_path
from astvec.sources.skipping import SkipReason, format_unsupported_reason
from astvec.sources.source_file import SourceEntry
from astvec.utils.files import is_url, parse_path
from astvec.utils.messages import format_count, logger


@dataclass(frozen=True)
class TableOptions:
    """The options with which tables are read."""

    language: str | None = None  # of the rows and files that give none
    code_column: str | None = None
    known_labels: Sequence[str] = ()  # the classes of the model that the data must fit
    label_column: str | None = None


@dataclass(frozen=True)
class TableShard:
    """A shard, with all that another process needs to read its entries."""

    shard: Shard
    display_path: str
    columns: ColumnSelection
    language: str | None  # of the rows that give none

    def read_entries(
        self, row_numbers: Iterator[int], is_selected: Iterator[bool] | None = None
    ) -> Iterator[SourceEntry]:
        """Yield an entry per row, empty or not, or only those for which `is_selected` is true.

        Each row consumes one of `row_numbers`, which is its id if it has no other.
        """
        rows = zip(read_rows([self.shard], self.columns), row_numbers, strict=False)
        for (_, position, row), number in compress(rows, is_selected or repeat(True)):
            yield create_row_entry(self.display_path, position, row, str(number), self.language)


@dataclass(frozen=True)
class Table:
    """The shards of a table. Iteration reads its entries, which are numbered through all shards."""

    shards: list[TableShard]

    def __iter__(self) -> Iterator[SourceEntry]:
        row_numbers = count()
        for shard in self.shards:
            yield from shard.read_entries(row_numbers)


def open_table(path: Path, options: TableOptions) -> Table:
    """Return the table in the file or the directory `path`."""
    if path.is_file() and not is_table(path):
        raise AstvecError(f"{path}: expected a Parquet, JSON Lines or CSV table")
    columns = ColumnSelection(("code",), ("id", "language"), options.code_column)
    format_path = str if is_url(path) else to_display_path
    return Table(
        [
            TableShard(shard, format_path(str(shard.path)), columns, options.language)
            for shard in drop_metadata_shards(list_shards(path), columns)
        ]
    )


def open_inputs(
    inputs: Sequence[str], options: TableOptions, model_language: str | None
) -> Iterator[Table | list[SourceEntry]]:
    """Yield each table of `inputs`, and the entries of each run of other inputs.

    `model_language` applies only to rows that have no other.
    """
    if missing := [path for path in inputs if not parse_path(path).exists()]:
        raise AstvecError(f"{missing[0]}: no such file or directory")
    table_options = replace(options, language=options.language or model_language)
    for are_tables, paths in groupby(inputs, lambda path: is_table(parse_path(path))):
        if are_tables:
            yield from (open_table(parse_path(path), table_options) for path in paths)
        else:
            yield _find_source_files(list(paths), options.language)


def find_inputs(
    inputs: Sequence[str], options: TableOptions, model_language: str | None
) -> Iterator[SourceEntry]:
    """Yield the entries of all results of `open_inputs`."""
    for entries in open_inputs(inputs, options, model_language):
        yield from entries


def _find_source_files(paths: list[str], language: str | None) -> list[SourceEntry]:
    """Return the source files in `paths`, and log the tables among them, which are not read."""
    if urls := [path for path in paths if is_url(parse_path(path))]:
        raise AstvecError(f"{urls[0]} is not a table; source files must be on a local path")
    entries, table_paths = [], []
    for entry in find_sources(paths, language, all_entries=True):
        if entry.skip_reason != SkipReason.NOT_SOURCE:
            entries.append(entry)
        elif get_table_suffix(Path(entry.path)) not in ("", *AMBIGUOUS_SUFFIXES):
            table_paths.append(entry.path)
    if table_paths:
        logger.warning(
            "skipped %s among source files, such as %s; give a table's own path to have it read",
            format_count(len(table_paths), "table"),
            table_paths[0],
        )
    return entries


def create_row_entry(
    path: str, position: str, row: Row, default_id: str, language: str | None
) -> SourceEntry:
    """Return the entry of a table row. `position` locates it in error messages."""
    skipped = SourceEntry(path, code="", id=row.get("id") or default_id)
    if not row["code"].strip():
        return skipped._replace(skip_reason=NO_CODE_MESSAGE)
    language_name = row.get("language") or language
    if not language_name and "language" in row:
        return skipped._replace(skip_reason="its language is empty; give one with --language")
    if not language_name:
        raise AstvecError(f"{position}: no language; add a 'language' column or give --language")
    if row.get("id") == "":
        raise AstvecError(f"{position}: the id is empty")
    try:
        name = get_language(language_name).name
    except AstvecError:
        return skipped._replace(skip_reason=format_unsupported_reason(language_name))
    return SourceEntry(path, name, len(row["code"]), row["code"], skipped.id)
