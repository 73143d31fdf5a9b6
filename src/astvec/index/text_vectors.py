"""Vectors of the text encoder alone, which are what a description is compared with.

They are unit vectors, or zero for an input without words. A model without a text encoder gives
vectors of width 0, so that all cosines are 0.
"""

import numpy as np

from astvec.features.extractor import ProgramExtractor
from astvec.network.encoder import Encoder
from astvec.syntax.tree import Tree
from astvec.utils.arrays import Floats, Ragged, Spans


def encode_texts(encoder: Encoder, texts: list[str]) -> Floats:
    """Return the vector of each description or identifier."""
    return encode_subtoken_counts(encoder, encoder.count_text_subtokens(texts))


def encode_code(encoder: Encoder, tree: Tree, nodes: Spans) -> Floats:
    """Return the vector of each span of `nodes`."""
    if not len(nodes):
        return np.zeros((0, encoder.architecture.words), np.float32)
    extractor = ProgramExtractor(tree, nodes=nodes, hide_types=encoder.preprocessing.hide_types)
    return encode_subtoken_counts(
        encoder, extractor.count_subtokens(encoder.architecture.tokenizer)
    )


def encode_subtoken_counts(encoder: Encoder, subtoken_counts: Ragged) -> Floats:
    """Return the vector of each row of `subtoken_counts`."""
    if encoder.text_vocabulary is None or not len(subtoken_counts.values):
        return np.zeros((len(subtoken_counts), encoder.architecture.words), np.float32)
    return encoder.encode_subtokens(subtoken_counts)[:, encoder.architecture.tree_dim :]
