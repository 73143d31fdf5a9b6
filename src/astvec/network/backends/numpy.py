"""The NumPy backend, for inference. It works in place wherever the equations allow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise

import numpy as np
from numpy.lib.introspect import opt_func_info

from astvec.network.backends.base import Weights, affine, is_zero
from astvec.network.batching import Array, Level, PackedSequences, pack_sequences
from astvec.network.gru import GruStep, compute_gru_step, scan_sequences, view_by_gate
from astvec.network.token_layout import TokenLayout, view_bias_table
from astvec.network.vocabulary import EmbeddingBags
from astvec.utils.arrays import Floats, Indices
from astvec.utils.factorization import factorize

_HALF, _ONE, _TWO = np.array([0.5, 1, 2], np.float32)
# NumPy's AVX2 kernel of tanh takes 1.6 times as long as that of exp. Its other kernels are faster.
_HAS_SLOW_TANH = opt_func_info("^tanh$").get("tanh", {}).get("ff", {}).get("current") == "X86_V3"
_MIN_EXP_SIZE = 4096  # on fewer elements, the additional calls cost more than exp saves
# Finding the equal prefixes of one time step costs as much as computing this many sequences.
_MIN_SHARED_PREFIX_COUNT = 4
# A smaller batch is faster with both directions in one call, and without sharing prefixes.
_MIN_SHARING_SEQUENCE_COUNT, _MIN_SHARING_STEP_COUNT = 8, 1000
# The overheads of summing packed bags, in the elements that `reduceat` sums in the same time.
_PACKING_COST, _PACKED_STEP_COST = 6000, 500


@dataclass(eq=False)
class NumpyStateBuffer:
    """A `StateBuffer` in one NumPy array."""

    states: Floats

    def write(self, nodes: slice, states: Array) -> None:
        self.states[nodes] = states

    def read(self, nodes: Array) -> Array:
        return self.states.take(nodes, axis=0)


class NumpyBackend:
    """The NumPy implementation of `Backend`, which documents the methods."""

    def take(self, rows: Array, indices: Array) -> Array:
        return rows.take(indices, axis=0)

    def split(self, array: Array, sizes: Sequence[int], axis: int = 0) -> Sequence[Array]:
        leading_axes = (slice(None),) * (axis % array.ndim)
        return [
            array[(*leading_axes, slice(start, stop))]
            for start, stop in pairwise(accumulate(sizes, initial=0))
        ]

    def concat(self, arrays: Sequence[Array], axis: int = 0) -> Array:
        return arrays[0] if len(arrays) == 1 else np.concatenate(arrays, axis)

    def zeros(self, like: Array) -> Array:
        return np.zeros(like.shape, like.dtype)

    def allocate_states(self, node_count: int, like: Array) -> NumpyStateBuffer:
        return NumpyStateBuffer(np.empty((node_count, like.shape[1]), like.dtype))

    def embed(self, table: Array, bags: EmbeddingBags) -> Array:
        sums = np.zeros((len(bags.offsets) - 1, table.shape[1]), np.float32)
        lengths = np.diff(bags.offsets)
        nonempty_bags = np.flatnonzero(lengths)
        if not len(nonempty_bags):
            return sums
        starts = bags.offsets[nonempty_bags]
        # Converting float16 is slow, so each distinct row is converted once.
        distinct, row_ids = factorize(bags.rows)
        rows = table.take(bags.rows[distinct], axis=0).astype(np.float32, copy=False)
        if len(row_ids) * table.shape[1] < _PACKING_COST + _PACKED_STEP_COST * lengths.max():
            sums[nonempty_bags] = np.add.reduceat(rows[row_ids] * bags.weights[:, None], starts)
            return sums
        # With the bags packed like sequences, one addition handles the k-th row of every bag.
        packed = pack_sequences(np.append(starts, len(row_ids)), np.arange(len(row_ids)))
        order = packed.items[0]
        embeddings = rows.take(row_ids[order], axis=0)
        embeddings *= bags.weights[order, None]
        sorted_sums, *later_steps = self.split(embeddings, packed.batch_sizes)
        for step in later_steps:
            sorted_sums[: len(step)] += step
        sums[nonempty_bags] = sorted_sums[packed.unsorted_indices]
        return sums

    def dropout(self, array: Array) -> Array:
        return array

    def maximum(self, left: Array, right: Array) -> Array:
        return np.maximum(left, right)

    def affine(self, x: Array, matrix: Array, *addends: Array) -> Array:
        return affine(x, matrix, *addends)

    def relu(self, scratch: Array) -> Array:
        return np.maximum(scratch, 0, out=scratch)

    def layer_norm(self, scratch: Array, gain: Array, bias: Array) -> Array:
        dim = scratch.shape[-1]
        scratch -= (scratch @ np.full(dim, 1 / dim, scratch.dtype))[..., None]
        scratch *= ((np.vecdot(scratch, scratch) / dim + 1e-5) ** -0.5)[..., None]
        scratch *= gain
        scratch += bias
        return scratch

    def scale_children(self, scratch: Array, gains: Array, level: Level) -> Array:
        start = 0
        for node_count, arity in level.buckets:
            stop = start + node_count * arity
            scratch[start:stop].reshape(node_count, arity, -1)[:, : len(gains)] *= gains[:arity]
            start = stop
        return scratch

    def sum_children(self, children: Array, level: Level) -> Array:
        return _reduce_children(np.add, children, level)

    def max_children(self, children: Array, level: Level) -> Array:
        return _reduce_children(np.maximum, children, level)

    def sigmoid(self, scratch: Array, addend: Array = 0) -> Array:
        if not is_zero(addend):
            scratch += addend
        if _HAS_SLOW_TANH and scratch.size >= _MIN_EXP_SIZE:
            return _compute_scaled_sigmoid(scratch, _ONE)
        scratch *= _HALF  # sigmoid(x) = tanh(x / 2) / 2 + 1 / 2
        np.tanh(scratch, out=scratch)
        scratch *= _HALF
        scratch += _HALF
        return scratch

    def tanh(self, scratch: Array, addend: Array = 0) -> Array:
        if not is_zero(addend):
            scratch += addend
        if _HAS_SLOW_TANH and scratch.size >= _MIN_EXP_SIZE:
            return np.subtract(_compute_scaled_sigmoid(scratch, _TWO), _ONE, out=scratch)
        return np.tanh(scratch, out=scratch)

    def interpolate(self, gate: Array, left: Array, right: Array) -> Array:
        result = left - right
        result *= gate
        result += right
        return result

    def attend(self, rows: Array, position_bias: Array, layout: TokenLayout) -> tuple[Array, Array]:
        return compute_attention(rows, position_bias, layout)

    def max_tokens(self, tokens: Array, layout: TokenLayout) -> Array:
        return self.concat([block.max(1) for block in split_blocks(tokens, layout)])

    def run_gru(
        self, inputs: Array, state: Array, batch_sizes: list[int], weights: Weights
    ) -> Array:
        inputs = affine(inputs, weights["input"], weights["bias"])
        return scan_gru(inputs, state, batch_sizes, weights["recurrent"])

    def gru_max_pool(self, statements: Array, packed: PackedSequences, weights: Weights) -> Array:
        inputs = affine(statements, weights["input"], weights["bias"])
        if (
            packed.batch_sizes[0] < _MIN_SHARING_SEQUENCE_COUNT
            or len(packed.sequence_ids) < _MIN_SHARING_STEP_COUNT
        ):
            return run_bidirectional_gru(inputs, packed, weights["recurrent"])
        recurrent = view_by_gate(weights["recurrent"], 3, 2)
        input_rows = inputs.reshape(-1, recurrent.shape[-1])
        indices = compute_gru_input_indices(packed)
        pooled = [
            _pool_gru_over_prefixes(
                input_rows, indices[:, direction], packed.batch_sizes, recurrent[:, direction]
            )
            for direction in range(2)
        ]
        return np.stack(pooled)


def _compute_scaled_sigmoid(scratch: Floats, scale: np.float32) -> Array:
    """Return `scale * sigmoid(scale * scratch)` in place. With a scale of 2, that is tanh + 1."""
    with np.errstate(over="ignore", under="ignore"):  # an infinite denominator gives the limit 0
        scratch *= -scale
        np.exp(scratch, out=scratch)
        scratch += _ONE
        return np.divide(scale, scratch, out=scratch)


def _pool_gru_over_prefixes(
    input_rows: Floats, indices: Indices, batch_sizes: list[int], recurrent: Floats
) -> Array:
    """Max-pool one direction of a GRU, computing the state after each distinct prefix once.

    `indices` [3 gates, all steps] select the projected inputs in `input_rows`.
    """
    ops, recurrent = NumpyBackend(), np.ascontiguousarray(recurrent)
    prefix_ids: Indices | None = np.zeros(batch_sizes[0], np.intp)  # None once few are shared

    def update_state(step_indices: Indices, state: Floats) -> Array:
        nonlocal prefix_ids
        rows = step_indices[..., 0]
        if prefix_ids is None:
            return _update_gru_state(recurrent, None, input_rows.take(rows, axis=0), state)
        distinct, inverse = factorize(prefix_ids[: len(state)] * len(input_rows) + rows[0])
        prefix_ids = inverse if len(state) - len(distinct) >= _MIN_SHARED_PREFIX_COUNT else None
        step_input = input_rows.take(rows[:, distinct], axis=0)
        return _update_gru_state(recurrent, None, step_input, state[distinct]).take(inverse, axis=0)

    steps = ops.split(indices[..., None], batch_sizes, axis=1)
    initial_state = np.zeros((batch_sizes[0], input_rows.shape[1]), input_rows.dtype)
    return scan_sequences(ops, update_state, steps, initial_state, max_pool=True)


def scan_gru(
    inputs: Floats,
    state: Floats,
    batch_sizes: list[int],
    recurrent: Floats,
    tape: list[GruStep] | None = None,
) -> Array:
    """Compute `Backend.run_gru` from projected `inputs`. `tape` is as in `_update_gru_state`."""
    inputs, recurrent = view_by_gate(inputs, 3), view_by_gate(recurrent, 3)
    if len(batch_sizes) == 1:
        return _update_gru_state(recurrent, tape, inputs, state)
    ops = NumpyBackend()
    update_state = partial(_update_gru_state, recurrent, tape)
    return scan_sequences(
        ops, update_state, ops.split(inputs, batch_sizes, 1), state, max_pool=False
    )


def _update_gru_state(
    recurrent: Floats, tape: list[GruStep] | None, step_input: Floats, state: Floats
) -> Array:
    """Return the next state. If `tape` is given, append the step to it for the backward pass."""
    step = compute_gru_step(NumpyBackend(), step_input, state, recurrent)
    if tape is not None:
        tape.append(step)
    return step.state


def run_bidirectional_gru(
    inputs: Floats, packed: PackedSequences, recurrent: Floats, tape: list[GruStep] | None = None
) -> Array:
    """Run both directions of a GRU at once, and return the max-pooled states.

    Each row of `inputs` is a projected statement, laid out as [3 gates, 2 directions, hidden size].
    `tape` is as in `_update_gru_state`.
    """
    ops = NumpyBackend()
    hidden_size = len(recurrent)
    recurrent = np.ascontiguousarray(view_by_gate(recurrent, 3, 2))
    input_rows = inputs.reshape(-1, hidden_size)
    update_state = partial(_update_gru_state, recurrent, tape)
    step_inputs = (
        input_rows.take(indices, axis=0)
        for indices in ops.split(compute_gru_input_indices(packed), packed.batch_sizes, axis=2)
    )
    initial_state = np.zeros((2, packed.batch_sizes[0], hidden_size), inputs.dtype)
    return scan_sequences(ops, update_state, step_inputs, initial_state, max_pool=True)


def compute_gru_input_indices(packed: PackedSequences) -> Indices:
    """Return the projected input row that each step reads: [3 gates, 2 directions, all steps]."""
    return packed.items * 6 + np.arange(6).reshape(3, 2, 1)


def split_blocks(tokens: Floats, layout: TokenLayout) -> Iterator[Floats]:
    """Yield views [nodes, length, ...] of the unpadded `tokens` [tokens, ...], one per block."""
    start = 0
    for node_count, length in layout.shapes:
        stop = start + node_count * length
        yield tokens[start:stop].reshape(node_count, length, *tokens.shape[1:])
        start = stop


def compute_attention(
    rows: Floats,
    position_bias: Floats,
    layout: TokenLayout,
    tape: list[tuple[Floats, Floats]] | None = None,
) -> tuple[Floats, Floats]:
    """Compute `Backend.attend`, one block of equal length at a time.

    If `tape` is given, each block's queries, keys and values [3, nodes, heads, length, head dim]
    and its attention weights [nodes, heads, length, length] are appended to it.
    """
    max_length = layout.shapes[0][1]
    bias_table = view_bias_table(position_bias)
    bias = bias_table.take(layout.relative_positions, axis=1).reshape(-1, max_length, max_length)
    token_count = len(layout.token_rows)
    inputs = rows.take(layout.token_rows, axis=0).reshape(token_count, 4, len(bias), -1)
    outputs = np.empty(inputs[:, 0].shape, inputs.dtype)
    for block, output in zip(
        split_blocks(inputs, layout), split_blocks(outputs, layout), strict=True
    ):
        queries, keys, values = qkv = block.transpose(2, 0, 3, 1, 4)[1:]
        length, head_dim = queries.shape[2:]
        attention_weights = queries @ keys.swapaxes(-1, -2)
        attention_weights *= head_dim**-0.5
        attention_weights += bias[:, :length, :length]
        # The softmax runs with the key axis first, because NumPy reduces a short last axis slowly.
        scores = np.ascontiguousarray(attention_weights.transpose(3, 0, 1, 2))
        scores -= scores.max(0)
        np.exp(scores, out=scores)
        np.divide(scores, scores.sum(0), out=attention_weights.transpose(3, 0, 1, 2))
        np.matmul(attention_weights, values, out=output.swapaxes(1, 2))
        if tape is not None:
            tape.append((qkv, attention_weights))
    return inputs[:, 0].reshape(token_count, -1), outputs.reshape(token_count, -1)


def _reduce_children(operation: np.ufunc, children: Floats, level: Level) -> Array:
    """Reduce each node's children with `operation`, one bucket of equal arity at a time."""
    result = np.empty((level.size, children.shape[1]), children.dtype)
    node_start = edge_start = 0
    for node_count, arity in level.buckets:
        bucket = children[edge_start : edge_start + node_count * arity].reshape(
            node_count, arity, -1
        )
        operation.reduce(bucket, axis=1, out=result[node_start : node_start + node_count])
        node_start += node_count
        edge_start += node_count * arity
    return result
