"""Autograd functions that compute the gradient of a weight once, for all levels that share it.

Otherwise each level would compute a weight's gradient and add it to the sum, which on a GPU takes
more calls than the level's forward pass. Here a level only records its operands.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any

import torch
from torch import Tensor

type Recorder = Callable[..., None]
type Operands = dict[int, tuple[Tensor, ...]]  # by use of the weights


@dataclass(frozen=True, eq=False)
class SharedWeights:
    """Weights whose gradients are computed after the backward passes of all their uses.

    Each use takes the empty tensor `token` as an input, which gives autograd that order.
    """

    weights: Sequence[Tensor]
    token: Tensor
    operands: Operands
    use_indices: count[int] = field(default_factory=count)

    @staticmethod
    def create(compute_gradients: Callable[..., Any], *weights: Tensor) -> SharedWeights:
        """Share `weights`. `compute_gradients` gets the concatenated operands of all uses."""
        operands: Operands = {}
        token = _ComputeGradients.apply(compute_gradients, operands, *weights)
        return SharedWeights(weights, token, operands)

    def add_use(self) -> Recorder:
        """Return the function with which the backward pass of a new use records its operands."""
        return partial(self._record_operands, next(self.use_indices))

    def _record_operands(self, use_index: int, *operands: Tensor) -> None:
        self.operands[use_index] = operands


class _ComputeGradients(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, compute_gradients: Any, operands: Operands, *weights: Tensor) -> Tensor:
        ctx.set_materialize_grads(False)
        ctx.compute_gradients, ctx.operands = compute_gradients, operands
        return weights[0].new_empty(0)

    @staticmethod
    def backward(ctx: Any, token: None) -> tuple[Tensor | None, ...]:
        operands = [torch.cat(parts) for parts in zip(*ctx.operands.values(), strict=True)]
        ctx.operands.clear()
        return None, None, *ctx.compute_gradients(*operands)


class Affine(torch.autograd.Function):
    """`x @ matrix + addend`. The shared weights are the matrix, and the addend if it is a bias."""

    @staticmethod
    def forward(
        ctx: Any, token: Tensor, shared: SharedWeights, x: Tensor, addend: Tensor
    ) -> Tensor:
        matrix = shared.weights[0]
        ctx.save_for_backward(x)
        ctx.matrix, ctx.record, ctx.is_bias = matrix, shared.add_use(), addend.ndim == 1
        return torch.addmm(addend, x, matrix)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        ctx.record(*ctx.saved_tensors, gradient)
        return None, None, gradient @ ctx.matrix.T, None if ctx.is_bias else gradient


def compute_matrix_gradient(x: Tensor, gradient: Tensor) -> tuple[Tensor]:
    """Return the gradient of the matrix of `Affine`."""
    return (x.T @ gradient,)


def compute_affine_gradients(x: Tensor, gradient: Tensor) -> tuple[Tensor, Tensor]:
    """Return the gradients of the matrix and of the bias of `Affine`."""
    return *compute_matrix_gradient(x, gradient), gradient.sum(0)


class LayerNorm(torch.autograd.Function):
    """Layer normalization along the last axis. The shared weights are the gain and the bias."""

    @staticmethod
    def forward(ctx: Any, token: Tensor, shared: SharedWeights, x: Tensor) -> Tensor:
        gain, bias = shared.weights
        output, mean, inverse_deviation = torch.native_layer_norm(x, gain.shape, gain, bias, 1e-5)
        ctx.save_for_backward(x, mean, inverse_deviation)
        ctx.weights, ctx.record = shared.weights, shared.add_use()
        return output

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, *statistics = ctx.saved_tensors
        d_x, d_gain, d_bias = torch.ops.aten.native_layer_norm_backward(
            gradient, x, x.shape[-1:], *statistics, *ctx.weights, [True] * 3
        )
        ctx.record(d_gain[None], d_bias[None])
        return None, None, d_x


def compute_norm_gradients(d_gains: Tensor, d_biases: Tensor) -> tuple[Tensor, Tensor]:
    """Return the gradients of the gain and of the bias of `LayerNorm`."""
    return d_gains.sum(0), d_biases.sum(0)
