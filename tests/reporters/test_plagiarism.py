"""The text, Markdown and CSV reports of a class."""

import csv

import pytest

from tests.support.billing import EXPORT, NOTICES, TOTAL
from tests.support.files import write_files
from tests.support.submissions import create_zip


def test_csv_has_a_row_for_each_pair_and_for_each_student(cli, tmp_path):
    files = {"=ann/a.py": TOTAL, "bo/a.py": TOTAL, "cy/a.pdf": "", "di/a.py": "go()"}
    write_files(tmp_path, {"class.zip": create_zip(files)})
    output = cli("clones", "class.zip", "--unit", "folder", "--format", "csv").out
    columns = "cluster", "name", "other_name", "closest", "best_score", "not_compared"
    assert [tuple(map(row.get, columns)) for row in csv.DictReader(output.splitlines())] == [
        ("1", "'=ann", "bo", "", "", ""),
        ("1", "'=ann", "", "bo", "1.0", ""),
        ("1", "bo", "", "'=ann", "1.0", ""),
        ("", "di", "", "", "0.0", ""),
        ("", "cy", "", "", "", "a.pdf: no source code in it"),
    ]


@pytest.mark.parametrize("output_format", ["text", "markdown", "csv"])
def test_pair_between_clusters_is_listed(cli, tmp_path, output_format):
    files = {f"a{index}.py": TOTAL for index in range(2)}
    files |= {f"b{index}.py": NOTICES + EXPORT for index in range(2)}
    write_files(tmp_path, files | {"both.py": TOTAL + NOTICES + EXPORT})
    options = "--unit", "file", "--threshold", "0.3", "--format", output_format, "--top", "0"
    lines = cli("clones", ".", *options).out.splitlines()
    for name in files:
        assert any(name in line and "both.py" in line and "near-miss" in line for line in lines)
    assert output_format == "csv" or any("Other pairs" in line for line in lines)
