"""Pretrain the bundled model's tree encoder. An interrupted run resumes from its checkpoint."""

import logging
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import torch

from astvec.languages.registry import LANGUAGES
from astvec.model import BUNDLED_MODEL_DIRECTORY
from astvec.network.config import Architecture
from astvec.network.encoder import Encoder
from astvec.network.module import TorchEncoder, find_device
from astvec.network.serialization import CHECKPOINT_FILE_NAME, SavedModel, load_model, save_model
from astvec.training.config import Schedule
from astvec.training.embeddings import build_vocabulary
from astvec.training.trainer import Checkpoint, fit, open_thread_pool
from astvec.training.whitening import add_whitening
from recipes.arguments import create_parser
from recipes.evaluation_sets import EvaluationSet, build_evaluation_sets
from recipes.pretraining_data import (
    PretrainingData,
    build_pretraining_data,
    load_pretraining_data,
    read_pretraining_programs,
    save_pretraining_data,
)
from recipes.pretraining_objective import PretrainingObjective

ARCHITECTURE = Architecture(hide_names=True)
SCHEDULE = Schedule(
    epochs=8,
    steps=1200,
    batch_size=320,
    learning_rate=0.01,
    dropout=0.0,
    statement_dropout=0.03,
    weight_decay=0.05,
    seed=0,
)
VOCABULARY_SIZE = 28_000
HASH_BUCKET_COUNT = 4096
WHITENED_DIM = 128
WHITENING_SHRINKAGE = 1


def pretrain_encoder(
    data: PretrainingData,
    validation_sets: dict[str, EvaluationSet],
    output_directory: Path,
    device: str,
) -> None:
    """Train an encoder from random weights, and save it to `output_directory`."""
    with open_thread_pool(find_device(device), None) as parallel_map:
        torch.manual_seed(SCHEDULE.seed)
        vocabulary = build_vocabulary(data.forest, VOCABULARY_SIZE, HASH_BUCKET_COUNT)
        module = TorchEncoder(ARCHITECTURE, vocabulary, SCHEDULE.dropout).to(device)
        objective = PretrainingObjective(data, validation_sets, ARCHITECTURE.vector_dim).to(device)
        checkpoint = Checkpoint(output_directory / CHECKPOINT_FILE_NAME, repr(SCHEDULE))
        curve = fit(module, objective, SCHEDULE, checkpoint, parallel_map)
    report = {"settings": asdict(SCHEDULE), "curve": curve}
    model = SavedModel(module.to_encoder(), "similarity", list(LANGUAGES), training=report)
    save_model(model, output_directory)


def fit_whitening(encoder: Encoder, data: PretrainingData) -> Encoder:
    """Return `encoder` with a whitening projection, fitted on a quarter of the shared labels."""
    has_positive = np.bincount(data.labels)[data.labels] > 1
    rows = np.flatnonzero(has_positive & (data.labels % 4 == 0))
    vectors = encoder.encode(data.forest.select(rows))
    return add_whitening(encoder, vectors, data.labels[rows], WHITENING_SHRINKAGE, WHITENED_DIM)


def main() -> None:
    """Replace the bundled model with a pretrained and whitened tree encoder."""
    parser = create_parser(__doc__, "data", "corpus", "work")
    parser.add_argument("--device", default="cpu", help="the PyTorch device (default: cpu)")
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")

    data_path = options.work / "material.npz"
    if not data_path.exists():
        programs = read_pretraining_programs(options.data, options.corpus)
        save_pretraining_data(build_pretraining_data(programs), data_path)
    data = load_pretraining_data(data_path)
    model_directory = options.work / "network"
    if not (model_directory / "model.json").exists():
        validation_sets = build_evaluation_sets(options.data, options.corpus, "valid")
        pretrain_encoder(data, validation_sets, model_directory, options.device)

    model = load_model(model_directory)
    model = replace(model, encoder=fit_whitening(model.encoder, data))
    save_model(model, BUNDLED_MODEL_DIRECTORY, half=True)


if __name__ == "__main__":
    main()
