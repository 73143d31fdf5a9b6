"""Regions: the pieces of code that the pair classifier compares."""

from dataclasses import dataclass

import numpy as np

from astvec.index.memo import Memo, combine_keys
from astvec.index.tables import Index
from astvec.syntax.fragments import FragmentKind
from astvec.utils.arrays import Digests, Indices, Mask, Spans

_MAX_TOKEN_COUNT = 600  # about 70 lines; the rest of a region seldom changes a verdict


@dataclass(frozen=True, eq=False)
class Regions:
    """Whole fragments or blocks of tokens, with one item per region in each field."""

    tokens: Spans
    fragment_ids: Indices  # for a block, the id of its enclosing fragment, or -1
    is_block: Mask

    def __len__(self) -> int:
        return len(self.tokens)

    @property
    def compared_tokens(self) -> Spans:
        """The tokens of each region, up to `_MAX_TOKEN_COUNT`."""
        start = self.tokens.start
        return Spans(start, np.minimum(self.tokens.stop, start + _MAX_TOKEN_COUNT))

    def is_function(self, index: Index) -> Mask:
        """Return which regions are whole named functions."""
        return ~self.is_block & (index.fragments.kind[self.fragment_ids] == FragmentKind.FUNCTION)

    def get_names(self, index: Index) -> list[str]:
        """Return the name of each region's fragment, or an empty one."""
        return [index.names[i] if i >= 0 else "" for i in self.fragment_ids.tolist()]

    @staticmethod
    def from_fragments(index: Index, fragment_ids: Indices) -> Regions:
        """Return a region for each whole fragment."""
        is_block = np.zeros(len(fragment_ids), bool)
        return Regions(index.fragments.tokens.take(fragment_ids), fragment_ids, is_block)

    def take(self, selection: Indices | Mask) -> Regions:
        """Return the selected regions."""
        return Regions(
            self.tokens.take(selection), self.fragment_ids[selection], self.is_block[selection]
        )


def compute_pair_keys(index: Index, memo: Memo, left: Regions, right: Regions) -> Digests:
    """Return a key for each pair `left[i], right[i]`, which changes only with its two files."""

    def compute_keys(regions: Regions) -> Digests:
        first_ids = index.fragment_offsets[index.find_files(regions.tokens.start)]
        local_ids = np.where(regions.fragment_ids >= 0, regions.fragment_ids - first_ids, -1)
        return combine_keys(memo.hash_spans(regions.tokens), local_ids, regions.is_block)

    return combine_keys(compute_keys(left), compute_keys(right))


def deduplicate_regions(left: Regions, right: Regions) -> tuple[Regions, Indices]:
    """Return the distinct regions, and the index [2, pairs] of `left` and `right` among them."""
    regions = Regions(
        Spans.concatenate(left.tokens, right.tokens),
        np.append(left.fragment_ids, right.fragment_ids),
        np.append(left.is_block, right.is_block),
    )
    keys = combine_keys(
        regions.tokens.start.astype(np.uint64),
        regions.tokens.stop,
        regions.fragment_ids,
        regions.is_block,
    )
    _, first_indices, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return regions.take(first_indices), inverse.reshape(2, -1)
