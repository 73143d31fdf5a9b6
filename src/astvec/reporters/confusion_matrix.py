"""A confusion matrix as an image."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
lazy from matplotlib.figure import Figure

from astvec.errors import AstvecError, require_extra
from astvec.utils.arrays import Indices
from astvec.utils.files import replace_atomically
from astvec.utils.messages import escape_control_characters

_SUFFIXES = ".png", ".svg", ".pdf"
# With more classes, the cells are too small for their counts, and then the rows for their names.
_MAX_ANNOTATED_CLASS_COUNT = 30
_MAX_NAMED_CLASS_COUNT = 150
_MAX_NAME_LENGTH = 40


def check_image_output(output: Path) -> None:
    """Raise `AstvecError` unless `output` names an image format and Matplotlib is installed."""
    if output.suffix.lower() not in _SUFFIXES:
        raise AstvecError(f"{output}: the image must be a .png, .svg or .pdf file")
    with require_extra("plot", "drawing a confusion matrix"):
        import matplotlib  # noqa: F401


def draw_confusion_matrix(counts: Indices, classes: Sequence[str], output: Path) -> None:
    """Draw [true class, predicted class] `counts`, colored by their share of each row."""
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    inches = min(5 + 0.35 * len(classes), 24)
    figure = Figure((inches + 1, inches), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="nearest")
    figure.colorbar(image, label="Share of the true class", shrink=0.6)
    axes.set(xlabel="Predicted class", ylabel="True class")
    if len(classes) <= _MAX_NAMED_CLASS_COUNT:
        names = [_shorten_name(escape_control_characters(name)) for name in classes]
        axes.set_xticks(range(len(names)), names, rotation=90, parse_math=False)
        axes.set_yticks(range(len(names)), names, parse_math=False)
    if len(classes) <= _MAX_ANNOTATED_CLASS_COUNT:
        for row, column in np.argwhere(counts).tolist():
            color = "white" if shares[row, column] > 0.5 else "black"
            axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=color)
    with replace_atomically(output) as temporary_path, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # one per character that the font lacks
        figure.savefig(temporary_path, format=output.suffix[1:].lower())


def _shorten_name(name: str) -> str:
    """Keep the end of a long name, which distinguishes paths."""
    return name if len(name) <= _MAX_NAME_LENGTH else f"…{name[1 - _MAX_NAME_LENGTH :]}"
