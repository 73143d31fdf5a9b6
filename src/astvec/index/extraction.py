"""Extraction of the index's table rows from a flat syntax tree."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from astvec.index.minhash import WINNOW_KGRAM_SIZE, Sketches, sketch_fragments, winnow_kgrams
from astvec.index.normalization import Normalization, normalize_tokens
from astvec.index.roles import assign_token_roles, mask_keywords
from astvec.index.tables import (
    BOUNDARY,
    BRANCH,
    EXCLUDED_FROM_COMPARISON,
    EXCLUDED_FROM_SIZE,
    INLINE_TEST,
    LITERAL,
    LOCAL,
    NO_MATCH,
    VARIABLE,
    FragmentTable,
    KgramTable,
    LineTable,
    StatementTable,
    TokenCodes,
    TokenTable,
    to_token_codes,
)
from astvec.syntax import suppression
from astvec.syntax.alpha_equivalence import get_family_seed, hash_fragments
from astvec.syntax.bindings import Bindings, match_called_tokens, resolve_bindings
from astvec.syntax.fragments import (
    BRANCH_KEYWORDS,
    FragmentKind,
    Fragments,
    count_parameters,
    find_fragments,
)
from astvec.syntax.functions import find_functions
from astvec.syntax.inline_tests import find_inline_tests
from astvec.syntax.lexer import STRING, WORD, is_digit
from astvec.syntax.tokens import Tokens, extract_tokens
from astvec.syntax.tree import Tree
from astvec.utils.arrays import Indices, Mask, Spans
from astvec.utils.hashing import mix_bits


@dataclass(frozen=True, eq=False)
class ExtractedTables:
    """The tables of one tree. Token positions run through all its sources."""

    token_offsets: Indices  # [sources + 1]
    tokens: TokenTable
    lines: LineTable
    statements: StatementTable
    kgrams: KgramTable
    fragments: FragmentTable
    fragment_names: list[str]
    fragment_nodes: Spans

    def split_names_by_source(self) -> Iterator[list[str]]:
        """Yield the names of each source's fragments."""
        offsets = np.searchsorted(self.fragments.start, self.token_offsets).tolist()
        return (self.fragment_names[start:stop] for start, stop in pairwise(offsets))


def extract_tables(tree: Tree) -> ExtractedTables | None:
    """Return the tables of the sources of `tree`, or None if they have no tokens."""
    tokens = extract_tokens(tree)
    if not len(tokens):
        return None
    functions = find_functions(tree, tokens.is_statement)
    language = tree.grammar.language
    in_functions = tree.mask_subtrees(tree.find_nodes(language.callables))
    is_import = suppression.find_imports(tokens, in_functions).to_mask(len(tokens))
    fragments = find_fragments(tokens, functions, is_import)
    bindings = resolve_bindings(tokens, functions)
    is_ignored = suppression.find_ignored_tokens(tokens, fragments).to_mask(len(tokens))
    is_accepted = suppression.find_accepted_tokens(tokens, fragments).to_mask(len(tokens))

    codes = to_token_codes(tokens.digest)
    is_type = suppression.find_type_annotations(tokens).to_mask(len(tokens))
    flags = _compute_flags(tokens, fragments, bindings, is_type, is_import, is_ignored)
    table = TokenTable(codes, flags, assign_token_roles(tokens, bindings, codes, flags, is_type))
    lines = _build_line_table(tokens)
    normalized = normalize_tokens(table.code, flags, Normalization.BLOCKS)
    # Accepted code keeps its statement hashes, by which an inconsistent change finds it.
    statements = _build_statement_table(tokens, flags, normalized, lines)
    flags[is_accepted] |= BOUNDARY
    normalized[is_accepted] = NO_MATCH
    return ExtractedTables(
        token_offsets=tokens.offsets,
        tokens=table,
        lines=lines,
        statements=statements,
        kgrams=_build_kgram_table(tokens, normalized),
        fragments=_build_fragment_table(
            tokens, fragments, bindings, table, lines, is_ignored, is_accepted
        ),
        fragment_names=fragments.names,
        fragment_nodes=fragments.nodes,
    )


