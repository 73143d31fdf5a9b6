"""`embed --scheduler`: one Parquet file, called a part, per batch that a Dask cluster encodes.

A part is named after its index and the hash of its input, so that a rerun can skip finished
batches. A worker writes its parts itself if it sees the marker file of this run in the output
directory. Otherwise it returns the vectors, and this process writes them.
"""

import os
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from xxhash import xxh3_64_hexdigest

from astvec.datasets.inputs import Table
from astvec.datasets.parquet import read_batches, read_metadata
from astvec.datasets.slices import Batch, Batches, SlicedTable, resolve_shared_file
from astvec.errors import AstvecError
from astvec.features.programs import ProgramUnit
from astvec.inference.encoding import (
    EncodedPrograms,
    EncodingRequest,
    concatenate_encoded,
    encode_entries,
)
from astvec.network.serialization import SavedModel
from astvec.parallel import dask
from astvec.parallel.progress import show_progress
from astvec.sources.skipping import SkipLogger
from astvec.sources.source_file import SourceEntry, preload_entry, split_into_shards
from astvec.tasks.embed import MODEL_KEY, create_empty_input_error, group_by_unit, write_vectors
from astvec.utils.files import PARTIAL_SUFFIX, replace_atomically, write_atomically

_PART_NAME = re.compile(r"part-(\d{7})-[0-9a-f]{16}\.parquet")


class _Job(NamedTuple):
    """The input of one task."""

    batches: Batches
    first_index: int
    existing_names: list[list[str]]  # per batch, the parts of earlier runs that have its index


class _PartTarget(NamedTuple):
    """The path of a part, and the parts of earlier runs that have its index."""

    path: Path
    existing_names: list[str]


class _PartSummary(NamedTuple):
    """All that this process needs to know about a finished part."""

    name: str
    source_count: int
    row_count: int
    notices: Sequence[tuple[str, str]] = ()  # see `EncodedPrograms.notices`


@dataclass(frozen=True)
class _PartWriter:
    """Encodes batches and writes their parts, on a worker or in this process."""

    model: SavedModel
    unit: ProgramUnit | None
    device: str
    marker: str  # the absolute path or the URL of a file in the output directory

    def run_job(self, job: _Job) -> list[_PartSummary]:
        """Write the missing parts of `job`. Raise `OSError` if the marker is not visible."""
        summaries = []
        for batch, target in self.iterate_targets(job):
            resolve_shared_file(self.marker)  # also stops a worker once the run has ended
            summaries.append(
                _reuse_part(target, batch)
                or self.write_part(target, [(batch, self.encode_batch(batch))])
            )
        return summaries

    def iterate_targets(self, job: _Job) -> Iterator[tuple[Batch, _PartTarget]]:
        """Yield each batch of `job` with the target of its vectors."""
        marker = resolve_shared_file(self.marker)
        for index, batch in enumerate(job.batches):
            key = ascii((self.model.digest, self._get_unit(batch), batch))
            name = f"part-{job.first_index + index:07}-{xxh3_64_hexdigest(key.encode())}.parquet"
            yield batch, _PartTarget(marker.with_name(name), job.existing_names[index])

    def encode_batch(self, batch: Batch) -> EncodedPrograms:
        """Encode `batch`. The result omits the entries, which the caller has."""
        request = EncodingRequest(self._get_unit(batch))
        shards = list(encode_entries(self.model, batch, request, 1, self.device))
        return replace(concatenate_encoded(shards), entries=())

    def write_part(
        self, target: _PartTarget, results: Iterable[tuple[Batch, EncodedPrograms]]
    ) -> _PartSummary:
        """Write the `results` of `encode_batch` to `target` atomically."""
        encoded = concatenate_encoded([replace(result, entries=batch) for batch, result in results])
        with replace_atomically(target.path) as temporary_path:
            row_count = write_vectors([encoded], temporary_path, self.model)
            # A part with the same index from other input would duplicate rows.
            for name in target.existing_names:
                target.path.with_name(name).unlink(missing_ok=True)
        return _PartSummary(target.path.name, len(encoded.entries), row_count, encoded.notices)

    def _get_unit(self, batch: Batch) -> ProgramUnit:
        return next(group_by_unit(batch, self.unit))[0]


