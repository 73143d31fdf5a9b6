"""`astvec evaluate`: measures a model on labeled data."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from astvec.cli.options import (
    Options,
    Subparsers,
    add_command,
    add_format_option,
    add_label_option,
    add_model_options,
    add_table_options,
    get_table_options,
    load_model,
)
from astvec.cli.output import format_confusions, print_json, print_lines
from astvec.errors import AstvecError
from astvec.utils.messages import logger
lazy from astvec.reporters.confusion_matrix import check_image_output, draw_confusion_matrix
lazy from astvec.tasks.evaluate import evaluate_model


def register_command(subparsers: Subparsers) -> None:
    """Add the `evaluate` command and its options."""
    parser = add_command(
        subparsers,
        "evaluate",
        run_evaluate,
        summary="score a model on the test rows, or on all rows of new data",
        examples=[
            "astvec evaluate problems --model my-model",
            "astvec evaluate programs.parquet --pairs pairs.csv --model my-model --format json",
        ],
    )
    parser.add_argument(
        "data",
        type=Path,
        metavar="DATA",
        help="the programs: a table, or a directory with a subdirectory per class",
    )
    parser.add_argument(
        "--pairs", type=Path, metavar="FILE", help="score the labeled pairs in this table"
    )
    parser.add_argument(
        "--keep-seen",
        action="store_true",
        help="also score the programs that were used in training, and their copies",
    )
    parser.add_argument(
        "--confusion-matrix",
        type=Path,
        metavar="IMAGE",
        help="draw the confusion matrix in this .png, .svg or .pdf file",
    )
    add_format_option(parser)
    add_table_options(parser)
    add_label_option(parser)
    add_model_options(parser)


def run_evaluate(options: Options) -> None:
    """Print the model's metrics."""
    model = load_model(options)
    if image_path := options.confusion_matrix:
        check_image_output(image_path)
        if model.is_multilabel:
            raise AstvecError("--confusion-matrix needs a model that gives one label per program")
    table_options = replace(get_table_options(options), label_column=options.label_column)
    evaluation = evaluate_model(
        model, options.data, options.pairs, table_options, options.keep_seen
    )
    if image_path:
        draw_confusion_matrix(evaluation.compute_confusion_matrix(), evaluation.classes, image_path)
        logger.info("wrote %s", image_path)
    if options.format == "json":
        print_json(evaluation.metrics)
    else:
        print_lines(_format_metrics(**evaluation.metrics))


def _format_metrics(
    classes: dict[str, Any] | None = None, most_confused: Any = (), **totals: float
) -> list[str]:
    """Return a line per total, a table of the `classes`, and the most frequent confusions."""
    lines = [
        f"{name:<10} {value:.4f}" if isinstance(value, float) else f"{name:<10} {value:,}"
        for name, value in totals.items()
    ]
    if classes:
        lines += ["", "precision  recall      f1  support  class"]
        lines += [
            "{precision:9.4f}  {recall:6.4f}  {f1:6.4f}  {support:7,}  {0}".format(name, **scores)
            for name, scores in classes.items()
        ]
    return lines + format_confusions(most_confused)
