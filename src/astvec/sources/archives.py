"""Reading zip and tar archives in memory. An archive counts as a directory of the same name."""

import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, NamedTuple

from astvec.errors import AstvecError, SourceError
from astvec.sources.discovery import create_file_entry, is_ignored_name
from astvec.sources.file_types import detect_inner_language
from astvec.sources.skipping import SkipReason
from astvec.sources.source_file import SourceEntry, check_size

MAX_DEPTH = 3  # of nested archives
MAX_MEMBERS = 200_000  # per archive
MAX_INNER_BYTES = 256 << 20  # unpacked, per archive that was not given as a path
MAX_BYTES = 2 << 30  # unpacked, of all archives

_TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_UNSUPPORTED_SUFFIXES = (".rar", ".7z")
_CORRUPTION_ERRORS = (
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError),
    *(EOFError, OSError, ValueError, NotImplementedError),
)


class _Member(NamedTuple):
    name: str
    size: int
    read: Callable[[], bytes]
    skip_reason: str = ""
    is_unpacked_anyway: bool = False  # a tar member is decompressed even to be skipped


def is_archive(path: str) -> bool:
    """Return whether `path` has the suffix of an archive."""
    return path.lower().endswith((".zip", *_TAR_SUFFIXES, *_UNSUPPORTED_SUFFIXES))


class ArchiveReader:
    """Reads archives within the size limits. `language` is that of files whose names give none."""

    def __init__(self, language: str | None) -> None:
        self._language, self._unpacked_bytes = language, 0

    def read_entries(self, path: str, is_named: bool) -> list[SourceEntry]:
        """Return the files of an archive on disk.

        One that the user named may hold a whole class, and so has no limit of its own.
        """
        limit = None if is_named else self._unpacked_bytes + MAX_INNER_BYTES
        try:
            with open(path, "rb") as file:
                return self._read_archive(path, file, 1, limit)
        except OSError as error:
            return [SourceEntry(path, skip_reason=f"cannot be read: {error.strerror}")]

    def _read_archive(
        self, path: str, file: IO[bytes], depth: int, limit: int | None
    ) -> list[SourceEntry]:
        """Return the entries up to the first error, and then the archive itself with the reason."""
        entries: list[SourceEntry] = []
        try:
            if path.lower().endswith(_UNSUPPORTED_SUFFIXES):
                raise SourceError("an archive of a kind that astvec does not open; unpack it")
            if depth > MAX_DEPTH:
                raise SourceError(f"more than the limit of {MAX_DEPTH} archives deep")
            members = (
                _iterate_tar_members(file)
                if path.lower().endswith(_TAR_SUFFIXES)
                else _iterate_zip_members(file)
            )
            for count, member in enumerate(members, 1):
                if count > MAX_MEMBERS:
                    raise SourceError(f"more than the limit of {MAX_MEMBERS:,} files in it")
                entries += self._read_member(path, member, depth, limit)
        except SourceError as error:
            entries.append(SourceEntry(path, skip_reason=str(error)))
        except AstvecError:
            raise
        except _CORRUPTION_ERRORS:
            entries.append(SourceEntry(path, skip_reason="a damaged archive"))
        return entries or [SourceEntry(path, skip_reason=SkipReason.NOT_SOURCE)]

    def _read_member(
        self, path: str, member: _Member, depth: int, limit: int | None
    ) -> list[SourceEntry]:
        parts = [part for part in member.name.replace("\\", "/").split("/") if part.strip(".")]
        if member.is_unpacked_anyway:
            self._count_unpacked_bytes(member.size, limit)
        if not parts or any(map(is_ignored_name, parts)):
            return []
        path = "/".join([path, *parts])
        language = detect_inner_language(path) or self._language
        entry = SourceEntry(path) if is_archive(path) else create_file_entry(path, language)
        if entry is None:
            return [SourceEntry(path, skip_reason=SkipReason.NOT_SOURCE)]
        size_error = "" if is_archive(path) else check_size(path, member.size)
        if is_archive(path) and member.size > MAX_INNER_BYTES:
            size_error = f"larger than the limit of {MAX_INNER_BYTES >> 20} MB"
        if skip_reason := entry.skip_reason or member.skip_reason or size_error:
            return [entry._replace(skip_reason=skip_reason)]
        if not member.is_unpacked_anyway:
            self._count_unpacked_bytes(member.size, limit)
        try:
            data = member.read()
        except _CORRUPTION_ERRORS:
            return [entry._replace(skip_reason="damaged in its archive")]
        if is_archive(path):
            inner_limit = limit or self._unpacked_bytes + MAX_INNER_BYTES
            return self._read_archive(path, io.BytesIO(data), depth + 1, inner_limit)
        return [entry._replace(data=data, size=len(data))]

    def _count_unpacked_bytes(self, size: int, limit: int | None) -> None:
        if limit is not None and self._unpacked_bytes + size > limit:
            raise SourceError(f"unpacks to more than the limit of {MAX_INNER_BYTES >> 20} MB")
        self._unpacked_bytes += size
        if self._unpacked_bytes > MAX_BYTES:
            raise AstvecError(f"the archives unpack to more than the limit of {MAX_BYTES >> 30} GB")


def _iterate_zip_members(file: IO[bytes]) -> Iterator[_Member]:
    def read_member(info: zipfile.ZipInfo) -> bytes:
        with archive.open(info) as member:
            return member.read(info.file_size)  # bounded, since the header may be wrong

    archive = zipfile.ZipFile(file)
    for info in archive.infolist():
        skip_reason = (
            SkipReason.NOT_SOURCE if info.is_dir() else "encrypted" if info.flag_bits & 1 else ""
        )
        # Python puts no bound on what the rarer methods unpack to.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            skip_reason = "packed by a rare method; unpack it"
        yield _Member(info.filename, info.file_size, partial(read_member, info), skip_reason)


def _iterate_tar_members(file: IO[bytes]) -> Iterator[_Member]:
    def read_member(info: tarfile.TarInfo) -> bytes:
        member = archive.extractfile(info)
        return member.read() if member else b""

    with tarfile.open(fileobj=file) as archive:
        for info in archive:
            skip_reason = "" if info.isfile() else SkipReason.NOT_SOURCE
            yield _Member(info.name, info.size, partial(read_member, info), skip_reason, True)
