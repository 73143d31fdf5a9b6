"""Measure the latency, memory growth and staleness of the MCP and LSP servers with real clients.

    python -m benchmarks.servers PROJECT [--edits 1000]

PROJECT is a directory of Python code. It is copied into a new repository first.
"""

import ast
import asyncio
import os
import random
import shutil
import statistics
import sys
import time
from collections.abc import Awaitable, Iterable, Mapping
from contextlib import chdir
from pathlib import Path
from typing import Any, cast

import psutil
from lsprotocol import types
from mcp import Client, StdioServerParameters
from pytest_lsp import ClientServerConfig, LanguageClient

import astvec
from astvec.reporters.terminal import format_location
from benchmarks.support.cli import Arguments, Row, create_parser, print_table, resolve_path
from benchmarks.support.commands import (
    ASTVEC_COMMAND,
    measure_median_seconds,
    run_command,
    run_git,
    use_temporary_cache,
)
from benchmarks.support.labeling import Span

QUERY_COUNT = 100
VERIFIED_QUERY_COUNT = 10
TEXT_QUERY = "parse a duration"
EDITED_FILE_COUNT = 20  # MCP
EDITS_PER_QUERY = 10  # MCP
EDITS_PER_DOCUMENT = 10  # LSP
NEW_FUNCTION_PROBABILITY = 0.2


class EditGenerator:
    """Makes seeded random edits to the Python files in the working directory."""

    def __init__(self) -> None:
        self.rng = random.Random(0)
        self.paths = sorted(path for path in Path().rglob("*.py") if "def " in _read_text(path))

    def sample_function(self) -> ast.FunctionDef:
        """Return a random function of a random file."""
        while True:
            module = ast.parse(_read_text(self.rng.choice(self.paths)))
            functions = [node for node in ast.walk(module) if isinstance(node, ast.FunctionDef)]
            if functions:
                return self.rng.choice(functions)

    def edit_text(self, text: str) -> str:
        """Return `text` with a function appended, or with a line inserted before a `return`."""
        unique_id = self.rng.randrange(1 << 30)
        if self.rng.random() < NEW_FUNCTION_PROBABILITY:
            function = self.sample_function()
            function.name = f"helper_{unique_id}"
            function.body = function.body[::2]
            return f"{text}\n\n{ast.unparse(function)}\n"
        lines = text.split("\n")
        return_indices = [
            index for index, line in enumerate(lines) if line.lstrip().startswith("return ")
        ]
        index = self.rng.choice(return_indices or [len(lines) - 1])
        indentation = lines[index].removesuffix(lines[index].lstrip())
        lines.insert(index, f"{indentation}log.debug({unique_id})")
        return "\n".join(lines)


def _read_text(path: Path) -> str:
    return path.read_text("utf-8", "replace")


async def measure_milliseconds(request: Awaitable[object]) -> float:
    """Return the time that awaiting `request` takes."""
    start_time = time.perf_counter()
    await request
    return 1e3 * (time.perf_counter() - start_time)


def measure_server_memory(edit_count: int) -> Row:
    """Return a table row with the RSS of the largest child process, which is the server."""
    rss_bytes = max(child.memory_info().rss for child in psutil.Process().children())
    return [f"Memory after {edit_count:,} edits", f"{rss_bytes / 1e6:.0f} MB"]


def format_percentiles(latencies: list[float]) -> str:
    """Return the median and the 90th percentile of `latencies`, which are in milliseconds."""
    deciles = statistics.quantiles(latencies, n=10)
    return f"p50 {deciles[4]:.0f} ms, p90 {deciles[8]:.0f} ms"


def _is_prefix(results: list[dict[str, Any]], locations: Iterable[Mapping[str, Any]]) -> bool:
    """Return whether the server's `results`, which may be truncated, match `locations`."""
    expected = [format_location(Span.from_json(location).to_location()) for location in locations]
    return [result["place"] for result in results] == expected[: len(results)]


async def verify_mcp_results(client: Client, queries: list[str]) -> bool:
    """Return whether the server's review and code searches match those of a fresh run."""
    response = await client.call_tool("review", {})
    locations = [finding["place"] for finding in astvec.review(cache=False)["findings"]]
    is_consistent = _is_prefix(response.structured_content["findings"], locations)
    for code in queries:
        response = await client.call_tool("find_similar", {"code": code, "language": "python"})
        hits = astvec.search(code, ".", language="python")
        is_consistent &= _is_prefix(response.structured_content["matches"], hits)
    return is_consistent


