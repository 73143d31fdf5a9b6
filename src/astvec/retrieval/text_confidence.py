"""Whether a description has an answer in the project, and the probability of each hit.

Something is always the closest, so the ranker's shares say neither. A project that lacks the answer
usually lacks the description's most specific word and all its synonyms, which a logistic regression
detects. Its inputs include cosines, so it is calibrated for one text encoder only.
"""

from functools import lru_cache

import numpy as np

from astvec.index.definition_tables import BODY
from astvec.index.text_vectors import encode_texts
from astvec.network.encoder import Encoder
from astvec.network.heads import predict_logistic
from astvec.retrieval.text_features import Candidates
from astvec.retrieval.text_ranker import DEFINITION_OUTPUT, TextRanker, find_symbol_definitions
from astvec.utils.arrays import Floats

_FINGERPRINT_TEXT = "parse a duration and sort the rows by their owner"
_FINGERPRINT_TOLERANCE = 1e-3  # above the rounding of weights to 16 bits
_EXPECTED_FEATURE_NAMES = ("cosine", "cosine_z_score", "file_bm25", "query_log_length")
_MAX_PROBABILITY = 0.99  # a few thousand queries cannot calibrate a higher one
_MAX_SHARE = 0.999  # keeps the odds of a hit finite


@lru_cache(maxsize=1)
def compute_encoder_fingerprint(encoder: Encoder) -> Floats:
    """Return a vector that identifies a text encoder, whatever else its model contains."""
    fingerprint: Floats = encode_texts(encoder, [_FINGERPRINT_TEXT])[0]
    return fingerprint


def is_calibrated(ranker: TextRanker, encoder: Encoder) -> bool:
    """Return whether the probabilities of `ranker` were fitted with the text encoder `encoder`."""
    actual, expected = compute_encoder_fingerprint(encoder), ranker.encoder_fingerprint
    return len(actual) == len(expected) and np.allclose(
        actual, expected, atol=_FINGERPRINT_TOLERANCE
    )


def compute_answer_inputs(candidates: Candidates, distributions: Floats) -> Floats:
    """Return the features of a query. Those of its hits are expectations under the ranker."""
    evidence, weights = candidates.evidence, candidates.salient_weights
    corpus, probabilities = evidence.corpus, distributions[DEFINITION_OUTPUT]
    hit_vector = probabilities @ corpus.index.take_vectors(candidates.ids)
    module_ids = corpus.module_ids[candidates.modules]
    in_hit_file = evidence.terms.counts[BODY][:, module_ids].clip(max=1) @ probabilities
    is_proper_noun = np.array(
        [
            not word.islower() and not evidence.description.text.startswith(word)
            for word in evidence.description.words
        ]
    )
    features = [
        *(probabilities @ candidates.features[name] for name in _EXPECTED_FEATURE_NAMES),
        evidence.cosine_moments[1],
        # In a small project every word is rare, and no hit can stand out far.
        np.log(len(corpus.index.definitions)),
        # The rarity of the words in the project.
        weights @ (1 / (1 + evidence.terms.file_counts)),
        # The most that one word matters more to the query than to the hit, by vector and by term.
        (candidates.word_vectors @ (evidence.vector - hit_vector)).max(),
        (weights * (1 - candidates.word_matches @ probabilities)).max(),
        # A name, such as that of a protocol, has no synonyms.
        (is_proper_noun * (1 - in_hit_file)).max(),
    ]
    return np.array(features, np.float32)


def predict_answer(ranker: TextRanker, candidates: Candidates, distributions: Floats) -> float:
    """Return the probability that the project has code for the description."""
    if find_symbol_definitions(candidates).any():
        return 1.0
    inputs = compute_answer_inputs(candidates, distributions)
    return float(predict_logistic(ranker.answer_weights, inputs))


def predict_hits(ranker: TextRanker, shares: Floats, answer_probability: float) -> Floats:
    """Return the probability that each hit is an answer, which is at most `answer_probability`."""
    inputs = compute_hit_inputs(shares, answer_probability)
    probabilities = answer_probability * predict_logistic(ranker.hit_weights, inputs)
    return probabilities.clip(max=_MAX_PROBABILITY)


def compute_hit_inputs(shares: Floats, answer_probability: float) -> Floats:
    """Return [hits, 3] inputs of the probability that each hit is an answer, if there is one."""
    shares = shares * _MAX_SHARE
    log_odds, log_ratios = np.log(shares / (1 - shares)), np.log(shares / shares.max())
    return np.column_stack([log_odds, log_ratios, np.full_like(shares, answer_probability)])
