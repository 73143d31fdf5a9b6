"""Tests of reading a search query."""

import io
import sys

import pytest

from tests.support.search import copy_sample_project


@pytest.fixture(autouse=True)
def sample_project(tmp_path):
    copy_sample_project(tmp_path)


def set_stdin(monkeypatch, text):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))


def test_query_from_stdin_requires_language(cli, tmp_path, monkeypatch):
    code = "\n".join((tmp_path / "src/billing/quotes.py").read_text().split("\n")[:15])
    set_stdin(monkeypatch, code)
    assert cli("search", "-", "src").failed_with("--language")
    set_stdin(monkeypatch, code)
    assert cli("search", "-", "src", "--language", "python", "--top", 1).out.splitlines()[:2] == [
        "1.000  src/billing/invoices.py:4-15  invoice_total",
        "       def invoice_total(items, country, rates):",
    ]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("src/billing/quotes.py:1", "no function at line 1"),
        ("src", "is a directory"),
        ("missing.py:3", "no such file"),
    ],
)
def test_query_without_function_is_rejected(cli, query, message):
    assert cli("search", query, "src").failed_with(message)


def test_prose_query_suggests_text_option(cli, monkeypatch):
    assert cli("search", "parse a duration", "src").failed_with("--text")
    set_stdin(monkeypatch, "Parse a duration.")
    assert cli("search", "-", "src", "--language", "python").failed_with("--text")
