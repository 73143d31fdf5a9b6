"""Tests of the shell completion script."""

import pytest


def test_completion_script_lists_options(cli, capsys):
    with pytest.raises(SystemExit):
        cli("--completion", "bash")
    assert "--fail-on-new" in capsys.readouterr().out
