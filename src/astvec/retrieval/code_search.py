"""Search by code: the functions that are most similar to a function or a file."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from astvec.errors import AstvecError
from astvec.index.builder import build_index
from astvec.index.cache import Cache
from astvec.index.embeddings import FragmentEncoder, FragmentFilter
from astvec.index.subset import extend_index
from astvec.index.tables import Index
from astvec.inference.encoding import EncodingRequest, encode_shard
from astvec.inference.similarity import Representations, compute_score_matrix, has_similarity_head
from astvec.model import Model
from astvec.network.serialization import SavedModel
from astvec.retrieval.match_probability import Neighbors, has_match_head, predict_code_match
from astvec.retrieval.query import CodeQuery, find_query_embedding
from astvec.retrieval.ranking import (
    apply_mismatch_penalties,
    apply_rank_penalties,
    compute_mismatches,
    select_candidates,
)
from astvec.retrieval.results import SearchHit, SearchResult
from astvec.utils.arrays import Floats, Indices, Mask

_CLASSIFIED_HIT_COUNT = 5


@dataclass(frozen=True)
class _EncodedQuery:
    """A code query with its embedding."""

    encoder: FragmentEncoder
    index: Index  # of its file
    embedding_index: int | None  # in `index`; None for a whole file
    representation: Representations


def search_by_code(model: Model, query: CodeQuery, index: Index, top: int) -> SearchResult:
    """Return the `top` hits in `index`, which has all code embedded, without the query itself."""
    saved, embeddings = model.saved, index.embeddings
    encoded = _encode_query(model, query)
    if not len(embeddings):
        raise AstvecError("found no functions to search")

    is_query = _mask_query_embeddings(index, query, encoded)
    query_starts = index.fragments.start[index.embedded_fragment_ids[is_query]]
    candidates = select_candidates(saved, index, encoded.representation.vectors[0], top)
    scores = np.zeros(len(embeddings), np.float32)
    scores[candidates] = compute_score_matrix(
        saved.fitted, encoded.representation, embeddings.take(candidates)
    )[0]
    if encoded.embedding_index is not None:
        query_ids = encoded.index.embedded_fragment_ids[[encoded.embedding_index]]
        fragment = encoded.index.fragments.take(query_ids)
        mismatches = compute_mismatches(
            fragment, index.fragments, index.embedded_fragment_ids[candidates]
        )
        scores[candidates] = apply_mismatch_penalties(scores[candidates], mismatches)
    scores = apply_rank_penalties(
        index, scores, keep_tests=bool(index.is_in_test(query_starts).any())
    )
    # Rounding keeps the order of equal functions from depending on their batches.
    rounded_scores = scores.astype(float).round(3)
    candidates = candidates[~is_query[candidates]]
    # The verdict is that of a fixed number of hits, so that `top` does not change it.
    order = np.argsort(-rounded_scores[candidates], kind="stable")
    best = candidates[order[: max(top, _CLASSIFIED_HIT_COUNT)]]

    probabilities: Sequence[float | None] = [None] * len(best)
    has_no_match = not len(best)
    if has_match_head(saved.fitted) and len(best) and encoded.embedding_index is not None:
        predicted = _predict_hit_probabilities(index, encoded, best, is_query)
        probabilities = predicted.astype(float).round(3).tolist()
        has_no_match = bool(
            predicted[:_CLASSIFIED_HIT_COUNT].max() < saved.fitted["judge/named"][0]
        )
    locations = map(index.get_location, index.embedded_fragment_ids[best])
    hits = list(
        map(SearchHit, locations, rounded_scores[best].tolist(), probabilities, strict=True)
    )
    return SearchResult(hits[:top], has_no_match)


def _encode_query(model: Model, query: CodeQuery) -> _EncodedQuery:
    encoder = FragmentEncoder(model.saved, FragmentFilter.CODE, model.device)
    index = build_index([query.entry], Cache(None), encoder, 1)
    embedding_index = find_query_embedding(index, query)
    representation = (
        _encode_whole_file(model.saved, query)
        if embedding_index is None
        else index.embeddings.take(np.array([embedding_index]))
    )
    return _EncodedQuery(encoder, index, embedding_index, representation)


def _predict_hit_probabilities(
    index: Index, encoded: _EncodedQuery, best: Indices, is_query: Mask
) -> Floats:
    """Return each hit's probability. The classifier needs the query and the hits in one index."""
    hit_ids = index.embedded_fragment_ids[best]
    hit_files = index.fragment_file[hit_ids]
    pair_index = extend_index(encoded.index, index, hit_files, encoded.encoder)
    pair_files = 1 + np.unique(hit_files, return_inverse=True)[1]
    pair_ids = hit_ids - index.fragment_offsets[hit_files] + pair_index.fragment_offsets[pair_files]
    hits = np.searchsorted(pair_index.embedded_fragment_ids, pair_ids)
    neighbors = Neighbors(hits, index.embeddings.vectors, np.flatnonzero(is_query).tolist())
    queries = np.full(len(best), encoded.embedding_index)
    return predict_code_match(encoded.encoder.model.fitted, pair_index, queries, hits, neighbors)


def _mask_query_embeddings(index: Index, query: CodeQuery, encoded: _EncodedQuery) -> Mask:
    """Return which embeddings of `index` overlap the query in its file."""
    is_query_file = np.zeros(len(index.files), bool)
    if os.path.isfile(query.entry.path):
        real_path = os.path.realpath(query.entry.path)
        file_name = os.path.basename(real_path)
        is_query_file[:] = [
            file.entry.path.endswith(file_name) and os.path.realpath(file.entry.path) == real_path
            for file in index.files
        ]
    is_query = is_query_file[index.fragment_file]
    if encoded.embedding_index is None:
        return is_query[index.embedded_fragment_ids]
    query_id = encoded.index.embedded_fragment_ids[encoded.embedding_index]
    if query.entry.data is None:
        is_query &= index.fragments.first_line <= encoded.index.fragments.last_line[query_id]
        is_query &= index.fragments.last_line >= encoded.index.fragments.first_line[query_id]
    else:  # an editor's text, in which the function may have moved
        file_ids, name = np.flatnonzero(is_query), encoded.index.names[query_id]
        is_query[file_ids] = [index.names[fragment_id] == name for fragment_id in file_ids]
    return is_query[index.embedded_fragment_ids]


def _encode_whole_file(model: SavedModel, query: CodeQuery) -> Representations:
    encoded = encode_shard(
        [query.entry], model, EncodingRequest("file", has_similarity_head(model.fitted))
    )
    if encoded.skip_reasons:
        raise AstvecError(f"{query.entry.path}: {encoded.skip_reasons[0]}")
    return encoded.representations
