"""The HTML renderer: one self-contained page, whose scripts build the DOM from embedded JSON."""

import base64
import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.resources import files

from astvec.clones.report import CloneReport
from astvec.index.tables import Location
from astvec.parallel.pool import map_shards
from astvec.plagiarism.report import PlagiarismReport
from astvec.reporters.base import RenderOptions
from astvec.reporters.highlighting import highlight_tree
from astvec.reporters.page_data import build_clone_data, build_plagiarism_data
from astvec.sources.source_file import SourceEntry, load_sources, split_into_shards
from astvec.syntax.batch import parse_batch
from astvec.syntax.tree import Tree

_ASSETS = files(__package__) / "assets"
_IMPORT_STATEMENT = re.compile(r'^import \{[^}]*\} from "\./(.+)";\n', re.MULTILINE)


def render_html(report: CloneReport, options: RenderOptions) -> str:
    """Return the page. Its content security policy allows only its own script and styles."""
    if isinstance(report, PlagiarismReport):
        entry_module, data = "plagiarism-page.js", build_plagiarism_data(report)
    else:
        entry_module, data = "clone-page.js", build_clone_data(report, options.summary)
    # Shards are in the order of the real paths, which an anonymous report must not reveal.
    data["sources"] = dict(sorted(_highlight_sources(report, options.jobs)))
    script = _bundle_module(entry_module, bundled_names=set())
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return (
        (_ASSETS / "page.html")
        .read_text("utf-8")
        .format(
            policy=f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'",
            style=(_ASSETS / "page.css").read_text("utf-8"),
            # Without `<`, source text cannot close the script element.
            data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
            script=script,
        )
    )


def _bundle_module(name: str, bundled_names: set[str]) -> str:
    """Return the module `name` with its imports inlined, except those in `bundled_names`.

    A page opened from a file cannot import. The modules share one scope, so their top-level names
    must be distinct.
    """
    if name in bundled_names:
        return ""
    bundled_names.add(name)
    source = (_ASSETS / name).read_text("utf-8")
    return _IMPORT_STATEMENT.sub(lambda match: _bundle_module(match[1], bundled_names), source)


def _highlight_sources(report: CloneReport, jobs: int | None) -> Iterator[tuple[str, object]]:
    """Yield each path with the lines that the page shows. No other source code is embedded."""
    locations: dict[str, list[Location]] = defaultdict(list)  # an empty list selects all lines
    if isinstance(report, PlagiarismReport):
        pairs = report.groups + report.pairs_below_threshold
        paired_paths = {member.location.path for pair in pairs for member in pair.members}
        locations |= {
            path: []
            for submission in report.submissions
            if submission.path in paired_paths
            for path in submission.files
        }
    else:
        for location in (
            member.location for group in report.listed_groups for member in group.members
        ):
            locations[location.path].append(location)
    task = partial(
        _highlight_shard,
        locations=dict(locations),
        name_mask=report.name_mask if isinstance(report, PlagiarismReport) else None,
    )
    # `id` carries the reported path, which differs from the entry's in an anonymous report.
    entries = (report.entries_by_path[path]._replace(id=path) for path in locations)
    for _, highlighted_files in map_shards(task, split_into_shards(entries), jobs):
        yield from highlighted_files.items()


def _highlight_shard(
    shard: Sequence[SourceEntry],
    locations: dict[str, list[Location]],
    name_mask: Callable[[bytes], bytes] | None,
) -> dict[str, object]:
    """Return the highlighted lines by path. A file deleted since the scan is omitted."""
    sources = load_sources(shard)
    highlighted_files: dict[str, object] = {}

    def process_tree(source_indices: list[int], tree: Tree) -> None:
        highlighted = highlight_tree(tree, name_mask)
        for index_in_tree, source_index in enumerate(source_indices):
            path = shard[source_index].id or ""
            cell_start_lines = list(sources[source_index].cell_start_lines)
            line_numbers = {
                line_number
                for location in locations[path]
                for line_number in location.to_source_lines(cell_start_lines)
            }
            highlighted_files[path] = {
                "cells": cell_start_lines,
                "lines": dict(highlighted.extract_lines(index_in_tree, line_numbers or None)),
            }

    parse_batch(sources, process_tree, for_functions=True)
    return highlighted_files
