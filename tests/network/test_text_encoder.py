"""The text part of a vector, which encodes names, literals and doc comments."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import astvec
from tests.support.files import ROOT

TREE_PART = slice(128)  # of the bundled model's vectors
FUNCTIONS = {
    "c": "int f(int a) { return a + 1; }",
    "cpp": "template <class T>\nT f(T a) { return a + 1; }",
    "csharp": "[Pure]\nint F(int a) { return a + 1; }",
    "go": "func f(a int) int { return a + 1 }",
    "java": "@Override\nint f(int a) { return a + 1; }",
    "javascript": "export const f = (a) => { return a + 1; }",
    "kotlin": "fun f(a: Int): Int { return a + 1 }",
    "php": "function f($a) { return $a + 1; }",
    "python": "@cache\ndef f(a):\n    return a + 1",
    "ruby": "def f(a)\n  a + 1\nend",
    "rust": "#[inline]\nfn f(a: i32) -> i32 { a + 1 }",
    "typescript": "export function f(a: number): number { return a + 1; }",
}


def test_description_is_nearest_to_its_function():
    model = astvec.load()
    functions = [
        "def fetch(address):\n    return requests.get(address, timeout=5).content",
        "def mean(numbers):\n    return sum(numbers) / len(numbers)",
        "def wipe(folder):\n    shutil.rmtree(folder)",
    ]
    queries = model.encode_text(["download a web page", "the average", "delete a directory"])
    assert (queries.dtype, queries.shape) == (np.float32, (3, model.width))
    np.testing.assert_allclose(np.linalg.norm(queries, axis=1), 1, atol=1e-5)
    assert (queries @ model.encode(functions, "python").T).argmax(1).tolist() == [0, 1, 2]


@given(st.text())
def test_arbitrary_text_gives_finite_vector_or_error(text):
    try:
        assert np.isfinite(astvec.load().encode_text([text])).all()
    except astvec.AstvecError as error:
        assert str(error) == "text 0 has no words in it"


def test_model_without_text_encoder_rejects_text():
    model_directory = ROOT / "tests/stored/model-1"
    with pytest.raises(astvec.AstvecError, match="--words"):
        astvec.load(model_directory).encode_text(["add"])


@pytest.mark.parametrize("language", FUNCTIONS)
def test_doc_comment_is_encoded_and_other_comments_are_ignored(language):
    model = astvec.load()
    code = FUNCTIONS[language]
    comment = ("#" if language in ("python", "ruby") else "//") + " Decompress the archive."
    sources = [code, f"{comment}\n{code}", f"{comment}\n\n\n{code}\n{comment}"]
    uncommented, documented, commented = model.encode(sources, language)
    (query,) = model.encode_text(["decompress an archive"])
    assert documented @ query > uncommented @ query + 0.2
    np.testing.assert_allclose(documented[TREE_PART], uncommented[TREE_PART], atol=1e-5)
    np.testing.assert_allclose(commented, uncommented, atol=1e-5)


def test_conversion_is_nearest_to_the_function_with_its_direction():
    model = astvec.load()
    functions = [
        f"def {name}(value):\n    return convert(value)"
        for name in ("text_to_bytes", "bytes_to_text")
    ]
    queries = model.encode_text(["text to bytes", "turn bytes into text", "bytes from text"])
    assert (queries @ model.encode(functions, "python").T).argmax(1).tolist() == [0, 1, 0]


def test_words_with_a_common_prefix_have_different_vectors():
    left, right = astvec.load().encode_text(["general", "generator"])
    assert left @ right < 0.98


def test_rust_doc_comment_is_encoded():
    model = astvec.load()
    sources = [FUNCTIONS["rust"], f"/// Decompress the archive.\n{FUNCTIONS['rust']}"]
    uncommented, documented = model.encode(sources, "rust") @ model.encode_text(["unzip a file"])[0]
    assert documented > uncommented + 0.1


@pytest.mark.parametrize("expressions", [("a - b", "b - a"), ("a / 2", "2 / a")])
def test_swapped_operands_change_the_tree_part(expressions):
    sources = [f"def f(a, b):\n    return {expression}" for expression in expressions]
    left, right = astvec.load().encode(sources, "python")[:, TREE_PART]
    assert not np.allclose(left, right, atol=1e-3)


def test_docstring_is_equivalent_to_doc_comment():
    sources = [
        'def f(a):\n    """Unzip it."""\n    return a',
        "# Unzip it.\ndef f(a):\n    return a",
    ]
    np.testing.assert_allclose(*astvec.load().encode(sources, "python"), atol=1e-5)


@pytest.mark.parametrize(
    ("languages", "untyped", "typed"),
    [
        (
            "python",
            "def total(rows, tax=0):\n    net = sum(rows)\n    return net + tax",
            "def total(rows: list[int], tax: float = 0) -> float:\n"
            "    net: int = sum(rows)\n    return net + tax",
        ),
        (
            ["javascript", "typescript"],
            "function total(rows, tax) { const net = sum(rows); return net + tax; }",
            "function total(rows: number[], tax: number): number "
            "{ const net: number = sum(rows); return net + tax; }",
        ),
    ],
)
def test_type_annotations_barely_change_vector(languages, untyped, typed):
    untyped_vector, typed_vector = astvec.load().encode([untyped, typed], languages)
    assert untyped_vector @ typed_vector > 0.97
