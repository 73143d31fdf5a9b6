"""The vectors that the recursive unit computes for statements, before the readout pools them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from astvec.errors import AstvecError
from astvec.features.extractor import ProgramExtractor
from astvec.features.occlusion import find_statement_lines, find_statements
from astvec.features.programs import NO_CODE_MESSAGE
from astvec.network.encoder import Encoder
from astvec.sources.source_file import SourceEntry, load_sources
from astvec.syntax.batch import parse_batch
from astvec.syntax.tree import Tree
from astvec.utils.arrays import Floats, Indices


@dataclass(frozen=True, eq=False)
class StatementVectors:
    """The statements of one source, in source order.

    Attributes:
        vectors: The state of each statement subtree's root: float32 [statements, d].
        lines: The first and the last line of each statement, from 1: [statements, 2]. A compound
            statement has the lines of its header.
    """

    vectors: Floats
    lines: Indices


def build_statement_encoder(encoder: Encoder) -> Encoder:
    """Return an encoder that maps a program of one statement to that statement's root state."""
    if (subtrees := encoder.architecture.subtrees) != "statement":
        raise AstvecError(f"this model has no statement vectors: its subtrees are {subtrees!r}")
    architecture = replace(encoder.architecture, readout="max", projection=0, words=0)
    return replace(encoder, architecture=architecture, text_vocabulary=None)


def encode_shard_statements(
    shard: Sequence[SourceEntry], encoder: Encoder, device: str
) -> list[StatementVectors | str]:
    """Return each entry's statements, or why it has none. See `build_statement_encoder`."""
    results: dict[int, StatementVectors | str] = {}

    def encode_tree(source_indices: list[int], tree: Tree) -> None:
        extractor = ProgramExtractor(tree, True, hide_types=encoder.architecture.hide_types)
        nodes, lines = find_statements(extractor), find_statement_lines(extractor)
        subtrees = extractor.split_subtrees(encoder.preprocessing)
        forest = replace(
            subtrees.forest,
            statement_offsets=np.arange(len(nodes) + 1),
            statements=np.searchsorted(subtrees.nodes, nodes),
        )
        vectors = encoder.encode(forest.deduplicate(), device)
        bounds = pairwise(np.searchsorted(nodes, tree.source_offsets).tolist())
        for index, (start, stop) in zip(source_indices, bounds, strict=True):
            statements = StatementVectors(vectors[start:stop], lines[start:stop])
            results[index] = statements if stop > start else NO_CODE_MESSAGE

    results |= parse_batch(load_sources(shard), encode_tree, for_functions=False).skip_reasons
    return [results[index] for index in range(len(shard))]
