"""Path operations, with the rules of Windows on any platform."""

import ntpath
from types import SimpleNamespace

import pytest

from astvec.utils import paths


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (r"C:\project\src\a.py", "src/a.py"),
        (r"c:\PROJECT\a.py", "a.py"),
        (r"C:\other\a.py", "../other/a.py"),
        (r"D:\other\a.py", "D:/other/a.py"),
        (r"\\host\share\a.py", "//host/share/a.py"),
    ],
)
def test_relative_path_is_absolute_only_across_drives(monkeypatch, path, expected):
    monkeypatch.setattr(paths, "os", SimpleNamespace(path=ntpath, sep=ntpath.sep))
    assert paths.to_relative_path(path, r"C:\project") == expected


def test_junction_is_a_link():
    assert paths.is_link(SimpleNamespace(is_symlink=lambda: False, is_junction=lambda: True))
