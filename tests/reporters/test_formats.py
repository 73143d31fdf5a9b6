"""The table of output formats."""

import pytest

from astvec.reporters.formats import FORMATS, ReportType
from tests.support.billing import TOTAL
from tests.support.files import write_files
from tests.support.repositories import commit

COMMANDS = {
    ReportType.CLONES: ["clones", "."],
    ReportType.PLAGIARISM: ["clones", ".", "--unit", "file"],
    ReportType.REVIEW: ["review"],
}


def test_names_and_suffixes_are_unique():
    keys = [key for row in FORMATS for key in (row.name, *row.suffixes)]
    assert len(keys) == len(set(keys))


@pytest.mark.parametrize(
    ("name", "report_type"),
    [(row.name, report_type) for row in FORMATS for report_type in row.renderers],
)
def test_every_renderer_reports_a_copy(cli, tmp_path, name, report_type):
    commit(tmp_path, {"original.py": TOTAL})
    write_files(tmp_path, {"pasted.py": TOTAL})
    result = cli(*COMMANDS[report_type], "--format", name)
    assert result.status == 0, result.err
    assert "pasted.py" in result.out
    assert result.out.endswith("\n")
