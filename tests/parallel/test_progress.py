"""The progress bar."""

import io
import sys
import threading

import pytest

from astvec.parallel import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(("delay_seconds", "is_shown"), [(0, True), (3600, False)])
def test_bar_appears_after_the_delay_and_starts_no_thread(monkeypatch, delay_seconds, is_shown):
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    monkeypatch.setattr(progress, "DELAY_SECONDS", delay_seconds)
    threads = set(threading.enumerate())
    with progress.show_progress(total=10) as advance:
        advance(3)
        assert set(threading.enumerate()) <= threads  # a thread would rule out forked workers
    assert ("3/10" in terminal.getvalue()) == is_shown
