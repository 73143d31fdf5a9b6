"""The HTML report of a class, in Chromium and in Firefox."""

from itertools import combinations

from selenium.webdriver.common.keys import Keys

from tests.support.billing import EXPORT, NOTICES, TOTAL
from tests.support.files import write_files
from tests.support.reports import read_page_data
from tests.support.samples import FIXTURES, SAMPLES

SUBMISSIONS = {
    "ann.py": TOTAL + "print(1)\n" + EXPORT,
    "bob.py": "# by Bob\n" + EXPORT + "go()\n" + TOTAL,
    "cy.py": EXPORT + NOTICES,
    "di.py": SAMPLES["python"],
    "ed.pdf": "%PDF",
}


def test_every_count_follows_the_threshold(open_report, browser):
    page = open_report(SUBMISSIONS, "--unit", "file", fragment="#threshold=0.1")
    assert page.get_texts(".statistic strong") == ["0.10", "3", "1", "3 of 4"]
    assert page.get_texts(".cluster-members a") == ["ann.py", "bob.py", "cy.py"]
    assert page.get_texts(".student td:nth-child(4)") == ["2", "2", "2", "0"]
    assert page.get_texts("#uncompared code") == ["ed.pdf"]
    page.find_element("[type=range]").send_keys(Keys.END + Keys.LEFT * 25)
    for _ in ("before reloading", "after reloading"):
        assert page.get_texts(".statistic strong") == ["0.75", "1", "1", "2 of 4"]
        assert page.get_texts(".student td:nth-child(4)") == ["1", "1", "0", "0"]
        browser.refresh()


def test_student_is_found_by_name_and_opens_the_closest_matches(open_report):
    page = open_report(SUBMISSIONS, "--unit", "file", fragment="#threshold=0.99")
    assert len(page.get_texts(".student")) == len(SUBMISSIONS)
    page.find_element("[type=search]").send_keys("C\u00dd")
    assert page.get_texts(".student td:first-child") == ["cy.py"]
    page.find_element(".student button").click()
    names = page.get_texts(".matches code")
    assert sorted(names[:4]) == ["ann.py", "bob.py", "cy.py", "cy.py"]
    page.find_element(".matches .pair").click()
    page.wait_for_texts(".file-name", ["cy.py", names[1]])
    page.find_element(".controls a").click()
    page.wait_for_texts("[aria-expanded=true]", ["cy.py"])


def test_graph_of_a_large_cluster_has_separate_labels_and_few_edges(open_report):
    files = {f"student_{number:02}.py": TOTAL for number in range(25)}
    page = open_report(files, "--unit", "file")
    assert sorted(page.get_texts("svg text")) == page.get_texts(".cluster-members a") == list(files)
    assert len(page.get_texts("svg line")) == len(files) - 1
    for first, second in combinations(page.get_rectangles("svg text"), 2):
        assert any(
            first[end] <= second[start] or second[end] <= first[start]
            for start, end in (("left", "right"), ("top", "bottom"))
        )


def test_pair_view_numbers_the_passages_and_starts_at_the_longest(open_report):
    page = open_report(SUBMISSIONS, "--unit", "file", fragment="#threshold=0.75")
    page.find_element(".pair").click()
    page.wait_for_texts("#passage", ["Passage 1 of 2: 16 lines"])
    assert page.get_texts(".line:not(.passage)") == ["print(1)", "# by Bob", "go()"]
    assert page.get_texts(".passage-list button") == [
        "1ann.py:14-29 = bob.py:2-17",
        "2ann.py:1-12 = bob.py:19-30",
    ]
    assert page.get_texts(".line .passage-number") == ["2", "1", "1", "2"]
    page.find_element(".controls button + button").click()
    assert page.get_texts(".current")[0].startswith("def invoice_total")


def test_starter_code_is_labeled(open_report, tmp_path):
    write_files(tmp_path, {"starter.py": NOTICES})
    files = {"ann.py": NOTICES + TOTAL, "bob.py": TOTAL + NOTICES}
    page = open_report(
        files, "--unit", "file", "--starter", "starter.py", fragment="#left=p/ann.py&right=p/bob.py"
    )
    assert page.get_texts(".starter code") == NOTICES.splitlines() * 2
    assert page.get_texts(".starter .label:not(.passage-number)") == ["starter code"] * 2


def test_line_view_puts_matching_files_side_by_side(open_report):
    files = {
        "ann/a.py": EXPORT,
        "ann/b.py": TOTAL,
        "bob/a.py": TOTAL.replace("0.95", "0.5"),
        "bob/c.py": NOTICES,
        "bob/d.py": EXPORT,
    }
    page = open_report(files, "--unit", "folder", fragment="#left=p/ann&right=p/bob&view=lines")
    assert page.get_texts(".file-name") == [
        *("ann a.py", "bob d.py"),
        *("ann b.py", "bob a.py"),
        *("ann has no matching file", "bob c.py"),
    ]
    assert page.get_texts("mark") == ["0.95", "0.5"]


def test_source_text_is_preserved_in_every_language(open_report):
    files = {
        f"{directory}/{FIXTURES[language].name}": code
        for language, code in SAMPLES.items()
        for directory in "ab"
    }
    page = open_report(files, "--unit", "folder", fragment="#left=p/a&right=p/b")
    left_paths = [f"a/{name}" for name in page.get_texts(".pane:first-child .file-name code")]
    assert len(left_paths) == len(SAMPLES)
    expected = [line for path in left_paths for line in files[path].rstrip().split("\n")]
    assert page.get_texts(".pane:first-child .line code") == expected
    assert all("remark" in text for text in page.get_texts(".comment") if "rem" in text)


def test_anonymous_page_contains_no_names_paths_or_comments(open_report, tmp_path):
    code = "<!-- Quentin helped -->\n<?php\n// and Xavier\nclass {}Sum {{ function add($a, $b) {{ return $a + $b * 2; }} }}"
    files = {f"{name}.php": code.format(name) for name in ("Ingrid", "Oswald", "Yolanda")}
    page = open_report(files | {"Edmund.pdf": "%PDF"}, "--unit", "file", "--anonymous")
    assert page.get_texts(".student code")[0].startswith("student-")
    html = (tmp_path / "r.html").read_text()
    assert not any(name in html for name in ("Ingrid", "Oswald", "Edmund", "Quentin", "Xavier"))
    sources = read_page_data(tmp_path / "r.html")["sources"]
    assert len(sources) == len(files)
    assert list(sources) == sorted(sources)
