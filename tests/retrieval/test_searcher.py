"""Tests of search results, through the command line and the library."""

import pytest

import astvec
from tests.support.files import write_files
from tests.support.search import (
    EDIT_DISTANCE_CODE,
    EDIT_DISTANCE_LOCATION,
    copy_sample_project,
    search_project,
)


@pytest.fixture(autouse=True)
def sample_project(tmp_path, monkeypatch):
    copy_sample_project(tmp_path)
    monkeypatch.chdir(tmp_path)


def get_location(hit):
    return hit["path"], hit["name"], hit["language"], hit["start_line"], hit["end_line"]


def test_location_query_finds_port_and_excludes_itself(cli):
    first, second, third = search_project(cli, "--top", 3, EDIT_DISTANCE_LOCATION)
    assert get_location(first) == (
        "src/reports/stock.py",
        "closest_spelling_cost",
        "python",
        23,
        31,
    )
    assert first["score"] > second["score"] >= third["score"]


def test_top_level_code_is_searchable(cli, tmp_path):
    script = "import sys\nn = int(sys.argv[1])\nfor i in range(n):\n    print(i * i)\n"
    write_files(tmp_path, {"src/squares.py": script, "query.py": script})
    best_hit = search_project(cli, "query.py")[0]
    assert get_location(best_hit) == ("src/squares.py", "<top level>", "python", 2, 4)


def test_text_query_gives_same_hits_in_cli_and_library(cli):
    text = "write a csv file of the inventory"
    hits = search_project(cli, "--text", text)
    assert hits[0]["name"] == "write_stock_report"
    assert astvec.search(text, ["src"]) == hits


def test_library_detects_language_of_code_query():
    hits = astvec.search(EDIT_DISTANCE_CODE, ["src"], top=2)
    assert {hit["name"] for hit in hits} == {"editDistance", "closest_spelling_cost"}
    assert hits == astvec.search(EDIT_DISTANCE_CODE, ["src"], top=2, language="javascript")


def test_search_reports_when_no_hit_matches(cli, tmp_path):
    write_files(tmp_path, {"beep.py": "def beep(pin):\n    gpio.tone(pin, 440)\n    sleep(1)\n"})
    for query in (["--text", "rotate a quaternion"], ["beep.py"]):
        assert cli("search", *query, "src").out.startswith("Nothing here seems to do that.")
    for query in (["--text", "edit distance of two words"], [EDIT_DISTANCE_LOCATION]):
        assert "Nothing" not in cli("search", *query, "src").out
