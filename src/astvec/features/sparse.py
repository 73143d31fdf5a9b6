"""Sparse features of a program, which complement its vector: its subtrees and its words."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh32_intdigest

from astvec.features.extractor import ProgramExtractor
from astvec.features.statements import PreprocessingConfig
from astvec.features.subtokens import NAME, split_subtokens
from astvec.utils.arrays import (
    Digests,
    Indices,
    Ragged,
    compute_offsets,
    expand_row_indices,
)
from astvec.utils.factorization import factorize
from astvec.utils.hashing import mix_bits

type SparseFeatures = dict[str, Ragged]  # by feature name, one row per program

# `words` omits local names, so that renaming cannot change it. `names` includes them.
SPARSE_FEATURE_NAMES = ("subtrees", "words", "names")
FEATURE_COUNT = np.dtype([("feature", np.uint32), ("count", np.uint8)])
MASKED_PREPROCESSING = PreprocessingConfig(hide_names=True)

# The bundled weights depend on this, and on the longer stems of `features.subtokens`.
_STEM_LENGTH = 5
_FUNCTION_NAME_WEIGHT = 8  # a function's name counts as this many occurrences


def concatenate_sparse_features(parts: Sequence[SparseFeatures]) -> SparseFeatures:
    """Return the rows of all `parts` in order."""
    return {name: Ragged.concatenate([part[name] for part in parts]) for name in parts[0]}


def extract_sparse_features(
    extractor: ProgramExtractor, preprocessing: PreprocessingConfig
) -> SparseFeatures:
    """Return each program's features with their counts, for a model with `preprocessing`."""
    return {
        "subtrees": _count_subtree_features(extractor, preprocessing.operand_order),
        "words": _count_word_features(extractor),
        "names": count_name_features(extractor.count_subtokens(preprocessing.tokenizer)),
    }


def _count_subtree_features(extractor: ProgramExtractor, operand_order: bool) -> Ragged:
    """Count every subtree that is not a leaf, and every bigram of statements."""
    subtrees = extractor.split_subtrees(replace(MASKED_PREPROCESSING, operand_order=operand_order))
    forest = subtrees.forest
    inner = np.flatnonzero(forest.height[: len(subtrees.nodes)] > 0)
    program, position = extractor.find_program_nodes(subtrees.nodes[inner])
    is_compound = forest.height[forest.statements] > 0
    statements = forest.digest[forest.statements[is_compound]]
    programs = expand_row_indices(forest.statement_offsets)[is_compound]
    has_predecessor = programs[1:] == programs[:-1]
    digests = np.concatenate(
        [
            forest.digest[inner[position]],
            (mix_bits(statements[:-1]) + statements[1:])[has_predecessor],
        ]
    )
    return count_features(
        len(forest), np.concatenate([program, programs[1:][has_predecessor]]), _to_32_bits(digests)
    )


def count_name_features(subtoken_counts: Ragged) -> Ragged:
    """Count all stems, local names and documentation included, whatever their field."""
    entries = subtoken_counts.values
    counts = entries["count"].astype(np.intp) * np.where(
        entries["field"] == NAME, _FUNCTION_NAME_WEIGHT, 1
    )
    program = np.repeat(expand_row_indices(subtoken_counts.offsets), counts)
    return count_features(len(subtoken_counts), program, np.repeat(entries["stem"], counts))


def _count_word_features(extractor: ProgramExtractor) -> Ragged:
    """Count the stems of all leaves but local names."""
    texts, text_ids = extractor.tree.leaf_texts
    leaves = np.flatnonzero(extractor.is_content & ~extractor.is_masked & (text_ids >= 0))
    program, position = extractor.find_program_nodes(leaves)
    distinct, label_ids = factorize(text_ids[leaves])
    label_stems = [_hash_stems(texts[index]) for index in text_ids[leaves[distinct]].tolist()]
    stems = Ragged.from_rows(label_stems, np.uint32).take(label_ids[position])
    return count_features(len(extractor.starts), np.repeat(program, stems.lengths), stems.values)


@lru_cache(maxsize=1 << 16)
def _hash_stems(text: str) -> tuple[int, ...]:
    return tuple(map(_hash_stem, split_subtokens(text) or (text,)))


@lru_cache(maxsize=1 << 14)
def _hash_stem(word: str) -> int:
    """Hash a prefix of `word`, so that `sorted` equals `sorting` and `chars` equals `char`."""
    return xxh32_intdigest(
        (word if word.isdigit() else (word.rstrip("s") or word)[:_STEM_LENGTH]).encode()
    )


def _to_32_bits(digests: Digests) -> NDArray[np.uint32]:
    return (mix_bits(digests) >> np.uint64(32)).astype(np.uint32)


def count_features(program_count: int, program: Indices, features: NDArray[np.uint32]) -> Ragged:
    """Return the `FEATURE_COUNT` entries of each program, given the program of each occurrence."""
    keys, counts = np.unique(program << 32 | features, return_counts=True)
    values = np.empty(len(keys), FEATURE_COUNT)
    values["feature"], values["count"] = keys & 0xFFFFFFFF, np.minimum(counts, 255)
    return Ragged(compute_offsets(np.bincount(keys >> 32, minlength=program_count)), values)
