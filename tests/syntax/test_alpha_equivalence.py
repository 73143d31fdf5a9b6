"""The exact and renamed hashes ignore comments, layout and formatting, and nothing else."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from astvec.languages.registry import LANGUAGES
from astvec.syntax.fragments import FragmentKind
from tests.support.files import ROOT
from tests.support.parsing import extract_fragment_table
from tests.support.samples import SAMPLES

NEAR_MISS_CASES = (ROOT / "tests/cases/scan/not-equal.jsonl").read_text().splitlines()
TOKEN = re.compile(r"\w+|[^\w\s]")


def get_clone_type(left_code, right_code, language):
    """Return "exact", "renamed" or None for the first functions of two sources."""
    tables = [extract_fragment_table(code, language) for code in (left_code, right_code)]
    left, right = (table.take(table.kind >= FragmentKind.CLOSURE) for table in tables)
    if left.exact_hash[0] == right.exact_hash[0]:
        return "exact"
    return "renamed" if left.renamed_hash[0] == right.renamed_hash[0] else None


def find_longest_function(language):
    """Return the fixture without comments, and its longest function's hash and inner tokens."""
    code = re.sub(r'(//|--|#(?!\{)|/\*|""").*remark.*', "", SAMPLES[language])
    table = extract_fragment_table(code, language)
    table = table.take(table.kind == FragmentKind.FUNCTION)
    table = table.take([table.size.argmax()])
    inner_lines = range(table.first_line[0] + 1, table.last_line[0])
    tokens = [
        token
        for token in TOKEN.finditer(code)
        if code.count("\n", 0, token.start()) + 1 in inner_lines
    ]
    return code, table.renamed_hash[0], tokens


def mutate_token(code, token, language):
    """Return `code` with `token` replaced and, unless it is optional, deleted and doubled."""
    text = token[0]
    is_local = text.startswith("my") or text in ("total", "inner", "Inner", "square")
    substitute = {"+": "-", "<": ">", "(": "[", ".": ",", "=": "<"}.get(text, "+")
    if text[0].isalnum():  # another name for a local that is used once would be a renaming
        substitute = "7" if is_local else f"{text}7"
    is_optional = text == ";" and LANGUAGES[language].has_significant_newlines
    is_optional |= text == "}"  # without one, a function would end with its class's brace
    replacements = [substitute] if is_optional else [substitute, " ", f"{text} {text}"]
    return [
        code[: token.start()] + replacement + code[token.end() :] for replacement in replacements
    ]


@pytest.mark.parametrize("language", LANGUAGES)
@settings(max_examples=25)
@given(rng=st.randoms(use_true_random=True))
def test_any_token_mutation_changes_the_renamed_hash(language, rng):
    code, original_hash, tokens = find_longest_function(language)
    for mutant in mutate_token(code, rng.choice(tokens), language):
        assert original_hash not in extract_fragment_table(mutant, language).renamed_hash


@pytest.mark.parametrize("line", NEAR_MISS_CASES, ids=range(len(NEAR_MISS_CASES)))
def test_small_difference_is_reported_as_near_miss(scan, line):
    pair = json.loads(line)
    report = scan({f"{side}.{pair['suffix']}": pair[side] for side in "ab"}, "--no-semantic")
    assert [group["kind"] for group in report["groups"]] == ["near-miss"]
    assert len(scan({})["groups"]) == 1  # the pair classifier does not report the pair again


