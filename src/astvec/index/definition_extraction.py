"""Extraction of the definition index's records from source files."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from astvec.index.definition_tables import (
    FIELDS,
    DefinitionCategory,
    DefinitionTable,
    FileDefinitions,
    PostingTable,
    VocabularyTable,
)
from astvec.index.extraction import compute_parent_distances
from astvec.index.tables import IndexedFile
from astvec.index.terms import Terms, extract_term_rows
from astvec.index.text_vectors import encode_code, encode_texts
from astvec.network.encoder import Encoder
from astvec.sources.source_file import SourceEntry, load_sources
from astvec.syntax.batch import parse_batch
from astvec.syntax.definitions import find_definitions, find_enclosing_types
from astvec.syntax.documentation import find_documentation
from astvec.syntax.fragments import WHOLE_FILE, FragmentKind, find_fragments
from astvec.syntax.functions import find_functions
from astvec.syntax.inline_tests import find_inline_tests
from astvec.syntax.suppression import find_imports
from astvec.syntax.tokens import Tokens, extract_tokens
from astvec.syntax.tree import Tree
from astvec.utils.arrays import (
    Floats,
    Indices,
    Mask,
    Spans,
    concatenate_ranges,
    expand_row_indices,
    mark_run_starts,
    normalize_rows,
)

_CATEGORIES = {
    "module": DefinitionCategory.NAMESPACE,
    "extension": DefinitionCategory.NAMESPACE,
    "constant": DefinitionCategory.CONSTANT,
    "macro": DefinitionCategory.CONSTANT,
}  # every other kind is a type
_MAX_SUMMARY_BYTES = 400  # of a doc comment; the summary comes first, and the rest is detail
_PARAGRAPH_BREAK = re.compile(r"\n[ \t]*\n|(?<=\*/)")
_LICENSE_NOTICE = re.compile(
    r"copyright|licensed|license-identifier|(?:mit|public) license", re.IGNORECASE
)
_MAX_COUNT = np.iinfo(np.uint8).max
_MAX_COMPONENT = np.iinfo(np.int8).max


@dataclass(frozen=True, eq=False)
class _Definitions:
    """The definitions of a tree in preorder, with each source before its content."""

    categories: Indices
    nodes: Spans
    names: list[str]
    owners: list[str]
    is_inline_test: Mask


def read_definition_records(shard: Sequence[SourceEntry], encoder: Encoder) -> list[bytes]:
    """Parse the files of `shard`, and return the record of each."""
    sources = load_sources(shard)
    parts = [FileDefinitions()] * len(shard)

    def index_tree(source_indices: list[int], tree: Tree) -> None:
        if len(tokens := extract_tokens(tree)):
            for index, part in zip(source_indices, _extract_files(tokens, encoder), strict=True):
                parts[index] = part

    _, skip_reasons, unparsed_notices = parse_batch(sources, index_tree, for_functions=True)
    return [
        part.serialize(
            IndexedFile(
                entry,
                skip_reasons.get(index, ""),
                source.language,
                list(source.cell_start_lines),
                unparsed_notices.get(index, ""),
            )
        )
        for index, (entry, source, part) in enumerate(zip(shard, sources, parts, strict=True))
    ]


def _extract_files(tokens: Tokens, encoder: Encoder) -> Iterator[FileDefinitions]:
    """Yield the definitions of each source of a tree."""
    tree = tokens.tree
    definitions = _list_definitions(tokens)
    nodes, is_file = definitions.nodes, definitions.categories == DefinitionCategory.FILE
    offsets = np.searchsorted(nodes.start, tree.source_offsets)
    first_lines, last_lines = tree.get_line_ranges(nodes.start, nodes.stop - 1)
    first_lines[is_file] = 1
    last_lines[is_file] = [
        tree.sources[i].line_count for i in np.flatnonzero(np.diff(offsets)).tolist()
    ]

    code, documentation = _find_texts(tokens, nodes, is_file)
    summaries = [_summarize_documentation(tree.text[start:stop]) for start, stop in documentation]
    vectors = _encode_definitions(encoder, tree, definitions, summaries, code)
    scales = np.abs(vectors).max(1, initial=1e-6) / _MAX_COMPONENT
    quantized = (vectors / scales[:, None]).round().astype(np.int8)

    names = extract_term_rows(["" if name.startswith("<") else name for name in definitions.names])
    name_stops = np.where(
        is_file, offsets[1:][expand_row_indices(offsets)], np.arange(len(nodes)) + 1
    )
    summary_terms = extract_term_rows(summaries)
    fields = [
        (names.values, Spans(names.offsets[:-1], names.offsets[name_stops])),
        (summary_terms.values, Spans.from_offsets(summary_terms.offsets)),
        _extract_span_terms(
            tree.text, Spans(np.minimum(documentation.start, code.start), code.stop)
        ),
    ]
    table = DefinitionTable(
        category=definitions.categories,
        parent_distance=np.where(is_file, 0, compute_parent_distances(nodes)),
        first_line=first_lines,
        last_line=last_lines,
        is_inline_test=definitions.is_inline_test,
        term_counts=np.column_stack([spans.lengths for _, spans in fields]),
        vector_scale=scales,
    )
    for (start, stop), *sections in zip(
        pairwise(offsets.tolist()),
        table.serialize(offsets),
        *_serialize_postings(fields, offsets),
        strict=True,
    ):
        yield FileDefinitions(
            definitions.names[start:stop],
            definitions.owners[start:stop],
            [*sections, quantized[start:stop].tobytes()],
        )


def _list_definitions(tokens: Tokens) -> _Definitions:
    """Return the sources that have tokens, and their functions, closures, scripts and the rest."""
    tree = tokens.tree
    language = tree.grammar.language
    functions = find_functions(tree, tokens.is_statement)
    in_functions = tree.mask_subtrees(tree.find_nodes(language.callables))
    is_import = find_imports(tokens, in_functions).to_mask(len(tokens))
    fragments = find_fragments(tokens, functions, is_import)
    code_ids = np.flatnonzero(
        np.isin(fragments.kind, [FragmentKind.FUNCTION, FragmentKind.CLOSURE, FragmentKind.SCRIPT])
    )
    declared = find_definitions(tree, tokens.is_statement, functions)
    files = Spans.from_offsets(tree.source_offsets).take(np.diff(tokens.offsets) > 0)

    nodes = Spans.concatenate(
        files, tree.get_subtree_spans(declared.nodes), fragments.nodes.take(code_ids)
    )
    categories = np.concatenate(
        [
            np.full(len(files), DefinitionCategory.FILE),
            [_CATEGORIES.get(kind, DefinitionCategory.TYPE) for kind in declared.kinds],
            np.where(
                fragments.kind[code_ids] == FragmentKind.FUNCTION,
                DefinitionCategory.FUNCTION,
                DefinitionCategory.ANONYMOUS,
            ),
        ]
    ).astype(np.intp)
    names = [WHOLE_FILE] * len(files) + declared.names + [fragments.names[i] for i in code_ids]
    order = np.lexsort((categories, -nodes.stop, nodes.start))
    nodes = nodes.take(order)
    is_test_token = find_inline_tests(tokens, fragments).to_mask(len(tokens))
    return _Definitions(
        categories=categories[order],
        nodes=nodes,
        names=[names[index] for index in order.tolist()],
        owners=find_enclosing_types(tree, declared, nodes.start),
        is_inline_test=is_test_token[tokens.find_first_tokens(nodes.start)] & (order >= len(files)),
    )


def _find_texts(tokens: Tokens, nodes: Spans, is_file: Mask) -> tuple[Spans, Spans]:
    """Return the bytes of each definition, and of its doc comment or the file's header."""
    tree = tokens.tree
    code = Spans(tree.start[nodes.start], tree.stop[nodes.stop - 1])
    documentation = find_documentation(tree, nodes.start, with_doc_nodes=True)
    for file_bytes, file_nodes in ((code.start, nodes.start), (code.stop, nodes.stop)):
        file_bytes[is_file] = tree.text_offsets[np.searchsorted(tree.roots, file_nodes[is_file])]
    sources = np.flatnonzero(np.diff(tokens.offsets))
    header_sizes = tokens.start[tokens.offsets[sources]] - tokens.source_map.offsets[sources]
    documentation.start[is_file] = code.start[is_file]
    documentation.stop[is_file] = np.minimum(code.start[is_file] + header_sizes, code.stop[is_file])
    return code, documentation


