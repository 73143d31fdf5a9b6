"""A transformer and a classifier for scikit-learn. `X` is a sequence or a column of sources."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from astvec.datasets.in_memory import format_label
from astvec.errors import AstvecError
from astvec.model import load
from astvec.network.config import ARCHITECTURES
from astvec.training.api import train
from astvec.utils.arrays import Floats


def _to_list(values: Any, name: str) -> list[Any]:
    """Return the cells of a sequence or a one-column table, whose iteration yields its header."""
    if isinstance(values, str | bytes):
        raise AstvecError(f"{name} should be a sequence; put a single value in brackets")
    cells = np.asarray(values if hasattr(values, "__len__") else list(values), object)
    if cells.ndim != 1 and cells.shape[1:] != (1,):
        raise AstvecError(f"{name} should be one column, but its shape is {cells.shape}")
    return cells.ravel().tolist()


class _SourceEstimator(BaseEstimator):  # type: ignore[misc]
    """An estimator whose input is a sequence of source texts."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        return tags


class CodeEncoder(TransformerMixin, _SourceEstimator):  # type: ignore[misc]
    """A transformer from source texts to vectors. It needs no PyTorch.

    Args:
        language: The language of all sources.
        model: A model's directory. By default, the bundled model.
    """

    def __init__(self, language: str | None = None, model: str | None = None) -> None:
        self.language = language
        self.model = model

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []  # texts go in, and float32 comes out
        return tags

    def fit(self, X: Iterable[str], y: Any = None) -> Self:
        """Load the model, and return `self`. The arguments are ignored."""
        self.model_ = load(self.model)
        return self

    def transform(self, X: Iterable[str]) -> Floats:
        """Return the [sources, width] vectors of `X`, or raise `AstvecError` for a bad source."""
        check_is_fitted(self)
        return self.model_.encode(_to_list(X, "X"), self.language)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """Return a name for each dimension of a vector."""
        return np.array([f"astvec{index}" for index in range(self.model_.width)], object)


class CodeClassifier(ClassifierMixin, _SourceEstimator):  # type: ignore[misc]
    """A classifier that trains with `astvec.train`. It needs PyTorch.

    Args:
        language: The language of all sources.
        start: "bundled", a model's directory, or an architecture to train from scratch.
        epochs: The number of epochs. By default, it depends on the amount of data.
        learning_rate: The peak learning rate. By default, it depends on the amount of data.
        seed: The seed of the split and of the training.
        class_weight: "balanced", or a weight by label.

    Attributes:
        model_: The fitted `astvec.Model`.
        classes_: The sorted labels, or the column indices of a multi-label `y`.
    """

    def __init__(
        self,
        language: str | None = None,
        start: str = "bundled",
        epochs: int | None = None,
        learning_rate: float | None = None,
        seed: int = 0,
        class_weight: Literal["balanced"] | Mapping[Any, float] | None = None,
    ) -> None:
        self.language = language
        self.start = start
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.seed = seed
        self.class_weight = class_weight

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def fit(self, X: Iterable[str], y: Any) -> Self:
        """Train on the sources `X`, of which a fifth validates, and return `self`.

        `y` is a label per source, or a [sources, classes] matrix of 0 and 1.
        """
        labels = np.asarray(y if hasattr(y, "__len__") else list(y), object)
        is_multilabel = labels.ndim == 2 and labels.shape[1] > 1
        if not is_multilabel and any(isinstance(cell, list | tuple | set) for cell in labels.flat):
            raise AstvecError("y holds lists of labels; convert it with MultiLabelBinarizer")
        is_architecture = self.start in ARCHITECTURES
        self.model_ = train(
            _to_list(X, "X"),
            labels if is_multilabel else _to_list(labels, "y"),
            self.language,
            arch=self.start if is_architecture else None,
            base_model=None if is_architecture else self.start,
            class_weight=self.class_weight,
            epochs=self.epochs,
            learning_rate=self.learning_rate,
            seed=self.seed,
        )
        self.classes_ = np.arange(labels.shape[1]) if is_multilabel else np.unique(labels.tolist())
        return self

    def predict_proba(self, X: Iterable[str]) -> Floats:
        """Return [sources, classes] probabilities, with columns in the order of `classes_`."""
        check_is_fitted(self)
        probabilities = self.model_.probabilities(_to_list(X, "X"), self.language)
        # A column of a multi-label `y` that holds only zeros is not a class of the model.
        columns = dict(zip(self.model_.classes, probabilities.T, strict=True))
        zeros = np.zeros(len(probabilities), np.float32)
        return np.column_stack([columns.get(format_label(label), zeros) for label in self.classes_])

    def predict(self, X: Iterable[str]) -> Any:
        """Return each source's most probable label, or a matrix like a multi-label `y`."""
        probabilities = self.predict_proba(X)
        if self.model_.is_multilabel:
            return (probabilities > 0.5).astype(int)
        return self.classes_[probabilities.argmax(axis=1)]

    def save(self, directory: str | PathLike[str]) -> None:
        """Write the fitted model to `directory`, for `astvec.load` and `--model`."""
        check_is_fitted(self)
        self.model_.save(directory)
