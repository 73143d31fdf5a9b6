"""A sample project, and a helper to search it."""

import shutil

from tests.support.files import ROOT, TESTS

EDIT_DISTANCE_LOCATION = "src/web/suggest.js:5"
EDIT_DISTANCE_CODE = "\n".join((ROOT / "examples/web/suggest.js").read_text().split("\n")[:12])


def copy_sample_project(directory):
    """Copy the examples and the language fixtures to `src` in `directory`."""
    shutil.copytree(ROOT / "examples", directory / "src")
    shutil.copytree(TESTS / "fixtures", directory / "src/samples")


def search_project(cli, *arguments):
    """Return the hits in `src` of the query that `arguments` give."""
    return cli("search", *arguments, "src", "--format", "json").json
