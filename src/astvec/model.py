"""The public `Model` class, and `load`."""

from collections.abc import Iterable
from functools import cache, partial
from itertools import chain, compress
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from astvec.errors import AstvecError, SourceError, check_choice, check_number
from astvec.features.forest import Forest
from astvec.inference.classification import (
    compute_label_logits,
    compute_probabilities,
    has_sparse_classifier,
    is_multilabel,
    predict_labels,
)
from astvec.inference.encoding import (
    EncodedPrograms,
    EncodingRequest,
    concatenate_encoded,
    encode_entries,
    encode_shard,
)
from astvec.inference.similarity import compute_score_matrix, has_similarity_head
from astvec.languages.registry import get_language
from astvec.network.encoder import move_to_gpu
from astvec.network.heads import export_linear_head
from astvec.network.hub import locate_model
from astvec.network.serialization import SavedModel, load_model, save_model
from astvec.parallel.pool import map_shards
from astvec.sources.source_file import (
    SourceEntry,
    extract_entry_programs,
    read_source,
    split_into_shards,
)
from astvec.sources.strings import Languages, check_string, create_entries, to_string_list
from astvec.utils.arrays import Floats
lazy from astvec.inference.explanation import Explanation, explain_source
lazy from astvec.inference.statements import (
    StatementVectors,
    build_statement_encoder,
    encode_shard_statements,
)
lazy from astvec.model_card import write_model_card
lazy from astvec.network.module import TorchEncoder

BUNDLED_MODEL_DIRECTORY = Path(__file__).with_name("bundled")


