"""The HTML report of a project, in Chromium and in Firefox."""

import json
import sys

from selenium.webdriver.support.select import Select

from tests.support.billing import EXPORT, NOTICES, TOTAL
from tests.support.browsers import WINDOW_SIZE
from tests.support.files import ROOT, write_files
from tests.support.reports import HTML_INJECTION

THREE_VERSIONS = {f"{digit}.py": TOTAL.replace("0.95", f"0.{digit}") for digit in (5, 6, 7)}
TWO_GROUPS = {
    "a.py": TOTAL + "x()\n" + NOTICES,
    "b.py": NOTICES.replace("< 7", "< 9"),
    "c/d.py": TOTAL,
}


def test_page_embeds_only_the_code_of_clones(cli, example_project, tmp_path):
    cli("clones", "src", "-o", "r.html")
    assert "has no stock on record" not in (tmp_path / "r.html").read_text()


def test_overview_lists_statistics_directories_groups_and_skipped_files(open_report):
    page = open_report(
        {
            "a/x.py": TOTAL + NOTICES,
            "b/y.py": TOTAL + EXPORT,
            "b/z.zig": "let a",
            "c/n.py": "x = 1",
        }
    )
    assert page.get_texts(".statistic strong") == ["44%", "1"]
    assert page.get_texts(".directory code") == ["p/a/", "p/b/", "p/c/"]
    assert page.get_texts(".location") == ["p/a/x.py:1-12", "p/b/y.py:1-12"]
    assert page.get_texts(".line") == []
    assert page.get_texts("#skipped code") == ["p/b/z.zig"]


def test_empty_report_shows_a_message(open_report):
    assert open_report({"a.py": TOTAL}).get_texts("#empty") == ["No clones were found."]


def test_family_starts_with_the_member_to_keep_and_describes_the_others(open_report):
    files = {"a.py": TOTAL, "b.py": TOTAL.replace("round(", "floor("), "utils.py": TOTAL}
    page = open_report(files, open_group=True)
    assert page.get_texts(".location") == ["p/utils.py:1-12", "p/a.py:1-12", "p/b.py:1-12"]
    assert page.get_texts(".tags") == ["keep this one", "identical", "adds floor; lacks round"]
    assert page.get_texts("[aria-label=Left] :checked")[0].startswith("p/utils.py")


def test_links_to_a_group_keep_the_selected_members(open_report, browser):
    page = open_report(THREE_VERSIONS)
    page.find_element("summary").click()
    page.wait_for_texts("mark", ["0.5", "0.6"])
    Select(page.find_element("[aria-label=Left]")).select_by_index(2)
    page.find_element(".permalink").click()
    page.wait_for_texts(".statistic", [])
    assert page.get_texts("mark") == ["0.7", "0.6"]
    page.find_element(".permalink").click()
    page.wait_for_texts("#count", ["1 of 1 shown"])
    browser.refresh()
    assert page.get_texts("mark") == ["0.7", "0.6"]


def test_link_opens_the_same_members_after_a_rescan_and_scrolls_to_them(open_report, browser):
    page = open_report(THREE_VERSIONS, open_group=True)
    Select(page.find_element("[aria-label=Right]")).select_by_index(2)
    fragment = "#" + browser.current_url.partition("#")[2]
    # Exact copies rank first, and the new version shifts the group's members.
    added_files = {"0.py": TOTAL.replace("0.95", "0.1"), "7.py": "\n" + THREE_VERSIONS["7.py"]} | {
        f"d{number}/{name}.py": EXPORT + NOTICES for number in range(15) for name in "ab"
    }
    page = open_report(added_files, fragment=fragment)
    assert page.get_texts("mark") == ["0.5", "0.7"]
    assert browser.execute_script("return scrollY") > 0
    assert (
        0
        <= page.get_rectangles(".group[open]")[0]["top"]
        < browser.execute_script("return innerHeight")
    )


def test_link_to_a_removed_group_shows_a_notice(open_report):
    page = open_report(THREE_VERSIONS, fragment="#open=0123456789abcdef")
    assert page.get_texts(".notice")[0].startswith("The linked group is not in this report")
    assert page.get_texts(".line") == []


def test_directory_link_keeps_the_filters(open_report):
    page = open_report(TWO_GROUPS)
    page.find_element("[type=checkbox]").click()
    page.find_element("[type=search]").send_keys("notices")
    page.find_element(".directory").click()
    page.wait_for_texts("#directories .controls code", ["p/"])
    assert not page.find_element("[type=checkbox]").is_selected()
    assert page.find_element("[type=search]").get_property("value") == "notices"


def test_own_files_of_a_directory_have_a_bar(open_report):
    page = open_report({"a.py": TOTAL, "b.py": TOTAL, "c/d.py": NOTICES, "c/e.py": NOTICES})
    assert sorted(page.get_texts(".directory")) == [
        "p/ (own files)100% of 22 lines, 1 group",
        "p/c/100% of 22 lines, 1 group",
    ]
    page.find_element(".directory[href*=direct]").click()
    page.wait_for_texts(".location", ["p/a.py:1-12", "p/b.py:1-12"])


