"""The vocabulary, which maps a node label to the embedding table rows that are summed for it."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from xxhash import xxh3_64_intdigest

from astvec.features.subtokens import split_subtokens
from astvec.utils.arrays import (
    Digests,
    Floats,
    Indices,
    Ragged,
    compute_offsets,
    expand_row_indices,
)


@dataclass(frozen=True)
class EmbeddingBags:
    """Weighted bags of embedding table rows, in the layout of `torch.nn.EmbeddingBag`."""

    rows: Indices
    weights: Floats  # one per entry of `rows`
    offsets: Indices  # [bags + 1] into `rows`


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """A mapping from features to embedding table rows.

    A label's features are the whole label and its subtokens. A frequent feature of the training
    data has a dedicated row. Any other is hashed to one of `bucket_count` shared rows, which follow
    the dedicated ones. Only hashes are stored, so a model contains no text of its training code.
    """

    feature_hashes: Digests  # sorted; of the features with dedicated rows
    bucket_count: int

    def __len__(self) -> int:
        return len(self.feature_hashes) + self.bucket_count

    @cached_property
    def rows_by_hash(self) -> dict[int, int]:
        """The dedicated rows, for looking up single features."""
        return {value: row for row, value in enumerate(self.feature_hashes.tolist())}

    def lookup_rows(self, hashes: Digests) -> Indices:
        """Return the embedding table row of each feature hash."""
        rows = np.searchsorted(self.feature_hashes, hashes) % len(self.feature_hashes)
        buckets = (hashes % np.uint64(self.bucket_count)).astype(np.intp)
        return np.where(
            self.feature_hashes[rows] == hashes, rows, len(self.feature_hashes) + buckets
        )

    def build_bags(self, labels: list[str]) -> EmbeddingBags:
        """Return one bag per label, whose n features each have the weight 1 / sqrt(n)."""
        hashes, offsets = hash_label_features(labels)
        rows = self.lookup_rows(hashes)
        # Drop the whole-label feature of an unknown label that has subtokens: it only adds noise.
        starts = offsets[:-1]
        is_used = np.ones(len(hashes), bool)
        is_used[starts] = (rows[starts] < len(self.feature_hashes)) | (np.diff(offsets) == 1)
        label_indices = expand_row_indices(offsets)[is_used]
        counts = np.bincount(label_indices, minlength=len(labels))
        weights = (counts.astype(np.float32) ** -0.5)[label_indices]
        return EmbeddingBags(rows[is_used], weights, compute_offsets(counts))


def hash_label_features(labels: list[str]) -> tuple[Digests, Indices]:
    """Return the hashes of all labels' features, whole label first, and each label's offset."""
    hashes = Ragged.from_rows(list(map(_hash_features, labels)), np.uint64)
    return hashes.values, hashes.offsets


@lru_cache(maxsize=1 << 16)
def _hash_features(label: str) -> tuple[int, ...]:
    subtokens = split_subtokens(label)
    if label[0].isdigit():
        subtokens += (f"{len(label)} digits",)
    # The seed 1 distinguishes a whole label from a subtoken with the same text.
    label_hash = xxh3_64_intdigest(label.encode(), 1)
    return label_hash, *map(xxh3_64_intdigest, map(str.encode, subtokens))
