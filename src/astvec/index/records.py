"""Per-file records: the serialized tables that workers produce and the cache stores."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from xxhash import xxh3_64_intdigest

from astvec.index.columns import pack_sections, unpack_sections
from astvec.index.embeddings import (
    FragmentEncoder,
    PendingEmbeddings,
    deserialize_embeddings,
    prepare_embeddings,
)
from astvec.index.extraction import ExtractedTables, extract_tables
from astvec.index.tables import (
    FragmentTable,
    Index,
    IndexedFile,
    KgramTable,
    LineTable,
    PositionedTable,
    StatementTable,
    TokenTable,
)
from astvec.sources.source_file import SourceEntry, load_sources
from astvec.syntax.batch import Source, parse_batch
from astvec.syntax.tree import Tree
from astvec.utils.arrays import Indices

# The sections of a table record. The header is JSON.
_HEADER, _TOKENS, _LINES, _STATEMENTS, _KGRAMS, _FRAGMENTS = range(6)
_EMPTY_TABLES: tuple[bytes, ...] = (b"",) * _FRAGMENTS  # the sections after the header


@dataclass(frozen=True, eq=False)
class ShardRecords:
    """The records of the files of a shard."""

    tables: list[bytes]  # one per file
    embeddings: list[bytes]  # one per file; empty if none of its fragments is embedded
    pending: list[PendingEmbeddings]  # what the network has yet to encode


def read_records(shard: Sequence[SourceEntry], encoder: FragmentEncoder | None) -> ShardRecords:
    """Parse and index the files of `shard`. For a GPU, their embeddings are left pending."""
    sources = load_sources(shard)
    records = ShardRecords([], [b""] * len(shard), [])
    fragment_names: list[list[str]] = [[] for _ in shard]
    sections = [_EMPTY_TABLES] * len(shard)

    def index_tree(source_indices: list[int], tree: Tree) -> None:
        if not (tables := extract_tables(tree)):
            return
        for index, names, table_sections in zip(
            source_indices, tables.split_names_by_source(), _serialize_tables(tables), strict=True
        ):
            fragment_names[index], sections[index] = names, table_sections
        if encoder:
            is_encoded = [encoder.encodes_file(shard[index].is_test) for index in source_indices]
            if pending := prepare_embeddings(tree, tables, source_indices, is_encoded, encoder):
                records.pending.append(pending)

    _, skip_reasons, unparsed_notices = parse_batch(sources, index_tree, for_functions=True)
    for index, source in enumerate(sources):
        header = _serialize_header(
            skip_reasons.get(index, ""),
            source,
            unparsed_notices.get(index, ""),
            fragment_names[index],
        )
        records.tables.append(pack_sections([header, *sections[index]]))
    if encoder and encoder.device == "cpu":
        encode_pending([records], encoder)
    return records


def encode_pending(shards: Sequence[ShardRecords], encoder: FragmentEncoder) -> None:
    """Run the network on all pending inputs of `shards` as one batch, and store the results."""
    jobs = [(records, pending) for records in shards for pending in records.pending]
    if not jobs:
        return
    vectors = encoder.encode([pending.network_input for _, pending in jobs])
    for (records, pending), tree_vectors in zip(jobs, vectors, strict=True):
        records.pending.clear()
        serialized = pending.serialize(tree_vectors)
        for index, record in zip(pending.source_indices, serialized, strict=True):
            records.embeddings[index] = record


def create_empty_record(skip_reason: str) -> bytes:
    """Return the table record of a file that was skipped."""
    return pack_sections([_serialize_header(skip_reason, Source("", ""), "", []), *_EMPTY_TABLES])


def assemble_index(
    entries: Sequence[SourceEntry],
    table_records: list[bytes],
    embedding_records: list[bytes],
    encoder: FragmentEncoder | None,
) -> Index:
    """Return the index of `entries`, given one record of each kind per entry."""
    sections = [unpack_sections(record) for record in table_records]
    headers = json.loads(b"[%s]" % b",".join([parts[_HEADER] for parts in sections]))
    files = [
        IndexedFile._make([entry, *header[:-1], xxh3_64_intdigest(record)])
        for entry, header, record in zip(entries, headers, table_records, strict=True)
    ]
    tokens, token_offsets = TokenTable.deserialize([parts[_TOKENS] for parts in sections])

    def read_table[T: PositionedTable](table_type: type[T], section: int) -> tuple[T, Indices]:
        table, offsets = table_type.deserialize([parts[section] for parts in sections])
        return shift_positions(table, np.repeat(token_offsets[:-1], np.diff(offsets))), offsets

    fragments, fragment_offsets = read_table(FragmentTable, _FRAGMENTS)
    embedded_ids, representations = np.zeros(0, np.intp), None
    if encoder:
        embedded_ids, representations = deserialize_embeddings(
            embedding_records, fragment_offsets, [file.language for file in files], encoder
        )
    return Index(
        files=files,
        token_offsets=token_offsets,
        fragment_offsets=fragment_offsets,
        tokens=tokens,
        lines=read_table(LineTable, _LINES)[0],
        statements=read_table(StatementTable, _STATEMENTS)[0],
        kgrams=read_table(KgramTable, _KGRAMS)[0],
        fragments=fragments,
        names=[*names for *_, names in headers],
        embedded_fragment_ids=embedded_ids,
        representations=representations,
    )


def shift_positions[T: PositionedTable](table: T, shift: Indices | int) -> T:
    """Return `table` with `shift` added to its token positions."""
    positions: dict[str, Any] = {"start": table.start + shift}
    if isinstance(table, FragmentTable):
        positions["stop"] = table.stop + shift
    return replace(table, **positions)


def _serialize_tables(tables: ExtractedTables) -> Iterator[tuple[bytes, ...]]:
    """Yield the sections of each source's tables, with positions that start at 0."""
    token_offsets = tables.token_offsets

    def serialize(table: PositionedTable) -> Iterator[bytes]:
        offsets = np.searchsorted(table.start, token_offsets)
        shift = np.repeat(-token_offsets[:-1], np.diff(offsets))
        return shift_positions(table, shift).serialize(offsets)

    return zip(
        tables.tokens.serialize(token_offsets),
        *map(serialize, (tables.lines, tables.statements, tables.kgrams, tables.fragments)),
        strict=True,
    )


def _serialize_header(
    skip_reason: str, source: Source, unparsed_notice: str, names: list[str]
) -> bytes:
    """Return the fields of an `IndexedFile` after its entry, followed by the fragments' `names`."""
    fields = [skip_reason, source.language, source.cell_start_lines, unparsed_notice]
    return json.dumps([*fields, names]).encode()
