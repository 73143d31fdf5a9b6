"""A lexical prefilter, which selects the rows that may have a copy without parsing any row.

Without a syntax tree, it masks every name that a row might declare. Two rows are candidates if
their tokens are equal apart from all words, or if LSH pairs them and one nearly contains the other.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import numpy as np
from xxhash import xxh3_64_intdigest

from astvec.dedup.statements import MIN_ROW_SIZE, UNMATCHED_TOKEN_COST
from astvec.errors import SourceError
from astvec.index.columns import ColumnTable, column
from astvec.index.minhash import build_bigram_bit_sets, compute_kgram_minhashes
from astvec.index.normalization import mask_names
from astvec.index.tables import BITSET_WORD_COUNT, MINHASH_COUNT, TokenCodes, to_token_codes
from astvec.languages.grammar import load_grammar
from astvec.languages.registry import get_language
from astvec.languages.spec import Language
from astvec.matching.lsh import find_candidate_pairs
from astvec.sources.source_file import SourceEntry
from astvec.syntax.lexer import WORD, is_digit, tokenize
from astvec.syntax.parser import encode_source, to_parser_text
from astvec.syntax.tokens import PUNCTUATION
from astvec.utils.arrays import (
    Digests,
    Indices,
    Mask,
    Spans,
    compute_offsets,
    expand_row_indices,
    isin_hashes,
    mark_run_starts,
)
from astvec.utils.hashing import hash_spans, match_words

# A shorter row has too few k-grams for LSH, or no code at all, so it is always parsed.
_MIN_TOKEN_COUNT = 14
# Masking is approximate, and types and decorators count here. So the bounds are this multiple of
# the distance that the threshold allows. `benchmarks.dedup prefilter` counts the copies lost.
_DISTANCE_MARGIN = 1.25
_EXTRA_MISSING_FEATURES = 4  # one changed token alters three: itself and its two bigrams
_PAIR_BATCH_SIZE = 1 << 14

_ROW_TERMINATOR = b";\n"  # keeps the context of a row's first token independent of the previous row
_STRING = rb'"(?:[^"\\\n]++|\\.)*+"'
_SINGLE_QUOTED_STRING = rb"'(?:[^'\\\n]++|\\.)*+'"
_CHARACTER = rb"'(?:[^'\\\n]|\\.\w*+)'"  # unlike a string, it does not match Rust's lifetimes
# After one of these, a name before `(` is called and not declared.
_EXPRESSION_OPENERS = "= := ( , ; { } ! + - == != && || return new await if"


@dataclass(frozen=True, eq=False)
class LexicalTable(ColumnTable):
    """The sketches of rows that have not been parsed. A skipped row has zeros."""

    skeleton_hash: Digests = column(np.uint64)  # with one placeholder for all words but numbers
    family: Indices = column(np.uint16)
    token_count: Indices = column(np.int32)  # without punctuation
    feature_bits: Digests = column(np.uint64, BITSET_WORD_COUNT)  # of tokens and their bigrams
    minhashes: TokenCodes = column(np.uint16, MINHASH_COUNT)


def sketch_lexically(shard: Sequence[SourceEntry]) -> tuple[list[str], bytes]:
    """Return the ids of the rows of `shard`, and their serialized `LexicalTable`."""
    texts: dict[str, dict[int, bytes]] = defaultdict(dict)
    for row, entry in enumerate(shard):
        if entry.code and entry.language and not entry.skip_reason:
            with suppress(SourceError):  # reported when the row is parsed
                text = to_parser_text(encode_source(entry.code))
                texts[entry.language][row] = text + _ROW_TERMINATOR
    table = LexicalTable.zeros(len(shard))
    for name, row_texts in texts.items():
        _fill_rows(table, list(row_texts), list(row_texts.values()), get_language(name))
    return [entry.id or "" for entry in shard], next(table.serialize(np.array([0, len(shard)])))


def select_candidate_rows(table: LexicalTable, reference_count: int, threshold: float) -> Mask:
    """Return which rows must be parsed. The last two parameters are those of `match_rows`."""
    _, hash_ids, hash_counts = np.unique(
        table.skeleton_hash, return_inverse=True, return_counts=True
    )
    is_selected: Mask = (hash_counts[hash_ids] > 1) | (table.token_count < _MIN_TOKEN_COUNT)
    is_selected[:1] = True  # so that a reference table never becomes empty

    # Many equal rows would fill all of each other's neighbor slots, and hide an edited copy.
    is_reference = np.arange(len(table)) < reference_count
    row_keys = table.skeleton_hash + table.feature_bits.sum(axis=1) + is_reference
    rows = np.sort(np.unique(row_keys, return_index=True)[1])
    sides = (is_reference[rows], ~is_reference[rows]) if reference_count else None
    pairs = rows[np.stack(find_candidate_pairs(table.minhashes[rows], table.family[rows], sides))]
    for start in range(0, pairs.shape[1], _PAIR_BATCH_SIZE):
        batch = pairs[:, start : start + _PAIR_BATCH_SIZE]
        is_selected[batch[:, _match_pairs(table, batch, _DISTANCE_MARGIN * (1 - threshold))]] = True
    return is_selected


def _match_pairs(table: LexicalTable, pairs: Indices, max_distance: float) -> Mask:
    """Return which `pairs` [2, pairs] have similar sizes and few missing features."""
    counts, bits = table.token_count[pairs], table.feature_bits[pairs]
    size_cost = UNMATCHED_TOKEN_COST * np.abs(counts[0] - counts[1])
    has_similar_size: Mask = size_cost <= max_distance * np.maximum(
        counts.max(axis=0), MIN_ROW_SIZE
    )
    feature_counts = np.bitwise_count(bits).sum(axis=2).min(axis=0)
    missing_counts = feature_counts - np.bitwise_count(bits[0] & bits[1]).sum(axis=1)
    return has_similar_size & (
        missing_counts <= _EXTRA_MISSING_FEATURES + max_distance * feature_counts
    )


def _fill_rows(
    table: LexicalTable, rows: list[int], texts: list[bytes], language: Language
) -> None:
    """Write the sketches of `texts` into `rows` of `table`."""
    text, text_offsets = b"".join(texts), compute_offsets(np.array(list(map(len, texts))))
    data = np.frombuffer(text, np.uint8)
    skipped, strings = _find_comments_and_strings(text, text_offsets, language)
    spans, token_types = tokenize(
        text, language.extra_identifier_bytes, skipped, strings, words=Spans.from_pairs([])
    )
    digests, offsets = hash_spans(text, spans), np.searchsorted(spans.start, text_offsets)
    is_word = (token_types == WORD) & ~is_digit(data[spans.start])
    seed = xxh3_64_intdigest(language.family.encode())
    table.family[rows] = seed & 0xFFFF

    kept = np.flatnonzero(~match_words(digests, ", ; \" '"))  # a formatter may change these
    skeleton = np.where(is_word, np.uint64(0), digests)[kept]
    kept_spans = Spans.from_offsets(np.searchsorted(kept, offsets))
    table.skeleton_hash[rows] = [
        xxh3_64_intdigest(skeleton[start:stop].data, seed) for start, stop in kept_spans
    ]

    keywords = load_grammar(language, language.grammar_entry_points.split()[0]).keywords
    is_masked = _find_renamable_names(digests, is_word & ~match_words(digests, keywords), offsets)
    codes = mask_names(to_token_codes(digests), is_masked)
    # With its brackets and dots, a short row has enough k-grams that an insertion leaves intact.
    table.minhashes[rows] = compute_kgram_minhashes(codes[kept], kept_spans)

    compared = np.flatnonzero(~match_words(digests, PUNCTUATION))
    row_spans = Spans.from_offsets(np.searchsorted(compared, offsets))
    table.token_count[rows] = row_spans.lengths
    table.feature_bits[rows] = build_bigram_bit_sets(
        codes[compared], ~is_masked[compared], row_spans
    )


@cache
def _compile_pattern(language: Language) -> re.Pattern[bytes]:
    """Return the pattern of a comment or a single-line string literal."""
    single_quoted = _CHARACTER if language.quote_equivalence == "never" else _SINGLE_QUOTED_STRING
    return re.compile(b"|".join([language.comment_pattern, _STRING, single_quoted]))


def _find_comments_and_strings(
    text: bytes, text_offsets: Indices, language: Language
) -> tuple[Spans, Spans]:
    """Return the bytes to skip, and the text of the strings that count as tokens."""
    find_matches, data = _compile_pattern(language).finditer, np.frombuffer(text, np.uint8)
    spans = Spans.from_pairs(
        [
            match.span()
            for start, stop in Spans.from_offsets(text_offsets)
            for match in find_matches(text, start, stop - len(_ROW_TERMINATOR))
        ]
    )
    first_bytes = data[spans.start]
    is_quoted = (first_bytes == ord('"')) | (first_bytes == ord("'"))
    is_string = is_quoted & (data[spans.start + 1] != first_bytes)  # not a docstring, nor empty
    # A string with interpolation may contain renamed variables.
    is_interpolation = (data == ord("{")) | (data == ord("$"))
    is_interpolation[:-1] |= (data[:-1] == ord("\\")) & (data[1:] == ord("("))
    is_string &= spans.count(is_interpolation) == 0
    strings = spans.take(is_string)
    return spans.take(~is_string), Spans(strings.start + 1, strings.stop - 1)


def _find_renamable_names(digests: Digests, is_name: Mask, offsets: Indices) -> Mask:
    """Return which tokens a copy may rename: all names but external callees and attributes."""
    is_attribute = np.roll(match_words(digests, ". -> ?."), 1)
    is_callee = np.roll(match_words(digests, "("), -1)
    is_call = is_callee & np.roll(match_words(digests, _EXPRESSION_OPENERS), 1)
    is_renamable = is_name & ~is_attribute & ~is_call
    row_ids = expand_row_indices(offsets)
    keys = digests + row_ids.astype(np.uint64)

    calls = np.flatnonzero(is_name & is_call)
    functions = np.flatnonzero(is_renamable & is_callee & ~np.roll(match_words(digests, "@"), 1))
    is_renamable[calls] = isin_hashes(keys[calls], keys[is_renamable])
    # An attribute with the name of a row's first function mostly belongs to a delegate.
    other_functions = functions[~mark_run_starts(row_ids[functions])]
    attributes = np.flatnonzero(is_name & is_attribute)
    is_renamable[attributes] = isin_hashes(keys[attributes], keys[other_functions])
    return is_renamable
