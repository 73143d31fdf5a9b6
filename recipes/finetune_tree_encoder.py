"""Fine-tune the tree encoder on the text encoder's hard negatives. An interrupted run resumes.

The saved weights interpolate between the fine-tuned and the initial ones, which validates better
than either.
"""

import logging
import math
import time
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from astvec.features.forest import merge_forests
from astvec.features.operands import NON_COMMUTATIVE_OPERATORS
from astvec.features.statements import REVERSED
from astvec.features.words import Field
from astvec.model import BUNDLED_MODEL_DIRECTORY
from astvec.network.backends.numpy import NumpyBackend
from astvec.network.encoder import Encoder
from astvec.network.forward import CHILD_POSITION_COUNT
from astvec.network.module import TorchEncoder
from astvec.network.serialization import SavedModel, load_model, save_model
from astvec.network.vocabulary import hash_label_features
from astvec.training.config import Schedule
from astvec.training.objectives import Batch, Objective, compute_contrastive_loss
from astvec.training.trainer import Checkpoint, fit, open_thread_pool
from astvec.utils.arrays import Floats, Indices, expand_row_indices
from recipes.arguments import create_parser
from recipes.datasets import read_solutions
from recipes.evaluation_sets import (
    EvaluationSet,
    build_contest_sets,
    build_solution_sets,
    compute_mean_metric,
    concatenate_programs,
)
from recipes.positive_pairs import (
    HARD_NEGATIVE_COUNT,
    PositivePairs,
    compute_text_vectors,
    mine_positive_pairs,
)
from recipes.pretraining_data import (
    PretrainingData,
    ProgramKind,
    build_pretraining_data,
    get_subtoken_counts,
    parse_programs,
    sample_contest_programs,
)
from recipes.pretraining_objective import sample_positive_pairs
from recipes.projects import read_training_projects

SCHEDULE = Schedule(
    epochs=2,
    steps=300,
    batch_size=384,
    learning_rate=0.001,
    dropout=0.0,
    statement_dropout=0.03,
    weight_decay=0.05,
    seed=0,
)
COMPARISON_SCHEDULE = replace(SCHEDULE, epochs=1, steps=600, learning_rate=0.01)
INTERPOLATION_WEIGHT = 0.6  # of the fine-tuned weights
ARCHITECTURE_VARIANTS = {
    "GRVU and GRU": {},
    "GRVU and RNN": {"readout": "rnn"},
    "GRVU and maximum": {"readout": "max"},
    "Transformer and GRU": {"unit": "transformer"},
}
# Of a batch. The rest replays pretraining data, so that the encoder does not forget it.
_TRIPLET_FRACTION = 0.55
_REPLAY_FRACTIONS = {ProgramKind.CONTEST: 0.55, ProgramKind.SOLUTION: 0.45}  # of that rest
_HELPER_FRACTION = 0.1  # of the triplets
_CHILD_GAIN_NOISE = 0.04  # breaks the symmetry of children; 0.15 validates worse
_MIRRORED_OPERATORS = {"<": ">", ">": "<", "<=": ">=", ">=": "<="}
_TEXT_COSINE_WEIGHT = 0.55  # in the combined cosine
_QUERY_KEEP_PROBABILITY = 0.7  # for each subtoken of a query's body
_COMBINED_TEMPERATURE = 0.04
_TREE_TEMPERATURE = 0.07
_COMBINED_LOSS_WEIGHT = 0.5
_TREE_LOSS_WEIGHT = 0.35


