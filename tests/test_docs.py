"""Tests that the manual's `console` and `python` examples run and that its links resolve."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest

from astvec.network.units import UNITS
from tests.support.files import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
CODE_BLOCK = re.compile(r"```(console|python)\n(.*?)```", re.DOTALL)
COMMAND_WITH_OUTPUT = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
RELATIVE_LINK = re.compile(r"\]\((?!http)([^)#]*)#?([^)]*)\)")
FENCED_BLOCK = re.compile(r"```.*?```", re.DOTALL)
HEADING = re.compile(r"^#+ (.*)", re.MULTILINE)
PAGES_WITH_EXAMPLES = [page for page in PAGES if CODE_BLOCK.search(page.read_text())]


@pytest.mark.parametrize("page", PAGES_WITH_EXAMPLES, ids=lambda page: page.name)
def test_examples_run_and_print_documented_output(cli, tmp_path, page, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.setitem(UNITS, "greatest", None)  # unregisters the example's unit on teardown
    namespace = {}
    for language, block in CODE_BLOCK.findall(page.read_text()):
        if language == "python":
            exec(block, namespace)
            continue
        for command, expected_output in COMMAND_WITH_OUTPUT.findall(block):
            if not command.startswith("astvec "):
                if sys.platform != "linux":
                    pytest.skip("the example needs a POSIX shell and GNU sed")
                subprocess.run(command, shell=True, check=True)
                continue
            result = cli(*shlex.split(command)[1:])
            assert result.status == 0, result.err
            assert not expected_output or result.out == expected_output


def list_anchors(page):
    """Return the anchor that GitHub gives to each heading of `page`."""
    headings = HEADING.findall(FENCED_BLOCK.sub("", page.read_text()))
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    for path, anchor in RELATIVE_LINK.findall(FENCED_BLOCK.sub("", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or list_anchors(target).count(anchor) == 1, f"{path}#{anchor}"
