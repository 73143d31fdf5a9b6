"""`astvec lsp`: a review's findings as diagnostics, over the Language Server Protocol."""

import asyncio
import os
import sys
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import BinaryIO, NoReturn

from lsprotocol import types
from pygls.exceptions import JsonRpcInvalidParams
from pygls.lsp.server import LanguageServer

from astvec.errors import AstvecError
from astvec.servers.documents import Document, Project, locate_document, parse_file_uri
from astvec.servers.worker import WorkspaceWorker, exit_immediately
from astvec.utils.messages import logger
from astvec.version import __version__
lazy from astvec.servers import lsp_handlers

SIMILAR_COMMAND = "astvec.similar"
# Changes outside the editor, such as switching the branch, send no notification.
POLL_INTERVAL_SECONDS = 2

type _Documents = dict[str, Document]  # by path in their project


class _ReviewServer(LanguageServer):
    """A language server that reviews the projects of the open documents in the background."""

    def __init__(self, worker: WorkspaceWorker) -> None:
        super().__init__("astvec", __version__)
        self.worker = worker
        self.documents: dict[str, Document] = {}  # by URI
        self.folders: list[Path] = []
        self.review_requested = asyncio.Event()
        self.review_task: asyncio.Task[None] | None = None  # a reference keeps the task alive
        # A lookup probes the file system, so edits reuse its result until the next poll.
        self.locate_document = cache(lambda uri: locate_document(uri, self.folders))
        self._reviewed_documents: dict[Project, _Documents] = {}
        self._last_messages: dict[Project, str] = {}

    def change_folders(self, added: list[Path], removed: list[Path]) -> None:
        """Serve the folders `added`, and release the indexes and diagnostics of `removed`."""
        self.folders = [folder for folder in self.folders if folder not in removed] + added
        for folder in removed:
            self.worker.release_workspaces(Path(os.path.realpath(folder)))
        self._reviewed_documents.clear()
        self.locate_document.cache_clear()
        for uri in self.documents:
            if not self.locate_document(uri):
                self.clear_diagnostics(uri)
        self.review_requested.set()

    def clear_diagnostics(self, uri: str) -> None:
        """Remove the diagnostics of `uri` from the client."""
        self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))

    async def run_review_loop(self) -> None:
        """Review after every change. All edits during one review are covered by the next."""
        while True:
            try:
                await asyncio.wait_for(self.review_requested.wait(), POLL_INTERVAL_SECONDS)
            except TimeoutError:
                self.locate_document.cache_clear()
            self.review_requested.clear()
            for project, documents in self._group_documents().items():
                try:
                    await self._review_if_stale(project, documents)
                except (AstvecError, OSError) as error:
                    if self._record_message(project, f"astvec: {error}"):
                        self.window_show_message(
                            types.ShowMessageParams(types.MessageType.Warning, f"astvec: {error}")
                        )
                except Exception as error:
                    if self._record_message(project, repr(error)):
                        logger.exception("the review of %s failed: %r", project.root, error)

    def _group_documents(self) -> dict[Project, _Documents]:
        """Return the open documents of each project."""
        projects = defaultdict[Project, _Documents](dict)
        for uri, document in self.documents.items():
            if location := self.locate_document(uri):
                project, path = location
                projects[project][path] = document
        return projects

    async def _review_if_stale(self, project: Project, documents: _Documents) -> None:
        """Review `documents` if anything changed, and publish for those not edited meanwhile."""
        if documents == self._reviewed_documents.get(project) and not await self.worker.run(
            project.root, lambda workspace: workspace.is_review_stale()
        ):
            return
        self._reviewed_documents[project] = documents
        results, skipped_message = await self.worker.run(
            project.root,
            lambda workspace: lsp_handlers.review_documents(workspace, project, documents),
        )
        for document, diagnostics in zip(documents.values(), results, strict=True):
            if self.documents.get(document.uri) is document:
                self.text_document_publish_diagnostics(
                    types.PublishDiagnosticsParams(document.uri, diagnostics, document.version)
                )
        if self._record_message(project, skipped_message) and skipped_message:
            self.window_log_message(types.LogMessageParams(types.MessageType.Info, skipped_message))

    def _record_message(self, project: Project, message: str) -> bool:
        """Store the latest message about `project`, and return whether it is a new one."""
        is_new = self._last_messages.get(project) != message
        self._last_messages[project] = message
        return is_new


