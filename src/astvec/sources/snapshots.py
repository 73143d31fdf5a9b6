"""Files as git stores them: in the index or in a commit."""

import os
from collections.abc import Sequence
from functools import partial

from astvec.errors import AstvecError
from astvec.languages.registry import LANGUAGES
from astvec.sources.config import ScanConfig
from astvec.sources.discovery import SPARSE_MESSAGE, find_listed_sources, to_display_path
from astvec.sources.file_types import parse_shebang_language
from astvec.sources.git import Blobs, Repository, find_repository, matches_blob
from astvec.sources.git_filters import FILTERED_MESSAGE, decode_filtered_blob
from astvec.sources.selection import SelectedFile, select_files
from astvec.sources.source_file import check_size, preload_entry

_MISSING_SPARSE_MESSAGE = f"{SPARSE_MESSAGE}, and this partial clone lacks it"


def find_common_repository(paths: Sequence[str]) -> Repository:
    """Return the one repository that contains all `paths`, or raise `AstvecError`."""
    if missing := [path for path in paths if not os.path.exists(path)]:
        raise AstvecError(f"{missing[0]}: no such file or directory")
    directories = {path if os.path.isdir(path) else os.path.dirname(path) or "." for path in paths}
    repository, *others = set(map(find_repository, sorted(directories)))
    if others:
        raise AstvecError("the paths lie in different repositories; give those of one at a time")
    return repository


def list_staged_blobs(repository: Repository) -> Blobs:
    """Return the staged blobs by disk path, or raise `AstvecError` if there is a merge conflict."""
    git_index = repository.read_index()
    if git_index.conflicts:
        raise AstvecError(f"{git_index.conflicts[0]} has a merge conflict; resolve it first")
    return repository.speller.key_by_disk_path(git_index.blobs)


def read_git_files(
    repository: Repository,
    blobs: Blobs,
    paths: Sequence[str],
    config: ScanConfig,
    exclude: Sequence[str],
    language: str | None,
) -> dict[str, SelectedFile]:
    """Return the `blobs` that a scan of `paths` would select, with their content, by git path.

    The paths of `blobs` must be spelled as on disk.
    """
    if not blobs:
        return {}
    find = partial(
        find_listed_sources,
        repository=repository,
        listed=blobs,
        script_languages=_detect_script_languages(repository, blobs),
        language=language,
    )
    files = key_by_git_path(repository, select_files([paths], config, exclude, language, find=find))
    missing_blobs = {}
    for path, file in files.items():
        if not file.entry.skip_reason:  # the work tree's file is usually equal, and faster to read
            entry = preload_entry(file.entry)
            if entry.data is not None and matches_blob(blobs[path], entry.data):
                files[path] = file._replace(entry=entry)
            else:
                missing_blobs[path] = blobs[path]
    for path, content in _read_contents(repository, missing_blobs).items():
        entry = files[path].entry
        if isinstance(content, bytes):
            entry = entry._replace(data=content, size=len(content))
        else:
            entry = entry._replace(skip_reason=content, size=0)
        files[path] = files[path]._replace(entry=entry)
    return files


def detect_script_language(path: str, content: bytes) -> str | None:
    """Return the supported language in the `#!` line of `content`, if `path` has no suffix."""
    if "." in path.rpartition("/")[2]:
        return None
    language = parse_shebang_language(content.decode("utf-8-sig", "replace"))
    return language if language in LANGUAGES else None


def _detect_script_languages(repository: Repository, blobs: Blobs) -> dict[str, str]:
    """Return the language of each script without a suffix that the work tree does not have."""
    candidates = {
        path: blob
        for path, blob in blobs.items()
        if "." not in path.rpartition("/")[2]
        and not os.path.lexists(os.path.join(repository.root, path))
    }
    try:
        contents = _read_contents(repository, candidates)
    except AstvecError:  # a partial clone lacks them, and most are no source code
        return {}
    return {
        path: language
        for path, content in contents.items()
        if isinstance(content, bytes) and (language := detect_script_language(path, content))
    }


def _read_contents(repository: Repository, blobs: Blobs) -> dict[str, bytes | str]:
    """Return the content of each of `blobs` by path, or the reason to skip it."""
    try:
        return _read_stored_contents(repository, blobs)
    except AstvecError:
        # A sparse checkout of a partial clone never downloads the files that it leaves out.
        absent = repository.read_index().absent
        required = {path: blob for path, blob in blobs.items() if absent.get(path) != blob}
        return dict.fromkeys(blobs, _MISSING_SPARSE_MESSAGE) | _read_stored_contents(
            repository, required
        )


def _read_stored_contents(repository: Repository, blobs: Blobs) -> dict[str, bytes | str]:
    sizes = repository.read_blob_sizes(blobs.values())
    skip_reasons = {path: check_size(path, sizes.get(blob, 0)) for path, blob in blobs.items()}
    readable = {path: blob for path, blob in blobs.items() if not skip_reasons[path]}
    stored = repository.read_blobs(readable.values())
    contents: dict[str, bytes | str] = {
        path: skip_reasons[path] or stored[blob] for path, blob in blobs.items()
    }
    if filtered_paths := repository.find_filtered_paths(readable):
        checkout_paths = repository.find_unmodified_files()
        for path in filtered_paths:
            blob = blobs[path]
            data = decode_filtered_blob(repository, path, stored[blob], checkout_paths.get(blob))
            contents[path] = FILTERED_MESSAGE if data is None else data
    return contents


def key_by_git_path(repository: Repository, files: list[SelectedFile]) -> dict[str, SelectedFile]:
    """Return `files` by their paths relative to the repository's root."""
    roots = {root: repository.to_git_path(root) for root in {file.root for file in files}}
    parts = ((roots[file.root], file.relative_path) for file in files)
    paths = (
        "/".join(part for part in file_parts if part not in ("", os.curdir)) for file_parts in parts
    )
    # Under a root above the working directory, a path would lead out of it and back in.
    return {
        path: file._replace(entry=file.entry._replace(path=to_display_path(file.entry.path)))
        if file.root.startswith(os.pardir)
        else file
        for path, file in zip(paths, files, strict=True)
    }
