"""A class as a learning platform gives it: everyone is compared or named."""

import csv
import io
import json
import tarfile
import zipfile

import pytest

from astvec.sources import archives
from tests.support.billing import EXPORT, NOTICES, TOTAL
from tests.support.files import write_files


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(name, text):
    buffer, info = io.BytesIO(), tarfile.TarInfo(name)
    info.size = len(text)
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        archive.addfile(info, io.BytesIO(text.encode()))
    return buffer.getvalue()


def names(items):
    return [item["path"].rpartition("/")[2] for item in items]


NOTEBOOK = json.dumps({"cells": [{"cell_type": "code", "source": TOTAL}]})


@pytest.mark.parametrize(
    "files",
    [
        {"vendor/a.py": TOTAL, "LICENSE": "", "vendor/LICENSE": ""},
        {"node_modules/a.py": TOTAL, "main.py": "run()"},
        {"node_modules/x/a.py": TOTAL, "node_modules/x/package.json": "{}"},
        {"generated/a_pb2.py": TOTAL, "main.py": "run()"},
        {"a.py": TOTAL, ".gitattributes": "* linguist-generated", "astvec.toml": "exclude = '*'"},
        {"a.ipynb": NOTEBOOK},
        {"a.zip": zipped({"x\\b.ZIP": zipped({"../a.py": TOTAL}), "__MACOSX/._a.py": "\0"})},
        {"a.tar.gz": tarred("./a.py", TOTAL)},
    ],
    ids=lambda files: next(iter(files)),
)
def test_nothing_in_a_submission_hides_its_code(scan, files):
    others = {"a/main.py": TOTAL, "c/main.py": NOTICES}
    report = scan(
        {f"b/{name}": content for name, content in files.items()} | others, "--unit", "folder"
    )
    assert [cluster["members"] for cluster in report["clusters"]] == [["a", "b"]]


def test_installed_packages_are_counted_and_make_no_pair(scan):
    library = {".venv/pyvenv.cfg": "", ".venv/lib/x.py": EXPORT}
    files = {f"{student}/{name}": text for student in "ab" for name, text in library.items()}
    report = scan(files | {"a/main.py": TOTAL, "b/main.py": NOTICES}, "--unit", "folder")
    assert (report["groups"], report["summary"]["left_out"]["vendored"]) == ([], 2)


LAYOUTS = {
    "Moodle": (
        {"Ann Lee_11_assignsubmission_file_/a.py": TOTAL, "Ann Lee_11_assignsubmission_onlinetext_/t.html": "",
         "Bo_12_assignsubmission_file_/w.zip": zipped({"a.py": TOTAL}), "Cy_13_assignsubmission_file_/a.pdf": ""},
        ["Ann Lee_11", "Bo_12"], ["Cy_13"],
    ),
    "flat Moodle": (
        {"Ann_11_assignsubmission_file_a.py": TOTAL, "Ann_11_assignsubmission_file_b.py": "go()",
         "Bo_12_assignsubmission_file_a.py": TOTAL, "Cy_13_assignsubmission_file_a.docx": ""},
        ["Ann_11", "Bo_12"], ["Cy_13"],
    ),
    "Canvas": (
        {"leeann_11_901_a.py": TOTAL, "leeann_11_902_b-1.py": "go()", "leeann_LATE_12_903_w.zip": zipped({"a.py": TOTAL}),
         "cy_13_904_a.rar": "Rar!"},
        ["leeann_11", "leeann_12"], ["cy_13"],
    ),
    "GitHub Classroom": (
        {"hw1/hw1-ann/src/a.py": TOTAL, "hw1/hw1-ann/.git/HEAD": "", "hw1/hw1-bo/src/a.py": TOTAL, "hw1/hw1-cy/README.md": ""},
        ["hw1-ann", "hw1-bo"], ["hw1-cy"],
    ),
}  # fmt: skip


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("is_zipped", [False, True])
def test_a_download_is_read_as_it_comes(scan, layout, is_zipped):
    files, compared, unread = LAYOUTS[layout]
    files = files | {"__MACOSX/x/._a.py": "\0", ".DS_Store": "\0"}
    given = (
        {"class.zip": zipped(files)} if is_zipped else {f"class/{n}": c for n, c in files.items()}
    )
    report = scan(given, "class.zip" if is_zipped else "class", "--unit", "folder")
    assert (names(report["submissions"]), names(report["unread"])) == (compared, unread)
    assert len(report["groups"]) == 1


UNREADABLE = {
    "broken/a.zip": (zipped({"a.py": TOTAL})[:60], "a damaged archive"),
    "deep/a.zip": (zipped({"b.zip": zipped({"c.zip": zipped({"d.zip": zipped({"a.py": TOTAL})})})}), "3 archives deep"),
    "huge/a.zip": (zipped({"a.py": " " * (9 << 20)}), "limit of 8 MB"),
    "rare/a.zip": (zipped({"a.py": TOTAL}, zipfile.ZIP_BZIP2), "rare method"),
    "blank/a.py": ("# to do\n", "no code in it"),
    "swift/a.swift": ("let a = 1", "does not read"),
}  # fmt: skip


@pytest.mark.parametrize("form", ["text", "json", "csv", "markdown", "html", "sarif", "gitlab"])
def test_every_report_names_who_was_not_compared_and_why(cli, tmp_path, form):
    write_files(
        tmp_path, {"a/a.py": TOTAL, "b/a.py": EXPORT} | {n: own[0] for n, own in UNREADABLE.items()}
    )
    (tmp_path / "absent").mkdir()
    result = cli("clones", ".", "--unit", "folder", "--format", form)
    for name, (_, reason) in (UNREADABLE | {"absent/": ("", "no source code")}).items():
        assert name.split("/")[0] in result.out + result.err and reason in result.out + result.err


def test_one_students_bomb_costs_only_that_student(scan, monkeypatch):
    monkeypatch.setattr(archives, "MAX_INNER_BYTES", 1 << 20)
    bomb = zipped({"x.zip": zipped({f"{n}.py": " " * 600_000 for n in range(9)})})
    files = {"a.zip": bomb, "b.zip": zipped({"a.py": TOTAL}), "c.zip": zipped({"a.py": TOTAL})}
    report = scan({"all.zip": zipped(files)}, "all.zip", "--unit", "folder")
    assert (len(report["groups"]), names(report["unread"])) == (1, ["a.zip"])
    assert any("limit of 1 MB" in own["reason"] for own in report["skipped"])


def test_csv_has_a_row_a_pair_and_anonymous_hides_every_name(cli, tmp_path):
    write_files(
        tmp_path,
        {"=ann/ann.py": TOTAL, "bob/bob.py": TOTAL, "bob/bob.swift": "", "cyd/cyd.pdf": ""},
    )
    rows = list(
        csv.DictReader(cli("clones", ".", "--unit", "folder", "--format", "csv").out.splitlines())
    )
    assert [(row["cluster"], row["submission"], row["other"]) for row in rows] == [
        ("1", "'=ann", "bob"),
        ("", "cyd", ""),
    ]
    for form in ("text", "json", "csv", "markdown", "sarif"):
        result = cli("clones", ".", "--unit", "folder", "--format", form, "--anonymous")
        assert "student-" in result.out and not any(
            name in result.out + result.err for name in ("ann", "bob", "cyd")
        )
