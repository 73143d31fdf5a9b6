"""Building an index from files of existing indexes, without parsing them again."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from astvec.features.sparse import concatenate_sparse_features
from astvec.index.columns import ColumnTable
from astvec.index.embeddings import FragmentEncoder
from astvec.index.records import shift_positions
from astvec.index.tables import Index, IndexedFile, PositionedTable
from astvec.inference.similarity import Representations
from astvec.utils.arrays import Indices, Mask, compute_offsets


@dataclass(frozen=True, eq=False)
class IndexSubset:
    """Some of the files of an index."""

    index: Index
    file_indices: Indices

    @cached_property
    def has_file(self) -> Mask:
        """Which files of the index belong to the subset."""
        has_file = np.zeros(len(self.index.files), bool)
        has_file[self.file_indices] = True
        return has_file


@dataclass
class _FileRange:
    """Consecutive files of one index, whose rows are copied as one slice."""

    index: Index
    start: int
    stop: int

    @property
    def token_offsets(self) -> Indices:
        return self.index.token_offsets[self.start : self.stop + 1]

    @property
    def fragment_offsets(self) -> Indices:
        return self.index.fragment_offsets[self.start : self.stop + 1]

    @property
    def tokens(self) -> slice:
        return slice(int(self.token_offsets[0]), int(self.token_offsets[-1]))

    @property
    def fragments(self) -> slice:
        return slice(int(self.fragment_offsets[0]), int(self.fragment_offsets[-1]))


def gather_files(
    sources: Sequence[tuple[Index, int]],
    encoder: FragmentEncoder | None,
    files: list[IndexedFile] | None = None,
) -> Index:
    """Return an index of `sources`, each of which is an index and one of its file indices.

    Their indexes must have at least the embeddings that `encoder` selects. `files` replaces the
    files' descriptions.
    """
    ranges: list[_FileRange] = []
    for index, file_index in sources:
        if ranges and ranges[-1].index is index and ranges[-1].stop == file_index:
            ranges[-1].stop += 1
        else:
            ranges.append(_FileRange(index, file_index, file_index + 1))
    token_counts = [np.diff(part.token_offsets) for part in ranges]
    new_starts = compute_offsets(np.array([counts.sum() for counts in token_counts])).tolist()

    def gather_rows[T: PositionedTable](tables: list[T]) -> T:
        slices = []
        for table, part, new_start in zip(tables, ranges, new_starts, strict=False):
            rows = slice(*np.searchsorted(table.start, [part.tokens.start, part.tokens.stop]))
            slices.append(shift_positions(table.take(rows), new_start - part.tokens.start))
        return _concatenate_tables(slices)

    gathered = Index(
        files=files or [index.files[file_index] for index, file_index in sources],
        token_offsets=compute_offsets(np.concatenate(token_counts)),
        fragment_offsets=compute_offsets(
            np.concatenate([np.diff(part.fragment_offsets) for part in ranges])
        ),
        tokens=_concatenate_tables([part.index.tokens.take(part.tokens) for part in ranges]),
        lines=gather_rows([part.index.lines for part in ranges]),
        statements=gather_rows([part.index.statements for part in ranges]),
        kgrams=gather_rows([part.index.kgrams for part in ranges]),
        fragments=gather_rows([part.index.fragments for part in ranges]),
        names=[*part.index.names[part.fragments] for part in ranges],
        embedded_fragment_ids=np.zeros(0, np.intp),
        representations=None,
    )
    return _add_embeddings(gathered, ranges, encoder) if encoder else gathered


def extend_index(
    index: Index, other: Index, file_indices: Indices, encoder: FragmentEncoder | None
) -> Index:
    """Return `index`, whose ids stay valid, followed by the files `file_indices` of `other`."""
    sources = [(index, file_index) for file_index in range(len(index.files))]
    sources += [(other, file_index) for file_index in np.unique(file_indices).tolist()]
    return gather_files(sources, encoder) if len(file_indices) else index


def _concatenate_tables[T: ColumnTable](tables: list[T]) -> T:
    columns = ([getattr(table, spec.name) for table in tables] for spec in fields(tables[0]))
    return type(tables[0])(*map(np.concatenate, columns))


def _add_embeddings(index: Index, ranges: list[_FileRange], encoder: FragmentEncoder) -> Index:
    """Return `index` with the embeddings that `encoder` selects, copied from `ranges`."""
    is_selected = np.zeros(len(index.fragments), bool)
    is_selected[encoder.fragment_filter.select_fragments(index.fragments)] = True
    is_encoded_file = np.array([encoder.encodes_file(file.entry.is_test) for file in index.files])
    is_selected &= is_encoded_file[index.fragment_file]
    fragment_ids, parts, new_start = [], [], 0
    for part in ranges:
        old_ids, fragments = part.index.embedded_fragment_ids, part.fragments
        rows = slice(*np.searchsorted(old_ids, [fragments.start, fragments.stop]))
        new_ids = old_ids[rows] + new_start - fragments.start
        kept, embeddings = np.flatnonzero(is_selected[new_ids]), part.index.embeddings.take(rows)
        fragment_ids.append(new_ids[kept])
        parts.append(embeddings if len(kept) == len(embeddings) else embeddings.take(kept))
        new_start += fragments.stop - fragments.start
    representations = Representations(
        np.concatenate([part.vectors for part in parts]),
        np.concatenate([part.languages for part in parts]),
        concatenate_sparse_features([part.sparse_features for part in parts]),
    )
    return replace(
        index, embedded_fragment_ids=np.concatenate(fragment_ids), representations=representations
    )
