"""Running jscpd, the baseline of the clone detection benchmarks."""

import json
import tempfile
from pathlib import Path
from typing import NamedTuple

from astvec.languages.registry import detect_language
from benchmarks.support.commands import get_script_path, run_command
from benchmarks.support.labeling import Span


class ClonePair(NamedTuple):
    """A duplicate in jscpd's report."""

    spans: list[Span]  # two, with absolute paths
    line_count: int
    is_new: bool  # relative to `--baseline-from-ref`

    @property
    def is_source_code(self) -> bool:
        """Whether both files are in a language that astvec supports."""
        return all(detect_language(span.path) for span in self.spans)


def run_jscpd(directory: Path, *options: object) -> list[ClonePair]:
    """Return the duplicates that jscpd finds in `directory`."""
    with tempfile.TemporaryDirectory() as output_directory:
        report_options = "--absolute", "-r", "json", "-o", output_directory
        run_command(get_script_path("jscpd"), directory, *options, *report_options)
        report = json.loads(Path(output_directory, "jscpd-report.json").read_text())
    pairs = []
    for duplicate in report["duplicates"]:
        sides = duplicate["firstFile"], duplicate["secondFile"]
        spans = [Span(side["name"], side["start"], side["end"]) for side in sides]
        pairs.append(ClonePair(spans, duplicate["lines"], bool(duplicate.get("isNew"))))
    return pairs
