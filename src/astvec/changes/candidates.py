"""Candidate selection: the unchanged files that may contain a clone of the added code.

Clone detection runs only on these and the changed files, so the time of a review hardly grows with
the size of the project.
"""

import numpy as np
from numpy.typing import NDArray

from astvec.index.minhash import WINNOW_KGRAM_SIZE
from astvec.index.subset import IndexSubset
from astvec.index.tables import Index
from astvec.matching.lsh import MIN_SHARED_MINHASHES
from astvec.matching.near_miss import compute_score_upper_bounds
from astvec.utils.arrays import (
    Indices,
    Mask,
    Ragged,
    Spans,
    concatenate_ranges,
    isin_hashes,
    mark_run_starts,
)

# With more changed fragments, scanning all files is faster than one lookup per fragment.
MAX_QUERY_FRAGMENT_COUNT = 300
# A clone shares several k-grams with its original, and a boilerplate k-gram occurs in every file.
MAX_FILES_PER_KGRAM = 8


def find_files_with_clones(
    changed: Index, is_added: Mask, unchanged: IndexSubset, threshold: float
) -> Indices:
    """Return the candidates' file indices in `unchanged.index`, unordered and with duplicates.

    `is_added` marks the added tokens of `changed`, and `threshold` is the minimum near-miss score.
    """
    query_ids = np.flatnonzero(changed.fragments.tokens.count(is_added))
    if len(query_ids) > MAX_QUERY_FRAGMENT_COUNT:
        return unchanged.file_indices
    fragments = unchanged.index.fragments
    is_match = isin_hashes(fragments.renamed_hash, changed.fragments.renamed_hash[query_ids])
    is_match |= isin_hashes(fragments.exact_hash, changed.fragments.exact_hash[query_ids])
    fragment_ids = np.append(
        np.flatnonzero(is_match),
        _find_near_miss_candidates(changed, query_ids, unchanged.index, threshold),
    )
    file_indices = np.append(
        unchanged.index.fragment_file[fragment_ids],
        _find_files_with_shared_kgrams(changed, is_added, unchanged),
    )
    return file_indices[unchanged.has_file[file_indices]]


def _find_near_miss_candidates(
    changed: Index, query_ids: Indices, corpus: Index, threshold: float
) -> Indices:
    """Return the fragments of `corpus` that pass the MinHash and score-bound filters of a query."""
    queries, fragments = changed.fragments, corpus.fragments
    minhash_columns = np.ascontiguousarray(fragments.minhashes.T)
    query_ids = query_ids[queries.compared_count[query_ids] > 0]
    matches = []
    for query_id in query_ids.tolist():
        signature = queries.minhashes[query_id]
        is_filled = signature > 0
        is_shared = minhash_columns[is_filled] == signature[is_filled, None]
        is_match = is_shared.sum(0, dtype=np.uint8) >= MIN_SHARED_MINHASHES
        matches.append(np.flatnonzero(is_match & (fragments.family == queries.family[query_id])))
    candidate_ids = np.concatenate([np.zeros(0, np.intp), *matches])
    query_ids = np.repeat(query_ids, np.fromiter(map(len, matches), np.intp))
    upper_bounds = compute_score_upper_bounds(queries, query_ids, fragments, candidate_ids)
    return candidate_ids[upper_bounds >= threshold]


def _find_files_with_shared_kgrams(
    changed: Index, is_added: Mask, unchanged: IndexSubset
) -> Indices:
    """Return the files that contain a winnowed k-gram from in or next to the added tokens."""
    starts = changed.kgrams.start
    neighborhoods = Spans(starts - WINNOW_KGRAM_SIZE, starts + 2 * WINNOW_KGRAM_SIZE)
    query_hashes = changed.kgrams.digest[neighborhoods.count(is_added) > 0]
    kgrams = unchanged.index.kgrams.take(isin_hashes(unchanged.index.kgrams.digest, query_hashes))
    file_indices = unchanged.index.find_files(kgrams.start)
    is_in_corpus = unchanged.has_file[file_indices]
    _, postings = build_postings(kgrams.digest[is_in_corpus], file_indices[is_in_corpus])
    lengths = postings.lengths.clip(max=MAX_FILES_PER_KGRAM)
    return postings.values[concatenate_ranges(postings.offsets[:-1], lengths)]


def build_postings(hashes: NDArray[np.uint32], ids: Indices) -> tuple[Indices, Ragged]:
    """Return the distinct 32-bit `hashes`, and the distinct `ids` of each, both in sorted order."""
    # A posting packs a hash above the 31 bits of an id.
    postings = np.unique((hashes.astype(np.intp) << 31) | ids)
    starts = np.flatnonzero(mark_run_starts(postings >> 31))
    return postings[starts] >> 31, Ragged(np.append(starts, len(postings)), postings & 0x7FFFFFFF)
