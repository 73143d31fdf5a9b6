import importlib
import runpy
import sys

import pytest

from tests.support.files import ROOT

PATHS = sorted((ROOT / "recipes").glob("[!_]*.py"))
SCRIPT_PATHS = [path for path in PATHS if '__name__ == "__main__"' in path.read_text()]


def import_recipe(path):
    """Import a recipe, or skip the test if it needs an optional package that is missing."""
    try:
        return importlib.import_module(f"recipes.{path.stem}")
    except ModuleNotFoundError as error:
        if error.name in ("torch", "sklearn"):
            pytest.importorskip(error.name)
        raise


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
def test_module_imports(path):
    assert import_recipe(path).__doc__


@pytest.mark.parametrize("path", SCRIPT_PATHS, ids=lambda path: path.stem)
def test_script_prints_help(path, monkeypatch, capsys):
    import_recipe(path)
    monkeypatch.setattr(sys, "argv", [path.name, "--help"])
    with pytest.raises(SystemExit) as exit_info:
        runpy.run_path(str(path), run_name="__main__")
    assert exit_info.value.code == 0
    assert "usage:" in capsys.readouterr().out
