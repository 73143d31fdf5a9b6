"""The training loop, with model selection on the validation set and resumable checkpoints.

The arrays are too small for intra-op parallelism to help, so on a CPU a batch is split into two
shards that run concurrently. The shards do not depend on the core count, so neither do the weights.
For a GPU, worker processes prepare the steps, and the host waits for it only once per epoch.
"""

import json
import sys
import time
from collections import defaultdict
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor, nn
from tqdm import tqdm

from astvec.errors import AstvecError
from astvec.features.forest import Forest
from astvec.network.backends.gpu import copy_to_device
from astvec.network.forward import prepare_batch
from astvec.network.module import TorchEncoder
from astvec.parallel.pool import map_ahead
from astvec.training.config import WARMUP_FRACTION, Schedule
from astvec.training.objectives import Objective
from astvec.training.optimizer import create_optimizers
from astvec.training.steps import (
    ParallelMap,
    PreparedStep,
    SampledStep,
    prepare_step,
    split_into_shards,
)
from astvec.utils.arrays import Floats
from astvec.utils.files import write_atomically
from astvec.utils.messages import logger

type LearningCurve = list[dict[str, float]]  # per epoch: its number, its loss and the metric

# On a small dataset, writing a checkpoint takes longer than an epoch, so some are skipped.
_MAX_CHECKPOINT_TIME_FRACTION = 0.05
# Training stops after this many epochs with a perfect validation score, if the loss fell by less
# than this fraction during them. A small validation set is perfect long before the model stops
# improving on new data, which the falling loss reveals.
_PERFECT_EPOCH_COUNT = 5
_MIN_LOSS_DECREASE = 0.02
_WORKER_COUNT = 2  # that prepare the steps for a GPU


@dataclass(frozen=True)
class Checkpoint:
    """The checkpoint file of one training run."""

    path: Path
    run_id: str  # differs between runs with different data or settings


def fit(
    module: TorchEncoder,
    objective: Objective,
    schedule: Schedule,
    checkpoint: Checkpoint | None,
    parallel_map: ParallelMap,
    jobs: int | None = None,
) -> LearningCurve:
    """Train `module` and `objective`, restore the best epoch's weights, and return the curve.

    Training resumes from `checkpoint` if its file exists and has the same run id. It stops early
    once the validation score cannot improve. If `jobs` is 1, no worker process is started.
    """
    model = nn.ModuleList([module, objective])
    optimizers = create_optimizers(model, schedule.learning_rate, schedule.weight_decay)
    curve, best_state = _load_checkpoint(checkpoint, model, optimizers) if checkpoint else ([], {})
    next_checkpoint_time = 0.0
    steps = prepare_steps(module, objective, schedule, len(curve), parallel_map, jobs)
    with (
        closing(steps),
        tqdm(
            total=schedule.epochs * schedule.steps,
            initial=len(curve) * schedule.steps,
            unit="step",
            disable=None,
            leave=False,
            smoothing=0.01,
        ) as progress_bar,
    ):
        for epoch in range(len(curve), schedule.epochs):
            is_warm = epoch >= WARMUP_FRACTION * schedule.epochs  # until then the loss falls slowly
            if is_warm and _has_converged(curve, objective.metric):
                progress_bar.close()
                logger.info("stopping early: validation %s cannot improve", objective.metric)
                break
            results: list[Tensor] = []
            for index, step in enumerate(islice(steps, schedule.steps), epoch * schedule.steps):
                learning_rate = schedule.get_learning_rate(index)
                results += train_step(
                    module, objective, optimizers, step, learning_rate, parallel_map
                )
                progress_bar.update()
            losses = [
                loss
                for loss, is_skipped in torch.stack(results).view(-1, 2).tolist()
                if not is_skipped
            ]
            if not losses:
                raise AstvecError(
                    f"training diverged; try a --learning-rate below {schedule.learning_rate:g}"
                )

            mean_loss = sum(losses) / len(losses)
            score = compute_validation_score(module, objective, parallel_map)
            # On a tie, prefer the later epoch, which has trained longer.
            if all(score >= record[objective.metric] for record in curve):
                best_state = {name: tensor.clone() for name, tensor in model.state_dict().items()}
            curve.append({"epoch": epoch + 1, "loss": round(mean_loss, 5), objective.metric: score})
            if checkpoint and (start_time := time.monotonic()) >= next_checkpoint_time:
                _save_checkpoint(checkpoint, model, optimizers, curve, best_state)
                duration = time.monotonic() - start_time
                next_checkpoint_time = start_time + duration / _MAX_CHECKPOINT_TIME_FRACTION
            with tqdm.external_write_mode(file=sys.stderr):
                logger.info(
                    "epoch %d/%d: loss %.4f, validation %s %.4f",
                    epoch + 1,
                    schedule.epochs,
                    mean_loss,
                    objective.metric,
                    score,
                )
    model.load_state_dict(best_state)
    return curve


