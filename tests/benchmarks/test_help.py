"""Tests that every benchmark imports without its optional baselines and prints its usage."""

import importlib
import pkgutil

import pytest

import benchmarks

SCRIPTS = [module.name for module in pkgutil.iter_modules(benchmarks.__path__) if not module.ispkg]


@pytest.mark.parametrize("name", SCRIPTS)
def test_help_shows_command(name, capsys):
    with pytest.raises(SystemExit, check=lambda error: error.code == 0):
        importlib.import_module(f"benchmarks.{name}").main(["--help"])
    assert f"python -m benchmarks.{name} " in capsys.readouterr().out
