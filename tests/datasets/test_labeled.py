"""Tests of reading labeled datasets and pairs."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from astvec.datasets.inputs import TableOptions
from astvec.datasets.labeled import read_dataset, read_pairs
from tests.support.files import write_files, write_jsonl
from tests.support.tables import format_csv
from tests.support.toy_data import make_toy_rows

ROWS = [
    {"id": "a", "code": 'print("é;,")\nx = 1', "label": "1", "language": "python", "split": "train"},
    {"id": "b", "code": "int x;", "label": "2", "language": "cpp", "split": "valid"},
]  # fmt: skip
CSV_TEXT = format_csv(ROWS)
CSV_VARIANTS = {
    "plain": CSV_TEXT,
    "semicolons": format_csv(ROWS, ";"),
    "tabs in UTF-16": format_csv(ROWS, "\t").encode("utf-16"),
    "labels as floats": CSV_TEXT.replace(",1,", ",1.0,"),
    "labels from NumPy": CSV_TEXT.replace(",1,", ",1.000000000000000000e+00,"),
    "byte-order mark": CSV_TEXT.encode("utf-8-sig"),
    "title and empty rows": f"My programs,,\n\n{CSV_TEXT},,,,\n\n",
    "aliases": CSV_TEXT.replace("id,code", "ID, Code ").replace("valid", "Dev").replace("cpp", "C++"),
}  # fmt: skip

TOY_ROWS = make_toy_rows(3)
TOY_ROW = TOY_ROWS[0]
INVALID_ROWS_BY_MESSAGE = {
    "line 1: no column 'label' among code": [{"code": "x"}],
    "line 16: the id 'adding-0' is also that of t.jsonl, line 1": [*TOY_ROWS, TOY_ROW],
    "line 2: the label is empty": [TOY_ROW, TOY_ROWS[1] | {"label": " "}],
    "line 1: no language": [{"code": "x", "label": 1}],
    "line 1: the split is 'holdout'": [TOY_ROW | {"split": "holdout"}],
    "line 2: the split is ''": [TOY_ROW | {"split": "train"}, TOY_ROWS[1]],
    "line 1: 'code' holds list": [TOY_ROW | {"code": []}],
    "the class 'rare' has one example (t.jsonl, id z)": [
        *TOY_ROWS,
        TOY_ROW | {"id": "z", "label": "rare"},
    ],
    "two or more classes": TOY_ROWS[:3],
    "line 2: the label 'NA' among integers": [
        TOY_ROW | {"label": 1},
        TOY_ROWS[1] | {"label": "NA"},
    ],
    "holds no programs": [],
    "expected one JSON object a line": [[1]],
}


def read_rows(path, language=None):
    """Read a dataset, and return it in the form of `ROWS`."""
    dataset = read_dataset(path, TableOptions(language))
    return [
        {
            "id": entry.id,
            "code": entry.code,
            "label": label,
            "language": entry.language,
            "split": split,
        }
        for entry, label, split in zip(dataset.entries, dataset.labels, dataset.splits, strict=True)
    ]


@pytest.mark.parametrize("variant", CSV_VARIANTS)
def test_csv_variants_give_same_rows(tmp_path, variant):
    write_files(tmp_path, {"t.CSV": CSV_VARIANTS[variant]})
    assert read_rows(tmp_path / "t.CSV") == ROWS


def test_numeric_labels_in_parquet_and_jsonl_become_strings(tmp_path):
    rows = [row | {"label": float(row["label"])} for row in ROWS]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "t.parquet")
    assert read_rows(tmp_path / "t.parquet") == ROWS
    assert read_rows(write_jsonl(tmp_path / "t.jsonl", rows)) == ROWS


@pytest.mark.parametrize("indent", [None, 2])
def test_json_array_gives_same_rows(tmp_path, indent):
    write_files(tmp_path, {"t.json": json.dumps(ROWS, indent=indent)})
    assert read_rows(tmp_path / "t.json") == ROWS


@pytest.mark.parametrize(
    ("labels", "expected"),
    [(["1.200E+03", "12e45"], ["1200", "12e45"]), (["NaN", "overflow"], ["NaN", "overflow"])],
)
def test_only_numeric_labels_are_converted(tmp_path, labels, expected):
    rows = [row | {"label": label} for row, label in zip(ROWS, labels, strict=True)]
    write_files(tmp_path, {"t.csv": format_csv(rows)})
    assert [row["label"] for row in read_rows(tmp_path / "t.csv")] == expected


def test_pair_ids_match_integers_that_were_written_as_floats(tmp_path):
    write_jsonl(tmp_path / "t.jsonl", [{"code": "x", "id": key} for key in (7, "8.0", "9.0", 9)])
    write_files(tmp_path, {"pairs.csv": "id1,id2,label\n7.0,8,1\n9,9.0,0\n"})
    dataset = read_dataset(tmp_path / "t.jsonl", TableOptions("c"), is_labeled=False)
    assert read_pairs(tmp_path / "pairs.csv", dataset).rows == [(0, 1), (3, 2)]


def test_codexglue_file_names_give_splits(tmp_path):
    splits_by_id = {"0": "train", "1": "valid", "2": "test"}
    for row_id, split in splits_by_id.items():
        write_jsonl(tmp_path / f"{split}.jsonl", [{"label": "7", "index": row_id, "code": "x;"}])
    assert {row["id"]: row["split"] for row in read_rows(tmp_path, "c")} == splits_by_id


def test_codexglue_pair_files_are_read(tmp_path):
    write_files(tmp_path, {"train.txt": "5\t6\t1\n", "test.txt": "6\t5\t0\n"})
    write_jsonl(tmp_path / "data.jsonl", [{"func": "void f() {}", "idx": key} for key in "56"])
    pairs = read_pairs(tmp_path, read_dataset(tmp_path, TableOptions("java"), is_labeled=False))
    assert pairs.rows == [(1, 0), (0, 1)]
    assert pairs.labels == [False, True]
    assert pairs.splits == ["test", "train"]


def test_poj_directories_give_labels(tmp_path):
    write_files(tmp_path, {"1/13.txt": "", "2/7.txt": "", "2/.DS_Store": ""})
    labels = [(row["id"], row["label"]) for row in read_rows(tmp_path, "cpp")]
    assert labels == [("1/13.txt", "1"), ("2/7.txt", "2")]


def test_codenet_directories_give_labels(tmp_path):
    write_files(tmp_path, {"p01/Python/s1.py": "", "p01/Go/s2.go": "", "README.md": ""})
    assert [row["label"] for row in read_rows(tmp_path)] == ["p01", "p01"]


def test_top_level_directories_give_splits(tmp_path):
    write_files(tmp_path, {"train/a/1.py": "", "val/a/2.py": ""})
    splits = [(row["label"], row["split"]) for row in read_rows(tmp_path)]
    assert splits == [("a", "train"), ("a", "valid")]


@pytest.mark.parametrize("message", INVALID_ROWS_BY_MESSAGE)
def test_invalid_table_is_rejected_with_line_and_cause(cli, tmp_path, message):
    write_jsonl(tmp_path / "t.jsonl", INVALID_ROWS_BY_MESSAGE[message])
    assert cli("train", "classifier", "t.jsonl", "-o", "model").failed_with(message)
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("path", "content", "message"),
    [
        ("t.parquet", "PAR1 truncated", "not a readable Parquet file"),
        ("t.csv", "code,label,language\nf(a, b),1,c", "line 2: 4 cells under 3 columns"),
        ("t.csv", 'code,label,language\n"open,1,c\n', "line 2: unexpected end of data"),
        ("t.csv", "a,b\n1,2", "found no header"),
        ("t.json", '[\n{"code": "x"},\n]', "line 2: expected one JSON array (Illegal trailing"),
        ("t.json", '["x"]', "item 1: expected a JSON object"),
        ("t/1/a.txt", "int x;", "give one with --language"),
    ],
)
def test_unreadable_dataset_is_rejected(cli, tmp_path, path, content, message):
    write_files(tmp_path, {path: content})
    assert cli("train", "classifier", path.split("/")[0], "-o", "model").failed_with(message)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("adding-0,missing,1", "line 2: no program has the id 'missing'"),
        ("adding-0,adding-1,2", "is 1 or 0"),
    ],
)
def test_invalid_pair_is_rejected(cli, tmp_path, row, message):
    write_jsonl(tmp_path / "t.jsonl", TOY_ROWS)
    (tmp_path / "pairs.csv").write_text(f"id1,id2,label\n{row}")
    result = cli("train", "similarity", "t.jsonl", "--pairs", "pairs.csv", "-o", "model")
    assert result.failed_with(message)