def _has_converged(curve: LearningCurve, metric: str) -> bool:
    """Return whether the validation score is at its maximum and the loss has leveled off."""
    recent = curve[-_PERFECT_EPOCH_COUNT:]
    if [record[metric] for record in recent] != [1] * _PERFECT_EPOCH_COUNT:
        return False
    return recent[-1]["loss"] >= recent[0]["loss"] * (1 - _MIN_LOSS_DECREASE)


@contextmanager
def open_thread_pool(device: torch.device, jobs: int | None) -> Iterator[ParallelMap]:
    """Yield a `map` function that runs the shards. PyTorch is deterministic inside the context."""

    def configure_thread() -> None:
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)

    previous_thread_count = torch.get_num_threads()
    was_deterministic = torch.are_deterministic_algorithms_enabled()
    torch.use_deterministic_algorithms(device.type == "cuda", warn_only=True)
    configure_thread()
    try:
        with threadpool_limits(1), ThreadPoolExecutor(2, initializer=configure_thread) as pool:
            yield map if jobs == 1 or device.type == "cuda" else pool.map
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(previous_thread_count)
        torch.use_deterministic_algorithms(was_deterministic)


def prepare_steps(
    module: TorchEncoder,
    objective: Objective,
    schedule: Schedule,
    first_epoch: int,
    parallel_map: ParallelMap,
    jobs: int | None,
) -> Generator[PreparedStep]:
    """Yield the steps from `first_epoch` on, on the device of `module`.

    On a CPU, a batch is sampled only after the previous step. For a GPU, several are sampled ahead.
    """
    is_gpu = module.device.type != "cpu"
    prepare_shard = partial(
        prepare_batch,
        architecture=module.architecture,
        vocabulary=module.vocabulary,
        text_vocabulary=module.text_vocabulary,
        is_padded=is_gpu,
    )
    prepare = partial(
        prepare_step,
        forest=objective.train_forest,
        schedule=schedule,
        prepare_batch=prepare_shard,
        parallel_map=map if is_gpu else parallel_map,
    )
    samples = _sample_steps(objective, schedule, first_epoch, is_gpu)
    worker_count = _WORKER_COUNT if is_gpu and jobs != 1 else 0
    with closing(map_ahead(prepare, samples, worker_count)) as steps:
        for _, step in steps:
            yield copy_to_device(step, module.device) if is_gpu else step


def _sample_steps(
    objective: Objective, schedule: Schedule, first_epoch: int, is_gpu: bool
) -> Iterator[SampledStep]:
    for epoch in range(first_epoch, schedule.epochs):
        # One seed per epoch makes a resumed run identical to an uninterrupted one.
        rng = np.random.default_rng([schedule.seed, epoch])
        for batch in islice(objective.sample_batches(rng, schedule.batch_size), schedule.steps):
            shards = split_into_shards(objective.train_forest, batch.programs, is_gpu)
            yield SampledStep(batch.programs, batch.targets, shards, rng.spawn(len(shards)))


def train_step(
    module: TorchEncoder,
    objective: Objective,
    optimizers: list[torch.optim.Optimizer],
    step: PreparedStep,
    learning_rate: float,
    parallel_map: ParallelMap,
) -> tuple[Tensor, Tensor]:
    """Update the weights, and return the loss and the result of `step_optimizers`."""
    loss = _backpropagate(module, objective, step, parallel_map)
    model = nn.ModuleList([module, objective])
    return loss, step_optimizers(model, optimizers, learning_rate, parallel_map)


def _backpropagate(
    module: TorchEncoder, objective: Objective, step: PreparedStep, parallel_map: ParallelMap
) -> Tensor:
    """Set the gradients of `module` and `objective` for `step`, and return its loss."""
    shards = step.shards
    weights = list(module.parameters())
    generator_device = module.device if module.device.type == "cuda" else "cpu"

    def run_forward(index: int) -> Tensor:
        generator = torch.Generator(generator_device).manual_seed(step.dropout_seeds[index])
        return module.run_batch(shards[index], generator)

    # The loss couples the shards, so it is differentiated first, on detached vectors.
    outputs = list(parallel_map(run_forward, range(len(shards))))
    detached = [output.detach().requires_grad_() for output in outputs]
    vectors = torch.cat(detached)[step.batch_order] if len(shards) > 1 else detached[0]
    loss = objective.compute_loss(vectors, torch.as_tensor(step.targets))
    loss.backward()

    def run_backward(index: int) -> tuple[Tensor, ...]:
        return torch.autograd.grad(
            outputs[index], weights, detached[index].grad, materialize_grads=True
        )

    # Sum the shards' gradients.
    for weight, first, *rest in zip(
        weights, *parallel_map(run_backward, range(len(shards))), strict=True
    ):
        weight.grad = first.contiguous().add_(*rest) if rest else first.contiguous()
    return loss.detach()


