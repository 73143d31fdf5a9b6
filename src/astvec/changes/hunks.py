"""A statement-level diff of each function that a changeset edits."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import starmap
from typing import NamedTuple

import numpy as np

from astvec.changes.comparison import Comparison, Revision
from astvec.index.normalization import mask_names
from astvec.index.tables import (
    CODE_COUNT,
    EXCLUDED_FROM_COMPARISON,
    LOCAL,
    Index,
    TokenCodes,
    to_token_codes,
)
from astvec.matching.alignment import find_edits
from astvec.syntax.fragments import FragmentKind
from astvec.utils.arrays import Indices, Mask
from astvec.utils.hashing import hash_byte_strings, hash_words

# An alignment takes memory quadratic in the number of statements.
MAX_STATEMENT_COUNT = 5000
# Replacing this many tokens with at most half as many is taken to replace a clone with a call.
MIN_EXTRACTED_TOKEN_COUNT = 12
# Deleting up to this many statements, with no replacement, is an ordinary edit.
MAX_DELETED_STATEMENT_COUNT = 3

# Near-miss scores ignore these tokens. A diff cannot, since a fix may change only the nesting.
_NESTING_CODES = to_token_codes(hash_words("( ) [ ] { } <end>"))


class Hunk(NamedTuple):
    """A range of the old function's statements, and the range that replaces it in the new one."""

    old: slice
    new: slice


@dataclass(frozen=True, eq=False)
class Function:
    """A function, closure or script of one revision, as a sequence of statements."""

    revision: Revision
    fragment_id: int

    @property
    def index(self) -> Index:
        """The index that contains it."""
        return self.revision.index

    @property
    def file_index(self) -> int:
        """The index of its file."""
        return int(self.index.fragment_file[self.fragment_id])

    @property
    def renamed_hash(self) -> int:
        """Its hash, which is invariant under consistent renaming."""
        return int(self.index.fragments.renamed_hash[self.fragment_id])

    @property
    def has_signature(self) -> bool:
        """Whether its first statement is only the signature. A sole one includes the body."""
        kind = self.index.fragments.kind[self.fragment_id]
        return kind >= FragmentKind.CLOSURE and len(self.statement_ids) > 1

    @cached_property
    def statement_ids(self) -> Indices:
        """Its rows in the statement table."""
        fragments, starts = self.index.fragments, self.index.statements.start
        first = np.searchsorted(starts, fragments.start[self.fragment_id], side="right") - 1
        return np.arange(max(first, 0), np.searchsorted(starts, fragments.stop[self.fragment_id]))

    @cached_property
    def statement_hashes(self) -> list[int]:
        """The hash of each statement, with all variables masked."""
        return self.index.statements.digest[self.statement_ids].tolist()

    @cached_property
    def statement_sizes(self) -> Indices:
        """The size of each statement, in tokens."""
        return self.index.statements.size[self.statement_ids]

    @cached_property
    def statement_tokens(self) -> list[Indices]:
        """For each statement, the indices of the tokens that a diff compares."""
        table, starts = self.index.tokens, self.index.statements.start[self.statement_ids]
        tokens = np.arange(starts[0], self.index.fragments.stop[self.fragment_id])
        is_compared = (table.flags[tokens] & EXCLUDED_FROM_COMPARISON) == 0
        tokens = tokens[is_compared | (table.code[tokens, None] == _NESTING_CODES).any(1)]
        return np.split(tokens, np.searchsorted(tokens, starts[1:]))

    @cached_property
    def local_codes(self) -> TokenCodes:
        """The token codes of its parameters and local variables."""
        table, tokens = self.index.tokens, np.concatenate(self.statement_tokens)
        return table.code[tokens[(table.flags[tokens] & LOCAL) != 0]]

    def normalize_statements(self, counterpart: Function) -> list[bytes]:
        """Return each statement's token codes, for comparison with those of `counterpart`.

        A local name that `counterpart` does not have is assumed to be renamed, and is masked.
        """
        is_renamed = np.zeros(CODE_COUNT, bool)
        is_renamed[self.local_codes] = True
        is_renamed[counterpart.local_codes] = False
        statements = []
        for tokens in self.statement_tokens:
            codes, flags = self.index.tokens.code[tokens], self.index.tokens.flags[tokens]
            is_masked = is_renamed[codes] & ((flags & LOCAL) != 0)
            statements.append(mask_names(codes, is_masked).tobytes())
        return statements

    def has_marked_token(self, statements: slice, is_marked: Mask) -> bool:
        """Return whether the token mask `is_marked` is set anywhere in `statements`."""
        return any(is_marked[tokens].any() for tokens in self.statement_tokens[statements])


