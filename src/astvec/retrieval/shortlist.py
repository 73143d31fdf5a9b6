"""The first stage of search by description: cheap scores of all definitions, and a shortlist."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from astvec.index.definition_tables import BODY, NAME
from astvec.index.terms import extract_terms
from astvec.retrieval.corpus import Corpus
from astvec.retrieval.description import Description, normalize_name
from astvec.retrieval.lexical import (
    TermCounts,
    compare_terms,
    compute_word_weights,
    count_terms,
    saturate_counts,
)
from astvec.utils.arrays import Floats, Indices, Ragged

# These decide only which definitions the ranker sees. Together they admit about 100, among which
# is the answer of at least 19 in 20 of the queries that it is fitted on.
_LEXICAL_WEIGHT = 0.5
_TEST_WEIGHT = 0.75
_COUNT_BY_SCORE = 50
_COUNT_BY_COSINE = 20
_COUNT_BY_BM25 = 10
_COUNT_BY_IDENTIFIER = 30
_MODULE_COUNT = 16
_COUNT_PER_MODULE = 2
# In a project of a few functions, all may be relevant, and none would stand out from the others.
_UNRELATED_COUNT = 20
_MAX_SORTED_COUNT = 256  # sorting this many values is faster than selecting among them


@dataclass(frozen=True, eq=False)
class Evidence:
    """How a description relates to every definition of a corpus."""

    corpus: Corpus
    description: Description
    vector: Floats  # of the description
    terms: TermCounts
    word_weights: Floats  # [words] by their rarity among definitions
    cosines: Floats  # this and the following have one value per definition
    bm25: Floats
    name_bm25: Floats
    scores: Floats  # the three combined
    module_word_weights: Floats  # [words] by their rarity among modules
    module_bm25: Floats  # [modules]
    max_member_scores: Floats  # [modules]

    @cached_property
    def cosine_moments(self) -> tuple[float, float]:
        """The mean and the standard deviation of the cosines, with a few zeros among them."""
        cosines = np.pad(self.cosines, (0, _UNRELATED_COUNT))
        return float(cosines.mean()), float(cosines.std()) + 1e-3


def collect_evidence(corpus: Corpus, description: Description, vector: Floats) -> Evidence:
    """Score all definitions against `description`, whose vector is `vector`."""
    index, module_ids = corpus.index, corpus.module_ids
    terms = count_terms(index, description)
    word_weights = compute_word_weights(terms.definition_counts, len(index.definitions))
    module_word_weights = compute_word_weights(terms.file_counts, len(module_ids))
    frequencies = saturate_counts(terms.counts[BODY], corpus.relative_lengths[BODY])
    bm25 = word_weights @ frequencies
    name_bm25 = word_weights @ saturate_counts(terms.counts[NAME], corpus.relative_lengths[NAME])
    cosines = (index.vectors @ vector) * index.definitions.vector_scale
    scores = cosines + _LEXICAL_WEIGHT * (bm25 + name_bm25)
    if not description.mentions_tests:
        scores[index.is_test] *= _TEST_WEIGHT
    return Evidence(
        corpus=corpus,
        description=description,
        vector=vector,
        terms=terms,
        word_weights=word_weights,
        cosines=cosines,
        bm25=bm25,
        name_bm25=name_bm25,
        scores=scores,
        module_word_weights=module_word_weights,
        module_bm25=module_word_weights @ frequencies[:, module_ids],
        max_member_scores=np.maximum.reduceat(np.where(corpus.is_file, 0, scores), module_ids),
    )


def select_shortlist(evidence: Evidence) -> Indices:
    """Return the sorted ids of the best definitions by each score, and of the best modules."""
    corpus, description = evidence.corpus, evidence.description
    parts = [
        _select_largest(evidence.scores, _COUNT_BY_SCORE),
        _select_largest(evidence.cosines, _COUNT_BY_COSINE),
        _select_largest(evidence.bm25, _COUNT_BY_BM25),
        _select_largest(evidence.name_bm25, _COUNT_BY_BM25),
    ]
    name_terms = corpus.module_name_terms
    matches = Ragged(name_terms.offsets, compare_terms(description, name_terms.values).T)
    name_scores = matches.reduce_rows(np.maximum) @ evidence.module_word_weights
    name_scores += matches.reduce_rows(np.add).sum(1) / name_terms.lengths.clip(1)
    module_scores = evidence.scores[corpus.module_ids] + evidence.max_member_scores
    for module in _select_largest(module_scores + _LEXICAL_WEIGHT * name_scores, _MODULE_COUNT):
        start, stop = corpus.module_offsets[module : module + 2]
        members = _select_largest(evidence.scores[start + 1 : stop], _COUNT_PER_MODULE)
        parts.append(np.append(start, start + 1 + members))
    for identifier in description.symbol[-1:] or description.identifiers:
        parts.append(_select_named_definitions(evidence, identifier))
    return np.unique(np.concatenate(parts))


def _select_named_definitions(evidence: Evidence, identifier: str) -> Indices:
    """Return the best definitions whose name is `identifier`, preferring its exact spelling."""
    index, name = evidence.corpus.index, normalize_name(identifier)
    words = np.isin(
        np.array(evidence.description.terms, np.uint64),
        np.array(extract_terms(identifier), np.uint64),
    )
    if not words.any():
        return np.zeros(0, np.intp)
    ids = np.flatnonzero(evidence.terms.counts[NAME, words].all(0))
    ids = ids[np.array([normalize_name(index.names[i]) == name for i in ids.tolist()], bool)]
    is_exact = np.array([index.names[i] == identifier for i in ids.tolist()], bool)
    qualifier = evidence.description.symbol[-2:-1]
    is_qualified = np.array([[index.owners[i]] == qualifier for i in ids.tolist()], bool)
    priorities = evidence.scores[ids] + is_exact + is_qualified
    return ids[_select_largest(priorities, _COUNT_BY_IDENTIFIER)]


def _select_largest(values: Floats, count: int) -> Indices:
    """Return the positions of the `count` largest values. Among equal ones, the first win."""
    if len(values) <= max(count, _MAX_SORTED_COUNT):
        return np.argsort(-values, kind="stable")[:count]
    # Most lexical scores are 0, and NumPy partitions equal values 15 times slower.
    threshold = values.min()
    if len(larger_values := values[values > threshold]) >= count:
        threshold = np.partition(larger_values, -count)[-count]
    positions = np.append(np.flatnonzero(values > threshold), np.flatnonzero(values == threshold))
    return positions[:count]
