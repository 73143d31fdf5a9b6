"""Checkouts of the projects that `review` is measured on. No clone group of theirs was labeled."""

import tempfile
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import chdir
from pathlib import Path

import recipes
from astvec.languages.registry import LANGUAGES
from benchmarks.support.commands import run_git
from recipes.helper_pairs import read_helper_projects
from recipes.projects import Project
from recipes.repositories import ensure_repository

type Rewrite = dict[str, str]  # the `path` and `name` of a function, and the `code` of its rewrite

PROJECTS_BY_SPLIT = {
    "validation": (
        "pallets/click moment/luxon mobxjs/mobx brettwooldridge/HikariCP serde-rs/json "
        "Seldaek/monolog Shopify/liquid ajalt/clikt restsharp/RestSharp etcd-io/bbolt "
        "ninja-build/ninja apache/commons-text chartjs/Chart.js duke-git/lancet"
    ),
    "test": (
        "pallets/werkzeug mahmoud/boltons Leaflet/Leaflet valyala/fasthttp google/gson "
        "petgraph/petgraph symfony/console rack/rack icsharpcode/SharpZipLib square/kotlinpoet "
        "redis/hiredis servo/rust-url"
    ),
}
# "agent" and "mature" are the test projects of `recipes/helpers/`, by origin.
SPLITS = (*PROJECTS_BY_SPLIT, "agent", "mature")


def load_pinned_projects() -> dict[str, tuple[Project, list[Rewrite]]]:
    """Return the projects that have model-written rewrites, by name. None was trained on."""
    projects = {}
    for path in Path(recipes.__file__).with_name("rewrites").glob("*.toml"):
        for table in tomllib.loads(path.read_text("utf-8"))["project"]:
            project = Project(table["name"], table["commit"], table["language"], table["folder"])
            projects[project.name] = project, table.get("rewrite", [])
    return projects


def list_projects(split: str) -> list[tuple[Project, list[Rewrite]]]:
    """Return the projects of one of `SPLITS`, each with its rewrites."""
    if split in PROJECTS_BY_SPLIT:
        pinned_projects = load_pinned_projects()
        return [pinned_projects[name] for name in PROJECTS_BY_SPLIT[split].split()]
    return [
        (Project(project.name, project.commit, project.language), [])
        for project in read_helper_projects()
        if (project.split, project.origin) == ("test", split)
    ]


def iterate_checkouts(split: str, repositories: Path) -> Iterator[tuple[Project, list[Rewrite]]]:
    """Yield each project of `split` while a temporary checkout of it is the working directory."""
    for project, rewrites in list_projects(split):
        repository = ensure_repository(project.name, repositories).resolve()
        with tempfile.TemporaryDirectory() as directory, chdir(directory):
            run_git("clone", "--shared", "--no-checkout", repository, ".")
            run_git("checkout", "--force", project.commit)
            yield project, rewrites


def list_recent_commits(languages: Iterable[str], count: int) -> list[str]:
    """Return the last `count` non-merge commits that change code in `languages`, newest first."""
    patterns = [f"*{suffix}" for name in languages for suffix in LANGUAGES[name].suffixes.split()]
    return run_git("rev-list", "--no-merges", f"-{count}", "HEAD", "--", *patterns).split()
