"""`astvec classify`."""

import pandas
import pytest

from tests.support.files import write_files
from tests.support.toy_data import CORES, make_toy_program


def test_classify_prints_labels_with_probabilities(cli, classifier, tmp_path):
    write_files(tmp_path, {f"new/{label}.py": make_toy_program(label, 99) for label in CORES})
    predictions = cli("classify", "new", "--model", classifier, "--format", "json").json
    assert [(prediction["path"], prediction["label"]) for prediction in predictions] == [
        (f"new/{label}.py", label) for label in sorted(CORES)
    ]
    assert sum(predictions[0]["probabilities"].values()) == pytest.approx(1, abs=1e-4)
    assert cli("classify", "new", "--model", classifier).out.startswith("new/adding.py\tadding\t")


def test_explain_lists_decisive_statement_first_in_every_format(cli, classifier, tmp_path):
    write_files(tmp_path, {"new.py": make_toy_program("sorting", 99)})
    command = "classify", "new.py", "--model", classifier, "--explain"
    top = cli(*command, "--format", "json").json[0]["explanation"][0]
    assert (top["start_line"], top["end_line"], top["code"]) == (5, 5, CORES["sorting"])
    line = cli(*command).out.splitlines()[1]
    assert line.startswith("    line 5 ") and line.endswith(CORES["sorting"])
    assert cli(*command, "-o", "labels.parquet").status == 0
    assert pandas.read_parquet("labels.parquet")["lines"][0].startswith("line 5")
