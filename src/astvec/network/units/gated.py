"""GTE's two GRU-based units. A leaf's state is its label's embedding."""

from dataclasses import replace

import numpy as np

from astvec.network.backends.base import Backend, Shapes, Weights
from astvec.network.batching import Array, Level, pack_sequences
from astvec.network.units.base import Unit, identity


def get_shapes(d: int) -> Shapes:
    """Return the shapes of a GRU cell and a layer normalization."""
    return {
        "input": (d, 3 * d),
        "bias": (3 * d,),
        "recurrent": (d, 3 * d),
        "norm_gain": (d,),
        "norm_bias": (d,),
    }


def pack_children(level: Level, is_padded: bool) -> list[Level]:
    """Return `level` with each node's children as a packed sequence. Those need no padding."""
    packed = pack_sequences(level.compute_child_offsets(), np.arange(len(level.children)))
    return [replace(level, layout=packed)]


def compose_gru(ops: Backend, weights: Weights, x: Array, children: Array, level: Level) -> Array:
    """Run a GRU over the children, starting from the parent's embedding.

    v_p = LayerNorm(GRU([v_c1; ...; v_cn], i_p))
    """
    packed = level.layout
    state = ops.run_gru(ops.take(children, packed.items[0]), x, packed.batch_sizes, weights)
    return ops.layer_norm(state, weights["norm_gain"], weights["norm_bias"])


def compose_ggnn(ops: Backend, weights: Weights, x: Array, children: Array, level: Level) -> Array:
    """Apply one step of a gated graph neural network: v_p = LayerNorm(GRU(i_p, sum of v_c))."""
    state = ops.run_gru(x, ops.sum_children(children, level), [level.size], weights)
    return ops.layer_norm(state, weights["norm_gain"], weights["norm_bias"])


GRU = Unit(
    get_shapes,
    project=identity,
    leaf=identity,
    inner=compose_gru,
    max_children=32,
    prepare=pack_children,
)
GGNN = Unit(get_shapes, project=identity, leaf=identity, inner=compose_ggnn)
