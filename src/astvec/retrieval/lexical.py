"""Lexical evidence: where the words of a description occur, and BM25 scores from that."""

from dataclasses import dataclass

import numpy as np

from astvec.index.definition_tables import FIELDS, DefinitionIndex
from astvec.index.terms import PREFIX_BYTES, TERM_BYTES, Terms, hash_prefixes
from astvec.retrieval.description import Description
from astvec.utils.arrays import Floats, Indices, concatenate_ranges

# An occurrence of a related term, such as `auth` for `authentication`, counts this much.
_RELATED_TERM_WEIGHT = 0.5
_MIN_COMMON_PREFIX_BYTES = 6  # of related terms, unless one is a prefix of the other
_BM25_SATURATION = 1.2  # the usual k1
_BM25_LENGTH_WEIGHT = 0.75  # the usual b


@dataclass(frozen=True, eq=False)
class TermCounts:
    """The occurrences of a description's words in an index."""

    counts: Floats  # [fields, words, definitions]
    definition_counts: Indices  # [words] the definitions that contain exactly the word's term
    file_counts: Indices  # [words] likewise


def compare_terms(description: Description, terms: Terms) -> Floats:
    """Return [words, terms]: 1 for equal terms, less for related ones, and otherwise 0."""
    query = np.array(description.terms, np.uint64)[:, None]
    difference = query ^ terms
    common_bytes = np.bitwise_count(~difference & (difference - np.uint64(1))) >> 3
    shorter_bytes = _count_bytes(np.minimum(query, terms))
    is_related = common_bytes >= shorter_bytes.clip(PREFIX_BYTES, _MIN_COMMON_PREFIX_BYTES)
    weights = np.where(difference == 0, 1, is_related * _RELATED_TERM_WEIGHT).astype(np.float32)
    for compound, row in description.compounds.items():
        weights[row : row + 2, terms == compound] = 1
    return weights


def count_terms(index: DefinitionIndex, description: Description) -> TermCounts:
    """Return how often each word occurs in each field of each definition."""
    vocabulary = index.vocabulary
    query_terms = np.array([*description.terms, *description.compounds], np.uint64)
    rows = index.rows_by_prefix.take(np.unique(hash_prefixes(query_terms)).astype(np.intp)).values
    terms, term_ids = np.unique(vocabulary.term[rows], return_inverse=True)
    term_weights = compare_terms(description, terms)
    is_matched = term_weights.any(0)[term_ids]
    rows, all_weights = rows[is_matched], term_weights[:, term_ids[is_matched]]
    words, matches = np.nonzero(all_weights)
    rows, weights = rows[matches], all_weights[words, matches]

    lengths = vocabulary.posting_count[rows]
    postings = index.postings.take(concatenate_ranges(index.posting_offsets[rows], lengths))
    files = np.searchsorted(index.vocabulary_offsets, rows, side="right") - 1
    word_count, definition_count = len(description.terms), len(index.definitions)
    cells = np.repeat(words * definition_count + index.definition_offsets[files], lengths)
    cells += postings.definition
    posting_weights = np.repeat(weights, lengths)
    counts = np.zeros((len(FIELDS), word_count * definition_count), np.float32)
    for field in FIELDS:
        np.add.at(counts[field], cells, postings.counts[:, field] * posting_weights)
    is_equal = weights == 1
    return TermCounts(
        counts.reshape(len(FIELDS), word_count, definition_count),
        np.bincount(words[is_equal], lengths[is_equal], word_count),
        np.bincount(words[is_equal], minlength=word_count),
    )


def compute_word_weights(frequencies: Indices, total: int) -> Floats:
    """Return BM25's inverse document frequencies, scaled to a sum of 1."""
    idf = np.log1p((np.maximum(total - frequencies, 0) + 0.5) / (frequencies + 0.5) + 0.1)
    weights: Floats = (idf / idf.sum()).astype(np.float32)
    return weights


def saturate_counts(counts: Floats, relative_lengths: Floats) -> Floats:
    """Return BM25's term frequencies between 0 and 1. A document of typical length has 1."""
    norms = _BM25_SATURATION * (1 - _BM25_LENGTH_WEIGHT + _BM25_LENGTH_WEIGHT * relative_lengths)
    return counts / (counts + norms.astype(np.float32))


def _count_bytes(terms: Terms) -> Indices:
    return np.searchsorted(1 << 8 * np.arange(TERM_BYTES, dtype=np.uint64), terms, side="right")
