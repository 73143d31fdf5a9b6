"""Table files, and directories of them as Hugging Face and Spark write them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from astvec.errors import AstvecError
from astvec.sources.file_types import is_source_name
from astvec.utils.files import parse_path
from astvec.utils.messages import logger

# The module of `compression` that opens a file with each suffix.
COMPRESSION_MODULES = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zst": "zstd", ".zstd": "zstd"}
ARROW_SUFFIXES = (".parquet", ".arrow")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
# Settings and statistics are stored in these formats too.
AMBIGUOUS_SUFFIXES = (".json", ".csv", ".tsv")

_METADATA_NAMES = ("dataset_info.json", "dataset_infos.json", "dataset_dict.json", "state.json")
_DOCUMENTATION_STEMS = ("readme", "license", "licence", "citation")
_NULL_PARTITION_VALUE = "__HIVE_DEFAULT_PARTITION__"


class Shard(NamedTuple):
    """A file that holds some or all of a table's rows."""

    path: Path
    directories: tuple[str, ...] = ()  # between the table's directory and the file

    @property
    def partition(self) -> dict[str, str]:
        """The columns that directory names such as `lang=python` give to all rows."""
        return {
            unquote(key): "" if value == _NULL_PARTITION_VALUE else unquote(value)
            for key, separator, value in (name.partition("=") for name in self.directories)
            if separator
        }

    @property
    def is_hidden(self) -> bool:
        """Whether Spark would ignore the file, as a marker or as temporary output."""
        return any(
            name.startswith(".") or (name.startswith("_") and "=" not in name)
            for name in (*self.directories, self.path.name)
        )


def get_table_suffix(path: Path) -> str:
    """Return the suffix of the table format of `path`, compressed or not; "" if it has none."""
    suffix = path.suffix.lower()
    if suffix in ARROW_SUFFIXES:
        return suffix
    if suffix in COMPRESSION_MODULES:
        suffix = Path(path.stem).suffix.lower()
    return suffix if suffix in JSON_SUFFIXES + AMBIGUOUS_SUFFIXES else ""


def is_table(path: Path) -> bool:
    """Return whether `path` is a table file, or a directory of shards and not of source files."""
    if not path.is_dir():
        return bool(get_table_suffix(path))
    shard_count = other_count = 0
    # A Hugging Face repository has a script of its own name beside the directory `data`.
    loading_script = (path / "data").is_dir() and Shard(path / f"{path.resolve().name}.py")
    with suppress(OSError):  # reported by whichever reads the directory
        for shard in _walk_files(Shard(path), set(), with_dotfiles=False):
            if is_source_name(shard.path.name) and shard != loading_script:
                return False
            if get_table_suffix(shard.path):
                shard_count += not shard.is_hidden
            elif not shard.is_hidden:
                other_count += 1  # such as `1.txt`, which is source code with `--language`
    return shard_count >= max(other_count, 1)


def list_shards(path: Path) -> list[Shard]:
    """Return the files of the table at `path` in order of name, and log those that are left out."""
    if not path.exists():
        raise AstvecError(f"{path}: no such file or directory")
    if not path.is_dir():
        return [Shard(path)]
    shards, skip_reasons = [], {}
    for shard in _walk_files(Shard(path), set(), with_dotfiles=True):
        if not get_table_suffix(shard.path):
            if not shard.is_hidden:
                skip_reasons[shard.path] = "not a Parquet, Arrow, JSON Lines or CSV file"
        elif shard.is_hidden:
            skip_reasons[shard.path] = "a name that starts with '_' or '.' marks temporary output"
        else:
            shards.append(shard)
    if not shards:
        raise AstvecError(f"{path} holds no table; for source files, use `astvec clones`")
    for skipped_path, reason in skip_reasons.items():
        logger.warning("skipped %s: %s", skipped_path, reason)
    return shards


def check_outside_shards(output: Path, inputs: Iterable[str | Path]) -> None:
    """Raise `AstvecError` if `output` is in one of `inputs` that is a directory of shards."""
    for path in map(parse_path, inputs):
        if path.is_dir() and output.resolve().is_relative_to(path.resolve()) and is_table(path):
            raise AstvecError(
                f"{output} lies among the shards, and the next run would read it as one"
            )


def _walk_files(directory: Shard, visited: set[Path], with_dotfiles: bool) -> Iterator[Shard]:
    """Yield the files under `directory`, except metadata. Links are followed, each target once."""
    if (real_path := directory.path.resolve()) in visited:
        return
    visited.add(real_path)
    # Sorted as text, since `Path` ignores case on Windows only, and the order numbers the rows.
    for name in sorted(path.name for path in directory.path.iterdir()):
        child = Shard(directory.path / name, directory.directories)
        if name == ".git" or (name.startswith(".") and not with_dotfiles):
            continue
        if child.path.is_dir():
            subdirectory = Shard(child.path, (*child.directories, name))
            yield from _walk_files(subdirectory, visited, with_dotfiles)
        elif name not in _METADATA_NAMES and child.path.stem.lower() not in _DOCUMENTATION_STEMS:
            yield child
