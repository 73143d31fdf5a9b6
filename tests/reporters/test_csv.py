"""The CSV renderers."""

import csv

from tests.support.billing import TOTAL
from tests.support.files import write_files


def test_csv_has_a_row_per_member_and_escapes_formulas(cli, tmp_path):
    write_files(tmp_path, {"=cmd.py": TOTAL, "b.py": TOTAL})
    cli("clones", ".", "-o", "r.csv")
    rows = csv.DictReader((tmp_path / "r.csv").read_text().splitlines())
    assert [(row["group"], row["kind"], row["path"], row["end_line"]) for row in rows] == [
        ("1", "exact", "'=cmd.py", "12"),
        ("1", "exact", "b.py", "12"),
    ]
