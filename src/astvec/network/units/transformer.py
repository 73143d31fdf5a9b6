"""GTE's Transformer unit: v_p = MaxPooling(Transformer([i_p; v_c1; ...; v_cn])).

It is one post-norm layer, shared by all levels. A leaf's output is its label's embedding.
"""

from math import gcd

from astvec.network.backends.base import Backend, Shapes, Weights
from astvec.network.batching import Array, Level
from astvec.network.token_layout import MAX_RELATIVE_POSITION, lay_out_tokens
from astvec.network.units.base import Unit, identity, linear

_MAX_HEAD_COUNT = 4  # fewer if it does not divide d


def get_shapes(d: int) -> Shapes:
    """Return the shapes of one Transformer layer with a relative position bias."""
    return {
        "input": (d, 3 * d),  # queries, keys, values
        "bias": (3 * d,),
        "position_bias": ((2 * MAX_RELATIVE_POSITION + 1) * gcd(d, _MAX_HEAD_COUNT),),
        "output": (d, d),
        "output_bias": (d,),
        "expand": (d, 2 * d),
        "expand_bias": (2 * d,),
        "contract": (2 * d, d),
        "contract_bias": (d,),
        "norm1_gain": (d,),
        "norm1_bias": (d,),
        "norm2_gain": (d,),
        "norm2_bias": (d,),
    }


def append_qkv(ops: Backend, weights: Weights, v: Array) -> Array:
    """Return the state [v, query, key, value], so that a shared subtree is projected only once."""
    return ops.concat([v, linear(ops, weights, v)], 1)


def compose(ops: Backend, weights: Weights, x: Array, children: Array, level: Level) -> Array:
    """Return the states of one level's nodes. A node's tokens are its label and its children."""
    # Self-attention.
    tokens, attended = ops.attend(ops.concat([x, children]), weights["position_bias"], level.layout)
    tokens = ops.affine(attended, weights["output"], weights["output_bias"], tokens)
    tokens = ops.layer_norm(tokens, weights["norm1_gain"], weights["norm1_bias"])

    # Feed-forward network.
    hidden = ops.relu(ops.affine(tokens, weights["expand"], weights["expand_bias"]))
    tokens = ops.affine(hidden, weights["contract"], weights["contract_bias"], tokens)
    tokens = ops.layer_norm(tokens, weights["norm2_gain"], weights["norm2_bias"])
    return append_qkv(ops, weights, ops.max_tokens(tokens, level.layout))


TRANSFORMER = Unit(
    get_shapes,
    project=append_qkv,
    leaf=identity,
    inner=compose,
    max_children=32,
    residual=("output", "contract"),
    prepare=lay_out_tokens,
)
