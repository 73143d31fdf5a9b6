"""Properties of function declarations: whether one is a method, exported, async and so on."""

from typing import NamedTuple

import numpy as np

from astvec.index.tables import Index, TokenCodes, TokenRole, to_token_codes
from astvec.languages.registry import LANGUAGES
from astvec.syntax.fragments import FragmentKind
from astvec.utils.arrays import Indices, Mask, Spans, compute_offsets, concatenate_ranges
from astvec.utils.hashing import hash_byte_strings, hash_words

_MAX_HEADER_TOKENS = 48  # before a function's name; longer headers are mostly annotations


class Declarations(NamedTuple):
    """One item per function."""

    is_method: Mask
    is_nested: Mask  # in another function or a closure
    is_constructor: Mask
    is_override: Mask
    is_static: Mask
    is_private: Mask
    has_export_keyword: Mask
    is_async: Mask
    uses_self: Mask


def hash_names(names: list[str]) -> TokenCodes:
    """Return the token code of each name, without its qualifier."""
    unqualified = [name.rpartition("::")[2].encode(errors="replace") for name in names]
    return to_token_codes(hash_byte_strings(unqualified))


def describe_declarations(index: Index, function_ids: Indices) -> Declarations:
    """Return the properties of the functions `function_ids`."""
    fragments, codes = index.fragments, index.tokens.code
    names = [index.names[function_id] for function_id in function_ids.tolist()]
    spans = fragments.tokens.take(function_ids)
    positions = concatenate_ranges(spans.start, spans.lengths)
    bodies = Spans.from_offsets(compute_offsets(spans.lengths))
    body_codes = codes.take(positions)

    # The header is the tokens before the name, from two before the fragment for `export default`.
    window = spans.start[:, None] + np.arange(-2, _MAX_HEADER_TOKENS)
    file_indices = index.fragment_file[function_ids, None]
    is_in_file = window >= index.token_offsets[file_indices]
    is_in_file &= window < index.token_offsets[file_indices + 1]
    window_codes = codes.take(window, mode="clip") * is_in_file
    is_name = window_codes[:, 2:] == hash_names(names)[:, None]
    name_positions = spans.start + is_name.argmax(1)
    header_codes = np.where(window < name_positions[:, None], window_codes, 0)

    def has_modifier(words: str) -> Mask:
        return _match_codes(header_codes, words).any(1)

    has_parent = fragments.parent_distance[function_ids] > 0
    parents = fragments.parent[function_ids]
    parent_kinds = np.where(has_parent, fragments.kind[parents], FragmentKind.FILE)
    # A Go receiver, or a C++ or Lua qualifier, precedes the name of a method outside its type.
    is_qualified = _match_codes(codes.take(name_positions - 1, mode="clip"), ") :: . :")
    is_qualified &= name_positions > spans.start
    return Declarations(
        is_method=(parent_kinds == FragmentKind.TYPE) | is_qualified,
        is_nested=parent_kinds >= FragmentKind.CLOSURE,
        is_constructor=np.array([_is_constructor(index, i) for i in function_ids.tolist()], bool),
        is_override=has_modifier("override Override virtual"),
        is_static=has_modifier("static staticmethod"),
        is_private=has_modifier("private fileprivate")
        | np.strings.startswith(np.array(names, str), "_"),
        has_export_keyword=has_modifier("export pub public exports"),
        is_async=bodies.count(_match_codes(body_codes, "async await suspend")) > 0,
        uses_self=bodies.count(index.tokens.role.take(positions) == TokenRole.SELF_MEMBER) > 0,
    )


def _is_constructor(index: Index, function_id: int) -> bool:
    *qualifiers, name = index.names[function_id].split("::")
    parent_id = index.fragments.parent.item(function_id)
    if index.fragments.kind.item(parent_id) != FragmentKind.TYPE:
        return name in qualifiers  # defined outside its class, as in `Table::Table`
    language = LANGUAGES[index.files[index.fragment_file[function_id]].language]
    return name in language.constructor_names or name == index.names[parent_id]


def _match_codes(codes: TokenCodes, words: str) -> Mask:
    is_match: Mask = np.logical_or.reduce(
        [codes == code for code in to_token_codes(hash_words(words))]
    )
    return is_match
