"""`astvec.train`, through which the command line and the scikit-learn estimators train too."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from astvec.datasets.in_memory import build_dataset, build_pairs, format_label
from astvec.datasets.inputs import TableOptions
from astvec.datasets.labeled import Dataset, Pairs, read_dataset, read_pairs
from astvec.errors import AstvecError, check_choice, check_number, require_extra
from astvec.languages.registry import get_language
from astvec.model import Model, load
from astvec.network.config import ARCHITECTURES, Architecture
from astvec.network.readouts import READOUTS
from astvec.network.serialization import CHECKPOINT_FILE_NAME, SavedModel, Task, check_destination
from astvec.network.units import UNITS
from astvec.sources.strings import Languages, create_entries
from astvec.syntax import Granularity
from astvec.training.config import (
    MAX_DIMENSION,
    TrainingConfig,
    get_default_architecture,
    is_small_classifier,
)

type AnyPath = str | PathLike[str]


def train(
    sources: Iterable[str] | AnyPath,
    labels: Iterable[Any] | None = None,
    language: Languages = None,
    task: Task = "classifier",
    *,
    pairs: Iterable[tuple[int, int, int]] | AnyPath | None = None,
    splits: Iterable[str] | None = None,
    code_column: str | None = None,
    label_column: str | None = None,
    class_weight: Literal["balanced"] | Mapping[Any, float] | None = None,
    base_model: Model | AnyPath | None = None,
    output: AnyPath | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    seed: int = 0,
    word2vec: bool = False,
    pair_head: Literal["cosine", "distance"] = "cosine",
    arch: str | None = None,
    subtrees: Granularity | None = None,
    tree_unit: str | None = None,
    readout: str | None = None,
    width: int | None = None,
    memory: int | None = None,
    words: int | None = None,
    hide_names: bool | None = None,
    hide_types: bool | None = None,
    device: str = "cpu",
    jobs: int | None = None,
) -> Model:
    """Train a classifier or a similarity model. This needs PyTorch.

    Args:
        sources: The programs, or the path of a table or a directory of labeled programs.
        labels: A string or an integer per source. For a multi-label classifier, a list of those
            per source, or a [sources, classes] matrix of 0 and 1.
        language: The language of all sources, or of each. With a path, that of the rows and files
            that do not identify one.
        task: "classifier" or "similarity".
        pairs: Rows of (source index, source index, 1 or 0) to learn similarity from instead of
            `labels`, or the path of a table of pairs.
        splits: "train", "valid" or "test" per source, or per pair. By default, a fifth of the
            examples validate and the rest train.
        code_column: The table column that holds the code.
        label_column: The table column that holds the label.
        class_weight: "balanced" to weight a classifier's classes by their inverse frequency, or a
            weight by label, where an omitted label has 1.
        base_model: The model to fine-tune: a `Model`, its directory, or "bundled". A classifier on
            a small dataset fine-tunes the bundled model unless a network option is given.
        output: The directory in which to save the model. An interrupted run resumes from its
            checkpoint there.
        epochs: The maximum number of epochs. By default, it depends on the amount of data.
        batch_size: The number of programs in a batch. The same default applies.
        learning_rate: The peak learning rate. The same default applies.
        seed: The seed of the split and of the training.
        word2vec: Whether to initialize the embeddings with skip-gram vectors.
        pair_head: "cosine", or "distance" for ASTNN's sigmoid(linear(|u - v|)).
        arch: The name of a paper's architecture. By default, astvec's best network for the task.
            The following options replace parts of either.
        subtrees: One subtree per "statement", "program" or "token".
        tree_unit: The name of the recursive unit that encodes a subtree.
        readout: "gru", "rnn" or "max", the layer that pools the subtree vectors.
        width: The dimension of embeddings and node states.
        memory: The hidden size of each direction of a recurrent readout.
        words: The dimension of the text encoder; 0 for none.
        hide_names: Whether to mask local names. By default, only for similarity.
        hide_types: Whether to omit the type annotations of Python and TypeScript.
        device: "cpu" or "cuda".
        jobs: The number of processes for parsing. With 1, training uses one thread too.

    Returns:
        The model of the epoch with the best validation score.

    Raises:
        AstvecError: If an argument or the data is unusable, or training diverges.
    """
    with require_extra("train", "training"):
        from astvec.training.pipeline import run_training

    check_choice("task", task, ("classifier", "similarity"))
    if task == "classifier" and (pairs is not None or pair_head != "cosine"):
        raise AstvecError("pairs and pair_head need task='similarity'")
    if task == "similarity" and class_weight is not None:
        raise AstvecError("class_weight needs task='classifier'")
    if isinstance(class_weight, Mapping):
        class_weight = {format_label(label): weight for label, weight in class_weight.items()}
    config = TrainingConfig(
        epochs, batch_size, learning_rate, word2vec, pair_head, seed, device, class_weight
    )
    network_options = {
        "arch": arch,
        "subtrees": subtrees,
        "tree_unit": tree_unit,
        "readout": readout,
        "width": width,
        "memory": memory,
        "words": words,
        "hide_names": hide_names,
        "hide_types": hide_types,
        "word2vec": word2vec or None,
    }
    network_options = {name: value for name, value in network_options.items() if value is not None}
    if base_model is not None and network_options:
        raise AstvecError(
            f"fine-tuning {base_model} keeps that model's network; "
            f"omit {', '.join(network_options)}"
        )
    if output is not None:
        check_destination(Path(output))

    table_options = TableOptions(code_column=code_column, label_column=label_column)
    dataset, pair_table = _load_data(sources, labels, language, pairs, splits, table_options)
    is_small = is_small_classifier(task, dataset)
    start: Architecture | SavedModel
    if isinstance(base_model, Model):
        start = base_model.saved
    elif base_model not in (None, "bundled"):
        start = load(base_model).saved
    elif base_model and task == "similarity":
        start = load().saved
    elif base_model or (is_small and not network_options):
        # Like a model trained from scratch, the result lists only the languages of its data.
        start = replace(load().saved, languages=[])
    else:
        start = _build_architecture(task, is_small, network_options)

    checkpoint_path = None if output is None else Path(output, CHECKPOINT_FILE_NAME)
    saved = run_training(task, dataset, pair_table, start, config, checkpoint_path, jobs)
    model = Model(saved, device, jobs)
    if output is not None:
        model.save(output)
        for path in Path(output).glob(f"*{CHECKPOINT_FILE_NAME}*"):  # also partially written ones
            path.unlink(missing_ok=True)
    return model


def _load_data(
    sources: Iterable[str] | AnyPath,
    labels: Iterable[Any] | None,
    language: Languages,
    pairs: Iterable[tuple[int, int, int]] | AnyPath | None,
    splits: Iterable[str] | None,
    options: TableOptions,
) -> tuple[Dataset, Pairs | None]:
    """Return the programs and any pairs that the arguments of `train` describe."""
    if isinstance(sources, str | PathLike):
        if labels is not None or splits is not None or not isinstance(language, str | None):
            raise AstvecError("expected a list of sources; a path gives its own labels and splits")
        options = replace(options, language=language and get_language(language).name)
        dataset = read_dataset(Path(sources), options, is_labeled=pairs is None)
    elif options.code_column or options.label_column:
        raise AstvecError("code_column and label_column need the path of a table as sources")
    elif (labels is None) == (pairs is None):
        raise AstvecError("a list of sources needs either labels or pairs")
    elif language is None:
        raise AstvecError("a list of sources needs a language, such as language='python'")
    else:
        entries = create_entries(sources, language)
        dataset = build_dataset(entries, labels, splits if pairs is None else None)
    if isinstance(pairs, str | PathLike):
        return dataset, read_pairs(Path(pairs), dataset)
    return dataset, None if pairs is None else build_pairs(pairs, splits, len(dataset.entries))


def _build_architecture(task: Task, is_small: bool, options: dict[str, Any]) -> Architecture:
    """Return the architecture that the network `options` of `train` describe."""
    choices: dict[str, Iterable[str]] = {
        "arch": ARCHITECTURES,
        "subtrees": ("statement", "program", "token"),
        "tree_unit": UNITS,
        "readout": READOUTS,
    }
    for name in choices.keys() & options.keys():
        check_choice(name, options[name], choices[name])
    for name, minimum in (("width", 1), ("memory", 1), ("words", 0)):
        check_number(name, options.get(name, minimum), int, minimum, MAX_DIMENSION)
    overrides: dict[str, Any] = {"hide_names": task == "similarity"}
    overrides |= {
        name.removeprefix("tree_"): value
        for name, value in options.items()
        if name not in ("arch", "word2vec")
    }
    if "arch" in options:
        return replace(ARCHITECTURES[options["arch"]], **overrides)
    return replace(get_default_architecture(task, is_small), **overrides)
