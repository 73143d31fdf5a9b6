import re

import pytest

from astvec.languages.registry import LANGUAGES
from astvec.syntax import parse_units, parser
from tests.support.samples import functions, read, spans, statements

# By language: a file's start, a function with fields for its name and result, and the file's end.
TEMPLATES = {
    "bash": ("", "{0}() {{\n  if a; then\n    a=$(go a 1)\n  fi\n  return {1}\n}}\n", ""),
    "c": ("", "int {0}(int a) {{\n  if (a) {{\n    go(a, 1);\n  }}\n  return {1};\n}}\n", ""),
    "csharp": ("class A {\n", "  int {0}(int a)\n  {{\n    if (a) {{\n      go(a, 1);\n    }}\n    return {1};\n  }}\n", "}"),
    "go": ("package a\n", "func {0}(a int) {{\n\tif a {{\n\t\tgo2(a, 1)\n\t}}\n\treturn {1}\n}}\n", ""),
    "javascript": ("class A {\n", "  {0}(a) {{\n    if (a) {{\n      go(a, 1);\n    }}\n    return {1};\n  }}\n", "}"),
    "kotlin": ("class A {\n", "  fun {0}(a: Int) {{\n    if (a) {{\n      go(a, 1)\n    }}\n    return {1}\n  }}\n", "}"),
    "lua": ("", "function {0}(a)\n  if a then\n    go(a, 1)\n  end\n  return {1}\nend\n", ""),
    "php": ("<?php\n", "function {0}($a) {{\n  if ($a) {{\n    go($a, 1);\n  }}\n  return {1};\n}}\n", ""),
    "python": ("class A:\n", "  def {0}(a):\n    if a:\n      go(a, 1)\n    return {1}\n", ""),
    "ruby": ("class A\n", "  def {0}(a)\n    if a\n      go(a, 1)\n    end\n    return {1}\n  end\n", "end"),
    "rust": ("impl A {\n", "  fn {0}(a: u8) {{\n    if a {{\n      go(a, 1);\n    }}\n    return {1};\n  }}\n", "}"),
    "scala": ("class A {\n", "  def {0}(a: Int) = {{\n    if (a) {{\n      go(a, 1)\n    }}\n    return {1}\n  }}\n", "}"),
    "swift": ("class A {\n", "  func {0}(a: Int) {{\n    if a {{\n      go(a, 1)\n    }}\n    return {1}\n  }}\n", "}"),
}  # fmt: skip
TEMPLATES |= {
    "cpp": TEMPLATES["c"],
    "java": TEMPLATES["csharp"],
    "typescript": TEMPLATES["javascript"],
}


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize(
    ("original", "replacement"),
    [
        ("1)", "1"),
        ("1)", "[1"),
        ("1)", "1))"),
        ("1)", "1) {"),
        ("1)", "1) }"),
        (r"(\}|end|fi)\n(?= +re|\tre)", "\n"),
        ("1", "= = ?"),
    ],
)
def test_syntax_error_affects_only_its_function(language, original, replacement):
    prefix, template, suffix = TEMPLATES[language]
    first, second, third, fourth = (
        template.format(name, "a") for name in ("one", "two", "three", "four")
    )
    pattern = original if "|" in original else re.escape(original)
    broken_second = re.sub(pattern, replacement, second, count=1)
    valid_code = prefix + first + second + third + fourth + suffix
    broken_code = prefix + first + broken_second + third + fourth + suffix
    for name in ("one", "three", "four"):
        assert functions(broken_code, language)[name] == functions(valid_code, language)[name]
    assert spans(broken_code, language)[-2:] == spans(valid_code, language)[-2:]


def test_empty_and_oversized_sources_are_skipped():
    assert read("# only a comment", "python").skip_reasons == {0: "no code in it"}
    assert "limit" in read("x" * (parser.MAX_SOURCE_BYTES + 1), "python").skip_reasons[0]


@pytest.mark.parametrize("line_count", [200, 10_000])
@pytest.mark.parametrize(
    ("limit_name", "limit", "expected_reason"),
    [("MAX_TIMEOUT_SECONDS", -1, "not parsed within"), ("MAX_NODE_COUNT", 99, "syntax nodes")],
)
def test_source_over_a_limit_is_skipped_and_the_parser_recovers(
    monkeypatch, limit_name, limit, expected_reason, line_count
):
    monkeypatch.setattr(parse_units, limit_name, limit)
    assert expected_reason in read("x = 1\n" * line_count, "python").skip_reasons[0]
    assert statements("y", "python") == ["y"]
