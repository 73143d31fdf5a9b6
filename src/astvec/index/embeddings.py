"""The embeddings of an index: vectors and sparse features of the fragments that a command needs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import pairwise

import numpy as np

from astvec.features.extractor import ProgramExtractor
from astvec.features.forest import Forest
from astvec.features.sparse import SPARSE_FEATURE_NAMES, SparseFeatures, extract_sparse_features
from astvec.index.columns import pack_sections, unpack_sections
from astvec.index.extraction import ExtractedTables
from astvec.index.tables import FragmentTable
from astvec.index.text_vectors import encode_subtoken_counts
from astvec.inference.encoding import encode_forests
from astvec.inference.similarity import Representations, apply_tfidf, has_similarity_head
from astvec.network.serialization import SavedModel
from astvec.syntax.fragments import FragmentKind
from astvec.syntax.tree import Tree
from astvec.utils.arrays import Floats, Indices, Ragged, compute_offsets, normalize_rows
from astvec.utils.sparse import SPARSE_ENTRY


class FragmentFilter(Enum):
    """Which fragments are embedded."""

    FUNCTIONS = "named functions outside tests"
    CODE = "all functions, closures and scripts"

    def select_fragments(self, fragments: FragmentTable) -> Indices:
        """Return the ids of the fragments that pass the filter, whatever their files."""
        if self is FragmentFilter.FUNCTIONS:
            return np.flatnonzero(fragments.kind == FragmentKind.FUNCTION)
        kinds = FragmentKind.FUNCTION, FragmentKind.SCRIPT, FragmentKind.CLOSURE
        return np.flatnonzero(fragments.has_kind(*kinds))


@dataclass(frozen=True)
class FragmentEncoder:
    """A model, with the fragments that it is to embed."""

    model: SavedModel
    fragment_filter: FragmentFilter
    device: str = "cpu"

    @property
    def cache_key(self) -> str:
        """A text that differs between encoders whose results may differ."""
        return f"{self.model.digest} {self.fragment_filter.name} {self.device}"

    @property
    def is_text_only(self) -> bool:
        """Whether the tree network is skipped.

        The neighbors of `FUNCTIONS` go to the pair classifier, whose accuracy it does not improve.
        """
        has_text_encoder = self.model.encoder.text_vocabulary is not None
        return has_text_encoder and self.fragment_filter is FragmentFilter.FUNCTIONS

    @property
    def vector_dim(self) -> int:
        """The width of the vectors that it computes."""
        architecture = self.model.encoder.architecture
        return architecture.words if self.is_text_only else architecture.vector_dim

    @property
    def has_sparse_features(self) -> bool:
        """Whether it computes the sparse features of the similarity score, which a search needs."""
        is_for_search = self.fragment_filter is FragmentFilter.CODE
        return is_for_search and has_similarity_head(self.model.fitted)

    def encode(self, inputs: Sequence[Forest | Ragged]) -> list[Floats]:
        """Return the vectors for each `network_input`. Forests are encoded as one batch."""
        if forests := [item for item in inputs if isinstance(item, Forest)]:
            return encode_forests(self.model, forests, self.device)
        return [
            encode_subtoken_counts(self.model.encoder, item)
            for item in inputs
            if isinstance(item, Ragged)
        ]

    def select_text_vectors(self, vectors: Floats, rows: Indices) -> Floats:
        """Return its part of `vectors[rows]` as unit vectors. A server's index has both parts."""
        return normalize_rows(vectors[rows, -self.vector_dim :])

    def encodes_file(self, is_test: bool) -> bool:
        """Return whether the fragments of a test file, or of another file, are embedded."""
        return self.fragment_filter is FragmentFilter.CODE or not is_test


