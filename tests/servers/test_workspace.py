"""The in-memory index of a project, and its incremental updates."""

import tempfile
from contextlib import chdir
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import astvec
from astvec.errors import AstvecError
from astvec.retrieval.query import infer_query
from astvec.servers.workspace import Workspace
from astvec.syntax import batch
from tests.support.billing import EXPORT, NOTICES, TOTAL
from tests.support.repositories import change, commit
from tests.support.reviews import PYTHON_EDIT_DISTANCE, SERVED_FILES

FILE_CONTENTS = [
    None,
    "",
    TOTAL,
    EXPORT + PYTHON_EDIT_DISTANCE,
    NOTICES.replace("< 7", "< 9"),
    TOTAL[:150] + "((",
]


def record_parsed_texts(monkeypatch):
    """Return a list to which every text that is parsed from now on is appended."""
    texts = []
    parse_source = batch.parse_source

    def record_and_parse(text, *arguments):
        texts.append(text)
        return parse_source(text, *arguments)

    monkeypatch.setattr(batch, "parse_source", record_and_parse)
    return texts


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["a.py", "c.py", "new/deep/d.py", "test_e.py"]),
            st.sampled_from(FILE_CONTENTS),
        ),
        max_size=5,
    )
)
@settings(max_examples=12)
def test_incremental_results_equal_those_of_a_fresh_run(edits):
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        commit(Path(directory), SERVED_FILES)
        Path("new/deep").mkdir(parents=True)
        workspace = Workspace(astvec.load())
        for path, text in edits:
            workspace.review_changes(None, {})
            workspace.refresh_definitions()
            if text is not None or Path(path).exists():
                change(Path(directory), {path: text})
        for query in ("total of an invoice", PYTHON_EDIT_DISTANCE):
            hits = workspace.search(infer_query(query, "python", ()), 10).hits
            assert [hit.as_json() for hit in hits] == astvec.search(query, ".", language="python")
        assert workspace.review_changes(None, {}).as_json() == astvec.review()
        assert workspace.find_clones(".").as_json() == astvec.find_clones(".")


def test_text_search_parses_only_modified_files(cli, tmp_path, monkeypatch):
    commit(tmp_path, SERVED_FILES)
    workspace = Workspace(astvec.load(), use_disk_cache=False)
    workspace.refresh_definitions()
    parsed_texts = record_parsed_texts(monkeypatch)
    change(tmp_path, {"limits.py": "MAX_RETRY_COUNT = 3\n"})
    best = workspace.search(infer_query("MAX_RETRY_COUNT", None, ()), 1).hits[0]
    assert (best.location.path, parsed_texts) == ("limits.py", ["MAX_RETRY_COUNT = 3\n"])


def test_refresh_parses_only_modified_files(cli, tmp_path, monkeypatch):
    commit(tmp_path, SERVED_FILES)
    workspace = Workspace(astvec.load(), use_disk_cache=False)
    workspace.refresh()
    parsed_texts = record_parsed_texts(monkeypatch)
    change(tmp_path, {"c.py": EXPORT})
    assert (workspace.refresh(), workspace.refresh(), parsed_texts) == (True, False, [EXPORT])
    change(tmp_path, {"astvec.toml": 'exclude = ["web"]'})
    assert workspace.find_clones(".").as_json()["summary"]["left_out"]["excluded"] == 1


def test_review_parses_only_unsaved_buffers(cli, tmp_path, monkeypatch):
    commit(tmp_path, SERVED_FILES)
    workspace = Workspace(astvec.load(), use_disk_cache=False)
    workspace.refresh()
    parsed_texts = record_parsed_texts(monkeypatch)
    report = workspace.review_changes(None, {"c.py": (NOTICES + TOTAL).encode()})
    assert len(report.findings) == 1
    assert set(parsed_texts) == {NOTICES + TOTAL}


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("src/astvec.toml", "min-lines = 50"),
        ("astvec.toml", "min-lines = 50"),
        ("pyproject.toml", "[tool.astvec]\nexclude = ['b.py']"),
        (".gitattributes", "b.py linguist-generated"),
        (".gitignore", "b.py"),
        (".git/info/exclude", "b.py"),
    ],
)
def test_review_follows_settings_in_and_above_the_project(tmp_path, monkeypatch, path, content):
    monkeypatch.setattr("astvec.servers.file_watcher.TIMESTAMP_RESOLUTION_NANOSECONDS", 0)
    commit(tmp_path, {"src/a.py": TOTAL})
    change(tmp_path, {"src/b.py": TOTAL})
    monkeypatch.chdir(tmp_path / "src")
    workspace = Workspace(astvec.load())
    assert workspace.review_changes(None, {}).blocking_count
    assert not workspace.is_review_stale()
    change(tmp_path, {path: content})
    workspace.refresh()  # as a search does
    assert workspace.is_review_stale()
    assert not workspace.review_changes(None, {}).blocking_count


def test_review_is_stale_after_invalid_settings_are_removed(cli, tmp_path):
    commit(tmp_path, {"a.py": TOTAL})
    workspace = Workspace(astvec.load())
    workspace.review_changes(None, {})
    change(tmp_path, {"astvec.toml": "min-lines = 0"})
    with pytest.raises(AstvecError, match="min-lines"):
        workspace.review_changes(None, {})
    change(tmp_path, {"astvec.toml": None})
    assert workspace.is_review_stale()


@pytest.mark.parametrize(
    ("path", "expected_count"), [("b.py", 1), ("old/b.py", 0), ("vendor/b.py", 0)]
)
def test_settings_apply_to_a_buffer_that_was_never_saved(cli, tmp_path, path, expected_count):
    commit(tmp_path, {"a.py": TOTAL, "astvec.toml": 'exclude = ["old"]'})
    report = Workspace(astvec.load()).review_changes(None, {path: TOTAL.encode()})
    assert len(report.findings) == expected_count
