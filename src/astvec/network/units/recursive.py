"""Units without gates: ASTNN's, and the two ablations of the xASTNN paper."""

from astvec.network.backends.base import Backend, Shapes, Weights
from astvec.network.batching import Array, Level
from astvec.network.units.base import Unit, identity, linear


def get_shapes(d: int) -> Shapes:
    """Return the shapes of one linear layer."""
    return {"input": (d, d), "bias": (d,)}


def encode_astnn_leaves(ops: Backend, weights: Weights, x: Array) -> Array:
    """Return [h_max, h], which are equal in a leaf."""
    return ops.concat([x, x], 1)


def compose_astnn(ops: Backend, weights: Weights, x: Array, children: Array, level: Level) -> Array:
    """Return [h_max, h]: h = W x + b + the children's h, and h_max pools h over the subtree."""
    child_h_max, child_h = ops.split(children, [x.shape[1]] * 2, 1)
    h = x + ops.sum_children(child_h, level)
    return ops.concat([ops.maximum(h, ops.max_children(child_h_max, level)), h], 1)


def encode_plain_leaves(ops: Backend, weights: Weights, x: Array) -> Array:
    """Return tanh(W x + b)."""
    return ops.tanh(x)


def compose_plain(ops: Backend, weights: Weights, x: Array, children: Array, level: Level) -> Array:
    """Return tanh(W x + b + the children's h): equation 8 of the xASTNN paper."""
    return ops.tanh(ops.sum_children(children, level), x)


ASTNN = Unit(get_shapes, project=linear, leaf=encode_astnn_leaves, inner=compose_astnn)
PLAIN = Unit(get_shapes, project=linear, leaf=encode_plain_leaves, inner=compose_plain)
# The ablation without a unit: a subtree's state is the embedding of its root.
NONE = Unit(
    lambda d: {}, project=identity, leaf=identity, inner=lambda ops, weights, x, children, level: x
)
