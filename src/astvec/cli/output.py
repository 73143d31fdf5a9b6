"""Printing results to standard output."""

import json
import os
import sys
from collections.abc import Iterable
from typing import Any

from astvec.utils.messages import escape_control_characters

_MAX_CONFUSION_COUNT = 5  # the most frequent are printed; JSON has more
# A terminal that interprets escape sequences sets one of these. The Windows console prints them.
_ANSI_TERMINAL_VARIABLES = ("WT_SESSION", "TERM_PROGRAM", "TERM")


def print_lines(lines: Iterable[str]) -> None:
    """Print `lines` with their control characters escaped."""
    for line in lines:
        print(escape_control_characters(line))


def print_json(value: Any) -> None:
    """Print `value` as indented JSON."""
    print(json.dumps(value, indent=2))


def supports_color() -> bool:
    """Return whether standard output is a terminal on which colors are enabled."""
    if sys.platform == "win32" and not any(map(os.environ.get, _ANSI_TERMINAL_VARIABLES)):
        return False
    return (
        sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    )


def format_confusions(confusions: list[dict[str, Any]]) -> list[str]:
    """Return the lines that list a classifier's most frequent errors, if it made any."""
    lines = [
        f"  {confusion['count']:>5} of {confusion['label']} taken for {confusion['taken_for']}"
        for confusion in confusions[:_MAX_CONFUSION_COUNT]
    ]
    return ["most confused:", *lines] if lines else []
