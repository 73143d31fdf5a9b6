"""The projects that the tests of several renderers report on, and the browsers for HTML."""

import shutil
import sys

import pytest

from tests.support.billing import NOTICES, TOTAL
from tests.support.browsers import WINDOW_SIZE, Page, start_chromium, start_firefox
from tests.support.files import ROOT, write_files
from tests.support.reports import HTML_INJECTION, SPECIAL_FILE_NAME, read_page_data
from tests.support.repositories import change, commit


@pytest.fixture
def example_project(tmp_path):
    """Copy some examples to `src`, and add a clone with markup in its path and its code."""
    for directory in ("billing", "reports", "web"):
        shutil.copytree(ROOT / "examples" / directory, tmp_path / "src" / directory)
    name = "[a](b) {0}.py" if sys.platform == "win32" else "[a](b) <i>{0}.py"
    code = TOTAL.replace("    tax =", f'    note("{HTML_INJECTION}")\n    tax =')
    write_files(tmp_path, {f"src/{name}": code})


@pytest.fixture
def changed_repository(cli, tmp_path, monkeypatch):
    """Enter `src` in a repository with an uncommitted copy and an inconsistent edit."""
    commit(tmp_path, {"src/a.py": TOTAL + NOTICES, "src/b.py": NOTICES})
    change(
        tmp_path,
        {
            f"src/{SPECIAL_FILE_NAME}": TOTAL.replace("The amount", "```"),
            "src/b.py": NOTICES.replace("< 7", "< 9"),
        },
    )
    monkeypatch.chdir("src")


@pytest.fixture(scope="module", params=[start_chromium, start_firefox], ids=["chromium", "firefox"])
def browser(request):
    with request.param() as driver:
        driver.set_window_size(*WINDOW_SIZE)
        yield driver


@pytest.fixture
def open_report(cli, tmp_path, browser):
    """Return a function that scans `files` in the directory `p`, and opens the report `r.html`."""

    def scan_and_open(files, *options, fragment="", open_group=False):
        write_files(tmp_path / "p", files)
        assert cli("clones", "p", "-o", "r.html", *options).status == 0
        if open_group:
            fragment = f"#open={read_page_data(tmp_path / 'r.html')['groups'][0]['id']}"
        browser.get("about:blank")
        browser.get((tmp_path / "r.html").as_uri() + fragment)
        return Page(browser)

    return scan_and_open
