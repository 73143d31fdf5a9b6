"""`diverged` findings: inconsistent changes, which edit one clone but not its sibling.

Sibling clones are looked up by the statements that the edited function had before the change. A
sibling may therefore be a whole function or a block, and must contain the edited statements.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Indel

from astvec.changes.candidates import build_postings
from astvec.changes.comparison import Comparison
from astvec.changes.edit_excerpts import build_edit
from astvec.changes.findings import Finding, FindingType
from astvec.changes.hunks import EditedFunction, Function, Hunk, find_edited_functions, find_hunks
from astvec.clones.equivalence import MIN_FRAGMENT_TOKENS
from astvec.index.subset import IndexSubset
from astvec.index.tables import to_token_codes
from astvec.matching.alignment import find_matching_blocks
from astvec.utils.arrays import Indices, isin_hashes
from astvec.utils.hashing import hash_words

# A statement that occurs in more functions than this is too common to identify a sibling.
MAX_STATEMENT_FREQUENCY = 300
# Per edited function and lookup method, which keeps the number of alignments linear.
MAX_CANDIDATE_COUNT = 12
# An edit to one of two loosely similar functions is often meant for that one only. So a sibling
# needs this near-miss score, or a matching block around the edit with both of the sizes below.
MIN_SIBLING_SCORE = 0.75
MIN_BLOCK_STATEMENT_COUNT = 6
MIN_BLOCK_TOKEN_COUNT = 40
# From this score, an insertion is reported even if the statement before it differs in the sibling.
MIN_UNANCHORED_SCORE = 0.9
# A sibling that was edited within this many statements of the hunk was not overlooked.
CONTEXT_STATEMENT_COUNT = 2
# Two statements are the same fix if at most about one token in seven differs.
MIN_STATEMENT_SIMILARITY = 0.85

_ASSIGNMENT_CODE = to_token_codes(hash_words("="))[0]


class _Statement(NamedTuple):
    normalized_hash: int
    codes: list[int]


class _Sibling(NamedTuple):
    """A clone of an edited function."""

    function: Function
    score: float
    missing_hunks: list[tuple[Hunk, slice]]  # each with the sibling's corresponding statements


def find_files_with_siblings(comparison: Comparison, unchanged: IndexSubset) -> Indices:
    """Return the files of `unchanged` that `find_inconsistent_changes` needs in its index."""
    candidates = _find_candidates(list(find_edited_functions(comparison)), unchanged)
    return unchanged.index.fragment_file[[*fragment_ids for fragment_ids in candidates]]


def find_inconsistent_changes(comparison: Comparison) -> Iterator[Finding]:
    """Yield a finding for each edited function that has a sibling clone without the edit."""
    edited_functions = list(find_edited_functions(comparison))
    index = comparison.after.index
    all_files = IndexSubset(index, np.arange(len(index.files)))
    is_reported = np.zeros(len(index.tokens), bool)
    for edited, candidate_ids in zip(
        edited_functions, _find_candidates(edited_functions, all_files), strict=True
    ):
        functions = (Function(comparison.after, fragment_id) for fragment_id in candidate_ids)
        candidates = [
            function for function in functions if _is_eligible(comparison, edited, function)
        ]
        # A hunk in or next to an inner function that has its own finding is not reported again.
        hunks = [
            hunk
            for hunk in (find_hunks(edited, comparison) if candidates else [])
            if not edited.new.has_marked_token(_widen_slice(hunk.new, 1), is_reported)
        ]
        siblings = [
            sibling
            for candidate in candidates
            if hunks and (sibling := _match_sibling(comparison, edited, hunks, candidate))
        ]
        if siblings:
            is_reported[np.concatenate(edited.new.statement_tokens)] = True
            yield _create_finding(edited, sorted(siblings, key=lambda sibling: -sibling.score))


def _widen_slice(statements: slice, margin: int) -> slice:
    return slice(max(statements.start - margin, 0), statements.stop + margin)


def _find_candidates(
    edited_functions: list[EditedFunction], corpus: IndexSubset
) -> Iterator[list[int]]:
    """Yield the fragment IDs of each edited function's candidate siblings.

    They are the functions that share the most tokens with its old version, in whole statements,
    and those that are equal to it up to renaming.
    """
    postings = _build_statement_postings(edited_functions, corpus) if edited_functions else {}
    for old, _ in edited_functions:
        shared_sizes: Counter[int] = Counter()
        size_by_hash = dict(zip(old.statement_hashes, old.statement_sizes.tolist(), strict=True))
        for statement_hash, size in size_by_hash.items():
            shared_sizes.update(dict.fromkeys(postings.get(statement_hash, ()), size))
        similar_ids = [
            fragment_id
            for fragment_id, shared_size in shared_sizes.most_common(MAX_CANDIDATE_COUNT)
            if 2 * shared_size >= MIN_FRAGMENT_TOKENS
        ]
        equal_ids = np.flatnonzero(corpus.index.fragments.renamed_hash == old.renamed_hash)
        equal_ids = equal_ids[corpus.has_file[corpus.index.fragment_file[equal_ids]]]
        yield sorted({*similar_ids, *equal_ids[:MAX_CANDIDATE_COUNT].tolist()})


def _build_statement_postings(
    edited_functions: list[EditedFunction], corpus: IndexSubset
) -> dict[int, list[int]]:
    """Return an inverted index from each old statement's hash to the functions that contain it."""
    index = corpus.index
    hashes, fragment_ids = index.statements.digest, index.statement_fragment_ids
    old_hashes = np.array([*old.statement_hashes for old, _ in edited_functions], hashes.dtype)
    rows = np.flatnonzero(isin_hashes(hashes, old_hashes))
    is_in_corpus = corpus.has_file[index.find_files(index.statements.start[rows])]
    rows = rows[is_in_corpus & (fragment_ids[rows] >= 0)]
    distinct_hashes, postings = build_postings(hashes[rows], fragment_ids[rows])
    return {
        statement_hash: postings[row].tolist()
        for row, statement_hash in enumerate(distinct_hashes.tolist())
        if len(postings[row]) <= MAX_STATEMENT_FREQUENCY
    }