def embed_on_cluster(
    model: SavedModel,
    inputs: Iterable[Table | list[SourceEntry]],
    directory: Path,
    unit: ProgramUnit | None,
    address: str,
    device: str,
) -> int:
    """Write the vectors of `inputs` to `directory`, and return the number of rows in it."""
    existing_names = _list_parts(directory, model)
    stale_names = {*names for names in existing_names.values()}
    row_count = 0
    with (
        dask.connect_cluster(address) as cluster,
        _mark_directory(directory) as marker,
        show_progress(None) as advance,
        SkipLogger() as skip_logger,
    ):
        jobs = _create_jobs(_iterate_batches(inputs, cluster), existing_names)
        for summary in _run_jobs(jobs, _PartWriter(model, unit, device, str(marker)), cluster):
            advance(summary.source_count)
            row_count += summary.row_count
            stale_names.discard(summary.name)
            for name, reason in summary.notices:
                skip_logger.record(name, reason)
    if not row_count:
        raise create_empty_input_error(unit)
    for name in stale_names:
        (directory / name).unlink(missing_ok=True)
    return row_count


def _list_parts(directory: Path, model: SavedModel) -> dict[int, list[str]]:
    """Return the names of the parts in `directory` by index.

    Raise `AstvecError` if it holds other files, or vectors that are not those of `model`.
    """
    if directory.is_file():
        raise AstvecError(f"{directory} is a file; with --scheduler, the output is a directory")
    names = defaultdict(list)
    for path in directory.glob("[!.]*"):
        if not (match := _PART_NAME.fullmatch(path.name)):
            raise AstvecError(
                f"{directory} holds other files than astvec's shards; choose another directory"
            )
        if read_metadata(path).get(MODEL_KEY) != model.digest:
            raise AstvecError(
                f"{directory} holds vectors of another model or of an earlier astvec; "
                "remove it or choose another directory"
            )
        names[int(match[1])].append(path.name)
    return names


@contextmanager
def _mark_directory(directory: Path) -> Iterator[Path]:
    """Yield a new marker file in `directory`. On exit, delete it and all partial files."""

    def delete_markers() -> None:
        for path in directory.glob(".run-*"):
            path.unlink(missing_ok=True)

    delete_markers()  # stops the workers of a command that was killed
    marker = directory.absolute() / f".run-{os.urandom(8).hex()}"
    write_atomically(marker, b"")
    try:
        yield marker
    finally:
        delete_markers()
        for path in directory.glob(f".part-*{PARTIAL_SUFFIX}"):  # left by killed workers
            path.unlink(missing_ok=True)


def _iterate_batches(
    inputs: Iterable[Table | list[SourceEntry]], cluster: dask.Cluster
) -> Iterator[Batches]:
    for entries in inputs:
        if isinstance(entries, Table):
            yield from SlicedTable(entries, cluster)
        else:
            batches = split_into_shards(map(preload_entry, entries), dask.BATCH_BYTES)
            yield from ([batch] for batch in batches)


def _create_jobs(
    job_batches: Iterable[Batches], existing_names: dict[int, list[str]]
) -> Iterator[_Job]:
    stop = 0
    for batches in job_batches:
        start, stop = stop, stop + len(batches)
        yield _Job(batches, start, [existing_names.get(index, []) for index in range(start, stop)])


def _run_jobs(
    jobs: Iterable[_Job], writer: _PartWriter, cluster: dask.Cluster
) -> Iterator[_PartSummary]:
    """Run `jobs` on the workers, and relay the data of each job that they cannot finish."""
    ((_, is_shared),) = cluster.map_items(_check_marker, [writer.marker])
    if not is_shared:
        yield from _relay_jobs(jobs, writer, cluster)
        return
    for job, summaries in cluster.map_items(writer.run_job, jobs):
        yield from summaries or _relay_jobs([job], writer, cluster)


def _check_marker(marker: str) -> bool:
    """Return True, or raise `OSError` if this process cannot see `marker`."""
    return bool(resolve_shared_file(marker))


def _relay_jobs(
    jobs: Iterable[_Job], writer: _PartWriter, cluster: dask.Cluster
) -> Iterator[_PartSummary]:
    """Read the batches and write the parts of `jobs` in this process. The workers only encode."""
    pending_targets: deque[_PartTarget] = deque()
    reused_summaries: list[_PartSummary] = []

    def iterate_missing_batches() -> Iterator[Batch]:
        for batch, target in (*writer.iterate_targets(job) for job in jobs):
            if summary := _reuse_part(target, batch):
                reused_summaries.append(summary)
            else:
                pending_targets.append(target)
                yield batch

    for results in cluster.map_batches(writer.encode_batch, iterate_missing_batches()):
        yield writer.write_part(pending_targets.popleft(), results)
    yield from reused_summaries


def _reuse_part(target: _PartTarget, batch: Batch) -> _PartSummary | None:
    """Return the summary of the part of `batch` if an earlier run has written it."""
    if target.path.name not in target.existing_names or not target.path.exists():
        return None
    row_count = sum(rows.num_rows for rows in read_batches(target.path))
    return _PartSummary(target.path.name, len(batch), row_count)
