"""Mine the sets of functions that a project's commits merged into one.

A commit merges a function if it deletes the definition and its callers then use another
function, the *survivor*, under the same name or a new one. Each output row locates the deleted
functions, and the survivor if it already existed, in the commit's parent. The detection is
heuristic, so only the rows that a labeler confirms go into `recipes/helpers/merges.csv`.

A run is resumable: it appends to OUTPUT/merges.jsonl, and skips the commits that are listed in
OUTPUT/merges.visited.
"""

import json
import re
import time
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from astvec.features.extractor import ProgramExtractor
from astvec.languages.registry import LANGUAGES, detect_language
from astvec.sources.classification import classify_text
from astvec.syntax.batch import Source, parse_batch
from astvec.syntax.tree import Tree
from recipes.arguments import create_parser
from recipes.helper_pairs import read_helper_projects
from recipes.path_filters import is_production_path
from recipes.repositories import ensure_repository, run_git

MAX_CHANGED_FILE_COUNT = 60
MAX_DELETED_FUNCTION_COUNT = 60
MAX_SEARCHED_FILE_COUNT = 25
MAX_SOURCE_LENGTH = 400_000

# In descending order of the expected yield. Commits that match neither are not read.
SUBJECT_PATTERNS = (
    re.compile(r"de-?dup|duplicat|consolidat|unif[yi]|\bdry\b|re-?use|\bshared?\b|centrali", re.I),
    re.compile(r"extract|refactor|common|helper|\butil|hoist|redundan|simplif|pull up", re.I),
)
DOCUMENTATION_DIRECTORY = re.compile(r"(?:^|/)docs?/")
IDENTIFIER = re.compile(r"[A-Za-z_]\w*")
CALL = re.compile(r"(?:\w+(?:\.|::|->))*(\w+)\(")


class Commit(NamedTuple):
    """A commit with one parent."""

    hash: str
    parent: str
    subject: str


class Function(NamedTuple):
    """The location of a named function."""

    path: str
    name: str
    start_line: int
    end_line: int


class Hunk(NamedTuple):
    """A hunk of a diff without context lines."""

    path: str
    removed_lines: list[str]
    added_lines: list[str]


def parse_functions(path: str, text: str) -> list[Function]:
    """Return the named functions of `text`, or none if it is generated or cannot be parsed."""
    source = Source(text, detect_language(path, text) or "")
    functions: list[Function] = []

    def collect_functions(_: list[int], tree: Tree) -> None:
        locations = ProgramExtractor(tree).iterate_locations()
        functions.extend(Function(path, name, start, end) for _, name, start, end in locations)

    if not classify_text(source):
        parse_batch([source], collect_functions, for_functions=True)
    return functions


def get_language_family(path: str) -> str | None:
    """Return the language family of `path`, or None if it is not production source code."""
    language = detect_language(path)
    is_included = is_production_path(path) and not DOCUMENTATION_DIRECTORY.search(path)
    return LANGUAGES[language].family if language and is_included else None


def read_git_output(repository: Path, *arguments: str) -> str:
    """Return the output of a git command as text. It is empty if an object is missing."""
    return run_git(repository, *arguments, check=False).decode(errors="replace")


@lru_cache(maxsize=256)
def read_source(repository: Path, revision: str, path: str) -> str:
    """Return the text of `path` at `revision`, or "" if it is absent or too long."""
    text = read_git_output(repository, "cat-file", "blob", f"{revision}:{path}")
    return text if len(text) <= MAX_SOURCE_LENGTH else ""


@lru_cache(maxsize=256)
def read_functions(repository: Path, revision: str, path: str) -> list[Function]:
    """Return the named functions of `path` at `revision`."""
    text = read_source(repository, revision, path)
    return parse_functions(path, text) if text else []


def list_candidate_commits(repository: Path, head: str) -> list[Commit]:
    """Return the ancestors of `head` whose subject suggests a merge, the most likely first."""
    log = read_git_output(
        repository, "log", "--no-merges", "--min-parents=1", "--format=%H %P %s", head
    )
    commits = [Commit(*line.split(" ", 2)) for line in log.split("\n") if line]
    matches = (
        commit
        for pattern in SUBJECT_PATTERNS
        for commit in commits
        if pattern.search(commit.subject)
    )
    return list(dict.fromkeys(matches))


