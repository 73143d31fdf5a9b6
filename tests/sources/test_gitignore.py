"""The ignore rules of git."""

from astvec.sources.discovery import find_sources
from tests.support.files import write_files


def test_nested_negated_and_repository_rules_are_applied(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    expected = ["a.py", "sub/c.py", "sub/keep_gen.py", "sub/out/d.py"]
    ignored = ["x_gen.py", "out/a.py", "sub/b.py", "local.py"]
    rules = {
        ".gitignore": "*_gen.py\n/out/\n!\n",
        "sub/.gitignore": "!keep_gen.py\nb.py",
        ".git/info/exclude": "local.py",
    }
    write_files(tmp_path, dict.fromkeys(expected + ignored, "x") | rules)
    assert [entry.path for entry in find_sources(["."])] == expected
    assert [entry.path for entry in find_sources(["sub"])] == expected[1:]
    # A path that is given explicitly is read even if it is ignored.
    assert [entry.path for entry in find_sources(["out"])] == ["out/a.py"]
