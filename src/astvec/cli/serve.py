"""`astvec mcp` and `astvec lsp`: servers on standard input and output."""

import os
from pathlib import Path

from astvec.cli.options import (
    Options,
    Subparsers,
    add_cache_option,
    add_command,
    add_model_options,
    load_model,
)
from astvec.errors import AstvecError, require_extra
lazy from astvec.servers.worker import WorkspaceWorker


def register_command(subparsers: Subparsers) -> None:
    """Add the `mcp` and `lsp` commands and their options."""
    mcp_parser = add_command(
        subparsers,
        "mcp",
        run_mcp,
        summary="run an MCP server for coding agents, on standard input and output",
        examples=["astvec mcp ."],
    )
    mcp_parser.add_argument(
        "path",
        nargs="?",
        default=".",
        metavar="PATH",
        help="the directory of the project (default: the current directory)",
    )
    lsp_parser = add_command(
        subparsers,
        "lsp",
        run_lsp,
        summary="run a language server that shows review findings in an editor",
        examples=["astvec lsp"],
    )
    lsp_parser.add_argument(
        "--stdio",
        action="store_true",
        help="use standard input and output, as without this option; some editors pass it",
    )
    for parser in (mcp_parser, lsp_parser):
        add_model_options(parser)
        add_cache_option(parser)


def run_mcp(options: Options) -> None:
    """Serve the Model Context Protocol until the client disconnects."""
    if not os.path.isdir(options.path):
        raise AstvecError(f"{options.path}: no such directory")
    with require_extra("mcp", "the MCP server"):
        from astvec.servers.mcp import serve
    serve(_create_worker(options), Path(options.path).resolve())


def run_lsp(options: Options) -> None:
    """Serve the Language Server Protocol until the client disconnects."""
    with require_extra("lsp", "the language server"):
        from astvec.servers.lsp import serve
    serve(_create_worker(options))


def _create_worker(options: Options) -> WorkspaceWorker:
    # The server changes its working directory before it loads the model.
    if options.model and os.path.exists(options.model):
        options.model = os.path.abspath(options.model)
    return WorkspaceWorker(lambda: load_model(options), not options.no_cache)
