"""Labeled programs and labeled pairs from the Python objects that `astvec.train` receives."""

from collections.abc import Iterable, Mapping, Sized
from numbers import Integral
from typing import Any

import numpy as np

from astvec.datasets.labeled import SPLIT_ALIASES, Dataset, Label, Pairs
from astvec.datasets.readers import FRACTIONAL_LABEL_ADVICE
from astvec.errors import AstvecError, check_choice
from astvec.sources.source_file import SourceEntry


def build_dataset(
    entries: list[SourceEntry], labels: Iterable[Any] | None, splits: Iterable[str] | None
) -> Dataset:
    """Return a dataset whose ids are the indices of `entries`. `labels` is None for pairs."""
    if not entries:
        raise AstvecError("sources is empty")
    names: list[Label] = [""] * len(entries) if labels is None else _convert_labels(labels)
    if len(names) != len(entries):
        raise AstvecError(f"got {len(names)} labels for {len(entries)} sources")
    return Dataset(
        [entry._replace(path="sources", id=str(index)) for index, entry in enumerate(entries)],
        names,
        _convert_splits(splits, len(entries), "sources"),
    )


def build_pairs(pairs: Iterable[Any], splits: Iterable[str] | None, source_count: int) -> Pairs:
    """Return the pairs in rows of (source index, source index, 1 or 0)."""
    rows = np.asarray(pairs if isinstance(pairs, Sized) else list(pairs), object)
    if rows.shape[1:] != (3,) or not len(rows):
        raise AstvecError(f"pairs should be rows of (index, index, 1 or 0), not shape {rows.shape}")
    for index, (left, right, label) in enumerate(rows.tolist()):
        for source in (left, right):
            if not (isinstance(source, Integral) and 0 <= int(source) < source_count):
                raise AstvecError(f"pair {index}: {source!r} is not the index of a source")
        if label not in (0, 1):
            raise AstvecError(f"pair {index}: a pair's label is 1 or 0, not {label!r}")
    return Pairs(
        [(int(left), int(right)) for left, right, _ in rows],
        rows[:, 2].astype(bool).tolist(),
        _convert_splits(splits, len(rows), "pairs"),
    )


def format_label(value: object) -> str:
    """Return the class name of one label. A whole number has the same name in every type."""
    if isinstance(value, float | np.floating) and value == value:  # NaN is a missing value
        if not float(value).is_integer():
            raise AstvecError(f"the label {value} is a fraction; {FRACTIONAL_LABEL_ADVICE}")
        return str(int(value))
    if not isinstance(value, str | Integral | np.bool_) or value == "":
        raise AstvecError(f"the label {value!r} is neither an integer nor a non-empty string")
    return str(value)


def _convert_labels(labels: Iterable[Any]) -> list[Label]:
    if isinstance(labels, str | bytes | Mapping):
        raise AstvecError(f"labels should be a list, not {type(labels).__name__}")
    cells = np.asarray(labels, object) if hasattr(labels, "shape") else None
    if cells is not None and cells.shape[1:] == (1,):
        cells = cells.ravel()
    values: list[Any] = list(labels) if cells is None else cells.tolist()
    if _is_indicator_matrix(values):
        classes = list(getattr(labels, "columns", range(len(values[0]))))
        values = [[classes[index] for index in np.flatnonzero(row)] for row in values]
    elif cells is not None and cells.ndim != 1:
        raise AstvecError(f"labels of shape {cells.shape} should hold only 0 and 1")
    names: list[Label] = []
    for index, value in enumerate(values):
        try:
            is_list = isinstance(value, list | tuple | set | frozenset | np.ndarray)
            names.append(tuple(map(format_label, value)) if is_list else format_label(value))
        except AstvecError as error:
            raise AstvecError(f"source {index}: {error}") from None
    return names


def _is_indicator_matrix(rows: list[Any]) -> bool:
    """Return whether `rows` are equally long and hold a 0 or a 1 for each of several classes."""
    return bool(rows) and all(
        isinstance(row, list | tuple | np.ndarray)
        and 1 < len(row) == len(rows[0])
        and all(cell in (0, 1) for cell in row)
        for row in rows
    )


def _convert_splits(splits: Iterable[str] | None, row_count: int, noun: str) -> list[str]:
    names = ["train"] * row_count if splits is None else list(splits)
    if len(names) != row_count:
        raise AstvecError(f"got {len(names)} splits for {row_count} {noun}")
    for name in set(names):
        check_choice("splits", name, SPLIT_ALIASES)
    return [SPLIT_ALIASES[name] for name in names]
