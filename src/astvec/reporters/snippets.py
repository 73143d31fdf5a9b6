"""Reading the source lines that reports quote."""

import json
from contextlib import suppress
from functools import cache

from astvec.errors import SourceError
from astvec.index.tables import Location
from astvec.sources.containers import extract_notebook_code, split_lines
from astvec.sources.source_file import read_bytes
lazy from astvec.sources.decoding import decode_text


class SnippetReader:
    """Reads lines by location, and each file once. A file deleted since the scan has no lines."""

    def __init__(self) -> None:
        self._read_file = cache(_read_file)
        self._locate_cells = cache(_locate_cells)

    def read_lines(self, location: Location) -> list[str]:
        """Return the lines of code at `location`."""
        lines, cell_start_lines = self._read_file(location.path, bool(location.cell))
        line_numbers = location.to_source_lines(cell_start_lines)
        return lines[line_numbers.start - 1 : line_numbers.stop - 1]

    def get_file_line_range(self, location: Location) -> tuple[int, int]:
        """Return the first and last line of `location` in its file, which is JSON for a notebook.

        Return line 1 for a notebook that does not have Jupyter's layout.
        """
        if not location.cell:
            return location.start_line, location.end_line
        cells = self._locate_cells(location.path)
        if location.cell > len(cells):
            return 1, 1
        key_line, line_count = cells[location.cell - 1]
        return (
            key_line + min(location.start_line, line_count),
            key_line + min(location.end_line, line_count),
        )


def _locate_cells(path: str) -> list[tuple[int, int]]:
    """Return the line of each cell's `source` key in a notebook, and its number of code lines."""
    with suppress(SourceError, KeyError, ValueError):
        text = decode_text(read_bytes(path))
        line_counts = [len(cell["source"]) for cell in json.loads(text)["cells"]]
        # Jupyter writes the key on one line, and each line of code on a line of its own.
        key_lines = [
            line_number
            for line_number, line in enumerate(text.split("\n"), 1)
            if line.startswith('   "source": [')
        ]
        return list(zip(key_lines, line_counts, strict=True))
    return []


def _read_file(path: str, is_notebook: bool) -> tuple[list[str], list[int]]:
    """Return the lines of code in a file, and the line at which each notebook cell starts."""
    with suppress(SourceError):
        text = decode_text(read_bytes(path))
        if is_notebook:
            source = extract_notebook_code(text)
            return source.text.split("\n"), list(source.cell_start_lines)
        return split_lines(text), []
    return [], []
