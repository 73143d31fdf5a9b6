"""Tests of the recovery of functions in and around lines that do not parse."""

import random
import re

import pytest

from astvec.languages.registry import LANGUAGES
from astvec.syntax.parser import parse_source
from tests.support.billing import TOTAL, found
from tests.support.samples import functions, spans
from tests.syntax.test_parser import TEMPLATES

NAMES = ("one", "two", "three", "four")
TOKENS = ["(", "[", "{", ")", "]", "}", "=", "=>", "<", ",", "?", "@", "'", '"', "x", "1", "if", "class"]  # fmt: skip


def format_source(language, line="", position=2):
    """Return four functions with `line` before the one at `position`, and the line's number."""
    prefix, template, suffix = TEMPLATES[language]
    definitions = [template.format(name, "a") for name in NAMES]
    head = prefix + "".join(definitions[:position])
    indent = template[: len(template) - len(template.lstrip())]
    tail = "".join(definitions[position:]) + suffix
    return f"{head}{indent}{line}\n{tail}", head.count("\n") + 1


def generate_unparsable_lines(language, count):
    """Yield seeded random lines that are syntax errors, each with a position between functions."""
    generator = random.Random(language)
    while count:
        line = " ".join(generator.choices(TOKENS, k=generator.randint(2, 6)))
        position = generator.randint(1, 3)
        code, _ = format_source(language, line, position)
        if any(unit.error_byte_count for unit in parse_source(code, LANGUAGES[language]).units):
            count -= 1
            yield line, position


@pytest.mark.parametrize("language", LANGUAGES)
def test_unparsable_line_between_functions_changes_none_of_them(language):
    for line, position in generate_unparsable_lines(language, 25):
        valid_code, _ = format_source(language, "", position)
        code, _ = format_source(language, line, position)
        assert functions(valid_code, language).items() <= functions(code, language).items(), line
        assert set(spans(valid_code, language)) <= set(spans(code, language)), line


@pytest.mark.parametrize("language", LANGUAGES)
def test_function_with_an_unparsable_line_is_still_found(language):
    code, _ = format_source(language)
    for line, _ in generate_unparsable_lines(language, 10):
        broken_code = re.sub(r"(three.*\n(?: *\{\n)?)([ \t]+)", rf"\1\g<2>{line}\n\2", code)
        assert set(NAMES) <= functions(broken_code, language).keys(), line


@pytest.mark.parametrize("language", LANGUAGES)
def test_only_the_unparsable_line_is_reported(language):
    code, line_number = format_source(language, ") ] ? ( =")
    assert parse_source(code, LANGUAGES[language], True).unparsed_lines == {line_number}


def test_class_around_an_unparsable_line_keeps_its_fragment(scan):
    code, _ = format_source("kotlin", '" x')
    code = code.replace("go(a, 1)", "go(a, 1, total + 2, limit * 3)")
    assert ("exact", ["a.kt:A", "b.kt:A"]) in found(
        scan({"a.kt": code, "b.kt": "val a = 1\n" + code})
    )


def test_multiline_string_does_not_truncate_a_function_with_an_error():
    code = 'fn one() {\n    go(@);\n    let a = "\ntext\n";\n    go(a);\n}\n'
    assert spans(code, "rust") == [("one", 1, 7)]


def test_python_line_in_brackets_may_be_indented_less_than_its_statement(scan):
    dedented = TOTAL.replace("price = item.unit_price * ", "price = (item.unit_price *\n    ")
    dedented = dedented.replace("    item.quantity\n", "    item.quantity)\n")
    assert dedented != TOTAL
    assert not parse_source(dedented, LANGUAGES["python"], True).unparsed_lines
    assert found(scan({"a.py": dedented, "b.py": "import os\n" + TOTAL}))[0][0] == "exact"


@pytest.mark.parametrize(
    ("language", "line", "function"),
    [
        ("javascript", "x = foo(1,", "const view = (a) => a.title;"),
        ("kotlin", "x = foo(1,", "fun String.view(): String = uppercase()"),
        ("go", "x = foo(1,", "func view[T any](a []T) []T { return a }"),
    ],
)
def test_one_line_function_after_an_unparsable_line_is_found(language, line, function):
    code, _ = format_source(language)
    assert "view" in functions(f"{code}\n{line}\n{function}\n", language)
