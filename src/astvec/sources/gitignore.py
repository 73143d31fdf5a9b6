"""Path patterns in the syntax of `.gitignore`."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

lazy from pathspec import PathSpec, Pattern

type _Spec = PathSpec[Pattern]  # an alias, since a field's annotation would import pathspec


class _Pattern(NamedTuple):
    """One line. Unlike git, pathspec also matches everything below a matching directory."""

    text: str  # without a leading `!` or a trailing `/`
    spec: _Spec
    is_negated: bool
    is_directory_only: bool

    def matches(self, path: str, is_directory: bool) -> bool:
        """Return whether it matches `path` itself, and not only one of its ancestors."""
        parent, _, name = path.rpartition("/")
        if self.is_directory_only and not is_directory:
            return False
        if "/" not in self.text:
            return self.spec.match_file(name)
        is_inherited = parent and not self.text.endswith("**") and self.spec.match_file(parent)
        return not is_inherited and self.spec.match_file(path)


class Patterns(NamedTuple):
    """The patterns of one file."""

    base: str  # the directory that they are relative to; empty, or ending with `/`
    patterns: list[_Pattern]
    union: _Spec | None  # matches if any pattern may; one call rules out most paths

    def match(self, path: str, is_directory: bool = False) -> bool | None:
        """Return False if the last pattern that matches `path` is negated, or None if none does."""
        path = path[len(self.base) :]
        if not (self.union and self.union.match_file(path)):
            return None
        for pattern in reversed(self.patterns):
            if pattern.matches(path, is_directory):
                return not pattern.is_negated
        return None

    def match_with_ancestors(self, path: str) -> bool | None:
        """Return the result of `match` for a file, or for its closest directory that has one."""
        if not self.patterns:
            return None
        result = self.match(path)
        while result is None and len(path := path.rpartition("/")[0]) > len(self.base):
            result = self.match(path, is_directory=True)
        return result


def compile_patterns(lines: Iterable[str], base: str = "") -> Patterns:
    """Compile `lines` relative to the directory `base`. Like git, this skips a malformed line."""
    patterns = []
    for line in lines:
        line = line if line.endswith("\\ ") else line.rstrip()
        if text := line.removeprefix("!").rstrip("/"):
            with suppress(ValueError, re.error):
                spec = PathSpec.from_lines("gitignore", [text], backend="simple")
                patterns.append(_Pattern(text, spec, line.startswith("!"), line.endswith("/")))
    parts = [part for pattern in patterns for part in pattern.spec.patterns if part.include]
    return Patterns(base, patterns, PathSpec(parts, backend="simple") if parts else None)


def read_pattern_lines(path: Path) -> list[str]:
    """Return the lines of a pattern file. Like git, this ignores a missing file or a link."""
    if not os.path.isfile(path) or path.is_symlink():
        return []
    return path.read_text("utf-8-sig", "surrogateescape").split("\n")
