"""The `README.md` of a model directory, with the metadata that the Hugging Face Hub shows."""

import json
import re
from pathlib import Path

from astvec.inference.classification import is_multilabel
from astvec.network.serialization import SavedModel
from astvec.utils.files import write_atomically
from astvec.utils.messages import escape_control_characters
from astvec.version import __version__

_GENERATED_MARKER = "<!-- Saving a model here replaces this file, unless you delete this line. -->"
_MAX_LISTED_CLASS_COUNT = 200
_MARKDOWN_SYNTAX = re.compile(r"[!-/:-@\[-`{-~]")  # all ASCII punctuation


def write_model_card(model: SavedModel, directory: Path) -> None:
    """Write the card of `model`, unless `directory` has a README that a user maintains."""
    path = directory / "README.md"
    if not path.exists() or _GENERATED_MARKER.encode() in path.read_bytes():
        write_atomically(path, _render_card(model).encode())


def _render_card(model: SavedModel) -> str:
    metadata = {
        "library_name": "astvec",
        "pipeline_tag": "text-classification" if model.classes else "feature-extraction",
        "language": ["code"],
        "tags": ["astvec", "code", *model.languages],
    }
    model_type = "classifier" if model.classes else "similarity model"
    method = "classify" if model.classes else "encode"
    language = next(iter(model.languages), "python")
    lines = [
        "---",
        *(f"{key}: {json.dumps(value)}" for key, value in metadata.items()),  # JSON is YAML
        "---",
        _GENERATED_MARKER,
        "",
        f"# A {'multi-label ' * is_multilabel(model.fitted)}{model_type} for source code",
        "",
        "This model runs on a CPU with the `astvec` package, without PyTorch.",
        "",
        "```python",
        "import astvec",
        "",
        'model = astvec.load("owner/name")  # this repository, or a local directory',
        f"model.{method}([source], language={json.dumps(language)})",
        "```",
        "",
        "| Property | Value |",
        "|---|---|",
        *(f"| {name} | {value} |" for name, value in _list_properties(model).items()),
    ]
    return "\n".join(lines) + "\n"


def _list_properties(model: SavedModel) -> dict[str, str]:
    """Return the rows of the card's table, as Markdown."""
    architecture, training = model.encoder.architecture, model.training
    parameter_count = sum(weight.size for weight in model.encoder.weights.values())
    properties = {
        "Languages": _format_names(model.languages),
        "Classes": _format_names(model.classes),
        "Clone threshold": "" if model.threshold is None else f"{model.threshold:.3f}",
        "Network": f"`{architecture.unit}` unit on {architecture.subtrees} subtrees, "
        f"`{architecture.readout}` readout{', text encoder' * bool(architecture.words)}",
        "Vector dimension": str(architecture.vector_dim),
        "Network parameters": f"{parameter_count:,}",
    }
    if "best" in training:
        metric, counts, settings = training["metric"], training["examples"], training["settings"]
        properties |= {
            "Examples": f"{counts['train']:,} for training, {counts['valid']:,} for validation",
            "Training": f"{len(training['curve'])} epochs, batch size {settings['batch_size']}, "
            f"learning rate {settings['learning_rate']:g}, seed {settings['seed']}",
            f"Validation `{metric}`": f"{training['best'][metric]:.4f}, on the examples that "
            "selected the epoch, so new data may score lower",
        }
    properties |= {"Digest": f"`{model.digest}`", "Saved by": f"astvec {__version__}"}
    return {name: value for name, value in properties.items() if value}


def _format_names(names: list[str]) -> str:
    """Return a list of `names` in which nothing is interpreted as Markdown or HTML."""
    escaped = [
        _MARKDOWN_SYNTAX.sub(r"\\\g<0>", escape_control_characters(name))
        for name in names[:_MAX_LISTED_CLASS_COUNT]
    ]
    omitted_count = len(names) - len(escaped)
    return ", ".join(escaped) + f" and {omitted_count:,} more" * bool(omitted_count)
