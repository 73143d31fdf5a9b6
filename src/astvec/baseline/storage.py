"""The baseline file, in which a project records the clones that it has accepted."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from astvec.baseline.entries import BaselineEntry
from astvec.errors import AstvecError
from astvec.languages.registry import LANGUAGES
from astvec.provenance.function_tokens import FunctionTokens
from astvec.utils.files import write_atomically

FORMAT_NAME = "astvec-baseline"
FORMAT_VERSION = 2
# The languages of a baseline that does not list its own.
_ORIGINAL_LANGUAGES = "c cpp csharp go java javascript kotlin php python ruby rust typescript"


class EntryGroup(msgspec.Struct, rename={"is_block": "block"}):
    """An accepted pair of submissions or, in format 1, any accepted clone group."""

    is_block: bool
    members: list[BaselineEntry]


@dataclass(frozen=True)
class Baseline:
    """The accepted code. It has no line numbers, so that the code may move."""

    directory: Path  # that its paths are relative to
    functions: list[FunctionTokens] = field(default_factory=list)  # empty in format 1
    groups: list[EntryGroup] = field(default_factory=list)
    version: int = FORMAT_VERSION
    languages: tuple[str, ...] = tuple(LANGUAGES)  # that astvec read when it wrote the baseline


def write_baseline(baseline: Baseline, path: Path) -> None:
    """Write `baseline` sorted and with one item per line, so that its diffs are small.

    Raise `AstvecError` if `path` is some other file. A baseline with merge conflicts is replaced.
    """
    data = path.read_bytes() if path.is_file() else b""
    text = data.decode(json.detect_encoding(data), errors="replace")
    if text.strip() and FORMAT_NAME not in text:
        raise AstvecError(f"{path} is not an astvec baseline; it was left as it is")
    functions = sorted([item.path, item.name, item.tokens] for item in baseline.functions)
    groups = [
        msgspec.to_builtins(EntryGroup(is_block=False, members=members))
        for members in sorted(sorted(group.members) for group in baseline.groups)
    ]
    lines = [
        f'{{"format": "{FORMAT_NAME}", "format_version": {FORMAT_VERSION},',
        f'"languages": {json.dumps(baseline.languages)}, "code": [',
        ",\n".join(map(json.dumps, functions)),
        '], "groups": [',
        ",\n".join(map(json.dumps, groups)),
        "]}\n",
    ]
    write_atomically(path, "\n".join(filter(None, lines)).encode())


def read_baseline(path: Path) -> Baseline:
    """Read a baseline of any format. Raise `AstvecError` if it is missing, invalid or newer."""
    if not path.is_file():
        raise AstvecError(f"the baseline {path} does not exist; create it with --update-baseline")
    try:
        # Unlike msgspec's decoder, this accepts UTF-16, and surrogates from undecodable paths.
        content = json.loads(path.read_bytes())
        if not isinstance(content, dict) or content.get("format") != FORMAT_NAME:
            raise AstvecError(f"{path} is not an astvec baseline")
        version = msgspec.convert(content["format_version"], int)
        if version > FORMAT_VERSION:
            raise AstvecError(f"{path} was written by a newer astvec; upgrade to open it")
        functions = msgspec.convert(content["code"], list[FunctionTokens]) if version > 1 else []
        groups = msgspec.convert(content["groups"], list[EntryGroup])
        languages = msgspec.convert(
            content.get("languages", _ORIGINAL_LANGUAGES.split()), tuple[str, ...]
        )
    except AstvecError:
        raise
    except (KeyError, ValueError, RecursionError, msgspec.ValidationError) as error:
        raise AstvecError(f"the baseline {path} is damaged: {error}") from None
    return Baseline(path.absolute().parent, functions, groups, version, languages)
