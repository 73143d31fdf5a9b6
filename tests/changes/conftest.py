import os

import pytest

from tests.support.repositories import change, commit


@pytest.fixture
def run_review(cli, tmp_path):
    """Return a function that commits `before`, applies `after`, and returns the JSON report."""

    def run(before, after, *options):
        commit(tmp_path, before)
        change(tmp_path, after)
        return cli("review", "--format", "json", *options).json

    return run


@pytest.fixture(autouse=True)
def isolated_environment(monkeypatch):
    """Hide the CI job or the hook that runs the tests."""
    for name in list(os.environ):
        if name.startswith(("GITHUB_", "GITLAB_", "CI_", "PRE_COMMIT")):
            monkeypatch.delenv(name)


@pytest.fixture
def set_variables(monkeypatch):
    """Return a function that sets environment variables."""

    def set_all(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))

    return set_all


@pytest.fixture
def list_blocked_paths(cli):
    """Return a function that reviews, and returns the path of each blocking finding."""

    def run(*options):
        report = cli("review", "--no-semantic", "--format", "json", *options).json
        return sorted(item["place"]["path"] for item in report["findings"] if item["blocking"])

    return run
