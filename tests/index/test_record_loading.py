"""Loading records through the cache, in shards."""

import os
from contextlib import closing

from astvec.index.cache import Cache
from astvec.index.record_loading import compute_content_key, load_records
from astvec.sources.source_file import SourceEntry


def create_entry(data):
    return SourceEntry("a.py", size=len(data), data=data)


def load_upper_case(entries, cache):
    """Return each entry's record, which is its content in upper case, and the computed shards."""
    computed_shards = []

    def compute_records(shards):
        for shard in shards:
            computed_shards.append([entry.data for entry in shard])
            yield from ((entry, [entry.data.upper()]) for entry in shard)

    entry_keys, records = load_records(
        entries,
        cache,
        lambda entry: [compute_content_key(entry)],
        compute_records,
        lambda entry: entry.skip_reason.encode(),
    )
    return [records[key] for (key,) in entry_keys], computed_shards


def test_each_content_is_computed_once_and_then_read_from_the_cache(tmp_path):
    skipped = SourceEntry("b.py", skip_reason="generated")
    entries = [create_entry(b"x"), skipped, create_entry(b"y"), create_entry(b"x")]
    expected = [b"X", b"generated", b"Y", b"X"]
    with closing(Cache(tmp_path)) as cache:
        assert load_upper_case(entries, cache) == (expected, [[b"x", b"y"]])
    with closing(Cache(tmp_path)) as cache:
        entries.append(create_entry(b"z"))
        assert load_upper_case(entries, cache) == ([*expected, b"Z"], [[b"z"]])


def test_shards_are_larger_in_the_middle_of_a_large_project(monkeypatch):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 2)
    contents = [b"%65536d" % index for index in range(200)]
    _, shards = load_upper_case(list(map(create_entry, contents)), Cache(None))
    assert [*shard for shard in shards] == contents
    file_counts = list(map(len, shards))
    assert (file_counts[0], max(file_counts), file_counts[-2]) == (4, 12, 4)
