"""Entries for source files and table rows, and loading their text."""

import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from astvec.errors import SourceError
from astvec.features.programs import Programs, ProgramUnit, extract_programs
from astvec.features.statements import PreprocessingConfig
from astvec.languages.registry import detect_language
from astvec.sources.classification import classify_text
from astvec.sources.containers import (
    COMPONENT_SUFFIXES,
    NOTEBOOK_SUFFIX,
    extract_component_scripts,
    extract_notebook_code,
)
from astvec.sources.file_types import get_suffix
from astvec.syntax.batch import Source
from astvec.syntax.parser import MAX_SOURCE_BYTES, TOO_LARGE_MESSAGE
lazy from astvec.sources.decoding import decode_text

MAX_NOTEBOOK_BYTES = 128 << 20  # most of a notebook is its outputs; its code has the usual limit


class SourceEntry(NamedTuple):
    """A file or a table row that has been found, and may not have been read yet."""

    path: str
    language: str | None = None  # used if the file's suffix names none
    size: int = 0
    code: str | None = None  # set for a table row
    id: str | None = None
    skip_reason: str = ""  # empty unless it must not be read
    data: bytes | None = None  # a file's content, once it has been read
    classify_content: bool = False  # whether to skip it if its text is generated or vendored
    is_test: bool = False

    @property
    def display_name(self) -> str:
        """The path, and for a row its id."""
        return self.path if self.code is None else f"{self.path}, id {self.id}"


def check_size(path: str, size: int) -> str:
    """Return the skip reason of a file of `size` bytes, or "" if it is within the limit."""
    if get_suffix(path) != NOTEBOOK_SUFFIX:
        return TOO_LARGE_MESSAGE if size > MAX_SOURCE_BYTES else ""
    is_too_large = size > MAX_NOTEBOOK_BYTES
    return f"larger than the limit of {MAX_NOTEBOOK_BYTES >> 20} MB" if is_too_large else ""


def read_bytes(path: str) -> bytes:
    """Return the content of a regular file, or raise `SourceError`."""
    try:
        status = os.stat(path)
        if stat.S_ISDIR(status.st_mode):
            os.scandir(path).close()
        if not stat.S_ISREG(status.st_mode):
            raise SourceError("not a regular file")
        if skip_reason := check_size(path, status.st_size):
            raise SourceError(skip_reason)
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise SourceError(f"cannot be read: {error.strerror}") from None


def preload_entry(entry: SourceEntry) -> SourceEntry:
    """Return a file's entry with its content, or with the reason why it cannot be read."""
    if entry.skip_reason or entry.code is not None or entry.data is not None:
        return entry
    try:
        data = read_bytes(entry.path)
    except SourceError as error:
        return entry._replace(skip_reason=str(error))
    return entry._replace(data=data, size=len(data))


def read_source(entry: SourceEntry) -> Source:
    """Return the decoded code of `entry`, or raise `SourceError`."""
    if entry.skip_reason:
        raise SourceError(entry.skip_reason)
    if entry.code is not None:
        return Source(entry.code, entry.language or "")
    text = decode_text(read_bytes(entry.path) if entry.data is None else entry.data)
    suffix = get_suffix(entry.path)
    if suffix == NOTEBOOK_SUFFIX:
        return extract_notebook_code(text)
    if suffix in COMPONENT_SUFFIXES:
        return extract_component_scripts(text, suffix)
    source = Source(text, detect_language(entry.path, text) or entry.language or "")
    if entry.classify_content and (reason := classify_text(source)):
        raise SourceError(reason)
    return source


def extract_entry_programs(
    entries: Sequence[SourceEntry],
    preprocessing: PreprocessingConfig,
    unit: ProgramUnit,
    with_sparse_features: bool = False,
) -> Programs:
    """Load and parse `entries`. The result's source indices refer to them."""
    return extract_programs(load_sources(entries), preprocessing, unit, with_sparse_features)


def load_sources(entries: Sequence[SourceEntry]) -> list[Source]:
    """Return a source per entry. One that cannot be loaded has a `skip_reason` and no text."""
    sources = []
    for entry in entries:
        try:
            sources.append(read_source(entry))
        except SourceError as error:
            sources.append(Source("", "", skip_reason=str(error)))
    return sources


def split_into_shards(
    entries: Iterable[SourceEntry], size: int = 256 << 10
) -> Iterator[list[SourceEntry]]:
    """Yield consecutive entries with about `size` bytes of source, as tasks for workers."""
    shard, byte_count = [], 0
    for entry in entries:
        shard.append(entry)
        byte_count += entry.size + 64
        if byte_count >= size:
            yield shard
            shard, byte_count = [], 0
    if shard:
        yield shard
