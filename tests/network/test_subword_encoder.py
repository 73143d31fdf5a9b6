"""The subword text encoder and the order of children, with random weights."""

from dataclasses import replace

import numpy as np
import pytest

from astvec.features.programs import extract_programs
from astvec.features.subtokens import ProgramTexts
from astvec.features.words import count_words, hash_word
from astvec.network.config import Architecture
from astvec.network.encoder import Encoder
from astvec.network.forward import get_weight_shapes
from astvec.network.subword_encoder import tokenize_words
from astvec.network.vocabulary import Vocabulary
from astvec.syntax.batch import Source

WORDS = sorted(["read", "reader", "config", "file", "text", "bytes", "to"], key=hash_word)
VOCABULARY = Vocabulary(np.array(list(map(hash_word, WORDS)), np.uint64), bucket_count=8)
ARCHITECTURE = Architecture(
    width=8, memory=8, hide_names=True, words=8, tokenizer="subwords", operand_order=True
)


def build_encoder(architecture=ARCHITECTURE):
    rng = np.random.default_rng(0)
    shapes = get_weight_shapes(architecture, VOCABULARY, VOCABULARY)
    weights = {name: rng.standard_normal(shape, np.float32) / 2 for name, shape in shapes.items()}
    return Encoder(architecture, VOCABULARY, weights, VOCABULARY)


def build_forest(encoder, expressions):
    sources = [Source(f"def to_text(a, b):\n    return {code}", "python") for code in expressions]
    return extract_programs(sources, encoder.preprocessing).forest


@pytest.mark.parametrize(
    ("word", "expected_subwords"),
    [
        ("reader", ["reader"]),
        ("readconfigfile", ["read", "config", "file"]),
        ("xreaderconfigs", ["reader", "config"]),
    ],
)
def test_unknown_word_is_split_into_longest_subwords(word, expected_subwords):
    tokens = tokenize_words(VOCABULARY, count_words(ProgramTexts.from_prose([word])))[0]
    assert [WORDS[row] for row in tokens["row"]] == expected_subwords
    assert (tokens["weight"] ** 2).sum() == pytest.approx(1)


@pytest.mark.parametrize("word", ["12345", "данные"])
def test_word_without_subwords_gets_a_hash_bucket(word):
    (row,) = tokenize_words(VOCABULARY, count_words(ProgramTexts.from_prose([word])))[0]["row"]
    assert len(WORDS) <= row < len(VOCABULARY)


def test_direction_changes_the_vector_and_empty_text_has_none():
    encoder = build_encoder()
    texts = ["text to bytes", "bytes to text", "..."]
    forward, backward, empty = encoder.encode_subtokens(encoder.count_text_subtokens(texts))
    assert forward @ backward < 0.95
    assert not empty.any()


@pytest.mark.parametrize("expressions", [("a - b", "b - a"), ("a - 1", "1 - a")])
@pytest.mark.parametrize("operand_order", [False, True])
def test_operand_order_distinguishes_swapped_operands(expressions, operand_order):
    encoder = build_encoder(replace(ARCHITECTURE, operand_order=operand_order))
    vectors = encoder.encode(build_forest(encoder, expressions))
    assert np.allclose(*vectors, atol=1e-5) != operand_order


def test_numpy_and_torch_give_the_same_vectors():
    pytest.importorskip("torch")
    encoder = build_encoder()
    forest = build_forest(encoder, ["readconfig(b - a, 1, 2, 3, 4)", "[a, (b,)]"])
    np.testing.assert_allclose(encoder.encode(forest), encoder.to_torch().encode(forest), atol=1e-4)