@dataclass(frozen=True, eq=False)
class PendingEmbeddings:
    """The network's input for the fragments of one tree, and their sparse features."""

    source_indices: list[int]  # in their shard
    offsets: Indices  # [sources + 1] into the next three fields
    fragment_ids: Indices  # counted within each source
    network_input: Forest | Ragged  # the subtoken counts, if only the text encoder runs
    sparse_features: SparseFeatures

    def serialize(self, vectors: Floats) -> Iterator[bytes]:
        """Yield each source's cache record: ids, vectors, and each feature's lengths and values."""
        for start, stop in pairwise(self.offsets.tolist()):
            sections = [self.fragment_ids[start:stop].astype(np.int32), vectors[start:stop]]
            for features in self.sparse_features.values():
                rows = features.take(slice(start, stop))
                sections += [rows.lengths.astype(np.int32), rows.values]
            yield pack_sections([section.tobytes() for section in sections])


def prepare_embeddings(
    tree: Tree,
    tables: ExtractedTables,
    source_indices: list[int],
    is_encoded: list[bool],
    encoder: FragmentEncoder,
) -> PendingEmbeddings | None:
    """Return the network's input for the fragments that `encoder` selects, or None for none.

    `source_indices` and `is_encoded` have one item per source of `tree`.
    """
    first_ids = np.searchsorted(tables.fragments.start, tables.token_offsets)
    fragment_ids = encoder.fragment_filter.select_fragments(tables.fragments)
    sources = np.searchsorted(first_ids, fragment_ids, side="right") - 1
    is_selected = np.array(is_encoded)[sources]
    fragment_ids, sources = fragment_ids[is_selected], sources[is_selected]
    if not len(fragment_ids):
        return None
    model = encoder.model
    preprocessing = model.encoder.preprocessing
    extractor = ProgramExtractor(
        tree, nodes=tables.fragment_nodes.take(fragment_ids), hide_types=preprocessing.hide_types
    )
    network_input: Forest | Ragged
    features: SparseFeatures = {}
    if encoder.is_text_only:
        network_input = extractor.count_subtokens(preprocessing.tokenizer)
    else:
        forest = extractor.build_forest(preprocessing)
        nonempty = np.flatnonzero(forest.lengths)
        network_input = forest.select(nonempty)
        fragment_ids, sources = fragment_ids[nonempty], sources[nonempty]
        if encoder.has_sparse_features:
            weighted = apply_tfidf(model.fitted, extract_sparse_features(extractor, preprocessing))
            features = {name: rows.take(nonempty) for name, rows in weighted.items()}
    offsets = compute_offsets(np.bincount(sources, minlength=len(source_indices)))
    local_ids = fragment_ids - first_ids[sources]
    return PendingEmbeddings(source_indices, offsets, local_ids, network_input, features)


def deserialize_embeddings(
    records: Sequence[bytes],
    fragment_offsets: Indices,
    languages: list[str],
    encoder: FragmentEncoder,
) -> tuple[Indices, Representations]:
    """Return the embedded fragments' ids and their representations, from one record per file."""
    embedded_files = [file_index for file_index, record in enumerate(records) if record]
    sections = [unpack_sections(records[file_index]) for file_index in embedded_files]

    def read_section(position: int, dtype: np.typing.DTypeLike) -> np.ndarray:
        return np.frombuffer(b"".join([parts[position] for parts in sections]), dtype)

    fragment_counts = [len(parts[0]) // np.int32().itemsize for parts in sections]
    file_indices = np.repeat(np.array(embedded_files, np.intp), fragment_counts)
    vectors = read_section(1, np.float32).reshape(-1, encoder.vector_dim)
    feature_names = SPARSE_FEATURE_NAMES if encoder.has_sparse_features else ()
    sparse_features = {
        name: Ragged(
            compute_offsets(read_section(2 + 2 * position, np.int32)),
            read_section(3 + 2 * position, SPARSE_ENTRY),
        )
        for position, name in enumerate(feature_names)
    }
    return (
        fragment_offsets[file_indices] + read_section(0, np.int32),
        Representations(vectors, np.array(languages, str)[file_indices], sparse_features),
    )
