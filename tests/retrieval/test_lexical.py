"""Tests of term matching, and of the definition index against a plain count."""

from random import Random

import numpy as np
import pytest

import astvec
from astvec.index.definition_builder import DefinitionIndexer
from astvec.index.definition_tables import BODY
from astvec.index.terms import encode_term
from astvec.retrieval.description import analyze_description
from astvec.retrieval.lexical import compare_terms, count_terms
from astvec.sources.source_file import SourceEntry


@pytest.mark.parametrize(
    ("query", "word", "expected"),
    [
        ("parsing", "Parses", 1),
        ("web socket", "websocket", 1),
        ("authentication", "auth", 0.5),
        ("config", "configuration", 0.5),
        ("interface", "interval", 0),
        ("re", "read", 0),
        ("Größe", "größe", 1),
    ],
)
def test_term_weight(query, word, expected):
    terms = np.array([encode_term(word)], np.uint64)
    assert (compare_terms(analyze_description(query), terms) == expected).all()


@pytest.mark.parametrize("seed", range(3))
def test_term_counts_equal_those_of_each_definitions_lines(seed):
    random = Random(seed)
    words = ["apple", "brick", "cloud", "delta"]

    def generate_class():
        methods = [
            "    def {}_{}(x):\n        return {}.{}  # {}\n".format(*random.choices(words, k=5))
            for _ in range(random.randint(1, 3))
        ]
        return f"class {random.choice(words)}:\n{''.join(methods)}"

    texts = ["".join(generate_class() for _ in range(random.randint(0, 3))) for _ in range(6)]
    entries = [SourceEntry(f"{k}.py", data=text.encode()) for k, text in enumerate(texts)]
    index = DefinitionIndexer(astvec.load().saved, cached=False, jobs=1).build(entries)
    counts = count_terms(index, analyze_description(" ".join(words))).counts[BODY]
    assert counts.shape[1] == sum(t.count("class ") + t.count("def ") + bool(t) for t in texts)
    for definition_id, actual in enumerate(counts.T.tolist()):
        location = index.get_location(definition_id)
        lines = texts[index.definition_file[definition_id]].split("\n")
        # The comment after a definition's last token may or may not belong to it.
        text = "\n".join(lines[location.start_line - 1 : location.end_line])
        code = text.rpartition("#")[0]
        assert actual in ([part.count(word) for word in words] for part in (text, code))
