"""Fixtures that point the recipes at generated data, and away from the bundled model."""

import shutil
import sys

import pytest
from threadpoolctl import threadpool_limits

from astvec.model import BUNDLED_MODEL_DIRECTORY
from astvec.network.serialization import load_model

pytest.importorskip("pyarrow")

from recipes import evaluation_sets, helper_pairs, projects, rewrite_sets
from tests.support.recipe_data import (
    write_corpus_directory,
    write_data_directory,
    write_repositories_directory,
)


@pytest.fixture(autouse=True)
def local_git_only(monkeypatch):
    """Make git fail, rather than clone from GitHub, if a repository is missing."""
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")


@pytest.fixture(autouse=True)
def single_thread():
    """Limit BLAS and OpenMP to one thread, which is much faster for tiny data on a busy machine."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def data_directory(tmp_path_factory):
    return write_data_directory(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="session")
def generated_corpus(tmp_path_factory):
    return write_corpus_directory(tmp_path_factory.mktemp("corpus"))


@pytest.fixture
def corpus_directory(generated_corpus, monkeypatch):
    monkeypatch.setattr(evaluation_sets, "REVISION_DISTRACTOR_COUNT", 16)
    return generated_corpus


@pytest.fixture(scope="session")
def generated_repositories(tmp_path_factory):
    return write_repositories_directory(tmp_path_factory.mktemp("repositories"))


@pytest.fixture
def repositories_directory(generated_repositories, monkeypatch):
    monkeypatch.setattr(projects, "PROJECTS_PATH", generated_repositories / "projects.toml")
    monkeypatch.setattr(rewrite_sets, "REWRITES_DIRECTORY", generated_repositories / "rewrites")
    monkeypatch.setattr(helper_pairs, "DATA_DIRECTORY", generated_repositories / "helpers")
    return generated_repositories


@pytest.fixture(scope="session")
def work_directory(tmp_path_factory):
    """Return a directory that the tests share, so that each project is parsed once."""
    return tmp_path_factory.mktemp("work")


@pytest.fixture(scope="session")
def bundled_model():
    return load_model(BUNDLED_MODEL_DIRECTORY)


@pytest.fixture
def run_recipe(monkeypatch, tmp_path):
    """Return a function that runs a recipe's `main`, and returns its copy of the bundled model."""

    def run(module, *arguments):
        model_directory = tmp_path / "model"
        if hasattr(module, "BUNDLED_MODEL_DIRECTORY"):
            shutil.copytree(BUNDLED_MODEL_DIRECTORY, model_directory, dirs_exist_ok=True)
            monkeypatch.setattr(module, "BUNDLED_MODEL_DIRECTORY", model_directory)
        monkeypatch.setattr(sys, "argv", [module.__name__, *map(str, arguments)])
        module.main()
        return model_directory

    return run
