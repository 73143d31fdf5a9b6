"""Smoke tests of the timing benchmarks and of the code that they share."""

import ast
import sys

import pytest

from benchmarks import servers, speed, throughput
from benchmarks.support.charts import save_bar_chart, save_line_chart
from benchmarks.support.checkouts import PROJECTS_BY_SPLIT, load_pinned_projects
from benchmarks.support.commands import run_command
from benchmarks.support.parse_time import count_lines, load_directory, measure_parse_seconds
from tests.support.files import write_files


def test_throughput_times_each_command(project, capsys):
    throughput.main([str(project)])
    _, _, row, _ = capsys.readouterr().out.splitlines()
    assert row.startswith("| project |") and row.count(" s (") == 3


def test_speed_reports_median_of_each_command(capsys):
    commands = {"startup": [sys.executable, "-c", "pass"]}
    assert speed.time_commands(commands, parse_seconds=1, round_count=1)["startup"] > 0
    assert "times the parse" in capsys.readouterr().out


def test_server_edits_keep_code_valid(project, monkeypatch):
    monkeypatch.chdir(project)
    generator = servers.EditGenerator()
    text = original = generator.paths[0].read_text()
    for _ in range(20):
        text = generator.edit_text(text)
    assert ast.dump(ast.parse(text)) != ast.dump(ast.parse(original))


def test_failed_command_exits_with_its_error_output():
    with pytest.raises(SystemExit, match="ZeroDivisionError"):
        run_command(sys.executable, "-c", "1 / 0")


def test_parse_time_ignores_unreadable_files(tmp_path):
    write_files(tmp_path, {"a.py": "x = 1\n", "b.py": bytes(range(256))})
    sources = load_directory(tmp_path).values()
    assert count_lines(sources) == 1
    assert measure_parse_seconds(sources, visit_nodes=True) > 0


def test_every_review_project_is_pinned():
    assert set(" ".join(PROJECTS_BY_SPLIT.values()).split()) <= load_pinned_projects().keys()


def test_charts_are_saved(tmp_path):
    pytest.importorskip("matplotlib")
    save_bar_chart({"seconds": {"astvec": 1, "baseline": 100}}, tmp_path / "bars.png")
    save_line_chart({"seconds": {"astvec": {1: 2, 4: 1}}}, "batch size", tmp_path / "lines.png")
    assert len(list(tmp_path.glob("*.png"))) == 2
