"""Detection of terminals that show colors."""

from types import SimpleNamespace

import pytest

from astvec.cli import output


@pytest.mark.parametrize(
    ("platform", "environment", "expected"),
    [
        ("linux", {}, True),
        ("linux", {"NO_COLOR": "1"}, False),
        ("win32", {}, False),
        ("win32", {"WT_SESSION": "1"}, True),
    ],
)
def test_color_needs_a_terminal_that_interprets_it(monkeypatch, platform, environment, expected):
    terminal = SimpleNamespace(isatty=lambda: True)
    monkeypatch.setattr(output, "sys", SimpleNamespace(platform=platform, stdout=terminal))
    monkeypatch.setattr(output, "os", SimpleNamespace(environ=environment))
    assert output.supports_color() == expected
