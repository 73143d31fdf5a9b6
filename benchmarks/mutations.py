"""Count the single-token mutants that astvec reports as `exact` or `renamed` clones.

    python -m benchmarks.mutations PROJECT... [--sample-size 100]

A regular expression, independent of astvec's lexer, picks a token outside comments, which is then
replaced, deleted or duplicated. Each undetected mutation is printed for inspection: its token may
be one that a formatter adds, or a local that is used only once.
"""

import random
import re
import tempfile
from collections import Counter
from pathlib import Path

import astvec
from benchmarks.support.cli import Arguments, create_parser
from benchmarks.support.parse_time import load_directory
from benchmarks.support.programs import HASH_COMMENT_LANGUAGES, extract_functions
from recipes.datasets import Program
from recipes.revision_pairs import write_sides

LINE_COUNTS = range(9, 81)
_TOKEN = r"\w+|[^\w\s]"
_STRING = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_HASH_COMMENT = r'(?s:r?""".*?""")|#.*'
_C_COMMENT = r"(?s:/\*.*?\*/)|//.*"
_PUNCTUATION_REPLACEMENTS = dict(zip("+-*/<>&|!=.,:;([{)]}", "-+/*><|&~<,.;:[([])]", strict=True))


def mutate_token(function: Program, rng: random.Random) -> Program:
    """Return `function` with one random token or string literal changed."""
    code = function.code
    comment = _HASH_COMMENT if function.language in HASH_COMMENT_LANGUAGES else _C_COMMENT
    matches = re.finditer(f"{comment}|(?P<string>{_STRING})|(?P<token>{_TOKEN})", code)
    target = rng.choice([match for match in matches if match.lastgroup])
    text = target[0]
    if target["string"]:
        replacements = [f"{text[0]} {text[1:]}", f"{text[:-1]}x{text[-1]}"]
    else:
        replacements = [" ", f"{text} {text}", _PUNCTUATION_REPLACEMENTS.get(text, f"{text}1")]
    replacement = rng.choice(replacements)
    return function._replace(code=code[: target.start()] + replacement + code[target.end() :])


def sample_functions(project: Path, sample_size: int, rng: random.Random) -> list[Program]:
    """Return up to `sample_size` functions of `project` with a length in `LINE_COUNTS`."""
    functions = extract_functions(load_directory(project).items(), "test")
    eligible = [function for function in functions if function.code.count("\n") + 1 in LINE_COUNTS]
    return rng.sample(eligible, min(sample_size, len(eligible)))


def find_first_difference(left: str, right: str) -> tuple[int, str, str]:
    """Return the 1-based number and both versions of the first line that differs; 0 if none."""
    line_pairs = zip(left.split("\n"), right.split("\n"), strict=False)
    for line_number, (left_line, right_line) in enumerate(line_pairs, 1):
        if left_line != right_line:
            return line_number, left_line, right_line
    return 0, "", ""


def find_undetected_mutants(originals: list[Program], mutants: list[Program]) -> set[int]:
    """Return the indices of mutants whose changed line is inside a clone with a score of 1."""
    undetected = set()
    with tempfile.TemporaryDirectory() as directory:
        root = Path(directory)
        write_sides(root, originals, mutants)
        for group in astvec.find_clones(root, semantic=False, cache=False)["groups"]:
            members = {
                Path(member["path"]).parts[-2:]: member
                for member in group["members"]
                if member["score"] == 1 and member["kind"] != "block"
            }
            for (side, name), member in members.items():
                if side == "left" and ("right", name) in members:
                    line_number, _, _ = find_first_difference(
                        (root / "left" / name).read_text(), (root / "right" / name).read_text()
                    )
                    if member["start_line"] < line_number < member["end_line"]:
                        undetected.add(int(Path(name).stem))
    return undetected


def main(arguments: Arguments = None) -> None:
    """Run the benchmark."""
    parser = create_parser(__doc__)
    parser.add_argument("projects", nargs="+", type=Path)
    parser.add_argument("--sample-size", type=int, default=100, help="functions per project")
    options = parser.parse_args(arguments)
    rng = random.Random(0)
    originals = []
    for project in options.projects:
        originals += sample_functions(project, options.sample_size, rng)
    mutants = [mutate_token(function, rng) for function in originals]
    undetected = find_undetected_mutants(originals, mutants)
    for index in sorted(undetected):
        _, before, after = find_first_difference(originals[index].code, mutants[index].code)
        print(f"{originals[index].language}:\n  {before.strip()}\n  {after.strip()}")
    language_counts = Counter(function.language for function in originals)
    print(f"{len(undetected)} of {len(originals):,} pairs", language_counts)


if __name__ == "__main__":
    main()
