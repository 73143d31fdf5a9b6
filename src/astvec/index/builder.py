"""Building an index: cached files are loaded, and the others are parsed in worker processes."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import batched

import numpy as np

from astvec.index.cache import Cache, compute_cache_key, open_cache
from astvec.index.embeddings import FragmentEncoder
from astvec.index.record_loading import ComputedRecords, compute_content_key, load_records
from astvec.index.records import (
    assemble_index,
    create_empty_record,
    encode_pending,
    read_records,
)
from astvec.index.subset import IndexSubset
from astvec.index.tables import Index
from astvec.inference.encoding import GPU_SHARDS
from astvec.parallel.pool import map_shards
from astvec.sources.source_file import SourceEntry

_GPU_SHARD_COUNT = GPU_SHARDS // 3  # `load_records` makes shards of up to three times the size


class Indexer:
    """Builds indexes through the user's cache. A server's subclass answers from memory."""

    def __init__(self, cached: bool, jobs: int | None) -> None:
        self.cached, self.jobs = cached, jobs

    def build(self, entries: Sequence[SourceEntry], encoder: FragmentEncoder | None) -> Index:
        """Return the index of `entries`, with embeddings if there is an `encoder`."""
        with open_cache(self.cached) as cache:
            return build_index(entries, cache, encoder, self.jobs)

    def build_subset(
        self, entries: Sequence[SourceEntry], encoder: FragmentEncoder | None
    ) -> IndexSubset:
        """Return `entries` within an index that may have more files and more embeddings."""
        return IndexSubset(self.build(entries, encoder), np.arange(len(entries)))


def build_index(
    entries: Sequence[SourceEntry],
    cache: Cache,
    encoder: FragmentEncoder | None = None,
    jobs: int | None = None,
) -> Index:
    """Return the index of `entries`, and store the records of new files in `cache`."""
    entry_keys, records = load_records(
        entries,
        cache,
        partial(_compute_record_keys, encoder=encoder),
        partial(_compute_records, encoder=encoder, jobs=jobs),
        lambda entry: create_empty_record(entry.skip_reason),
    )
    return assemble_index(
        entries,
        [records[keys[0]] for keys in entry_keys],
        [records[keys[1]] if len(keys) > 1 else b"" for keys in entry_keys],
        encoder,
    )


def _compute_record_keys(entry: SourceEntry, encoder: FragmentEncoder | None) -> list[bytes]:
    """Return the key of a file's tables, which all commands share, and that of any embeddings."""
    key = compute_content_key(entry)
    if encoder and not entry.skip_reason and encoder.encodes_file(entry.is_test):
        return [key, compute_cache_key(key, encoder.cache_key.encode())]
    return [key]


def _compute_records(
    shards: Iterator[list[SourceEntry]], encoder: FragmentEncoder | None, jobs: int | None
) -> ComputedRecords:
    """Yield each entry with its records. With a GPU, workers parse and this process encodes."""
    results = map_shards(partial(read_records, encoder=encoder), shards, jobs)
    batch_size = _GPU_SHARD_COUNT if encoder and encoder.device != "cpu" else 1
    for batch in batched(results, batch_size, strict=False):
        if encoder:
            encode_pending([records for _, records in batch], encoder)
        for shard, records in batch:
            entry_records = zip(records.tables, records.embeddings, strict=True)
            yield from zip(shard, entry_records, strict=True)
