"""Save and load a model directory: the manifest `model.json` and the safetensors file it names.

The weights file is named by its content hash and written first, so replacing the manifest switches
atomically from one complete model to another.
"""

import json
import mmap
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from xxhash import xxh3_64_hexdigest

from astvec.errors import AstvecError
from astvec.features import Tokenizer
from astvec.network.config import Architecture
from astvec.network.encoder import Encoder
from astvec.network.forward import get_weight_shapes
from astvec.network.vocabulary import Vocabulary
from astvec.syntax import SYNTAX_VERSION, Granularity
from astvec.utils.files import write_atomically
from astvec.version import __version__

FORMAT_NAME = "astvec-model"
FORMAT_VERSION = 3  # always written; every earlier version is read too
CHECKPOINT_FILE_NAME = "checkpoint.safetensors"  # exists in the model directory during training
_MANIFEST_NAME = "model.json"
# The files that a directory without a manifest may contain, such as those of an interrupted run.
_LEFTOVER_FILE_NAME = re.compile(
    rf"weights-[0-9a-f]{{16}}\.safetensors|{re.escape(CHECKPOINT_FILE_NAME)}|\..*\.partial|\.DS_Store"
)

type Task = Literal["classifier", "similarity"]


@dataclass(frozen=True, eq=False)
class SavedModel:
    """The contents of a model directory."""

    encoder: Encoder
    task: Task
    languages: list[str]  # of the training data
    classes: list[str] = field(default_factory=list)
    threshold: float | None = None  # the minimum score of a clone pair
    fitted: dict[str, NDArray[Any]] = field(default_factory=dict)  # heads, scorers, seen examples
    training: dict[str, Any] = field(default_factory=dict)  # settings, learning curve, confusions

    @cached_property
    def digest(self) -> str:
        """The hash of the serialized weights. For a loaded model, that of its weights file."""
        return xxh3_64_hexdigest(_serialize_tensors(self, half=False))


class _ArchitectureSchema(msgspec.Struct, forbid_unknown_fields=True):
    """The `architecture` object of the manifest. `Architecture` documents the fields."""

    subtrees: Granularity
    unit: str
    readout: str
    width: int
    memory: int
    projection: int
    hide_names: bool
    # Added in format 2.
    hide_types: bool = False
    words: int = 0
    words_share: float = 0.6
    # Added in format 3.
    tokenizer: Tokenizer = "stems"
    operand_order: bool = False


class _Manifest(msgspec.Struct, omit_defaults=True):
    """The schema of `model.json`. The field names and their order are the file format."""

    format: str
    format_version: int
    syntax_version: int
    written_by: str
    weights: str  # the name of the weights file
    task: Task
    architecture: _ArchitectureSchema
    buckets: int  # hash buckets of the label vocabulary
    languages: list[str]
    classes: list[str]
    threshold: float | None
    training: dict[str, Any]
    word_buckets: int = 0  # hash buckets of the text vocabulary; omitted without a text encoder


def check_destination(directory: Path) -> None:
    """Raise `AstvecError` if saving in `directory` would overwrite or mix with unrelated files."""
    if directory.exists() and not directory.is_dir():
        raise AstvecError(f"{directory} is a file; a model needs a directory")
    if (directory / _MANIFEST_NAME).exists():
        if FORMAT_NAME.encode() not in (directory / _MANIFEST_NAME).read_bytes():
            raise AstvecError(
                f"{directory} contains another program's {_MANIFEST_NAME}; choose another directory"
            )
    elif directory.exists() and not all(
        _LEFTOVER_FILE_NAME.fullmatch(path.name) for path in directory.iterdir()
    ):
        raise AstvecError(
            f"{directory} is not empty and contains no astvec model; choose another directory"
        )


def save_model(model: SavedModel, directory: Path, half: bool = False) -> None:
    """Write `model` in the current format. With `half`, store the network's weights as float16."""
    check_destination(directory)
    encoder = model.encoder
    weights_data = _serialize_tensors(model, half)
    weights_path = directory / f"weights-{xxh3_64_hexdigest(weights_data)}.safetensors"
    manifest = _Manifest(
        format=FORMAT_NAME,
        format_version=FORMAT_VERSION,
        syntax_version=SYNTAX_VERSION,
        written_by=f"astvec {__version__}",
        weights=weights_path.name,
        task=model.task,
        architecture=msgspec.convert(
            encoder.architecture, _ArchitectureSchema, from_attributes=True
        ),
        buckets=encoder.vocabulary.bucket_count,
        languages=model.languages,
        classes=model.classes,
        threshold=model.threshold,
        training=model.training,
        word_buckets=encoder.text_vocabulary.bucket_count if encoder.text_vocabulary else 0,
    )
    # Unlike `msgspec.json`, `json` round-trips a NaN metric and a class name that is not UTF-8.
    manifest_json = json.dumps(msgspec.to_builtins(manifest, enc_hook=np.generic.item), indent=1)
    stale_paths = set(directory.glob("weights-" + "[0-9a-f]" * 16 + ".safetensors")) - {
        weights_path
    }
    write_atomically(weights_path, weights_data)
    write_atomically(directory / _MANIFEST_NAME, f"{manifest_json}\n".encode())
    for path in stale_paths:
        path.unlink(missing_ok=True)


