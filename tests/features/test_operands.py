"""The labels of operators whose operands use parameters in reverse order."""

import pytest

from astvec.features.programs import extract_programs
from astvec.features.statements import PreprocessingConfig
from astvec.syntax.batch import Source

FUNCTION_TEMPLATES = {
    "c": "int f(int a, int b) {{ return {}; }}",
    "cpp": "int f(int a, int b) {{ return {}; }}",
    "csharp": "int F(int a, int b) {{ return {}; }}",
    "go": "func f(a, b int) int {{ return {} }}",
    "java": "int f(int a, int b) {{ return {}; }}",
    "javascript": "const f = (a, b) => {};",
    "kotlin": "fun f(a: Int, b: Int) = {}",
    "lua": "function f(a, b) return {} end",
    "python": "def f(a, b):\n    return {}",
    "ruby": "def f(a, b)\n  {}\nend",
    "rust": "fn f(a: i32, b: i32) -> i32 {{ {} }}",
    "scala": "def f(a: Int, b: Int) = {}",
    "swift": "func f(a: Int, b: Int) -> Int {{ return {} }}",
    "typescript": "function f(a: number, b: number) {{ return {}; }}",
}


def find_reversed_labels(code, language):
    preprocessing = PreprocessingConfig(hide_names=True, operand_order=True)
    labels = extract_programs([Source(code, language)], preprocessing).forest.labels
    return [label for label in labels if label.startswith("<reversed")]


@pytest.mark.parametrize(("language", "template"), FUNCTION_TEMPLATES.items())
def test_only_reversed_non_commutative_operator_is_marked(language, template):
    assert find_reversed_labels(template.format("b - a"), language) == ["<reversed ->"]
    for expression in ("a - b", "b + a", "b - 1", "-a", "a - a"):
        assert not find_reversed_labels(template.format(expression), language)


def test_operand_stands_for_its_first_parameter():
    assert find_reversed_labels("def f(z, a):\n    return len(a) / z.size", "python")
    assert find_reversed_labels("<?php function f($z, $a) { return count($a) / $z; }", "php")


def test_parameters_of_another_function_do_not_count():
    code = "def f(a, b):\n    return a - b\ndef g(b, a):\n    return b - a"
    assert not find_reversed_labels(code, "python")
