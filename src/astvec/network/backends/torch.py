"""The PyTorch backend for training on a CPU. Importing this module imports PyTorch.

Attention and the GRUs use the NumPy forward pass with a manual backward pass, which is
faster than PyTorch's. In those, `d_x` is the gradient of the loss with respect to `x`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from astvec.network.backends.base import Weights, affine, is_zero
from astvec.network.backends.numpy import (
    NumpyBackend,
    compute_attention,
    compute_gru_input_indices,
    run_bidirectional_gru,
    scan_gru,
    split_blocks,
)
from astvec.network.batching import Array, Level, PackedSequences
from astvec.network.gru import GruStep, view_by_gate
from astvec.network.token_layout import TokenLayout, view_bias_table
from astvec.network.vocabulary import EmbeddingBags
from astvec.utils.arrays import Floats


@dataclass(eq=False)
class _StateStorage:
    """The tensors of a `TorchStateBuffer`, in an object so that autograd does not track them."""

    states: Tensor
    gradients: Tensor | None = None  # of the current backward pass
    read_count: int = 0


class TorchStateBuffer:
    """A differentiable `StateBuffer`: one tensor for the states and one for their gradients.

    Concatenating or copying all states at each level would be quadratic in tree depth. Instead,
    an empty `token` tensor links each write to the next in the autograd graph. That makes the
    backward pass finish every read of a level before it collects that level's gradient.
    """

    def __init__(self, states: Tensor) -> None:
        self.storage = _StateStorage(states)
        self.token = states.new_empty(0)

    def write(self, nodes: slice, states: Tensor) -> None:
        self.token = _WriteStates.apply(self.token, states, nodes, self.storage)

    def read(self, nodes: Array) -> Tensor:
        return _ReadStates.apply(self.token, torch.as_tensor(nodes), self.storage)


class _WriteStates(torch.autograd.Function):
    """Copies states into the buffer. The backward pass collects their accumulated gradient."""

    @staticmethod
    def forward(ctx: Any, token: Tensor, states: Tensor, nodes: slice, storage: Any) -> Tensor:
        ctx.set_materialize_grads(False)
        ctx.nodes, ctx.storage = nodes, storage
        storage.states[nodes] = states
        return token.detach()

    @staticmethod
    def backward(ctx: Any, token: None) -> tuple[Tensor | None, ...]:
        return None, ctx.storage.gradients[ctx.nodes], None, None


class _ReadStates(torch.autograd.Function):
    """Gathers states from the buffer. The backward pass accumulates their gradient in place."""

    @staticmethod
    def forward(ctx: Any, token: Tensor, nodes: Tensor, storage: Any) -> Any:
        storage.read_count += 1
        ctx.nodes, ctx.storage, ctx.read_number = nodes, storage, storage.read_count
        return storage.states.index_select(0, nodes)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        if ctx.read_number == ctx.storage.read_count:  # the last read starts a backward pass
            ctx.storage.gradients = torch.zeros_like(ctx.storage.states)
        ctx.storage.gradients.index_add_(0, ctx.nodes, gradient)
        return None, None, None


@dataclass(frozen=True)
class TorchBackend:
    """The PyTorch implementation of `Backend`, which documents the methods."""

    dropout_rate: float = 0.0
    generator: torch.Generator | None = None  # for dropout masks

    def take(self, rows: Tensor, indices: Array) -> Tensor:
        return rows.index_select(0, torch.as_tensor(indices))

    def split(self, array: Tensor, sizes: Sequence[int], axis: int = 0) -> Sequence[Tensor]:
        return array.split_with_sizes(list(sizes), axis) if len(sizes) != 1 else [array]

    def concat(self, arrays: Sequence[Tensor], axis: int = 0) -> Tensor:
        return arrays[0] if len(arrays) == 1 else torch.cat(list(arrays), axis)

    def zeros(self, like: Tensor) -> Tensor:
        return torch.zeros_like(like)

    def allocate_states(self, node_count: int, like: Tensor) -> TorchStateBuffer:
        return TorchStateBuffer(like.new_empty(node_count, like.shape[1]))

    def embed(self, table: Tensor, bags: EmbeddingBags) -> Tensor:
        return functional.embedding_bag(
            torch.as_tensor(bags.rows),
            table,
            offsets=torch.as_tensor(bags.offsets[:-1]),
            mode="sum",
            per_sample_weights=torch.as_tensor(bags.weights, dtype=table.dtype),
        )

    def dropout(self, array: Tensor) -> Tensor:
        if not self.dropout_rate:
            return array
        # On a CPU this is several times faster than `functional.dropout`.
        noise = torch.empty_like(array).uniform_(generator=self.generator)
        return array * noise.gt_(self.dropout_rate).div_(1 - self.dropout_rate)

    def maximum(self, left: Tensor, right: Tensor) -> Tensor:
        return torch.maximum(left, right)

    def affine(self, x: Tensor, matrix: Tensor, *addends: Tensor) -> Tensor:
        return affine(x, matrix, *addends)

    def relu(self, scratch: Tensor) -> Tensor:
        return scratch.relu()

    def layer_norm(self, scratch: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
        return functional.layer_norm(scratch, gain.shape, gain, bias)

    def scale_children(self, scratch: Tensor, gains: Tensor, level: Level) -> Tensor:
        padded_gains = functional.pad(gains, (0, 0, 0, 1), value=1.0)
        return scratch * self.take(padded_gains, level.positions.clip(max=len(gains)))

    def sum_children(self, children: Tensor, level: Level) -> Tensor:
        return children.new_zeros(level.size, children.shape[1]).index_add_(
            0, torch.as_tensor(level.parents), children
        )

    def max_children(self, children: Tensor, level: Level) -> Tensor:
        return compute_segment_max(children, torch.as_tensor(level.parents), level.size)

    def sigmoid(self, scratch: Tensor, addend: Array = 0) -> Tensor:
        return scratch.sigmoid() if is_zero(addend) else (scratch + addend).sigmoid_()

    def tanh(self, scratch: Tensor, addend: Array = 0) -> Tensor:
        return scratch.tanh() if is_zero(addend) else (scratch + addend).tanh_()

    def interpolate(self, gate: Tensor, left: Tensor, right: Tensor) -> Tensor:
        return torch.lerp(right, left, gate)

    def attend(
        self, rows: Tensor, position_bias: Tensor, layout: TokenLayout
    ) -> tuple[Array, Array]:
        tokens, outputs = _CpuAttention.apply(rows, position_bias, layout)
        return tokens, outputs

    def max_tokens(self, tokens: Tensor, layout: TokenLayout) -> Tensor:
        return _CpuMaxTokens.apply(tokens, layout)

    def run_gru(
        self, inputs: Tensor, state: Tensor, batch_sizes: list[int], weights: Weights
    ) -> Array:
        inputs = torch.addmm(weights["bias"], inputs, weights["input"])
        return _CpuGru.apply(inputs, state, batch_sizes, weights["recurrent"])

    def gru_max_pool(self, statements: Tensor, packed: PackedSequences, weights: Weights) -> Tensor:
        inputs = torch.addmm(weights["bias"], statements, weights["input"])
        return _CpuGruMaxPool.apply(inputs, weights["recurrent"], packed)


def compute_segment_max(values: Tensor, segment_ids: Tensor, segment_count: int) -> Tensor:
    """Return the maximum of the rows of `values` in each segment: [segments, dim]."""
    initial = values.new_full((segment_count, values.shape[1]), -torch.inf)
    return initial.scatter_reduce(0, segment_ids[:, None].expand_as(values), values, "amax")


class _CpuAttention(torch.autograd.Function):
    """`Backend.attend` on a CPU, where PyTorch spends most of its time on copies for few tokens."""

    @staticmethod
    def forward(
        ctx: Any, rows: Tensor, position_bias: Tensor, layout: Any
    ) -> tuple[Tensor, Tensor]:
        ctx.tape, ctx.layout, ctx.position_bias = [], layout, position_bias.detach().numpy()
        tokens, outputs = compute_attention(
            rows.detach().numpy(), ctx.position_bias, layout, ctx.tape
        )
        return torch.from_numpy(tokens), torch.from_numpy(outputs)

    @staticmethod
    def backward(ctx: Any, d_tokens: Tensor, d_outputs: Tensor) -> tuple[Tensor | None, ...]:
        layout: TokenLayout = ctx.layout
        d_position_bias = np.zeros_like(ctx.position_bias)
        d_bias_table = view_bias_table(d_position_bias)
        head_count, max_length = len(d_bias_table), layout.shapes[0][1]
        d_bias = np.zeros((head_count, max_length, max_length), d_position_bias.dtype)
        d_heads = d_outputs.numpy().reshape(len(d_outputs), head_count, -1)
        d_inputs = np.empty((len(d_heads), 4, *d_heads.shape[1:]), d_heads.dtype)
        d_inputs[:, 0] = d_tokens.numpy().reshape(d_heads.shape)
        blocks = zip(
            ctx.tape, split_blocks(d_inputs, layout), split_blocks(d_heads, layout), strict=True
        )
        for ((queries, keys, values), attention_weights), d_block, d_block_output in blocks:
            length, head_dim = queries.shape[2:]
            _, d_queries, d_keys, d_values = d_block.transpose(2, 0, 3, 1, 4)
            d_output = d_block_output.swapaxes(1, 2)
            np.matmul(attention_weights.swapaxes(2, 3), d_output, out=d_values)
            # Backpropagate through the softmax.
            d_scores = d_output @ values.swapaxes(2, 3)
            d_scores -= np.einsum("...k,...k", d_scores, attention_weights)[..., None]
            d_scores *= attention_weights
            d_bias[:, :length, :length] += d_scores.sum(0)
            d_scores *= head_dim**-0.5
            np.matmul(d_scores, keys, out=d_queries)
            np.matmul(d_scores.swapaxes(2, 3), queries, out=d_keys)
        np.add.at(d_bias_table.T, layout.relative_positions, d_bias.reshape(head_count, -1).T)
        d_rows = np.empty_like(d_inputs)
        d_rows[layout.token_rows] = d_inputs
        return torch.from_numpy(d_rows).flatten(1), torch.from_numpy(d_position_bias), None


class _CpuMaxTokens(torch.autograd.Function):
    """`Backend.max_tokens` on a CPU. Tied tokens share the gradient, as in `Tensor.amax`."""

    @staticmethod
    def forward(ctx: Any, tokens: Tensor, layout: TokenLayout) -> Tensor:
        ctx.tokens, ctx.layout = tokens.detach().numpy(), layout
        ctx.pooled = NumpyBackend().max_tokens(ctx.tokens, layout)
        return torch.from_numpy(ctx.pooled)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        d_pooled, d_tokens = gradient.numpy(), np.empty_like(ctx.tokens)
        blocks = zip(
            split_blocks(ctx.tokens, ctx.layout), split_blocks(d_tokens, ctx.layout), strict=True
        )
        start = 0
        for block, d_block in blocks:
            nodes = slice(start, start + len(block))
            np.equal(block, ctx.pooled[nodes, None], out=d_block)
            d_block *= (d_pooled[nodes] / d_block.sum(1))[:, None]
            start = nodes.stop
        return torch.from_numpy(d_tokens), None


def _backpropagate_gru_step(
    step: GruStep, d_state: Floats, recurrent_t: Floats, delta: Floats
) -> Floats:
    """Return the gradient of the previous state. `d_state` is overwritten.

    `delta` receives the gradients of: 0, the reset gate's preactivation; 1, the update gate's;
    2, the candidate's recurrent term; 3, the candidate's preactivation.
    """
    reset, update = step.gates
    d_previous_state = d_state * update
    # From here on, `d_state` is reused in place for the gradient through the candidate.
    d_state -= d_previous_state
    np.multiply(step.state - step.candidate, d_state, out=delta[1])
    d_state *= 1 - np.square(step.candidate)
    delta[3] = d_state
    np.multiply(d_state, reset, out=delta[2])
    d_state -= delta[2]
    d_state *= reset
    np.multiply(d_state, step.recurrent_term, out=delta[0])
    for gate_contribution in delta[:3] @ recurrent_t:
        d_previous_state += gate_contribution
    return d_previous_state


class _CpuGru(torch.autograd.Function):
    """`Backend.run_gru` on a CPU, given the projected inputs."""

    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, state: Tensor, batch_sizes: list[int], recurrent: Tensor
    ) -> Tensor:
        ctx.tape, ctx.batch_sizes, ctx.recurrent = [], batch_sizes, recurrent.detach().numpy()
        last_states = scan_gru(
            inputs.detach().numpy(), state.detach().numpy(), batch_sizes, ctx.recurrent, ctx.tape
        )
        return torch.from_numpy(last_states)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        """Backpropagate through time."""
        d_states = gradient.numpy().copy()
        recurrent_t = view_by_gate(ctx.recurrent, 3).swapaxes(1, 2)
        deltas = np.empty((4, sum(ctx.batch_sizes), len(ctx.recurrent)), d_states.dtype)
        step_deltas = NumpyBackend().split(deltas, ctx.batch_sizes, axis=1)
        for step, delta in zip(reversed(ctx.tape), reversed(step_deltas), strict=True):
            d_state = d_states[: len(step.state)]
            d_state[:] = _backpropagate_gru_step(step, d_state, recurrent_t, delta)
        previous_states = np.concatenate([step.previous_state for step in ctx.tape])
        d_recurrent = np.hstack(list(previous_states.T @ deltas[:3]))
        d_inputs = np.hstack([deltas[0], deltas[1], deltas[3]])
        return (
            torch.from_numpy(d_inputs),
            torch.from_numpy(d_states),
            None,
            torch.from_numpy(d_recurrent),
        )


class _CpuGruMaxPool(torch.autograd.Function):
    """`Backend.gru_max_pool` on a CPU, given the projected inputs.

    There, `nn.GRU` projects every occurrence of a statement again, and its backward pass is
    quadratic in the length of packed sequences.
    """

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, recurrent: Tensor, packed: PackedSequences) -> Tensor:
        ctx.tape = [] if any(ctx.needs_input_grad) else None
        ctx.packed = packed
        ctx.input_shape = inputs.shape
        ctx.recurrent = recurrent.detach().numpy()
        ctx.pooled = run_bidirectional_gru(inputs.detach().numpy(), packed, ctx.recurrent, ctx.tape)
        return torch.tensor(ctx.pooled)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        """Backpropagate through time."""
        tape: list[GruStep] = ctx.tape
        packed: PackedSequences = ctx.packed
        hidden_size = len(ctx.recurrent)
        recurrent_t = np.ascontiguousarray(view_by_gate(ctx.recurrent, 3, 2).swapaxes(2, 3))
        d_pooled = gradient.numpy().copy()  # routed to the last step that attained the maximum
        d_next_state = np.zeros_like(d_pooled)
        deltas = np.empty((4, 2, sum(packed.batch_sizes), hidden_size), d_pooled.dtype)
        stop = deltas.shape[2]
        for step, batch_size in zip(reversed(tape), reversed(packed.batch_sizes), strict=True):
            delta = deltas[:, :, stop - batch_size : stop]
            stop -= batch_size
            d_state = d_pooled[:, :batch_size] * (step.state == ctx.pooled[:, :batch_size])
            d_pooled[:, :batch_size] -= d_state
            d_state += d_next_state[:, :batch_size]
            d_next_state[:, :batch_size] = _backpropagate_gru_step(
                step, d_state, recurrent_t, delta
            )

        previous_states = np.concatenate([step.previous_state for step in tape], axis=1)
        d_recurrent = (previous_states.swapaxes(1, 2) @ deltas[:3]).transpose(2, 0, 1, 3)
        d_inputs = gradient.new_zeros(ctx.input_shape).view(-1, hidden_size)
        for rows, delta_index in zip(compute_gru_input_indices(packed), (0, 1, 3), strict=True):
            d_gate = torch.from_numpy(deltas[delta_index]).view(-1, hidden_size)
            d_inputs.index_add_(0, torch.from_numpy(rows.ravel()), d_gate)
        return (
            d_inputs.view(ctx.input_shape),
            torch.from_numpy(d_recurrent.reshape(hidden_size, -1)),
            None,
        )
