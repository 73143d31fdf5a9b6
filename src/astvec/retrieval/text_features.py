"""The features by which the ranker orders a shortlist. Each has one value per candidate.

A candidate has four labels: its name, that of its type, that of its module, and its directory.
Coverage is the weighted share of the query's words that something contains. Precision is the share
of a label's words that the query contains. Their soft forms count similar words by their cosines.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from astvec.index.definition_tables import BODY, DOCUMENTATION, NAME, DefinitionCategory
from astvec.index.terms import encode_term, split_words
from astvec.index.text_vectors import encode_texts
from astvec.network.encoder import Encoder
from astvec.retrieval.description import Description, normalize_name
from astvec.retrieval.lexical import compare_terms, saturate_counts
from astvec.retrieval.shortlist import Evidence, select_shortlist
from astvec.utils.arrays import Floats, Indices, Ragged

type Features = dict[str, np.ndarray]

_LABEL_NAMES = ("name", "owner", "module", "directory")
_MIN_SALIENCE = 0.02  # so that a word counts even if the encoder does not know it
_TYPICAL_SUMMARY_LENGTH = 20  # terms


@dataclass(frozen=True, eq=False)
class Candidates:
    """The shortlist of a description, with its features."""

    evidence: Evidence
    ids: Indices
    modules: Indices  # of each candidate
    features: dict[str, Floats]  # in the order of the ranker's inputs
    word_vectors: Floats  # [words, dim]
    salient_weights: Floats  # [words] by their rarity, and by their cosine with the description
    word_matches: Floats  # [words, candidates] 1 if it contains the word, else its best cosine


class _LabelMatches(NamedTuple):
    """The comparison of labels with a description. The last two axes are [labels, candidates]."""

    matches: Floats  # per word
    soft_matches: Floats
    features: Features
    name_cosines: Floats  # [candidates]


def describe_candidates(encoder: Encoder, evidence: Evidence) -> Candidates:
    """Select the shortlist, and compute its features."""
    corpus, description = evidence.corpus, evidence.description
    ids = select_shortlist(evidence)
    modules = corpus.definition_module[ids]
    labels = [
        list(map(corpus.get_name, ids.tolist())),
        [corpus.index.owners[definition_id] for definition_id in ids.tolist()],
        [corpus.modules[module].name for module in modules.tolist()],
        [corpus.modules[module].directory for module in modules.tolist()],
    ]
    word_vectors, compared = _compare_labels(encoder, evidence, labels)
    weights = evidence.word_weights
    salient_weights = weights * (word_vectors @ evidence.vector).clip(_MIN_SALIENCE)
    salient_weights /= salient_weights.sum()

    label_features = compared.features | {
        "coverage": np.tensordot(weights, compared.matches, 1),
        "soft_coverage": np.tensordot(salient_weights, compared.soft_matches, 1),
    }
    features = {
        f"{label}_{feature}": values[position]
        for feature, values in label_features.items()
        for position, label in enumerate(_LABEL_NAMES)
    }
    features["name_cosine"] = compared.name_cosines
    in_labels, near_labels = compared.matches.max(1), compared.soft_matches.max(1)
    contains = evidence.terms.counts[:, :, ids].clip(max=1)
    for scope, in_scope in (
        ("labels", np.zeros_like(in_labels)),
        ("header", contains[DOCUMENTATION]),
        ("all", contains[BODY]),
    ):
        features[f"{scope}_coverage"] = weights @ np.maximum(in_scope, in_labels)
        features[f"{scope}_soft_coverage"] = salient_weights @ np.maximum(in_scope, near_labels)
    features |= _compute_content_features(evidence, ids)
    features |= _compute_module_features(evidence, modules)
    features |= _compute_prior_features(evidence, ids, names=labels[0], module_names=labels[2])
    features |= _compute_query_features(description, len(ids))
    return Candidates(
        evidence=evidence,
        ids=ids,
        modules=modules,
        features={name: np.asarray(values, np.float32) for name, values in features.items()},
        word_vectors=word_vectors,
        salient_weights=salient_weights,
        word_matches=np.maximum(contains[BODY], near_labels),
    )


def _compare_labels(
    encoder: Encoder, evidence: Evidence, labels: list[list[str]]
) -> tuple[Floats, _LabelMatches]:
    """Return the vectors of the description's words, and the comparison of `labels` with it."""
    description = evidence.description
    label_ids: dict[str, int] = {}
    positions = np.array(
        [[label_ids.setdefault(label, len(label_ids)) for label in row] for row in labels]
    )
    word_ids: dict[str, int] = {}
    query_ids, *rows = [
        [word_ids.setdefault(word.lower(), len(word_ids)) for word in words]
        for words in (description.words, *map(split_words, label_ids))
    ]
    label_words = Ragged.from_rows(rows, np.intp)
    # The names are the first labels. The vectors of the others do not improve the ranking.
    vectors = encode_texts(encoder, [*word_ids, *dict.fromkeys(labels[0])])
    word_vectors, name_vectors = np.split(vectors, [len(word_ids)])
    terms = list(map(encode_term, word_ids))
    matches = compare_terms(description, np.array(terms, np.uint64)).T
    soft_matches = np.maximum(matches, word_vectors @ word_vectors[query_ids].T)

    def reduce_labels(operation: np.ufunc, word_values: Floats) -> Floats:
        return Ragged(label_words.offsets, word_values[label_words.values]).reduce_rows(operation)

    lengths = label_words.lengths.clip(1)
    features = {
        "precision": reduce_labels(np.add, matches.max(1)) / lengths,
        "soft_precision": reduce_labels(np.add, soft_matches.max(1)) / lengths,
        "has_bigram": np.array(
            [not description.bigrams.isdisjoint(pairwise(terms[i] for i in row)) for row in rows]
        ),
        "is_mentioned": np.array([label in description.identifiers for label in label_ids]),
    }
    return word_vectors[query_ids], _LabelMatches(
        reduce_labels(np.maximum, matches).T[:, positions],
        reduce_labels(np.maximum, soft_matches).T[:, positions],
        {name: values[positions] for name, values in features.items()},
        name_cosines=(name_vectors @ evidence.vector)[positions[0]],
    )


