"""Results that a scan reuses from the previous scan of the same project.

A result is stored under a hash of all its inputs: the path and the content of each file, and
positions within those files. So a memo can change how long a scan takes, but not what it finds.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
from xxhash import xxh3_64_intdigest

from astvec.index.cache import Cache
from astvec.index.tables import Index
from astvec.utils.arrays import Digests, Indices, Spans
from astvec.utils.hashing import mix_bits

type MemoTables = dict[str, dict[int, Any]]  # results that MessagePack can hold, by name and key

# Writing all results again takes about as long as computing this share of them.
_MAX_MISS_RATIO = 0.05


class Memo:
    """The results of a previous scan, and those that the scan of `index` has used so far."""

    def __init__(self, index: Index, previous: MemoTables) -> None:
        self._index = index
        self.previous: MemoTables = defaultdict(dict, previous)
        self.current: MemoTables = defaultdict(dict)

    @cached_property
    def file_keys(self) -> Digests:
        """A hash of each file's path and content."""
        keys = [
            xxh3_64_intdigest(file.entry.path.encode(errors="surrogatepass"), file.content_hash)
            for file in self._index.files
        ]
        return np.array(keys, np.uint64)

    def hash_spans(self, tokens: Spans) -> Digests:
        """Return a key for each span of `tokens`, which changes only with the span's own file."""
        file_indices = self._index.find_files(tokens.start)
        starts = tokens.start - self._index.token_offsets[file_indices]
        return combine_keys(self.file_keys[file_indices], starts, tokens.lengths)

    def get_results[Result](
        self, name: str, keys: Digests, compute: Callable[[Indices], Iterable[Result]]
    ) -> list[Result]:
        """Return the result for each of `keys`. `compute` gets the positions of the unknown ones.

        A result must not be None.
        """
        previous, current = self.previous[name], self.current[name]
        key_list = keys.tolist()
        results: list[Any] = [
            previous[key] if key in previous else current.get(key) for key in key_list
        ]
        if missing := [position for position, result in enumerate(results) if result is None]:
            for position, result in zip(missing, compute(np.array(missing)), strict=True):
                results[position] = result
        current.update(zip(key_list, results, strict=True))
        return results

    def add_results(self, tables: MemoTables) -> None:
        """Add the `current` results of a copy of this memo in a worker process."""
        for name, results in tables.items():
            self.current[name].update(results)

    def save(self, cache: Cache, key: bytes) -> None:
        """Store the `current` results under `key`, unless `previous` has nearly all of them."""
        if any(
            len(results.keys() - self.previous[name].keys()) > _MAX_MISS_RATIO * len(results)
            for name, results in self.current.items()
        ):
            cache.put(key, msgspec.msgpack.encode(self.current))


def load_memo_tables(cache: Cache, key: bytes) -> MemoTables:
    """Return the results that `Memo.save` stored under `key`, if any."""
    record = cache.get(key)
    tables: MemoTables = msgspec.msgpack.decode(record) if record else {}
    return tables


def combine_keys(keys: Digests, *columns: np.ndarray) -> Digests:
    """Return a hash of each of `keys` together with its integer in each of `columns`."""
    for column in columns:
        keys = mix_bits(mix_bits(keys) + column.astype(np.uint64))
    return keys
