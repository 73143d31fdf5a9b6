"""The hashes and sketches of table rows. Each row is a whole program that may rename any name."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from astvec.dedup.statements import hash_statements
from astvec.dedup.trivial_rows import find_prompts, find_trivial_functions, hash_documentation
from astvec.features.programs import NO_CODE_MESSAGE
from astvec.index.columns import ColumnTable, column
from astvec.index.extraction import compute_sketches
from astvec.index.minhash import compute_kgram_minhashes
from astvec.index.normalization import mask_names
from astvec.index.tables import BITSET_WORD_COUNT, MINHASH_COUNT, TokenCodes, to_token_codes
from astvec.sources.source_file import SourceEntry, load_sources
from astvec.syntax import suppression
from astvec.syntax.alpha_equivalence import (
    find_function_name_tokens,
    find_self_references,
    get_family_seed,
    hash_sources,
)
from astvec.syntax.batch import parse_batch
from astvec.syntax.bindings import Bindings, resolve_bindings
from astvec.syntax.fragment_names import derive_type_name
from astvec.syntax.fragments import FragmentKind, Fragments
from astvec.syntax.functions import Functions, find_functions
from astvec.syntax.tokens import Tokens, extract_tokens
from astvec.syntax.tree import Tree
from astvec.utils.arrays import Digests, Indices, Mask, Spans, expand_row_indices, isin_hashes
from astvec.utils.hashing import mix_bits


@dataclass(frozen=True, eq=False)
class RowTable(ColumnTable):
    """The `FragmentTable` columns that matching needs. A skipped row has zeros."""

    is_read: Mask = column(bool)
    exact_hash: Digests = column(np.uint64)
    renamed_hash: Digests = column(np.uint64)
    family: Indices = column(np.uint16)
    compared_count: Indices = column(np.int32)  # 0 for a trivial row, which has no edited copies
    statement_count: Indices = column(np.int32)
    normalized_bigram_bits: Digests = column(np.uint64, BITSET_WORD_COUNT)
    minhashes: TokenCodes = column(np.uint16, MINHASH_COUNT)


@dataclass(frozen=True, eq=False)
class SketchedShard:
    """A worker's result for one shard."""

    ids: list[str]
    read_count: int
    table: bytes  # a serialized `RowTable`
    statements: bytes  # of all rows, as records of `STATEMENT_DTYPE`
    notices: list[tuple[str, str]]  # the name and the reason of each row not completely read


def sketch_rows(shard: Sequence[SourceEntry]) -> SketchedShard:
    """Parse the rows of `shard`, and return their hashes, sketches and statements."""
    table = RowTable.zeros(len(shard))
    statements = [b""] * len(shard)

    def sketch_tree(rows: list[int], tree: Tree) -> None:
        if len(tokens := extract_tokens(tree)):
            for row, records in zip(rows, _fill_rows(table, rows, tokens), strict=True):
                statements[row] = records

    parsed = parse_batch(load_sources(shard), sketch_tree, for_functions=False)
    reasons = parsed.unparsed_notices | {
        row: parsed.skip_reasons.get(row, NO_CODE_MESSAGE)
        for row in np.flatnonzero(~table.is_read).tolist()
    }
    return SketchedShard(
        [entry.id or "" for entry in shard],
        int(table.is_read.sum()),
        next(table.serialize(np.array([0, len(shard)]))),
        b"".join(statements),
        [(shard[row].display_name, reasons[row]) for row in sorted(reasons)],
    )


def _fill_rows(table: RowTable, rows: list[int], tokens: Tokens) -> list[bytes]:
    """Write the sources of `tokens` into `rows` of `table`, and return their statements."""
    functions = find_functions(tokens.tree, tokens.is_statement)
    bindings, sources = resolve_bindings(tokens, functions), tokens.get_source_spans()
    function_names = np.sort(find_function_name_tokens(tokens, functions))
    table.is_read[rows] = sources.lengths > 0
    table.family[rows] = get_family_seed(tokens) & 0xFFFF

    is_annotation = Spans.concatenate(
        suppression.find_decorators(tokens), suppression.find_type_annotations(tokens)
    ).to_mask(len(tokens))
    is_compared = ~(tokens.is_punctuation | is_annotation)
    is_bracket = tokens.match_words("( ) [ ]") & ~is_annotation
    name_keys = _compute_name_keys(tokens, functions, bindings)
    statements, statement_spans = hash_statements(
        tokens, functions, is_compared, is_bracket, name_keys
    )
    table.statement_count[rows] = statement_spans.lengths

    # A prompt is identified by its documentation. Without any, its name counts, as an accessor's.
    is_prompt = find_prompts(tokens, functions, is_compared)
    is_trivial = is_prompt | find_trivial_functions(statements, statement_spans)
    documentation = hash_documentation(tokens, is_prompt)
    exact, renamed = np.array(hash_sources(tokens, bindings, function_names), np.uint64)
    owners, name_ids = sources.find_contained(function_names)
    is_named = (is_trivial & (documentation == 0))[owners]
    np.add.at(renamed, owners[is_named], tokens.digest[function_names[name_ids[is_named]]])
    table.exact_hash[rows] = exact + documentation
    table.renamed_hash[rows] = renamed + documentation

    compared = np.flatnonzero(is_compared)
    spans = Spans(np.searchsorted(compared, sources.start), np.searchsorted(compared, sources.stop))
    codes, is_local = to_token_codes(tokens.digest[compared]), name_keys[compared] != 0
    sketches = compute_sketches(tokens, compared, codes, is_local, spans)
    table.normalized_bigram_bits[rows] = sketches.normalized_bigram_bits
    table.minhashes[rows] = compute_kgram_minhashes(mask_names(codes, is_local), spans)
    table.compared_count[rows] = spans.lengths * ~is_trivial
    return [statements[start:stop].tobytes() for start, stop in statement_spans]


def _compute_name_keys(tokens: Tokens, functions: Functions, bindings: Bindings) -> Digests:
    """Return a key per token for the variable, function or type that its source declares, or 0."""
    tree = tokens.tree
    type_nodes = tree.find_nodes(tree.grammar.language.types).tolist()
    type_names = np.array([derive_type_name(tree, node)[0] for node in type_nodes], np.intp)
    names = np.concatenate([functions.name_nodes, type_names])
    # Adding the source index keeps one row's function name from masking a word in another row.
    keys = tokens.digest + expand_row_indices(tokens.offsets).astype(np.uint64)
    is_declared = isin_hashes(keys, keys[tokens.find_first_words(names[names >= 0])])

    # Inside `count`, a call such as `self.data.count()` is a call of another function.
    fragments = Fragments(
        kind=np.full(len(functions.nodes), FragmentKind.FUNCTION),
        tokens=tokens.get_node_spans(functions.nodes),
        nodes=Spans(functions.nodes, tokens.tree.end[functions.nodes]),
        names=functions.names,
        name_nodes=functions.name_nodes,
    )
    words = np.flatnonzero(is_declared)
    owners, word_ids = fragments.tokens.find_contained(words)
    owner_names = tokens.digest[tokens.find_first_tokens(functions.name_nodes[owners])]
    is_declared[words[word_ids][tokens.digest[words[word_ids]] == owner_names]] = False
    is_declared[find_self_references(tokens, fragments, bindings)] = True
    is_local = ~bindings.is_top_level & ~is_declared[bindings.tokens]
    keys[bindings.tokens[is_local]] += mix_bits(bindings.scope_start[is_local].astype(np.uint64))
    is_declared[bindings.tokens] = True
    return keys * is_declared
