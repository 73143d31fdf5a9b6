"""Tests of how a scan finds, names and suppresses code in Bash, Lua, Scala and Swift."""

import pytest

from astvec.index.extraction import extract_tables
from astvec.index.tables import BOUNDARY
from astvec.languages.registry import LANGUAGES
from astvec.sources.classification import classify_file_name, classify_text, is_test_path
from astvec.sources.skipping import SkipReason
from astvec.syntax.batch import Source
from astvec.syntax.documentation import find_documentation
from astvec.syntax.parser import parse_source
from astvec.syntax.tokens import extract_tokens
from astvec.syntax.tree import flatten_trees
from tests.support.parsing import extract_fragment_table
from tests.support.samples import FIXTURES, SAMPLES, spans
from tests.syntax.test_definitions import parse_definitions
from tests.syntax.test_parser import TEMPLATES

COMMENT_MARKERS = {"bash": "#", "lua": "--", "scala": "//", "swift": "//"}
STATEMENTS = "\n  first(a, b, c, d)\n  second(a, b, c, d)\n  third(a, b, c, d)\n"


def parse_tree(code, language):
    return flatten_trees([parse_source(code, LANGUAGES[language], for_functions=True)])


@pytest.mark.parametrize(
    ("language", "interpreter"),
    [("bash", "sh"), ("lua", "lua5.4"), ("scala", "-S scala-cli shebang"), ("swift", "swift")],
)
def test_script_without_a_suffix_is_compared_with_source_files(scan, language, interpreter):
    code = SAMPLES[language]
    report = scan({FIXTURES[language].name: code, "run": f"#!/usr/bin/env {interpreter}\n{code}"})
    assert report["groups"][0]["kind"] == "exact"


@pytest.mark.parametrize("language", COMMENT_MARKERS)
def test_comments_above_a_function_document_and_suppress_it(language):
    prefix, template, suffix = TEMPLATES[language]
    marker = COMMENT_MARKERS[language]
    comment = f"{marker} astvec: ignore\n{marker} Adds."
    code = f"{prefix}{comment}\n{template.format('one', 'a')}{template.format('two', 'a')}{suffix}"
    tree, _, functions = parse_definitions(language, code)
    comments = [tree.text[start:stop] for start, stop in find_documentation(tree, functions.nodes)]
    assert comments == [comment.encode(), b""]
    assert extract_fragment_table(code, language).is_ignored[-2:].tolist() == [True, False]


@pytest.mark.parametrize(
    ("language", "imports", "code"),
    [
        ("bash", 'source a.sh\n. "$HOME/b.sh"\nif [ -f c ]; then\n  . c\nfi', "run now"),
        ("lua", 'local a = require("a")\nlocal b = require "b".c\nrequire("d")', "run(now)"),
        ("scala", "import a.b\nimport c.{d, e}", "run(now)"),
        ("swift", "import Foundation\n@testable import App", "run(now)"),
    ],
)
def test_imports_are_boilerplate(language, imports, code):
    tree = parse_tree(f"{imports}\n{code}", language)
    tokens = extract_tokens(tree)
    is_import = (extract_tables(tree).tokens.flags & BOUNDARY) != 0
    assert (is_import == (tokens.start < len(imports)))[~tokens.is_marker].all()


@pytest.mark.parametrize(
    ("language", "code", "expected"),
    [
        ("lua", f'it("adds", function(){STATEMENTS}end)', ['it("adds")']),
        ("scala", f'test("adds") {{{STATEMENTS}}}', ['test("adds")']),
        ("scala", f"items.foreach {{ a =>{STATEMENTS}}}", ["items.foreach"]),
        ("swift", f'it("adds") {{{STATEMENTS}}}', ['it("adds")']),
        ("swift", f"var size = 0 {{ didSet {{{STATEMENTS}}} }}", ["size"]),
    ],
)
def test_closure_is_one_fragment_named_after_its_context(language, code, expected):
    names = extract_tables(parse_tree(code, language)).fragment_names
    assert [name for name in names if name not in ("<file>", "<top level>")] == expected


def test_swift_members_have_names_and_parameter_counts():
    code = (
        "struct A {\ninit<T>(a: T) {}\ndeinit {}\nsubscript(a: Int, b: Int) -> Int { 1 }\n"
        "static func == (a: A, b: A) -> Bool { true }\nvar body: Int { 1 }\n}"
    )
    names = [name for name, _, _ in spans(code, "swift")]
    assert names == ["init", "deinit", "subscript", "operator==", "body"]
    assert extract_fragment_table(code, "swift").parameter_count[-5:].tolist() == [1, 0, 2, 2, 0]


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("bash", "case $a in\n  --only=*' '*) g ;;\nesac"),
        ("bash", 'a="${a%%]*}"'),
        ("bash", 'echo "${a:+${a};}1"'),
        ("bash", "a=$((0x$b & 7))"),
        ("bash", 'exec 3<>"$a"'),
        ("swift", "func f() -> () { g(.success(()), value: ()) }"),
        ("swift", "@_lifetime(borrow a)\nfunc f(a: A::B) {\nswitch consume a { default: g() }\n}"),
    ],
)
def test_syntax_that_the_grammar_lacks_is_repaired(language, code):
    assert not parse_source(code, LANGUAGES[language], for_functions=True).unparsed_lines


def test_swift_operator_without_operands_is_read():
    assert spans("?\nfunc f() {}", "swift") == [("f", 2, 2)]


@pytest.mark.parametrize(
    ("name", "text", "is_generated"),
    [
        ("api.pb.swift", "", True),
        ("gradlew", "#!/bin/sh", True),
        ("configure", "#! /bin/sh\n# Guess values.\n# Generated by GNU Autoconf 2.71.", True),
        ("a.lua", "-- Code generated by a tool. DO NOT EDIT.\nreturn {}", True),
        ("a.lua", "--[[\nThis file is automatically generated.\n]]\nreturn {}", True),
        ("a.lua", "-- Returns the generated names.\nreturn {}", False),
        ("update_gradlew", "#!/bin/sh", False),
    ],
)
def test_generated_files_are_recognized(name, text, is_generated):
    reason = classify_file_name(name) or classify_text(Source(text, "lua"))
    assert (reason == SkipReason.GENERATED) == is_generated


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("Tests/AppTests/Helpers.swift", True),
        ("AppUITests/Helpers.swift", True),
        ("core/src/it/scala/Client.scala", True),
        ("lua/parser_spec.lua", True),
        ("Sources/App/Contests.swift", False),
        ("src/main/scala/example/Client.scala", False),
    ],
)
def test_test_paths_are_recognized(path, expected):
    assert is_test_path(path) == expected
