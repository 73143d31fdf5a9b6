"""The user's training options, and the default hyperparameters for each task and dataset size.

The command line imports this module at startup, so it must not load NumPy or PyTorch.
"""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from astvec.errors import AstvecError, check_choice, check_number
from astvec.network.config import ARCHITECTURES, Architecture
lazy from astvec.datasets.examples import Examples
lazy from astvec.datasets.labeled import Dataset
lazy from astvec.network.serialization import Task

type ClassWeight = Literal["balanced"] | dict[str, float] | None

MAX_DIMENSION = 4096  # of each part of a network
DEFAULT_TEXT_DIMENSION = 128
MIN_LEARNING_RATE = 1e-7
WARMUP_FRACTION = 0.1  # of a run's steps
# The ridge regression of a small classifier takes cubic time, and with more examples the network
# learns the same vocabulary itself.
_MAX_SMALL_CLASSIFIER_EXAMPLE_COUNT = 5000


@dataclass(frozen=True)
class TrainingConfig:
    """Training options, spelled like the parameters of `astvec.train`.

    `choose_schedule` replaces each None with a default for the task and the dataset size.
    """

    epochs: int | None = None
    batch_size: int | None = None  # in programs
    learning_rate: float | None = None
    word2vec: bool = False  # initialize the embeddings with skip-gram vectors
    pair_head: Literal["cosine", "distance"] = "cosine"
    seed: int = 0
    device: str = "cpu"
    class_weight: ClassWeight = None

    def __post_init__(self) -> None:
        for name in ("epochs", "batch_size"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), int, 1)
        if self.learning_rate is not None:
            check_number("learning_rate", self.learning_rate, float, MIN_LEARNING_RATE, 1)
        check_number("seed", self.seed, int, 0, 1 << 32)
        check_choice("pair_head", self.pair_head, ("cosine", "distance"))
        check_choice("device", self.device, ("cpu", "cuda"))
        if isinstance(self.class_weight, dict):
            for label, weight in self.class_weight.items():
                check_number(f"class_weight[{label!r}]", weight, float, 1e-6)
        elif self.class_weight not in (None, "balanced"):
            raise AstvecError(
                f"class_weight should be 'balanced' or a weight by label, not {self.class_weight!r}"
            )


def is_small_classifier(task: Task, dataset: Dataset) -> bool:
    """Return whether this is a classifier with too few examples to learn from scratch."""
    example_count = sum(split != "test" for split in dataset.splits)
    return task == "classifier" and example_count <= _MAX_SMALL_CLASSIFIER_EXAMPLE_COUNT


def get_default_architecture(task: Task, is_small: bool) -> Architecture:
    """Return the best network to train from scratch, as measured in `docs/papers.md`."""
    if task == "similarity":
        return replace(ARCHITECTURES["xastnn"], words=DEFAULT_TEXT_DIMENSION)
    return replace(ARCHITECTURES["xastnn"], unit="grvu" if is_small else "transformer")


@dataclass(frozen=True)
class Schedule:
    """The resolved hyperparameters of a training run."""

    epochs: int
    steps: int  # per epoch
    batch_size: int  # in programs
    learning_rate: float  # the peak
    dropout: float
    statement_dropout: float  # probability of dropping a statement
    weight_decay: float
    seed: int
    word_dropout: float = 0.0  # probability of masking an identifier or a literal
    embedding_scale: float = 0.15  # standard deviation of the initial embeddings

    def get_learning_rate(self, step: int) -> float:
        """Return the rate at `step`: a linear warmup, then a linear decay."""
        progress = (step + 0.5) / (self.epochs * self.steps)
        return self.learning_rate * min(
            progress / WARMUP_FRACTION, (1 - progress) / (1 - WARMUP_FRACTION)
        )


class _HyperparameterDefaults(NamedTuple):
    """The defaults for one task. The fields without a comment are those of `Schedule`."""

    program_budget: int  # programs processed in a whole run on a large dataset
    max_batch_size: int
    learning_rate: float
    statement_dropout: float
    word_dropout: float
    weight_decay: float
    embedding_scale: float
    dropout: float = 0.1


_CLASSIFIER_DEFAULTS = _HyperparameterDefaults(
    program_budget=380_000,
    max_batch_size=64,
    learning_rate=0.006,
    statement_dropout=0.15,
    word_dropout=0.1,
    weight_decay=0.1,
    embedding_scale=0.05,
)
# Dropout noise would exceed the weak signal that reaches the root of a deep tree.
_DEEP_SUPERVISION_DEFAULTS = _CLASSIFIER_DEFAULTS._replace(dropout=0.0)
_PAIR_SIMILARITY_DEFAULTS = _HyperparameterDefaults(
    program_budget=400_000,
    max_batch_size=128,
    learning_rate=0.008,
    statement_dropout=0.1,
    word_dropout=0.0,
    weight_decay=0.05,
    embedding_scale=0.15,
)
_CLASS_SIMILARITY_DEFAULTS = _HyperparameterDefaults(
    program_budget=96_000,  # low, because overfitting the training classes hurts on unseen ones
    max_batch_size=128,
    learning_rate=0.007,
    statement_dropout=0.1,
    word_dropout=0.0,
    weight_decay=0.2,
    embedding_scale=0.45,
)
_SHORT_RUN_LEARNING_RATE = 0.008  # for fewer than 600 steps
# A longer or faster run on the training classes would overwrite what the base model knows about
# others. Both values were chosen on POJ's validation problems.
_TRANSFER_PROGRAM_BUDGET = 32_000
_TRANSFER_LEARNING_RATE = 0.0007


def choose_schedule(
    task: Task,
    train_set: Examples,
    config: TrainingConfig,
    *,
    is_fine_tuning: bool,
    deep_supervision: bool,
    has_unseen_classes: bool = False,
) -> Schedule:
    """Return the schedule with the values set in `config`, and defaults for the others.

    `has_unseen_classes` says that no class of the validation set occurs in `train_set`.
    """
    if task == "classifier":
        defaults = _DEEP_SUPERVISION_DEFAULTS if deep_supervision else _CLASSIFIER_DEFAULTS
    else:
        defaults = _PAIR_SIMILARITY_DEFAULTS if train_set.are_pairs else _CLASS_SIMILARITY_DEFAULTS
    program_count = len(train_set.forest)
    batch_size = config.batch_size or min(
        defaults.max_batch_size, max(defaults.max_batch_size // 4, program_count // 16)
    )
    is_transfer = is_fine_tuning and has_unseen_classes
    budget, min_epochs = (
        (_TRANSFER_PROGRAM_BUDGET, 1) if is_transfer else (defaults.program_budget, 3)
    )
    epochs = config.epochs or min(30, max(min_epochs, round(budget / program_count)))
    steps = max(4, program_count // batch_size)
    learning_rate = defaults.learning_rate if epochs * steps >= 600 else _SHORT_RUN_LEARNING_RATE
    if is_fine_tuning:
        learning_rate = _TRANSFER_LEARNING_RATE if is_transfer else learning_rate / 4
    return Schedule(
        epochs=epochs,
        steps=steps,
        batch_size=batch_size,
        learning_rate=config.learning_rate or learning_rate,
        dropout=defaults.dropout,
        statement_dropout=defaults.statement_dropout,
        weight_decay=defaults.weight_decay,
        seed=config.seed,
        word_dropout=defaults.word_dropout,
        embedding_scale=defaults.embedding_scale,
    )
