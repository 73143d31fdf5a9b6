"""The Child-Sum Tree-LSTM of Tai et al. (2015). A state is [h, c]."""

from astvec.network.backends.base import Backend, Shapes, Weights
from astvec.network.batching import Array, Level
from astvec.network.units.base import Unit, linear


def get_shapes(d: int) -> Shapes:
    """Return the shapes of the unit's weights."""
    return {
        "input": (d, 4 * d),  # W_i, W_o, W_u, W_f
        "bias": (4 * d,),
        "gates": (d, 3 * d),  # U_i, U_o, U_u
        "forget": (d, d),  # U_f
    }


def compose(ops: Backend, weights: Weights, x: Array, children: Array, level: Level) -> Array:
    """Return the states of one level's nodes."""
    d = x.shape[1] // 4
    h, c = ops.split(children, [d, d], 1)
    x_iou, x_f = ops.split(x, [3 * d, d], 1)
    # Each child has its own forget gate.
    f = ops.sigmoid(ops.affine(h, weights["forget"], ops.take(x_f, level.parents)))
    iou = ops.affine(ops.sum_children(h, level), weights["gates"], x_iou)
    return _apply_cell(ops, iou, fc_sum=ops.sum_children(f * c, level))


def encode_leaves(ops: Backend, weights: Weights, x: Array) -> Array:
    """Return the states of the leaves, in which every sum over children is zero."""
    return _apply_cell(ops, x[:, : x.shape[1] // 4 * 3], fc_sum=0)


def _apply_cell(ops: Backend, iou: Array, fc_sum: Array) -> Array:
    """Return [h, c], given the preactivations of i, o and u, and the sum of f_k * c_k."""
    d = iou.shape[1] // 3
    io, u = ops.split(iou, [2 * d, d], 1)
    i, o = ops.split(ops.sigmoid(io), [d, d], 1)
    c = i * ops.tanh(u) + fc_sum
    return ops.concat([o * ops.tanh(+c), c], 1)  # `+c` is a copy that NumPy may overwrite


TREELSTM = Unit(get_shapes, project=linear, leaf=encode_leaves, inner=compose)
