"""xASTNN's gated recursive unit (GRvU): equations 1 to 4 of the paper.

All children share their parent's gates, so each sum of products is one product with the child sum.
"""

from astvec.network.backends.base import Backend, Shapes, Weights
from astvec.network.batching import Array, Level
from astvec.network.units.base import Unit, linear


def get_shapes(d: int) -> Shapes:
    """Return the shapes of the unit's weights."""
    return {
        "input": (d, 3 * d),  # U_z, U_r, U_h
        "bias": (3 * d,),
        "gates": (d, 2 * d),  # W_z, W_r
        "candidate": (d, d),  # W_h
    }


def compose(ops: Backend, weights: Weights, x: Array, children: Array, level: Level) -> Array:
    """Return the states of one level's nodes."""
    h_sum = ops.sum_children(children, level)  # [nodes, d]
    d = h_sum.shape[1]
    x_gates, x_candidate = ops.split(x, [2 * d, d], 1)
    z, r = ops.split(ops.sigmoid(h_sum @ weights["gates"], x_gates), [d, d], 1)  # (2), (3)
    candidate = ops.tanh((h_sum * r) @ weights["candidate"], x_candidate)  # (4)
    return ops.interpolate(z, h_sum, candidate)  # (1)


def encode_leaves(ops: Backend, weights: Weights, x: Array) -> Array:
    """Return (1 - z) * candidate, which is `compose` with a child sum of zero."""
    x_z, _, x_candidate = ops.split(x, [x.shape[1] // 3] * 3, 1)
    return ops.sigmoid(-x_z) * ops.tanh(+x_candidate)  # `+` makes a contiguous copy


GRVU = Unit(get_shapes, project=linear, leaf=encode_leaves, inner=compose)
