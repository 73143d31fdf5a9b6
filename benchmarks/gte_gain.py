"""Test GTE's central claim: that a GGNN and a Transformer are more accurate with GTE than without.

    python -m benchmarks.gte_gain DATA WORK codenet_python [--epochs N] [--networks NAME ...]

All networks get the same trees, loss, optimizers and schedule, and none gets the auxiliary loss
of `astvec train`. Results in WORK are reused.
"""

import json
import time
from itertools import batched, islice
from pathlib import Path

import numpy as np
import torch
from torch import nn

from astvec.datasets.examples import Examples, read_examples
from astvec.datasets.inputs import TableOptions
from astvec.datasets.labeled import read_dataset
from astvec.network.config import ARCHITECTURES
from astvec.network.forward import get_preprocessing_config
from astvec.network.module import TorchEncoder, find_device
from astvec.training.config import Schedule, TrainingConfig, choose_schedule
from astvec.training.embeddings import build_vocabulary
from astvec.training.objectives import Classification
from astvec.training.optimizer import create_optimizers
from astvec.training.splits import split_examples
from astvec.training.steps import apply_input_dropout
from astvec.training.trainer import open_thread_pool, step_optimizers
from benchmarks.support.cli import Arguments, Row, create_parser, print_table
from benchmarks.support.plain_networks import FlatTransformer, PlainGgnn
from benchmarks.support.training_tasks import prepare_task

TASKS = "codenet_python", "codenet_cpp", "atcoder_java"
# Each plain network, with the GTE architecture whose trees and width it takes.
PLAIN_NETWORKS = {
    "ggnn": (PlainGgnn, "gte-ggnn"),
    "transformer": (FlatTransformer, "gte-transformer"),
}
NETWORKS = "ggnn", "gte-ggnn", "transformer", "gte-transformer"


def measure_accuracy(network: nn.Module, objective: Classification, examples: Examples) -> float:
    """Return the accuracy of `network` and the head of `objective` on `examples`."""
    network.eval()
    with torch.no_grad():
        batches = batched(examples.programs[:, 0], 64, strict=False)
        vectors = torch.cat([network(examples.forest.select(np.array(rows))) for rows in batches])
        logits = vectors @ objective.head["classes/matrix"] + objective.head["classes/bias"]
    network.train()
    return float(np.mean(logits.argmax(1).numpy(force=True) == examples.labels))


def fit_network(
    network: nn.Module, objective: Classification, schedule: Schedule, device: torch.device
) -> None:
    """Train `network` and `objective` for the whole of `schedule`."""
    model = nn.ModuleList([network, objective]).to(device)
    optimizers = create_optimizers(model, schedule.learning_rate, schedule.weight_decay)
    rng = np.random.default_rng(schedule.seed)
    batches = objective.sample_batches(rng, schedule.batch_size)
    for step, batch in enumerate(islice(batches, schedule.epochs * schedule.steps)):
        forest = apply_input_dropout(objective.train_forest, batch.programs, schedule, rng)
        objective.compute_loss(network(forest), torch.tensor(batch.targets).to(device)).backward()
        step_optimizers(model, optimizers, schedule.get_learning_rate(step), map)


def train_and_evaluate(name: str, table: Path, config: TrainingConfig) -> dict[str, float]:
    """Return the accuracies of the network `name` after its last epoch, and its training time."""
    network_class, architecture_name = PLAIN_NETWORKS.get(name, (None, name))
    architecture = ARCHITECTURES[architecture_name]
    dataset = read_dataset(table, TableOptions())
    examples = read_examples(dataset, None, get_preprocessing_config(architecture), jobs=1)
    train_set, validation_set = split_examples(examples, config.seed, min_per_class=1)
    seen_keys = np.union1d(train_set.keys, validation_set.keys)
    is_test = (
        examples.splits == "test" if examples.splits[0] else ~np.isin(examples.keys, seen_keys)
    )
    schedule = choose_schedule(
        "classifier", train_set, config, is_fine_tuning=False, deep_supervision=False
    )

    torch.manual_seed(config.seed)
    vocabulary = build_vocabulary(train_set.forest)
    if network_class:
        network = network_class(vocabulary, architecture.width, schedule.dropout)
        embeddings = network.embedding.weight.data
    else:
        network = TorchEncoder(architecture, vocabulary, schedule.dropout)
        embeddings = network.weights["embedding"].data
    embeddings *= schedule.embedding_scale / embeddings.std()
    objective = Classification(train_set, validation_set, architecture.width)
    start_time = time.perf_counter()
    fit_network(network, objective, schedule, find_device(config.device))
    return {
        "epochs": schedule.epochs,
        "seconds": round(time.perf_counter() - start_time),
        "valid": measure_accuracy(network, objective, validation_set),
        "test": measure_accuracy(network, objective, examples.subset(is_test)),
    }


def main(arguments: Arguments = None) -> None:
    """Run the benchmark."""
    parser = create_parser(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=NETWORKS)
    parser.add_argument("--epochs", type=int, help="default: as in `astvec train`")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    options = parser.parse_args(arguments)
    options.work.mkdir(parents=True, exist_ok=True)
    _, (table,) = prepare_task(options.task, options.data, options.work)
    config = TrainingConfig(options.epochs, device=options.device)

    def build_row(name: str) -> Row:
        path = options.work / f"{options.task}_plain_{name}_epochs_{options.epochs}.json"
        if not path.exists():
            path.write_text(json.dumps(train_and_evaluate(name, Path(table), config)))
        result = json.loads(path.read_text())
        accuracies = f"{result['valid']:.2%}", f"{result['test']:.2%}"
        return [f"`{name}`", result["epochs"], *accuracies, f"{result['seconds'] / 60:.1f}"]

    header = [options.task, "Epochs", "Validation", "Test", "Minutes"]
    with open_thread_pool(torch.device("cpu"), jobs=1):  # limits PyTorch to one thread
        print_table([header, *map(build_row, options.networks)])


if __name__ == "__main__":
    main()
