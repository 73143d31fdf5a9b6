"""Shutdown of both servers."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize("server", ["mcp", "lsp"])
def test_server_exits_when_its_input_is_closed(cli, server):
    process = subprocess.run(
        [sys.executable, "-m", "astvec", server],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=60,
    )
    assert (process.returncode, process.stdout) == (0, b"")
