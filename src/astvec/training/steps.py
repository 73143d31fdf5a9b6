"""The host's part of a training step: sharding, input dropout and the network's indices.

Worker processes import this module, so it must not import PyTorch.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from astvec.features.forest import Forest
from astvec.features.statements import MASKED_NAME
from astvec.network.batching import Array
from astvec.network.forward import PreparedBatch
from astvec.training.config import Schedule
from astvec.utils.arrays import Indices, compute_offsets, take_rows

# Matches literals and identifiers, but not operators, node kinds or short keywords.
_MASKABLE_LABEL = re.compile(r'["\d]|[A-Za-z]\w{3}')
SUBTOKEN_DROPOUT = 0.15  # keeps the text encoder from depending on any single subtoken

type ParallelMap = Callable[[Callable[..., Any], Iterable[Any]], Iterable[Any]]


class SampledStep(NamedTuple):
    """A batch of an objective, split into shards."""

    programs: Indices
    targets: Indices
    shards: list[Indices]  # into `programs`
    shard_rngs: list[np.random.Generator]


@dataclass(frozen=True)
class PreparedStep:
    """All input of a training step."""

    shards: list[PreparedBatch]
    dropout_seeds: list[int]  # one per shard
    batch_order: Array  # restores the order of the batch from that of the concatenated shards
    targets: Array


def prepare_step(
    step: SampledStep,
    forest: Forest,
    schedule: Schedule,
    prepare_batch: Callable[[Forest], PreparedBatch],
    parallel_map: ParallelMap,
) -> PreparedStep:
    """Return the input of `step`, whose programs are those of `forest`."""

    def prepare_shard(index: int) -> PreparedBatch:
        programs, rng = step.programs[step.shards[index]], step.shard_rngs[index]
        return prepare_batch(apply_input_dropout(forest, programs, schedule, rng))

    shards = list(parallel_map(prepare_shard, range(len(step.shards))))
    dropout_seeds = [int(rng.integers(1 << 62)) for rng in step.shard_rngs]
    return PreparedStep(
        shards, dropout_seeds, np.argsort(np.concatenate(step.shards)), step.targets
    )


def split_into_shards(forest: Forest, programs: Indices, is_gpu: bool) -> list[Indices]:
    """Return indices into `programs`: on a CPU, one shard of short programs and one of long."""
    if is_gpu or len(programs) < 2:
        return [np.arange(len(programs))]
    lengths = forest.statement_offsets[programs + 1] - forest.statement_offsets[programs]
    order = np.argsort(lengths, kind="stable")
    # The long programs need more time steps, so they get less than half of the statements.
    split_index = np.searchsorted(np.cumsum(lengths[order]), lengths.sum() * 0.54)
    return np.split(order, [np.clip(split_index, 1, len(order) - 1)])


def apply_input_dropout(
    forest: Forest, programs: Indices, schedule: Schedule, rng: np.random.Generator
) -> Forest:
    """Return `programs` with random statements and subtokens dropped, and random labels masked."""
    offsets, statement_indices = take_rows(forest.statement_offsets, programs)
    is_kept = rng.random(len(statement_indices)) >= schedule.statement_dropout
    is_kept[offsets[:-1]] = True  # no program may become empty
    result = forest.replace_programs(
        compute_offsets(is_kept)[offsets], forest.statements[statement_indices[is_kept]]
    )
    if forest.subtoken_counts is not None:
        subtoken_counts = forest.subtoken_counts.take(programs)
        is_kept = rng.random(len(subtoken_counts.values)) >= SUBTOKEN_DROPOUT
        result = replace(result, subtoken_counts=subtoken_counts.filter_values(is_kept))
    if not schedule.word_dropout:
        return result
    is_sampled = rng.random(len(result.labels)) < schedule.word_dropout
    labels = [
        MASKED_NAME if sampled and _MASKABLE_LABEL.match(label) else label
        for label, sampled in zip(result.labels, is_sampled.tolist(), strict=True)
    ]
    return replace(result, labels=labels)
