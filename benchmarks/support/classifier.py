"""The training state of a POJ-104 classifier, for benchmarks of single steps."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from astvec.datasets.examples import read_examples
from astvec.datasets.inputs import TableOptions
from astvec.datasets.labeled import read_dataset
from astvec.network.config import ARCHITECTURES
from astvec.network.forward import get_preprocessing_config
from astvec.network.module import TorchEncoder
from astvec.training.config import Schedule, TrainingConfig, choose_schedule
from astvec.training.embeddings import build_vocabulary
from astvec.training.objectives import Classification, Objective
from astvec.training.optimizer import create_optimizers
from astvec.training.steps import ParallelMap, PreparedStep
from astvec.training.trainer import train_step
from benchmarks.network import BATCH_SIZE, LEARNING_RATE, WEIGHT_DECAY


class TrainingRun:
    """A network and an objective on `device`, with their optimizers."""

    def __init__(
        self, module: TorchEncoder, objective: Objective, schedule: Schedule, device: torch.device
    ) -> None:
        self.module, self.objective, self.schedule = module, objective, schedule
        self.model = torch.nn.ModuleList([module, objective]).to(device)
        self.optimizers = create_optimizers(self.model, LEARNING_RATE, WEIGHT_DECAY)

    def train_step(self, step: PreparedStep, parallel_map: ParallelMap) -> None:
        """Run one step of the training loop."""
        train_step(self.module, self.objective, self.optimizers, step, LEARNING_RATE, parallel_map)


def create_classifier_run(
    architecture_name: str, data_directory: Path, program_count: int, device: torch.device
) -> TrainingRun:
    """Return the default training of a classifier on a random sample of POJ-104."""
    architecture = ARCHITECTURES[architecture_name]
    dataset = read_dataset(data_directory / "poj104/programs.parquet", TableOptions())
    rows = np.random.default_rng(0).permutation(len(dataset.entries))[:program_count].tolist()
    sample = replace(
        dataset,
        entries=[dataset.entries[row] for row in rows],
        labels=[dataset.labels[row] for row in rows],
        splits=[""] * len(rows),
    )
    examples = read_examples(sample, None, get_preprocessing_config(architecture), jobs=None)
    config = TrainingConfig(batch_size=BATCH_SIZE)
    schedule = choose_schedule(
        "classifier", examples, config, is_fine_tuning=False, deep_supervision=False
    )
    module = TorchEncoder(architecture, build_vocabulary(examples.forest), schedule.dropout)
    objective = Classification(examples, examples, architecture.vector_dim)
    return TrainingRun(module, objective, schedule, device)
