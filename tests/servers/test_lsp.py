"""The language server, through a real client."""

import asyncio
import sys
from contextlib import asynccontextmanager

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pytest_lsp import ClientServerConfig

from tests.support.billing import NOTICES, TOTAL
from tests.support.repositories import commit, git
from tests.support.reviews import SERVED_FILES


def create_folder(path):
    return types.WorkspaceFolder(path.as_uri(), path.name)


@asynccontextmanager
async def start_client(root, encoding="utf-16", folders=None):
    """Start the server on `root` or on `folders`, and yield an initialized client."""
    client = await ClientServerConfig([sys.executable, "-m", "astvec", "lsp"]).start()
    general = types.GeneralClientCapabilities(position_encodings=[encoding])
    await client.initialize_session(
        types.InitializeParams(
            types.ClientCapabilities(general=general),
            root_uri=root.as_uri(),
            workspace_folders=folders and list(map(create_folder, folders)),
        )
    )
    try:
        yield client
    finally:
        await client.shutdown_session()
        await client.stop()


async def wait_for_diagnostics(client, uri):
    """Return the diagnostics of `uri` after the next notification."""
    await asyncio.wait_for(
        client.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS), timeout=60
    )
    return list(client.diagnostics[uri])


async def open_document(client, path, text):
    """Open `path` with `text`, and return its diagnostics."""
    uri = path.as_uri()
    client.diagnostics.pop(uri, None)
    client.text_document_did_open(
        types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "python", 1, text))
    )
    await wait_until(lambda: uri in client.diagnostics)
    return list(client.diagnostics[uri])


async def wait_until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


@pytest.mark.parametrize(("encoding", "emoji_length"), [("utf-16", 2), ("utf-8", 4)])
async def test_diagnostics_and_commands_use_unsaved_buffers(tmp_path, encoding, emoji_length):
    commit(tmp_path, SERVED_FILES)
    uri = (tmp_path / "c.py").as_uri()
    async with start_client(tmp_path, encoding) as client:

        def replace_text(version, text):
            content_change = types.TextDocumentContentChangeWholeDocument(text)
            client.text_document_did_change(
                types.DidChangeTextDocumentParams(
                    types.VersionedTextDocumentIdentifier(version, uri), [content_change]
                )
            )
            return wait_for_diagnostics(client, uri)

        client.text_document_did_open(
            types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "python", 1, NOTICES))
        )
        assert await wait_for_diagnostics(client, uri) == []
        assert await replace_text(2, NOTICES + "def half((") == []
        await wait_until(lambda: client.log_messages)
        assert "partly read c.py: 1 line not parsed: 12" in client.log_messages[0].message
        (diagnostic,) = await replace_text(3, NOTICES + TOTAL.replace("rates):", "rates):  # 😀"))
        end_character = len("def invoice_total(items, country, rates):  # ") + emoji_length
        assert (
            diagnostic.code,
            diagnostic.range.start.line,
            diagnostic.range.end.character,
        ) == ("copy", 11, end_character)
        assert diagnostic.related_information[0].location.uri == (tmp_path / "a.py").as_uri()

        (action,) = await client.text_document_code_action_async(
            types.CodeActionParams(
                types.TextDocumentIdentifier(uri), diagnostic.range, types.CodeActionContext([])
            )
        )
        locations = await client.workspace_execute_command_async(
            types.ExecuteCommandParams(action.command, action.arguments)
        )
        assert locations[0]["uri"] == (tmp_path / "a.py").as_uri()
        with pytest.raises(JsonRpcException):
            await client.workspace_execute_command_async(
                types.ExecuteCommandParams(action.command, ["file:///nowhere", 1])
            )

        git("switch", "--create", "other", cwd=tmp_path)
        commit(tmp_path, {"a.py": NOTICES})
        while await wait_for_diagnostics(client, uri):  # the original is gone on that branch
            pass


async def test_every_workspace_folder_is_served_until_it_is_removed(tmp_path):
    first, second, added = roots = [tmp_path / name for name in ("one", "C# 100%41", "three")]
    for root in roots:
        commit(root, {"a.py": TOTAL})
    async with start_client(first, folders=[first, second]) as client:
        for root in (first, second):
            (diagnostic,) = await open_document(client, root / "F#/b.py", TOTAL)
            assert diagnostic.related_information[0].location.uri == (root / "a.py").as_uri()
        client.workspace_did_change_workspace_folders(
            types.DidChangeWorkspaceFoldersParams(
                types.WorkspaceFoldersChangeEvent([create_folder(added)], [create_folder(second)])
            )
        )
        assert await open_document(client, added / "b.py", TOTAL)
        assert client.diagnostics[(first / "F#/b.py").as_uri()]
        assert not client.diagnostics[(second / "F#/b.py").as_uri()]


async def test_lines_end_only_at_the_protocols_line_breaks(tmp_path):
    commit(tmp_path, {"a.py": TOTAL})
    path = tmp_path / "b.py"
    async with start_client(tmp_path) as client:
        assert await open_document(client, path, "# \f \u2028 \x85\r\n# b\r# c\n") == []
        end = types.Position(3, 0)
        insertion = types.TextDocumentContentChangePartial(types.Range(end, end), TOTAL)
        client.text_document_did_change(
            types.DidChangeTextDocumentParams(
                types.VersionedTextDocumentIdentifier(2, path.as_uri()), [insertion]
            )
        )
        (diagnostic,) = await wait_for_diagnostics(client, path.as_uri())
        assert diagnostic.range.start == end


async def test_skipped_files_are_named_and_reopened_files_are_reviewed(tmp_path):
    commit(tmp_path, {"a.py": TOTAL})
    path = tmp_path / "b.ipynb"
    async with start_client(tmp_path) as client:
        for _ in range(2):
            (diagnostic,) = await open_document(client, path, "{")
            assert diagnostic.code == "skipped"
            client.text_document_did_close(
                types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(path.as_uri()))
            )
            await wait_until(lambda: not client.diagnostics[path.as_uri()])
        (log_message,) = client.log_messages
        assert "skipped b.ipynb: " in log_message.message
