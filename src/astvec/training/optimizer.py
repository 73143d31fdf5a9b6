"""The optimizers: Muon for the hidden weight matrices, and AdamW for all other parameters.

`torch.optim.Muon` iterates on whole matrices in bfloat16, which most CPUs only emulate. This
implementation iterates on their smaller Gram matrices, batched, in float32.
"""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM = 0.95
_NEWTON_SCHULZ_COEFFICIENTS = 3.4445, -4.7750, 2.0315  # Jordan et al. (2024)


class Muon(torch.optim.Optimizer):
    """Nesterov momentum, with each matrix's update approximately orthogonalized."""

    found_inf: Tensor  # set before each step: 1 to skip it, and otherwise 0, as for a fused AdamW

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        """Update every matrix that has a gradient. `closure` is ignored."""
        is_applied = 1 - self.found_inf  # a factor, because a branch would wait for the device
        momentum_weight = is_applied * (1 - _MOMENTUM)
        for group in self.param_groups:
            batches = defaultdict(list)  # (matrix, update) pairs by the size of their Gram matrix
            for matrix in group["params"]:
                if matrix.grad is None:
                    continue
                if not (state := self.state[matrix]):
                    state["momentum"] = torch.zeros_like(matrix)
                gradient = matrix.grad.nan_to_num_(0, 0, 0)
                update = gradient.lerp(
                    state["momentum"].lerp_(gradient, momentum_weight), _MOMENTUM
                )
                # Transposing a tall matrix gives the smaller of its two Gram matrices.
                is_tall = matrix.shape[0] > matrix.shape[1]
                batches[min(matrix.shape)].append(
                    (matrix.T, update.T) if is_tall else (matrix, update)
                )
            decay = 1 - is_applied * (group["lr"] * group["weight_decay"])
            for batch in batches.values():
                grams = torch.stack([update @ update.T for _, update in batch])
                roots = _compute_inverse_sqrt(grams).mul_(is_applied)
                for (matrix, update), root in zip(batch, roots, strict=True):
                    scale = 0.2 * matrix.shape[1] ** 0.5  # matches the RMS of an AdamW update
                    matrix.mul_(decay).addmm_(root, update, alpha=-group["lr"] * scale)


def _compute_inverse_sqrt(grams: Tensor) -> Tensor:
    """Approximate (X Xᵀ)^(-1/2) for a batch of Gram matrices, by five Newton-Schulz iterations."""
    a, b, c = _NEWTON_SCHULZ_COEFFICIENTS
    traces = grams.diagonal(dim1=1, dim2=2).sum(1)[:, None, None] + 1e-20
    grams = grams / traces
    roots = identity = torch.eye(grams.shape[1], device=grams.device)
    for remaining_iterations in reversed(range(5)):
        factor = torch.baddbmm(grams, grams, grams, beta=b, alpha=c).add_(identity, alpha=a)
        roots = factor @ roots
        if remaining_iterations:
            grams = factor @ grams @ factor
    return roots / traces.sqrt()


def create_optimizers(
    model: nn.Module, learning_rate: float, weight_decay: float
) -> list[torch.optim.Optimizer]:
    """Return AdamW, followed by Muon if the unit or the readout of `model` has matrices."""
    hidden_matrices: list[nn.Parameter] = []
    other_parameters: list[nn.Parameter] = []
    for name, parameter in model.named_parameters():
        is_hidden_matrix = parameter.ndim == 2 and ("unit/" in name or "readout/" in name)
        (hidden_matrices if is_hidden_matrix else other_parameters).append(parameter)
    adamw = torch.optim.AdamW(
        other_parameters, learning_rate, betas=(0.9, 0.98), weight_decay=weight_decay, fused=True
    )
    if not hidden_matrices:
        return [adamw]
    return [adamw, Muon(hidden_matrices, {"lr": learning_rate, "weight_decay": weight_decay})]
