"""Tiny projects and datasets for the benchmarks' smoke tests, and a mock of jscpd."""

import json
import shutil
from pathlib import Path

import pytest

from benchmarks.support import checkouts, jscpd
from benchmarks.support.programs import write_parquet
from recipes.projects import Project
from tests.support.billing import EXPORT, NOTICES, TOTAL
from tests.support.files import ROOT
from tests.support.repositories import commit, git
from tests.support.toy_data import make_toy_rows


@pytest.fixture
def project(tmp_path):
    """Return a copy of the examples."""
    return shutil.copytree(ROOT / "examples", tmp_path / "project")


@pytest.fixture
def data_directory(tmp_path):
    """Return a DATA directory whose `codenet_python` dataset has 20 toy programs."""
    write_parquet(tmp_path / "data/codenet_python/programs.parquet", make_toy_rows(4))
    return tmp_path / "data"


@pytest.fixture
def repositories(tmp_path, monkeypatch):
    """Return a directory with the only project of the test split, whose last commit adds a copy."""
    repository = tmp_path / "repositories/team+billing"
    commit(repository, {"README.md": ""})
    commit(repository, {"a.py": TOTAL, "b.py": NOTICES, "c.py": EXPORT})
    commit(repository, {"d.py": TOTAL})
    project = Project("team/billing", git("rev-parse", "HEAD", cwd=repository), "python")
    rewrite = {"path": "a.py", "name": "invoice_total", "code": TOTAL.replace("subtotal", "net")}
    pinned_projects = {project.name: (project, [rewrite])}
    monkeypatch.setitem(checkouts.PROJECTS_BY_SPLIT, "test", project.name)
    monkeypatch.setattr(checkouts, "load_pinned_projects", lambda: pinned_projects)
    return repository.parent


@pytest.fixture
def mock_jscpd(monkeypatch):
    """Replace jscpd with a mock that reports each pair of identical Python files as new."""

    def describe(path):
        return {"name": str(path), "start": 1, "end": len(path.read_text().splitlines())}

    def write_report(_executable, directory, *options):
        first_paths = {}
        duplicates = []
        for path in sorted(directory.resolve().rglob("*.py")):
            first_path = first_paths.setdefault(path.read_text(), path)
            if first_path != path:
                sides = {"firstFile": describe(first_path), "secondFile": describe(path)}
                duplicates.append(sides | {"lines": describe(path)["end"], "isNew": True})
        Path(options[-1], "jscpd-report.json").write_text(json.dumps({"duplicates": duplicates}))

    monkeypatch.setattr(jscpd, "run_command", write_report)
