"""Blind labeling of findings.

Each sheet WORK/NAME.txt has a question and shuffled items. The labeler answers in WORK/NAME.labels
with a line `INDEX yes` or `INDEX no` per item. Only WORK/key.json gives each item's category, such
as the tool that found it.
"""

import json
import random
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from astvec.index.tables import Location
from astvec.reporters.snippets import SnippetReader

_MAX_SNIPPET_LINES = 45
_MAX_LINE_LENGTH = 140


class Span(NamedTuple):
    """An inclusive range of lines in a file."""

    path: str
    start_line: int
    end_line: int

    @classmethod
    def from_json(cls, location: Mapping[str, Any]) -> Span:
        """Return the span of a location in one of astvec's reports."""
        return cls(location["path"], location["start_line"], location["end_line"])

    def to_location(self) -> Location:
        """Return a location without a name, a language or a notebook cell."""
        return Location(self.path, "", "", self.start_line, self.end_line, None)


class Item(NamedTuple):
    """A finding to label. The labeler sees only `text`."""

    category: str
    text: str


class Sheet(NamedTuple):
    """Items to label, with the question to answer for each."""

    question: str
    items: list[Item]


def format_snippets(spans: Iterable[Span], root: Path) -> str:
    """Return the truncated code of each span, under a heading with its path relative to `root`."""
    output = []
    for span in spans:
        relative_path = Path(span.path).resolve().relative_to(root.resolve())
        lines = SnippetReader().read_lines(span.to_location())
        output.append(f"--- {relative_path}:{span.start_line}-{span.end_line}")
        output += [line[:_MAX_LINE_LENGTH] for line in lines[:_MAX_SNIPPET_LINES]]
        if len(lines) > _MAX_SNIPPET_LINES:
            output.append(f"... {len(lines) - _MAX_SNIPPET_LINES} more lines")
    return "\n".join(output)


def write_sheets(work_directory: Path, sheets: dict[str, Sheet]) -> None:
    """Write each sheet with its items shuffled, and the key to their categories."""
    work_directory.mkdir(parents=True, exist_ok=True)
    categories = {}
    for name, (question, items) in sheets.items():
        random.Random(name).shuffle(items)
        categories[name] = [item.category for item in items]
        sections = [f"===== item {index}\n{item.text}" for index, item in enumerate(items)]
        text = "\n\n".join([question, *sections])
        (work_directory / f"{name}.txt").write_text(text, errors="replace")
    (work_directory / "key.json").write_text(json.dumps(categories))


def print_precision(work_directory: Path) -> None:
    """Print the fraction of items labeled `yes` per category, for each sheet and for all."""
    labels = defaultdict(list)
    for name, categories in json.loads((work_directory / "key.json").read_text()).items():
        for line in (work_directory / f"{name}.labels").read_text().splitlines():
            index, answer = line.split()
            for sheet_name in (name, "all"):
                labels[sheet_name, categories[int(index)]].append(answer == "yes")
    for (sheet_name, category), answers in sorted(labels.items()):
        yes_count, item_count = sum(answers), len(answers)
        print(f"{sheet_name:12} {category:9} {yes_count}/{item_count} {yes_count / item_count:.0%}")
