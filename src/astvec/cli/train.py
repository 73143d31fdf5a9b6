"""`astvec train`: trains a classifier or a similarity model."""

import argparse
from pathlib import Path

from astvec.cli.options import (
    Options,
    Subparsers,
    add_command,
    add_hardware_options,
    add_label_option,
    add_table_options,
    make_number_parser,
)
from astvec.cli.output import format_confusions, print_lines
from astvec.network.config import ARCHITECTURES
from astvec.training.config import DEFAULT_TEXT_DIMENSION, MAX_DIMENSION, MIN_LEARNING_RATE
lazy from astvec.training.api import train

_PARSER_KEYS = "run_command", "completion"


def register_command(subparsers: Subparsers) -> None:
    """Add the `train` command, with a subcommand per task."""
    summary = "train a classifier or a similarity model on your labels"
    task_parsers = subparsers.add_parser("train", help=summary, description=summary).add_subparsers(
        dest="task", metavar="TASK", required=True
    )
    classifier_parser = add_command(
        task_parsers,
        "classifier",
        run_train,
        summary="train a model that labels programs",
        examples=[
            "astvec train classifier problems -o my-model",
            "astvec train classifier few-examples.csv --from bundled -o my-model",
        ],
    )
    classifier_parser.add_argument(
        "--class-weight",
        type=_parse_class_weight,
        metavar="WEIGHTS",
        help="'balanced' to weight the classes by their inverse frequency, or LABEL=WEIGHT,...",
    )
    similarity_parser = add_command(
        task_parsers,
        "similarity",
        run_train,
        summary="train a model that scores the similarity of programs, from classes or pairs",
        examples=[
            "astvec train similarity problems --from bundled -o my-model",
            "astvec train similarity programs.parquet --pairs pairs.csv -o my-model",
        ],
    )
    similarity_parser.add_argument(
        "--pairs",
        type=Path,
        metavar="FILE",
        help="train on the pairs in this table, whose columns are id1, id2 and label",
    )
    similarity_parser.add_argument(
        "--pair-head",
        choices=("cosine", "distance"),
        default="cosine",
        help="the function that scores a pair; distance is ASTNN's sigmoid(linear(|u - v|))"
        " (default: cosine)",
    )
    for parser in (classifier_parser, similarity_parser):
        parser.add_argument(
            "sources",
            type=Path,
            metavar="DATA",
            help="the programs: a table, or a directory with a subdirectory per class",
        )
        parser.add_argument(
            "-o",
            "--output",
            type=Path,
            required=True,
            metavar="DIR",
            help="save the model to this directory",
        )
        parser.add_argument(
            "--from",
            dest="base_model",
            metavar="DIR",
            help="fine-tune the model in this directory, or the bundled model for 'bundled'",
        )
        add_table_options(parser)
        add_label_option(parser)
        add_hardware_options(parser)
        _add_schedule_options(parser)
        _add_network_options(parser)


def run_train(options: Options) -> None:
    """Train and save the model, and print its validation result."""
    # The options are named like the parameters of `train`.
    arguments = {name: value for name, value in vars(options).items() if name not in _PARSER_KEYS}
    model = train(**arguments).saved
    metric, best = model.training["metric"], model.training["best"]
    lines = [
        f"saved {options.output}: validation {metric} {best[metric]:.4f} at epoch {best['epoch']}"
    ]
    if model.threshold is not None:
        lines.append(f"pairs that score {model.threshold:.3f} or more count as clones")
    print_lines(lines + format_confusions(model.training["most_confused"]))


def _add_schedule_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("schedule (the defaults depend on the data)")
    group.add_argument(
        "--seed",
        type=make_number_parser(int, 0),
        default=0,
        metavar="N",
        help="the random seed (default: 0)",
    )
    group.add_argument(
        "--epochs",
        type=make_number_parser(int, 1),
        metavar="N",
        help="the maximum number of passes over the training data",
    )
    group.add_argument(
        "--batch-size",
        type=make_number_parser(int, 1),
        metavar="N",
        help="the number of programs in a batch",
    )
    group.add_argument(
        "--learning-rate",
        type=make_number_parser(float, MIN_LEARNING_RATE, 1),
        metavar="RATE",
        help="the learning rate of the optimizer",
    )
    group.add_argument(
        "--word2vec", action="store_true", help="initialize the embeddings with skip-gram word2vec"
    )


def _add_network_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("network")
    group.add_argument(
        "--arch",
        choices=ARCHITECTURES,
        metavar="NAME",
        help=f"a paper's architecture, one of {', '.join(ARCHITECTURES)}"
        " (default: astvec's best network for the task)",
    )
    group.add_argument(
        "--hide-names",
        action=argparse.BooleanOptionalAction,
        help="mask the names of parameters, locals and functions (default: only for similarity)",
    )
    group.add_argument(
        "--hide-types",
        action="store_true",
        default=None,
        help="omit the type annotations of Python and TypeScript",
    )
    group.add_argument(
        "--words",
        type=make_number_parser(int, 0, MAX_DIMENSION),
        nargs="?",
        const=DEFAULT_TEXT_DIMENSION,
        metavar="WIDTH",
        help="the width of a text encoder for names, literals and doc comments; 0 for none"
        f" (default: {DEFAULT_TEXT_DIMENSION} for similarity without --arch, and without WIDTH)",
    )
    group.add_argument(
        "--width",
        type=make_number_parser(int, 1, MAX_DIMENSION),
        metavar="N",
        help="the dimension of embeddings and node states",
    )
    group.add_argument(
        "--memory",
        type=make_number_parser(int, 1, MAX_DIMENSION),
        metavar="N",
        help="the hidden size of each direction of a recurrent readout",
    )
    group.add_argument(
        "--subtrees",
        choices=("statement", "program", "token"),
        help="the granularity at which a program is split into subtrees",
    )
    group.add_argument(
        "--tree-unit",
        metavar="NAME",
        help="the recursive unit that encodes a subtree (see docs/architecture.md)",
    )
    group.add_argument(
        "--readout",
        choices=("gru", "rnn", "max"),
        help="the layer that combines the subtree vectors of a program",
    )


def _parse_class_weight(text: str) -> str | dict[str, float]:
    if text == "balanced":
        return text
    try:
        items = [item.rsplit("=", 1) for item in text.split(",")]
        return {label.strip(): float(weight) for label, weight in items}
    except ValueError:
        message = f"expected 'balanced' or LABEL=WEIGHT,..., not {text!r}"
        raise argparse.ArgumentTypeError(message) from None
