"""Subtokens of identifiers and prose, and their counts per program for the text encoder."""

import re
from functools import lru_cache
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
from xxhash import xxh32_intdigest

from astvec.syntax.documentation import find_documentation
from astvec.syntax.functions import Functions
from astvec.syntax.tree import Tree
from astvec.utils.arrays import Indices, Mask, Ragged, Spans, compute_offsets
from astvec.utils.factorization import factorize

_SUBTOKEN = re.compile(
    r"%[\d.]*[a-z]{1,3}\b|\\."  # in strings: %d, \n
    r"|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+"  # parseHTTPHeader2
    r"|[^\W\d_A-Za-z]+"  # other scripts
)
_MAX_CHARACTERS = 120


@lru_cache(maxsize=1 << 15)  # three parts of a model split the same labels
def split_subtokens(label: str) -> tuple[str, ...]:
    """Split `label` into lower-case words, as `parseHTTP2` into `parse`, `http` and `2`."""
    return tuple(map(str.lower, _SUBTOKEN.findall(label, 0, _MAX_CHARACTERS)))


NAME, DOCUMENTATION, BODY = FIELDS = range(3)
# A program has a row of these, sorted by field. A stem occurs once per field.
SUBTOKEN_COUNT = np.dtype([("stem", np.uint32), ("field", np.uint8), ("count", np.uint8)])

# The bundled weights depend on this, and on the shorter stems of `features.sparse`.
_STEM_LENGTH = 6
MAX_DOCUMENTATION_BYTES = 500  # the summary comes first; the rest is detail
MARKUP_PATTERN = re.compile(r"</?\w[^<>\n]*>|[@\\]\w+|:\w+(?=[ :])|https?://\S+")


class ProgramTexts(NamedTuple):
    """The texts that a text encoder reads. Each is listed once, however many programs have it."""

    program_count: int
    names: list[str]  # of functions
    documentation: list[str]  # parallel to `names`
    labels: list[str]  # identifiers and literals
    functions: tuple[Indices, Indices]  # pairs of a program and an index into `names`
    body_labels: tuple[Indices, Indices]  # pairs of a program and an index into `labels`

    @classmethod
    def from_prose(cls, texts: list[str]) -> Self:
        """Return each of `texts` as the documentation of an otherwise empty program."""
        rows = np.arange(len(texts))
        return cls(len(texts), [""] * len(texts), texts, [], (rows, rows), (rows[:0], rows[:0]))


def collect_program_texts(
    tree: Tree, functions: Functions, is_counted: Mask, programs: Spans, with_doc_nodes: bool
) -> ProgramTexts:
    """Return each program's function names, documentation and body.

    `programs` are spans of nodes, and `is_counted` marks the nodes whose text belongs to a body.
    `with_doc_nodes` is the parameter of `find_documentation`.
    """
    texts, text_ids = tree.leaf_texts
    is_body = is_counted & (text_ids >= 0)
    is_body[functions.name_nodes[functions.name_nodes >= 0]] = False
    leaves = np.flatnonzero(is_body)
    body_programs, position = programs.find_contained(leaves)
    # Only its outermost functions say what a program is for.
    function_programs, function = programs.find_contained(functions.nodes)
    is_outermost = (
        _find_enclosing_functions(tree, functions)[function] < programs.start[function_programs]
    )
    function_programs, function = function_programs[is_outermost], function[is_outermost]
    function_ids, function = np.unique(function, return_inverse=True)

    documentation = [
        tree.text[start : min(stop, start + MAX_DOCUMENTATION_BYTES)].decode(errors="replace")
        for start, stop in find_documentation(tree, functions.nodes[function_ids], with_doc_nodes)
    ]
    distinct, label_ids = factorize(text_ids[leaves])
    return ProgramTexts(
        program_count=len(programs),
        names=[functions.names[index] for index in function_ids.tolist()],
        documentation=documentation,
        labels=[texts[index] for index in text_ids[leaves[distinct]].tolist()],
        functions=(function_programs, function),
        body_labels=(body_programs, label_ids[position]),
    )


def count_stems(texts: ProgramTexts) -> Ragged:
    """Return the `SUBTOKEN_COUNT` entries of each program."""
    keys = [
        _encode_keys(NAME, list(map(stem_label, texts.names)), *texts.functions),
        _encode_keys(DOCUMENTATION, list(map(stem_prose, texts.documentation)), *texts.functions),
        _encode_keys(BODY, list(map(stem_label, texts.labels)), *texts.body_labels),
    ]
    return _count_keys(np.concatenate(keys), texts.program_count)


def stem_prose(text: str) -> tuple[int, ...]:
    """Return the hashed stems of `text`, without markup."""
    return tuple(chain.from_iterable(map(stem_label, MARKUP_PATTERN.sub(" ", text).split())))


@lru_cache(maxsize=1 << 17)
def stem_label(label: str) -> tuple[int, ...]:
    """Return the hashed stems of the subtokens of `label`."""
    return tuple(map(hash_stem, split_subtokens(label)))


@lru_cache(maxsize=1 << 14)
def hash_stem(word: str) -> int:
    """Hash a prefix of `word`, so that `compares` equals `comparison` and `keys` equals `key`."""
    singular = word[:-1] if len(word) > 3 and word.endswith("s") else word
    return xxh32_intdigest(singular[:_STEM_LENGTH].encode(errors="replace"))


def _find_enclosing_functions(tree: Tree, functions: Functions) -> Indices:
    """Return the node of the function around each function, or -1."""
    is_function = np.zeros(len(tree), bool)
    is_function[functions.nodes] = True
    enclosing = tree.find_nearest_ancestors(is_function, tree.parent[functions.nodes])
    return np.where(is_function[enclosing], enclosing, -1)


def _encode_keys(
    field: int, stems: list[tuple[int, ...]], program: Indices, item: Indices
) -> Indices:
    """Return one integer of program, field and stem for each stem of each program's item."""
    item_stems = Ragged.from_rows(stems, np.intp).take(item)
    keys: Indices = np.repeat(program << 34 | field << 32, item_stems.lengths) | item_stems.values
    return keys


def _count_keys(keys: Indices, program_count: int) -> Ragged:
    keys, counts = np.unique(keys, return_counts=True)
    entries = np.empty(len(keys), SUBTOKEN_COUNT)
    entries["stem"], entries["field"] = keys & 0xFFFFFFFF, (keys >> 32) & 3
    entries["count"] = np.minimum(counts, 255)
    return Ragged(compute_offsets(np.bincount(keys >> 34, minlength=program_count)), entries)
