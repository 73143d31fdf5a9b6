"""Valid code that a grammar misparses, or that is easily misparsed."""

import pytest

from tests.support.parsing import parses_cleanly
from tests.support.samples import functions


@pytest.mark.parametrize(
    ("language", "code", "expected_names"),
    [
        ("cpp", 'auto f() { return R"x(\n} )" {\n)x"; }\nint g() { return 1\'000\'000; }', "f g"),
        ("cpp", "class A {\n  Q_OBJECT\n  DECLARE(A)\n public:\n  int f() { return 1; }\n};", "f"),
        ("cpp", "class DLL_API A {\n  int f() { return 1; }\n};", "f"),
        ("cpp", "struct A { operator int() const { return 1; } };", "operator int"),
        ("c", "void f() {\n  ENTER(1)\n  go();\n  LEAVE()\n}\nvoid g() {}", "f g"),
        ("c", "API int f(void) { return 1; }\nstatic int __init g(void) { return 2; }", "f g"),
        ("c", "#if A\nint f(int a) {\n#else\nint f() {\n#endif\n  go();\n}\nint g() {}", "f g"),
        ("c", "#ifdef A\nint f() {}\n#else\nint g() {}\n#endif", "f g"),
        ("c", '#ifdef __cplusplus\nextern "C" {\n#endif\nint f() {}\n#ifdef X\n}\n#endif', "f"),
        ("c", "#if 0\nit's not code {\n#endif\nint f() {}", "f"),
        ("csharp", "class A {\n#if X\n void f(int a) {\n#else\n void f() {\n#endif\n }\n}", "f"),
        ("csharp", "class A { public static A operator +(A a, A b) => a; }", "operator+"),
        ("python", 'def f(a):\n print "x", `a`\n try: exec "1"\n except E, e: raise E, 0777L', "f"),
        ("python", 'lazy import os\ndef f[T = int](a: T):\n return t"{a}", f"{"x"}"', "f"),
        ("javascript", "const f = () => <ul>{items.map(x => <li {...x} />)}</ul>;", "f"),
        ("typescript", "const f = <T,>(a: T) => <div id={a as string}>text</div>;", "f"),
        ("php", "<p><?php function f() { ?><b>hi</b><?php } ?></p>", "f"),
        ("kotlin", "class A { fun f() = 1 }", "f"),
    ],
)
def test_unusual_valid_code_parses_cleanly(language, code, expected_names):
    assert parses_cleanly(code, language)
    assert " ".join(functions(code, language)) == expected_names
