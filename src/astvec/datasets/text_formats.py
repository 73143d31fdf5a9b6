"""Reading the rows of JSON and CSV tables, compressed or not."""

import csv
import io
import json
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any, TextIO

from astvec.datasets.columns import COLUMN_ALIASES, ColumnSelection, find_columns
from astvec.datasets.shards import COMPRESSION_MODULES, get_table_suffix
from astvec.errors import AstvecError, SourceError
lazy from astvec.sources.decoding import detect_encoding

# Each row's position, such as "line 3", and its cells by the column names in the file.
type RawRows = Iterator[tuple[str, dict[str, Any]]]

_ENCODING_SAMPLE_BYTES = 32 << 20
# Spark leaves null fields out of JSON, so one row does not show all columns.
_JSON_SAMPLE_ROWS = 100
_JSON_LINES_LAYOUT = "one JSON object a line"
_HEADER_SEARCH_LINE_COUNT = 20


def read_json_rows(path: Path, selection: ColumnSelection) -> RawRows:
    """Yield the rows of a JSON table, with None for a code or language that only others have."""
    rows = _read_json_objects(path)
    first_rows = list(islice(rows, _JSON_SAMPLE_ROWS))
    columns = find_columns((key for _, row in first_rows for key in row), selection.aliases)
    nullable = {name: columns[name] for name in ("code", "language") if name in columns}
    for position, row in chain(first_rows, rows):
        for name, key in nullable.items():
            if key not in row and name not in find_columns(row, selection.aliases):
                row[key] = None
        yield position, row


def read_csv_rows(path: Path, selection: ColumnSelection) -> RawRows:
    """Yield the rows of a table with any usual delimiter, except empty rows and headers."""
    csv.field_size_limit(1 << 30)
    with _open_text(path) as file:
        if not (first_lines := list(islice(file, _HEADER_SEARCH_LINE_COUNT))):
            return  # an empty partition
        header_line, delimiter, header = _find_header(path, first_lines, selection)
        reader = csv.reader(
            chain(first_lines[header_line:], file), delimiter=delimiter, strict=True
        )
        line = header_line + 1
        try:
            for cells in reader:
                if any(cell.strip() for cell in cells[len(header) :]):
                    raise csv.Error(
                        f"{len(cells)} cells under {len(header)} columns; is it quoted?"
                    )
                is_padding = not (any(map(str.strip, cells)) or len(cells) == len(header) == 1)
                if cells != header and not is_padding:
                    yield f"line {line}", dict(zip_longest(header, cells[: len(header)]))
                line = header_line + reader.line_num + 1
        except csv.Error as error:
            raise AstvecError(f"{path}, line {line}: {error}") from None


@contextmanager
def _open_text(path: Path) -> Iterator[TextIO]:
    """Open a text file, compressed or not. Raise `AstvecError` if it is corrupt."""
    module = COMPRESSION_MODULES.get(path.suffix.lower())
    decompress: Any = import_module(f"compression.{module}").open if module else nullcontext
    try:
        with path.open("rb") as stored_file, decompress(stored_file) as file:
            encoding = detect_encoding(file.read(_ENCODING_SAMPLE_BYTES))
        with path.open("rb") as stored_file, decompress(stored_file) as file:
            yield io.TextIOWrapper(file, encoding, errors="replace", newline="")
    except SourceError as error:
        raise AstvecError(f"{path}: {error}") from None
    except Exception as error:  # each decompressor has its own exception classes
        if not module or isinstance(error, AstvecError):
            raise
        raise AstvecError(f"{path} is not a readable {module} file: {error}") from None


def _read_json_objects(path: Path) -> RawRows:
    """Yield the object on each line, or the items of a `.json` file that holds one array."""
    may_be_array = get_table_suffix(path) == ".json"
    with _open_text(path) as file:
        for line_number, line in enumerate(file, 1):
            if line.isspace():
                continue
            if may_be_array and line.lstrip().startswith("["):
                items = _parse_json(line + file.read(), path, line_number, "one JSON array")
                for item_number, item in enumerate(items, 1):
                    if not isinstance(item, dict):
                        raise AstvecError(f"{path}, item {item_number}: expected a JSON object")
                    yield f"item {item_number}", item
                return
            may_be_array = False
            row = _parse_json(line.rstrip("\r\n"), path, line_number, _JSON_LINES_LAYOUT)
            if not isinstance(row, dict):
                raise AstvecError(f"{path}, line {line_number}: expected {_JSON_LINES_LAYOUT}")
            yield f"line {line_number}", row


def _parse_json(text: str, path: Path, start_line: int, layout: str) -> Any:
    """Parse `text`, which is at `start_line` of `path`. An error names the expected `layout`."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line_number = start_line + getattr(error, "lineno", 1) - 1
        cause = getattr(error, "msg", error)
        raise AstvecError(f"{path}, line {line_number}: expected {layout} ({cause})") from None


def _find_header(
    path: Path, first_lines: list[str], selection: ColumnSelection
) -> tuple[int, str, list[str]]:
    """Return the header's line number, the delimiter and the header. Title lines may come first."""
    aliases = COLUMN_ALIASES | selection.aliases
    candidates = [
        (line_number, delimiter, next(csv.reader([line], delimiter=delimiter), []))
        for line_number, line in enumerate(first_lines, 1)
        for delimiter in ",;\t|"
    ]
    line_number, delimiter, header = max(
        candidates, key=lambda candidate: len(find_columns(candidate[2], aliases))
    )
    if columns := find_columns(header, aliases):
        if repeated := [name for name in columns.values() if header.count(name) > 1]:
            raise AstvecError(f"{path}: two columns are named {repeated[0]!r}")
        return line_number, delimiter, header
    if "id1" in selection.required and first_lines[0].rstrip().count("\t") == 2:
        return 0, "\t", ["id1", "id2", "label"]  # CodeXGLUE's pairs have no header
    required = " and ".join(repr(aliases[name][0]) for name in selection.required)
    raise AstvecError(f"{path}: found no header with {required} among its columns")
