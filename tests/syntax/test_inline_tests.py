import pytest
from hypothesis import given
from hypothesis import strategies as st

from astvec.index.extraction import extract_tables
from astvec.index.tables import INLINE_TEST
from astvec.languages.registry import LANGUAGES
from astvec.syntax.fragments import FragmentKind
from astvec.syntax.parser import parse_source
from astvec.syntax.tree import flatten_trees

TEST_ATTRIBUTES = [
    "#[test]",
    "#[tokio::test]",
    '#[tokio::test(flavor = "multi_thread")]',
    "#[rstest]",
    "#[test_case(1, 2)]",
    "#[wasm_bindgen_test]",
    "#[cfg(test)]",
    '#[cfg(all(test, feature = "std"))]',
    "#[cfg(all(not(any(miri, loom)), test))]",
]
OTHER_LINES = [
    "#[inline]",
    '#[should_panic(expected = "}; #[test]")]',
    "#[cfg(not(test))]",
    "#[cfg(any(test, unix))]",
    '#[cfg(all(feature = "test", not(test)))]',
    "#[cfg_attr(test, allow(unused))]",
    "#[attest]",
    "// #[test]",
    "/// A remark; with a } in it.",
]


def list_test_functions(language, *sources):
    tree = flatten_trees([parse_source(source, LANGUAGES[language], True) for source in sources])
    tables = extract_tables(tree)
    is_test = (tables.tokens.flags[tables.fragments.start] & INLINE_TEST) != 0
    is_test &= tables.fragments.kind == FragmentKind.FUNCTION
    return [name for name, flag in zip(tables.fragment_names, is_test, strict=True) if flag]


@given(
    attribute=st.sampled_from([*TEST_ATTRIBUTES, ""]),
    before=st.lists(st.sampled_from(OTHER_LINES), max_size=3),
    after=st.lists(st.sampled_from(OTHER_LINES), max_size=3),
)
def test_attribute_marks_its_function_among_other_attributes(attribute, before, after):
    header = "\n".join([*before, attribute, *after])
    code = f"fn first() {{}}\n{header}\npub fn check<A, B>(a: [u8; 2]) {{}}\nfn last() {{}}"
    assert list_test_functions("rust", code) == (["check"] if attribute else [])


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("rust", "#[cfg(test)]\n#[allow(unused)]\nmod checks { fn check() {} }\nfn last() {}"),
        ("rust", "mod checks { #![cfg(test)] use a::b; fn check() {} }\nfn last() {}"),
        ("rust", "#![cfg(test)]\nuse a::b;\nfn check() {}"),
        ("rust", "#[cfg(test)]\nuse a::b;\nfn first() {}\n#[test]\nfn check() {}"),
        ("rust", "struct A { #[cfg(test)] a: u8 }\nfn first() {}\n#[test]\nfn check() {}"),
        ("rust", "proptest! {\n#[test]\n#[ignore]\nfn check(a: u8) {}\nfn last() {}\n}"),
        ("java", "class A { @Disabled @Test @Slow void check() {} void last() {} }"),
        ("kotlin", "@Test\n@Slow\nfun check() = run()\nfun last() {}"),
        ("csharp", "class A { [Slow] [Fact] void check() {} void last() { a[Test] = 1; } }"),
        ("swift", '@MainActor @Test("title") func check() {}\nfunc last() {}'),
    ],
)
def test_attribute_covers_only_its_item(language, code):
    assert list_test_functions(language, code, code.replace("check", "other")) == ["check", "other"]