def compute_sketches(
    tokens: Tokens, compared: Indices, codes: TokenCodes, is_local: Mask, spans: Spans
) -> Sketches:
    """Return the sketches of `spans`. The last three arguments index the `compared` tokens."""
    token_types = tokens.token_type.take(compared)
    is_word = ((token_types == WORD) | (token_types == STRING)) & ~mask_keywords(tokens, codes)
    return sketch_fragments(codes, is_local, is_word, spans)


def _compute_flags(
    tokens: Tokens,
    fragments: Fragments,
    bindings: Bindings,
    is_type: Mask,
    is_import: Mask,
    is_ignored: Mask,
) -> NDArray[np.uint8]:
    token_count = len(tokens)
    is_annotation = suppression.find_decorators(tokens).to_mask(token_count)
    is_stub = suppression.find_stubs(tokens).to_mask(token_count)
    is_function = fragments.kind >= FragmentKind.CLOSURE
    # The types of a class's fields are its content, but those in a function only annotate it.
    is_type_hint = is_type & fragments.tokens.take(is_function).to_mask(token_count)
    is_boilerplate = is_import | is_annotation | is_type_hint | is_stub

    flags = np.zeros(token_count, np.uint8)
    for flag, is_set in (
        (EXCLUDED_FROM_SIZE, tokens.is_punctuation | is_boilerplate),
        (EXCLUDED_FROM_COMPARISON, tokens.is_punctuation | is_annotation | is_type),
        (LITERAL, (tokens.token_type == STRING) | is_digit(tokens.first_byte)),
        (BOUNDARY, is_import | is_ignored),
        (INLINE_TEST, find_inline_tests(tokens, fragments).to_mask(token_count)),
    ):
        flags |= is_set * np.uint8(flag)
    name_nodes = fragments.name_nodes[is_function]
    branch_nodes = np.flatnonzero(tokens.tree.match_tokens(*BRANCH_KEYWORDS))
    flags[tokens.find_first_tokens(name_nodes[name_nodes >= 0])] |= EXCLUDED_FROM_COMPARISON
    flags[tokens.find_first_tokens(branch_nodes)] |= BRANCH
    flags[bindings.tokens[~bindings.is_top_level]] |= LOCAL
    flags[_select_renamable_variables(tokens, fragments, bindings.variables)] |= VARIABLE
    return flags


def _select_renamable_variables(
    tokens: Tokens, fragments: Fragments, variables: Indices
) -> Indices:
    """Return the `variables` that a pasted block may rename: all but callees, constants and fields.

    Locals are not enough, since whether a variable is local depends on where the block is pasted.
    """
    first_byte = tokens.first_byte[variables]
    is_constant = (first_byte >= ord("A")) & (first_byte <= ord("Z"))
    in_type = fragments.tokens.take(fragments.kind == FragmentKind.TYPE).to_mask(len(tokens))
    in_function = fragments.tokens.take(fragments.kind >= FragmentKind.MACRO).to_mask(len(tokens))
    is_field = in_type[variables] & ~in_function[variables]
    return variables[~is_constant & ~is_field & ~match_called_tokens(tokens, variables)]


def _build_line_table(tokens: Tokens) -> LineTable:
    source_map = tokens.source_map
    line_breaks = np.flatnonzero(np.frombuffer(source_map.text, np.uint8) == ord("\n"))
    stops = np.searchsorted(tokens.start, line_breaks)
    starts = np.append(0, stops[:-1])
    code_lines = np.flatnonzero(stops > starts)
    first_lines = np.searchsorted(line_breaks, source_map.offsets)
    source_indices = np.searchsorted(first_lines, code_lines, side="right") - 1
    return LineTable(starts[code_lines], code_lines - first_lines[source_indices] + 1)


