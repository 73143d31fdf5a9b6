"""The statements of table rows, and the score of an edited copy, which is a diff of them."""

from collections import Counter
from math import inf, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Indel, LCSseq

from astvec.syntax.functions import Functions
from astvec.syntax.lexer import WORD, is_digit
from astvec.syntax.tokens import Tokens
from astvec.utils.arrays import Digests, Indices, Mask, Spans, expand_row_indices, mark_run_starts
from astvec.utils.hashing import mix_bits

type Statements = NDArray[np.void]

STATEMENT_DTYPE = np.dtype(
    [
        ("structure_hash", "<u4"),  # with one placeholder for all names
        ("content_hash", "<u4"),  # also tells `a - b` from `b - a`, and `min(x)` from `max[x]`
        ("token_count", "<u4"),
        ("function_id", "<i4"),  # of the innermost function around it, or -1
    ]
)

# The costs of edits, in tokens. The default threshold allows a cost of 7% of a row's size.
UNMATCHED_TOKEN_COST = 0.3  # so inserted statements may make up 23% of a row
MIN_ROW_SIZE = 24  # a smaller row counts as this large, so that it may gain a short statement
_CHANGED_CONTENT_COST = 1  # per statement
_CHANGED_STRUCTURE_COST = 3  # per statement, in addition
# With another operator, constant or callee, a function under 100 tokens is another function.
_FIRST_CHANGE_COST = 6
# A long row is often a template around a short solution. So beyond this size, tolerance grows only
# with the square root, and if functions were rewritten, only their size counts.
_LINEAR_TOKEN_COUNT = 300
_REWRITTEN_SHARE = 0.3  # of the function's tokens
_MIN_REWRITTEN_STATEMENT_COUNT = 3  # with the header
_MAX_SCORE = 0.99  # 1 is reserved for equal rows


class RowStatements(NamedTuple):
    """The columns of one row's `Statements`, as lists, which are faster for so few items."""

    structure_hashes: list[int]
    content_hashes: list[int]
    token_counts: list[int]
    function_ids: list[int]

    @classmethod
    def from_bytes(cls, records: bytes) -> RowStatements:
        """Return the columns of serialized `Statements`."""
        return cls(*np.frombuffer(records, "<u4").reshape(-1, len(cls._fields)).T.tolist())


def hash_statements(
    tokens: Tokens, functions: Functions, is_compared: Mask, is_bracket: Mask, name_keys: Digests
) -> tuple[Statements, Spans]:
    """Return the statements of all sources, and each source's span of them.

    A compound statement counts as its header. The last three arguments have an entry per token.
    `name_keys` is equal for all occurrences of a declared name, and 0 for other tokens.
    """
    tree = tokens.tree
    spans = tokens.get_node_spans(np.flatnonzero(tokens.is_statement))
    is_boundary = np.zeros(len(tokens) + 1, bool)
    is_boundary[np.concatenate([spans.start, spans.stop, tokens.offsets])] = True
    segment_ids = np.cumsum(is_boundary[:-1])
    token_counts = np.bincount(segment_ids[is_compared], minlength=segment_ids[-1] + 1)

    def hash_segments(digests: Digests, indices: Indices) -> tuple[Digests, Digests]:
        """Return the hash of each nonempty segment, and one of each token's position in it."""
        offsets = np.append(np.flatnonzero(mark_run_starts(segment_ids[indices])), len(indices))
        owners = expand_row_indices(offsets)
        ranks = mix_bits((np.arange(len(indices)) - offsets[owners] + 1).astype(np.uint64))
        hashes = np.add.reduceat(mix_bits(digests[indices] + ranks), offsets[:-1])
        return hashes, hashes[owners] + ranks

    compared = np.flatnonzero(is_compared)
    is_name = (tokens.token_type == WORD) & ~is_digit(tokens.first_byte)
    is_name = (is_name & ~tokens.match_words(tree.grammar.keywords)) | (name_keys != 0)
    structure_hashes, position_hashes = hash_segments(tokens.digest * ~is_name, compared)

    # A declared name is identified by the statement of its first use, which insertions preserve.
    is_declared = name_keys[compared] != 0
    declared, digests = compared[is_declared], tokens.digest.copy()
    _, first_uses, name_ids = np.unique(name_keys[declared], return_index=True, return_inverse=True)
    digests[declared] = position_hashes[is_declared][first_uses][name_ids]
    content = np.flatnonzero(is_compared | (is_bracket & (token_counts[segment_ids] > 0)))

    first_tokens = compared[mark_run_starts(segment_ids[compared])]
    statements = np.empty(len(first_tokens), STATEMENT_DTYPE)
    statements["structure_hash"] = structure_hashes
    statements["content_hash"] = hash_segments(digests, content)[0]
    statements["token_count"] = token_counts[token_counts > 0]
    function_ids = np.full(len(statements), -1)
    owners, contained = tokens.get_node_spans(functions.nodes).find_contained(first_tokens)
    np.maximum.at(function_ids, contained, owners)
    statements["function_id"] = function_ids
    return statements, Spans.from_offsets(np.searchsorted(first_tokens, tokens.offsets))