def _is_eligible(comparison: Comparison, edited: EditedFunction, candidate: Function) -> bool:
    """Return whether `candidate` is a reportable function that differs from the edited one."""
    fragments = candidate.index.fragments
    candidate_id, edited_id = candidate.fragment_id, edited.new.fragment_id
    return bool(
        fragments.size[candidate_id] >= MIN_FRAGMENT_TOKENS
        and fragments.line_count[candidate_id] >= comparison.min_lines
        and fragments.family[candidate_id] == fragments.family[edited_id]
        and candidate.renamed_hash != edited.new.renamed_hash
        and not fragments.is_nested(candidate_id, edited_id)
        and not fragments.is_ignored[candidate_id]
        and not candidate.index.is_in_test(fragments.start[candidate_id])
        and len(candidate.statement_ids)
    )


def _match_sibling(
    comparison: Comparison, edited: EditedFunction, hunks: list[Hunk], candidate: Function
) -> _Sibling | None:
    """Align `candidate` with the old function, and return it if it misses any of `hunks`."""
    old, new = edited
    pair = np.array([new.fragment_id]), np.array([candidate.fragment_id])
    is_equal = candidate.renamed_hash == old.renamed_hash
    score = 1.0 if is_equal else float(comparison.scorer.score_pairs(*pair, 0)[0])
    blocks = find_matching_blocks(old.statement_hashes, candidate.statement_hashes)
    missing_hunks = []
    for hunk in hunks:
        # One block must cover the replaced statements or, for an insertion, the next statement.
        start = min(hunk.old.start, len(old.statement_hashes) - 1)
        stop = max(hunk.old.stop, start + 1)
        block = next(
            (
                block
                for block in blocks
                if block.left_start <= start and stop <= block.left_start + block.length
            ),
            None,
        )
        if block is None or _is_signature_change(edited, hunk):
            continue
        block_sizes = old.statement_sizes[block.left_start : block.left_start + block.length]
        is_large_block = (
            block.length >= MIN_BLOCK_STATEMENT_COUNT and block_sizes.sum() >= MIN_BLOCK_TOKEN_COUNT
        )
        # An insertion replaces nothing that could match, so the statement before it must match
        # too, unless it is at the start of the body.
        body_start = int(old.has_signature)
        is_anchored = (
            hunk.old.start < hunk.old.stop or start > block.left_start or start <= body_start
        )
        offset = block.right_start - block.left_start
        statements = slice(hunk.old.start + offset, hunk.old.stop + offset)
        if (
            (is_large_block or score >= MIN_SIBLING_SCORE)
            and (is_anchored or score >= MIN_UNANCHORED_SCORE)
            and _is_hunk_missing(comparison, edited, hunk, candidate, statements)
        ):
            missing_hunks.append((hunk, statements))
    return _Sibling(candidate, round(score, 3), missing_hunks) if missing_hunks else None


