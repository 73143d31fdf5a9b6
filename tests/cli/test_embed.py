"""`astvec embed`, and through it the reading of unusual files."""

import os
import re
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import astvec
from tests.support.files import write_files, write_jsonl
from tests.support.toy_data import make_toy_rows

CODE = 'def größe(naïve):\n    # Größe der Straße, à peu près\n    return naïve.länge + "é"\n\ndef other():\n    pass\n'


def run_embed(cli, *arguments):
    """Return the rows that `astvec embed` writes."""
    result = cli("embed", *arguments, "-o", "out.parquet")
    assert result.status == 0, result.err
    return pq.read_table("out.parquet").to_pylist()


def test_embed_writes_a_row_per_function(cli, tmp_path):
    write_files(
        tmp_path, {"src/a.py": CODE, "src/b.go": "package b\nfunc F() {}", "src/notes.md": "x"}
    )
    rows = run_embed(cli, "src")
    assert [tuple(row.values())[:-1] for row in rows] == [
        ("src/a.py:1:größe", "src/a.py", "größe", "python", 1, 3),
        ("src/a.py:5:other", "src/a.py", "other", "python", 5, 6),
        ("src/b.go:2:F", "src/b.go", "F", "go", 2, 2),
    ]
    assert list(rows[0]) == ["id", "path", "name", "language", "start_line", "end_line", "vector"]
    (expected,) = astvec.load().encode(["func F() {}"], "go")
    np.testing.assert_allclose(rows[2]["vector"], expected, atol=1e-5)
    file_rows = run_embed(cli, "src", "--unit", "file")
    assert [row["id"] for row in file_rows] == ["src/a.py", "src/b.go"]


def test_skipped_table_row_does_not_shift_later_vectors(cli, tmp_path):
    rows = make_toy_rows(300)
    for row in rows:
        row["code"] += "#" * 1000  # enough text for several workers
    rows[700]["code"] = ""
    write_jsonl(tmp_path / "t.jsonl", rows)
    result = cli("embed", "t.jsonl", "-o", "out.parquet", "--jobs", 2)
    assert "skipped t.jsonl, id counting-100: no code" in result.err
    table = pq.read_table("out.parquet")
    del rows[700]
    assert table["id"].to_pylist() == [row["id"] for row in rows]
    expected = astvec.load(jobs=1).encode([row["code"] for row in rows], "python")
    np.testing.assert_allclose(table["vector"].to_pylist(), expected, atol=1e-5)


@pytest.mark.parametrize(
    "content",
    [
        *(CODE.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        CODE.replace(" ", "\xa0").encode(),  # as pasted from a web page
        *(CODE.replace("\n", line_ending).encode() for line_ending in ("\r\n", "\r")),
    ],
)
def test_encoding_and_line_endings_do_not_change_vectors(cli, tmp_path, content):
    write_files(tmp_path, {"clean.py": CODE, "SAVED.PY": content})
    expected, actual = (
        [tuple(row.values())[2:] for row in run_embed(cli, path)]
        for path in ("clean.py", "SAVED.PY")
    )
    assert actual == expected


def test_gbk_source_is_decoded(cli, tmp_path):
    code = "def 求和(数字):\n    # 计算所有数字的总和，并返回结果\n    return sum(数字)\n"  # noqa: RUF001
    write_files(tmp_path, {"a.py": code.encode("gbk")})
    assert run_embed(cli, tmp_path)[0]["name"] == "求和"


@pytest.mark.skipif(sys.platform != "linux", reason="needs FIFOs, symlinks and non-UTF-8 names")
def test_special_files_are_logged_and_skipped(cli, tmp_path):
    undecodable_path = os.fsdecode(b"src/it's \xff\x1b[31m.py")
    write_files(
        tmp_path,
        {
            undecodable_path: CODE,
            "src/empty.py": "",
            "src/binary.py": bytes(range(256)),
            "secret/s.py": CODE,
        },
    )
    os.mkfifo("src/pipe.py")
    os.symlink(".", "src/loop")
    os.symlink("../secret/s.py", "src/outside.py")
    os.symlink("../secret", "src/elsewhere")
    os.symlink("self.py", "src/self.py")
    os.symlink(Path(undecodable_path).name, "src/again.py")
    result = cli("embed", "src", "src", "-o", "out.parquet")
    assert "src/pipe.py: not a regular file" in result.err
    assert "src/binary.py: binary data" in result.err
    external_links = re.findall(r"src/(\S+): a link that leads out", result.err)
    assert external_links == ["elsewhere", "outside.py"]
    assert pq.read_table("out.parquet")["path"].to_pylist() == ["src/it's \\udcff\x1b[31m.py"] * 2
    assert "\x1b" not in cli("search", "secret/s.py:1", "src").out


@pytest.mark.parametrize("line", ["if a == (\n1):", "a b $"])
@pytest.mark.parametrize("indent", [" ", "\t"])
def test_excessive_python_indentation_skips_only_its_file(cli, tmp_path, line, indent):
    code = "".join(f"{indent * depth}{line}\n" for depth in range(700)) + indent * 700 + "x = 's'"
    write_files(tmp_path, {"deep.py": code, "fine.py": CODE})
    result = cli("embed", ".", "-o", "out.parquet")
    assert "deep.py: more than the limit of 300 depths of indentation" in result.err
    assert pq.read_table("out.parquet")["path"].to_pylist() == ["fine.py"] * 2


def test_invalid_input_preserves_existing_output(cli, tmp_path):
    write_files(
        tmp_path,
        {"a.py": CODE, "bad.jsonl": '{"code": "x", "language": "c"}\n{', "empty/.keep": ""},
    )
    expected_rows = run_embed(cli, "a.py")
    expected_errors = {
        "bad.jsonl": "line 2",
        "gone.py": "no such file",
        "empty": "found no",
        "out.parquet": "is an input",
    }
    for path, expected_error in expected_errors.items():
        assert cli("embed", path, "-o", "out.parquet").failed_with(expected_error)
    assert cli("embed", ".", "-o", "a.py").failed_with("not a .parquet file")
    assert pq.read_table("out.parquet").to_pylist() == expected_rows
    assert not list(tmp_path.glob(".*partial"))
