import subprocess
import sys
from collections import Counter

import pytest

from astvec.errors import AstvecError
from astvec.languages.registry import LANGUAGES, detect_language, get_language

NEW_LANGUAGE_MODULE = """
from astvec.languages.spec import Language

STARLARK = Language(
    name="starlark",
    suffixes=".bzl",
    grammar_entry_points="tree_sitter_python.language",
    function_header_pattern="def ",
    functions="function_definition",
    blocks="block",
    comments="comment",
    variables="identifier",
    binders="parameters",
)
"""
CLI_WITH_LANGUAGE_DIRECTORY = """
import sys
import astvec.languages

astvec.languages.__path__.append(sys.argv[1])
from astvec.cli.main import main

sys.exit(main(sys.argv[2:]))
"""


@pytest.mark.parametrize(
    ("spelling", "expected"),
    [("cpp", "cpp"), ("C++", "cpp"), (" py ", "python"), ("C#", "csharp"), ("golang", "go")],
)
def test_language_is_found_by_name_alias_or_suffix(spelling, expected):
    assert get_language(spelling).name == expected


def test_unknown_language_error_lists_the_choices():
    with pytest.raises(AstvecError, match="unknown language 'cobol'; choose from bash, c, cpp"):
        get_language("cobol")


def test_header_language_depends_on_its_text():
    assert detect_language("a.h", "namespace a {\nint f();\n}") == "cpp"
    assert detect_language("a.H", "/* a class of its own */\nint new(int class);") == "c"
    assert detect_language("notes.txt") is None


def test_no_two_languages_claim_a_suffix_alias_or_interpreter():
    for claims in (
        [suffix for language in LANGUAGES.values() for suffix in language.suffixes.split()],
        [suffix for language in LANGUAGES.values() for suffix in language.shared_suffixes],
        [alias for language in LANGUAGES.values() for alias in (language.name, *language.aliases)],
        [name for language in LANGUAGES.values() for name in language.interpreters],
    ):
        assert [claim for claim, count in Counter(claims).items() if count > 1] == []


def test_one_module_adds_a_language(tmp_path):
    (tmp_path / "starlark.py").write_text(NEW_LANGUAGE_MODULE)
    source = tmp_path / "rules.bzl"
    source.write_text("def double(value):\n    return 2 * value\n")
    arguments = ["inspect", source, "--unit", "function", "--hide-names"]
    result = subprocess.run(
        [sys.executable, "-c", CLI_WITH_LANGUAGE_DIRECTORY, tmp_path, *arguments],
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert "(binary_operator 2 * <name>)" in result.stdout
