"""Count the operators that a GPU is sent in a training step of 64 POJ programs. It needs no GPU.

The step runs on PyTorch's `meta` device, which has shapes but no values. So it takes the GPU's
path, and any operator that would wait for the device to read a value fails.

python -m benchmarks.operators DATA
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import Any
from unittest import mock

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from astvec.network.config import ARCHITECTURES
from astvec.training.trainer import prepare_steps
from benchmarks.network import BATCH_SIZE
from benchmarks.support.classifier import TrainingRun, create_classifier_run
from benchmarks.support.cli import Arguments, Row, create_parser, print_table

META = torch.device("meta")
HOST_TO_DEVICE_COPY = "host-to-device copy"


class OperatorCounter(TorchDispatchMode):
    """Counts the dispatched operators by name, except views."""

    def __init__(self) -> None:
        super().__init__()
        self.counts: Counter[str] = Counter()

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if operator is torch.ops.aten._cudnn_rnn_backward.default:  # it has no meta kernel
            inputs, weights, initial_states = args[0], args[1], args[4]
            result = inputs, initial_states, None, weights
            result = tree_map_only(Tensor, torch.empty_like, result)
        else:
            result = operator(*args, **(kwargs or {}))
        if not operator.is_view:
            devices = {
                leaf.device for leaf in tree_leaves((args, result)) if isinstance(leaf, Tensor)
            }
            self.counts[HOST_TO_DEVICE_COPY if len(devices) > 1 else str(operator)] += 1
        return result


def run_cudnn_gru(
    inputs: Tensor, batch_sizes: Tensor, hx: Tensor, params: list[Tensor], **options: Any
) -> tuple[Tensor, Tensor]:
    """Call the operator that `torch.gru` calls on a GPU. On `meta`, it would run a loop."""
    states, last_states, *_ = torch.ops.aten._cudnn_rnn(
        inputs,
        weight=params,
        weight_stride0=4,
        weight_buf=params[0].detach(),
        hx=hx,
        cx=None,
        mode=3,  # CUDNN_GRU
        hidden_size=hx.shape[2],
        proj_size=0,
        num_layers=options["num_layers"],
        batch_first=False,
        dropout=options["dropout"],
        train=options["train"],
        bidirectional=options["bidirectional"],
        batch_sizes=batch_sizes.tolist(),
        dropout_state=None,
    )
    return states, last_states


def count_operators(run: TrainingRun, step_count: int) -> list[Counter[str]]:
    """Return the operators of each of `step_count` steps of `run`, which must be on `meta`."""
    step_counts = []
    with (
        mock.patch("torch.gru", run_cudnn_gru),
        # These two checks accept a GPU, but not `meta`.
        mock.patch("torch.optim.adam._device_dtype_check_for_fused"),
        mock.patch("torch.nn.utils.clip_grad._device_has_foreach_support"),
        closing(prepare_steps(run.module, run.objective, run.schedule, 0, map, jobs=1)) as steps,
    ):
        for _ in range(1 + step_count):
            with OperatorCounter() as counter:
                run.train_step(next(steps), map)
            step_counts.append(counter.counts)
    return step_counts[1:]  # the first step also creates the optimizers' state


def build_table(data_directory: Path, step_count: int) -> Iterator[Row]:
    """Yield each architecture's operators per step. Their number depends on the deepest tree."""
    yield ["Operators per step", "Median", "Minimum", "Maximum", "Copies to the device"]
    for name in ARCHITECTURES:
        run = create_classifier_run(name, data_directory, step_count * BATCH_SIZE, META)
        step_counts = count_operators(run, step_count)
        totals = [counts.total() for counts in step_counts]
        copy_count = max(counts[HOST_TO_DEVICE_COPY] for counts in step_counts)
        yield [f"`{name}`", round(median(totals)), min(totals), max(totals), copy_count]


def main(arguments: Arguments = None) -> None:
    """Run the benchmark."""
    parser = create_parser(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--steps", type=int, default=32)
    options = parser.parse_args(arguments)
    print_table(build_table(options.data, options.steps))


if __name__ == "__main__":
    main()
