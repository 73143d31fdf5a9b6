"""The `classify` command: the most probable labels of each file or row."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any

import numpy as np

from astvec.datasets.inputs import TableOptions, find_inputs
from astvec.errors import AstvecError
from astvec.inference.classification import (
    compute_label_logits,
    compute_probabilities,
    has_sparse_classifier,
    predict_labels,
)
from astvec.inference.encoding import EncodingRequest, encode_entries, report_progress
from astvec.model import Model
from astvec.sources.source_file import SourceEntry, read_source
from astvec.syntax.batch import to_cell_lines
lazy from astvec.inference.explanation import explain_source

_EXPLAINED_STATEMENT_COUNT = 5
_MAX_EXCERPT_LENGTH = 100


def classify_inputs(
    model: Model, inputs: Sequence[str], options: TableOptions, top: int, explain: bool = False
) -> Iterator[dict[str, Any]]:
    """Yield the JSON result of each file or row, with its `top` labels.

    With `explain`, a result also lists the statements that contribute most to its first label.
    """
    model.require_classifier()
    entries = find_inputs(inputs, options, model.default_language)
    has_programs = False
    request = EncodingRequest("file", has_sparse_classifier(model.saved.fitted))
    for encoded in report_progress(
        encode_entries(model.saved, entries, request, model.jobs, model.device)
    ):
        logits = compute_label_logits(model.saved.fitted, encoded.vectors, encoded.sparse_features)
        probabilities = compute_probabilities(model.saved.fitted, logits)
        predictions = predict_labels(logits, multilabel=model.is_multilabel).tolist()
        ranked = (-logits).argsort(axis=1, kind="stable")[:, :top].tolist()
        for location, distribution, predicted, best in zip(
            encoded.locations, probabilities, predictions, ranked, strict=True
        ):
            entry, has_programs = encoded.entries[location.source_index], True
            top_probabilities = {
                model.classes[index]: round(float(distribution[index]), 6) for index in best
            }
            result: dict[str, Any] = {
                "id": entry.path if entry.id is None else entry.id,
                "path": entry.path,
                "label": model.classes[best[0]],
                "probability": top_probabilities[model.classes[best[0]]],
                "probabilities": top_probabilities,
            }
            if model.is_multilabel:
                result["labels"] = list(compress(model.classes, predicted))
            if explain:
                result["explanation"] = _list_top_statements(model, entry, best[0])
            yield result
    if not has_programs:
        raise AstvecError("found no source code")


def _list_top_statements(
    model: Model, entry: SourceEntry, class_index: int
) -> list[dict[str, Any]]:
    """Return the statements with the highest positive contributions to a class, highest first."""
    source = read_source(entry)
    explanation = explain_source(model.saved, source, class_index, model.device)
    source_lines, statements = source.text.split("\n"), []
    for index in np.argsort(-explanation.contributions, kind="stable")[:_EXPLAINED_STATEMENT_COUNT]:
        if (contribution := round(float(explanation.contributions[index]), 4)) <= 0:
            break
        first, last = explanation.lines[index].tolist()
        code = " ".join(" ".join(source_lines[first - 1 : last]).split())
        cell, start_line, end_line = to_cell_lines(source.cell_start_lines, first, last)
        statements.append(
            {
                **({"cell": cell} if cell else {}),
                "start_line": start_line,
                "end_line": end_line,
                "contribution": contribution,
                "code": code[:_MAX_EXCERPT_LENGTH],
            }
        )
    return statements
