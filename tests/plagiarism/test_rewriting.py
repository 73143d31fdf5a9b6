"""Equivalent spellings of expressions."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from astvec.features.extractor import ProgramExtractor
from astvec.plagiarism.normalization import label_leaves, normalize_submission_tokens
from astvec.syntax.batch import Source, parse_batch

TEMPLATES = {
    "c": "int f(int a, int b, int *c) {{ {}; return a + b + c[0]; }}",
    "java": "class T {{ int f(int a, int b, int[] c) {{ {}; return a + b + c[0]; }} }}",
    "javascript": "function f(a, b, c) {{ {}; return a + b + c[0]; }}",
    "python": "def f(a, b, c):\n    {}\n    return a + b + c[0]",
    "go": "package p\nfunc f(a int, b int, c []int) int {{ {}; return a + b + c[0] }}",
}


def normalize_statement(statement, language):
    rows = []

    def process_tree(_, tree):
        extractor = ProgramExtractor(tree, whole_files=True)
        tokens = normalize_submission_tokens(extractor, label_leaves(extractor))[0]
        rows.extend(tokens[["code", "name"]].tolist())

    source = Source(TEMPLATES[language].format(statement), language)
    parse_batch([source], process_tree, for_functions=False)
    return rows


@pytest.mark.parametrize("language", TEMPLATES)
@pytest.mark.parametrize(
    ("left", "right", "is_equal"),
    [
        ("a += b", "a = a + b", True),
        ("c[a] *= b", "c[a] = c[a] * b", True),
        ("c[a] *= b", "c[a] = c[b] * b", False),
        ("g(a); a += 1", "a = a + 1; g(a)", True),
        ("g(a); a += 2", "a += 2; g(a)", False),
        ("g(a + 1)", "g()", False),
        ("g(); a = 1", "g()", False),
        ("g(a + 1 > c[b])", "g(c[b] < a + 1)", True),
        ("g(h(a > b) >= c[0])", "g(c[0] <= h(b < a))", True),
        ("g(a > b)", "g(a < b)", False),
        ("g(0 == a)", "g(a == 0)", True),
        ("g(b != c[a] + 1)", "g(c[a] + 1 != b)", True),
        ("g(a == 0)", "g(b == 0)", False),
    ],
)
def test_equivalent_statements_have_equal_tokens(language, left, right, is_equal):
    assert (normalize_statement(left, language) == normalize_statement(right, language)) == is_equal


def make_conditional(condition, body, language):
    if language == "python":
        return f"g()\n    if {condition}:\n        {body}"
    return f"g(); if ({condition}) {{ {body}; }}"


@pytest.mark.parametrize("language", TEMPLATES)
@pytest.mark.parametrize(
    ("condition", "body", "is_dead"),
    [
        ("a < 0", "d = 7", True),
        ("a < 0", "b = 7", False),
        ("a < 0", "return 7", False),
        ("a < 0", "break", False),
        ("h(a)", "d = 7", False),
    ],
)
def test_conditional_without_effect_is_dropped(language, condition, body, is_dead):
    declaration = {"python": "", "javascript": "let d; ", "go": "var d int; "}.get(
        language, "int d; "
    )
    tokens, expected = (
        normalize_statement(declaration + statement, language)
        for statement in (make_conditional(condition, body, language), "g()")
    )
    assert (tokens == expected) == is_dead


@pytest.mark.parametrize("language", TEMPLATES)
def test_negation_is_dropped(language):
    negated = "g(not h(a))" if language == "python" else "g(!h(a))"
    assert normalize_statement(negated, language) == normalize_statement("g(h(a))", language)


@given(st.lists(st.sampled_from([">", ">=", "==", "<"]), min_size=1, max_size=5))
@settings(max_examples=20)
def test_chained_comparison_leaves_the_following_tokens_in_order(signs):
    chain = "a" + "".join(f" {sign} b" for sign in signs)
    expected = normalize_statement("g(a)", "python")[-7:]
    assert normalize_statement(f"g({chain})", "python")[-7:] == expected
