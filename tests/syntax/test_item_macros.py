"""Tests of the functions in Rust's item macros."""

import pytest

from tests.support.samples import functions, spans

FUNCTION = (
    "pub(crate) async fn cost(apply: fn(u8) -> u8) -> u8 {\n    // a comment\n    apply(1)\n}"
)


@pytest.mark.parametrize(
    "template",
    [
        "cfg_if::cfg_if! {\n if #[cfg(a)] {\n%s\n } else { fn other(); }\n}",
        "cfg_rt! {\n impl A {\n%s\n }\n}",
        "mod a { outer! {\n inner! {\n%s\n }\n} }",
        "items!(\n #[inline]\n%s\n);",
    ],
)
def test_function_in_item_macro_equals_the_same_function_outside(template):
    assert spans(template % FUNCTION, "rust") == [("cost", 3, 6)]
    assert functions(template % FUNCTION, "rust") == functions(FUNCTION, "rust")


def test_macro_in_a_function_and_macro_definition_are_left_alone():
    code = "fn outer() {\n    quote! { fn inner() {} }\n}\nmacro_rules! a { () => { b! { fn c() {} } } }"
    assert list(functions(code, "rust")) == ["outer"]
