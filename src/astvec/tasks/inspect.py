"""The `inspect` command: the subtrees that the network sees, as text."""

from collections.abc import Iterator
from pathlib import Path

from astvec.errors import AstvecError
from astvec.features.forest import Forest
from astvec.features.programs import ProgramUnit
from astvec.features.statements import BLOCK, END, PreprocessingConfig
from astvec.sources.discovery import find_sources
from astvec.sources.skipping import format_notice
from astvec.sources.source_file import extract_entry_programs
from astvec.utils.arrays import Ragged
from astvec.utils.messages import logger

_MAX_INDENT = 30


def inspect_file(
    path: str, language: str | None, preprocessing: PreprocessingConfig, unit: ProgramUnit
) -> Iterator[str]:
    """Yield a line per subtree, indented by block."""
    if Path(path).is_dir():
        raise AstvecError(f"{path} is a directory; give one source file")
    programs = extract_entry_programs(find_sources([path], language), preprocessing, unit)
    if not programs.locations:
        raise AstvecError(f"{path}: {programs.skip_reasons.get(0, 'no functions in it')}")
    if notice := programs.unparsed_notices.get(0):
        logger.warning("%s", format_notice(path, notice))
    forest = programs.forest
    sequences = Ragged(forest.statement_offsets, forest.statements)
    for index, location in enumerate(programs.locations):
        if unit == "function":
            cell = f", cell {location.cell}" if location.cell else ""
            yield f"# {location.name}{cell}, lines {location.start_line}-{location.end_line}"
        depth = 0
        for root in sequences[index].tolist():
            text = format_subtree(forest, root)
            depth -= text == END
            yield "  " * min(depth, _MAX_INDENT) + text
            depth += text == BLOCK


def format_subtree(forest: Forest, root: int) -> str:
    """Return a subtree as an S-expression, with strings in quotes."""
    parts, pending = [], [root]
    while pending:
        node = pending.pop()
        if node < 0:
            parts.append(")")
            continue
        label = forest.labels[forest.label[node]]
        children = forest.children[forest.child_offsets[node] : forest.child_offsets[node + 1]]
        if len(children):
            parts.append(f" ({label[1:-1]}")
            pending += [-1, *children[::-1].tolist()]
        else:
            parts.append(f' {label}"' if label.startswith('"') else f" {label}")
    return "".join(parts)[1:]