def _is_signature_change(edited: EditedFunction, hunk: Hunk) -> bool:
    """Return whether `hunk` changes only parameters, modifiers or annotations, which is no fix.

    A changed default value may be a fix, so it does not count.
    """
    old, new = edited
    if not (old.has_signature and hunk.old.stop == hunk.new.stop == 1):
        return False
    return not (
        _ASSIGNMENT_CODE in old.index.tokens.code[old.statement_tokens[0]]
        and old.statement_sizes[0] == new.statement_sizes[0]
        and old.statement_hashes[0] != new.statement_hashes[0]
    )


def _is_hunk_missing(
    comparison: Comparison, edited: EditedFunction, hunk: Hunk, sibling: Function, statements: slice
) -> bool:
    """Return whether `sibling`, whose `statements` correspond to `hunk.old`, lacks the edit."""
    old, new = edited
    context = _widen_slice(statements, CONTEXT_STATEMENT_COUNT)
    if sibling.has_marked_token(context, comparison.provenance.is_added):
        return False
    old_hashes, new_hashes = old.statement_hashes[hunk.old], new.statement_hashes[hunk.new]
    if old_hashes == new_hashes:  # the edit changed variables or brackets, which hashes ignore
        return sibling.renamed_hash == old.renamed_hash or (
            _have_equal_tokens(sibling, statements, old, hunk.old)
            and not _have_equal_tokens(sibling, statements, new, hunk.new)
        )
    margin = len(new_hashes) + CONTEXT_STATEMENT_COUNT
    added = _subtract_statements(new, hunk.new, old_hashes)
    sibling_only = _subtract_statements(
        sibling,
        _widen_slice(statements, margin),
        old.statement_hashes[_widen_slice(hunk.old, margin)],
    )
    return not added or not all(_contains_similar(sibling_only, statement) for statement in added)


def _have_equal_tokens(
    left: Function, left_statements: slice, right: Function, right_statements: slice
) -> bool:
    """Return whether two ranges of statements are equal, apart from renamed locals."""
    return (
        left.normalize_statements(right)[left_statements]
        == right.normalize_statements(left)[right_statements]
    )


def _subtract_statements(
    function: Function, statements: slice, hashes: list[int]
) -> list[_Statement]:
    """Return the multiset difference of `statements` and the statements with these `hashes`."""
    remaining_counts = Counter(hashes)
    difference = []
    for statement_hash, tokens in zip(
        function.statement_hashes[statements], function.statement_tokens[statements], strict=True
    ):
        remaining_counts[statement_hash] -= 1
        if remaining_counts[statement_hash] < 0:
            codes = function.index.tokens.code[tokens].tolist()
            difference.append(_Statement(statement_hash, codes))
    return difference


def _contains_similar(statements: list[_Statement], target: _Statement) -> bool:
    """Return whether one of `statements` is `target`, or nearly so, as with a named constant."""
    return any(
        statement.normalized_hash == target.normalized_hash
        or Indel.normalized_similarity(target.codes, statement.codes) >= MIN_STATEMENT_SIMILARITY
        for statement in statements
    )


def _create_finding(edited: EditedFunction, siblings: list[_Sibling]) -> Finding:
    """Create the finding for `siblings`, which are sorted by descending score."""
    index, best = edited.new.index, siblings[0]
    return Finding(
        type=FindingType.INCONSISTENT_CHANGE,
        score=best.score,
        location=index.get_location(edited.new.fragment_id),
        related_locations=[
            index.get_location(sibling.function.fragment_id) for sibling in siblings
        ],
        fingerprint=f"{edited.new.renamed_hash:016x}",
        edits=[
            build_edit(edited, hunk, best.function, statements)
            for hunk, statements in best.missing_hunks
        ],
    )
