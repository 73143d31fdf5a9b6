"""An indexer that keeps a project's index in memory, and parses only the files that changed."""

from collections import deque
from collections.abc import Sequence
from itertools import count
from typing import override

import numpy as np

from astvec.index.builder import Indexer, build_index
from astvec.index.cache import Cache
from astvec.index.embeddings import FragmentEncoder
from astvec.index.subset import IndexSubset, gather_files
from astvec.index.tables import Index
from astvec.sources.source_file import SourceEntry, preload_entry

# The capacity of the LRU cache of small indexes, such as those of a review's two revisions.
MAX_RECENT_INDEX_COUNT = 4
# Up to this many files bypass the disk cache, which would save little and fill with keystrokes.
MAX_SMALL_INDEX_FILE_COUNT = 8


class _CachedIndex:
    """An index whose files can be looked up by entry."""

    def __init__(self, index: Index) -> None:
        self.index = index
        self._file_indices = {file.entry.path: i for i, file in enumerate(index.files)}

    def find_file(self, entry: SourceEntry) -> int | None:
        """Return the index of the file with the path and the content of `entry`, if any."""
        file_index = self._file_indices.get(entry.path)
        if file_index is None:
            return None
        cached = self.index.files[file_index].entry
        # `is_test` depends on the root of a scan, and does not affect the file's tables.
        is_match = cached == entry or cached._replace(is_test=entry.is_test) == entry
        return file_index if is_match else None


class InMemoryIndexer(Indexer):
    """Assembles indexes from the project's index and from recently built ones.

    `encoder` must embed every fragment that the encoder of any later request embeds.
    """

    def __init__(self, encoder: FragmentEncoder, use_disk_cache: bool, jobs: int | None) -> None:
        super().__init__(use_disk_cache, jobs)
        self._project_encoder = encoder
        self._project = _CachedIndex(build_index([], Cache(None), encoder))
        self._recent: deque[_CachedIndex] = deque(maxlen=MAX_RECENT_INDEX_COUNT)

    @property
    def project_index(self) -> Index:
        """The index of all files of the project, with embeddings."""
        return self._project.index

    def update_project(self, entries: Sequence[SourceEntry]) -> None:
        """Make `entries` the files of the project."""
        self._project = _CachedIndex(self.build(entries, self._project_encoder))

    @override
    def build_subset(
        self, entries: Sequence[SourceEntry], encoder: FragmentEncoder | None
    ) -> IndexSubset:
        """Return a view of the project's index, if that has all `entries`."""
        file_indices = [self._project.find_file(preload_entry(entry)) for entry in entries]
        if None in file_indices:
            return super().build_subset(entries, encoder)
        return IndexSubset(self.project_index, np.array(file_indices, np.intp))

    @override
    def build(self, entries: Sequence[SourceEntry], encoder: FragmentEncoder | None) -> Index:
        """Return the index of `entries`, parsing only those that are not in memory."""
        if not entries:
            return build_index([], Cache(None), encoder)
        entries = list(map(preload_entry, entries))
        hits = [self._find_cached_file(entry, needs_embeddings=bool(encoder)) for entry in entries]
        if misses := [entry for entry, hit in zip(entries, hits, strict=True) if not hit]:
            new_index = self._build_misses(misses, self._project_encoder if encoder else None)
            if len(misses) == len(entries) and encoder in (None, self._project_encoder):
                return new_index
            new_file_indices = count()
            hits = [hit or (new_index, next(new_file_indices)) for hit in hits]
        sources = list(filter(None, hits))
        files = [
            index.files[file_index]._replace(entry=entry)
            for entry, (index, file_index) in zip(entries, sources, strict=True)
        ]
        return gather_files(sources, encoder, files)

    def _find_cached_file(
        self, entry: SourceEntry, needs_embeddings: bool
    ) -> tuple[Index, int] | None:
        """Return an index in memory that has `entry`, and the file's index in it."""
        for cached in (self._project, *self._recent):
            file_index = cached.find_file(entry)
            has_embeddings = cached.index.representations is not None
            if file_index is not None and (has_embeddings or not needs_embeddings):
                if cached is not self._project:  # mark it as the most recently used
                    self._recent.remove(cached)
                    self._recent.append(cached)
                return cached.index, file_index
        return None

    def _build_misses(self, entries: list[SourceEntry], encoder: FragmentEncoder | None) -> Index:
        if len(entries) > MAX_SMALL_INDEX_FILE_COUNT:
            return super().build(entries, encoder)
        self._recent.append(_CachedIndex(build_index(entries, Cache(None), encoder, jobs=1)))
        return self._recent[-1].index
