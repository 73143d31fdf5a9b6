"""Measure how well duplicated helpers are found, on the test projects of `recipes/helpers/`.

    python -m benchmarks.helpers recall REPOSITORIES
    python -m benchmarks.helpers prepare REPOSITORIES WORK
    python -m benchmarks.precision score WORK

`recall` counts the known duplicates that a scan lists, and that a review names when one of the two
functions is added. `prepare` writes samples of the listed groups for blind labeling.
"""

import random
import tempfile
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable
from contextlib import chdir, contextmanager
from itertools import groupby
from pathlib import Path

import astvec
from astvec.changes.changeset import Changeset
from astvec.changes.reviewer import review_changeset
from astvec.clones.schema import GroupJson
from astvec.index.builder import Indexer
from astvec.sources.config import ScanConfig
from astvec.sources.source_file import SourceEntry
from benchmarks.precision import QUESTION, TOP_COUNT, rank_jscpd_pairs
from benchmarks.support.cli import Arguments, create_parser, print_table, resolve_path
from benchmarks.support.labeling import Item, Sheet, Span, format_snippets, write_sheets
from recipes.helper_pairs import (
    HelperProject,
    LabeledPair,
    index_pairs,
    read_candidate_pairs,
    read_helper_projects,
    read_merged_pairs,
    read_project_files,
)
from recipes.repositories import ensure_repository

SEMANTIC_QUESTION = (
    "For each item: do these two functions do the same job, so that the project should keep one? "
    "The callers of the other may need a trivial adaptation."
)
SAMPLE_SIZE = 8  # per project and category

type Finder = Callable[[], list[list[Span]]]  # returns the groups in the working directory


def list_astvec_groups() -> list[GroupJson]:
    """Return the groups that astvec lists by default in the working directory."""
    return [group for group in astvec.find_clones(".")["groups"] if not group["minor"]]


FINDERS: dict[str, Finder] = {
    "astvec": lambda: [list(map(Span.from_json, item["members"])) for item in list_astvec_groups()],
    "jscpd": lambda: rank_jscpd_pairs(Path()),
}


@contextmanager
def export_files(entries: Iterable[SourceEntry]) -> Generator[None]:
    """Enter a temporary directory that has `entries`."""
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        for entry in entries:
            Path(entry.path).parent.mkdir(parents=True, exist_ok=True)
            Path(entry.path).write_bytes(entry.data or b"")
        yield


def locate_pairs(repository: Path, pairs: list[LabeledPair]) -> dict[LabeledPair, list[Span]]:
    """Return the lines of both functions of each pair."""
    return {
        pair: [Span.from_json(index.get_location(function_id).as_json()) for function_id in ids]
        for index, found, left, right in index_pairs(repository, pairs)
        for pair, *ids in zip(found, left, right, strict=True)
    }


def shows_pair(group: list[Span], functions: list[Span]) -> bool:
    """Return whether members of `group` cover half of each of the two `functions`."""

    def covers(member: Span, function: Span) -> bool:
        start, end = function.start_line, function.end_line
        overlap = min(member.end_line, end) - max(member.start_line, start) + 1
        return 2 * overlap >= end - start + 1 and Path(member.path).samefile(function.path)

    return all(any(covers(member, function) for member in group) for function in functions)


def review_addition(entries: list[SourceEntry], added: Span) -> bool:
    """Return whether a review of a change that adds the lines `added` names an older function."""
    entry = next(entry for entry in entries if entry.path == added.path)
    lines = (entry.data or b"").splitlines(keepends=True)
    old_data = b"".join(lines[: added.start_line - 1] + lines[added.end_line :])
    unchanged = [other for other in entries if other is not entry]
    changeset = Changeset(None, [entry._replace(data=old_data)], [entry], unchanged, {entry.path})
    report = review_changeset(changeset, ScanConfig(), astvec.load, False, Indexer(True, None))
    return any(finding.type != "diverged" for finding in report.findings)


def measure_recall(projects: list[HelperProject], repositories: Path) -> None:
    """Print the share of merged pairs, and of pairs labelled equivalent, that each tool finds."""
    outcomes = defaultdict(list)
    for project in projects:
        repository = ensure_repository(project.name, repositories)
        pairs = [pair for pair in read_candidate_pairs(project) if pair.label == "equivalent"]
        located = locate_pairs(repository, pairs + read_merged_pairs(project))
        for commit, items in groupby(located.items(), lambda item: item[0].commit):
            entries = read_project_files(project, repository, commit)
            paths = {entry.path for entry in entries}
            with export_files(entries):
                groups_by_tool = {tool: find() for tool, find in FINDERS.items()}
                for pair, spans in items:
                    if not paths.issuperset(span.path for span in spans):
                        continue
                    results = {
                        tool: any(shows_pair(group, spans) for group in groups)
                        for tool, groups in groups_by_tool.items()
                    }
                    results["astvec review"] = review_addition(entries, spans[0])
                    for tool, is_found in results.items():
                        for origin in (project.origin, "all"):
                            outcomes[pair.label, origin, tool].append(is_found)
    rows = [
        [*key, f"{sum(values)} of {len(values)}", f"{sum(values) / len(values):.0%}"]
        for key, values in sorted(outcomes.items())
    ]
    print_table([["Pairs", "Projects", "Tool", "Found", "Recall"], *rows])


def prepare_sheets(projects: list[HelperProject], repositories: Path) -> dict[str, Sheet]:
    """Return a sheet of copies and a sheet of `semantic` groups for each origin."""
    sheets = {}
    rng = random.Random(0)
    for project in projects:
        repository = ensure_repository(project.name, repositories)
        with export_files(read_project_files(project, repository, project.commit)):
            copies, rewrites = [], []
            for group in list_astvec_groups():
                first, *others = map(Span.from_json, group["members"])
                (rewrites if group["kind"] == "semantic" else copies).append(
                    [first, rng.choice(others)]
                )
            for name, question, category, pairs in (
                ("copies", QUESTION, "top", copies[:TOP_COUNT]),
                ("copies", QUESTION, "listed", copies),
                ("copies", QUESTION, "jscpd", FINDERS["jscpd"]()[:TOP_COUNT]),
                ("semantic", SEMANTIC_QUESTION, "semantic", rewrites),
            ):
                print(f"{project.name}: {len(pairs)} {category}")
                sheet = sheets.setdefault(f"{name}-{project.origin}", Sheet(question, []))
                sample = rng.sample(pairs, min(SAMPLE_SIZE, len(pairs)))
                sheet.items.extend(Item(category, format_snippets(pair, Path())) for pair in sample)
    return sheets


def main(arguments: Arguments = None) -> None:
    """Run the benchmark."""
    parser = create_parser(__doc__)
    parser.add_argument("command", choices=("recall", "prepare"))
    parser.add_argument("repositories", type=resolve_path)
    parser.add_argument("work", type=resolve_path, nargs="?", default=".")
    parser.add_argument("--split", choices=("validation", "test"), default="test")
    options = parser.parse_args(arguments)
    projects = [project for project in read_helper_projects() if project.split == options.split]
    if options.command == "recall":
        measure_recall(projects, options.repositories)
    else:
        write_sheets(options.work, prepare_sheets(projects, options.repositories))


if __name__ == "__main__":
    main()
