"""Reading of a project's source files at a pinned commit, from its git directory."""

import tomllib
from itertools import batched
from pathlib import Path
from typing import NamedTuple

from astvec.languages.registry import detect_language
from astvec.sources.classification import classify_text
from astvec.syntax.batch import Source
from recipes.build_corpus import COPYLEFT_PATTERN, list_blobs, read_blobs
from recipes.path_filters import is_training_path
from recipes.problems import hash_to_unit_interval
from recipes.repositories import ensure_repository

PROJECTS_PATH = Path(__file__).with_name("projects.toml")
UNLIMITED_BYTES = 1 << 40
_BLOB_BATCH_SIZE = 500  # files for one git call
_LICENSE_HEADER_LENGTH = 3000  # characters


class Project(NamedTuple):
    """The files of one language in a GitHub repository, at one commit."""

    name: str  # "OWNER/REPOSITORY"
    commit: str
    language: str
    directory: str = "."


def read_training_projects() -> list[Project]:
    """Return the projects of projects.toml, without those that only the base model has read."""
    return [
        Project(name, commit, language)
        for language, table in tomllib.loads(PROJECTS_PATH.read_text("utf-8")).items()
        for name, (commit, _, *marks) in table.items()
        if "base" not in marks
    ]


def read_project(
    project: Project, repositories_directory: Path, max_bytes: int = UNLIMITED_BYTES
) -> dict[str, Source]:
    """Return the project's first-party production code, by path.

    Of a project that exceeds `max_bytes`, return a deterministic sample of whole directories.
    """
    repository = ensure_repository(project.name, repositories_directory)
    blob_ids = list_blobs(repository, project.commit, [project.directory], project.language)
    paths = sorted(
        filter(is_training_path, blob_ids),
        key=lambda path: (hash_to_unit_interval(path.rpartition("/")[0]), path),
    )
    sources = {}
    total_size = 0
    for batch in batched(paths, _BLOB_BATCH_SIZE, strict=False):
        for path, code in read_blobs(repository, {path: blob_ids[path] for path in batch}).items():
            source = Source(code, detect_language(path, code) or project.language)
            is_copyleft = COPYLEFT_PATTERN.search(code[:_LICENSE_HEADER_LENGTH])
            if total_size < max_bytes and not (is_copyleft or classify_text(source)):
                sources[path] = source
                total_size += len(code)
        if total_size >= max_bytes:
            break
    return dict(sorted(sources.items()))
