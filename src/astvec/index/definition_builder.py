"""Building a definition index: cached files are loaded, and the others are parsed in workers."""

from collections.abc import Iterator, Sequence
from functools import partial

from astvec.index.cache import compute_cache_key, open_cache
from astvec.index.definition_extraction import read_definition_records
from astvec.index.definition_tables import (
    DefinitionIndex,
    FileDefinitions,
    assemble_definition_index,
)
from astvec.index.record_loading import ComputedRecords, compute_content_key, load_records
from astvec.index.tables import IndexedFile
from astvec.network.serialization import SavedModel
from astvec.parallel.pool import map_shards
from astvec.sources.source_file import SourceEntry


class DefinitionIndexer:
    """Builds definition indexes. It keeps the last one's records, so that an update is cheap."""

    def __init__(self, model: SavedModel, cached: bool, jobs: int | None) -> None:
        self._model, self._cached, self._jobs = model, cached, jobs
        self._records: dict[bytes, bytes] = {}

    def build(self, entries: Sequence[SourceEntry]) -> DefinitionIndex:
        """Return the index of `entries`, and store the records of new files in the cache."""
        with open_cache(self._cached) as cache:
            entry_keys, self._records = load_records(
                entries,
                cache,
                self._compute_keys,
                self._compute_records,
                _create_skipped_record,
                previous_records=self._records,
            )
        records = [self._records[key] for (key,) in entry_keys]
        return assemble_definition_index(entries, records, self._model.encoder.architecture.words)

    def _compute_keys(self, entry: SourceEntry) -> list[bytes]:
        content_key = compute_content_key(entry)
        return [compute_cache_key(content_key, b"definitions", self._model.digest.encode())]

    def _compute_records(self, shards: Iterator[list[SourceEntry]]) -> ComputedRecords:
        read_shard = partial(read_definition_records, encoder=self._model.encoder)
        for shard, records in map_shards(read_shard, shards, self._jobs):
            yield from ((entry, [record]) for entry, record in zip(shard, records, strict=True))


def _create_skipped_record(entry: SourceEntry) -> bytes:
    return FileDefinitions().serialize(IndexedFile(entry, entry.skip_reason, "", []))
