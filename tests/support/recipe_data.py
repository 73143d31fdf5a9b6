"""Tiny generated data sets and git repositories, in the formats that the recipes read."""

import os
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq

from tests.support.files import write_files
from tests.support.repositories import git

NOUNS = ["price", "width", "packet", "score", "voltage", "salary", "margin", "weight"]
VERBS = ["scale", "merge", "clamp"]
FUNCTION_NAMES = [f"{verb}_{noun}" for noun in NOUNS for verb in VERBS]
PROJECT_NAMES = ["example/first", "example/second"]
ATCODER_LABELS = ["p25", "p38", "p0", "p21", "p1", "p2"]  # two each in "valid", "test" and "train"
_STATEMENTS = [
    "total = total + {0}",
    "total = total * count - {0}",
    "count = count % {0} + total",
    "count = abs(total - {0})",
    "total = max(total, count / {0})",
]


def make_function(name, seed, language="python", statement_count=8):
    """Return a documented function whose statements depend only on `seed`."""
    rng = Random(seed)
    noun = name.rpartition("_")[2]
    statements = [
        rng.choice(_STATEMENTS).format(rng.randrange(2, 99)).replace("total", noun)
        for _ in range(statement_count)
    ]
    if language == "python":
        summary = f'"""Return the result of {name.replace("_", " ")} for all items."""'
        body = "".join(f"    {line}\n" for line in [summary, *statements, f"return {noun}"])
        return f"def {name}({noun}, count):\n{body}"
    body = "".join(f"    {line};\n" for line in [*statements, f"return {noun}"])
    function = f"int {name}(int {noun}, int count) {{\n{body}}}\n"
    return f"class Main {{\n{function}}}\n" if language == "java" else function


def make_module(seed):
    """Return a Python module with a function for each of `FUNCTION_NAMES`."""
    return "\n\n".join(make_function(name, f"{seed}{name}") for name in FUNCTION_NAMES)


def write_parquet(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.Table.from_pylist(rows), path)


def _make_problem_rows(labels, languages, solution_count, statement_count=4):
    return [
        {
            "code": make_function(
                f"solve_{NOUNS[problem_index % len(NOUNS)]}",
                f"{label}{language}{solution_index}",
                language,
                statement_count,
            ),
            "language": language,
            "label": label,
        }
        for problem_index, label in enumerate(labels)
        for language in languages
        for solution_index in range(solution_count)
    ]


def write_data_directory(root):
    """Write the contest data sets and ConPlag."""
    poj_labels = ["1", "2", "3", "4", "65", "66", "90", "91"]
    write_parquet(root / "poj104/programs.parquet", _make_problem_rows(poj_labels, ["c"], 6, 24))
    atcoder_rows = _make_problem_rows(ATCODER_LABELS, ["cpp", "python"], 2)
    atcoder_rows += _make_problem_rows(ATCODER_LABELS, ["java"], 2, 24)
    write_parquet(root / "atcoder/programs.parquet", atcoder_rows)
    for name in ("codenet_python", "codenet_cpp", "codenet_ruby_go"):
        write_parquet(root / name / "programs.parquet", _make_problem_rows([name], ["python"], 2))

    # Two chains of six programs, in each of which the second program copies the first.
    programs = [
        {
            "id": f"{cohort}{index}",
            "code": make_function("solve_price", f"{cohort}{max(index, 1)}", "java", 24),
        }
        for cohort in "ab"
        for index in range(6)
    ]
    pairs = [
        {"id1": f"{cohort}{index}", "id2": f"{cohort}{index + 1}", "label": index == 0}
        | {"split": split}
        for cohort, split in (("a", "train"), ("b", "test"))
        for index in range(5)
    ]
    write_parquet(root / "conplag/programs.parquet", programs)
    write_parquet(root / "conplag/pairs.parquet", pairs)
    return root


def write_corpus_directory(root):
    """Write solutions, and a library in which eight functions were edited."""
    solutions = [
        row | {"split": split}
        for split in ("train", "valid")
        for collection in ("exercism", "algorithms")
        for row in _make_problem_rows(
            [f"{collection}/{noun}-{split}-{collection}" for noun in NOUNS[:4]], ["python", "c"], 2
        )
    ]
    write_parquet(root / "solutions.parquet", solutions)
    library_files = [
        {
            "project": f"example/{split}",
            "family": split,
            "revision": revision,
            "path": "library.py",
            "language": "python",
            "code": "\n\n".join(
                make_function(name, f"{split}{name}", statement_count=statement_count)
                for name in names
            ),
            "split": split,
        }
        for split in ("train", "valid")
        for revision, names, statement_count in (
            ("old", FUNCTION_NAMES[:8], 8),
            ("new", FUNCTION_NAMES, 11),
        )
    ]
    write_parquet(root / "libraries.parquet", library_files)
    return root


def write_repository(repositories_directory, name, *revisions):
    """Commit each mapping of paths to code, six years apart, and return the commit ids."""
    work_tree = repositories_directory / "work" / name
    git_directory = repositories_directory / name.replace("/", "+")
    git("init", "--bare", git_directory)
    environment = os.environ | {
        "GIT_DIR": str(git_directory),
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_SYSTEM": os.devnull,
    }
    commits = []
    for index, files in enumerate(revisions):
        directory = write_files(work_tree / str(index), files)
        environment["GIT_WORK_TREE"] = str(directory)
        for role in ("AUTHOR", "COMMITTER"):
            environment[f"GIT_{role}_NAME"] = "astvec"
            environment[f"GIT_{role}_EMAIL"] = "tests@astvec.invalid"
            environment[f"GIT_{role}_DATE"] = f"{2010 + 6 * index}-01-01T00:00:00Z"
        git("add", "--all", cwd=directory, env=environment)
        git("commit", "--message", "Change", cwd=directory, env=environment)
        commits.append(git("rev-parse", "HEAD", env=environment))
    return commits


def write_repositories_directory(root):
    """Write the repositories of `PROJECT_NAMES`, a projects.toml, rewrites and helper pairs."""
    projects = "[python]\n"
    for name in PROJECT_NAMES:
        new_files = {"library.py": make_module(name), "tests/test_library.py": make_module("test")}
        _, commit = write_repository(root, name, {"library.py": make_module("old")}, new_files)
        projects += f'"{name}" = ["{commit}", "MIT"]\n'
    rewrites = (
        f'[[project]]\nname = "{name}"\ncommit = "{commit}"\nlanguage = "python"\nfolder = "."\n'
    )
    for original in [*FUNCTION_NAMES[:4], "absent_function"]:
        code = make_function(f"new_{original}", f"{name}{original}", statement_count=9)
        rewrites += (
            f'[[project.rewrite]]\npath = "library.py"\nname = "{original}"\n'
            f"query = \"{original.replace('_', ' ')}\"\ncode = '''\n{code}'''\n"
        )
    second_line = make_function("first", "").count("\n") + 3
    files = {
        "projects.toml": projects,
        "rewrites/fitting.toml": rewrites,
        "helpers/projects.toml": f'["{name}"]\ncommit = "{commit}"\nlanguage = "python"\n'
        'origin = "agent"\nsplit = "train"\nlicense = "MIT"\n',
        "helpers/candidates.csv": "project,path,line,other_path,other_line,weight,label,is_marginal\n"
        f"{name},library.py,1,library.py,{second_line},0,equivalent,0\n",
        "helpers/merges.csv": "project,commit,merge,path,line\n",
    }
    return write_files(root, files)
