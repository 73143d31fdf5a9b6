"""The settings of a scan, from `astvec.toml` or `[tool.astvec]` in `pyproject.toml`.

A scanned repository is untrusted, so no setting names a file to read or write.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any
lazy import tomllib

lazy import msgspec

from astvec.errors import AstvecError, SourceError
from astvec.sources.source_file import read_bytes
lazy from astvec.sources.decoding import decode_text

SETTINGS_FILES = ("astvec.toml", "pyproject.toml")

# Type aliases are evaluated on first use, so a scan without settings does not import msgspec.
type _LineCount = Annotated[int, msgspec.Meta(ge=1)]
type _Score = Annotated[float, msgspec.Meta(ge=0, le=1)]
_SETTING_TYPES: dict[str, tuple[Any, str]] = {
    "exclude": (list[str], "a list of patterns"),
    "min-lines": (_LineCount, "a whole number of at least 1"),
    "threshold": (_Score, "a number from 0 to 1"),
    "all-files": (bool, "true or false"),
}
_DEFAULT_MIN_LINES = 5  # shorter code without a name is rarely worth extracting


@dataclass(frozen=True)
class ScanConfig:
    """The settings that a project can store."""

    directory: Path = Path()  # that the patterns of `exclude` are relative to
    exclude: Sequence[str] = ()
    min_lines: int | None = None
    threshold: float | None = None
    all_files: bool = False

    @property
    def min_clone_lines(self) -> int:
        """The minimum length of a clone that is not a named function."""
        return self.min_lines or _DEFAULT_MIN_LINES

    @property
    def min_function_lines(self) -> int:
        """The minimum length of a named function. By default the pair classifier decides."""
        return self.min_lines or 1


def resolve_config(paths: Sequence[str], overrides: dict[str, Any]) -> ScanConfig:
    """Return the settings of the project at `paths`, with the `overrides` that are not None."""
    validated = {
        name: validate_setting(name.replace("_", "-"), value)
        for name, value in overrides.items()
        if value is not None
    }
    return replace(find_config(paths), **validated)


def find_config(paths: Sequence[str]) -> ScanConfig:
    """Return the first settings at or above the common directory of `paths`, in its repository."""
    try:
        start = Path(os.path.commonpath([os.path.realpath(path) for path in paths]))
    except ValueError:  # the paths are on different drives
        return ScanConfig()
    for directory in (start, *start.parents):
        if (settings := _read_toml(directory / "astvec.toml")) is not None:
            return _parse_settings(settings, directory / "astvec.toml")
        tools = (_read_toml(directory / "pyproject.toml", "astvec") or {}).get("tool")
        if isinstance(tools, dict) and "astvec" in tools:
            return _parse_settings(tools["astvec"], directory / "pyproject.toml")
        if os.path.exists(directory / ".git"):
            break
    return ScanConfig()


def validate_setting(name: str, value: Any, error_prefix: str = "") -> Any:
    """Return `value` as the type of the setting `name`, or raise `AstvecError`."""
    if name == "exclude" and value in ((), []):
        return []
    value_type, description = _SETTING_TYPES[name]
    try:
        is_single_pattern = name == "exclude" and isinstance(value, str)
        return msgspec.convert([value] if is_single_pattern else value, value_type)
    except msgspec.ValidationError:
        raise AstvecError(f"{error_prefix}{name} should be {description}, not {value!r}") from None


def _read_toml(path: Path, required_text: str = "") -> dict[str, Any] | None:
    """Return the parsed file, or None if it is missing or does not contain `required_text`."""
    if not os.path.isfile(path) or path.is_symlink():
        return None
    try:
        text = decode_text(read_bytes(str(path)))
        return tomllib.loads(text) if required_text in text else None
    except (tomllib.TOMLDecodeError, SourceError, RecursionError) as error:
        raise AstvecError(f"{path}: {error}") from None


def _parse_settings(settings: Any, path: Path) -> ScanConfig:
    if not isinstance(settings, dict):
        raise AstvecError(f"{path}: tool.astvec should be a table, not {settings!r}")
    values = {}
    for key, value in settings.items():
        name = key.replace("_", "-")
        if name not in _SETTING_TYPES:
            raise AstvecError(
                f"{path}: unknown setting {key!r}; choose from {', '.join(_SETTING_TYPES)}"
            )
        values[name.replace("-", "_")] = validate_setting(name, value, f"{path}: ")
    return ScanConfig(path.parent, **values)