class EditedFunction(NamedTuple):
    """One function, before and after the changeset."""

    old: Function
    new: Function


def find_edited_functions(comparison: Comparison) -> Iterator[EditedFunction]:
    """Yield the non-test functions that changed by more than a renaming, inner ones first."""
    before, after = comparison.before, comparison.after
    pairs = np.array(sorted(comparison.provenance.previous_versions.items()), np.intp)
    new_indices, old_indices = pairs.reshape(-1, 2).T
    new_ids = after.changed.fragment_ids[new_indices]
    old_ids = before.changed.fragment_ids[old_indices]
    is_fragment = (new_ids >= 0) & (old_ids >= 0)  # -1 is the code outside all fragments of a file
    new_ids, old_ids = new_ids[is_fragment], old_ids[is_fragment]
    fragments = after.index.fragments
    is_edited = (
        (fragments.renamed_hash[new_ids] != before.index.fragments.renamed_hash[old_ids])
        & ~after.index.is_in_test(fragments.start[new_ids])
        & ~fragments.is_ignored[new_ids]
    )
    previous_ids = dict(zip(new_ids[is_edited].tolist(), old_ids[is_edited].tolist(), strict=True))
    for new_id in sorted(previous_ids, key=lambda new_id: (fragments.stop[new_id], -new_id)):
        edited = EditedFunction(Function(before, previous_ids[new_id]), Function(after, new_id))
        if all(0 < len(function.statement_ids) <= MAX_STATEMENT_COUNT for function in edited):
            yield edited


def find_hunks(edited: EditedFunction, comparison: Comparison) -> list[Hunk]:
    """Return the diff of `edited`, or no hunks if any is an extract-function refactoring."""
    old, new = edited
    edits = find_edits(old.normalize_statements(new), new.normalize_statements(old))
    hunks = list(starmap(Hunk, edits))
    return [] if any(_is_extraction(edited, hunk, comparison) for hunk in hunks) else hunks


def _is_extraction(edited: EditedFunction, hunk: Hunk, comparison: Comparison) -> bool:
    """Return whether `hunk` moves code out of the function, or replaces code with a call."""
    removed_size = int(edited.old.statement_sizes[hunk.old].sum())
    added_size = int(edited.new.statement_sizes[hunk.new].sum())
    if removed_size >= max(MIN_EXTRACTED_TOKEN_COUNT, 2 * added_size) and (
        added_size or hunk.old.stop - hunk.old.start > MAX_DELETED_STATEMENT_COUNT
    ):
        return True
    if not 0 < added_size < removed_size:
        return False
    # A smaller reduction counts only if the added code refers to a new function.
    new_names = [
        function.unqualified_name.encode(errors="replace")
        for function_index, function in enumerate(comparison.after.changed.functions)
        if function_index not in comparison.provenance.previous_versions
    ]
    added_tokens = np.concatenate(edited.new.statement_tokens[hunk.new])
    added_codes = edited.new.index.tokens.code[added_tokens]
    return bool(np.isin(added_codes, to_token_codes(hash_byte_strings(new_names))).any())
