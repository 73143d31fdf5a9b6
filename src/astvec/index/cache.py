"""A content-addressed LRU cache in the user's cache directory.

SQLite makes it safe under concurrent and killed runs. Every value has a checksum, and any error
disables the cache, so it can cost time but never change a result.
"""

import os
import sqlite3
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path

import tree_sitter
from xxhash import xxh3_64_digest, xxh3_128, xxh3_128_digest
lazy from platformdirs import user_cache_path

from astvec.utils.messages import logger

MAX_BYTES = 2 << 30
_SIZE_RATIO_AFTER_EVICTION = 0.8  # leaves room, so that not every run has to evict
_MAX_PENDING_BYTES = 16 << 20  # of new values that are buffered before a transaction
_ROW_OVERHEAD_BYTES = 100
_CHECKSUM_BYTES = 8
_PARSING_LIBRARIES = ("tree_sitter", "chardet", "pystemmer")
_LOCK_TIMEOUT_SECONDS = 5
_SCHEMA = """
    PRAGMA page_size = 32768;
    CREATE TABLE IF NOT EXISTS results (key BLOB PRIMARY KEY, value BLOB);
    CREATE TABLE IF NOT EXISTS uses (key BLOB PRIMARY KEY, hour INT, size INT) WITHOUT ROWID;
"""
_SELECT_VALUE = "SELECT value, hour FROM results JOIN uses USING (key) WHERE key = ?"
_SELECT_EVICTED_KEYS = """
    SELECT key FROM (SELECT key, sum(size) OVER (ORDER BY hour DESC, key) AS kept FROM uses)
    WHERE kept > ?
"""


def get_cache_directory() -> Path:
    """Return `$ASTVEC_CACHE`, or else the platform's cache directory for astvec."""
    return Path(os.environ.get("ASTVEC_CACHE") or user_cache_path("astvec", appauthor=False))


def compute_cache_key(*parts: bytes) -> bytes:
    """Return the key of a result that depends on `parts`, the grammars and astvec's source."""
    return xxh3_128_digest(b"\0".join([_hash_installation(), *parts]))


@cache
def _hash_installation() -> bytes:
    """Hash astvec's source and the versions of the libraries that decode and parse files."""
    installed = os.listdir(Path(tree_sitter.__file__).parent.parent)
    versions = [name for name in sorted(installed) if name.startswith(_PARSING_LIBRARIES)]
    digest = xxh3_128(" ".join([sys.byteorder, *versions]).encode())
    for directory, subdirectories, names in os.walk(Path(__file__).parent.parent):
        subdirectories[:] = sorted(set(subdirectories) - {"__pycache__"})
        for name in sorted(names):
            if name.endswith(".py"):
                with open(os.path.join(directory, name), "rb", buffering=0) as file:
                    digest.update(file.read())
    return digest.digest()


class Cache:
    """A key-value store in `directory`. With no directory it stores nothing."""

    def __init__(self, directory: Path | None, max_bytes: int = MAX_BYTES) -> None:
        self._database: sqlite3.Connection | None = None
        self._max_bytes = max_bytes
        self._hour = int(time.time() // 3600)  # coarse, so that a repeated run writes nothing
        self._pending_uses: list[tuple[int, bytes, int]] = []
        self._pending_values: list[tuple[bytes, bytes]] = []
        self._pending_bytes = 0
        if directory:
            self._path = directory / "results-1.sqlite"
            with self._disable_on_error():
                directory.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._database = sqlite3.connect(self._path, timeout=_LOCK_TIMEOUT_SECONDS)
                self._database.executescript(_SCHEMA)

    def get(self, key: bytes) -> bytes | None:
        """Return the value of `key`, or None if it is missing or corrupt."""
        if self._database:
            with self._disable_on_error():
                for stored, hour in self._database.execute(_SELECT_VALUE, (key,)).fetchall():
                    if isinstance(stored, bytes) and stored[-_CHECKSUM_BYTES:] == _compute_checksum(
                        key, memoryview(stored)[:-_CHECKSUM_BYTES]
                    ):
                        if hour != self._hour:
                            self._pending_uses.append((self._hour, key, len(stored)))
                        return stored[:-_CHECKSUM_BYTES]
        return None

    def put(self, key: bytes, value: bytes) -> None:
        """Store `value`. It is written with the next batch, or on `close`."""
        if self._database:
            self._pending_values.append((key, value + _compute_checksum(key, value)))
            self._pending_uses.append((self._hour, key, len(value) + _ROW_OVERHEAD_BYTES))
            self._pending_bytes += len(value)
            if self._pending_bytes > _MAX_PENDING_BYTES:
                self._flush()

    def close(self) -> None:
        """Write the pending values and close the database."""
        self._flush()
        if self._database:
            self._database.close()

    def _flush(self) -> None:
        """Write what is pending in one transaction, and evict the least recently used values."""
        if self._database and self._pending_uses:
            with self._disable_on_error(), self._database as database:
                database.executemany("REPLACE INTO results VALUES (?, ?)", self._pending_values)
                database.executemany(
                    "REPLACE INTO uses (hour, key, size) VALUES (?, ?, ?)", self._pending_uses
                )
                if database.execute("SELECT total(size) FROM uses").fetchone()[0] > self._max_bytes:
                    kept_bytes = self._max_bytes * _SIZE_RATIO_AFTER_EVICTION
                    evicted = database.execute(_SELECT_EVICTED_KEYS, (kept_bytes,)).fetchall()
                    for table in ("results", "uses"):
                        database.executemany(f"DELETE FROM {table} WHERE key = ?", evicted)
        self._pending_uses, self._pending_values, self._pending_bytes = [], [], 0

    @contextmanager
    def _disable_on_error(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            _warn_once(f"continuing without the cache at {self._path}: {error}")
            if self._database:
                self._database.close()
                self._database = None
            if type(error) is sqlite3.DatabaseError:  # corrupt, so the next run creates a new one
                with suppress(OSError):
                    self._path.unlink()


@cache
def _warn_once(message: str) -> None:
    """Log `message` unless it was logged before. A command may open the cache several times."""
    logger.warning(message)


def open_cache(enabled: bool) -> closing[Cache]:
    """Return a context manager for the user's cache, or for an empty one if not `enabled`."""
    return closing(Cache(get_cache_directory() if enabled else None))


def _compute_checksum(key: bytes, value: bytes | memoryview) -> bytes:
    return xxh3_64_digest(value, seed=int.from_bytes(key[:8]))
