"""The time of a bare tree-sitter parse, which is a lower bound for any scan."""

import os
import time
from collections.abc import Collection
from pathlib import Path

from tree_sitter import Parser

from astvec.languages.grammar import load_grammar
from astvec.languages.registry import LANGUAGES
from astvec.sources.discovery import find_sources
from astvec.sources.source_file import load_sources
from astvec.syntax.batch import Source, pause_garbage_collection


def load_directory(directory: Path) -> dict[str, Source]:
    """Return the readable sources under `directory`, by path."""
    entries = find_sources([str(directory)])
    return {
        entry.path: source
        for entry, source in zip(entries, load_sources(entries), strict=True)
        if not source.skip_reason
    }


def count_lines(sources: Collection[Source]) -> int:
    """Return the total number of lines in `sources`."""
    return sum(source.text.count("\n") for source in sources)


def measure_parse_seconds(sources: Collection[Source], visit_nodes: bool = False) -> float:
    """Return the time to parse `sources`, assuming perfect scaling over all cores.

    With `visit_nodes`, include the fastest known way to read every node's kind from Python.
    """
    parsers = {
        name: Parser(
            load_grammar(language, language.grammar_entry_points.split()[0]).tree_sitter_language
        )
        for name, language in LANGUAGES.items()
    }
    with pause_garbage_collection():
        start_time = time.perf_counter()
        for source in sources:
            nodes = [parsers[source.language].parse(source.text.encode()).root_node]
            if visit_nodes:
                kinds = []
                for node in nodes:  # breadth first: the list grows during the loop
                    kinds.append(node.kind_id)
                    if node.child_count:
                        nodes += node.children
        seconds = time.perf_counter() - start_time
    return seconds / (os.cpu_count() or 1)
