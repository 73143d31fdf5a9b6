import pytest

from astvec.languages.registry import LANGUAGES
from astvec.syntax.definitions import find_definitions, find_enclosing_types
from astvec.syntax.documentation import find_documentation
from astvec.syntax.functions import find_functions
from astvec.syntax.parser import parse_source
from astvec.syntax.tokens import extract_tokens
from astvec.syntax.tree import flatten_trees

# A source, its definitions, and its functions. `A.b` is `b` with the enclosing type `A`.
CASES = {
    "bash": (
        "LIMIT=1\nreadonly name=a\nexport HOME_URL=b\ncount=0\nfree() { LOCAL=1; }",
        "constant LIMIT, constant name, constant HOME_URL",
        "free",
    ),
    "c": (
        "#ifndef GUARD\n#define GUARD\n#define LIMIT 4\n#define MAX(a, b) a\nstruct Later;\n"
        "typedef struct Box { int size; } Box;\ntypedef struct { int x; } Point;\n"
        "typedef int (*Callback)(int);\nenum Color { RED };\nstatic const char *NAMES[] = {0};\n"
        "int counter = 0;\nstruct Box *create(void) { const int local = 1; }\n#endif",
        "macro LIMIT, macro MAX, struct Box, type Point, type Callback, enum Color, constant NAMES",
        "create",
    ),
    "cpp": (
        "namespace a::b {\ntemplate <class T> class Box<T*> { static const int SIZE = 1; "
        "const int field; void clear() {} };\nusing Id = int;\nconstexpr int LIMIT = 1;\n}\n"
        "std::string a::Box<T>::get() {}\nbool Box::operator==(Box b) {}\nstd::string free() {}",
        "module b, class b.Box, constant Box.SIZE, type b.Id, constant b.LIMIT",
        "Box.clear, Box.get, Box.operator==, free",
    ),
    "csharp": (
        "namespace App;\ndelegate int Callback();\ninterface IBox {}\nstruct Point {}\n"
        "enum Color {}\nclass Box { const int Size = 1; static readonly int Limit = 2; "
        "int field = 3; void Clear() { const int local = 1; } }",
        "module App, type App.Callback, interface App.IBox, struct App.Point, enum App.Color, "
        "class App.Box, constant Box.Size, constant Box.Limit",
        "Box.Clear",
    ),
    "go": (
        "package a\nconst (\nLow = iota\nHigh\n)\nvar ErrFull = f()\ntype Box[T any] struct {}\n"
        "type Reader interface {}\ntype Id = int\nfunc (b *Box[T]) Clear() { const local = 1 }\n"
        "func (Id) String() {}\nfunc free(b Box) {}",
        "constant Low, constant High, constant ErrFull, struct Box, interface Reader, type Id",
        "Box.Clear, Id.String, free",
    ),
    "java": (
        "class Box { static final int LOW = 1, HIGH = 2; int field = 3; enum Color {} "
        "void clear() {} }\ninterface Limits { int MAX = 1; }\nrecord Point(int x) {}",
        "class Box, constant Box.LOW, constant Box.HIGH, enum Box.Color, interface Limits, "
        "constant Limits.MAX, class Point",
        "Box.clear",
    ),
    "javascript": (
        "const fs = require('fs');\nconst { a } = b;\nexport const limit = 1;\nlet count = 0;\n"
        "const Point = class { move() {} };\nclass Box { static SIZE = 1; field = 2; }\n"
        "Box.prototype.clear = function () {};\nconst free = () => {};\n"
        "run(() => { const local = 1; });",
        "constant limit, class Point, class Box, constant Box.SIZE",
        "Point.move, Box.clear, free",
    ),
    "kotlin": (
        "typealias Id = Int\nconst val LIMIT = 1\nenum class Color { RED }\ninterface Reader\n"
        "class Box {\nval field = 1\ncompanion object {\nval EMPTY = Box()\nfun of() {}\n}\n}\n"
        "fun <T> List<T>.second() {}\nfun free() {}",
        "type Id, constant LIMIT, enum Color, interface Reader, class Box, constant Box.EMPTY",
        "Box.of, List.second, free",
    ),
    "lua": (
        "local Path = require('path')\nlocal M = {}\nlocal Box = {}\nlocal LIMIT = 1\n"
        "local size <const> = 1\nM.MAX = 2\nfunction Box:clear() end\nBox.of = function() end\n"
        "local function free() end",
        "class Box, constant LIMIT, constant size, constant M.MAX",
        "Box.clear, Box.of, free",
    ),
    "php": (
        "<?php\nnamespace App\\Util;\nconst LIMIT = OTHER;\ntrait Sized {}\nenum Color {}\n"
        "class Box { const SIZE = 1; function clear() {} }",
        "module Util, constant LIMIT, interface Sized, enum Color, class Box, constant Box.SIZE",
        "Box.clear",
    ),
    "python": (
        "LIMIT: int = 1\ncount = 0\nBox.field = 1\ntype Pair[T] = tuple[T, T]\n@final\nclass Box:\n"
        "    SIZE = 1\n    def clear(self):\n        LOCAL = 1\ndef free(): pass",
        "constant LIMIT, type Pair, class Box, constant Box.SIZE",
        "Box.clear, free",
    ),
    "ruby": (
        "module App\nLIMIT = 1\ncount = 0\nclass Util::Box < Base\nclass << self\ndef of; end\n"
        "end\nend\nend",
        "module App, constant App.LIMIT, class App.Box",
        "Box.of",
    ),
    "rust": (
        "mod other;\nconst LIMIT: u8 = 1;\nstruct Box;\nenum Color {}\ntrait Reader {}\n"
        "type Id = u8;\nmacro_rules! max { () => {} }\n"
        "impl<'a, T> io::Reader for &'a mut util::Box<T> { const SIZE: u8 = 1; fn read() {} }",
        "constant LIMIT, struct Box, enum Color, interface Reader, type Id, macro max, "
        "extension Box, constant Box.SIZE",
        "Box.read",
    ),
    "scala": (
        "trait Reader\nenum Color { case Red }\ntype Id = Int\n"
        "object Box { val Limit = 1; val field = 2; def clear() = { val Local = 1 } }",
        "interface Reader, enum Color, type Id, class Box, constant Box.Limit",
        "Box.clear",
    ),
    "swift": (
        "protocol Reader {}\npublic enum Color {}\ntypealias Id = Int\nlet limit = 1\n"
        "@frozen public struct Box { static let size = 1; let field: Int; var count = 0 }\n"
        "final class Node { enum Kind {} }\nextension Util.Box: Reader { func clear() {} }",
        "interface Reader, enum Color, type Id, constant limit, struct Box, constant Box.size, "
        "class Node, enum Node.Kind, extension Box",
        "Box.clear",
    ),
    "typescript": (
        "namespace App { export interface Reader {} }\nenum Color {}\nexport type Id = string;\n"
        "abstract class Box { private static readonly SIZE = 1; clear() {} }",
        "module App, interface App.Reader, enum Color, type Id, class Box, constant Box.SIZE",
        "Box.clear",
    ),
}


