"""Tests of dialects, and of syntax that is newer than the tree-sitter grammars."""

import pytest

from astvec.features.programs import extract_programs
from astvec.features.statements import PreprocessingConfig
from astvec.languages.registry import LANGUAGES
from astvec.syntax.batch import Source
from astvec.syntax.parser import parse_source
from tests.support.billing import TOTAL, found
from tests.support.samples import SAMPLES, functions


def hash_python_statements(text):
    forest = extract_programs([Source(text, "python")], PreprocessingConfig(), "function").forest
    return forest.digest[forest.statements].tolist()


@pytest.mark.parametrize(
    "expression",
    [
        "{**row for row in items}",
        "[*(row or rates) for row in items]",
        "[\n        *[row, 1]\n        for row in items\n    ]",
        't"{items!r:>3}"',
    ],
)
def test_renamed_clone_with_python_3_15_syntax_is_detected(scan, expression):
    statement = f"    extra = {expression}\n"
    original = "lazy import json\n" + TOTAL.replace("    tax =", statement + "    tax =")
    renamed = original.replace("row", "entry").replace("items", "lines").replace("extra", "more")
    report = scan({"a.py": original, "b.py": renamed})
    assert [group["kind"] for group in report["groups"]] == ["renamed"]


@pytest.mark.parametrize("statement", ["lazy import json", "both = {**row for row in rows}"])
def test_python_3_15_syntax_does_not_change_trees_of_other_functions(statement):
    function = "def f(*rows, **more):\n    g(*rows, [*(rows or ())], {**more})\n    for row in rows:\n        g(row)\n"
    assert hash_python_statements(f"{statement}\n{function}") == hash_python_statements(function)


def test_kotlin_context_parameter_does_not_hide_following_class(scan):
    prefix = "context(log: Logger)\nfun first() { log.info(1) }\nfun run(block: context(A) () -> Unit) {}\n"
    sample = SAMPLES["kotlin"]
    box_class = sample[sample.index("class") : sample.index("fun String")]
    report = scan({"a.kt": prefix + box_class, "b.kt": box_class})
    assert found(report) == [("exact", ["a.kt:Box", "b.kt:Box"])]


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("kotlin", "class A {\n  val a: List<B>\n    field = mutableListOf()\n}\nfun f() {}"),
        ("kotlin", 'fun f() {\n  go($$"""{"$a": $$a}""")\n  val [b, c] = a\n}'),
        ("kotlin", "fun f() {\n  when (a) {\n    else if b -> go()\n  }\n}"),
        ("java", "import module java.base;\nvalue record A() { void f(B @C ... b) {} }"),
        ("java", "class f extends A { f() { check(); super(1); } }"),
        ("go", "func (a A) f[T any](b T) { go2(new(1 + 2)) }"),
        ("rust", 'unsafe extern "C" { safe fn g(); }\nimpl const A for B { fn f() { str![[1]]; } }'),
        ("rust", "const trait A {\n  fn f<T: [const] B>() {\n    become go();\n  }\n}"),
        ("typescript", 'import defer * as a from "a";\nexport type * from "b";\nfunction f() {}'),
        ("typescript", 'class A<in out T> { static accessor a = 1; f() { go<typeof import("a")>() } }'),
        ("javascript", "export default component f(a) {}"),
        ("c", 'int f() {\n  char a[] = {\n#embed "a"\n  };\n  switch (b) { case 1 ... 3: go(); }\n}'),
        ("cpp", "export module a;\nexport int f(this A& a) pre(a > 0) { if consteval { go(); } }"),
        ("cpp", "__global__ void f(float *a) { go<<<1, 2>>>(a); }"),
        ("cpp", "class A {\npublic slots:\n  void f() {}\nsignals:\n  void g();\n};"),
    ],
)  # fmt: skip
def test_recent_syntax_and_dialects_parse_without_errors(language, code):
    assert not parse_source(code, LANGUAGES[language], for_functions=True).unparsed_lines
    assert list(functions(code, language)) == ["f"]