class Model:
    """A trained network, as `astvec.load` and `astvec.train` return it.

    A `language` argument is one name, or one name per source. It may be omitted if the model was
    trained on a single language. Large inputs are spread over `jobs` processes.
    """

    def __init__(self, saved: SavedModel, device: str = "cpu", jobs: int | None = None) -> None:
        if device not in ("cpu", "cuda"):
            raise AstvecError(f"device should be 'cpu' or 'cuda', not {device!r}")
        if device == "cuda":
            move_to_gpu(saved.encoder)  # fails early if there is no GPU
        self.saved, self.device, self.jobs = saved, device, jobs

    def __repr__(self) -> str:
        return f"<astvec {self.saved.task} model, width {self.width}>"

    @property
    def width(self) -> int:
        """The dimension of a vector."""
        return self.saved.encoder.architecture.vector_dim

    @property
    def classes(self) -> list[str]:
        """A classifier's labels, in the order of the columns of `probabilities`."""
        return self.saved.classes

    @property
    def threshold(self) -> float | None:
        """The score of `compare` from which a pair is a clone; None for a classifier."""
        return self.saved.threshold

    @property
    def is_multilabel(self) -> bool:
        """Whether this is a classifier that gives a source any number of labels."""
        return is_multilabel(self.saved.fitted)

    @property
    def digest(self) -> str:
        """The hash of the weights, which survives `save` and `load`. Use it as a cache key."""
        return self.saved.digest

    @property
    def default_language(self) -> str | None:
        """The language that the model was trained on, if there was only one."""
        return self.saved.languages[0] if len(self.saved.languages) == 1 else None

    def encode(
        self,
        sources: Iterable[str],
        language: Languages = None,
        errors: Literal["raise", "nan"] = "raise",
    ) -> Floats:
        """Compute a vector for each source.

        Args:
            sources: Whole files, or bare functions or methods.
            language: The language of all sources, or of each.
            errors: "nan" gives a row of NaN to a source that is empty, is not a string, exceeds a
                limit, or has an unknown language in a list of languages.

        Returns:
            A float32 array of shape [sources, width]. A similarity model's rows have length 1.

        Raises:
            AstvecError: For such a source, if `errors` is "raise". The message gives its index.
        """
        check_choice("errors", errors, ("raise", "nan"))
        if errors == "raise":
            return self._encode_sources(sources, language).vectors
        encoded = self._encode_entries(self._create_entries(sources, language, skip_invalid=True))
        vectors = np.full((len(encoded.entries), self.width), np.nan, np.float32)
        vectors[[location.source_index for location in encoded.locations]] = encoded.vectors
        return vectors

    def encode_statements(
        self, sources: Iterable[str], language: Languages = None
    ) -> list[StatementVectors]:
        """Compute a vector for each statement, from its own subtree alone.

        Args:
            sources: Whole files, or bare functions or methods.
            language: The language of all sources, or of each.

        Returns:
            For each source, its `vectors` [statements, d] and `lines` [statements, 2], where d is
            the dimension of a node state.

        Raises:
            AstvecError: If a source cannot be encoded, or the network does not split statements.
        """
        encoder = build_statement_encoder(self.saved.encoder)
        task = partial(encode_shard_statements, encoder=encoder, device=self.device)
        shards = split_into_shards(self._create_entries(sources, language))
        jobs = self.jobs if self.device == "cpu" else 1
        results = chain.from_iterable(part for _, part in map_shards(task, shards, jobs))
        statements = []
        for index, result in enumerate(results):
            if isinstance(result, str):
                raise SourceError(f"source {index}: {result}")
            statements.append(result)
        return statements

    def encode_text(self, texts: Iterable[str]) -> Floats:
        """Compute a vector for each description, to compare with those of `encode` by cosine.

        Args:
            texts: Descriptions in English.

        Returns:
            A float32 array of shape [texts, width], whose rows have length 1.

        Raises:
            AstvecError: If a text has no words, or the model has no text encoder.
        """
        texts = to_string_list(texts, "text")
        for index, text in enumerate(texts):
            check_string(text, "text", index)
        subtokens = self.saved.encoder.count_text_subtokens(texts)
        if not subtokens.lengths.all():
            raise AstvecError(f"text {subtokens.lengths.argmin()} has no words in it")
        return self.saved.encoder.encode_subtokens(subtokens)

    def compare(
        self,
        sources: Iterable[str],
        others: Iterable[str] | None = None,
        language: Languages = None,
        other_language: Languages = None,
    ) -> Floats:
        """Score the similarity of every source to every other source.

        Args:
            sources: The programs of the rows.
            others: The programs of the columns. By default, `sources`.
            language: The language of all `sources`, or of each.
            other_language: The same for `others`. By default, `language`.

        Returns:
            An array of shape [sources, others] with scores from 0 to 1. See `threshold`.

        Raises:
            AstvecError: If a source is empty or exceeds a limit. The message gives its index.
        """
        with_sparse_features = has_similarity_head(self.saved.fitted)
        rows = columns = self._encode_sources(sources, language, with_sparse_features)
        if others is not None:
            other_language = language if other_language is None else other_language
            columns = self._encode_sources(
                others, other_language, with_sparse_features, "other source"
            )
        return compute_score_matrix(
            self.saved.fitted, rows.representations, columns.representations
        )

    def probabilities(self, sources: Iterable[str], language: Languages = None) -> Floats:
        """Predict the probability of each class.

        Args:
            sources: The programs to classify.
            language: The language of all sources, or of each.

        Returns:
            An array of shape [sources, classes], with columns in the order of `classes`.
            A row sums to 1, unless the model `is_multilabel`.

        Raises:
            AstvecError: If the model is not a classifier, or a source cannot be encoded.
        """
        return compute_probabilities(self.saved.fitted, self._compute_logits(sources, language))

    def classify(
        self, sources: Iterable[str], language: Languages = None
    ) -> list[str] | list[list[str]]:
        """Return the most probable label of each source. See `probabilities` for the arguments.

        A multi-label classifier returns the list of labels whose probability exceeds 0.5.
        """
        logits = self._compute_logits(sources, language)
        predictions = predict_labels(logits, multilabel=self.is_multilabel).tolist()
        if self.is_multilabel:
            return [list(compress(self.classes, row)) for row in predictions]
        return [self.classes[best] for best in predictions]

    def explain(
        self, source: str, language: str | None = None, label: str | None = None
    ) -> Explanation:
        """Measure how much each statement contributes to a classifier's prediction.

        Args:
            source: One program.
            language: Its language.
            label: The class to explain. By default, the most probable one.

        Returns:
            The `label`, its `probability`, each statement's `lines` [statements, 2], and the
            `contributions` [statements]: by how much the label's log-odds fall without each.

        Raises:
            AstvecError: If the model is not a classifier, or `source` cannot be encoded.
        """
        self.require_classifier()
        if label is not None:
            check_choice("label", str(label), self.classes)
        class_index = None if label is None else self.classes.index(str(label))
        (entry,) = self._create_entries([source], language)
        return explain_source(self.saved, read_source(entry), class_index, self.device)

    def save(self, directory: str | PathLike[str]) -> None:
        """Write the model and its model card, for `astvec.load` and `--model`.

        Args:
            directory: A new or empty directory, or that of a model to replace.

        Raises:
            AstvecError: If `directory` holds other files and no model.
        """
        is_half = self.saved.encoder.weights["embedding"].dtype == np.float16  # as it was loaded
        save_model(self.saved, Path(directory), half=is_half)
        write_model_card(self.saved, Path(directory))

    def parse(self, sources: Iterable[str], language: Languages = None) -> Forest:
        """Build the input of the module that `to_torch` returns.

        Args:
            sources: The programs to parse.
            language: The language of all sources, or of each.

        Returns:
            A forest of all programs. `forest.select(indices)` takes a batch of it.

        Raises:
            AstvecError: If a source is empty or exceeds a limit. The message gives its index.
        """
        entries = self._create_entries(sources, language)
        programs = extract_entry_programs(entries, self.saved.encoder.preprocessing, "file")
        _raise_first_error(programs.skip_reasons, "source")
        return programs.forest

    def to_torch(self) -> TorchEncoder:
        """Return a trainable copy of the network, a `torch.nn.Module` from forests to vectors.

        Raises:
            AstvecError: If PyTorch is not installed.
        """
        return self.saved.encoder.to_torch()

    @classmethod
    def from_torch(
        cls,
        module: TorchEncoder,
        language: str | None = None,
        *,
        head: Any = None,
        classes: Iterable[str] = (),
        threshold: float = 0.5,
    ) -> Self:
        """Return a model with a copy of the weights of a module that you have trained.

        Args:
            module: A module from `to_torch`.
            language: The model's default language.
            head: A `torch.nn.Linear` from the module's output to class logits, which makes the
                model a classifier. Without it, the model compares by cosine.
            classes: The label of each output of `head`.
            threshold: The cosine from which a pair is a clone. The default is halfway between the
                usual training targets, 0 and 1.

        Raises:
            AstvecError: If `module` is not from `to_torch`, or `head` does not fit it or `classes`.
        """
        if not isinstance(module, TorchEncoder):
            raise AstvecError(f"module should come from to_torch(), not be {type(module).__name__}")
        encoder, classes = module.to_encoder(), list(map(str, classes))
        languages = [] if language is None else [get_language(language).name]
        if head is None and not classes:
            check_number("threshold", threshold, float, 0, 1)
            return cls(SavedModel(encoder, "similarity", languages, threshold=float(threshold)))
        fitted = export_linear_head(head, encoder.architecture.vector_dim, len(classes))
        return cls(SavedModel(encoder, "classifier", languages, classes, fitted=fitted))

    def require_classifier(self) -> None:
        """Raise `AstvecError` unless the model is a classifier."""
        if not self.classes:
            raise AstvecError("this model has no classes; make one with `astvec train classifier`")

    def _compute_logits(self, sources: Iterable[str], language: Languages) -> Floats:
        self.require_classifier()
        fitted = self.saved.fitted
        encoded = self._encode_sources(sources, language, has_sparse_classifier(fitted))
        return compute_label_logits(fitted, encoded.vectors, encoded.sparse_features)

    def _create_entries(
        self,
        sources: Iterable[str],
        language: Languages,
        noun: str = "source",
        skip_invalid: bool = False,
    ) -> list[SourceEntry]:
        """Call `create_entries`, with the default language unless there are no sources."""
        sources = to_string_list(sources, noun)
        language = self.default_language if language is None else language
        return create_entries(sources, language, noun, skip_invalid) if sources else []

    def _encode_entries(
        self, entries: list[SourceEntry], with_sparse_features: bool = False
    ) -> EncodedPrograms:
        request = EncodingRequest("file", with_sparse_features)
        shards = list(encode_entries(self.saved, entries, request, self.jobs, self.device))
        return concatenate_encoded(shards) if shards else encode_shard([], self.saved, request)

    def _encode_sources(
        self,
        sources: Iterable[str],
        language: Languages,
        with_sparse_features: bool = False,
        noun: str = "source",
    ) -> EncodedPrograms:
        """Encode each source as one program. Error messages call a source `noun`."""
        entries = self._create_entries(sources, language, noun)
        encoded = self._encode_entries(entries, with_sparse_features)
        _raise_first_error(encoded.skip_reasons, noun)
        return encoded


def load(
    folder: str | PathLike[str] | None = None,
    *,
    revision: str | None = None,
    device: str = "cpu",
    jobs: int | None = None,
) -> Model:
    """Load a model.

    Args:
        folder: A directory that a model was saved in. By default, the bundled model. A string such
            as "owner/name" names a Hugging Face repository, unless `owner` is a local directory.
        revision: The branch, tag or commit of that repository. By default, its main branch.
        device: "cpu", or "cuda" to run the network on a GPU with PyTorch.
        jobs: The number of processes for large inputs. By default, one per core.

    Returns:
        The model.

    Raises:
        AstvecError: If the model is missing, corrupt or too new, or `device` is not available.
    """
    directory = locate_model(folder, revision)
    return Model(load_model(directory) if directory else _load_bundled_model(), device, jobs)


def _raise_first_error(skip_reasons: dict[int, str], noun: str) -> None:
    for index, reason in skip_reasons.items():
        raise SourceError(f"{noun} {index}: {reason}")


@cache
def _load_bundled_model() -> SavedModel:
    return load_model(BUNDLED_MODEL_DIRECTORY)