def compute_edit_score(left: RowStatements, right: RowStatements, min_score: float) -> float:
    """Return the similarity of two rows, up to 0.99, or 0 if it is below `min_score`.

    Inserting, deleting or moving a statement costs little, and changing one costs much.
    """
    token_count = max(sum(left.token_counts), sum(right.token_counts))
    size = max(min(token_count, sqrt(_LINEAR_TOKEN_COUNT * token_count)), MIN_ROW_SIZE)
    cost = 0.0
    if changed_count := _count_replaced(left.content_hashes, right.content_hashes):
        cost = _FIRST_CHANGE_COST + _CHANGED_CONTENT_COST * changed_count
        if 1 - cost / size < min_score:  # most candidates end here
            return 0
        restructured_count = _count_replaced(left.structure_hashes, right.structure_hashes)
        cost += _CHANGED_STRUCTURE_COST * restructured_count

    edits = Indel.editops(left.structure_hashes, right.structure_hashes)
    deleted = [edit.src_pos for edit in edits if edit.tag == "delete"]
    inserted = [edit.dest_pos for edit in edits if edit.tag == "insert"]
    cost += UNMATCHED_TOKEN_COST * (
        sum(left.token_counts[index] for index in deleted)
        + sum(right.token_counts[index] for index in inserted)
    )
    if changed_count:
        rewritten_size = max(_measure_rewritten(left, deleted), _measure_rewritten(right, inserted))
        size = min(size, rewritten_size)
    score = min(max(1 - cost / size, 0), _MAX_SCORE)
    return score if score >= min_score else 0


def _measure_rewritten(row: RowStatements, unmatched: list[int]) -> float:
    """Return the token count of the functions that the `unmatched` statements rewrite, or inf."""
    token_counts, unmatched_counts = Counter[int](), Counter[int]()
    for function_id, token_count in zip(row.function_ids, row.token_counts, strict=True):
        token_counts[function_id] += token_count
    for index in unmatched:
        unmatched_counts[row.function_ids[index]] += row.token_counts[index]
    statement_counts = Counter(row.function_ids)
    total = sum(
        token_counts[function_id]
        for function_id, unmatched_count in unmatched_counts.items()
        if unmatched_count >= _REWRITTEN_SHARE * token_counts[function_id]
        and statement_counts[function_id] >= _MIN_REWRITTEN_STATEMENT_COUNT
    )
    return total or inf


def _count_replaced(left: list[int], right: list[int]) -> int:
    """Return the number of statements that each side lacks of the other, whichever is smaller."""
    # The longest common subsequence of two sorted lists is their intersection as multisets.
    return min(len(left), len(right)) - LCSseq.similarity(sorted(left), sorted(right))