def read_hunks(repository: Path, commit: Commit) -> list[Hunk]:
    """Return the hunks of `commit` in production source files, without context lines."""
    options = ("-r", "-U0", "--no-renames", "--no-ext-diff", "--no-textconv")
    patch = read_git_output(repository, "diff-tree", *options, commit.parent, commit.hash)
    hunks = []
    for file_patch in f"\n{patch}".split("\ndiff --git ")[1:]:
        header, *hunk_patches = file_patch.split("\n@@ ")
        path = header.partition("\n")[0].rpartition(" b/")[2]
        if not get_language_family(path):
            continue
        for hunk_patch in hunk_patches:
            lines = hunk_patch.split("\n")[1:]
            removed_lines = [line[1:] for line in lines if line.startswith("-")]
            added_lines = [line[1:] for line in lines if line.startswith("+")]
            hunks.append(Hunk(path, removed_lines, added_lines))
    return hunks


def find_deleted_functions(repository: Path, commit: Commit, hunks: list[Hunk]) -> list[Function]:
    """Return the outermost functions whose name `commit` no longer defines in their file."""
    deleted: list[Function] = []
    paths = {hunk.path for hunk in hunks if len(hunk.removed_lines) > len(hunk.added_lines) + 1}
    for path in sorted(paths):
        remaining = {function.name for function in read_functions(repository, commit.hash, path)}
        last_deleted_line = 0
        for function in read_functions(repository, commit.parent, path):
            if function.name not in remaining and function.start_line > last_deleted_line:
                deleted.append(function)
                last_deleted_line = function.end_line
    return deleted


def find_callee_replacements(hunks: Iterable[Hunk]) -> dict[tuple[str, str], set[str]]:
    """Map a path and a callee to its new names, from lines in which only that callee changed."""
    replacements = defaultdict(set)
    for hunk in hunks:
        added_by_shape = {CALL.sub("(", line).strip(): line for line in hunk.added_lines}
        for line in hunk.removed_lines:
            added_line = added_by_shape.get(CALL.sub("(", line).strip(), "")
            callees = zip(CALL.findall(line), CALL.findall(added_line), strict=False)
            changes = {(old, new) for old, new in callees if old != new}
            if len(changes) == 1:
                old, new = changes.pop()
                replacements[hunk.path, old].add(new)
    return replacements


def index_added_identifiers(hunks: Iterable[Hunk]) -> dict[str, set[str]]:
    """Map each identifier to the paths in which an added line contains it."""
    paths_by_identifier = defaultdict(set)
    for hunk in hunks:
        for identifier in IDENTIFIER.findall("\n".join(hunk.added_lines)):
            paths_by_identifier[identifier].add(hunk.path)
    return dict(paths_by_identifier)


def group_by_survivor(
    repository: Path,
    commit: Commit,
    hunks: list[Hunk],
    deleted: list[Function],
    added_identifiers: Container[str],
) -> dict[str, list[Function]]:
    """Group the `deleted` functions by the name that their callers use after `commit`."""
    replacements = find_callee_replacements(hunks)
    groups = defaultdict(list)
    for function in deleted:
        new_names = replacements.get((function.path, function.name)) or {
            new for (_, old), names in replacements.items() if old == function.name for new in names
        }
        text = read_source(repository, commit.hash, function.path)
        if len(new_names) == 1:
            groups[min(new_names)].append(function)
        elif function.name in added_identifiers or contains_call(text, function.name):
            groups[function.name].append(function)
    return groups


def contains_call(text: str, name: str) -> bool:
    """Return whether `text` calls `name`."""
    return name in text and bool(re.search(rf"\b{re.escape(name)}\(", text))


def find_definitions(
    repository: Path, revision: str, paths: Iterable[str], name: str
) -> list[Function]:
    """Return the functions called `name` in `paths` at `revision`."""
    return [
        function
        for path in sorted(paths)
        for function in read_functions(repository, revision, path)
        if function.name == name
    ]


