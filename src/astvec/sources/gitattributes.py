"""The `linguist-vendored` and `linguist-generated` attributes in `.gitattributes` files."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from astvec.sources.discovery import list_repository_ancestors
from astvec.sources.gitignore import Patterns, compile_patterns, read_pattern_lines
from astvec.sources.skipping import SkipReason

_LINE = re.compile(r'\s*(?:"([^"]*)"|([^\s#]\S*))\s+(.*)')
_ATTRIBUTE = re.compile(r"(?<!\S)([-!]?)linguist-(vendored|generated)(?:=(\S+))?(?!\S)")


class _Rule(NamedTuple):
    """One line of a `.gitattributes` file."""

    patterns: Patterns
    values: dict[str, bool | None]  # by skip reason; None makes the attribute unspecified again


class GitAttributes:
    """The `.gitattributes` files at, above and below a scanned directory, each read once."""

    def __init__(self, root: Path) -> None:
        ancestors = list_repository_ancestors(root)
        self._root = ancestors[0] if ancestors else root
        self._local_rules = _read_rules(self._root, ".git/info/attributes")
        self._rules_by_directory: dict[str, list[_Rule]] = {}

    def get_attributes(self, path: str) -> dict[str, bool]:
        """Return the vendored and generated attributes that are set or unset for a real `path`."""
        values: dict[str, bool | None] = {}
        for rule in self._get_rules(os.path.dirname(path)) + self._local_rules:
            if rule.patterns.match_with_ancestors(path.replace(os.sep, "/")):
                values |= rule.values
        return {reason: value for reason, value in values.items() if value is not None}

    def _get_rules(self, directory: str) -> list[_Rule]:
        unread = []
        while directory not in self._rules_by_directory and len(directory) >= len(str(self._root)):
            unread.append(directory)
            if directory == (directory := os.path.dirname(directory)):
                break
        rules = self._rules_by_directory.get(directory, [])
        for directory in reversed(unread):
            rules = self._rules_by_directory[directory] = rules + _read_rules(
                Path(directory), ".gitattributes"
            )
        return rules


def _read_rules(directory: Path, name: str) -> list[_Rule]:
    base = os.path.join(directory, "").replace(os.sep, "/")
    rules = []
    for line in filter(None, map(_LINE.match, read_pattern_lines(directory / name))):
        values: dict[str, bool | None] = {
            SkipReason(reason): None if prefix == "!" else not prefix and value != "false"
            for prefix, reason, value in _ATTRIBUTE.findall(line[3])
        }
        if values:
            rules.append(_Rule(compile_patterns([line[1] or line[2] or ""], base), values))
    return rules