def step_optimizers(
    model: nn.Module,
    optimizers: list[torch.optim.Optimizer],
    learning_rate: float,
    parallel_map: ParallelMap,
) -> Tensor:
    """Clip the gradients, update the weights and clear the gradients.

    The update is skipped if the gradient is not finite. It can overflow in a tree that is thousands
    of levels deep. The result is then 1, and otherwise 0. It stays on the device.
    """
    norm = nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
    is_skipped = (norm < torch.inf).logical_not().float()
    for optimizer in optimizers:
        optimizer.param_groups[0]["lr"] = learning_rate
        vars(optimizer)["found_inf"] = is_skipped  # as `torch.amp.GradScaler` tells an optimizer
    list(parallel_map(lambda optimizer: optimizer.step(), optimizers))
    model.zero_grad()
    return is_skipped


def encode_forest(module: TorchEncoder, forest: Forest, parallel_map: ParallelMap) -> Floats:
    """Return the vectors of `forest` with the current weights of `module`, without dropout."""
    encoder = module.to_encoder()
    shards = split_into_shards(forest, np.arange(len(forest)), module.device.type != "cpu")
    vectors = parallel_map(
        lambda shard: encoder.encode(forest.select(shard), module.device.type), shards
    )
    return np.concatenate(list(vectors))[np.argsort(np.concatenate(shards))]


def compute_validation_score(
    module: TorchEncoder, objective: Objective, parallel_map: ParallelMap
) -> float:
    """Return the objective's validation metric for the current weights of `module`."""
    return objective.validate(encode_forest(module, objective.validation_forest, parallel_map))


def _save_checkpoint(
    checkpoint: Checkpoint,
    model: nn.Module,
    optimizers: list[torch.optim.Optimizer],
    curve: LearningCurve,
    best_state: dict[str, Tensor],
) -> None:
    """Write the tensors as `now:NAME`, `best:NAME` and `OPTIMIZER_INDEX:PARAMETER_INDEX:NAME`."""
    tensors = {f"now:{name}": tensor for name, tensor in model.state_dict().items()}
    tensors |= {f"best:{name}": tensor for name, tensor in best_state.items()}
    tensors |= {
        f"{optimizer_index}:{parameter_index}:{name}": tensor
        for optimizer_index, optimizer in enumerate(optimizers)
        for parameter_index, state in optimizer.state_dict()["state"].items()
        for name, tensor in state.items()
    }
    metadata = {"run": checkpoint.run_id, "curve": json.dumps(curve)}
    write_atomically(checkpoint.path, safetensors.torch.save(tensors, metadata))


def _load_checkpoint(
    checkpoint: Checkpoint, model: nn.Module, optimizers: list[torch.optim.Optimizer]
) -> tuple[LearningCurve, dict[str, Tensor]]:
    """Restore `model` and `optimizers`, and return the curve and the best state so far.

    Both results are empty if there is no usable checkpoint.
    """
    if not checkpoint.path.exists():
        return [], {}
    states: dict[str, dict[str, Tensor]] = defaultdict(dict)  # by the prefix of the tensor name
    try:
        with safetensors.safe_open(checkpoint.path, "pt") as file:
            metadata = file.metadata() or {}
            for key in file.keys():  # noqa: SIM118
                prefix, _, name = key.rpartition(":")
                states[prefix][name] = file.get_tensor(key).clone()
    except safetensors.SafetensorError:
        metadata = {}
    if metadata.get("run") != checkpoint.run_id:
        logger.warning(
            "restarting training: %s is damaged or from other data or settings", checkpoint.path
        )
        return [], {}
    model.load_state_dict(states["now"])
    for optimizer_index, optimizer in enumerate(optimizers):
        parameter_states = {
            int(prefix.split(":")[1]): state
            for prefix, state in states.items()
            if prefix.startswith(f"{optimizer_index}:")
        }
        optimizer.load_state_dict(optimizer.state_dict() | {"state": parameter_states})
    curve = json.loads(metadata["curve"])
    logger.info("resuming after epoch %d", len(curve))
    return curve, states["best"]
