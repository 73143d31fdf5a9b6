"""Reports with and without the students' names."""

import csv
import io
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from astvec.plagiarism.anonymization import anonymize_report
from astvec.plagiarism.name_masking import NameMask
from astvec.tasks.find_clones import compare_submissions, plan_scan
from tests.support.billing import NOTICES, TOTAL
from tests.support.files import write_files

CLASS = {"=ann/ann.py": TOTAL, "bob/bob.py": TOTAL, "bob/bob.zig": "", "cyd/cyd.pdf": ""}


@pytest.mark.parametrize("output_format", ["text", "json", "csv", "markdown", "sarif"])
def test_anonymous_report_has_no_names(cli, tmp_path, output_format):
    write_files(tmp_path, CLASS)
    result = cli("clones", ".", "--unit", "folder", "--format", output_format, "--anonymous")
    assert "student-" in result.out
    assert not any(name in result.out + result.err for name in ("ann", "bob", "cyd"))


@pytest.mark.parametrize(
    ("options", "key_path"), [((), "out.key.csv"), (("--key", "k.csv"), "k.csv")]
)
def test_key_maps_pseudonyms_to_students(cli, tmp_path, options, key_path):
    write_files(tmp_path / "class", CLASS)
    cli("clones", "class", "--unit", "folder", "--anonymous", "-o", "out.csv", *options)
    key, rows = (
        list(csv.DictReader(io.StringIO(Path(path).read_text()))) for path in (key_path, "out.csv")
    )
    names = {row["pseudonym"]: row["name"] for row in key}
    assert {names[rows[0]["submission"]], names[rows[0]["other"]]} == {"'=ann", "bob"}
    assert names[rows[-1]["submission"]] == "cyd"


def test_key_needs_anonymous_and_its_own_file(cli, tmp_path):
    write_files(tmp_path, CLASS)
    arguments = "clones", ".", "--unit", "folder", "--key", "k.csv"
    assert cli(*arguments).failed_with("--key k.csv needs --anonymous")
    assert cli(*arguments, "--anonymous", "-o", "k.csv").failed_with("must differ from --output")


def test_order_follows_the_pseudonyms(scan):
    files = {f"{name}.py": TOTAL if name < "f" else NOTICES for name in "abcdefghi"}
    report = scan(files, "--unit", "file", "--anonymous")
    pairs = [[member["path"] for member in pair["members"]] for pair in report["groups"]]
    assert pairs == sorted(map(sorted, pairs))
    clusters = [cluster["members"] for cluster in report["clusters"]]
    assert clusters == sorted(map(sorted, clusters))
    assert sorted(map(len, clusters)) == [4, 5]


@pytest.mark.parametrize(
    ("path", "line", "expected"),
    [
        ("Ann Lee_11_assignsubmission_file_/a.py", "class AnnLeeStack: n = 11", "class xxxxxxStack: n = 11"),
        ("Ann Lee_11_assignsubmission_file_/a.py", "import annlee, alee, LEE_ANN, channel", "import xxxxxx, xxxx, xxx_xxx, channel"),
        ("leeann_4711_901_a.py", "print('Ann Lee', 4711, annlee)", "print('xxx xxx', xxxx, xxxxxx)"),
        ("leeann_4711_901_a.py", "class AnnStack: pass", "class xxxStack: pass"),
        ("hw_3_20231000_José.zip/a.py", "s20231000 = 'Jose', 'JOSÉ'", "sxxxxxxxx = 'xxxx', 'xxxxx'"),
        ("ab123/20239999.py", "user = AB123, 20239999", "user = xxxxx, xxxxxxxx"),
        ("s1/a.py", "__author__ = 'Zoe Quinn'", "__author__ = 'xxx xxxxx'"),
        ("s1/a.py", "mail('zq@uni.edu', a@b.sum())", "mail('xx@xxx.xxx', a@b.sum())"),
    ],
)  # fmt: skip
def test_mask_overwrites_known_names_and_ids(tmp_path, path, line, expected):
    write_files(tmp_path, {path: line, "other_12_902_a.py": TOTAL})
    job = plan_scan([tmp_path, None, None], "folder", (), None, {})
    mask = anonymize_report(compare_submissions(job, jobs=1)).name_mask
    assert mask(line.encode()).decode() == expected
    assert mask(TOTAL.encode()).decode() == TOTAL


@given(st.binary() | st.text("aAnéÉ李_ 1@.").map(str.encode))
def test_mask_keeps_the_length(source):
    assert len(NameMask(frozenset({"a", "an", "e", "李"}))(source)) == len(source)
