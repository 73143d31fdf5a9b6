"""Streaming Parquet and Arrow files. This is the only module that imports arro3."""

import io
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain, islice, takewhile
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NamedTuple

import numpy as np
from arro3.core import (
    Array,
    DataType,
    Field,
    RecordBatch,
    RecordBatchReader,
    Schema,
    fixed_size_list_array,
)
from arro3.io import read_ipc_stream, read_parquet, write_parquet

from astvec.errors import AstvecError
from astvec.utils.files import is_url
from astvec.version import __version__

_MAGIC = b"PAR1"
_ARROW_MAGIC = b"\xff" * 4  # starts each message of a stream
_READ_BATCH_ROWS = 256
_ROW_GROUP_ROWS = 8192
# Vectors do not compress, and trying takes longer than computing them.
_COMPRESSED_COLUMNS = ("id", "path", "name", "match")
_DICTIONARY_COLUMNS = ("path", "language", "kind")
_ARROW_TYPES = {
    str: DataType.string(),
    bool: DataType.bool(),
    int: DataType.int64(),
    np.int32: DataType.int32(),
    float: DataType.float64(),
}


class VectorType(NamedTuple):
    """The type of a column of float32 vectors, whose cells are given as one matrix."""

    dim: int


type ColumnTypes = Mapping[str, type | VectorType]


def read_batches(path: Path) -> Iterator[RecordBatch]:
    """Yield the rows of a Parquet file or an Arrow stream in batches."""
    with _open_reader(path) as reader:
        yield from reader


def read_metadata(path: Path) -> dict[str, str]:
    """Return the key-value metadata of a Parquet file or an Arrow stream."""
    with _open_reader(path) as reader:
        return reader.schema.metadata_str


def read_class_names(path: Path) -> dict[str, dict[int, str]]:
    """Return the name of each index in each column that Hugging Face stored as a `ClassLabel`."""
    try:
        features = json.loads(read_metadata(path)["huggingface"])["info"]["features"]
        features |= {  # a list of labels has its item type in "feature"
            column: feature["feature"]
            for column, feature in features.items()
            if "feature" in feature
        }
        return {
            column: dict(enumerate(feature["names"]))
            for column, feature in features.items()
            if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
        }
    except KeyError, ValueError, TypeError, AttributeError:  # written by another program
        return {}


def write_batches(
    batches: Iterable[Sequence[Any]], path: Path, types: ColumnTypes, metadata: dict[str, str]
) -> int:
    """Write `batches`, each a sequence of columns, and return the number of rows.

    arro3 runs in a thread, where Ctrl-C cannot make it panic.
    """
    metadata = metadata | {"astvec.version": __version__}
    schema = Schema([Field(_escape_surrogates(name), _to_arrow(types[name])) for name in types])
    queue: SimpleQueue[RecordBatch | None] = SimpleQueue()
    reader = RecordBatchReader.from_batches(schema.with_metadata(metadata), iter(queue.get, None))
    row_count, batches = 0, iter(batches)
    first = list(islice(batches, 1))  # workers can be forked only while there is no other thread
    with _ErrorDeferringFile(path, "w") as file, ThreadPoolExecutor(1) as executor:
        try:
            future = executor.submit(
                write_parquet,
                reader,
                file,
                column_compression={
                    name: "zstd(1)" for name in _COMPRESSED_COLUMNS if name in types
                },
                dictionary_enabled=False,
                column_dictionary_enabled=dict.fromkeys(_DICTIONARY_COLUMNS, True),
                key_value_metadata=metadata,
                max_row_group_size=_ROW_GROUP_ROWS,
            )
            for columns in takewhile(lambda _: not file.error, chain(first, batches)):
                arrays = list(map(_to_array, columns, types.values(), strict=True))
                queue.put(RecordBatch.from_arrays(arrays, schema=schema))
                row_count += len(columns[0])
        finally:
            queue.put(None)
        future.result()
    if file.error:
        raise file.error
    return row_count


class _ErrorDeferringFile(io.FileIO):
    """A file that stores a write error instead of raising it, which would make arro3 panic."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            self.error = error
            return len(data)


def _to_arrow(column_type: type | VectorType) -> DataType:
    if isinstance(column_type, VectorType):
        return DataType.list(Field("element", DataType.float32()), column_type.dim)
    return _ARROW_TYPES[column_type]


def _to_array(cells: Any, column_type: type | VectorType) -> Array:
    if isinstance(column_type, VectorType):
        values = Array.from_numpy(cells.ravel())
        return fixed_size_list_array(values, column_type.dim, type=_to_arrow(column_type))
    if column_type is str:
        cells = [cell and _escape_surrogates(cell) for cell in cells]
    return Array(cells, _to_arrow(column_type))


def _escape_surrogates(text: str) -> str:
    """Escape a path's undecodable bytes and JSON's lone surrogates, which UTF-8 cannot encode."""
    return text.encode(errors="backslashreplace").decode()


@contextmanager
def _open_reader(path: Path) -> Iterator[RecordBatchReader]:
    """Raise `AstvecError` for a corrupt file. arro3 may panic, which is not an `Exception`."""
    is_arrow = path.suffix.lower() == ".arrow"
    message = f"{path} is not a readable {'Arrow stream' if is_arrow else 'Parquet file'}"
    with path.open("rb") as file:
        header = file.read(len(_MAGIC))
        file.seek(max(file.seek(0, os.SEEK_END) - len(_MAGIC), 0))
        if not (header == _ARROW_MAGIC if is_arrow else header == file.read() == _MAGIC):
            raise AstvecError(f"{message}: it is truncated or in another format")
        file.seek(0)
        source = file if is_url(path) else path  # arro3 reads a path without the interpreter
        try:
            if is_arrow:
                yield read_ipc_stream(source)
            else:
                yield read_parquet(source, batch_size=_READ_BATCH_ROWS)
        except KeyboardInterrupt, GeneratorExit:
            raise
        except BaseException as error:
            raise AstvecError(f"{message}: {error}") from None
