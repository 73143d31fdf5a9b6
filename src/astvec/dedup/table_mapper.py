"""Running a task on the rows of a table, in worker processes or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import compress
from typing import NamedTuple

from astvec.datasets.inputs import Table
from astvec.parallel.pool import Shard, map_shards
from astvec.sources.source_file import SourceEntry, split_into_shards
from astvec.utils.arrays import Mask
lazy from astvec.datasets.slices import Batches, ShardSlice, SlicedTable
lazy from astvec.parallel.dask import Cluster


class _Job(NamedTuple):
    """The input of one task on the cluster."""

    batches: Batches
    is_selected: Mask | None = None  # per row of `batches`; by default, all rows

    def read_shards(self) -> Iterator[Shard]:
        """Yield the selected rows."""
        return _select_shards((*batch for batch in self.batches), self.is_selected)


class TableMapper:
    """Maps tasks over one table: on `cluster` if there is one, or else in `jobs` processes."""

    def __init__(self, table: Table, jobs: int | None, cluster: Cluster | None) -> None:
        self._table, self._jobs = table, jobs
        self._remote = (cluster, SlicedTable(table, cluster)) if cluster else None

    def map_rows[Result](
        self, task: Callable[[Shard], Result], is_selected: Mask | None = None
    ) -> Iterator[Result]:
        """Yield the results of `task` on consecutive runs of the selected rows, by default all."""
        if not self._remote:
            shards = _select_shards(self._table, is_selected)
            yield from (result for _, result in map_shards(task, shards, self._jobs))
            return
        cluster, sliced_table = self._remote
        jobs = _create_jobs(sliced_table, is_selected)
        for job, results in cluster.map_items(partial(_run_job, task), jobs):
            if results is None:
                parts = cluster.map_batches(task, job.read_shards())
                results = [result for batch_parts in parts for _, result in batch_parts]
            yield from results


def _select_shards(entries: Iterable[SourceEntry], is_selected: Mask | None) -> Iterator[Shard]:
    return split_into_shards(entries if is_selected is None else compress(entries, is_selected))


def _create_jobs(table: SlicedTable, is_selected: Mask | None) -> Iterator[_Job]:
    if is_selected is None:
        yield from map(_Job, table)
        return
    stop = 0
    for batches in table:
        if isinstance(batches, ShardSlice):
            start, stop = stop, stop + batches.row_count
            yield _Job(batches, is_selected[start:stop])
            continue
        for batch in batches:  # filtered here, so that only the selected rows are sent
            start, stop = stop, stop + len(batch)
            yield _Job([list(compress(batch, is_selected[start:stop]))])


def _run_job[Result](task: Callable[[Shard], Result], job: _Job) -> list[Result]:
    return list(map(task, job.read_shards()))
