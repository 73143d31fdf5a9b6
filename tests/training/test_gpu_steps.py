"""The training step for a GPU, checked without one. On `meta`, reading any value is an error."""

import random
import subprocess
import sys
from contextlib import closing
from dataclasses import asdict, replace
from functools import cache

import numpy as np
import pytest

from astvec.datasets.examples import Examples
from astvec.features.programs import extract_programs
from astvec.network.config import ARCHITECTURES
from astvec.network.forward import get_preprocessing_config
from astvec.network.module import TorchEncoder
from astvec.syntax.batch import Source
from astvec.training import trainer
from astvec.training.config import Schedule
from astvec.training.embeddings import build_text_vocabulary, build_vocabulary
from astvec.training.objectives import (
    Classification,
    ClassSimilarity,
    DeeplySupervisedClassification,
    PairSimilarity,
)
from benchmarks.operators import HOST_TO_DEVICE_COPY, META, count_operators
from benchmarks.support.classifier import TrainingRun

SCHEDULE = Schedule(
    epochs=2,
    steps=2,
    batch_size=64,
    learning_rate=0.01,
    dropout=0.1,
    statement_dropout=0.1,
    weight_decay=0.1,
    seed=0,
    word_dropout=0.1,
)
POJ_HEIGHT = 28  # most batches of 64 POJ-104 programs have fewer levels; the median is 23
MAX_OPERATOR_COUNT = 1500


def make_nested_lists(seed, depth):
    rng = random.Random(seed)
    code = "a"
    for _ in range(depth):
        code = f"[{', '.join([code, *'b' * rng.randint(1, 12)])}]"
    return code


@cache
def build_examples(architecture, depth):
    sources = [Source(make_nested_lists(seed, depth), "python") for seed in range(64)]
    forest = extract_programs(sources, get_preprocessing_config(architecture)).forest
    indices = np.arange(len(forest))
    return Examples(forest, [], {}, indices[:, None], indices % 2, ["a", "b"], *[indices] * 3)


def create_run(architecture, create_objective, depth=4):
    architecture = replace(architecture, width=8, memory=6)
    examples = build_examples(architecture, depth)
    subtoken_counts = examples.forest.subtoken_counts
    text_vocabulary = None if subtoken_counts is None else build_text_vocabulary(subtoken_counts)
    module = TorchEncoder(architecture, build_vocabulary(examples.forest), 0.1, text_vocabulary)
    return TrainingRun(module, create_objective(examples, architecture), SCHEDULE, META)


def create_classification(examples, architecture):
    return Classification(examples, examples, architecture.vector_dim)


def create_multilabel_classification(examples, architecture):
    examples = replace(examples, labels=np.eye(2, dtype=np.intp)[examples.labels])
    return DeeplySupervisedClassification(examples, examples, architecture.vector_dim, "balanced")


def create_pair_similarity(examples, architecture):
    examples = replace(examples, programs=examples.programs.repeat(2, axis=1))
    return PairSimilarity(examples, examples, architecture, "cosine")


OBJECTIVES = {
    "classes": create_classification,
    "deep supervision": lambda data, network: DeeplySupervisedClassification(
        data, data, network.vector_dim
    ),
    "several labels": create_multilabel_classification,
    "cosine": lambda data, network: ClassSimilarity(data, data, network, "cosine"),
    "distance": lambda data, network: ClassSimilarity(data, data, network, "distance"),
    "pairs": create_pair_similarity,
}


@pytest.mark.parametrize("name", [name for name in ARCHITECTURES if name.startswith("gte")])
def test_gte_step_has_fewer_than_1500_operators(name):
    run = create_run(ARCHITECTURES[name], create_classification, depth=POJ_HEIGHT)
    assert run.objective.train_forest.height.max() >= POJ_HEIGHT
    (counts,) = count_operators(run, step_count=1)
    assert 10 * POJ_HEIGHT < counts.total() < MAX_OPERATOR_COUNT
    assert counts[HOST_TO_DEVICE_COPY] == 1


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_step_makes_one_copy_and_reads_no_value(objective):
    architecture = replace(ARCHITECTURES["xastnn"], words=8, operand_order=True)
    (counts,) = count_operators(create_run(architecture, OBJECTIVES[objective]), step_count=1)
    assert counts[HOST_TO_DEVICE_COPY] == 1


def test_workers_prepare_the_same_steps_as_this_process(monkeypatch):
    monkeypatch.setattr(trainer, "copy_to_device", lambda step, device: step)
    run = create_run(ARCHITECTURES["gte-transformer"], create_classification)
    steps = {}
    for jobs in (1, None):
        with closing(
            trainer.prepare_steps(run.module, run.objective, SCHEDULE, 0, map, jobs)
        ) as generator:
            steps[jobs] = list(map(asdict, generator))
    assert len(steps[None]) == SCHEDULE.epochs * SCHEDULE.steps
    np.testing.assert_equal(steps[None], steps[1])


def test_workers_do_not_import_pytorch():
    program = "import sys, astvec.training.steps; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)
