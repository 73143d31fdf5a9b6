"""The model-written synonyms and queries in `paraphrases/`, and texts generated from them."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

from astvec.features.subtokens import split_subtokens

PARAPHRASES_DIRECTORY = Path(__file__).with_name("paraphrases")
_MAX_EXPRESSION_WORDS = 3
_SUBSTITUTION_PROBABILITY = 0.5
_ARTICLE_KEEP_PROBABILITY = 0.2
_ARTICLES = frozenset(("a", "an", "the", "this", "given", "specified"))
# The ending of an inflected form, and the ending of the base form that it replaces.
_INFLECTIONS = [
    *((ending, "") for ending in ("s", "es", "ed", "d", "ing")),
    ("ies", "y"),
    ("ing", "e"),
]
_CONVERSION_TEMPLATES = (
    "{0} to {1}",
    "convert {0} to {1}",
    "turn a {0} into a {1}",
    "{0} as {1}",
    "{1} from {0}",
    "create a {1} from a {0}",
)


class Helper(NamedTuple):
    """A line of queries.txt. The words of each text are separated by spaces."""

    names: list[str]
    queries: list[str]


def read_helpers() -> list[Helper]:
    """Return the common helpers with their queries."""
    return [
        Helper([" ".join(split_subtokens(name)) for name in names.split()], queries.split("; "))
        for names, queries in (line.split(": ") for line in _read_lines("queries.txt"))
    ]


class Paraphraser:
    """Rewrites texts with the synonyms of synonyms.txt."""

    def __init__(self, seed: int) -> None:
        self._rng = Random(seed)
        self._synonyms: dict[str, list[str]] = defaultdict(list)
        for line in _read_lines("synonyms.txt"):
            group = line.split(", ")
            for expression in group:
                self._synonyms[expression] += [other for other in group if other != expression]
        for expression, synonyms in list(self._synonyms.items()):
            for ending, base_ending in _INFLECTIONS:
                if len(expression) > 2 and expression.endswith(base_ending):
                    inflected = expression.removesuffix(base_ending) + ending
                    self._synonyms.setdefault(inflected, [expression, *synonyms])

    def paraphrase(self, text: str) -> str:
        """Replace some expressions of a lower-case `text`, and drop most articles, as users do."""
        words = text.split()
        output = []
        start = 0
        while start < len(words):
            for stop in range(min(start + _MAX_EXPRESSION_WORDS, len(words)), start, -1):
                expression = " ".join(words[start:stop])
                if synonyms := self._synonyms.get(expression):
                    break
            if expression not in _ARTICLES or self._rng.random() < _ARTICLE_KEEP_PROBABILITY:
                is_replaced = synonyms and self._rng.random() < _SUBSTITUTION_PROBABILITY
                output.append(
                    self._rng.choice(synonyms) if synonyms and is_replaced else expression
                )
            start = stop
        return " ".join(output)


def generate_conversions(names: list[str]) -> Iterator[list[str]]:
    """Yield descriptions of each name such as `text to bytes`, and then of its inverse."""
    operands = {tuple(sorted(name.split(" to "))) for name in names if name.count(" to ") == 1}
    for left, right in sorted(operands):
        if left != right and len(f"{left} {right}".split()) <= 3:
            yield [template.format(left, right) for template in _CONVERSION_TEMPLATES]
            yield [template.format(right, left) for template in _CONVERSION_TEMPLATES]


def _read_lines(file_name: str) -> list[str]:
    lines = (PARAPHRASES_DIRECTORY / file_name).read_text("utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]
