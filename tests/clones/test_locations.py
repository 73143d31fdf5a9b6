"""The names under which clone instances are reported."""

import re

import pytest

from tests.support.clone_reports import summarize_groups

BODY_TEMPLATE = "{0}total = load(id, 1){1}\n{0}checked = verify(total, id, 2){1}\nstore(checked + total * 3, id){1}\nnotify(checked, total - 4){1}\n"
JS_BODY, GO_BODY, PLAIN_BODY = (
    BODY_TEMPLATE.format("const ", ";"),
    BODY_TEMPLATE.format("var ", ""),
    BODY_TEMPLATE.format("", ""),
)
PHP_BODY = re.sub(r"\b(total|checked|id)\b", r"$\1", BODY_TEMPLATE.format("", ";"))
LONG_EXPRESSION = "load(id, 1) +\nverify(total, id, 2) +\nstore(checked * 3, id) +\nnotify(checked, total - 4) +\nrest(id)"


@pytest.mark.parametrize(
    ("suffix", "code", "name"),
    [
        ("js", f"export default (id) => {{\n{JS_BODY}}};", "export default"),
        ("jsx", f"const Card = React.memo((id) => {{\n{JS_BODY}}});", "Card"),
        ("ts", f"jobs.all().forEach(function (id) {{\n{JS_BODY}}});", "forEach"),
        ("go", f"package a\nvar c = &Command{{Run: func(id int) {{\n{GO_BODY}}}}}", "Run"),
        ("rb", f"task :settle do |id|\n{PLAIN_BODY}end", 'task("settle")'),
        ("php", f"<?php Route::get('/x', function ($id) {{\n{PHP_BODY}}});", 'Route::get("/x")'),
        ("cs", f"class A {{\nint Total =>\n{LONG_EXPRESSION};\n}}", "Total"),
        ("cpp", f'TEST_CASE("settles") {{\n{BODY_TEMPLATE.format("int ", ";")}}}', 'TEST_CASE("settles")'),
        ("kt", f'val t = test("settles") {{\n{BODY_TEMPLATE.format("val ", "")}}}', 'test("settles")'),
        ("java", f'class A {{ static {{ on("save", id -> {{\n{BODY_TEMPLATE.format("int ", ";")}}}); }} }}', 'on("save")'),
        ("rs", f"static A: T = T::new(|id| {{\n{BODY_TEMPLATE.format('let ', ';')}}});", "T::new"),
    ],
)  # fmt: skip
def test_anonymous_function_is_named_after_its_enclosing_expression(scan, suffix, code, name):
    report = scan({f"a.{suffix}": code, f"b.{suffix}": code.replace("4", "5")})
    assert summarize_groups(report) == [("near-miss", [f"a.{suffix}:{name}", f"b.{suffix}:{name}"])]
