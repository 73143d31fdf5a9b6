"""Writing rows as a CSV or Parquet table."""

import csv
from collections.abc import Iterable, Sequence
from itertools import batched
from pathlib import Path
from typing import Any, TextIO

from astvec.datasets.shards import check_outside_shards
from astvec.errors import AstvecError
from astvec.utils.files import check_output_path, replace_atomically
from astvec.utils.messages import escape_formula
lazy from astvec.datasets.parquet import ColumnTypes, write_batches

type Rows = Iterable[Sequence[Any]]

_BATCH_ROWS = 4096


def check_table_output(output: Path, inputs: Sequence[str | Path]) -> None:
    """Raise `AstvecError` unless `output` names a table format and is not in `inputs`."""
    if output.suffix.lower() not in (".csv", ".parquet"):
        raise AstvecError(f"{output}: the output must be a .parquet or a .csv file")
    check_output_path(output, inputs)
    check_outside_shards(output, inputs)


def write_table(output: Path, types: ColumnTypes, rows: Rows) -> None:
    """Write `rows` atomically, in the format that the suffix of `output` names."""
    with replace_atomically(output) as temporary_path:
        if output.suffix.lower() == ".parquet":
            batches = (
                [*zip(*batch, strict=True)] for batch in batched(rows, _BATCH_ROWS, strict=False)
            )
            write_batches(batches, temporary_path, types, {})
        else:
            with temporary_path.open("w", encoding="utf-8", newline="") as file:
                write_csv(file, types, rows)


def write_csv(file: TextIO, header: Iterable[str], rows: Rows) -> None:
    """Write CSV in which no text cell can be taken for a spreadsheet formula."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(escape_formula, header))
    writer.writerows(
        [escape_formula(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
