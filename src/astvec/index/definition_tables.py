"""The definition index, which serves search by description: definitions, terms and vectors.

It is separate from the `Index` of tokens and fragments, so neither pays for the other.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from astvec.index.columns import ColumnTable, column, pack_sections, unpack_sections
from astvec.index.tables import IndexedFile, Location
from astvec.index.terms import Terms, hash_prefixes
from astvec.sources.source_file import SourceEntry
from astvec.utils.arrays import Floats, Indices, Mask, Ragged, compute_offsets, expand_row_indices

# The fields in which a term is counted. A file's name field holds the names of all its definitions.
NAME, DOCUMENTATION, BODY = FIELDS = range(3)

# The sections of a record. The header is JSON.
_HEADER, _DEFINITIONS, _VOCABULARY, _POSTINGS, _VECTORS = range(5)


class DefinitionCategory(IntEnum):
    """What a definition defines."""

    FILE = 0
    NAMESPACE = 1  # or a module within a file, or an extension of a type
    TYPE = 2
    CONSTANT = 3  # or a macro
    ANONYMOUS = 4  # a closure or top-level code
    FUNCTION = 5


@dataclass(frozen=True, eq=False)
class DefinitionTable(ColumnTable):
    """One row per definition, in preorder, so that the first row of a file is the file itself."""

    category: Indices = column(np.uint8)  # a `DefinitionCategory`
    parent_distance: Indices = column(np.int32)  # in rows to the enclosing definition
    first_line: Indices = column(np.int32)
    last_line: Indices = column(np.int32)
    is_inline_test: Mask = column(bool)
    term_counts: Indices = column(np.int32, len(FIELDS))
    vector_scale: Floats = column(np.float32)  # of its vector, which is stored in 8 bits


@dataclass(frozen=True, eq=False)
class VocabularyTable(ColumnTable):
    """One row per distinct term of each file."""

    term: Terms = column(np.uint64)
    posting_count: Indices = column(np.int32)


@dataclass(frozen=True, eq=False)
class PostingTable(ColumnTable):
    """One row per definition that contains a term, in the order of the vocabulary."""

    definition: Indices = column(np.int32)  # counted within the file
    counts: NDArray[np.uint8] = column(np.uint8, len(FIELDS))


@dataclass(frozen=True, eq=False)
class DefinitionIndex:
    """The definitions of many files. A definition's id is its row."""

    files: list[IndexedFile]
    definition_offsets: Indices  # [files + 1]
    vocabulary_offsets: Indices  # [files + 1]
    definitions: DefinitionTable
    vocabulary: VocabularyTable
    postings: PostingTable
    names: list[str]
    owners: list[str]  # the name of the type or module of each definition, or ""
    vectors: Floats  # without their `vector_scale`

    @cached_property
    def definition_file(self) -> Indices:
        """The file index of each definition."""
        return expand_row_indices(self.definition_offsets)

    @cached_property
    def posting_offsets(self) -> Indices:
        """The first posting of each row of the vocabulary, and then the number of postings."""
        return compute_offsets(self.vocabulary.posting_count)

    @cached_property
    def rows_by_prefix(self) -> Ragged:
        """The rows of the vocabulary for each value of `hash_prefixes`."""
        hashes = hash_prefixes(self.vocabulary.term)
        offsets = compute_offsets(np.bincount(hashes, minlength=1 << 16))
        return Ragged(offsets, np.argsort(hashes, kind="stable"))

    @cached_property
    def is_test(self) -> Mask:
        """Which definitions lie in a test file, or in inline tests such as Rust's."""
        is_test_file = np.array([file.entry.is_test for file in self.files], bool)
        return is_test_file[self.definition_file] | self.definitions.is_inline_test

    def take_vectors(self, definition_ids: Indices) -> Floats:
        """Return the unit vectors of the selected definitions."""
        return self.vectors[definition_ids] * self.definitions.vector_scale[definition_ids, None]

    def get_location(self, definition_id: int) -> Location:
        """Return the location of a definition."""
        return self.files[self.definition_file[definition_id]].locate(
            self.names[definition_id],
            int(self.definitions.first_line[definition_id]),
            int(self.definitions.last_line[definition_id]),
        )


@dataclass(frozen=True)
class FileDefinitions:
    """One file's part of a `DefinitionIndex`. The tables and the vectors are serialized."""

    names: Sequence[str] = ()
    owners: Sequence[str] = ()
    sections: Sequence[bytes] = (b"",) * _VECTORS  # all but the header

    def serialize(self, file: IndexedFile) -> bytes:
        """Return the cache record. It lacks the entry of `file`, so any path can use it."""
        header = json.dumps([*file[1:], self.names, self.owners]).encode()
        return pack_sections([header, *self.sections])


def assemble_definition_index(
    entries: Sequence[SourceEntry], records: Sequence[bytes], vector_dim: int
) -> DefinitionIndex:
    """Return the index of `entries`, given the record of each."""
    sections = [unpack_sections(record) for record in records]

    def list_sections(position: int) -> list[memoryview]:
        return [parts[position] for parts in sections]

    headers = json.loads(b"[%s]" % b",".join(list_sections(_HEADER)))
    definitions, definition_offsets = DefinitionTable.deserialize(list_sections(_DEFINITIONS))
    vocabulary, vocabulary_offsets = VocabularyTable.deserialize(list_sections(_VOCABULARY))
    vectors = np.frombuffer(b"".join(list_sections(_VECTORS)), np.int8)
    return DefinitionIndex(
        files=[
            IndexedFile(entry, *fields)
            for entry, (*fields, _, _) in zip(entries, headers, strict=True)
        ],
        definition_offsets=definition_offsets,
        vocabulary_offsets=vocabulary_offsets,
        definitions=definitions,
        vocabulary=vocabulary,
        postings=PostingTable.deserialize(list_sections(_POSTINGS))[0],
        names=[*names for *_, names, _ in headers],
        owners=[*owners for *_, owners in headers],
        vectors=vectors.reshape(len(definitions), vector_dim).astype(np.float32),
    )