def _build_statement_table(
    tokens: Tokens, flags: NDArray[np.uint8], normalized: TokenCodes, lines: LineTable
) -> StatementTable:
    tree = tokens.tree
    is_statement = tokens.is_statement & ~tree.match_kinds(tree.grammar.language.blocks)
    statement_nodes = np.flatnonzero(is_statement | tree.match_tokens("else"))
    is_start = np.zeros(len(tokens) + 1, bool)
    is_start[tokens.find_first_tokens(statement_nodes)] = is_start[tokens.offsets] = True
    starts = np.flatnonzero(is_start)

    compared = np.flatnonzero((flags & EXCLUDED_FROM_COMPARISON) == 0)
    spans = Spans.from_offsets(np.searchsorted(compared, starts))
    starts, spans = starts[:-1][spans.lengths > 0], spans.take(spans.lengths > 0)
    positions = np.arange(len(compared)) - np.repeat(spans.start, spans.lengths)
    token_hashes = mix_bits(((positions << 16) + normalized.take(compared) + 1).astype(np.uint64))
    is_counted = (flags.take(compared) & EXCLUDED_FROM_SIZE) == 0
    return StatementTable(
        start=starts,
        digest=(np.add.reduceat(token_hashes, spans.start) >> np.uint64(32)).astype(np.uint32),
        first_line=lines.find_line_numbers(starts),
        last_line=lines.find_line_numbers(compared[spans.stop - 1]),
        size=np.add.reduceat(is_counted, spans.start, dtype=np.intp),
    )


def _build_kgram_table(tokens: Tokens, normalized: TokenCodes) -> KgramTable:
    salt = get_family_seed(tokens) & 0xFFFFFF
    kgrams = KgramTable(*winnow_kgrams(normalized, tokens.offsets, salt))
    spans = Spans(kgrams.start, kgrams.start + WINNOW_KGRAM_SIZE)
    return kgrams.take(spans.count(normalized == NO_MATCH) == 0)


def _build_fragment_table(
    tokens: Tokens,
    fragments: Fragments,
    bindings: Bindings,
    table: TokenTable,
    lines: LineTable,
    is_ignored: Mask,
    is_accepted: Mask,
) -> FragmentTable:
    spans, flags = fragments.tokens, table.flags
    is_counted = (flags & EXCLUDED_FROM_SIZE) == 0
    compared = np.flatnonzero((flags & EXCLUDED_FROM_COMPARISON) == 0)
    # Files and types are compared only for equality, so they get empty sketches.
    is_container = (fragments.kind == FragmentKind.FILE) | (fragments.kind == FragmentKind.TYPE)
    compared_spans = Spans(
        np.searchsorted(compared, spans.start),
        np.searchsorted(compared, np.where(is_container, spans.start, spans.stop)),
    )
    is_local = (flags.take(compared) & LOCAL) != 0
    sketches = compute_sketches(
        tokens, compared, table.code.take(compared), is_local, compared_spans
    )
    exact_hash, renamed_hash = hash_fragments(tokens, fragments, bindings)
    return FragmentTable(
        start=spans.start,
        stop=spans.stop,
        kind=fragments.kind,
        parent_distance=compute_parent_distances(spans),
        first_line=lines.find_line_numbers(spans.start),
        last_line=lines.find_line_numbers(spans.stop - 1),
        exact_hash=exact_hash,
        renamed_hash=renamed_hash,
        family=np.full(len(spans), get_family_seed(tokens) & 0xFFFF),
        size=spans.count(is_counted),
        compared_count=compared_spans.lengths,
        literal_count=spans.count(is_counted & ((flags & LITERAL) != 0)),
        branch_count=spans.count((flags & BRANCH) != 0),
        parameter_count=count_parameters(tokens, fragments),
        is_ignored=spans.count(is_ignored) > 0,
        is_accepted=spans.count(is_accepted) > 0,
        bigram_bits=sketches.bigram_bits,
        normalized_bigram_bits=sketches.normalized_bigram_bits,
        minhashes=sketches.minhashes,
    )


def compute_parent_distances(spans: Spans) -> Indices:
    """Return how many rows back each span's enclosing span is, or 0. `spans` are in preorder."""
    distances: list[int] = []
    ancestors: list[tuple[int, int]] = []  # the row and the stop of each span that is still open
    for row, (_, stop) in enumerate(spans):
        while ancestors and ancestors[-1][1] < stop:
            ancestors.pop()
        distances.append(row - ancestors[-1][0] if ancestors else 0)
        ancestors.append((row, stop))
    return np.array(distances, np.intp)