class FinetuningObjective(Objective):
    """Contrastive losses on triplets, and on replayed pretraining pairs.

    A batch holds the queries, their positives, their hard negatives and the replayed programs, in
    this order. The loss applies to the batch that was sampled last.
    """

    metric = "mean"

    def __init__(
        self,
        encoder: Encoder,
        pairs: PositivePairs,
        replay_data: PretrainingData,
        validation_sets: dict[str, EvaluationSet],
    ) -> None:
        train_forest = merge_forests(
            [replace(forest, subtoken_counts=None) for forest in (pairs.forest, replay_data.forest)]
        )
        validation = parse_programs(concatenate_programs(validation_sets), encoder.preprocessing)
        super().__init__(train_forest, validation.forest, {})
        self.encoder = encoder
        self.pairs = pairs
        self.replay_data = replay_data
        self.validation_sets = validation_sets

    def sample_batches(self, rng: np.random.Generator, batch_size: int) -> Iterator[Batch]:
        """Yield batches indefinitely. The targets are the labels of the replayed programs."""
        query_count = int(batch_size * _TRIPLET_FRACTION / 3)
        replay_count = batch_size - 3 * query_count
        samplers = [
            sample_positive_pairs(rng, self.replay_data, kind, int(replay_count * fraction / 2))
            for kind, fraction in _REPLAY_FRACTIONS.items()
        ]
        for replay_pairs in zip(*samplers, strict=True):
            triplet_rows = self._sample_triplets(rng, query_count)
            self._text_vectors = self._encode_triplet_texts(rng, triplet_rows)
            replay_rows = np.concatenate(replay_pairs)
            programs = np.append(triplet_rows, replay_rows + len(self.pairs.forest))
            yield Batch(programs, self.replay_data.labels[replay_rows])

    def compute_loss(self, vectors: Tensor, targets: Tensor) -> Tensor:
        """Return the weighted sum of the combined-cosine, tree-cosine and replay losses."""
        query_count = len(self._text_vectors) // 3
        triplet_vectors, replay_vectors = vectors.split([3 * query_count, len(targets)])
        tree_cosines, text_cosines = (
            part[:query_count] @ part[query_count:].T
            for part in (functional.normalize(triplet_vectors), self._text_vectors)
        )
        cosines = (1 - _TEXT_COSINE_WEIGHT) * tree_cosines + _TEXT_COSINE_WEIGHT * text_cosines
        answers = torch.arange(query_count)
        combined_loss = functional.cross_entropy(cosines / _COMBINED_TEMPERATURE, answers)
        tree_loss = functional.cross_entropy(tree_cosines / _TREE_TEMPERATURE, answers)
        is_positive = targets[:, None] == targets
        replay_loss = compute_contrastive_loss(replay_vectors, is_positive, _TREE_TEMPERATURE)
        return _COMBINED_LOSS_WEIGHT * combined_loss + _TREE_LOSS_WEIGHT * tree_loss + replay_loss

    def validate(self, vectors: Floats) -> float:
        """Return the mean metric of the validation sets."""
        return compute_mean_metric(self.validation_sets, vectors)

    def _sample_triplets(self, rng: np.random.Generator, query_count: int) -> Indices:
        """Return the rows of the queries, then of their positives, then of their negatives."""
        helper_pairs = rng.choice(
            self.pairs.helper_pairs, math.ceil(query_count * _HELPER_FRACTION)
        )
        same_name_pairs = rng.choice(self.pairs.same_name_pairs, query_count - len(helper_pairs))
        queries, positives = np.concatenate([same_name_pairs, rng.permuted(helper_pairs, axis=1)]).T
        columns = rng.integers(HARD_NEGATIVE_COUNT, size=query_count)
        return np.concatenate([queries, positives, self.pairs.hard_negatives[positives, columns]])

    def _encode_triplet_texts(self, rng: np.random.Generator, triplet_rows: Indices) -> Tensor:
        """Return the text vectors. A query loses its name and documentation, as in a rewrite."""
        subtokens = get_subtoken_counts(self.pairs.forest).take(triplet_rows)
        is_query = expand_row_indices(subtokens.offsets) < len(triplet_rows) // 3
        is_sampled = rng.random(len(subtokens.values)) < _QUERY_KEEP_PROBABILITY
        is_kept = ~is_query | (is_sampled & (subtokens.values["field"] == Field.BODY))
        vectors = compute_text_vectors(self.encoder, subtokens.filter_values(is_kept))
        return torch.from_numpy(vectors)


def build_objective(
    encoder: Encoder, data_directory: Path, corpus_directory: Path, pairs: PositivePairs
) -> FinetuningObjective:
    """Return the objective on `pairs`, with its replay data and validation sets."""
    replay_programs = {
        ProgramKind.CONTEST: sample_contest_programs(data_directory, poj_count=60, default_count=8),
        ProgramKind.SOLUTION: read_solutions(corpus_directory, "train"),
    }
    replay_data = build_pretraining_data(replay_programs, encoder.preprocessing)
    validation_sets = build_contest_sets(data_directory, "valid", poj_count=50)
    validation_sets |= build_solution_sets(corpus_directory, "valid")
    return FinetuningObjective(encoder, pairs, replay_data, validation_sets)


