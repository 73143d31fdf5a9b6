"""The content of files that git stores through a filter, such as Git LFS or git-crypt.

No filter is run. The content comes from the work tree, or from the local store of Git LFS.
"""

import hashlib
import os
import re
from contextlib import suppress

from astvec.errors import SourceError
from astvec.sources.git import Repository
from astvec.sources.source_file import read_bytes

FILTERED_MESSAGE = "git stores it through a filter, so its versions cannot be compared"

_LFS_POINTER = re.compile(rb"version https://git-lfs\S+\n(?:.*\n)*?oid sha256:([0-9a-f]{64})\n")
_LINE_FROM_FIRST_WORD = re.compile(rb"[A-Za-z][^\r\n]*")


def decode_filtered_blob(
    repository: Repository, path: str, stored: bytes, checkout_path: str | None
) -> bytes | None:
    """Return the content that git stores for `path` as `stored`, or None if it is unavailable.

    `checkout_path` is the git path of an unmodified checkout of the same blob, if there is one.
    """
    if pointer := _LFS_POINTER.match(stored):
        return _read_lfs_object(repository, path, pointer[1].decode())
    if checkout_path:
        return _read_optional_file(repository.root, checkout_path)
    # A filter that strips or reformats code leaves lines intact, and one that encrypts it does not.
    current = _read_optional_file(repository.root, path)
    stored_lines = set(_LINE_FROM_FIRST_WORD.findall(stored))
    if current and stored_lines and stored_lines.isdisjoint(_LINE_FROM_FIRST_WORD.findall(current)):
        return None
    return stored


def _read_lfs_object(repository: Repository, path: str, digest: str) -> bytes | None:
    current = _read_optional_file(repository.root, path)
    if current is not None and hashlib.sha256(current).hexdigest() == digest:
        return current
    return _read_optional_file(
        repository.common_directory, "lfs", "objects", digest[:2], digest[2:4], digest
    )


def _read_optional_file(*path_parts: str) -> bytes | None:
    with suppress(SourceError):
        return read_bytes(os.path.join(*path_parts))
    return None
