"""Labeled programs and labeled pairs, in every layout that DATA and `--pairs` accept."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import filterfalse
from pathlib import Path

from astvec.datasets.columns import ColumnSelection
from astvec.datasets.inputs import TableOptions, create_row_entry
from astvec.datasets.readers import Row, normalize_integer, read_rows
from astvec.datasets.shards import Shard, get_table_suffix, is_table, list_shards
from astvec.errors import AstvecError
from astvec.sources.discovery import find_sources, to_display_path
from astvec.sources.file_types import is_source_name
from astvec.sources.skipping import SkipLogger, get_unsupported_language
from astvec.sources.source_file import SourceEntry
from astvec.utils.messages import format_count, logger
from astvec.utils.paths import to_relative_path

type Label = str | tuple[str, ...]  # a class, or the classes of a multi-label example

SPLIT_ALIASES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("valid", "val", "dev", "validation"), "valid"),
    **dict.fromkeys(("test", "testing"), "test"),
}
# What follows the split in `train.csv`, `train-00000-of-00002.parquet` or `train_0.jsonl`.
_SHARD_NAME_TAIL = re.compile(r"(?:[-_]\d|\.).*")
_UNKNOWN_LANGUAGE = "?"
# As R, NumPy, databases and spreadsheets write one.
_MISSING_VALUE_MARKER = re.compile(r"(?i:#?n/?a|nan|null|<na>)|\\N|#[A-Z/0]+[!?]")
_PAIR_LABELS = {
    **dict.fromkeys(("1", "true", "yes"), True),
    **dict.fromkeys(("0", "-1", "false", "no"), False),
}


@dataclass(frozen=True)
class Dataset:
    """Programs with their labels and splits."""

    entries: list[SourceEntry] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    splits: list[str] = field(default_factory=list)  # all '' where the data has no split


@dataclass(frozen=True)
class Pairs:
    """Pairs of programs with their labels and splits."""

    rows: list[tuple[int, int]] = field(default_factory=list)  # into a data set's entries
    labels: list[bool] = field(default_factory=list)
    splits: list[str] = field(default_factory=list)


def read_dataset(path: Path, options: TableOptions, is_labeled: bool = True) -> Dataset:
    """Read a table, a directory of shards, or one directory per class."""
    if not path.exists():
        raise AstvecError(f"{path}: no such file or directory")
    if path.is_file() and not is_table(path):
        raise AstvecError(f"{path}: expected a directory, or a Parquet, JSON Lines or CSV table")
    shards = _list_dataset_shards(path)
    if options.label_column and not shards:
        raise AstvecError(f"{path} is not a table, so it has no column {options.label_column!r}")
    data = (
        _read_tables(shards, path.is_dir(), options, is_labeled)
        if shards
        else _read_class_directories(path, options.language, is_labeled)
    )
    if not data.entries:
        raise AstvecError(f"{path} holds no programs")
    return data


def read_pairs(path: Path, data: Dataset) -> Pairs:
    """Read a table of pairs, or a directory of one per split.

    A file's id is its path under DATA.
    """
    exact_rows = {entry.id or "": index for index, entry in enumerate(data.entries)}
    # pandas writes the id 12 as `12.0` if its column had a missing value, in either table.
    rows = {normalize_integer(key): index for key, index in exact_rows.items()} | exact_rows

    def find_row(program_id: str, position: str) -> int:
        if (key := program_id if program_id in rows else normalize_integer(program_id)) not in rows:
            raise AstvecError(f"{position}: no program has the id {program_id!r}")
        return rows[key]

    pairs = Pairs()
    shards = _list_split_files(path, (".txt",)) or _select_split_shards(list_shards(path))
    selection = ColumnSelection(("id1", "id2", "label"), ("split",), known_labels=("0", "1"))
    for _, position, row, split in _iterate_rows(shards, path.is_dir(), selection):
        pairs.rows.append((find_row(row["id1"], position), find_row(row["id2"], position)))
        if row["label"].lower() not in _PAIR_LABELS:
            raise AstvecError(f"{position}: a pair's label is 1 or 0, not {row['label']!r}")
        pairs.labels.append(_PAIR_LABELS[row["label"].lower()])
        pairs.splits.append(split)
    if not pairs.rows:
        raise AstvecError(f"{path} holds no pairs")
    return pairs


def _list_dataset_shards(path: Path) -> list[Shard]:
    """Return the table files of a data set, or none if it consists of source files."""
    split_files = _list_split_files(path, ())
    if not split_files and (path / "data.jsonl").is_file():  # CodeXGLUE's, beside its pairs
        return [Shard(path / "data.jsonl")]
    return _select_split_shards(list_shards(path)) if is_table(path) else split_files


def _list_split_files(path: Path, other_suffixes: tuple[str, ...]) -> list[Shard]:
    """Return the files directly in the directory `path` that are named after a split."""
    return [
        Shard(child)
        for child in (sorted(path.iterdir()) if path.is_dir() else ())
        if _get_named_split(Shard(child))
        and child.is_file()
        and (get_table_suffix(child) or child.suffix in other_suffixes)
    ]


def _select_split_shards(shards: list[Shard]) -> list[Shard]:
    """Return the shards that are named after a split and log the others, or all if none is."""
    if not any(map(_get_named_split, shards)):
        return shards
    for shard in filterfalse(_get_named_split, shards):
        logger.warning("skipped %s: its name is not that of a split", shard.path)
    return list(filter(_get_named_split, shards))


def _get_named_split(shard: Shard) -> str:
    """Return the split after which `shard` or one of its directories is named, or ""."""
    names = (_SHARD_NAME_TAIL.sub("", name) for name in (shard.path.name, *shard.directories[::-1]))
    return next(filter(None, (SPLIT_ALIASES.get(name.lower()) for name in names)), "")


def _iterate_rows(
    shards: list[Shard], use_names: bool, selection: ColumnSelection
) -> Iterator[tuple[str, str, Row, str]]:
    """Yield each row's table, position, cells and split. A row without an id gets its index.

    With `use_names`, the name of a shard gives its rows their split.
    """
    display_paths = {shard: to_display_path(str(shard.path)) for shard in shards}
    named_splits = {shard: _get_named_split(shard) if use_names else "" for shard in shards}
    first_split = None
    for row_index, (shard, position, row) in enumerate(read_rows(shards, selection)):
        if not any(map(str.strip, row.values())):
            logger.warning("skipped %s: it is empty", position)
            continue
        split = named_splits[shard] or row.get("split", "")
        first_split = split if first_split is None else first_split
        if (split or first_split) and not (first_split and split.lower() in SPLIT_ALIASES):
            raise AstvecError(
                f"{position}: the split is {split!r}; give every row train, valid or test, or none"
            )
        yield (
            display_paths[shard],
            position,
            {"id": str(row_index)} | row,
            SPLIT_ALIASES.get(split.lower(), ""),
        )


def _read_tables(
    shards: list[Shard], use_names: bool, options: TableOptions, is_labeled: bool
) -> Dataset:
    data, id_positions = Dataset(), dict[object, str]()
    required, optional = (("label",), ("id", "split")) if is_labeled else (("id",), ())
    selection = ColumnSelection(
        ("code", *required),
        ("language", *optional),
        options.code_column,
        options.known_labels,
        options.label_column,
    )
    unlabeled_count, label_positions = 0, dict[str, str]()
    with SkipLogger() as skips:
        for table, position, row, split in _iterate_rows(shards, use_names, selection):
            entry = create_row_entry(table, position, row, "", options.language)
            key = (table if is_labeled else "", entry.id)
            if id_positions.setdefault(key, position) != position:
                raise AstvecError(
                    f"{position}: the id {entry.id!r} is also that of {id_positions[key]}"
                )
            if is_labeled and get_unsupported_language(entry.skip_reason):  # must not make a class
                skips.record(entry.display_name, entry.skip_reason)
            elif not is_labeled or row["label"]:
                data.entries.append(entry)
                data.labels.append(_parse_label(row.get("label", ""), position))
                data.splits.append(split)
                label_positions.setdefault(row.get("label", ""), position)
            elif split == "test":  # benchmarks withhold these labels
                unlabeled_count += 1
            else:
                raise AstvecError(f"{position}: the label is empty")
    _check_missing_value_markers(label_positions)
    if unlabeled_count:
        logger.warning("skipped %s without a label", format_count(unlabeled_count, "test row"))
    return data


def _check_missing_value_markers(label_positions: dict[str, str]) -> None:
    """Raise `AstvecError` for a label such as `NA` among integers. Among names it is a class."""
    markers = list(filter(_MISSING_VALUE_MARKER.fullmatch, label_positions))
    other_labels = label_positions.keys() - markers
    if markers and other_labels and all(label.lstrip("-").isdigit() for label in other_labels):
        raise AstvecError(
            f"{label_positions[markers[0]]}: the label {markers[0]!r} among integers marks a"
            " missing value; remove the row, or give its class another name"
        )


def _parse_label(text: str, position: str) -> Label:
    """Return the items of a list in JSON or Python syntax, and any other `text` as it is."""
    items = None
    if text.startswith("["):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            items = ast.literal_eval(text)
    if not isinstance(items, list):
        return text
    if not all(isinstance(item, str | int) and item != "" for item in items):
        raise AstvecError(f"{position}: the labels {text} should be non-empty strings or integers")
    return tuple(map(str, items))


def _read_class_directories(root: Path, language: str | None, is_labeled: bool) -> Dataset:
    top_directories = [
        child for child in root.iterdir() if child.is_dir() and not _is_hidden(child.name)
    ]
    has_splits = bool(top_directories) and all(
        directory.name.lower() in SPLIT_ALIASES for directory in top_directories
    )
    has_splits = has_splits and any(child.is_dir() for child in top_directories[0].iterdir())
    data, plain_text_paths = Dataset(), []
    # With a placeholder language, plain text files are listed too, for the error below.
    for entry in find_sources(
        [str(root)], language or _UNKNOWN_LANGUAGE, use_git=False, linked_files=True
    ):
        *directories, name = Path(to_relative_path(entry.path, root)).parts
        if any(map(_is_hidden, [*directories, name])) or (
            is_labeled and len(directories) <= has_splits
        ):
            continue
        if get_unsupported_language(
            entry.skip_reason
        ):  # must not make a class, or affect the split
            logger.warning("skipped %s: %s", entry.path, entry.skip_reason)
            continue
        if entry.language == _UNKNOWN_LANGUAGE and not is_source_name(name):
            plain_text_paths.append(entry.path)
            continue
        data.entries.append(entry._replace(id="/".join([*directories, name])))
        data.labels.append(directories[has_splits] if is_labeled else "")
        data.splits.append(
            SPLIT_ALIASES[directories[0].lower()] if has_splits and is_labeled else ""
        )
    if len(plain_text_paths) > len(data.entries):
        raise AstvecError(
            f"{plain_text_paths[0]}: its suffix names no language; give one with --language"
        )
    if not data.entries:
        raise AstvecError(f"{root}: expected a directory for each class, with source files in it")
    return data


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "__pycache__")
