"""The `embed` command: one Parquet row per program, written as the shards are encoded."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from astvec.datasets.inputs import TableOptions, find_inputs
from astvec.datasets.parquet import ColumnTypes, VectorType, write_batches
from astvec.datasets.shards import check_outside_shards
from astvec.errors import AstvecError
from astvec.features.programs import ProgramUnit
from astvec.inference.encoding import (
    EncodedPrograms,
    EncodingRequest,
    encode_entries,
    report_progress,
)
from astvec.model import Model
from astvec.network.serialization import SavedModel
from astvec.sources.source_file import SourceEntry
from astvec.utils.files import check_output_path, replace_atomically

MODEL_KEY = "astvec.model"


def embed_inputs(
    model: Model,
    inputs: Sequence[str],
    output: Path,
    unit: ProgramUnit | None,
    options: TableOptions,
) -> int:
    """Write the vectors of `inputs` to `output`, and return their number."""
    check_output_path(output, inputs)
    check_outside_shards(output, inputs)
    if output.is_file() and output.suffix.lower() != ".parquet" and output.stat().st_size:
        raise AstvecError(f"{output} exists and is not a .parquet file; choose another name")
    groups = group_by_unit(find_inputs(inputs, options, model.default_language), unit)
    shards = (
        encoded
        for group_unit, entries in groups
        for encoded in report_progress(
            encode_entries(
                model.saved, entries, EncodingRequest(group_unit), model.jobs, model.device
            )
        )
    )
    with replace_atomically(output) as temporary_path:
        if not (row_count := write_vectors(shards, temporary_path, model.saved)):
            raise create_empty_input_error(unit)
    return row_count


def create_empty_input_error(unit: ProgramUnit | None) -> AstvecError:
    """Return the error for inputs that hold no program of this `unit`."""
    if unit == "file":
        return AstvecError("found no source code")
    return AstvecError("found no functions or rows; for code outside functions, use --unit file")


def group_by_unit(
    entries: Iterable[SourceEntry], unit: ProgramUnit | None
) -> Iterator[tuple[ProgramUnit, Iterator[SourceEntry]]]:
    """Group consecutive entries by unit. By default, files give functions and tables whole rows."""

    def get_unit(entry: SourceEntry) -> ProgramUnit:
        return unit or ("function" if entry.code is None else "file")

    return groupby(entries, get_unit)


def write_vectors(shards: Iterable[EncodedPrograms], path: Path, model: SavedModel) -> int:
    """Write a Parquet file, and return the number of rows.

    Its metadata identifies the model, since vectors of two models must not be mixed.
    """
    types: ColumnTypes = {
        **dict.fromkeys(("id", "path", "name", "language"), str),
        **dict.fromkeys(("start_line", "end_line"), np.int32),
        "vector": VectorType(model.encoder.architecture.vector_dim),
    }
    batches = (_to_columns(shard) for shard in shards if shard.locations)
    return write_batches(batches, path, types, {MODEL_KEY: model.digest})


def _to_columns(encoded: EncodedPrograms) -> list[Any]:
    rows, id_counts = [], Counter[str]()
    for source_index, language, name, start_line, end_line, cell in encoded.locations:
        entry = encoded.entries[source_index]
        row_id = entry.path if entry.id is None else entry.id
        if name:
            row_id += f":cell {cell}:{start_line}:{name}" if cell else f":{start_line}:{name}"
            id_counts[row_id] += 1
            if id_counts[row_id] > 1:  # minified code has several functions on a line
                row_id += f":{id_counts[row_id]}"
        rows.append((row_id, entry.path, name, language, start_line, end_line))
    return [*zip(*rows, strict=True), encoded.vectors]
