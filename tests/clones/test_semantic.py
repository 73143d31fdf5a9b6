"""Semantic clones, which need the text encoder and the pair classifier."""

import pytest

from tests.support.billing import TOTAL
from tests.support.clone_reports import summarize_groups
from tests.support.helpers import TRUNCATE, TRUNCATE_LABEL

FILES = {"a.js": TRUNCATE, "b.js": TRUNCATE_LABEL}


def test_reimplementation_is_semantic_and_requires_the_network(scan):
    expected = [("semantic", ["a.js:truncate", "b.js:truncateLabel"])]
    assert summarize_groups(scan(FILES | {"c.py": TOTAL})) == expected
    assert scan({}, "--no-semantic")["groups"] == []


def test_scan_does_not_run_the_tree_network(scan, monkeypatch):
    monkeypatch.setattr("astvec.network.encoder.Encoder.encode", None)
    assert scan(FILES, "--no-cache")["summary"]["kinds"]["semantic"] == 1


def test_model_option_affects_only_semantic_clones(scan, classifier):
    files = FILES | {"c.py": TOTAL, "d.py": TOTAL.replace("0.95", "0.8")}
    assert [group["kind"] for group in scan(files)["groups"]] == ["near-miss", "semantic"]
    # A classifier has no threshold for pairs.
    assert scan({}, "--model", str(classifier))["groups"] == scan({})["groups"][:1]


@pytest.mark.parametrize(
    "files",
    [
        {"a.js": TRUNCATE, "tests/b.js": TRUNCATE_LABEL},
        {
            "a.js": TRUNCATE,
            "b.js": "function truncateLabel(text) {\n  return truncate(text, 30);\n}\n",
        },
        {"a.js": TRUNCATE, "b.py": "def truncate(text, n):\n    return text[: n - 3] + '...'\n"},
        {"a.js": TRUNCATE, "b.js": f"// astvec: accept labels differ\n{TRUNCATE_LABEL}"},
    ],
    ids=["test", "wrapper", "other language", "accepted"],
)
def test_function_that_cannot_replace_the_other_is_not_reported(scan, files):
    assert scan(files)["groups"] == []


def test_against_reports_a_rewrite_only_across_the_sides(scan):
    scan({"new/a.js": TRUNCATE, "old/b.js": TRUNCATE_LABEL, "other/c.py": TOTAL})
    assert len(scan({}, "new", "--against", "old")["groups"]) == 1
    assert scan({}, "new", "old", "--against", "other")["groups"] == []


@pytest.mark.parametrize("path", ["orders.js", "wishlist.js"])
def test_renamed_copy_does_not_hide_a_rewrite_whatever_the_order_of_files(scan, path):
    copy = TRUNCATE.replace("truncate", "shorten").replace("text", "title")
    files = {
        "cart.js": TRUNCATE_LABEL,
        "text.js": TRUNCATE,
        path: copy.replace("maxLength", "width"),
    }
    (group,) = scan(files)["groups"]
    assert {member["name"] for member in group["members"]} == {
        "truncate",
        "truncateLabel",
        "shorten",
    }
