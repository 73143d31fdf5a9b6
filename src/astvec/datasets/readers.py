"""The streaming reader of tables: Parquet, Arrow, JSON and CSV, in one file or in shards."""

import json
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from astvec.datasets.columns import ColumnSelection, find_columns
from astvec.datasets.shards import (
    AMBIGUOUS_SUFFIXES,
    ARROW_SUFFIXES,
    JSON_SUFFIXES,
    Shard,
    get_table_suffix,
)
from astvec.datasets.text_formats import RawRows, read_csv_rows, read_json_rows
from astvec.errors import AstvecError, SourceError
from astvec.utils.messages import logger
lazy from astvec.datasets.parquet import read_batches, read_class_names
lazy from astvec.sources.decoding import decode_text

type Row = dict[str, str]

FRACTIONAL_LABEL_ADVICE = (
    "astvec has no regression, so bin the values, or add a prefix to make them class names"
)

# An integer as a float column holds it: `12.0` from pandas, `1.2E+01` from NumPy or a spreadsheet.
_FLOAT_FORMATTED_INTEGER = re.compile(r"-?\d(?:\d{0,8}\.0+|(?:\.\d*)?[eE]\+0\d)")
_FRACTION = re.compile(r"[-+]?(?:\d*\.\d*[1-9]\d*(?:e[-+]?\d+)?|\d+e-\d+)", re.IGNORECASE)


class TableRow(NamedTuple):
    """A row of a table."""

    shard: Shard
    position: str  # for error messages
    cells: Row  # a missing value is ""


def read_rows(shards: Sequence[Shard], selection: ColumnSelection) -> Iterator[TableRow]:
    """Yield the rows of `shards`. Blank lines and a spreadsheet's empty rows are not rows."""
    for shard in drop_metadata_shards(shards, selection):
        yield from _read_shard_rows(shard, selection)


def drop_metadata_shards(shards: Sequence[Shard], selection: ColumnSelection) -> Iterator[Shard]:
    """Yield `shards`, except settings or statistics among shards of another format. Log those."""
    has_mixed_formats = len({get_table_suffix(shard.path) for shard in shards}) > 1
    for shard in shards:
        if has_mixed_formats and shard.path.suffix.lower() in AMBIGUOUS_SUFFIXES:
            try:
                next(_read_shard_rows(shard, selection), None)
            except AstvecError as error:
                logger.warning("skipped %s", error)
                continue
        yield shard


def normalize_integer(text: str) -> str:
    """Return "12" for a cell such as "12.0", as a typed table would. Other text is unchanged."""
    is_integer = _FLOAT_FORMATTED_INTEGER.fullmatch(text) and float(text).is_integer()
    return str(int(float(text))) if is_integer else text


def _read_shard_rows(shard: Shard, selection: ColumnSelection) -> Iterator[TableRow]:
    path, partition, aliases = shard.path, shard.partition, selection.aliases
    suffix = get_table_suffix(path)
    if suffix in ARROW_SUFFIXES:
        rows = _read_arrow_rows(path, selection)
    elif suffix in JSON_SUFFIXES:
        rows = read_json_rows(path, selection)
    else:
        rows = read_csv_rows(path, selection)
    header: tuple[str, ...] | None = None
    columns: dict[str, str] = {}
    for row_label, stored_row in rows:
        position, raw_row = f"{path}, {row_label}", partition | stored_row
        if header != tuple(raw_row):
            header, columns = tuple(raw_row), find_columns(raw_row, aliases)
            if missing := [name for name in selection.required if name not in columns]:
                raise AstvecError(f"{position}: {selection.describe_missing(missing[0], header)}")
        cells = {name: _to_text(raw_row[key], name, position) for name, key in columns.items()}
        if not selection.known_labels and _FRACTION.fullmatch(label := cells.get("label", "")):
            # A typed table can hold a class name such as "3.10" as a string.
            is_typed = suffix in (*ARROW_SUFFIXES, *JSON_SUFFIXES)
            if not (is_typed and isinstance(raw_row[columns["label"]], str)):
                raise AstvecError(
                    f"{position}: the label {label} is a fraction; {FRACTIONAL_LABEL_ADVICE}"
                )
        yield TableRow(shard, position, cells)


def _to_text(value: object, column: str, position: str) -> str:
    if isinstance(value, str):
        if column == "label":
            return normalize_integer(value.strip())
        return value if column == "code" else value.strip()
    if value is None or value != value:  # NaN is how pandas writes a missing value
        return ""
    if isinstance(value, bytes) and column == "id":
        return value.hex()
    if isinstance(value, bytes):
        return _to_text(_decode_cell(value), column, position)
    if column == "label" and isinstance(value, list):  # as in a CSV cell
        return json.dumps([_to_text(item, column, position) for item in value], ensure_ascii=False)
    if column == "code" or isinstance(value, list | dict):
        raise AstvecError(f"{position}: {column!r} holds {type(value).__name__}, not text")
    if isinstance(value, float | Decimal) and float(value).is_integer() and value == int(value):
        return str(int(value))
    return str(value)


def _decode_cell(data: bytes) -> str:
    """Return the text of a binary cell, or "" if it is not text."""
    try:
        return decode_text(data)
    except SourceError:
        return ""


def _read_arrow_rows(path: Path, selection: ColumnSelection) -> RawRows:
    class_names, known_labels = read_class_names(path), set(selection.known_labels)
    for key in find_columns(class_names, {"label": selection.aliases.get("label", ())}).values():
        indices = {index: str(index) for index in class_names[key]}
        if known_labels <= {*indices.values()} and not known_labels <= {*class_names[key].values()}:
            class_names[key] = indices
    row_number = 0
    for batch in read_batches(path):
        keys = find_columns(batch.column_names, selection.aliases).values()
        columns: dict[str, Any] = {key: batch[key].to_pylist() for key in keys}
        for key in columns.keys() & class_names.keys():
            get_name = class_names[key].get  # -1 means no class
            columns[key] = [
                list(map(get_name, cell)) if isinstance(cell, list) else get_name(cell)
                for cell in columns[key]
            ]
        empty_row = dict.fromkeys(batch.column_names)  # a message may list them
        for index in range(batch.num_rows):
            row_number += 1
            yield f"row {row_number}", empty_row | {key: columns[key][index] for key in keys}