@pytest.mark.parametrize(
    ("language", "left", "right"),
    [
        ("python", "def f(a):\n if a:\n  g()\n h()", "def f(a):\n if a:\n  g()\n  h()"),
        ("python", "def f(a): return (a + 1) * 2", "def f(a): return a + 1 * 2"),
        ("python", "def f(a): return g((a,))", "def f(a): return g((a))"),
        ("python", "def f(a): return f'{a: >5}'", "def f(a): return f'{a:>5}'"),
        ("python", "def f():\n global a\n a = 1", "def f():\n global b\n b = 1"),
        ("python", "class A:\n def min(self, a): return min(a)", "class A:\n def max(self, a): return max(a)"),
        ("javascript", "function f(a) { return a }", "function f(a) { return\na }"),
        ("javascript", "function f(a) { if (a); g() }", "function f(a) { if (a) g() }"),
        ("javascript", "f = (a) => ({})", "f = (a) => {}"),
        ("javascript", "f = (p) => <p>{p}</p>", "f = (b) => <b>{b}</b>"),
        ("typescript", "class A { constructor(private a) { g() } }", "class A { constructor(private b) { g() } }"),
        ("c", "int f(int a) { return a - -1; }", "int f(int a) { return a-- 1; }"),
        ("c", "int f() { int g(int); return g(1); }", "int f() { int h(int); return h(1); }"),
        ("cpp", "struct A { int min(int a) { return min(a, 1); } };", "struct A { int max(int a) { return max(a, 1); } };"),
        ("csharp", "class A { object F(int a) => new { a }; }", "class A { object F(int b) => new { b }; }"),
        ("ruby", "def f(width:) = width", "def f(height:) = height"),
        ("ruby", "def f = 'a\\n'", 'def f = "a\\n"'),
        ("php", "<?php function f($a) { return '$a'; }", '<?php function f($a) { return "$a"; }'),
        ("rust", "fn f(a: u8) -> P { P { a } }", "fn f(b: u8) -> P { P { b } }"),
        ("bash", 'f() { g "$a $b"; }', 'f() { g "$a$b"; }'),
        ("bash", "f() { g a-b; }", "f() { g a -b; }"),
        ("bash", "f() { g $a/b; }", "f() { g $a /b; }"),
        ("bash", "f() { g; h; }", "f() { g h; }"),
        ("bash", "f() { g ${a}b; }", "f() { g $ab; }"),
        ("bash", "f() { g $1; }", "f() { g $2; }"),
        ("bash", "f() { IFS=: g; }", "f() { LANG=: g; }"),
        ("bash", "f() { export a=1; }", "f() { export b=1; }"),
        ("bash", "f() { local file; file $file; }", "f() { local stat; stat $stat; }"),
        ("bash", "f() { local a; echo a; }", "f() { local b; echo b; }"),
        ("lua", "function f(a) return x:a() end", "function f(b) return x:b() end"),
        ("lua", "function f(a) return { a = 1 } end", "function f(b) return { b = 1 } end"),
        ("lua", "function f() a = 1 end", "function f() b = 1 end"),
        ("lua", "function f() local a = a end", "function f() local b = b end"),
        ("scala", 'def f(a: Int) = s"$a  b"', 'def f(a: Int) = s"$a b"'),
        ("scala", "def f = for (a <- b) g(a)", "def f = for (a <- c) g(a)"),
        ("scala", "def f = x match { case A => 1 }", "def f = x match { case B => 1 }"),
        ("scala", "def f =\n  if a then\n    g()\n  h()", "def f =\n  if a then\n    g()\n    h()"),
        ("swift", "func f() { if let a { g(a) } }", "func f() { if let b { g(b) } }"),
        ("swift", "func f() { if let a = a { g(a) } }", "func f() { if let b = b { g(b) } }"),
        ("swift", "func f(a: Int) { g(a: 1) }", "func f(b: Int) { g(b: 1) }"),
        ("swift", "class A { func min(a: Int) { min(a, 1) } }", "class A { func max(a: Int) { max(a, 1) } }"),
        ("go", "func f() { var s struct { a\nb } }", "func f() { var s struct { a b } }"),
        ("java", "class A { char f() { return ' '; } }", "class A { char f() { return '\t'; } }"),
    ],
)  # fmt: skip
def test_semantic_difference_changes_both_hashes(language, left, right):
    assert get_clone_type(left, right, language) is None


@pytest.mark.parametrize(
    ("language", "left", "right", "expected"),
    [
        ("python", "def f(a):\n 'Doc.'\n return g(u'x', 0XFF)", 'def f(a):\n\treturn (\n g(\n"x",\n0xff,\n))', "exact"),
        ("python", "def f(a):\n if a: g(); h()", "def f(a):\n if \\\n a:\n  g()\n  h()", "exact"),
        ("javascript", "f = x => { g('a', [1]) }", 'f = (x) => {\n  g("a", [1,],);\n};', "exact"),
        ("ruby", "def f = g('a')", 'def f = g("a") # remark', "exact"),
        ("c", "int f() {\n#define A 1 // one\n return A; }", "int f(){\n#define A  1\nreturn A;}", "exact"),
        ("bash", 'function f { if a; then g "${b} ${c}"; fi; }', 'f() {\n  if a\n  then\n    g "$b $c"\n  fi\n}', "exact"),
        ("lua", "function f() g('a', { 1, }) end", 'function f()\n  g("a", { 1 }) -- remark\nend', "exact"),
        ("bash", "a::b-c() { read -r x; a::b-c $x; }", "g() { read -r y; g $y; }", "renamed"),
        ("bash", "f() { for ((i = 0; i < 3; i++)); do g ${a[i]}; done; }", "f() { for ((j = 0; j < 3; j++)); do g ${a[j]}; done; }", "renamed"),
        ("lua", "function A:f(n) return self:f(n) end", "function A:g(m) return self:g(m) end", "renamed"),
        ("scala", 'def f(a: Int) = s"$a and ${a + 1}"', 'def g(b: Int) = s"$b and ${b + 1}"', "renamed"),
        ("swift", 'func f(_ a: Int?) { if let a { f("\\(a)") } }', 'func g(_ b: Int?) { if let b { g("\\(b)") } }', "renamed"),
        ("python", "def f(n): return n * f(n - 1)", "def g(m): return m * g(m - 1)", "renamed"),
        ("python", "class A:\n def f(self, n): return self.f(n)", "class A:\n def g(self, m): return self.g(m)", "renamed"),
        ("java", "class A { int f(int n) { return f(n - 1); } }", "class A { int g(int m) { return g(m - 1); } }", "renamed"),
        ("kotlin", 'fun f(a: Int) = "$a!"', 'fun g(b: Int) = "$b!"', "renamed"),
        ("rust", 'fn f(a: u8) { println!("{a}"); }', 'fn g(b: u8) { println!("{b}"); }', "renamed"),
    ],
)  # fmt: skip
def test_formatting_and_renaming_preserve_the_hash(language, left, right, expected):
    assert get_clone_type(left, right, language) == expected


def test_free_variable_is_not_renamed():
    left, right = (
        extract_fragment_table(f"def f(a, b):\n def g(): return {name}", "python") for name in "ab"
    )
    assert left.renamed_hash[-1] != right.renamed_hash[-1]


def test_repair_elsewhere_in_the_file_preserves_the_hash():
    function = (
        'int f(int a) {\n#if A\n  a = g("x y"); /* one */\n#else\n  a++;\n#endif\n  return a;\n}\n'
    )
    broken = "#if B\nint h(int a) {\n#else\nint h() {\n#endif\n  go();\n}\n"
    assert get_clone_type(function, function + broken, "c") == "exact"
