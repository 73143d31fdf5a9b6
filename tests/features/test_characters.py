"""The character 4-grams of a classifier trained on few rows."""

from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

import astvec
from astvec.features.characters import count_character_ngrams


@given(st.lists(st.text("ab_é(\n\t ", max_size=30), max_size=5))
def test_counts_match_plain_loop(texts):
    rows = count_character_ngrams(texts)
    assert len(rows) == len(texts)
    for index, text in enumerate(texts):
        words = [f" {word} ".encode() for word in text.split()]
        ngrams = [word[start : start + 4] for word in words for start in range(len(word) - 3)]
        assert rows[index].tolist() == sorted(Counter(map(int.from_bytes, ngrams)).items())


def test_default_classifier_reads_type_annotations():
    def make_source(annotation, index):
        return f"def get(key: {annotation}):\n    return table[key] + {index}"

    labels = ["Request", "Response"] * 10
    sources = [make_source(label, index) for index, label in enumerate(labels)]
    model = astvec.train(sources, labels, "python", epochs=1)
    expected = ["Response", "Request"]
    assert model.classify([make_source(label, 99) for label in expected]) == expected
