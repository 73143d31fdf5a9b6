"""The GRU cell, and the recurrent loop over packed sequences."""

from collections.abc import Callable, Iterable
from math import prod
from typing import NamedTuple

from astvec.network.backends.base import Backend
from astvec.network.batching import Array


class GruStep(NamedTuple):
    """The new state of one GRU step, with the activations that its backward pass needs."""

    state: Array
    previous_state: Array
    gates: Array  # reset and update
    recurrent_term: Array  # W_n h, before the reset gate is applied
    candidate: Array


def view_by_gate(matrix: Array, *gate_shape: int) -> Array:
    """View [rows, prod(gate_shape) * dim] as [*gate_shape, rows, dim], for batched matmuls."""
    row_count = matrix.shape[0]
    gate_major = matrix.reshape(row_count, prod(gate_shape), -1).swapaxes(0, 1)
    return gate_major.reshape(*gate_shape, row_count, -1)


def compute_gru_step(ops: Backend, inputs: Array, state: Array, recurrent: Array) -> GruStep:
    """Apply the GRU cell to projected `inputs` [3, ..., n, d]. `recurrent` is [3, ..., d, d]."""
    recurrent_terms = state @ recurrent
    gates = ops.sigmoid(recurrent_terms[:2], inputs[:2])
    candidate = ops.tanh(gates[0] * recurrent_terms[2], inputs[2])
    return GruStep(
        state=ops.interpolate(gates[1], state, candidate),
        previous_state=state,
        gates=gates,
        recurrent_term=recurrent_terms[2],
        candidate=candidate,
    )


def scan_sequences(
    ops: Backend,
    update_state: Callable[[Array, Array], Array],
    step_inputs: Iterable[Array],
    state: Array,
    *,
    max_pool: bool,
) -> Array:
    """Run `state = update_state(step_input, state)` over packed sequences, indexed by axis -2.

    Return each sequence's elementwise maximum state if `max_pool`, and otherwise its last state.
    """
    finished_outputs = []
    output = None
    for step_input in step_inputs:
        batch_size = step_input.shape[-2]
        if batch_size < state.shape[-2]:
            output, finished = ops.split(output, [batch_size, state.shape[-2] - batch_size], -2)
            finished_outputs.append(finished)
            state = state[..., :batch_size, :]
        state = update_state(step_input, state)
        output = ops.maximum(output, state) if max_pool and output is not None else state
    return ops.concat([output, *reversed(finished_outputs)], -2)
