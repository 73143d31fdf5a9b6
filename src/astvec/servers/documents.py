"""An editor's open documents, with the lines and URIs of the Language Server Protocol.

Those of pygls also end a line at a form feed or U+2028, and decode a URI twice.
"""

import os
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

from lsprotocol import types

# The protocol's line breaks are CRLF, CR and LF. The last line has none, and may be empty.
_LINE = re.compile(r"([^\r\n]*)(?:\r\n|\r|\n|\Z)")


class Project(NamedTuple):
    """A directory whose files are reviewed together."""

    root: Path  # without symbolic links
    client_root: Path  # as the client spells it, so that a link does not open a second buffer


@dataclass(frozen=True, eq=False)
class Document:
    """One version of an open file. It is compared by identity, since a reopened file is new."""

    uri: str
    version: int
    text: str
    count_code_units: Callable[[str], int]  # in the negotiated position encoding

    def apply_changes(
        self, version: int, changes: Iterable[types.TextDocumentContentChangeEvent]
    ) -> Self:
        """Return the document after `changes`, each of which refers to the previous result."""
        document = replace(self, version=version)
        for change in changes:
            text = change.text
            if isinstance(change, types.TextDocumentContentChangePartial):
                start, end = map(document._get_offset, (change.range.start, change.range.end))
                text = document.text[:start] + text + document.text[end:]
            document = replace(document, text=text)
        return document

    def get_line_range(self, line_index: int) -> types.Range:
        """Return the range of a line without its surrounding whitespace."""
        line = self._find_line(line_index)
        content = line[1].rstrip() if line else ""
        indentation = content.removesuffix(content.lstrip())
        return types.Range(
            types.Position(line_index, self.count_code_units(indentation)),
            types.Position(line_index, self.count_code_units(content)),
        )

    def encode_text(self) -> bytes:
        """Return the text as UTF-8."""
        return self.text.encode(errors="replace")

    def _find_line(self, line_index: int) -> re.Match[str] | None:
        lines = enumerate(_LINE.finditer(self.text))
        return next((line for index, line in lines if index == line_index), None)

    def _get_offset(self, position: types.Position) -> int:
        """Return the index of `position` in the text, clamped to its line and to the text."""
        if not (line := self._find_line(position.line)):
            return len(self.text)
        content = line[1]
        return line.start() + bisect_left(
            range(len(content)),
            position.character,
            key=lambda length: self.count_code_units(content[:length]),
        )


def parse_file_uri(uri: str) -> Path | None:
    """Return the path that `uri` names, or None if it is not a file of this machine."""
    try:
        path = Path.from_uri(uri)
    except ValueError:
        return None
    return None if "\0" in str(path) else path


def locate_document(uri: str, folders: Iterable[Path]) -> tuple[Project, str] | None:
    """Return the project of a file and its path in it, or None if it is outside `folders`.

    The project is the innermost workspace folder or git repository that contains the file.
    """
    if not (client_path := parse_file_uri(uri)):
        return None
    path = Path(os.path.realpath(client_path))
    client_folders = {Path(os.path.realpath(folder)): folder for folder in folders}
    if not (folder := next(filter(client_folders.__contains__, path.parents), None)):
        return None
    root = next(
        directory
        for directory in path.parents
        if directory == folder or os.path.lexists(directory / ".git")
    )
    project = Project(root, client_folders[folder] / root.relative_to(folder))
    return project, path.relative_to(root).as_posix()