def add_operand_order(encoder: Encoder) -> Encoder:
    """Return `encoder` with gains for the positions of children, and rows for reversed operators.

    A reversed comparison starts as its mirror image, and any other operator as a noisy copy.
    """
    if encoder.architecture.operand_order:
        return encoder
    rng = np.random.default_rng(0)
    labels = list(map(REVERSED.format, NON_COMMUTATIVE_OPERATORS))
    hashes, offsets = hash_label_features(labels)
    old_vocabulary, old_table = encoder.vocabulary, encoder.weights["embedding"].astype(np.float32)
    vocabulary = replace(
        old_vocabulary,
        feature_hashes=np.union1d(old_vocabulary.feature_hashes, hashes[offsets[:-1]]),
    )
    bucket_rows = np.arange(len(old_vocabulary.feature_hashes), len(old_vocabulary))
    table = old_table[np.append(old_vocabulary.lookup_rows(vocabulary.feature_hashes), bucket_rows)]

    operators = [
        _MIRRORED_OPERATORS.get(operator, operator) for operator in NON_COMMUTATIVE_OPERATORS
    ]
    targets = NumpyBackend().embed(table, vocabulary.build_bags(operators))
    is_arithmetic = np.equal(operators, NON_COMMUTATIVE_OPERATORS)
    targets += rng.normal(0, targets.std(), targets.shape) * is_arithmetic[:, None]
    bags = vocabulary.build_bags(labels)
    first_entries = bags.offsets[:-1]  # the rows of the whole labels
    residuals = targets - NumpyBackend().embed(table, bags)
    table[bags.rows[first_entries]] += residuals / bags.weights[first_entries, None]

    gains = rng.normal(1, _CHILD_GAIN_NOISE, CHILD_POSITION_COUNT * encoder.architecture.width)
    return replace(
        encoder,
        architecture=replace(encoder.architecture, operand_order=True),
        vocabulary=vocabulary,
        weights=encoder.weights | {"embedding": table, "children/gain": gains.astype(np.float32)},
    )


def remove_text_encoder(encoder: Encoder) -> Encoder:
    """Return the tree encoder of `encoder`."""
    weights = {
        name: weight for name, weight in encoder.weights.items() if not name.startswith("words/")
    }
    return Encoder(replace(encoder.architecture, words=0), encoder.vocabulary, weights)


def train_module(
    module: TorchEncoder, objective: FinetuningObjective, schedule: Schedule, checkpoint_path: Path
) -> float:
    """Train `module` in place, and return its best validation metric."""
    checkpoint = Checkpoint(checkpoint_path, repr((schedule, module.architecture)))
    with open_thread_pool(module.device, None) as parallel_map:
        curve = fit(module, objective, schedule, checkpoint, parallel_map)
    return max(point[objective.metric] for point in curve)


def compare_architectures(
    tree_encoder: Encoder, objective: FinetuningObjective, work_directory: Path
) -> None:
    """Train each architecture variant briefly, and print its metric and its encoding time."""
    for name, overrides in ARCHITECTURE_VARIANTS.items():
        torch.manual_seed(0)
        architecture = replace(tree_encoder.architecture, operand_order=False, **overrides)
        module = TorchEncoder(architecture, tree_encoder.vocabulary)
        checkpoint_path = work_directory / f"{name}.safetensors"
        metric = train_module(module, objective, COMPARISON_SCHEDULE, checkpoint_path)
        encoder = module.to_encoder()
        start_time = time.process_time()
        encoder.encode(objective.validation_forest)
        microseconds = (time.process_time() - start_time) / len(objective.validation_forest) * 1e6
        print(f"{name}: {metric:.3f}, {microseconds:.0f} microseconds per program", flush=True)


def interpolate_weights(model: SavedModel, finetuned: Encoder) -> SavedModel:
    """Return `model` with its tree encoder's weights moved toward those of `finetuned`."""
    weights = model.encoder.weights | {
        name: INTERPOLATION_WEIGHT * weight
        + (1 - INTERPOLATION_WEIGHT) * model.encoder.weights[name]
        for name, weight in finetuned.weights.items()
    }
    training = model.training | {
        "operand_tuning": asdict(SCHEDULE) | {"share": INTERPOLATION_WEIGHT}
    }
    return replace(model, encoder=replace(model.encoder, weights=weights), training=training)


def main() -> None:
    """Update the bundled model's tree encoder, or with `--compare` only print a comparison."""
    parser = create_parser(__doc__, "data", "corpus", "repositories", "work")
    parser.add_argument(
        "--compare",
        action="store_true",
        help="briefly train other units and readouts from random weights, and save no model",
    )
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    model = load_model(BUNDLED_MODEL_DIRECTORY)
    model = replace(model, encoder=add_operand_order(model.encoder))
    pairs = mine_positive_pairs(model.encoder, options.repositories, options.work)
    objective = build_objective(model.encoder, options.data, options.corpus, pairs)
    tree_encoder = remove_text_encoder(model.encoder)
    if options.compare:
        compare_architectures(tree_encoder, objective, options.work)
        return
    module = tree_encoder.to_torch()
    train_module(module, objective, SCHEDULE, options.work / "tuning.safetensors")
    languages = {*model.languages, *(project.language for project in read_training_projects())}
    model = replace(interpolate_weights(model, module.to_encoder()), languages=sorted(languages))
    save_model(model, BUNDLED_MODEL_DIRECTORY, half=True)


if __name__ == "__main__":
    main()
