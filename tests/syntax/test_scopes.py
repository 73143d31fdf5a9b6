import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from astvec.languages.registry import LANGUAGES
from tests.support.samples import SAMPLES, disguise_sample, functions, prefixes, read, statements


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("unit", ["file", "function"])
def test_only_locals_and_comments_are_masked(language, unit):
    labels = " ".join(read(SAMPLES[language], language, unit=unit).forest.labels)
    assert not re.findall(r"my[A-Z]\w*|remark|total|inner|square", labels)
    if unit == "file":
        # `keptCount` is a Python global, which is local to the file.
        expected_names = set(re.findall(r"[kK]ept\w+", SAMPLES[language])) - {"keptCount"}
        assert expected_names <= set(re.findall(r"\w+", labels))


@pytest.mark.parametrize("language", LANGUAGES)
def test_locals_are_kept_without_masking(language):
    labels = read(SAMPLES[language], language, False).forest.labels
    assert any("myItems" in label or "myBoxes" in label for label in labels)


@pytest.mark.parametrize("language", LANGUAGES)
@given(prefix=prefixes, rng=st.randoms(use_true_random=True))
def test_masked_tree_is_invariant_under_renaming_and_layout(language, prefix, rng):
    code = disguise_sample(language, prefix, rng)
    assert statements(code, language) == statements(SAMPLES[language], language)


@pytest.mark.parametrize(
    ("language", "code", "expected_count"),
    [
        ("python", "def f(size): return box.size + g(size=size)", 2),
        ("python", "def f(size=size): return size", 1),
        ("python", "size = 1\ndef f(): return size", 1),
        ("python", "def f():\n global size\n size = 1", 2),
        ("python", "def size(self): return self.size() + self.box.size()", 1),
        ("java", "int f(int size) { return size(size) + this.size; }", 2),
        ("java", "int size() { return size; }", 1),
        ("go", "func f() { size := size.Parse(); use(size) }", 1),
        ("c", "int f() { { int size; } return size(); }", 1),
        ("rust", "fn f() { let size = size(); size }", 1),
        ("php", "function f($size) { return $box->$size + $box->size; }", 1),
    ],
)
def test_non_local_with_the_name_of_a_local_is_not_masked(language, code, expected_count):
    (subtrees,) = functions(code, language).values()
    assert " ".join(subtrees).count("size") == expected_count
