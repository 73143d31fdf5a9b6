"""Tests of how the commands count and name the lines that did not parse."""

import pytest

from astvec.clones.report import SkippedFile
from astvec.reporters.terminal import format_skipped_counts, format_skipped_files
from astvec.syntax.batch import count_unparsed_lines, format_unparsed_notice
from tests.support.billing import TOTAL
from tests.support.files import write_files
from tests.support.repositories import change, commit

FILES = {"a.py": TOTAL, "b.py": ") ] ? ( =\n" + TOTAL}
NOTICE = "1 line not parsed: 1"


def test_notice_names_ranges_by_cell():
    assert format_unparsed_notice({4, 5, 9}, []) == "3 lines not parsed: 4-5, 9"
    assert format_unparsed_notice({2, 3, 4}, [1, 3]) == "3 lines not parsed: cell 1:2, cell 2:1-2"
    assert count_unparsed_lines(format_unparsed_notice(set(range(1, 1201)), [])) == 1200


def test_text_names_a_few_partly_read_files_and_counts_all():
    files = [SkippedFile(f"{index}.c", NOTICE) for index in range(8)]
    assert format_skipped_files(files)[-1].startswith("... and 3 more partly read")
    assert list(format_skipped_counts(files)) == ["8 lines not parsed in 8 files"]


@pytest.mark.parametrize(
    "arguments",
    [
        ("embed", ".", "-o", "out.parquet"),
        ("search", "a.py", "."),
        ("clones", ".", "--unit", "file"),
    ],
)
def test_command_names_unparsed_lines(cli, tmp_path, arguments):
    write_files(tmp_path, FILES)
    result = cli(*arguments)
    assert f"partly read b.py: {NOTICE}" in result.out + result.err


def test_partly_read_file_is_scanned_and_not_skipped(cli, scan):
    report = scan(FILES)
    assert report["partly_read"] == [{"path": "b.py", "reason": NOTICE}]
    assert (report["summary"]["files"], report["summary"]["unparsed_lines"]) == (2, 1)
    assert report["skipped"] == []
    assert "1 line not parsed in 1 file" in cli("clones", ".").out


def test_review_blocks_a_copy_after_an_unparsable_line_and_names_the_line(cli, tmp_path):
    commit(tmp_path, {"a.py": TOTAL, "old.py": "x = = 1\n"})
    change(tmp_path, {"b.py": "x = foo(1,\n" + TOTAL})
    report = cli("review", "--format", "json").json
    assert report["summary"]["blocking"] == 1
    assert report["partly_read"] == [{"path": "b.py", "reason": NOTICE}]
