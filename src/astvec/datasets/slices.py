"""Dividing a table into slices, which the workers of a cluster read from the shards themselves.

Workers first scan each shard for the boundaries of its batches, which also numbers the rows. A
shard that they cannot access is read by this process, and its batches are sent to them.
"""

import errno
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import batched, chain, count, islice, repeat
from math import ceil
from pathlib import Path

from astvec.datasets.columns import ColumnSelection
from astvec.datasets.inputs import Table, TableShard
from astvec.datasets.shards import Shard
from astvec.errors import AstvecError
from astvec.parallel import dask
from astvec.sources.source_file import SourceEntry, split_into_shards
from astvec.utils.files import parse_path

type Batch = list[SourceEntry]
# Consecutive batches for one task: a slice that the worker reads, or batches that are sent to it.
type Batches = ShardSlice | list[Batch]

_SLICES_PER_THREAD = 2  # lets a faster worker take over work from a slower one
_MIN_THREAD_COUNT = 4  # assumed, since an adaptive cluster grows only when tasks are waiting
# Each slice reads its shard from the start, so this bounds the read amplification.
_MAX_SLICES_PER_SHARD = 32


@dataclass(frozen=True)
class _ShardReference:
    """A shard by its absolute path, and the version of the file that this process saw."""

    location: str  # not a `Path`, which another operating system could not deserialize
    directories: tuple[str, ...]  # see `Shard`
    display_path: str
    columns: ColumnSelection
    language: str | None
    version: tuple[int, float]

    @classmethod
    def create(cls, table_shard: TableShard) -> _ShardReference:
        path, directories = table_shard.shard
        return cls(
            str(path.absolute()),
            directories,
            table_shard.display_path,
            table_shard.columns,
            table_shard.language,
            _get_version(path),
        )

    def resolve(self) -> TableShard:
        """Return the shard. Raise `OSError` if `location` names no file or another version."""
        path = resolve_shared_file(self.location)
        if _get_version(path) != self.version:
            raise OSError(errno.ESTALE, "not the version that the run started with", self.location)
        shard = Shard(path, self.directories)
        return TableShard(shard, self.display_path, self.columns, self.language)


@dataclass(frozen=True)
class ShardSlice:
    """Consecutive batches of a shard. Iteration reads them, in any process with access to it."""

    reference: _ShardReference
    first_row_number: int  # of the shard in its table
    skipped_row_count: int  # in the shard, before the slice
    batch_sizes: Sequence[int]  # in rows

    def __len__(self) -> int:
        return len(self.batch_sizes)

    @property
    def row_count(self) -> int:
        """The number of rows in all batches."""
        return sum(self.batch_sizes)

    def __iter__(self) -> Iterator[Batch]:
        is_selected = chain(repeat(False, self.skipped_row_count), repeat(True))
        entries = self.reference.resolve().read_entries(count(self.first_row_number), is_selected)
        for batch_size in self.batch_sizes:
            yield list(islice(entries, batch_size))


class SlicedTable:
    """A table that has been scanned on `cluster`. Iteration yields its batches in order."""

    def __init__(self, table: Table, cluster: dask.Cluster) -> None:
        self._shards = table.shards
        task = partial(_measure_batches, batch_bytes=dask.BATCH_BYTES)
        self._scans = list(cluster.map_items(task, map(_ShardReference.create, table.shards)))
        batch_count = sum(len(batch_sizes or ()) for _, batch_sizes in self._scans)
        thread_count = max(cluster.count_threads(), _MIN_THREAD_COUNT)
        self._batches_per_slice = ceil(batch_count / (_SLICES_PER_THREAD * thread_count)) or 1

    def __iter__(self) -> Iterator[Batches]:
        row_count = 0
        for shard, (reference, batch_sizes) in zip(self._shards, self._scans, strict=True):
            if batch_sizes is None:
                entries = shard.read_entries(count(row_count))
                for batch in split_into_shards(entries, dask.BATCH_BYTES):
                    row_count += len(batch)
                    yield [batch]
                continue
            first_row_number = row_count
            length = max(self._batches_per_slice, ceil(len(batch_sizes) / _MAX_SLICES_PER_SHARD))
            for sizes in batched(batch_sizes, length, strict=False):
                yield ShardSlice(reference, first_row_number, row_count - first_row_number, sizes)
                row_count += sum(sizes)


def resolve_shared_file(location: str) -> Path:
    """Return the path of `location`. Raise `OSError` if this process cannot see that file."""
    try:
        path = parse_path(location)
    except AstvecError as error:  # a worker may lack the file system's package or credentials
        raise OSError(str(error)) from None
    path.stat()
    return path


def _get_version(path: Path) -> tuple[int, float]:
    status = path.stat()
    return status.st_size, status.st_mtime


def _measure_batches(reference: _ShardReference, batch_bytes: int) -> list[int]:
    """Return the row count of each batch of a shard."""
    entries = reference.resolve().read_entries(count())
    return list(map(len, split_into_shards(entries, batch_bytes)))
