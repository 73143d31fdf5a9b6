"""Masking of the students' names and ids in source text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, permutations

from astvec.plagiarism.report import ComparedSubmission, PlagiarismReport
from astvec.sources.source_file import load_sources

# A number, or a word of an identifier in any case convention.
_WORD_PATTERN = re.compile(r"\d+|[A-Z]+(?![^\W\d_A-Z])|[A-Z]?(?:[^\W\d_A-Z]|[\u0300-\u036f])+")
# An e-mail address, or the value of a variable such as `__author__`. These are always masked.
_PERSONAL_PATTERN = re.compile(
    r"""(?<![\w.+-])(?P<address>[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[a-z]{2,3})(?![\w(])
    |__(?:authors?|email|maintainer|copyright|credits)__\s*=\s*(?P<value>\[[^]]*]|.*)""",
    re.VERBOSE,
)
# Shorter numbers, such as Moodle's participant numbers, are ordinary constants too.
_MIN_ID_LENGTH = 4
# Canvas joins a student's names, so a start or an end of at least this length may be one of them.
_MIN_AFFIX_LENGTH = 3
# A word in more than half of the submissions, and in at least this many, identifies nobody.
_MIN_COMMON_WORD_COUNT = 5
_MAX_NAME_WORD_COUNT = 8  # bounds the number of their combinations


@dataclass(frozen=True)
class NameMask:
    """A function that overwrites names in UTF-8 text with `x`, and keeps its length in bytes."""

    words: frozenset[str]  # folded; one also matches two adjacent words, as in `AnnLee`

    def __call__(self, source: bytes) -> bytes:
        """Return `source` without the known names, e-mail addresses and authors."""
        text = source.decode(errors="surrogateescape")
        words = list(_WORD_PATTERN.finditer(text))
        spans = [word.span() for word in words if _fold_word(word[0]) in self.words]
        for left, right in pairwise(words):
            if _fold_word(left[0]) + _fold_word(right[0]) in self.words:
                spans += [left.span(), right.span()]
        for match in _PERSONAL_PATTERN.finditer(text):
            value = match.span(match.lastgroup or 0)
            spans += [word.span() for word in _WORD_PATTERN.finditer(text, *value)]
        characters = list(text)
        for start, stop in spans:
            characters[start:stop] = [
                "x" * len(character.encode(errors="surrogateescape"))
                for character in text[start:stop]
            ]
        return "".join(characters).encode(errors="surrogateescape")


def build_name_mask(report: PlagiarismReport) -> NameMask:
    """Return the mask of the names and ids that the paths in `report` contain."""
    code_words = {
        submission.path: _read_code_words(submission, report) for submission in report.submissions
    }
    name_words = {path: _split_words(name) for path, name in report.names.items()}
    name_counts = Counter(word for words in name_words.values() for word in set(words))
    code_counts = Counter(word for words in code_words.values() for word in words)
    common_words = {
        word
        for word, count in (name_counts | code_counts).items()
        if count >= _MIN_COMMON_WORD_COUNT and count > len(name_words) / 2
    }
    words = {
        variant
        for path, name in name_words.items()
        for variant in _iterate_variants(
            [word for word in name if word not in common_words or name_counts[word] == 1],
            code_words.get(path, set()),
        )
    }
    words |= {
        word
        for submission in report.submissions
        for word in _split_words(" ".join(submission.file_names))
        if word.isdigit()
    }
    return NameMask(
        frozenset(
            word
            for word in words - common_words
            if len(word) >= (_MIN_ID_LENGTH if word.isdigit() else 2)
        )
    )


def _iterate_variants(name: list[str], code_words: set[str]) -> Iterator[str]:
    """Yield the spellings of a student's `name`, given the words of that student's code."""
    yield from name
    for first, second in permutations(name[:_MAX_NAME_WORD_COUNT], 2):
        if not (first + second).isdigit():
            yield first + second
        if len(second) >= _MIN_AFFIX_LENGTH and not first.isdigit():
            yield first[0] + second
    for word in filter(str.isalpha, name):
        for split in range(2, len(word) - 1):
            start, end = word[:split], word[split:]
            yield end + start
            yield from (
                part for part in {start, end} & code_words if len(part) >= _MIN_AFFIX_LENGTH
            )


def _read_code_words(submission: ComparedSubmission, report: PlagiarismReport) -> set[str]:
    sources = load_sources([report.entries_by_path[path] for path in submission.files])
    return {word for source in sources for word in _split_words(source.text)}


def _split_words(text: str) -> list[str]:
    return list(map(_fold_word, _WORD_PATTERN.findall(text)))


@lru_cache(maxsize=1 << 16)
def _fold_word(word: str) -> str:
    """Return `word` in lower case and without accents."""
    decomposed = unicodedata.normalize("NFKD", word.casefold())
    return "".join(character for character in decomposed if not unicodedata.combining(character))