def parse_definitions(language, *sources):
    tree = flatten_trees([parse_source(source, LANGUAGES[language], True) for source in sources])
    is_statement = extract_tokens(tree).is_statement
    functions = find_functions(tree, is_statement)
    return tree, find_definitions(tree, is_statement, functions), functions


def qualify_names(tree, definitions, items):
    types = find_enclosing_types(tree, definitions, items.nodes)
    return [f"{owner}.{name}".lstrip(".") for owner, name in zip(types, items.names, strict=True)]


@pytest.mark.parametrize("copy_count", [1, 3])
@pytest.mark.parametrize("language", LANGUAGES)
def test_definitions_have_kinds_names_and_enclosing_types(language, copy_count):
    source, expected_definitions, expected_functions = CASES[language]
    tree, definitions, functions = parse_definitions(language, *[source] * copy_count)
    names = qualify_names(tree, definitions, definitions)
    actual = [f"{kind} {name}" for kind, name in zip(definitions.kinds, names, strict=True)]
    assert actual == expected_definitions.split(", ") * copy_count
    actual = qualify_names(tree, definitions, functions)
    assert actual == expected_functions.split(", ") * copy_count


@pytest.mark.parametrize("language", LANGUAGES)
def test_empty_source_has_no_definitions(language):
    tree, definitions, functions = parse_definitions(language, "")
    assert len(definitions) == 0
    assert find_enclosing_types(tree, definitions, functions.nodes) == []


@pytest.mark.parametrize(
    ("language", "source", "expected"),
    [
        ("python", 'class Box:\n    """A box."""\n    x = 1', [(1, 3, '"""A box."""')]),
        ("go", "const (\n// Low.\nA = 1\nB = 2\n)", [(3, 3, "// Low."), (4, 4, "")]),
        ("go", "// A box.\ntype Box struct {\n}", [(2, 3, "// A box.")]),
        ("typescript", "/** Limit. */\nexport const A =\n1;", [(2, 3, "/** Limit. */")]),
        ("cpp", "// A box.\ntemplate <class T>\nclass Box {\n};", [(2, 4, "// A box.")]),
        ("rust", "/// A box.\n#[derive(Eq)]\nstruct Box;", [(3, 3, "/// A box.")]),
    ],
)
def test_definitions_have_lines_and_documentation(language, source, expected):
    tree, definitions, _ = parse_definitions(language, source)
    comments = [
        tree.text[start:stop].decode().strip()
        for start, stop in find_documentation(tree, definitions.nodes, with_doc_nodes=True)
    ]
    lines = tree.get_line_ranges(definitions.nodes, definitions.nodes)
    assert list(zip(*lines, comments, strict=True)) == expected
