"""`astvec classify`: labels files or table rows with a trained classifier."""

import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from astvec.cli.options import (
    Options,
    Subparsers,
    add_command,
    add_format_option,
    add_model_options,
    add_table_options,
    get_table_options,
    load_model,
    make_number_parser,
)
from astvec.cli.output import print_json, print_lines
from astvec.utils.messages import escape_formula, logger
lazy from astvec.datasets.writers import check_table_output, write_table
lazy from astvec.tasks.classify import classify_inputs

_MIN_ALTERNATIVE_PROBABILITY = 0.05  # text output omits less probable labels


def register_command(subparsers: Subparsers) -> None:
    """Add the `classify` command and its options."""
    parser = add_command(
        subparsers,
        "classify",
        run_classify,
        summary="label files or table rows with a trained classifier",
        examples=[
            "astvec classify submissions --model my-model",
            "astvec classify programs.jsonl --model my-model -o labels.csv",
        ],
    )
    parser.add_argument(
        "inputs", nargs="+", metavar="INPUT", help="the files, directories or tables to label"
    )
    parser.add_argument(
        "--top",
        type=make_number_parser(int, 1),
        default=5,
        metavar="N",
        help="the number of labels per file or row (default: 5)",
    )
    parser.add_argument(
        "--explain",
        action="store_true",
        help="show the statements that contribute most to each prediction",
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="OUT",
        help="write the labels to this .parquet or .csv file (default: standard output)",
    )
    add_format_option(parser)
    add_table_options(parser)
    add_model_options(parser, is_required=True)


def run_classify(options: Options) -> None:
    """Print the predictions, or write them to a table."""
    model = load_model(options)
    predictions = classify_inputs(
        model, options.inputs, get_table_options(options), options.top, options.explain
    )
    if options.output:
        check_table_output(options.output, options.inputs)
        columns = {"id": str, "path": str, "label": str, "probability": float}
        for rank in range(2, min(options.top, len(model.classes)) + 1):
            columns |= {f"label_{rank}": str, f"probability_{rank}": float}
        if model.is_multilabel:
            columns["labels"] = str
        if options.explain:
            columns["lines"] = str
        write_table(options.output, columns, map(_to_table_row, predictions))
        logger.info("wrote %s", options.output)
    elif options.format == "json":
        print_json(list(predictions))
    else:
        print_lines(chain.from_iterable(map(_format_prediction, predictions)))


def _to_table_row(prediction: dict[str, Any]) -> list[Any]:
    row = [prediction["id"], prediction["path"], *chain(*prediction["probabilities"].items())]
    if "labels" in prediction:
        row.append(json.dumps(prediction["labels"], ensure_ascii=False))
    if "explanation" in prediction:
        row.append(", ".join(map(_format_line_range, prediction["explanation"])))
    return row


def _format_prediction(prediction: dict[str, Any]) -> Iterator[str]:
    """Yield a tab-separated line, and then an indented line per explained statement.

    The fields are the id, the label, its probability and any alternatives. For a multi-label
    classifier, they are the id, the labels and the probabilities.
    """
    probabilities = list(prediction["probabilities"].items())
    if "labels" in prediction:
        fields = [prediction["id"], ", ".join(prediction["labels"])]
    else:
        label, probability = probabilities.pop(0)
        fields = [prediction["id"], label, f"{probability:.2f}"]
    alternatives = ", ".join(
        f"{escape_formula(label)} {probability:.2f}"
        for label, probability in probabilities
        if probability >= _MIN_ALTERNATIVE_PROBABILITY
    )
    line = "\t".join(map(escape_formula, fields))
    yield f"{line}\t({alternatives})" if alternatives else line
    for statement in prediction.get("explanation", ()):
        line_range = _format_line_range(statement)
        yield f"    {line_range:<14} {statement['contribution']:+6.2f}  {statement['code']}"


def _format_line_range(statement: dict[str, Any]) -> str:
    """Return a position such as `line 3`, `lines 3-4` or `cell 2 line 3`."""
    start, end = statement["start_line"], statement["end_line"]
    prefix = f"cell {statement['cell']} " if "cell" in statement else ""
    return f"{prefix}line {start}" if start == end else f"{prefix}lines {start}-{end}"
