"""The `dedup` pipeline: from tables to a decision per row.

The code is streamed, never held in memory. Large tables are read twice: the prefilter selects the
rows that may have a copy, and only those are parsed.
"""

import mmap
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import chain, compress, islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

import numpy as np

from astvec.clones.context import CloneType
from astvec.datasets.inputs import TableOptions, open_table
from astvec.datasets.writers import check_table_output, write_table
from astvec.dedup.matching import Matches, match_rows
from astvec.dedup.prefilter import LexicalTable, select_candidate_rows, sketch_lexically
from astvec.dedup.sketches import RowTable, sketch_rows
from astvec.dedup.table_mapper import TableMapper
from astvec.errors import AstvecError
from astvec.parallel.progress import show_progress
from astvec.sources.skipping import SkipLogger
from astvec.utils.arrays import Indices, Mask
lazy from astvec.parallel.dask import connect_cluster

# Fewer rows are all parsed. The prefilter would save under a second, and it is approximate.
MIN_PREFILTER_ROW_COUNT = 5000
# The costs in `statements.py` are set for this value. benchmarks/dedup.py shows what others catch.
DEFAULT_THRESHOLD = 0.93
COLUMNS = {"id": str, "keep": bool, "cluster": int, "match": str, "kind": str, "score": float}


@dataclass(frozen=True)
class DedupRequest:
    """The arguments of the `dedup` command."""

    table: Path
    against: Path | None
    options: TableOptions
    threshold: float | None = None
    jobs: int | None = None
    scheduler: str | None = None


class _Selection(NamedTuple):
    """The rows to parse, among those of `against` followed by those of the table."""

    ids: list[str]  # of all rows
    masks: list[Mask]  # per table


def deduplicate(request: DedupRequest, output: Path) -> Counter[str]:
    """Write one row per table row to `output`, and return the row count of each kind."""
    paths = list(filter(None, (request.against, request.table)))
    check_table_output(output, paths)
    threshold = DEFAULT_THRESHOLD if request.threshold is None else request.threshold
    tables = [open_table(path, request.options) for path in paths]
    is_large = any(islice(chain(*tables), MIN_PREFILTER_ROW_COUNT - 1, None))
    with TemporaryFile() as statement_file:
        with connect_cluster(request.scheduler) if request.scheduler else nullcontext() as cluster:
            mappers = [TableMapper(table, request.jobs, cluster) for table in tables]
            prefiltered = _prefilter_tables(mappers, threshold) if is_large else None
            table, (ids, masks) = _sketch_tables(mappers, paths, prefiltered, statement_file)
        statement_file.write(b"\0")  # an empty file cannot be mapped
        statement_file.flush()
        with mmap.mmap(statement_file.fileno(), 0, access=mmap.ACCESS_READ) as mapped_file:
            reference_count = sum(int(mask.sum()) for mask in masks[:-1])
            matches = match_rows(table, mapped_file, reference_count, threshold)
    counts: Counter[str] = Counter()
    write_table(output, COLUMNS, _iterate_output_rows(ids, masks, table, matches, counts))
    return counts


def _prefilter_tables(mappers: Sequence[TableMapper], threshold: float) -> _Selection:
    """Return the rows that may have a copy."""
    ids, parts, table_offsets = list[str](), [], []
    with show_progress(None) as advance:
        for mapper in mappers:
            table_offsets.append(len(ids))
            for shard_ids, part in mapper.map_rows(sketch_lexically):
                advance(len(shard_ids))
                ids += shard_ids
                parts.append(memoryview(part))
    table, _ = LexicalTable.deserialize(parts)
    parts.clear()
    # Even equal rows can differ lexically, so a higher threshold does not narrow the selection.
    is_selected = select_candidate_rows(table, table_offsets[-1], min(threshold, DEFAULT_THRESHOLD))
    return _Selection(ids, np.split(is_selected, table_offsets[1:]))


def _sketch_tables(
    mappers: Sequence[TableMapper],
    paths: Sequence[Path],
    selection: _Selection | None,
    statement_file: IO[bytes],
) -> tuple[RowTable, _Selection]:
    """Parse the rows of `selection`, by default all, and write their statements to the file."""
    ids, masks, parts = list[str](), [], []
    for index, (mapper, path) in enumerate(zip(mappers, paths, strict=True)):
        mask = selection.masks[index] if selection else None
        row_count = read_count = 0
        with show_progress(None) as advance, SkipLogger() as skip_logger:
            for sketched in mapper.map_rows(sketch_rows, mask):
                advance(len(sketched.ids))
                row_count += len(sketched.ids)
                read_count += sketched.read_count
                ids += sketched.ids
                parts.append(memoryview(sketched.table))
                statement_file.write(sketched.statements)
                for name, reason in sketched.notices:
                    skip_logger.record(name, reason)
        masks.append(np.ones(row_count, bool) if mask is None else mask)
        if not read_count and masks[-1].all():
            raise AstvecError(f"found no code in {path}")
    selection = selection or _Selection(ids, masks)
    if ids != list(compress(selection.ids, np.concatenate(masks))):
        raise AstvecError(f"{' or '.join(map(str, paths))} changed while it was being read")
    return RowTable.deserialize(parts)[0], selection


def _iterate_output_rows(
    ids: list[str], masks: list[Mask], table: RowTable, matches: Matches, counts: Counter[str]
) -> Iterator[tuple[Any, ...]]:
    """Yield the values of `COLUMNS`. `table` and `matches` hold only the rows in `masks`."""
    parsed_rows = np.flatnonzero(np.concatenate(masks))
    originals, indices = np.full((2, len(ids)), -1)
    originals[parsed_rows] = np.where(matches.original < 0, -1, parsed_rows[matches.original])
    indices[parsed_rows] = np.arange(len(table))
    reference_count = len(ids) - len(masks[-1])
    clusters = _label_clusters(originals, reference_count).tolist()
    for row, cluster in enumerate(clusters, reference_count):
        index, original = indices.item(row), originals.item(row)
        if original < 0:
            counts["kept" if index < 0 or table.is_read[index] else "unread"] += 1
            yield ids[row], True, cluster, None, None, None
            continue
        kind, score = CloneType.NEAR_MISS, round(matches.score.item(index), 3)
        if score == 1:
            is_exact = table.exact_hash[index] == table.exact_hash[indices[original]]
            kind = CloneType.EXACT if is_exact else CloneType.RENAMED
        counts[kind.value] += 1
        yield ids[row], False, cluster, ids[original], kind.value, score


def _label_clusters(original: Indices, reference_count: int) -> Indices:
    """Return for each table row the first table row that has the same original."""
    roots = np.where(original < 0, np.arange(len(original)), original)
    _, first, inverse = np.unique(roots[reference_count:], return_index=True, return_inverse=True)
    return first[inverse]
