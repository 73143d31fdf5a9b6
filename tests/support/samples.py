"""The fixture of each language, and functions that extract programs from a source.

In the fixtures, locals start with `my`, names that must not be masked with `kept`, and
comments contain the word `remark`.
"""

import re

from hypothesis import strategies as st

from astvec.features.programs import extract_programs
from astvec.features.statements import PreprocessingConfig
from astvec.languages.registry import detect_language
from astvec.syntax.batch import Source
from astvec.tasks.inspect import format_subtree
from tests.support.files import TESTS

FIXTURES = {
    detect_language(path.name): path for path in sorted((TESTS / "fixtures").glob("sample.*"))
}
SAMPLES = {language: path.read_text() for language, path in FIXTURES.items()}


prefixes = st.from_regex(r"[a-z]{2,6}_", fullmatch=True)


def disguise_sample(language, prefix, rng):
    """Return the fixture of `language` with different comments, local names and line breaks."""
    text = SAMPLES[language].replace("remark", f"{prefix} note")
    text = re.sub(r"\bmy(?=[A-Z])|\b(?=(?:total|inner|square)\b)", prefix, text)
    if language != "php":  # whitespace is significant in its inline HTML
        text = re.sub(r"\n", lambda _: rng.choice(["\n", "  \n", "\n\n", "\r\n"]), text)
    return text


def read(text, language, hide=True, unit="file"):
    return extract_programs([Source(text, language)], PreprocessingConfig(hide_names=hide), unit)


def statements(text, language, hide=True):
    forest = read(text, language, hide).forest
    return [format_subtree(forest, root) for root in forest.statements.tolist()]


def functions(text, language):
    """Return the formatted statement subtrees of each function, by name."""
    programs = read(text, language, unit="function")
    forest, offsets = programs.forest, programs.forest.statement_offsets
    return {
        location.name: [
            format_subtree(forest, root) for root in forest.statements[start:stop].tolist()
        ]
        for location, start, stop in zip(programs.locations, offsets, offsets[1:], strict=False)
    }


def spans(text, language):
    """Return the name, first line and last line of each function."""
    return [tuple(location[2:5]) for location in read(text, language, unit="function").locations]
