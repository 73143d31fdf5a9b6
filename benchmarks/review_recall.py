"""Measure the recall of `astvec review` on injected copies, inconsistent changes and rewrites.

    python -m benchmarks.review_recall REPOSITORIES [--split validation]

The copied functions have ten or more lines of code and are outside tests. Half of the copies go
into new files, and half directly after their originals.
"""

import random
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import astvec
from astvec.features.statements import PreprocessingConfig
from astvec.languages.registry import LANGUAGES
from astvec.sources.config import ScanConfig
from astvec.sources.selection import select_files
from astvec.sources.source_file import extract_entry_programs
from benchmarks.support.checkouts import PROJECTS_BY_SPLIT, Rewrite, iterate_checkouts
from benchmarks.support.cli import Arguments, create_parser, print_table, resolve_path
from benchmarks.support.commands import run_git
from benchmarks.support.programs import count_code_lines, parses_without_errors, rename_locals
from recipes.datasets import Program
from recipes.revision_pairs import to_standalone_source

type Transform = Callable[[Program], Program]

COPY_COUNT = 20  # per project and kind of copy
CODE_LINE_COUNTS = range(10, 81)
_LANGUAGES_WITHOUT_SEMICOLONS = "python", "ruby", "go", "kotlin"
_COMMENT_OR_STRING = re.compile(
    r'(?s:r?""".*?"""|/\*.*?\*/)|(?://|#).*|"(?:\\.|[^"\\\n])*"|\'[^\'\n]*\''
)
_SIGNATURE_END = re.compile(r"[{:]\s*\n|\n")
_RETURN_STATEMENT = re.compile(r"(?m)(?<=[;{}:\w)]\n)([ \t]+)return\b")
_REPLACEMENTS = {
    " == ": " != ",
    " === ": " !== ",
    " != ": " == ",
    " < ": " <= ",
    " > ": " >= ",
    " && ": " || ",
    " and ": " or ",
    " + ": " - ",
    "(0": "(1",
    " 0": " 1",
    " 1": " 2",
    "true": "false",
}


class Function(NamedTuple):
    """A function in the working tree."""

    program: Program  # its `origin` is the path of its file
    end_line: int


class InjectedCopy(NamedTuple):
    """A function, and the file that its copy was written to."""

    original: Program
    path: str


def find_functions(language: str) -> list[Function]:
    """Return the functions in the working directory that are suitable for copying."""
    files = select_files([["."]], ScanConfig(), (), None)
    entries = [file.entry for file in files if not (file.entry.is_test or file.entry.skip_reason)]
    functions = []
    for location in extract_entry_programs(entries, PreprocessingConfig(), "function").locations:
        path = entries[location.source_index].path
        text = Path(path).read_text(errors="replace")
        code = "\n".join(text.split("\n")[location.start_line - 1 : location.end_line])
        program = Program(code, location.language, "", "", name=location.name, origin=path)
        is_rust_test = "#[test]" in text[: text.find(code)]
        if (
            location.language == language
            and location.name.isidentifier()
            and not is_rust_test
            and count_code_lines(program) in CODE_LINE_COUNTS
            and parses_without_errors(program)
        ):
            functions.append(Function(program, location.end_line))
    return functions


def rename_function(function: Program) -> Program:
    """Return `function` with a new name."""
    code = re.sub(rf"\b{function.name}\b", "plantedHere", function.code, count=1)
    return function._replace(code=code)


def rename_function_and_locals(function: Program) -> Program:
    """Return `function` with a new name and renamed locals."""
    return rename_locals(rename_function(function))


def apply_random_edit(function: Program, rng: random.Random) -> Program:
    """Replace an operator or a constant, or insert a call before a `return`, if there is one."""
    masked_code = _COMMENT_OR_STRING.sub(lambda match: re.sub(".", "_", match[0]), function.code)
    signature_end = _SIGNATURE_END.search(masked_code)
    body_start = signature_end.end() if signature_end else len(masked_code)
    call = "audit(42)" if function.language in _LANGUAGES_WITHOUT_SEMICOLONS else "audit(42);"
    edits = [
        (match.start(), match.end(), replacement)
        for pattern, replacement in _REPLACEMENTS.items()
        for match in re.finditer(re.escape(pattern), masked_code)
    ]
    edits += [
        (match.start(), match.start(), f"{match[1]}{call}\n")
        for match in _RETURN_STATEMENT.finditer(masked_code)
    ]
    body_edits = [edit for edit in edits if edit[0] >= body_start]
    start, stop, replacement = rng.choice(body_edits or [(0, 0, "")])
    return function._replace(code=function.code[:start] + replacement + function.code[stop:])