def test_directory_with_only_minor_groups_says_so(open_report):
    tests = {
        f"tests/test_{digit}.py": NOTICES.replace("< 7", f"< {digit}").replace(
            "overdue_notices", f"test_{digit}"
        )
        for digit in (1, 2)
    }
    page = open_report({"a.py": TOTAL, "b.py": TOTAL} | tests, fragment="#folder=p/tests")
    assert page.get_texts("#empty") == [
        "Nothing here is worth merging. Run with --all-groups to see 1 minor group."
    ]
    page.find_element("#directories a").click()
    page.wait_for_texts("#empty", [])
    assert page.get_texts(".directory[href*=tests]")[0].endswith("only minor groups")


def test_back_button_restores_filters_and_groups(open_report, browser):
    page = open_report(TWO_GROUPS)
    page.find_element("[type=checkbox]").click()
    page.find_element("[type=search]").send_keys("nothing")
    assert page.get_texts("#count, #empty") == ["0 of 2 shown", "No group passes these filters."]
    browser.back()
    page.wait_for_texts("#count", ["1 of 2 shown"])
    assert page.find_element("[type=search]").get_property("value") == ""
    browser.back()
    page.wait_for_texts("#count", ["2 of 2 shown"])
    assert page.find_element("[type=checkbox]").is_selected()


def test_narrow_window_shows_one_column_and_unchanged_lines_once(open_report, browser):
    page = open_report(THREE_VERSIONS, open_group=True)
    assert len({line["left"] for line in page.get_rectangles(".line")}) == 2
    browser.set_window_size(380, 800)
    try:
        page.wait_until(lambda: len({line["left"] for line in page.get_rectangles(".line")}) == 1)
        assert len(page.get_rectangles(".line")) == TOTAL.count("\n") + 1
        assert browser.execute_script("return document.body.scrollWidth <= innerWidth")
    finally:
        browser.set_window_size(*WINDOW_SIZE)


def test_right_to_left_text_is_reversed_only_within_its_token(open_report, browser):
    code = TOTAL.replace("    tax =", '    note("\u05d0\u05d1", "\u05d2")\n    tax =')
    open_report({"a.py": code, "b.py": code}, open_group=True)
    alef, bet, gimel = browser.execute_script(
        """return [..."\u05d0\u05d1\u05d2"].map((letter) => {
            const text = [...document.querySelectorAll(".string")].find((node) => node.textContent.includes(letter)).firstChild;
            const range = new Range();
            range.setStart(text, text.data.indexOf(letter));
            range.setEnd(text, text.data.indexOf(letter) + 1);
            return range.getBoundingClientRect().left;
        })"""
    )
    assert bet < alef < gimel


def test_differing_tab_and_no_break_space_are_visible(open_report):
    template = TOTAL.replace("    tax =", '    note("a{0}b", """\n{0}c""", "d{1}e")\n    tax =')
    files = {"a.py": template.format("    ", " "), "b.py": template.format("\t", "\xa0")}
    page = open_report(files, open_group=True)
    assert page.get_texts("mark:has(.tab)") == ["a\tb", "\tc"]
    assert page.get_texts("mark .code-point") == ["U+00A0"]


def test_source_is_escaped_and_not_truncated(open_report, browser):
    added_line = f'    note("{HTML_INJECTION}", "\u202e😀é", {"x" * 900})\n'
    edited = TOTAL.replace("    tax =", added_line + "    tax =")
    page = open_report(
        {"i.py" if sys.platform == "win32" else "<i>.py": edited, "b.py": TOTAL}, open_group=True
    )
    assert page.get_texts(".changed") == [added_line.rstrip().replace("\u202e", "U+202E")]
    assert page.get_texts("img, i") == []
    assert browser.title == "Clones found by astvec"


def test_partly_read_files_are_listed(open_report):
    page = open_report({"a.py": TOTAL, "b.py": f"{TOTAL}\ndef )) one two $ three ((\n"})
    assert page.get_texts("#partly-read summary") == ["1 file partly read"]


def test_comment_delimiter_in_a_template_literal_is_highlighted_as_a_string(open_report):
    code = (ROOT / "examples/web/suggest.js").read_text()
    code = code.replace("{\n", "{\n\tglob(`${a}/*.js`); // all\n", 1)
    page = open_report({"a.js": code, "b.js": code}, "--all-groups", open_group=True)
    assert page.get_texts(".comment") == ["// all"] * 2
    assert "/*.js" in page.get_texts(".string")


def test_notebook_member_shows_the_lines_of_its_cell(open_report):
    cells = [{"cell_type": "code", "source": code} for code in ("import os\nimport re", TOTAL)]
    files = {"a.ipynb": json.dumps({"cells": cells}), "b.py": TOTAL + NOTICES}
    page = open_report(files, open_group=True)
    assert page.get_texts(".line")[:2] == [TOTAL.split("\n")[0]] * 2


def test_new_member_follows_the_first_and_is_selected(open_report, cli, tmp_path):
    write_files(tmp_path / "p", {f"{index}.py": TOTAL for index in range(4)})
    cli("clones", "p", "--baseline", "b.json", "--update-baseline")
    files = {"z.py": TOTAL.replace("0.95", "0.5")}
    page = open_report(files, "--baseline", "b.json", open_group=True)
    assert page.get_texts(".location")[:2] == ["p/0.py:1-12", "p/z.py:1-12"]
    assert page.get_texts(".tags")[1].startswith("new")
    assert page.get_texts("mark") == ["0.95", "0.5"]