def serve(worker: WorkspaceWorker) -> NoReturn:
    """Run the language server on standard input and output, and exit when the client does."""
    server = _ReviewServer(worker)

    @server.feature(types.INITIALIZED)
    async def start_reviewing(_: types.InitializedParams) -> None:
        root = parse_file_uri(server.workspace.root_uri or "") or Path.cwd()
        folders = _parse_folders(server.workspace.folders.values()) or [root]
        server.change_folders(added=folders, removed=[])
        worker.start_indexing(Path(os.path.realpath(folders[0])))  # the others, once they are used
        server.review_task = asyncio.create_task(server.run_review_loop())

    @server.feature(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
    def change_folders(params: types.DidChangeWorkspaceFoldersParams) -> None:
        event = params.event
        server.change_folders(_parse_folders(event.added), _parse_folders(event.removed))

    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    def open_document(params: types.DidOpenTextDocumentParams) -> None:
        item, codec = params.text_document, server.workspace.position_codec
        server.documents[item.uri] = Document(
            item.uri, item.version, item.text, codec.client_num_units
        )
        server.review_requested.set()

    @server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
    def change_document(params: types.DidChangeTextDocumentParams) -> None:
        uri, version = params.text_document.uri, params.text_document.version
        server.documents[uri] = server.documents[uri].apply_changes(version, params.content_changes)
        server.review_requested.set()

    @server.feature(types.TEXT_DOCUMENT_DID_SAVE)
    def save_document(_: types.DidSaveTextDocumentParams) -> None:
        server.review_requested.set()

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def close_document(params: types.DidCloseTextDocumentParams) -> None:
        server.documents.pop(params.text_document.uri, None)
        server.clear_diagnostics(params.text_document.uri)
        server.review_requested.set()

    @server.feature(types.TEXT_DOCUMENT_CODE_ACTION)
    def list_code_actions(params: types.CodeActionParams) -> list[types.Command]:
        return [
            types.Command(
                title="astvec: list functions like this one",
                command=SIMILAR_COMMAND,
                arguments=[params.text_document.uri, params.range.start.line],
            )
        ]

    @server.command(SIMILAR_COMMAND)
    async def show_similar_functions(uri: str, line: int) -> list[types.Location]:
        """Show the matches for the function at the 0-based `line`, and return their locations."""
        if uri not in server.documents or not (location := server.locate_document(uri)):
            raise JsonRpcInvalidParams(f"uri {uri!r} is not an open file of a workspace folder")
        (project, path), document = location, server.documents[uri]
        try:
            locations, message = await worker.run(
                project.root,
                lambda workspace: lsp_handlers.find_similar_functions(
                    workspace, project, path, document, line
                ),
            )
        except AstvecError as error:
            locations, message = [], f"astvec: {error}"
        server.window_show_message(types.ShowMessageParams(types.MessageType.Info, message))
        return locations

    server.start_io(stdin=_detach_stdin())
    exit_immediately()


def _parse_folders(folders: Iterable[types.WorkspaceFolder]) -> list[Path]:
    return [path for folder in folders if (path := parse_file_uri(folder.uri))]


def _detach_stdin() -> BinaryIO:
    """Return a private copy of standard input, and point the original at the null device.

    On Windows, a pending read of standard input blocks every DLL and child process that starts.
    """
    stream = os.fdopen(os.dup(sys.stdin.fileno()), "rb")
    with open(os.devnull, "rb") as null_device:
        os.dup2(null_device.fileno(), sys.stdin.fileno())
    return stream
