"""Text queries with their answers, for fitting and measuring search by description.

There are three sources: the benchmark of semble (github.com/MinishLab/semble, MIT), which is read
from a checkout (commit 0fffea4); the model-written questions in `questions/`; and the
descriptions in `rewrites/`.
"""

import json
import tomllib
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from astvec.index.definition_builder import DefinitionIndexer
from astvec.index.tables import Location
from astvec.languages.registry import detect_language
from astvec.network.serialization import SavedModel
from astvec.retrieval.corpus import Corpus, build_corpus
from astvec.sources.classification import classify_file_name, is_test_path
from astvec.sources.source_file import SourceEntry
from recipes.repositories import ensure_repository, iterate_blobs, read_files
from recipes.rewrite_sets import read_rewrite_tables

QUESTIONS_DIRECTORY = Path(__file__).with_name("questions")

# semble's projects by split. Left out are those in other languages, those that are reserved for
# independent evaluation, and messagepack-csharp, whose pinned commit was not available.
SEMBLE_PROJECTS = {
    "fitting": (
        "aiohttp fastapi flask model2vec pydantic requests express redux gin commons-lang monolog "
        "tokio trpc cats alamofire zod nlohmann-json newtonsoft-json exposed circe snapkit libuv "
        "bats-core lazy.nvim bash-it laravel-framework ktor redis abseil-cpp mini.nvim"
    ),
    "test": (
        "httpx starlette chi jackson-databind sinatra serde vitest kotlinx-coroutines http4s vapor "
        "fmtlib telescope.nvim nvm rails curl"
    ),
}


class Source(StrEnum):
    """Where queries come from."""

    SEMBLE = "semble"
    QUESTIONS = "questions"
    DESCRIPTIONS = "descriptions"

    @property
    def metric_name(self) -> str:
        """The name of what `LabeledQuery.evaluate` returns for its queries."""
        return "NDCG@10" if self is Source.SEMBLE else "top 5"


class Target(NamedTuple):
    """An answer: a file, and optionally a definition's name or a range of lines in it."""

    path: str  # or its last components; empty for any file
    name: str = ""
    start_line: int = 0
    end_line: int = 0

    def matches(self, location: Location) -> bool:
        """Return whether the hit at `location` is this answer."""
        overlaps = location.start_line <= self.end_line and location.end_line >= self.start_line
        return (
            (not self.path or f"/{location.path}".endswith(f"/{self.path}"))
            and self.name in ("", location.name)
            and (overlaps or not self.end_line)
        )


class LabeledQuery(NamedTuple):
    """A query and its answers, of which it has none if the project has no such code."""

    text: str
    targets: list[Target]

    def evaluate(self, hits: list[Location], source: Source) -> float:
        """Return NDCG@10 as semble defines it, or for another source whether the top 5 answer."""
        matches = [[*map(target.matches, hits[:10])] for target in self.targets]
        ranks = {is_match.index(True) for is_match in matches if any(is_match)}
        if source != Source.SEMBLE:
            return float(any(rank < 5 for rank in ranks))
        gains = 1 / np.log2(np.arange(10) + 2)
        return float(gains[list(ranks)].sum() / gains[: len(self.targets)].sum())


class QuerySet(NamedTuple):
    """The queries of one source for one project."""

    source: Source
    repository: str  # "OWNER/REPOSITORY"
    commit: str
    directory: str
    queries: list[LabeledQuery]

    def read_entries(self, repositories_directory: Path) -> list[SourceEntry]:
        """Return the source files in `directory`, with paths from the repository's root."""
        repository = ensure_repository(self.repository, repositories_directory)
        blobs = iterate_blobs(repository, self.commit, self.directory)
        paths = [blob.path for blob in blobs if detect_language(blob.path)]
        return [
            SourceEntry(
                path,
                size=len(data),
                skip_reason=classify_file_name(Path(path).name),
                data=data,
                classify_content=True,
                is_test=is_test_path(path.removeprefix(f"{self.directory}/")),
            )
            for path, data in read_files(repository, self.commit, paths).items()
        ]


def index_entries(entries: list[SourceEntry], model: SavedModel) -> Corpus:
    """Index `entries` as `astvec search` does."""
    return build_corpus(DefinitionIndexer(model, cached=True, jobs=None).build(entries))


def read_query_sets(split: str, semble_checkout: Path) -> Iterator[QuerySet]:
    """Yield the projects of all sources in `split`, which is "fitting" or "test"."""
    yield from read_semble_sets(split, semble_checkout)
    yield from read_question_sets(split)
    yield from read_description_sets(split)
    if split == "fitting":  # cross-validation replaces this split
        yield from read_description_sets("validation")


def read_semble_projects(checkout: Path) -> dict[str, QuerySet]:
    """Return the projects in a checkout of semble by its names for them, without their queries."""
    return {
        project["name"]: QuerySet(
            Source.SEMBLE,
            project["url"].removeprefix("https://github.com/").removesuffix(".git"),
            project["revision"],
            project.get("benchmark_root") or ".",
            queries=[],
        )
        for project in _read_json(checkout / "benchmarks/repos.json")
    }


def read_semble_sets(split: str, checkout: Path) -> Iterator[QuerySet]:
    """Yield the projects of `split`, "fitting" or "test", from a checkout of semble."""
    projects = read_semble_projects(checkout)
    for name in SEMBLE_PROJECTS[split].split():
        queries = [
            LabeledQuery(
                item["query"],
                [*map(_parse_semble_target, item["relevant"] + item.get("secondary", []))],
            )
            for item in _read_json(checkout / f"benchmarks/annotations/{name}.json")
        ]
        yield projects[name]._replace(queries=queries)


def read_question_sets(split: str) -> Iterator[QuerySet]:
    """Yield the projects of `split`, "fitting" or "test", with their questions."""
    path = QUESTIONS_DIRECTORY / f"{split}.toml"
    for project in tomllib.loads(path.read_text("utf-8"))["project"]:
        queries = [
            LabeledQuery(text, [Target(*answer.rpartition(":")[::2]) for answer in answers.split()])
            for text, answers in project["answerable"].items()
        ]
        queries += [LabeledQuery(text, []) for text in project["unanswerable"]]
        yield QuerySet(
            Source.QUESTIONS, project["name"], project["commit"], project["folder"], queries
        )


def read_description_sets(split: str) -> Iterator[QuerySet]:
    """Yield the projects of `split`, "fitting", "validation" or "test", with their descriptions."""
    for project in read_rewrite_tables(split):
        if queries := [
            LabeledQuery(case["query"], [Target(case["path"], case["name"])])
            for case in project.get("rewrite", [])
        ]:
            pin = project["name"], project["commit"], project["folder"]
            yield QuerySet(Source.DESCRIPTIONS, *pin, queries)


def _parse_semble_target(target: str | dict[str, Any]) -> Target:
    if isinstance(target, str):
        return Target(target)
    return Target(target["path"], "", target.get("start_line", 0), target.get("end_line", 0))


def _read_json(path: Path) -> Any:
    return json.loads(path.read_text("utf-8"))
