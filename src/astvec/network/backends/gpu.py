"""The PyTorch backend for a GPU, where the time is that of launching operators from the host.

So a level takes the same few operators whatever its arities, and none waits for the device. The
backend runs on any device, which lets tests check it without a GPU.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, is_dataclass, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from astvec.network.backends import deferred
from astvec.network.backends.base import Weights
from astvec.network.backends.deferred import SharedWeights
from astvec.network.backends.torch import TorchBackend, compute_segment_max
from astvec.network.batching import Array, PackedSequences
from astvec.network.gru import view_by_gate
from astvec.network.token_layout import MAX_RELATIVE_POSITION, TokenLayout, view_bias_table

_ALIGNMENT = 16  # in bytes, of each array in a copy; vectorized kernels need it
_DTYPES = {"int64": torch.int64, "float32": torch.float32}


def copy_to_device[Value](value: Value, device: torch.device) -> Value:
    """Return the dataclass `value` with tensors for its arrays, sent in one asynchronous copy."""
    arrays: list[NDArray[Any]] = []
    _map_arrays(arrays.append, value)
    sizes = [size for array in arrays for size in (array.nbytes, -array.nbytes % _ALIGNMENT)]
    buffer = torch.empty(sum(sizes), dtype=torch.uint8, pin_memory=device.type == "cuda")
    host_parts = np.split(buffer.numpy(), np.cumsum(sizes)[:-1])[::2]
    for array, part in zip(arrays, host_parts, strict=True):
        part.view(array.dtype)[:] = array.ravel()
    parts = iter(buffer.to(device, non_blocking=True).split_with_sizes(sizes)[::2])
    result: Value = _map_arrays(
        lambda array: next(parts).view(_DTYPES[array.dtype.name]).view(array.shape), value
    )
    return result


def _map_arrays(function: Callable[[NDArray[Any]], Any], value: Any) -> Any:
    """Return a copy of nested dataclasses and lists, with `function` applied to each array."""
    if isinstance(value, np.ndarray):
        return function(value)
    if isinstance(value, list) and value and is_dataclass(value[0]):
        return [_map_arrays(function, item) for item in value]
    if is_dataclass(value) and not isinstance(value, type):
        fields = {name: _map_arrays(function, item) for name, item in vars(value).items()}
        return replace(value, **fields)
    return value


@dataclass(frozen=True)
class GpuBackend(TorchBackend):
    """A `Backend` for one forward pass over a padded batch from `copy_to_device`."""

    _shared_weights: dict[tuple[int, ...], SharedWeights] = field(default_factory=dict)
    _gru_parameters: dict[int, list[Tensor]] = field(default_factory=dict)

    def affine(self, x: Tensor, matrix: Tensor, *addends: Tensor) -> Tensor:
        first_addend, *other_addends = addends
        if first_addend.ndim == 1:
            shared = self._share(deferred.compute_affine_gradients, matrix, first_addend)
        else:
            shared = self._share(deferred.compute_matrix_gradient, matrix)
        result = deferred.Affine.apply(shared.token, shared, x, first_addend)
        for addend in other_addends:
            result += addend
        return result

    def layer_norm(self, scratch: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
        shared = self._share(deferred.compute_norm_gradients, gain, bias)
        return deferred.LayerNorm.apply(shared.token, shared, scratch)

    def attend(
        self, rows: Tensor, position_bias: Tensor, layout: TokenLayout
    ) -> tuple[Array, Array]:
        shared = self._share(_compute_position_bias_gradient, position_bias)
        tokens, outputs = _PaddedAttention.apply(shared.token, shared, rows, layout)
        return tokens, outputs

    def max_tokens(self, tokens: Tensor, layout: TokenLayout) -> Tensor:
        mask: Tensor = layout.padding_mask.T
        return (tokens.unflatten(0, mask.shape) + mask[:, :, None]).max(0).values

    def run_gru(
        self, inputs: Tensor, state: Tensor, batch_sizes: list[int], weights: Weights
    ) -> Tensor:
        return self._run_native_gru(inputs, state[None], batch_sizes, weights)[1].squeeze(0)

    def gru_max_pool(self, statements: Tensor, packed: PackedSequences, weights: Weights) -> Tensor:
        sequence_count, hidden_size = packed.batch_sizes[0], len(weights["recurrent"])
        inputs = self.take(statements, packed.items[0])
        initial_states = inputs.new_zeros(2, sequence_count, hidden_size)
        states, _ = self._run_native_gru(inputs, initial_states, packed.batch_sizes, weights)
        pooled = compute_segment_max(states, packed.sequence_ids, sequence_count)
        return pooled.view(sequence_count, 2, hidden_size).transpose(0, 1)

    def _share(self, compute_gradients: Callable[..., Any], *weights: Tensor) -> SharedWeights:
        key = tuple(map(id, weights))
        if key not in self._shared_weights:
            self._shared_weights[key] = SharedWeights.create(compute_gradients, *weights)
        return self._shared_weights[key]

    def _run_native_gru(
        self, inputs: Tensor, initial_states: Tensor, batch_sizes: list[int], weights: Weights
    ) -> tuple[Tensor, Tensor]:
        """Return all states and the last ones by the kernel of `nn.GRU`: one call into cuDNN.

        `initial_states` is [directions, sequences, hidden size].
        """
        direction_count = len(initial_states)
        key = id(weights["recurrent"])
        if key not in self._gru_parameters:
            self._gru_parameters[key] = _convert_gru_weights(weights, direction_count)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "RNN module weights are not part of single")
            return torch.gru(
                inputs.contiguous(),
                batch_sizes=torch.tensor(batch_sizes),
                hx=initial_states.contiguous(),
                params=self._gru_parameters[key],
                has_biases=True,
                num_layers=1,
                dropout=0.0,
                train=torch.is_grad_enabled(),
                bidirectional=direction_count == 2,
            )


def _convert_gru_weights(weights: Weights, direction_count: int) -> list[Tensor]:
    """Return weight_ih, weight_hh, bias_ih and bias_hh of `nn.GRU` for each direction."""
    gate_size = 3 * len(weights["recurrent"])
    matrices = [
        view_by_gate(weights[name], 3, direction_count).transpose(2, 3)
        for name in ("input", "recurrent")
    ]
    bias = weights["bias"].view(3, direction_count, -1)
    parameters = []
    for direction in range(direction_count):
        parameters += [
            matrix[:, direction].reshape(gate_size, -1).contiguous() for matrix in matrices
        ]
        parameters += [bias[:, direction].flatten(), bias.new_zeros(gate_size)]
    return parameters


class _PaddedAttention(torch.autograd.Function):
    """`Backend.attend` on one padded block. `d_x` is the gradient with respect to `x`.

    The manual backward pass needs half as many operators as that of autograd.
    """

    @staticmethod
    def forward(
        ctx: Any, token: Tensor, shared: SharedWeights, rows: Tensor, layout: TokenLayout
    ) -> tuple[Tensor, Tensor]:
        ((node_count, length),) = layout.shapes
        bias = view_bias_table(shared.weights[0]).index_select(1, layout.relative_positions)
        parts = rows.unflatten(1, (4, -1)).transpose(0, 1).index_select(1, layout.token_rows)
        # Each is [nodes * heads, length, head dim].
        queries, keys, values = (
            parts[1:].view(3, length, node_count * len(bias), -1).transpose(1, 2)
        )
        scores = (bias.view(-1, length, length) + layout.padding_mask[:, None, None]).flatten(0, 1)
        scores.baddbmm_(queries, keys.mT, alpha=queries.shape[2] ** -0.5)
        attention_weights = scores.softmax(2)
        ctx.save_for_backward(queries, keys, values, attention_weights)
        ctx.layout, ctx.record = layout, shared.add_use()
        outputs = attention_weights.bmm(values).transpose(0, 1).contiguous()
        return parts[0], outputs.view(length * node_count, -1)

    @staticmethod
    def backward(ctx: Any, d_tokens: Tensor, d_outputs: Tensor) -> tuple[Tensor | None, ...]:
        queries, keys, values, attention_weights = ctx.saved_tensors
        layout: TokenLayout = ctx.layout
        ((node_count, length),) = layout.shapes
        d_token_heads, d_output_heads = (
            gradient.reshape(length, len(queries), -1).transpose(0, 1)
            for gradient in (d_tokens, d_outputs)
        )
        d_values = attention_weights.mT.bmm(d_output_heads)
        d_scores = torch.ops.aten._softmax_backward_data(
            d_output_heads.bmm(values.mT), attention_weights, 2, values.dtype
        )
        scale = queries.shape[2] ** -0.5
        d_queries = torch.baddbmm(queries, d_scores, keys, beta=0, alpha=scale)
        d_keys = torch.baddbmm(keys, d_scores.mT, queries, beta=0, alpha=scale)
        ctx.record(layout.relative_positions, d_scores.view(node_count, -1, length**2).sum(0).T)
        d_parts = [
            gradient.unflatten(0, (node_count, -1)).permute(2, 0, 1, 3)
            for gradient in (d_token_heads, d_queries, d_keys, d_values)
        ]
        d_inputs = torch.stack(d_parts, dim=2).reshape(length * node_count, -1)
        # Padding has no gradient, and every row is exactly one other token.
        return None, None, d_inputs.index_select(0, layout.row_tokens), None


def _compute_position_bias_gradient(relative_positions: Tensor, d_bias: Tensor) -> tuple[Tensor]:
    d_table = d_bias.new_zeros(2 * MAX_RELATIVE_POSITION + 1, d_bias.shape[1])
    return (d_table.index_add_(0, relative_positions, d_bias).flatten(),)
