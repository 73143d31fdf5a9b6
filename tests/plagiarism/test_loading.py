"""Submissions that cannot be compared."""

import zipfile

import pytest

from astvec.sources import archives
from tests.support.billing import EXPORT, NOTICES, TOTAL
from tests.support.files import write_files
from tests.support.submissions import create_zip, get_names

UNREADABLE = {
    "broken/a.zip": (create_zip({"a.py": TOTAL})[:60], "a damaged archive"),
    "deep/a.zip": (create_zip({"b.zip": create_zip({"c.zip": create_zip({"d.zip": create_zip({"a.py": TOTAL})})})}), "3 archives deep"),
    "huge/a.zip": (create_zip({"a.py": " " * (9 << 20)}), "limit of 8 MB"),
    "rare/a.zip": (create_zip({"a.py": TOTAL}, zipfile.ZIP_BZIP2), "rare method"),
    "blank/a.py": ("# to do\n", "no code in it"),
    "zig/a.zig": ("let a = 1", "does not read"),
}  # fmt: skip


@pytest.mark.parametrize(
    "output_format", ["text", "json", "csv", "markdown", "html", "sarif", "gitlab"]
)
def test_every_format_lists_skipped_submissions_with_reasons(cli, tmp_path, output_format):
    write_files(
        tmp_path,
        {"a/a.py": TOTAL, "b/a.py": EXPORT}
        | {name: content for name, (content, _) in UNREADABLE.items()},
    )
    (tmp_path / "absent").mkdir()
    result = cli("clones", ".", "--unit", "folder", "--format", output_format)
    for name, (_, reason) in (UNREADABLE | {"absent/": ("", "no source code")}).items():
        assert name.split("/")[0] in result.out + result.err and reason in result.out + result.err


def test_oversized_archive_skips_only_its_submission(scan, monkeypatch):
    monkeypatch.setattr(archives, "MAX_INNER_BYTES", 1 << 20)
    oversized_archive = create_zip(
        {"x.zip": create_zip({f"{n}.py": " " * 600_000 for n in range(9)})}
    )
    files = {
        "a.zip": oversized_archive,
        "b.zip": create_zip({"a.py": TOTAL}),
        "c.zip": create_zip({"a.py": TOTAL}),
    }
    report = scan({"all.zip": create_zip(files)}, "all.zip", "--unit", "folder")
    assert (len(report["groups"]), get_names(report["unread"])) == (1, ["a.zip"])
    assert any("limit of 1 MB" in file["reason"] for file in report["skipped"])


def test_unmodified_starter_code_is_skipped_and_not_paired(scan):
    files = {
        "start.py": TOTAL,
        "c/a.py": TOTAL,
        "c/b.py": TOTAL,
        "c/c.py": NOTICES,
        "c/d.py": EXPORT,
    }
    report = scan(files, "c", "--unit", "file", "--starter", "start.py")
    assert (report["groups"], [submission["path"] for submission in report["unread"]]) == (
        [],
        ["c/a.py", "c/b.py"],
    )


STARTER = {"handout/task.py": f"import os\n{NOTICES}", "handout/README.md": ""}


def scan_with_starter(scan, files):
    files = STARTER | {f"c/{path}": content for path, content in files.items()}
    return scan(files, "c", "--unit", "folder", "--starter", "handout")


def test_untouched_starter_file_does_not_change_the_pair(scan):
    files = {"a/own.py": TOTAL, "a/task.py": STARTER["handout/task.py"], "b/own.py": TOTAL}
    report = scan_with_starter(scan, files)
    assert [(pair["score"], pair["kind"]) for pair in report["groups"]] == [(1, "exact")]
    assert report["submissions"][0]["starter_files"] == ["task.py"]


def test_starter_code_with_other_imports_is_not_compared(scan):
    files = {f"{name}/task.py": f"import sys\n{NOTICES}" for name in "ab"}
    report = scan_with_starter(scan, files | {"c/task.py": TOTAL, "d/task.py": EXPORT})
    assert (report["groups"], get_names(report["unread"])) == ([], ["a", "b"])


def test_skip_reason_names_the_unread_file_beside_starter_code(scan):
    files = {f"{name}/{path}": text for name in "ab" for path, text in STARTER.items()}
    files |= {"a/answer.docx": "", "c/task.py": TOTAL, "d/task.py": EXPORT}
    assert [submission["reason"] for submission in scan_with_starter(scan, files)["unread"]] == [
        "answer.docx: no source code in it",
        "nothing but the starter code",
    ]


def test_starter_lines_are_reported(scan):
    files = {"a/task.py": f"{TOTAL}\n{NOTICES}", "b/task.py": EXPORT}
    first_line = TOTAL.count("\n") + 2
    submissions = scan_with_starter(scan, files)["submissions"]
    assert [submission["starter_lines"] for submission in submissions] == [
        [[[first_line, first_line + NOTICES.count("\n") - 1]]],
        [[]],
    ]
