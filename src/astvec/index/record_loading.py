"""Loading per-file records: cached ones are read, and the others are computed and stored."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from xxhash import xxh3_128_digest

from astvec.index.cache import Cache, compute_cache_key
from astvec.parallel.progress import show_progress
from astvec.sources.file_types import get_suffix
from astvec.sources.source_file import SourceEntry, preload_entry, split_into_shards

type RecordsByKey = dict[bytes, bytes]
# Each entry, with one record per cache key of it. Further records are discarded.
type ComputedRecords = Iterable[tuple[SourceEntry, Sequence[bytes]]]

# In bytes. Larger shards amortize the array operations, and the maximum bounds a worker's memory.
_MIN_SHARD_SIZE, _MAX_SHARD_SIZE = 256 << 10, 768 << 10
_SHARDS_PER_CORE = 3


def load_records(
    entries: Sequence[SourceEntry],
    cache: Cache,
    compute_keys: Callable[[SourceEntry], list[bytes]],
    compute_records: Callable[[Iterator[list[SourceEntry]]], ComputedRecords],
    create_skipped_record: Callable[[SourceEntry], bytes],
    previous_records: Mapping[bytes, bytes] = frozendict(),
) -> tuple[list[list[bytes]], RecordsByKey]:
    """Return the cache keys of each entry, and the record of each key.

    `compute_records` gets the shards of the entries that lack a record in `previous_records` and in
    `cache`. Of several entries with equal keys, it gets the first. A skipped entry has one key.
    """
    entry_keys: list[list[bytes]] = []
    records: RecordsByKey = {}

    def iterate_uncached() -> Iterator[SourceEntry]:
        # The workers get the bytes that were hashed, so a concurrent edit cannot poison the cache.
        for entry in map(preload_entry, entries):
            entry_keys.append(keys := compute_keys(entry))
            if entry.skip_reason:
                records[keys[0]] = create_skipped_record(entry)
            cached = {
                key: previous_records.get(key) or cache.get(key)
                for key in keys
                if key not in records
            }
            records.update({key: record or b"" for key, record in cached.items()})
            if None in cached.values():
                yield entry._replace(id=str(len(entry_keys) - 1))

    shards = _split_into_tapered_shards(iterate_uncached(), sum(entry.size for entry in entries))
    with show_progress(len(entries)) as advance:
        for entry, new_records in compute_records(shards):
            advance(1)
            for key, record in zip(entry_keys[int(entry.id or 0)], new_records, strict=False):
                records[key] = record
                if not entry.skip_reason:  # a worker's crash may not happen again
                    cache.put(key, record)
    return entry_keys, records


def _split_into_tapered_shards(
    entries: Iterator[SourceEntry], max_byte_count: int
) -> Iterator[list[SourceEntry]]:
    """Yield shards that are small at both ends, so that all workers start and finish together.

    `max_byte_count` is an upper bound on the total size of `entries`.
    """
    shard_count = _SHARDS_PER_CORE * (os.process_cpu_count() or 1)
    size, byte_count = _MIN_SHARD_SIZE, 0
    while shard := next(split_into_shards(entries, size), None):
        yield shard
        byte_count += sum(entry.size for entry in shard)
        size = min(byte_count, max_byte_count - byte_count) // shard_count
        size = min(max(size, _MIN_SHARD_SIZE), _MAX_SHARD_SIZE)


def compute_content_key(entry: SourceEntry) -> bytes:
    """Return a key of all that determines how a preloaded file parses, or else its skip reason."""
    if entry.data is None or entry.skip_reason:
        return entry.skip_reason.encode(errors="replace")
    settings = f"{get_suffix(entry.path)} {entry.language} {entry.classify_content}"
    return compute_cache_key(settings.encode(errors="replace"), xxh3_128_digest(entry.data))
