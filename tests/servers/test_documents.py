"""Edits of open documents, and the projects that their URIs belong to."""

import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lsprotocol import types

from astvec.servers.documents import Document, Project, locate_document

TEXTS = st.lists(
    st.sampled_from(["a", "é", "😀", "\n", "\r\n", "\ra", "\f", "\v", "\x1c", "\x85", "\u2028"])
)


def replace_range(document, start, end, text):
    change = types.TextDocumentContentChangePartial(types.Range(start, end), text)
    return document.apply_changes(2, [change]).text


@given(TEXTS, TEXTS, TEXTS, st.sampled_from([("utf-8", 1), ("utf-16-le", 2), ("utf-32-le", 4)]))
def test_change_replaces_exactly_its_range(prefix, removed, suffix, encoding):
    prefix, removed, suffix = map("".join, (prefix, removed, suffix))
    codec, unit_size = encoding

    def count_code_units(text):
        return len(text.encode(codec)) // unit_size

    def get_end_position(text):
        lines = re.split("\r\n|\r|\n", text)
        return types.Position(len(lines) - 1, count_code_units(lines[-1]))

    document = Document("file:///a.py", 1, prefix + removed + suffix, count_code_units)
    start, end = get_end_position(prefix), get_end_position(prefix + removed)
    assert replace_range(document, start, end, "new") == f"{prefix}new{suffix}"


def test_positions_are_clamped_to_the_line_and_the_text():
    document = Document("file:///a.py", 1, "ab\r\ncd", len)
    assert replace_range(document, types.Position(0, 9), types.Position(1, 1), "") == "abd"
    assert replace_range(document, types.Position(1, 0), types.Position(9, 0), "") == "ab\r\n"


@given(name=st.text("aé #%25;+&[]😀", min_size=1).map("{}.py".format))
def test_uri_is_decoded_once(tmp_path, name):
    uri = (tmp_path / name).as_uri()
    assert locate_document(uri, [tmp_path]) == (Project(tmp_path, tmp_path), name)


def test_project_is_the_innermost_folder_or_repository(tmp_path):
    (tmp_path / "repository/.git").mkdir(parents=True)
    folders = [tmp_path, tmp_path / "inner"]
    for directory in ("repository", "inner"):
        project, path = locate_document((tmp_path / directory / "src/a.py").as_uri(), folders)
        assert (project.root, path) == (tmp_path / directory, "src/a.py")
    for uri in (
        "untitled:Untitled-1",
        f"{tmp_path.as_uri()}/%00.py",
        (tmp_path.parent / "a.py").as_uri(),
    ):
        assert locate_document(uri, folders) is None


@pytest.mark.skipif(sys.platform == "win32", reason="symbolic links need a privilege")
def test_project_keeps_the_clients_spelling_of_a_linked_folder(tmp_path):
    (tmp_path / "real").mkdir()
    (link := tmp_path / "link").symlink_to("real")
    expected = (Project(tmp_path / "real", link), "a.py")
    assert locate_document((link / "a.py").as_uri(), [link]) == expected
