"""The handlers of both servers, in the languages with unusual syntax or file names."""

import pytest

import astvec
from astvec.servers import lsp_handlers, mcp_tools
from astvec.servers.documents import Document, Project
from astvec.servers.workspace import Workspace
from tests.support.repositories import change, commit
from tests.support.samples import FIXTURES

SIGNATURES = {
    "swift": "func total(_ myItems: [Int], keptLabel myStep: Int = 1) throws -> Int {",
    "scala": "def total(myItems: List[Int], myStep: Int = 1): Int = {",
    "bash": "total() {",
    "lua": "function Box:total(myItems, myStep)",
}
LUA_CALLBACK = 'it("pings", function()\n' + "  assert.same(ping(host), { 1, 2 })\n" * 8 + "end)"
SCRIPT = FIXTURES["bash"].read_text()


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Workspace(astvec.load())


@pytest.mark.parametrize("language", SIGNATURES)
def test_mcp_tools_find_a_function_and_its_copy(workspace, tmp_path, language):
    code, suffix = FIXTURES[language].read_text(), FIXTURES[language].suffix
    commit(tmp_path, {f"a{suffix}": code})
    best_match = mcp_tools.search_description(workspace, "total")["matches"][0]
    assert best_match["signature"] == SIGNATURES[language]
    first_line, last_line = map(int, best_match["place"].partition(":")[2].split("-"))
    function = "\n".join(code.splitlines()[first_line - 1 : last_line])
    similar = mcp_tools.search_code(workspace, function, language=None)["matches"][0]
    assert (similar["place"], similar["probability"] > 0.9) == (best_match["place"], True)

    change(tmp_path, {f"b{suffix}": code})
    assert mcp_tools.review_changes(workspace, "HEAD")["findings"][0]["type"] == "copy"
    assert mcp_tools.list_clones(workspace, ".")["first_groups"][0]["count"] == 2


@pytest.mark.parametrize(
    ("language", "suffix"),
    [*((language, FIXTURES[language].suffix) for language in SIGNATURES), ("bash", "")],
)
def test_lsp_handlers_find_the_original_of_an_unsaved_copy(workspace, tmp_path, language, suffix):
    code, project = FIXTURES[language].read_text(), Project(tmp_path, tmp_path)
    commit(tmp_path, {f"a{suffix}": code})
    document, original_uri = Document("", 1, code, len), (tmp_path / f"a{suffix}").as_uri()
    (diagnostics,), _ = lsp_handlers.review_documents(workspace, project, {f"b{suffix}": document})
    assert diagnostics[0].related_information[0].location.uri == original_uri
    line_index = code[: code.index(SIGNATURES[language])].count("\n")
    locations, _ = lsp_handlers.find_similar_functions(
        workspace, project, f"b{suffix}", document, line_index
    )
    assert (locations[0].uri, locations[0].range.start.line) == (original_uri, line_index)


def test_file_is_a_script_while_it_has_a_shebang(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr("astvec.servers.file_watcher.TIMESTAMP_RESOLUTION_NANOSECONDS", 0)
    commit(tmp_path, {"deploy": ""})
    for content, expected_paths in [("", []), (SCRIPT, ["deploy"]), ("Notes.\n", [])]:
        (tmp_path / "deploy").write_text(content)
        workspace.refresh()
        assert [entry.path for entry in workspace.entries] == expected_paths


@pytest.mark.parametrize(
    ("path", "code", "query", "signature"),
    [
        ("a.swift", "@objc func ping() {\n  f()\n}", "ping", "@objc func ping() {"),
        ("a.swift", "@available(\n  iOS 13, *\n)\nfunc ping() {\n}", "ping", "func ping() {"),
        ("a.scala", "@tailrec def ping(): Int =\n  ping()", "ping", "@tailrec def ping(): Int ="),
        ("a.lua", LUA_CALLBACK, "pings", 'it("pings", function()'),
    ],
)  # fmt: skip
def test_signature_has_neither_the_body_nor_the_lines_above(
    workspace, tmp_path, path, code, query, signature
):
    commit(tmp_path, {path: f"{code}\n"})
    matches = mcp_tools.search_description(workspace, query)["matches"]
    assert signature in [match["signature"] for match in matches]
