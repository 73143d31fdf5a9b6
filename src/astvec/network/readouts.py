"""Readouts, which pool the states of a program's statements into one vector."""

from collections.abc import Callable
from dataclasses import dataclass

from astvec.network.backends.base import Backend, Shapes, Weights, affine
from astvec.network.batching import Array, PackedSequences
from astvec.network.gru import scan_sequences, view_by_gate


@dataclass(frozen=True)
class Readout:
    """A pooling function and the shapes of its weights."""

    shapes: Callable[[int, int], Shapes]  # given the input dim and one direction's hidden size
    # [distinct statements, dim] to [directions, programs sorted by length, output dim]
    pool: Callable[[Backend, Weights, Array, PackedSequences], Array]


def _get_recurrent_shapes(dim: int, hidden_size: int, gate_count: int) -> Shapes:
    column_count = gate_count * 2 * hidden_size  # for both directions
    return {
        "input": (dim, column_count),
        "bias": (column_count,),
        "recurrent": (hidden_size, column_count),
    }


def _pool_gru(ops: Backend, weights: Weights, statements: Array, packed: PackedSequences) -> Array:
    """Max-pool a bidirectional GRU: equations 6 and 7 of the xASTNN paper."""
    return ops.gru_max_pool(statements, packed, weights)


def _pool_rnn(ops: Backend, weights: Weights, statements: Array, packed: PackedSequences) -> Array:
    """Max-pool a bidirectional tanh RNN."""
    recurrent = view_by_gate(weights["recurrent"], 2)
    hidden_size = recurrent.shape[1]
    # Row 2 * i + direction is the projection of statement i for that direction.
    input_rows = affine(statements, weights["input"], weights["bias"]).reshape(-1, hidden_size)
    row_indices = packed.items * 2
    row_indices[1] += 1
    inputs = ops.take(input_rows, row_indices.ravel())
    step_inputs = ops.split(inputs.reshape(2, -1, hidden_size), packed.batch_sizes, axis=1)
    return scan_sequences(
        ops,
        lambda step_input, state: ops.tanh(state @ recurrent, step_input),
        step_inputs,
        ops.zeros(step_inputs[0]),
        max_pool=True,
    )


def _pool_max(ops: Backend, weights: Weights, statements: Array, packed: PackedSequences) -> Array:
    """Max-pool the statements. With one subtree per program, as in GTE, this is the root state."""
    inputs = ops.take(statements, packed.items[0])
    step_inputs = ops.split(inputs, packed.batch_sizes)
    return scan_sequences(
        ops, lambda step_input, state: step_input, step_inputs, step_inputs[0], max_pool=True
    )[None]


READOUTS = {
    "gru": Readout(
        lambda dim, hidden_size: _get_recurrent_shapes(dim, hidden_size, gate_count=3), _pool_gru
    ),
    "rnn": Readout(
        lambda dim, hidden_size: _get_recurrent_shapes(dim, hidden_size, gate_count=1), _pool_rnn
    ),
    "max": Readout(lambda dim, hidden_size: {}, _pool_max),
}