def _summarize_documentation(documentation: bytes) -> str:
    """Return the start of a doc comment or of a file's header, after any license notice."""
    text = documentation.decode(errors="replace")
    paragraphs = _PARAGRAPH_BREAK.split(text)
    kept = [paragraph for paragraph in paragraphs if not _LICENSE_NOTICE.search(paragraph)]
    return " ".join(" ".join(kept).split())[:_MAX_SUMMARY_BYTES]


def _encode_definitions(
    encoder: Encoder, tree: Tree, definitions: _Definitions, summaries: list[str], code: Spans
) -> Floats:
    """Return unit vectors. That of a type or a file combines its header with its members."""
    is_code = definitions.categories >= DefinitionCategory.ANONYMOUS
    other_ids = np.flatnonzero(~is_code)
    headers = []
    for row, (start, stop) in zip(other_ids.tolist(), code.take(other_ids), strict=True):
        if definitions.categories[row] == DefinitionCategory.FILE:
            headers.append(summaries[row])
        else:
            source = tree.text[start : min(stop, start + _MAX_SUMMARY_BYTES // 2)]
            description = summaries[row] or source.decode(errors="replace")
            headers.append(f"{definitions.names[row]} {description}")
    vectors = np.zeros((len(is_code), encoder.architecture.words), np.float32)
    vectors[is_code] = encode_code(encoder, tree, definitions.nodes.take(is_code))
    vectors[other_ids] = encode_texts(encoder, headers)
    member_stops = np.searchsorted(definitions.nodes.start, definitions.nodes.stop[other_ids])
    member_sums = [vectors[row + 1 : stop].sum(0) for row, stop in Spans(other_ids, member_stops)]
    vectors[other_ids] += normalize_rows(np.array(member_sums))
    return normalize_rows(vectors)


def _extract_span_terms(text: bytes, spans: Spans) -> tuple[Terms, Spans]:
    """Return the terms of `text`, and those of each of `spans` as a range of them."""
    bounds, positions = np.unique([spans.start, spans.stop], return_inverse=True)
    segments = [text[start:stop].decode(errors="replace") for start, stop in pairwise(bounds)]
    terms = extract_term_rows(segments)
    return terms.values, Spans(*terms.offsets[positions])


def _serialize_postings(
    fields: list[tuple[Terms, Spans]], offsets: Indices
) -> tuple[Iterator[bytes], Iterator[bytes]]:
    """Return the vocabulary and the postings of each file.

    `fields` has terms and the range of each definition in them. `offsets` delimits the files.
    """
    definition_file = expand_row_indices(offsets)
    distinct_terms, term_ids = np.unique(
        np.concatenate([terms for terms, _ in fields]), return_inverse=True
    )
    # Keys sort by file, term, definition and field.
    shape = len(offsets), len(distinct_terms) + 1, np.diff(offsets).max(), len(FIELDS)
    keys, first_term = [], 0
    for field, (terms, spans) in enumerate(fields):
        ids = np.repeat(np.arange(len(spans)), spans.lengths)
        occurrences = term_ids[concatenate_ranges(spans.start + first_term, spans.lengths)]
        files = definition_file[ids]
        keys.append(np.ravel_multi_index((files, occurrences, ids - offsets[files], field), shape))
        first_term += len(terms)
    distinct_keys, counts = np.unique(np.concatenate(keys), return_counts=True)
    files, term_ids, definition_ids, field_ids = np.unravel_index(distinct_keys, shape)

    is_new_posting = mark_run_starts(distinct_keys // len(FIELDS))
    posting_counts = np.zeros((is_new_posting.sum(), len(FIELDS)), np.uint8)
    posting_counts[np.cumsum(is_new_posting) - 1, field_ids] = counts.clip(max=_MAX_COUNT)
    postings = PostingTable(definition_ids[is_new_posting], posting_counts)
    files, term_ids = files[is_new_posting], term_ids[is_new_posting]
    term_starts = np.flatnonzero(mark_run_starts(files) | mark_run_starts(term_ids))
    vocabulary = VocabularyTable(
        distinct_terms[term_ids[term_starts]], np.diff(term_starts, append=len(files))
    )
    file_indices = np.arange(len(offsets))
    return (
        vocabulary.serialize(np.searchsorted(files[term_starts], file_indices)),
        postings.serialize(np.searchsorted(files, file_indices)),
    )
