"""Polling for modified files."""

from types import SimpleNamespace

import pytest

from astvec.servers import file_watcher

SECOND = 1_000_000_000


@pytest.mark.parametrize(
    ("timestamp", "expected"), [(100 * SECOND, {"a"}), (100 * SECOND + 1, set())]
)
def test_file_is_read_again_if_a_coarse_timestamp_could_hide_a_write(
    monkeypatch, timestamp, expected
):
    monkeypatch.setattr(file_watcher, "_read_signature", lambda _: (timestamp, timestamp, 1))
    monkeypatch.setattr(file_watcher, "time", SimpleNamespace(time_ns=lambda: 101 * SECOND))
    assert file_watcher.FileWatcher(["a"]).poll_changes() == expected
