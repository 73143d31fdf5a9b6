"""Measure the recall of `astvec clones` and jscpd at default settings, on held-out projects.

    python -m benchmarks.clones CORPUS [--split valid] [--releases OLD NEW]...

The clones are functions edited between two releases, renamed copies, and pasted blocks. Each
function is written to a separate file.
"""

import random
import tempfile
import textwrap
from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import product
from pathlib import Path

import numpy as np

import astvec
from astvec.features.extractor import ProgramExtractor
from astvec.languages.registry import LANGUAGES
from astvec.syntax.tree import flatten_trees
from benchmarks.support.cli import Arguments, create_parser
from benchmarks.support.jscpd import run_jscpd
from benchmarks.support.programs import (
    count_code_lines,
    parse_program,
    parses_without_errors,
    rename_locals,
)
from recipes.arguments import add_releases_option
from recipes.datasets import Program, read_library_functions
from recipes.revision_pairs import RevisionPairs, read_revision_pairs, write_sides

# Returns the paths in each clone group between the subdirectories `left` and `right`.
type Detector = Callable[[Path], list[list[str]]]

RENAMED_SAMPLE_SIZE = 1200
MIN_RENAMED_LINE_COUNT = 8
PASTED_FUNCTION_LINE_COUNTS = range(14, 150)
PASTED_STATEMENT_COUNTS = range(10, 15)  # nested statements included


def detect_with_astvec(root: Path) -> list[list[str]]:
    """Return the paths in each of astvec's syntactic clone groups."""
    report = astvec.find_clones(root / "left", against=root / "right", semantic=False, cache=False)
    return [[member["path"] for member in group["members"]] for group in report["groups"]]


def detect_with_jscpd(root: Path) -> list[list[str]]:
    """Return the paths in each of jscpd's clone pairs."""
    return [[span.path for span in pair.spans] for pair in run_jscpd(root, "--similarity")]


DETECTORS: dict[str, Detector] = {"astvec": detect_with_astvec, "jscpd": detect_with_jscpd}


def find_matches(
    detect: Detector, left: list[Program], right: list[Program]
) -> set[tuple[int, int]]:
    """Return the index pairs into `left` and `right` that `detect` reports as clones."""
    with tempfile.TemporaryDirectory() as directory:
        write_sides(Path(directory), left, right)
        groups = detect(Path(directory))
    matches = set()
    for group in groups:
        indices_by_side = defaultdict(list)
        for path in map(Path, group):
            indices_by_side[path.parent.name].append(int(path.stem))
        matches.update(product(indices_by_side["left"], indices_by_side["right"]))
    return matches


def find_recalled(detect: Detector, originals: list[Program], copies: list[Program]) -> set[int]:
    """Return each index `i` for which `detect` matches `originals[i]` with `copies[i]`."""
    return {left for left, right in find_matches(detect, originals, copies) if left == right}


def report_edited_recall(projects: list[RevisionPairs]) -> None:
    """Print the recall of edited functions, and the false positive rate once they are removed."""
    totals: Counter[str] = Counter()
    counts_by_language: dict[str, Counter[str]] = defaultdict(Counter)
    for project in projects:
        old_versions, new_versions, unrelated = project
        totals[project.language] += len(old_versions)
        counts = counts_by_language[project.language]
        for name, detect in DETECTORS.items():
            recalled = find_recalled(detect, old_versions, new_versions + unrelated)
            false_positives = {left for left, _ in find_matches(detect, old_versions, unrelated)}
            counts[f"{name} recall"] += len(recalled)
            counts[f"{name} false positives"] += len(false_positives)
    for language, total in totals.items():
        rates = [
            f"{key} {count / total:.1%}" for key, count in counts_by_language[language].items()
        ]
        print(f"edited, {language}, {total}:", ", ".join(rates))


def report_renamed_recall(functions: list[Program]) -> None:
    """Print the recall of copies with renamed locals, and the misses per language."""
    eligible = [
        function for function in functions if count_code_lines(function) >= MIN_RENAMED_LINE_COUNT
    ]
    sample = random.Random(0).sample(eligible, min(RENAMED_SAMPLE_SIZE, len(eligible)))
    originals = list(filter(parses_without_errors, sample))
    copies = list(map(rename_locals, originals))
    for name, detect in DETECTORS.items():
        recalled = find_recalled(detect, originals, copies)
        misses = Counter(
            function.language for index, function in enumerate(originals) if index not in recalled
        )
        print(f"renamed, {name}: {len(recalled) / len(originals):.1%}", misses)


def extract_leading_block(function: Program) -> list[str]:
    """Return the lines of the first whole statements of the body, or [] if no such block fits."""
    tree = flatten_trees([parse_program(function)])
    roles = ProgramExtractor(tree, whole_files=True).roles
    # Statement 0 is the function itself, and statement 1 starts its body.
    statements = np.flatnonzero(roles.statement & ~roles.block & tree.is_named)
    first_lines, last_lines = tree.get_line_ranges(statements, statements)
    for statement_count in PASTED_STATEMENT_COUNTS:
        stop = 1 + statement_count
        if (
            stop < len(statements)
            and first_lines[0] < first_lines[1]
            and last_lines[1:stop].max() < first_lines[stop]
            and tree.depth[statements[stop]] == tree.depth[statements[1]]
        ):
            return function.code.split("\n")[first_lines[1] - 1 : first_lines[stop] - 1]
    return []


def insert_block(function: Program, block: list[str], before_line: str) -> Program:
    """Return `function` with `block` inserted before `before_line`, at that line's indentation."""
    indentation = before_line.removesuffix(before_line.lstrip())
    text = textwrap.indent(textwrap.dedent("\n".join(block)), indentation)
    return function._replace(code=function.code.replace(before_line, f"{text}\n{before_line}", 1))


def report_pasted_recall(functions: list[Program]) -> None:
    """Print the recall of blocks pasted from one function into another."""
    blocks_by_language = defaultdict(list)
    for function in functions:
        has_valid_length = count_code_lines(function) in PASTED_FUNCTION_LINE_COUNTS
        if has_valid_length and (block := extract_leading_block(function)):
            blocks_by_language[function.language].append((function, block))
    rng = random.Random(0)
    sources, targets = [], []
    for language in LANGUAGES:
        blocks = blocks_by_language[language]
        rng.shuffle(blocks)
        for (source, block), (target, target_block) in zip(blocks[::2], blocks[1::2], strict=False):
            sources.append(source)
            targets.append(insert_block(target, block, before_line=target_block[0]))
    for name, detect in DETECTORS.items():
        recall = len(find_recalled(detect, sources, targets)) / len(targets)
        print(f"pasted, {len(targets)}, {name}: {recall:.1%}")


def main(arguments: Arguments = None) -> None:
    """Run the benchmark."""
    parser = create_parser(__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--split", choices=("valid", "test"), default="test")
    add_releases_option(parser)
    options = parser.parse_args(arguments)
    report_edited_recall(read_revision_pairs(options.corpus, options.split, options.releases))
    functions = read_library_functions(options.corpus, options.split)
    latest_functions = [function for function in functions if function.revision == "new"]
    report_renamed_recall(latest_functions)
    report_pasted_recall(latest_functions)


if __name__ == "__main__":
    main()
