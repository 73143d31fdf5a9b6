"""The MCP server, through a real client."""

import os
import sys

import pytest
from mcp import Client, StdioServerParameters

import astvec
from astvec.servers import mcp_tools
from astvec.servers.workspace import Workspace
from tests.support.billing import TOTAL
from tests.support.helpers import TRUNCATE, TRUNCATE_LABEL
from tests.support.repositories import change, commit, git
from tests.support.reviews import JAVASCRIPT_EDIT_DISTANCE, PYTHON_EDIT_DISTANCE, SERVED_FILES


async def test_tools_return_short_results_and_recover_from_invalid_arguments(tmp_path):
    commit(tmp_path, SERVED_FILES)
    command = StdioServerParameters(
        command=sys.executable, args=["-m", "astvec", "mcp", str(tmp_path)], env=dict(os.environ)
    )
    async with Client(command) as client:

        async def call_tool(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            return result.content[0].text if result.is_error else result.structured_content

        assert {tool.name for tool in (await client.list_tools()).tools} == {
            "find_similar",
            "search",
            "review",
            "clones",
        }
        best_match = (
            await call_tool("find_similar", code=PYTHON_EDIT_DISTANCE, language="python")
        )["matches"][0]
        assert (best_match["place"], best_match["documentation"]) == (
            "web/b.js:2-13",
            "Counts the edits.",
        )
        assert (
            best_match["signature"] == JAVASCRIPT_EDIT_DISTANCE.split("\n")[0]
            and best_match["probability"] > 0.5
        )
        unrelated = "def beep(port):\n    port.write(b'7')\n    sleep(0.2)\n"
        assert await call_tool("find_similar", code=unrelated) == {
            "verdict": "Nothing similar.",
            "matches": [],
        }
        best_match = (await call_tool("search", query="amount due with tax"))["matches"][0]
        assert best_match["documentation"] == "The amount due, with bulk discounts and tax."

        assert "unknown language" in await call_tool("find_similar", code="f(x)", language="cobol")
        assert "outside the project" in await call_tool("clones", path="..")
        assert "no commit" in await call_tool("review", since="nowhere")
        change(tmp_path, {"d.py": TOTAL})
        assert [
            (finding["type"], finding["place"])
            for finding in (await call_tool("review"))["findings"]
        ] == [("copy", "d.py:1-12")]
        assert len((await call_tool("clones"))["first_groups"]) == 2
    assert git("status", "--short", "--ignored", cwd=tmp_path) == "?? d.py"


@pytest.mark.parametrize(
    ("handler", "argument"),
    [
        (mcp_tools.review_changes, "HEAD"),
        (mcp_tools.list_clones, "."),
        (mcp_tools.search_description, "amount due"),
    ],
)
def test_results_name_skipped_files(cli, tmp_path, monkeypatch, handler, argument):
    commit(tmp_path, {"a.py": TOTAL})
    workspace = Workspace(astvec.load())
    assert "skipped" not in handler(workspace, argument)
    change(tmp_path, {"big.py": TOTAL + "#" * (9 << 20), "c.ipynb": "{", "vendor/d.py": TOTAL})
    monkeypatch.setattr(mcp_tools, "MAX_SKIPPED_FILE_COUNT", 1)
    named, *counted = handler(workspace, argument)["skipped"]
    assert named.startswith("skipped big.py: ")
    assert counted == ["... and 1 more", "files left out: 1 vendored"]
    change(tmp_path, {"big.py": None, "c.ipynb": None, "a.py": TOTAL + "def half((\n"})
    assert handler(workspace, argument)["skipped"][0] == "partly read a.py: 1 line not parsed: 13"


def test_clones_name_the_member_to_keep(cli, tmp_path):
    commit(tmp_path, {"text.js": TRUNCATE, "cart.js": TRUNCATE_LABEL})
    (group,) = mcp_tools.list_clones(Workspace(astvec.load()), ".")["first_groups"]
    assert group["places"][0] == f"{group['keep']} (keep this one)"
    assert len(group["places"]) == 2


@pytest.mark.parametrize(
    ("query", "signature", "documentation"),
    [
        ("Ledger", "class Ledger:", ""),
        ("Ledger.post", "def post( self, entry ):", "Append an entry."),
        ("accounts", "", "Double-entry bookkeeping."),
    ],
)
def test_search_outlines_types_and_files(cli, tmp_path, query, signature, documentation):
    method = '    def post(\n        self, entry\n    ):\n        """Append an entry."""\n'
    commit(tmp_path, {"accounts.py": f'"""Double-entry bookkeeping."""\nclass Ledger:\n{method}'})
    best = mcp_tools.search_description(Workspace(astvec.load()), query)["matches"][0]
    assert (best["signature"], best["documentation"]) == (signature, documentation)