def _serialize_tensors(model: SavedModel, half: bool) -> bytes:
    """Return the contents of the weights file."""
    encoder = model.encoder
    dtype = np.float16 if half else np.float32
    tensors: dict[str, NDArray[Any]] = {
        **{f"network/{name}": weight.astype(dtype) for name, weight in encoder.weights.items()},
        "vocabulary": encoder.vocabulary.feature_hashes,
        **model.fitted,
    }
    if encoder.text_vocabulary:
        tensors["lexicon"] = encoder.text_vocabulary.feature_hashes
    return safetensors.numpy.save(
        {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}
    )


def load_model(directory: Path) -> SavedModel:
    """Load the model in `directory`. Raise `AstvecError` if it is missing, damaged or too new."""
    if not (directory / _MANIFEST_NAME).is_file():
        if (directory / CHECKPOINT_FILE_NAME).exists():
            raise AstvecError(
                f"{directory}: training did not finish; run the same command to resume"
            )
        cause = f"it has no {_MANIFEST_NAME}" if directory.is_dir() else "no such directory"
        raise AstvecError(f"{directory} is not an astvec model: {cause}")
    try:
        manifest = _read_manifest(directory)
        return _build_model(manifest, directory / Path(manifest.weights).name)
    except AstvecError:  # a ValueError that already names its cause
        raise
    except (KeyError, TypeError, ValueError, FileNotFoundError) as error:
        cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else str(error)
        raise AstvecError(f"the model in {directory} is damaged: {cause}") from None


def _read_manifest(directory: Path) -> _Manifest:
    """Read and validate the manifest. The versions come first: a newer schema may differ."""
    content = json.loads((directory / _MANIFEST_NAME).read_bytes())
    if not isinstance(content, dict) or content.get("format") != FORMAT_NAME:
        raise AstvecError(
            f'{directory} is not an astvec model: "format" in {_MANIFEST_NAME} '
            f'is not "{FORMAT_NAME}"'
        )
    if content["format_version"] > FORMAT_VERSION or content["syntax_version"] > SYNTAX_VERSION:
        raise AstvecError(f"{directory} was written by a newer astvec; upgrade to open it")
    return msgspec.convert(content, _Manifest)


def _build_model(manifest: _Manifest, weights_path: Path) -> SavedModel:
    """Read the weights, and check them against `manifest`."""
    with (
        weights_path.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as weights_data,
    ):
        digest = xxh3_64_hexdigest(weights_data)
    if digest not in manifest.weights:
        raise ValueError(f"{manifest.weights} does not match the checksum in its name")
    tensors = safetensors.numpy.load_file(weights_path)
    architecture = Architecture(**msgspec.structs.asdict(manifest.architecture))
    vocabulary = Vocabulary(tensors.pop("vocabulary"), manifest.buckets)
    text_vocabulary = (
        Vocabulary(tensors.pop("lexicon"), manifest.word_buckets) if architecture.words else None
    )
    weights = {}
    for name, shape in get_weight_shapes(architecture, vocabulary, text_vocabulary).items():
        weight = tensors.pop(f"network/{name}")
        if weight.shape != shape:
            raise ValueError(f"{name} has shape {weight.shape}; {_MANIFEST_NAME} implies {shape}")
        # Embedding tables keep their stored dtype. Their rows are converted on lookup.
        weights[name] = weight if name.endswith("embedding") else weight.astype(np.float32)
    if len(manifest.classes) != (class_count := len(tensors.get("classes/bias", ()))):
        raise ValueError(
            f"the weights have {class_count} classes; {_MANIFEST_NAME} has {len(manifest.classes)}"
        )
    model = SavedModel(
        encoder=Encoder(architecture, vocabulary, weights, text_vocabulary),
        task=manifest.task,
        languages=manifest.languages,
        classes=manifest.classes,
        threshold=manifest.threshold,
        fitted=tensors,
        training=manifest.training,
    )
    # Fill the cached property. A copy made by `dataclasses.replace` computes its own digest.
    vars(model)["digest"] = digest
    return model