def _compute_content_features(evidence: Evidence, ids: Indices) -> Features:
    """Return the vector's and the terms' evidence for each definition."""
    index, weights, cosines = evidence.corpus.index, evidence.word_weights, evidence.cosines
    counts = evidence.terms.counts[:, :, ids]
    mean, deviation = evidence.cosine_moments
    summary_lengths = index.definitions.term_counts[ids, DOCUMENTATION] / _TYPICAL_SUMMARY_LENGTH
    return {
        "cosine": cosines[ids],
        "cosine_z_score": (cosines[ids] - mean) / deviation,
        # A vector near the centroid is near every query.
        "centrality": index.take_vectors(ids) @ evidence.corpus.centroid,
        "bm25": evidence.bm25[ids],
        "name_bm25": evidence.name_bm25[ids],
        "parent_bm25": evidence.bm25[ids - index.definitions.parent_distance[ids]],
        "summary_bm25": weights @ saturate_counts(counts[DOCUMENTATION], summary_lengths),
        "summary_coverage": weights @ counts[DOCUMENTATION].clip(max=1),
        "body_coverage": weights @ counts[BODY].clip(max=1),
    }


def _compute_module_features(evidence: Evidence, modules: Indices) -> Features:
    """Return the evidence for each candidate's whole file."""
    corpus, weights = evidence.corpus, evidence.module_word_weights
    counts = evidence.terms.counts[:, :, corpus.module_ids]
    log_counts = np.log1p(counts[BODY])
    definition_counts = np.diff(corpus.module_offsets)
    lengths = corpus.index.definitions.term_counts[corpus.module_ids, BODY]
    features = {
        "file_cosine": evidence.cosines[corpus.module_ids],
        "file_bm25": evidence.module_bm25,
        "file_max_score": evidence.max_member_scores,
        "file_summary_coverage": weights @ counts[DOCUMENTATION].clip(max=1),
        "file_name_share": weights @ np.sqrt(counts[NAME] / definition_counts).clip(max=1),
        # How often it uses each word, relative to the file that uses it most.
        "file_frequency": weights @ (log_counts / (log_counts.max(1, keepdims=True) + 1e-6)),
        "file_log_length": np.log1p(lengths) - np.log1p(lengths.mean()),
        "file_log_definition_count": np.log(definition_counts),
    }
    return {name: values[modules] for name, values in features.items()} | {
        "file_is_shim": np.array([corpus.modules[i].is_shim for i in modules]),
        "file_is_package": np.array([corpus.modules[i].is_package_file for i in modules]),
    }


def _compute_prior_features(
    evidence: Evidence, ids: Indices, names: list[str], module_names: list[str]
) -> Features:
    """Return what each candidate is, and whether it has the name that a symbol query gives."""
    index, description = evidence.corpus.index, evidence.description
    definitions = index.definitions.take(ids)
    parent_categories = index.definitions.category[ids - definitions.parent_distance]
    normalized_names = np.array(list(map(normalize_name, names)))
    _, name_ids, name_counts = np.unique(names, return_inverse=True, return_counts=True)
    return {
        **{f"is_{kind.name.lower()}": definitions.category == kind for kind in DefinitionCategory},
        "is_local": parent_categories >= DefinitionCategory.ANONYMOUS,
        "is_private": np.strings.startswith(names, "_"),
        "is_test": index.is_test[ids] & (not description.mentions_tests),
        "is_documented": definitions.term_counts[:, DOCUMENTATION] > 0,
        "is_named_like_module": normalized_names == list(map(normalize_name, module_names)),
        "is_symbol": np.isin(normalized_names, list(map(normalize_name, description.symbol[-1:]))),
        "log_length": np.log1p(definitions.term_counts[:, BODY]),
        "log_namesake_count": np.log(name_counts[name_ids]),
    }


def _compute_query_features(description: Description, candidate_count: int) -> Features:
    """Return the form of the description, which is the same for all candidates."""
    features = {
        "query_is_symbol": bool(description.symbol),
        "query_is_question": description.is_question,
        "query_has_conjunction": " and " in description.text,
        "query_log_length": np.log(len(description.words)),
        "query_content_share": len(description.words) / len(split_words(description.text)),
    }
    return {name: np.full(candidate_count, value) for name, value in features.items()}
