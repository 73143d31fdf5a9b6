"""The forward pass of every architecture: embed labels, apply the unit level by level, pool."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from astvec.features import Tokenizer
from astvec.features.forest import Forest
from astvec.features.statements import PreprocessingConfig
from astvec.network.backends.base import Backend, Shapes, Weights, affine
from astvec.network.batching import Array, Level, PackedSequences, pack_sequences, schedule_levels
from astvec.network.config import Architecture
from astvec.network.readouts import READOUTS
from astvec.network.subword_encoder import (
    build_word_bags,
    encode_word_bags,
    get_subword_encoder_shapes,
)
from astvec.network.text_encoder import (
    build_stem_bags,
    encode_subtoken_bags,
    get_text_encoder_shapes,
    l2_normalize,
)
from astvec.network.units import UNITS
from astvec.network.vocabulary import EmbeddingBags, Vocabulary
from astvec.utils.arrays import Ragged
from astvec.utils.factorization import factorize

# Of a vector with a tree part and a text part. It is close to the norm of a readout's output, so
# that heads train equally fast with and without a text encoder.
_OUTPUT_NORM = 8.0
# With `operand_order`, each of a node's first children has its own gains. Later ones are unscaled.
CHILD_POSITION_COUNT = 3


class TextEncoder(NamedTuple):
    """The functions that define a kind of text encoder."""

    get_shapes: Callable[[int, int], Shapes]  # of the dimension and the vocabulary size
    build_bags: Callable[[Vocabulary, Ragged], EmbeddingBags]
    encode: Callable[[Backend, Weights, EmbeddingBags], Array]


TEXT_ENCODERS: dict[Tokenizer, TextEncoder] = {
    "stems": TextEncoder(get_text_encoder_shapes, build_stem_bags, encode_subtoken_bags),
    "subwords": TextEncoder(get_subword_encoder_shapes, build_word_bags, encode_word_bags),
}


@dataclass(frozen=True)
class PreparedBatch:
    """All indices that the forward pass of a forest needs. They do not depend on the weights."""

    is_padded: bool  # for a GPU, where padding costs less than more calls
    label_bags: EmbeddingBags  # one per distinct label
    node_labels: Array  # [nodes] into `label_bags`
    levels: list[Level]
    roots: Array  # [distinct statements] node indices
    sequences: PackedSequences  # each program's statements, as indices into `roots`
    text_bags: EmbeddingBags | None


def get_preprocessing_config(architecture: Architecture) -> PreprocessingConfig:
    """Return the preprocessing that turns sources into inputs for `architecture`."""
    return PreprocessingConfig(
        architecture.hide_names,
        architecture.subtrees,
        UNITS[architecture.unit].max_children,
        architecture.hide_types,
        with_subtokens=bool(architecture.words),
        tokenizer=architecture.tokenizer,
        operand_order=architecture.operand_order,
    )


def get_weight_shapes(
    architecture: Architecture, vocabulary: Vocabulary, text_vocabulary: Vocabulary | None
) -> Shapes:
    """Return the shape of every weight of a network, by its name in a saved model."""
    components = {
        "unit": UNITS[architecture.unit].shapes(architecture.width),
        "readout": READOUTS[architecture.readout].shapes(architecture.width, architecture.memory),
    }
    if architecture.projection:
        components["projection"] = {
            "matrix": (architecture.pooled_dim, architecture.projection),
            "bias": (architecture.projection,),
        }
    if architecture.operand_order:
        components["children"] = {"gain": (CHILD_POSITION_COUNT * architecture.width,)}
    if text_vocabulary is not None:
        get_shapes = TEXT_ENCODERS[architecture.tokenizer].get_shapes
        components["words"] = get_shapes(architecture.words, len(text_vocabulary))
    return {"embedding": (len(vocabulary), architecture.width)} | {
        f"{component}/{name}": shape
        for component, shapes in components.items()
        for name, shape in shapes.items()
    }


def select_weights(weights: Weights, component: str) -> Weights:
    """Return the weights named `component/...`, without that prefix."""
    prefix = f"{component}/"
    return {name.removeprefix(prefix): weights[name] for name in weights if name.startswith(prefix)}


def prepare_batch(
    forest: Forest,
    architecture: Architecture,
    vocabulary: Vocabulary,
    text_vocabulary: Vocabulary | None,
    *,
    is_padded: bool = False,
) -> PreparedBatch:
    """Return the input of `encode_programs`, in NumPy arrays."""
    text_bags = None
    if text_vocabulary is not None:
        assert forest.subtoken_counts is not None
        build_bags = TEXT_ENCODERS[architecture.tokenizer].build_bags
        text_bags = build_bags(text_vocabulary, forest.subtoken_counts)
    prepare_level = UNITS[architecture.unit].prepare
    distinct, inverse = factorize(forest.statements)
    return PreparedBatch(
        is_padded=is_padded,
        label_bags=vocabulary.build_bags(forest.labels),
        node_labels=forest.label,
        levels=[
            part for level in schedule_levels(forest) for part in prepare_level(level, is_padded)
        ],
        roots=forest.statements[distinct],
        sequences=pack_sequences(forest.statement_offsets, inverse),
        text_bags=text_bags,
    )


def encode_programs(
    ops: Backend, weights: Weights, batch: PreparedBatch, architecture: Architecture
) -> Array:
    """Return the vectors [programs, vector_dim]: the tree part, then the text part if any."""
    tree_vectors = _encode_trees(ops, weights, batch, architecture)
    if batch.text_bags is None:
        return tree_vectors
    text_vectors = TEXT_ENCODERS[architecture.tokenizer].encode(
        ops, select_weights(weights, "words"), batch.text_bags
    )
    parts = weight_parts(l2_normalize(tree_vectors), text_vectors, architecture.words_share)
    return ops.concat(parts, axis=1) * _OUTPUT_NORM


def weight_parts(tree_vectors: Array, text_vectors: Array, text_weight: float) -> list[Array]:
    """Scale the unit vectors of both encoders for concatenation.

    The cosine of two concatenated vectors is then the mean of the tree cosine and the text cosine,
    weighted by `1 - text_weight` and `text_weight`.
    """
    return [tree_vectors * (1 - text_weight) ** 0.5, text_vectors * text_weight**0.5]


def _encode_trees(
    ops: Backend, weights: Weights, batch: PreparedBatch, architecture: Architecture
) -> Array:
    """Return the tree part of the vectors: [programs, tree_dim]."""
    unit = UNITS[architecture.unit]
    unit_weights = select_weights(weights, "unit")
    levels, packed = batch.levels, batch.sequences
    leaf_count = levels[0].nodes.start if levels else len(batch.node_labels)

    # Embed and project each distinct label once.
    embeddings = ops.embed(weights["embedding"], batch.label_bags)
    label_inputs = unit.project(ops, unit_weights, ops.dropout(embeddings))
    node_inputs = ops.take(label_inputs, batch.node_labels)
    leaf_inputs, *level_inputs = ops.split(
        node_inputs, [leaf_count, *(level.size for level in levels)]
    )

    # Compute the node states from the bottom up.
    leaf_states = unit.leaf(ops, unit_weights, leaf_inputs)
    states = ops.allocate_states(len(batch.node_labels), like=leaf_states)
    states.write(slice(0, leaf_count), leaf_states)
    gains = None
    if architecture.operand_order:
        # A state such as [h, c] has several parts of `width` components, which share the gains.
        part_gains = weights["children/gain"].reshape(CHILD_POSITION_COUNT, -1)
        gains = ops.concat([part_gains] * (leaf_states.shape[1] // architecture.width), axis=1)
    for level, inputs in zip(levels, level_inputs, strict=True):
        children = states.read(level.children)
        if gains is not None:
            children = ops.scale_children(children, gains, level)
        states.write(level.nodes, unit.inner(ops, unit_weights, inputs, children, level))

    # Pool each program's sequence of statements.
    statements = states.read(batch.roots)[:, : architecture.width]
    readout = READOUTS[architecture.readout]
    pooled = readout.pool(ops, select_weights(weights, "readout"), statements, packed)
    sorted_vectors = pooled.swapaxes(0, 1).reshape(len(packed.unsorted_indices), -1)
    vectors = ops.dropout(ops.take(sorted_vectors, packed.unsorted_indices))
    if architecture.projection:
        return affine(vectors, weights["projection/matrix"], weights["projection/bias"])
    return vectors
