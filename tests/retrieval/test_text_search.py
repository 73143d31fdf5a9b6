"""Tests of search by description and by symbol."""

from random import Random

import pytest

import astvec
from astvec.retrieval.text_confidence import is_calibrated
from astvec.retrieval.text_ranker import load_text_ranker
from tests.support.billing import TOTAL
from tests.support.files import ROOT, write_files
from tests.support.search import copy_sample_project

ROWS = '''\
MAX_ROW_COUNT = 500


def keep_rows_by_owner(rows, owner):
    return [row for row in rows if row.get("owner") == owner]


def row_keeper(table):
    """Return a row keeper that keeps the rows."""
    return RowKeeper(table)


class RowKeeper:
    def flush(self):
        self.table.commit()


class Journal:
    def flush(self):
        self.file.sync()
'''
RUST_MODULE = """\
#[test]
#[should_panic]
fn parse_duration(text: &str) -> u64 { text.trim().parse().unwrap() }

fn parse_duration(text: &str) -> u64 { text.trim().parse().unwrap() }
"""
NO_MATCH = "Nothing here seems to do that."


def search_first(query, directory):
    hit = astvec.search(query, directory, top=1)[0]
    return hit["name"], hit["start_line"]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("RowKeeper", ("RowKeeper", 13)),
        ("class RowKeeper", ("RowKeeper", 13)),
        ("row_keeper()", ("row_keeper", 8)),
        ("MAX_ROW_COUNT", ("MAX_ROW_COUNT", 1)),
        ("maxRowCount", ("MAX_ROW_COUNT", 1)),
        ("RowKeeper.flush", ("flush", 14)),
        ("Journal::flush", ("flush", 19)),
        ("storage", ("<file>", 1)),
    ],
)
def test_symbol_finds_its_definition_first(tmp_path, query, expected):
    write_files(tmp_path, {"storage.py": ROWS, "use.py": "def run():\n    RowKeeper().flush()\n"})
    assert search_first(query, tmp_path) == expected


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("a.go", "package a\nfunc keepRow(k RowKeeper) {}\ntype RowKeeper struct { n int }\n"),
        ("a.ts", "function keepRow(k: RowKeeper) {}\n\ninterface RowKeeper { n: number }\n"),
        ("a.rs", "impl RowKeeper { fn keep_row(&self) {} }\n\nenum RowKeeper { A, B }\n"),
        ("a.java", "class Rows { void keepRow(RowKeeper k) {} }\n\nclass RowKeeper { int n; }\n"),
        ("a.c", "void keep_row(void) {}\n\ntypedef struct { int n; } RowKeeper;\n"),
    ],
)
def test_type_name_finds_type_in_each_language(tmp_path, path, code):
    write_files(tmp_path, {path: code})
    assert search_first("RowKeeper", tmp_path) == ("RowKeeper", 3)


def test_every_name_of_a_random_project_finds_its_definition(tmp_path):
    random = Random(0)
    words = ["row", "keep", "owner", "table", "is", "flush", "for"]
    names = sorted({"_".join(random.sample(words, random.randint(2, 4))) for _ in range(400)})
    functions = [f"def {name}():\n    return {random.choice(names)}()\n" for name in names]
    write_files(tmp_path, {f"part{k}.py": "\n".join(functions[k::3]) for k in range(3)})
    for name in random.sample(names, 15):
        assert search_first(name, tmp_path)[0] == name


def test_path_distinguishes_equal_functions(tmp_path):
    code = "def load(path):\n    return read(path)\n"
    write_files(tmp_path, {"fonts.py": code, "sounds/__init__.py": code, "textures.py": code})
    for query, expected in ("load a texture", "textures.py"), ("load a sound", "__init__.py"):
        assert astvec.search(query, tmp_path)[0]["path"].endswith(expected)


def test_enclosing_type_distinguishes_equal_methods(tmp_path):
    method = "    def close(self):\n        self.handle.release()\n"
    write_files(tmp_path, {"a.py": f"class Socket:\n{method}class Window:\n{method}"})
    hits = astvec.search("close the window", tmp_path)
    assert [hit["start_line"] for hit in hits if hit["name"] == "close"] == [5, 2]


def test_comment_in_a_body_is_searched(tmp_path):
    template = "def {}(x):\n    # {}\n    return x * 3 + 1\n"
    comments = {"first": "Horner's scheme", "second": "Collatz step", "third": "a quick hack"}
    write_files(tmp_path, {"a.py": "".join(template.format(*item) for item in comments.items())})
    assert search_first("the step of Collatz", tmp_path)[0] == "second"


@pytest.mark.parametrize(
    "query", ["parse a duration", "parse_duration", RUST_MODULE.split("\n")[4]]
)
def test_inline_test_ranks_below_production_code(tmp_path, query):
    write_files(tmp_path, {"lib.rs": RUST_MODULE})
    assert search_first(query, tmp_path) == ("parse_duration", 5)


@pytest.mark.parametrize(
    ("query", "has_answer"),
    [
        ("edit distance of two words", True),
        ("write the inventory as CSV", True),
        ("how is the total of an invoice computed", True),
        ("refresh an OAuth token", False),
        ("where are images resized", False),
    ],
)
def test_verdict_and_scores_do_not_depend_on_top(cli, tmp_path, query, has_answer):
    copy_sample_project(tmp_path)
    shortest, *others = [cli("search", "--text", query, tmp_path, "--top", k).out for k in (1, 500)]
    assert shortest.startswith(NO_MATCH) != has_answer
    assert has_answer or "likely" not in shortest
    assert all(output.startswith(shortest) for output in others)


def test_top_beyond_the_shortlist_lists_each_definition_once(tmp_path):
    write_files(tmp_path, {"a.py": "".join(f"def f{k}():\n    return {k}\n" for k in range(300))})
    hits = astvec.search("return a number", tmp_path, top=1000)
    assert len({hit["name"] for hit in hits}) == len(hits) == 301  # with the file
    assert [hit["score"] for hit in hits] == sorted((hit["score"] for hit in hits), reverse=True)


def test_bundled_model_is_calibrated():
    assert is_calibrated(load_text_ranker(), astvec.load().saved.encoder), "run fit_text_ranker"


def test_model_without_text_encoder_ranks_by_terms_without_probability():
    model = astvec.load(ROOT / "tests/stored/model-1")
    best = astvec.search("edit distance of two words", ROOT / "examples", model=model)[0]
    assert best["name"] == "editDistance"
    assert "probability" not in best


def test_skipped_files_take_one_line(cli, tmp_path):
    skipped = {"a.min.js": "f()", "b.min.js": "g()", "c.py": b"\0\1\2", "d.py": b"\0\1\3"}
    write_files(tmp_path, {"rows.py": ROWS} | skipped)
    (summary,) = cli("search", "--text", "flush", tmp_path).err.splitlines()
    assert summary.startswith("skipped 4 files: 2 minified, 2 unreadable (")
    listing = cli("search", "--text", "flush", tmp_path, "--list-skipped").err
    assert all(name in listing for name in skipped)


@pytest.mark.parametrize("top", [0, -1, 2.5])
def test_invalid_top_is_rejected(top):
    with pytest.raises(astvec.AstvecError, match=f"top should be a positive integer, not {top}"):
        astvec.search("flush", ROOT / "examples", top=top)


def test_only_function_of_a_project_is_judged_on_its_own(cli, tmp_path):
    write_files(tmp_path, {"a.py": TOTAL})
    assert NO_MATCH not in cli("search", "--text", "total of an invoice", tmp_path).out
    assert NO_MATCH in cli("search", "--text", "rotate a quaternion", tmp_path).out