async def benchmark_mcp(generator: EditGenerator, edit_count: int) -> list[Row]:
    """Simulate a coding agent that alternates between saving edits and querying."""
    executable, *arguments = ASTVEC_COMMAND
    server = StdioServerParameters(command=executable, args=[*arguments, "mcp"], env={**os.environ})
    start_time = time.perf_counter()
    async with Client(server) as client:
        rows: list[Row] = [["`mcp`: handshake", f"{time.perf_counter() - start_time:.2f} s"]]

        async def time_tool(name: str, **arguments: str) -> float:
            return await measure_milliseconds(client.call_tool(name, arguments))

        await time_tool("search", query=TEXT_QUERY)
        rows.append(["First answer, with no cache", f"{time.perf_counter() - start_time:.1f} s"])

        functions = [generator.sample_function() for _ in range(QUERY_COUNT)]
        text_queries = [function.name.replace("_", " ") + " of it" for function in functions]
        latencies = [await time_tool("search", query=query) for query in text_queries]
        rows.append(["`search`", format_percentiles(latencies)])
        code_queries = list(map(ast.unparse, functions))
        latencies = [
            await time_tool("find_similar", code=code, language="python") for code in code_queries
        ]
        rows.append(["`find_similar`", format_percentiles(latencies)])

        latencies = []
        paths = generator.rng.sample(generator.paths, min(EDITED_FILE_COUNT, len(generator.paths)))
        for applied_count in range(1, edit_count + 1):
            path = generator.rng.choice(paths)
            path.write_text(generator.edit_text(_read_text(path)), "utf-8")
            if applied_count % EDITS_PER_QUERY == 0:
                latencies.append(await time_tool("search", query=TEXT_QUERY))
            if applied_count in (edit_count // 10, edit_count):
                await time_tool("review")
                rows.append(measure_server_memory(applied_count))
        rows.append(
            [f"`search` after {EDITS_PER_QUERY} saved edits", format_percentiles(latencies)]
        )

        is_consistent = await verify_mcp_results(client, code_queries[:VERIFIED_QUERY_COUNT])
        rows.append(["The same answers as a fresh run", is_consistent])
    run_git("checkout", ".")
    return rows


async def edit_document(client: LanguageClient, generator: EditGenerator) -> list[float]:
    """Open a random file, edit it and close it unsaved. Return each edit's diagnostics latency."""

    async def wait_for_diagnostics() -> None:
        await client.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)

    path = generator.rng.choice(generator.paths)
    uri, text = path.resolve().as_uri(), _read_text(path)
    document = types.TextDocumentItem(uri, "python", 0, text)
    client.text_document_did_open(types.DidOpenTextDocumentParams(document))
    await wait_for_diagnostics()
    latencies = []
    for version in range(1, EDITS_PER_DOCUMENT + 1):
        text = generator.edit_text(text)
        identifier = types.VersionedTextDocumentIdentifier(version, uri)
        change = types.TextDocumentContentChangeWholeDocument(text)
        client.text_document_did_change(types.DidChangeTextDocumentParams(identifier, [change]))
        latencies.append(await measure_milliseconds(wait_for_diagnostics()))
    close_params = types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(uri))
    client.text_document_did_close(close_params)
    await wait_for_diagnostics()
    return latencies


async def benchmark_lsp(generator: EditGenerator, edit_count: int) -> list[Row]:
    """Simulate an editor that sends unsaved changes."""
    client = cast(LanguageClient, await ClientServerConfig([*ASTVEC_COMMAND, "lsp"]).start())
    await client.initialize_session(
        types.InitializeParams(types.ClientCapabilities(), root_uri=Path.cwd().as_uri())
    )
    latencies: list[float] = []
    memory_rows = []
    while len(latencies) < edit_count:
        latencies += await edit_document(client, generator)
        if len(latencies) in (edit_count // 10, edit_count):
            memory_rows.append(measure_server_memory(len(latencies)))
    await client.shutdown_session()
    await client.stop()
    return [["`lsp`: diagnostics after an edit", format_percentiles(latencies)], *memory_rows]


def main(arguments: Arguments = None) -> None:
    """Run the benchmark."""
    parser = create_parser(__doc__)
    parser.add_argument("project", type=resolve_path)
    parser.add_argument("--edits", type=int, default=1000, help="a multiple of 100")
    options = parser.parse_args(arguments)
    seconds = measure_median_seconds(lambda: run_command(sys.executable, "-c", "import numpy"), 15)
    rows: list[Row] = [["", "Measured"], ['`python -c "import numpy"`', f"{seconds * 1e3:.0f} ms"]]
    with (
        use_temporary_cache() as directory,
        chdir(shutil.copytree(options.project, directory / "project")),
    ):
        run_git("init")
        run_git("add", ".")
        run_git("commit", "--message", "Add the project")
        rows += asyncio.run(benchmark_mcp(EditGenerator(), options.edits))
        rows += asyncio.run(benchmark_lsp(EditGenerator(), options.edits))
    print_table(rows)


if __name__ == "__main__":
    main()
