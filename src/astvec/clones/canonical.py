"""The implementation that a family should keep, and how each other one differs from it."""

import re
from functools import cached_property, lru_cache

import numpy as np

from astvec.clones.context import CloneGroup, CloneInstance
from astvec.index.tables import CODE_COUNT, Index, TokenRole, to_token_codes
from astvec.matching.declarations import describe_declarations, hash_names
from astvec.matching.file_relations import SHARED_MODULE_PATH
from astvec.sources.containers import split_lines
from astvec.sources.source_file import read_source
from astvec.syntax.fragments import FragmentKind
from astvec.utils.arrays import Indices
from astvec.utils.hashing import hash_byte_strings

# A string, a name or a number, or an operator.
_LEXEME = re.compile(
    r""""[^"\n]*"|'[^'\n]*'|\d[\w.]*|\$?\w[\w$]*|[<>=!]=+|[-+*/%<>!]|&&|\|\||\?\?"""
)
# The tokens that say least about what a function does.
_UNNAMED_ROLES = (TokenRole.OTHER, TokenRole.TYPE, TokenRole.KEYWORD)
_MAX_TOKEN_LENGTH = 24  # in characters
_MAX_NAMED_TOKEN_COUNT = 3  # on each side of a difference, so that it fits in a line


class FamilyDescriber:
    """Describes the `groups` that consist of named functions."""

    def __init__(self, index: Index, groups: list[CloneGroup]) -> None:
        self._index = index
        self._function_ids = np.array(
            [
                instance.fragment_id
                for group in filter(self.is_family, groups)
                for instance in group
            ],
            np.intp,
        )
        self._read_lines = lru_cache(maxsize=256)(
            lambda file_index: split_lines(read_source(index.files[file_index].entry).text)
        )
        self._spellings: dict[int, dict[int, str]] = {}

    def is_family(self, group: CloneGroup) -> bool:
        """Return whether all instances of `group` are named functions."""
        kinds = self._index.fragments.kind
        return all(
            instance.fragment_id >= 0 and kinds.item(instance.fragment_id) == FragmentKind.FUNCTION
            for instance in group
        )

    def select_canonical(self, group: CloneGroup) -> CloneInstance:
        """Return the instance that the others can best call, or the first of equally good ones."""
        return max(group, key=lambda instance: self._priorities[instance.fragment_id])

    def describe_difference(self, instance: CloneInstance, canonical: CloneInstance) -> str:
        """Return a phrase that says how `instance` differs from `canonical`."""
        fragments = self._index.fragments
        function_id, canonical_id = instance.fragment_id, canonical.fragment_id
        if fragments.exact_hash[function_id] == fragments.exact_hash[canonical_id]:
            return "identical"
        if fragments.renamed_hash[function_id] == fragments.renamed_hash[canonical_id]:
            return "differs only in names"
        clauses = [
            f"{verb} {tokens}"
            for verb, tokens in (
                ("adds", self._format_extra_tokens(instance, canonical)),
                ("lacks", self._format_extra_tokens(canonical, instance)),
            )
            if tokens
        ]
        return "; ".join(clauses) or "differs in structure or types"

    @cached_property
    def _priorities(self) -> dict[int, tuple[int, ...]]:
        """By function id: outside tests, importable, exported, in a shared module, most used."""
        index, function_ids = self._index, self._function_ids
        declarations = describe_declarations(index, function_ids)
        file_indices = index.fragment_file[function_ids]
        name_codes = hash_names([index.names[i] for i in function_ids.tolist()])
        is_name = np.zeros(CODE_COUNT, bool)
        is_name[name_codes] = True
        uses = np.flatnonzero(is_name[index.tokens.code])
        use_keys = np.sort(index.tokens.code[uses].astype(np.intp) << 32 | index.find_files(uses))
        name_keys = name_codes.astype(np.intp) << 32

        def count_uses(first_keys: Indices, file_count: int) -> Indices:
            return use_keys.searchsorted(first_keys + file_count) - use_keys.searchsorted(
                first_keys
            )

        columns = [
            ~index.is_in_test(index.fragments.start[function_ids]),
            ~declarations.is_nested & (declarations.is_static | ~declarations.is_method),
            ~declarations.is_private,
            declarations.has_export_keyword,
            [
                bool(SHARED_MODULE_PATH.search(index.files[i].entry.path))
                for i in file_indices.tolist()
            ],
            count_uses(name_keys, len(index.files)),
            # Functions with one name are told apart by the uses in their own files.
            count_uses(name_keys + file_indices, 1),
        ]
        rows = map(tuple, np.array(columns, np.intp).T.tolist())
        return dict(zip(function_ids.tolist(), rows, strict=True))

    def _format_extra_tokens(self, instance: CloneInstance, other: CloneInstance) -> str:
        """Return the first names, literals and operators of `instance` that `other` lacks."""
        other_codes = set(self._index.tokens.code[other.start : other.stop].tolist())
        spellings = self._spell_tokens(instance).items()
        extra = [text for code, text in spellings if code not in other_codes]
        suffix = ", ..." if len(extra) > _MAX_NAMED_TOKEN_COUNT else ""
        return ", ".join(extra[:_MAX_NAMED_TOKEN_COUNT]) + suffix

    def _spell_tokens(self, instance: CloneInstance) -> dict[int, str]:
        """Return the text of each code that is not a local name. The index stores only codes."""
        index, function_id = self._index, instance.fragment_id
        if function_id not in self._spellings:
            tokens = index.tokens.take(slice(instance.start, instance.stop))
            roles = zip(tokens.code.tolist(), tokens.role.tolist(), strict=True)
            codes = {code for code, role in roles if role not in _UNNAMED_ROLES}
            fragments = index.fragments
            lines = slice(fragments.first_line[function_id] - 1, fragments.last_line[function_id])
            code = "\n".join(self._read_lines(instance.file_index)[lines])
            texts = list(dict.fromkeys(_LEXEME.findall(code)))
            contents = [text.strip("'\"").encode(errors="replace") for text in texts]
            digests = hash_byte_strings(contents)
            self._spellings[function_id] = {
                code: text if len(text) <= _MAX_TOKEN_LENGTH else f"{text[:_MAX_TOKEN_LENGTH]}..."
                for code, text in zip(to_token_codes(digests).tolist(), texts, strict=True)
                if code in codes and text != index.names[function_id]
            }
        return self._spellings[function_id]
