"""Search by description: the definitions that an English phrase or a symbol asks for."""

import numpy as np

from astvec.index.text_vectors import encode_texts
from astvec.network.encoder import Encoder
from astvec.retrieval.corpus import Corpus
from astvec.retrieval.description import Description
from astvec.retrieval.results import SearchHit, SearchResult
from astvec.retrieval.shortlist import collect_evidence
from astvec.retrieval.text_confidence import is_calibrated, predict_answer, predict_hits
from astvec.retrieval.text_features import Candidates, describe_candidates
from astvec.retrieval.text_ranker import compute_shares, load_text_ranker, stack_features


def find_candidates(encoder: Encoder, description: Description, corpus: Corpus) -> Candidates:
    """Return the shortlist for `description`, with its features."""
    vector = encode_texts(encoder, [description.text])[0]
    return describe_candidates(encoder, collect_evidence(corpus, description, vector))


def search_by_text(
    encoder: Encoder, description: Description, corpus: Corpus, top: int
) -> SearchResult:
    """Return the `top` hits of `description`. `top` changes no score and no verdict."""
    ranker = load_text_ranker()
    candidates = find_candidates(encoder, description, corpus)
    distributions = ranker.compute_distributions(stack_features(candidates))
    scores = compute_shares(ranker, candidates, distributions)
    order = np.argsort(-scores, kind="stable")[:top]
    ids, scores = candidates.ids[order], scores[order]

    has_no_match = False
    if has_probabilities := is_calibrated(ranker, encoder):
        answer_probability = predict_answer(ranker, candidates, distributions)
        has_no_match = bool(answer_probability < ranker.min_answer_probability[0])
        scores = predict_hits(ranker, scores, answer_probability)
    if len(ids) < top:  # the definitions beyond the shortlist follow by their first-stage scores
        others = np.argsort(-candidates.evidence.scores, kind="stable")
        others = others[~np.isin(others, ids)][: top - len(ids)]
        ids, scores = np.append(ids, others), np.pad(scores, (0, len(others)))
    hits = [
        SearchHit(corpus.index.get_location(hit_id), score, score if has_probabilities else None)
        for hit_id, score in zip(ids.tolist(), scores.astype(float).round(3).tolist(), strict=True)
    ]
    return SearchResult(hits, has_no_match)
