"""Property tests of sequence alignment against a dynamic-programming LCS."""

from hypothesis import given
from hypothesis import strategies as st

from astvec.matching import alignment
from astvec.matching.alignment import compute_opcodes, find_edits, find_matching_blocks

# A small alphabet gives many matches. The longest sequences exceed one 64-bit word in RapidFuzz.
sequences = st.text("abc", max_size=8) | st.text("abc", min_size=60, max_size=90)


def compute_lcs_length(left, right):
    previous_row = [0] * (len(right) + 1)
    for left_item in left:
        row = [0]
        for column, right_item in enumerate(right):
            diagonal = previous_row[column] + (left_item == right_item)
            row.append(max(diagonal, row[column], previous_row[column + 1]))
        previous_row = row
    return previous_row[-1]


@given(sequences, sequences)
def test_matching_blocks_form_longest_common_subsequence(left, right):
    *blocks, sentinel = find_matching_blocks(left, right)
    assert sentinel == (len(left), len(right), 0)
    assert sum(block.length for block in blocks) == compute_lcs_length(left, right)
    left_stop = right_stop = 0
    for left_start, right_start, length in blocks:
        assert length > 0 and left_start >= left_stop and right_start >= right_stop
        left_stop, right_stop = left_start + length, right_start + length
        assert left[left_start:left_stop] == right[right_start:right_stop]


@given(sequences, sequences)
def test_edits_are_minimal_and_transform_left_into_right(left, right):
    edits = find_edits(left, right)
    edit_sizes = [len(left[removed]) + len(right[added]) for removed, added in edits]
    assert all(edit_sizes)
    assert sum(edit_sizes) == len(left) + len(right) - 2 * compute_lcs_length(left, right)
    items = list(left)
    for removed, added in reversed(edits):
        items[removed] = right[added]
    assert items == list(right)


@given(sequences, sequences, st.booleans())
def test_opcodes_partition_both_sequences(left, right, allow_substitutions):
    opcodes = compute_opcodes(left, right, allow_substitutions)
    assert "".join(left[start:stop] for _, start, stop, _, _ in opcodes) == left
    assert "".join(right[start:stop] for _, _, _, start, stop in opcodes) == right


def test_changed_item_is_replacement_only_if_substitutions_are_allowed():
    assert "replace" not in [tag for tag, *_ in compute_opcodes("abc", "axc")]
    assert ("replace", 1, 2, 1, 2) in compute_opcodes("abc", "axc", allow_substitutions=True)


def test_sequences_above_size_limit_have_no_match(monkeypatch):
    monkeypatch.setattr(alignment, "MAX_CELL_COUNT", 9)
    assert find_edits("abc", "abc") == []
    assert find_edits("abc", "abcd") == [(slice(0, 3), slice(0, 4))]
