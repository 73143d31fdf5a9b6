import pytest

from astvec.languages.registry import LANGUAGES
from tests.support.parsing import parses_cleanly
from tests.support.samples import SAMPLES, functions, read, spans, statements

# The name, first line and last line of each function in the language's fixture.
EXPECTED_FUNCTIONS = {
    "bash": "total 5 22, square 24 26",
    "c": "lookup 8 21, old_style 23 27",
    "cpp": "Box 5 5, ~Box 6 6, get 7 7, operator== 8 8, total 13 24, twice 14 14",
    "csharp": "Box 7 7, get 9 9, Twice 11 11, Total 13 27, Inner 15 15, square 16 16",
    "go": "Total 8 30, square 11 13, Map 32 32",
    "java": "Box 9 9, total 11 27, square 14 14, later 31 35, run 33 33",
    "javascript": "total 4 20, inner 7 9, View 22 22, constructor 25 25, onClick 26 26, "
    "start 29 29, stop 30 30",
    "kotlin": "constructor 7 9, total 11 30, inner 14 14, square 15 15, shout 33 33",
    "lua": "total 4 22, inner 7 7, square 8 8, shout 24 26",
    "php": "total 6 19, square 10 10, __construct 23 23",
    "python": "total 6 30, inner 11 12, square 14 14, __init__ 36 38",
    "ruby": "initialize 5 7, total 9 28, square 12 12, twice 30 30",
    "rust": "total 7 25, inner 9 9, square 10 10",
    "scala": "total 7 21, inner 10 10, square 11 11, shout 25 27",
    "swift": "init 7 9, total 11 30, inner 14 14, square 15 15, doubled 32 32",
    "typescript": "total 4 12, square 6 6, constructor 15 15, onClick 17 17",
}
# These use names from around them, or are no statement.
CONTEXT_DEPENDENT_FUNCTIONS = ("inner", "Inner", "square", "twice", "get", "stop", "__init__")


@pytest.mark.parametrize("language", LANGUAGES)
def test_functions_are_found_with_names_and_lines(language):
    actual = [f"{name} {first} {last}" for name, first, last in spans(SAMPLES[language], language)]
    assert ", ".join(actual) == EXPECTED_FUNCTIONS[language]
    assert parses_cleanly(SAMPLES[language], language)


@pytest.mark.parametrize("language", LANGUAGES)
def test_function_has_the_same_tree_alone_and_in_its_file(language):
    lines = SAMPLES[language].split("\n")
    statements_by_name = functions(SAMPLES[language], language)
    for name, first_line, last_line in spans(SAMPLES[language], language):
        if name not in CONTEXT_DEPENDENT_FUNCTIONS:
            code = "\n".join(lines[first_line - 1 : last_line])
            assert parses_cleanly(code, language), name
            assert statements(code, language) == statements_by_name[name]


def test_function_nesting_depth_is_limited():
    code = "function f() {" * 2000 + "}" * 2000
    assert len(read(code, "javascript", unit="function").locations) == 16
