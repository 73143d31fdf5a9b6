"""Smoke tests of the benchmarks of `astvec review`."""

import json

from benchmarks import replay, review_latency, review_recall
from benchmarks.support.commands import CommandResult


def test_replay_collects_findings_of_both_tools(repositories, mock_jscpd, tmp_path, capsys):
    replay.main([str(repositories), str(tmp_path), "--commits", "1"])
    assert "| astvec copy | 100.0% | 1.00 |" in capsys.readouterr().out
    assert sorted(json.loads((tmp_path / "key.json").read_text())["copy"]) == ["astvec", "jscpd"]


def test_review_recall_finds_injected_copies(repositories, capsys):
    review_recall.main([str(repositories)])
    output = capsys.readouterr().out
    assert "| Verbatim copies that block | 4 | 100.0% |" in output
    assert "| Reimplementations named | 1 | 100.0% |" in output


def test_review_latency_times_each_command(repositories, monkeypatch, capsys):
    monkeypatch.setattr(review_latency, "run_command", lambda *_: CommandResult(0.5, 0, 0, ""))
    review_latency.main([str(repositories / "team+billing"), "--commits", "2"])
    assert capsys.readouterr().out.count("| 0.50 s | 0.50 s |") == 3
