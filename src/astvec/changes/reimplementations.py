"""`exists` findings: new functions that probably reimplement an existing one.

The nearest existing functions are retrieved by embedding, and the pair classifier reranks them.
"""

from collections.abc import Iterator

import numpy as np

from astvec.changes.comparison import Comparison
from astvec.changes.findings import Finding, FindingType
from astvec.clones.equivalence import mark_reusable_functions
from astvec.clones.semantic import MIN_COSINE, predict_equivalence
from astvec.index.embeddings import FragmentEncoder
from astvec.index.subset import IndexSubset, extend_index
from astvec.index.tables import Index
from astvec.inference.knn import find_nearest_pairs
from astvec.matching.pair_classifier import load_pair_classifier
from astvec.utils.arrays import Floats, Indices, Mask

# The existing functions that one finding names.
MAX_MATCH_COUNT = 3


def find_reimplementations(
    comparison: Comparison, function_ids: Indices, unchanged: IndexSubset, encoder: FragmentEncoder
) -> Iterator[Finding]:
    """Yield a finding for each of the new `function_ids` that has a probable equivalent.

    The indexes of both `comparison.after` and `unchanged` must have embeddings from `encoder`.
    """
    changed, corpus = comparison.after.index, unchanged.index
    rows = np.flatnonzero(np.isin(changed.embedded_fragment_ids, function_ids))
    queries = encoder.select_text_vectors(changed.embeddings.vectors, rows)

    # The pair classifier needs both functions in one index, so the neighbors' files are added.
    is_in_corpus = mark_reusable_functions(corpus) & unchanged.has_file[corpus.fragment_file]
    _, neighbor_ids = _find_neighbors(queries, corpus, is_in_corpus, encoder)
    index = extend_index(changed, corpus, corpus.fragment_file[neighbor_ids], encoder)
    comparison = comparison.replace_index(index)
    is_old = mark_reusable_functions(index)
    is_old[comparison.new_function_ids] = False
    query_positions, old_ids = _find_neighbors(queries, index, is_old, encoder)
    new_ids = changed.embedded_fragment_ids[rows[query_positions]]

    probabilities = predict_equivalence(index, comparison.scorer, new_ids, old_ids)
    is_match = probabilities >= load_pair_classifier().min_equivalence
    is_match &= index.fragments.family[new_ids] == index.fragments.family[old_ids]
    for new_id in np.unique(new_ids[is_match]).tolist():
        pairs = is_match & (new_ids == new_id)
        yield _create_finding(comparison, new_id, old_ids[pairs], probabilities[pairs])


def _find_neighbors(
    queries: Floats, index: Index, is_candidate: Mask, encoder: FragmentEncoder
) -> tuple[Indices, Indices]:
    """Return pairs of a position in `queries` and the id of a candidate fragment near it."""
    rows = np.flatnonzero(is_candidate[index.embedded_fragment_ids])
    vectors = encoder.select_text_vectors(index.embeddings.vectors, rows)
    query_positions, candidate_positions, _ = find_nearest_pairs(queries, vectors, MIN_COSINE)
    return query_positions, index.embedded_fragment_ids[rows[candidate_positions]]


def _create_finding(
    comparison: Comparison, new_id: int, candidate_ids: Indices, probabilities: Floats
) -> Finding:
    """Create the finding for the function `new_id`, which names its most probable candidates."""
    after, index = comparison.after, comparison.after.index
    match_ids = candidate_ids[np.argsort(-probabilities, kind="stable")[:MAX_MATCH_COUNT]].tolist()
    return Finding(
        type=FindingType.REIMPLEMENTATION,
        score=round(float(probabilities.max()), 3),
        location=index.get_location(new_id),
        related_locations=[index.get_location(match_id) for match_id in match_ids],
        fingerprint=f"{index.fragments.renamed_hash[new_id]:016x}",
        excerpts=[
            after.read_excerpt(index.fragment_file[fragment_id], index.get_location(fragment_id))
            for fragment_id in (new_id, match_ids[0])
        ],
    )