def inject_copies(
    functions: list[Function], transform: Transform, rng: random.Random
) -> list[InjectedCopy]:
    """Write transformed copies of random functions, one per file to keep line numbers valid."""
    shuffled = rng.sample(functions, len(functions))
    functions_by_path = {function.program.origin: function for function in shuffled}
    copies = []
    for index, (original, end_line) in enumerate(list(functions_by_path.values())[:COPY_COUNT]):
        copy = transform(original)
        path = Path(original.origin)
        if index % 2:
            lines = path.read_text(errors="replace").split("\n")
            path.write_text("\n".join([*lines[:end_line], "", copy.code, *lines[end_line:]]))
        else:
            path = path.with_stem(f"planted{index}")
            path.write_text(to_standalone_source(copy))
        copies.append(InjectedCopy(original, path.as_posix()))
    return copies


def review_and_reset() -> Sequence[Mapping[str, Any]]:
    """Return the findings on the uncommitted changes, and discard those changes."""
    findings = astvec.review()["findings"]
    run_git("reset", "--hard")
    run_git("clean", "-fd")
    return findings


def evaluate_copies(
    functions: list[Function], transform: Transform, rng: random.Random
) -> list[bool]:
    """Inject copies, and return whether each causes a blocking finding."""
    copies = inject_copies(functions, transform, rng)
    blocked_paths = {
        finding["place"]["path"]
        for finding in review_and_reset()
        if finding["type"] == "copy" and finding["blocking"]
    }
    return [copy.path in blocked_paths for copy in copies]


def evaluate_inconsistent_changes(functions: list[Function], rng: random.Random) -> list[bool]:
    """Commit renamed copies, edit only their originals, and return whether each is reported."""
    copies = inject_copies(functions, rename_function_and_locals, rng)
    run_git("add", "--all")
    run_git("commit", "--no-verify", "--message", "Add copies")
    edited_paths = []
    for original, _ in copies:
        edited = apply_random_edit(original, rng)
        if edited != original:
            path = Path(original.origin)
            path.write_text(path.read_text(errors="replace").replace(original.code, edited.code, 1))
            edited_paths.append(original.origin)
    reported_paths = {
        finding["place"]["path"] for finding in review_and_reset() if finding["type"] == "diverged"
    }
    run_git("reset", "--hard", "HEAD~")
    return [path in reported_paths for path in edited_paths]


def evaluate_reimplementations(language: str, rewrites: list[Rewrite]) -> list[bool]:
    """Add each rewrite as a new file, and return whether a finding names its original."""
    suffix = LANGUAGES[language].suffixes.split()[0]
    rewrites = [rewrite for rewrite in rewrites if Path(rewrite["path"]).exists()]
    expected = []
    for index, rewrite in enumerate(rewrites):
        new_path = f"planted{index}{suffix}"
        Path(new_path).write_text(rewrite["code"])
        expected.append((new_path, rewrite["path"], rewrite["name"]))
    reported = {
        (finding["place"]["path"], original["path"], original["name"])
        for finding in review_and_reset()
        for original in finding["others"]
    }
    return [match in reported for match in expected]


def main(arguments: Arguments = None) -> None:
    """Run the benchmark."""
    parser = create_parser(__doc__)
    parser.add_argument("repositories", type=resolve_path)
    parser.add_argument("--split", choices=PROJECTS_BY_SPLIT, default="test")
    options = parser.parse_args(arguments)
    rng = random.Random(0)

    def rename_and_edit_twice(function: Program) -> Program:
        return apply_random_edit(apply_random_edit(rename_function_and_locals(function), rng), rng)

    transforms = {
        "Verbatim": rename_function,
        "Renamed": rename_function_and_locals,
        "Edited": rename_and_edit_twice,
    }
    outcomes: dict[str, list[bool]] = defaultdict(list)
    for project, rewrites in iterate_checkouts(options.split, options.repositories):
        functions = find_functions(project.language)
        for name, transform in transforms.items():
            outcomes[f"{name} copies that block"] += evaluate_copies(functions, transform, rng)
        outcomes["Inconsistent changes reported"] += evaluate_inconsistent_changes(functions, rng)
        outcomes["Reimplementations named"] += evaluate_reimplementations(
            project.language, rewrites
        )
    rows = [[name, len(hits), f"{sum(hits) / len(hits):.1%}"] for name, hits in outcomes.items()]
    print_table([["", "Cases", "Recall"], *rows])


if __name__ == "__main__":
    main()
