"""Analysis of a text query: its content words, the symbols that it mentions, and its form."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, pairwise

from astvec.errors import AstvecError
from astvec.index.terms import PREFIX_BYTES, TERM_BYTES, encode_term, split_words

_STOP_WORD = re.compile(
    r"(?<![\w.:])(?:an?|the|of|to|[io]n|at|by|for|from|with|into|as|and|or|but|is|are|be|been|being"
    r"|was|were|do|does|did|it|its|this|that|these|those|how|what|where|when|which|who|why|whether"
    r"|i|we|you|my|our|can|could|should|would|will|there|their|them|they|so|than|then)\b|'[st]\b",
    re.IGNORECASE,
)
_MAX_WORD_COUNT = 24  # bounds the time and the memory of a query
_IDENTIFIER = r"[\w$]+[!?]?"
_QUALIFIER_SEPARATOR = re.compile(r"::|->|[.#:\\]")
_QUALIFIED_NAME = re.compile(rf"{_IDENTIFIER}(?:(?:{_QUALIFIER_SEPARATOR.pattern}){_IDENTIFIER})*")
# A name, which may follow the keyword of a declaration, and may have backticks, `()` or Swift's
# argument labels.
_SYMBOL_QUERY = re.compile(
    r"(?:(?:(?:case )?class|struct|enum|interface|trait|def|fn|func|const) "
    # These keywords start descriptions too, as in "function composition".
    r"|(?:(?:local )?function|object|protocol|extension) (?=\S*(?:[_.:]\w|[a-z][A-Z])))?"
    rf"[`@]?({_QUALIFIED_NAME.pattern})(?:\((?:\w+:)*\))?`?"
)
_CODE_SPELLING = re.compile(r"_|.[A-Z][a-z]|[a-z][A-Z]|\w(?:\.|::)\w")
_QUESTION = re.compile(r"\s*(?:how|what|why|when)\b", re.IGNORECASE)
_TEST_TERMS = frozenset(map(encode_term, ("test", "example", "benchmark")))


@dataclass(frozen=True)
class Description:
    """A text query in the forms that ranking needs."""

    text: str
    words: list[str]  # without stop words, and one per term
    terms: list[int]  # of `words`
    bigrams: set[tuple[int, int]]  # of adjacent terms
    compounds: dict[int, int]  # terms such as `websocket`, each with the index of its first word
    symbol: list[str]  # the parts of a qualified name, if that is the whole query
    identifiers: set[str]  # the names that are spelled like code, or are capitalized mid-sentence

    @property
    def is_question(self) -> bool:
        """Whether it asks how something works, and not where it is."""
        return bool(_QUESTION.match(self.text))

    @property
    def mentions_tests(self) -> bool:
        """Whether it asks for a test, an example or a benchmark."""
        return not _TEST_TERMS.isdisjoint(self.terms)


def analyze_description(text: str) -> Description:
    """Return the analysis of `text`, or raise `AstvecError` if it has no words."""
    symbol = parse_symbol(text)
    words = split_words(" ".join(symbol) or _STOP_WORD.sub(" ", text)) or split_words(text)
    if not words:
        raise AstvecError(f"the description {text!r} has no words in it")
    terms = list(map(encode_term, words))
    word_by_term = dict(islice(dict(zip(terms, words, strict=True)).items(), _MAX_WORD_COUNT))
    identifiers = [
        *split_qualified_name(name[0].rstrip("?"))
        for name in _QUALIFIED_NAME.finditer(text)
        if _CODE_SPELLING.search(name[0]) or (name.start() and name[0][0].isupper())
    ]
    return Description(
        text=text,
        words=list(word_by_term.values()),
        terms=list(word_by_term),
        bigrams=set(pairwise(terms)),
        compounds={
            encode_term(first + second): index
            for index, (first, second) in enumerate(pairwise(word_by_term.values()))
            if len(first) + PREFIX_BYTES <= TERM_BYTES
        },
        symbol=symbol,
        identifiers=set(identifiers[:_MAX_WORD_COUNT]),
    )


def parse_symbol(text: str) -> list[str]:
    """Return the parts of `text` if it is a name such as `Table::clear()`, or else no parts."""
    match = _SYMBOL_QUERY.fullmatch(text.strip())
    return split_qualified_name(match[1]) if match else []


def split_qualified_name(name: str) -> list[str]:
    """Return the qualifiers of `name`, followed by its last part."""
    return _QUALIFIER_SEPARATOR.split(name)


@lru_cache(maxsize=1 << 14)
def normalize_name(name: str) -> str:
    """Return the last part of `name` in a form that is equal in snake case and in camel case."""
    return split_qualified_name(name)[-1].strip("$!?").replace("_", "").replace("-", "").lower()