def find_survivor(
    repository: Path, commit: Commit, name: str, family: str | None, added: dict[str, set[str]]
) -> Function | None:
    """Return the definition of `name` after `commit`, or None if it is absent or ambiguous.

    `added` is the result of `index_added_identifiers`.
    """
    changed_paths = [path for path in added.get(name, ()) if get_language_family(path) == family]
    definitions = find_definitions(repository, commit.hash, changed_paths, name)
    if not definitions:
        matches = read_git_output(
            repository, "grep", "--no-textconv", "-lIwF", "-e", name, commit.hash
        )
        paths = [match.partition(":")[2] for match in matches.splitlines()]
        paths = [path for path in paths if get_language_family(path) == family]
        if len(paths) <= MAX_SEARCHED_FILE_COUNT:
            definitions = find_definitions(repository, commit.hash, paths, name)
    if len(definitions) > 1:  # an added import names the survivor's module
        definitions = [
            function
            for function in definitions
            if PurePosixPath(function.path).stem in added and function.path not in changed_paths
        ]
    return definitions[0] if len(definitions) == 1 else None


def drop_wrappers(repository: Path, revision: str, members: Sequence[Function]) -> list[Function]:
    """Return the `members` that call no other member. If all do, they are recursive and stay."""
    names = {member.name for member in members}
    independent, recursive = [], []
    for member in members:
        lines = read_source(repository, revision, member.path).split("\n")
        code = "\n".join(lines[member.start_line - 1 : member.end_line])
        body = code.replace(member.name, "", 1)
        callees = {name for name in names if contains_call(body, name)}
        if not callees:
            independent.append(member)
        elif callees == {member.name}:
            recursive.append(member)
    return independent or recursive


def find_merged_sets(repository: Path, commit: Commit) -> Iterator[list[Function]]:
    """Yield each set of functions in the parent of `commit` that the commit merged."""
    hunks = read_hunks(repository, commit)
    if len({hunk.path for hunk in hunks}) > MAX_CHANGED_FILE_COUNT:
        return
    deleted = find_deleted_functions(repository, commit, hunks)
    if not 0 < len(deleted) <= MAX_DELETED_FUNCTION_COUNT:
        return
    added = index_added_identifiers(hunks)
    for name, members in group_by_survivor(repository, commit, hunks, deleted, added).items():
        family = get_language_family(members[0].path)
        if survivor := find_survivor(repository, commit, name, family, added):
            members += find_definitions(repository, commit.parent, [survivor.path], name)
            members = [member for member in members if get_language_family(member.path) == family]
            members = drop_wrappers(repository, commit.parent, sorted(set(members)))
            # Functions with one name in one file are overloads, or methods of different types.
            if len({(member.path, member.name) for member in members}) == len(members) > 1:
                yield members


def mine_project(project: str, repository: Path, head: str, output: Path, timeout: float) -> None:
    """Append the merges of `project` to `output`, starting no commit after `timeout` seconds."""
    deadline = time.monotonic() + timeout
    with output.open("a") as rows, output.with_suffix(".visited").open("a+") as visited_file:
        visited_file.seek(0)
        visited = set(visited_file.read().split())
        for commit in list_candidate_commits(repository, head):
            if time.monotonic() > deadline:
                break
            if commit.hash in visited:
                continue
            for index, members in enumerate(list(find_merged_sets(repository, commit))):
                row = {
                    "id": f"{commit.hash[:10]}-{index}",
                    "project": project,
                    "commit": commit.parent,
                    "subject": commit.subject,
                    "members": [member._asdict() for member in members],
                }
                print(json.dumps(row), file=rows, flush=True)
            print(commit.hash, file=visited_file, flush=True)


def main() -> None:
    """Mine each project of `recipes/helpers/projects.toml`."""
    parser = create_parser(__doc__, "repositories", "output")
    parser.add_argument("--timeout", type=float, default=30, help="seconds for each project")
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    output = options.output / "merges.jsonl"
    for project in read_helper_projects():
        repository = ensure_repository(project.name, options.repositories)
        mine_project(project.name, repository, project.commit, output, options.timeout)


if __name__ == "__main__":
    main()
