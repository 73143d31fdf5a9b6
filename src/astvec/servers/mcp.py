"""`astvec mcp`: tools for a coding agent, over the Model Context Protocol."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from astvec.errors import AstvecError
from astvec.servers.worker import WorkspaceWorker, exit_immediately
from astvec.version import __version__
lazy from astvec.servers import mcp_tools
lazy from astvec.servers.workspace import Workspace

_INSTRUCTIONS = (
    "astvec knows every function of this project. Before you write a helper, ask `search` or "
    "`find_similar` whether it exists. Before you finish a change, call `review`."
)


def serve(worker: WorkspaceWorker, root: Path) -> NoReturn:
    """Serve the project at `root` on standard input and output, and exit with the client."""
    server = MCPServer(
        "astvec", instructions=_INSTRUCTIONS, version=__version__, log_level="WARNING"
    )
    tool = server.tool(annotations=ToolAnnotations(read_only_hint=True, open_world_hint=False))

    async def run_tool(handler: Callable[[Workspace], dict[str, Any]]) -> dict[str, Any]:
        try:
            return await worker.run(root, handler)
        except (AstvecError, OSError) as error:
            raise ToolError(str(error)) from None

    # Clients receive the names, parameters and docstrings of these functions as the tools' schemas.
    @tool
    async def search(query: str) -> dict[str, Any]:
        """Call this BEFORE you write a helper function. Say in a few English words what it should
        do, such as "parse a duration". It finds the project's functions, types and constants by
        their meaning, whatever their names or language, which grep cannot. It also answers "how is
        the cache invalidated", and given a name it finds the definition."""
        return await run_tool(lambda workspace: mcp_tools.search_description(workspace, query))

    @tool
    async def find_similar(code: str, language: str | None = None) -> dict[str, Any]:
        """Call this with a function that you are about to add, BEFORE you write it to a file. It
        says whether the project has one that does the same job, even if that is written
        differently. `language` is a name such as "python"."""
        return await run_tool(lambda workspace: mcp_tools.search_code(workspace, code, language))

    @tool
    async def review(since: str = "HEAD") -> dict[str, Any]:
        """Call this BEFORE you finish a change. It tells where the change adds a copy (`copy`),
        fixes one copy but not another (`diverged`), or adds a helper that exists (`exists`).
        `since` is the commit or branch at which the change starts."""
        return await run_tool(lambda workspace: mcp_tools.review_changes(workspace, since))

    @tool
    async def clones(path: str = ".") -> dict[str, Any]:
        """Lists the duplicated code in the directory `path` that is most worth merging. Call
        this when you are asked to refactor or to reduce duplication."""
        return await run_tool(lambda workspace: mcp_tools.list_clones(workspace, path))

    worker.start_indexing(root, with_definitions=True)
    server.run()
    exit_immediately()
