"""Tests of which text counts as content: export lists and spaces in JSX."""

import pytest

from tests.support.parsing import extract_fragment_table


@pytest.mark.parametrize(
    "template", ["__all__ = (%s)", "__all__: list = [%s]", "__all__.extend([%s])"]
)
def test_python_export_list_is_no_duplicated_code(scan, template):
    code = template % "".join(f'\n    "Name{index}",' for index in range(60))
    assert scan({"a.py": code, "b.py": "import os\n" + code})["groups"] == []
    other_list = code.replace("__all__", "names")
    assert scan({"a.py": other_list, "b.py": "import os\n" + other_list})["groups"]


@pytest.mark.parametrize("language", ["javascript", "typescript"])
def test_space_between_jsx_expressions_is_content_but_a_line_break_is_not(language):
    def hash_function(separator):
        code = f"function f(a, b) {{ return <p>{{a}}{separator}{{b}}</p>; }}"
        return extract_fragment_table(code, language).exact_hash[-1]

    assert hash_function("") == hash_function("\n  ") != hash_function(" ")
