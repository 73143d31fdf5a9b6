"""Tests of selecting files by settings and by language."""

from tests.support.billing import NOTICES, TOTAL
from tests.support.files import write_files


def test_search_applies_exclude_setting_and_options(cli, tmp_path):
    files = {"a.py": TOTAL, "old/b.py": TOTAL, "vendor/c.py": TOTAL, "d.py": NOTICES}
    write_files(tmp_path, files | {"astvec.toml": "exclude = ['old']"})

    def search_paths(*options):
        hits = cli("search", "a.py", ".", "--format", "json", *options).json
        return [hit["path"] for hit in hits]

    assert search_paths() == ["d.py"]
    assert search_paths("--all-files", "--exclude", "d.py") == ["vendor/c.py"]


def test_files_in_unsupported_languages_are_counted_and_listed(scan, cli):
    report = scan({"a.py": TOTAL, "b.zig": "", "c.zig": "", "run": "#!/bin/perl", "notes.md": ""})
    assert report["summary"]["other_languages"] == {"Zig": 2, "Perl": 1}
    assert [file["path"] for file in report["skipped"]] == ["b.zig", "c.zig", "run"]
    assert "other languages: 2 Zig, 1 Perl" in cli("clones", ".").out
