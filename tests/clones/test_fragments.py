"""Exact, renamed and near-miss clones of whole fragments."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from astvec.matching.clustering import build_star_clusters
from tests.support.billing import NOTICES, STEPS, TOTAL
from tests.support.clone_reports import summarize_groups
from tests.support.samples import FIXTURES, SAMPLES


@pytest.mark.parametrize("language", SAMPLES)
def test_reformatted_copy_is_exact_and_renamed_copy_is_renamed(scan, language):
    text, suffix = SAMPLES[language], FIXTURES[language].suffix
    reformatted = text.replace("remark", "other words").replace("{\n", "{\n\n")
    keys = "Low|First|Flag|Y"  # object keys, as in `{myLow}`, which cannot be renamed
    renamed = re.sub(rf"\bmy(?=[A-Z])(?!(?:{keys})\b)", "their", reformatted)
    report = scan({f"a{suffix}": text, f"b{suffix}": reformatted, f"c{suffix}": renamed})
    assert [member["kind"] for member in report["groups"][0]["members"]] == [
        "exact",
        "exact",
        "renamed",
    ]
    assert report["groups"][0]["kind"] == "renamed"


@pytest.mark.parametrize(
    ("old", "new"),
    [("subtotal + tax", "tax + subtotal"), ("subtotal + tax", "tax + tax"), ("0.95", "0.96")],
)
def test_changed_operand_or_literal_makes_a_near_miss(scan, old, new):
    (group,) = scan({"a.py": TOTAL, "b.py": TOTAL.replace(old, new)})["groups"]
    assert group["kind"] == "near-miss"
    assert 0.8 < group["score"] < 1


def test_top_level_code_is_a_fragment(scan):
    script = "import pool\n" + "\n".join(STEPS)
    report = scan({"a.py": script, "b.py": script.replace("conn", "link")})
    assert summarize_groups(report) == [("renamed", ["a.py:<top level>", "b.py:<top level>"])]
    assert report["groups"][0]["members"][0]["start_line"] == 2


def test_many_copies_form_one_group(scan):
    renamed = "".join(TOTAL.replace("invoice_total", f"f{n}") for n in range(1500))
    edited = "".join(NOTICES.replace("days < 7", f"days < {n}") for n in range(300))
    groups = scan({"a.py": renamed, "b.py": edited})["groups"]
    assert sorted(len(group["members"]) for group in groups) == [300, 1500]


def test_changed_local_in_a_rust_format_string_makes_a_near_miss(scan):
    text = SAMPLES["rust"]
    (group,) = scan({"a.rs": text, "b.rs": text.replace("{myHigh}", "{myLow}")})["groups"]
    assert group["kind"] == "near-miss"


def test_renamed_and_edited_copy_is_a_near_miss(scan):
    copy = re.sub(r"\b(subtotal|items?|price|tax|rates|country)\b", r"my_\1", TOTAL)
    assert [
        group["kind"]
        for group in scan({"a.py": TOTAL, "b.py": copy.replace("0.9\n", "0.5\n")})["groups"]
    ] == ["near-miss"]


@given(st.lists(st.floats(0, 5), min_size=2, max_size=40))
def test_every_member_of_a_star_cluster_matches_its_center(points):
    points = np.array(points)

    def score_pairs(left, right):
        return 1 - abs(points[left] - points[right])

    first, second = np.triu_indices(len(points), 1)
    groups = build_star_clusters(
        first, second, score_pairs(first, second), np.ones(len(points)), score_pairs, 0.6
    )
    members = [member for group in groups for member in group]
    assert len(members) == len(set(members))
    assert all(
        score_pairs(next(iter(group)), member) >= 0.6 for group in groups for member in group
    )
    unclustered = np.setdiff1d(np.arange(len(points)), members)
    assert (np.diff(np.sort(points[unclustered])) >= 0.399).all()  # no matching pair is left over


def test_star_cluster_absorbs_any_number_of_neighbors():
    count = 200
    first, second = np.zeros(count, int), np.arange(1, count + 1)
    scores = np.linspace(0.9, 0.7, count)
    groups = build_star_clusters(
        first, second, scores, np.arange(count + 1), lambda a, b: 0.8 * (a == 0), 0.6
    )
    assert [len(group) for group in groups] == [count + 1]


def test_default_threshold_reports_a_near_miss_that_scores_below_0_8(scan):
    edited = (
        NOTICES.replace("invoice.paid or", "invoice.settled or invoice.disputed or")
        .replace("Payment overdue", "Reminder")
        .replace("mailer.send", "mailer.enqueue")
        .replace("invoice.customer.email", "invoice.contact")
        .replace("invoice.number", "invoice.key")
        .replace("date.today()", "clock.now()")
        .replace("mailer.render", "templates.expand")
    )
    (group,) = scan({"a.py": NOTICES, "b.py": edited}, "--no-semantic")["groups"]
    assert group["kind"] == "near-miss"
    assert 0.63 <= group["score"] < 0.8
