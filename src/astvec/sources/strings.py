"""Source entries from the strings that the Python API receives."""

from collections.abc import Iterable, Sequence

from astvec.errors import AstvecError
from astvec.languages.registry import get_language
from astvec.sources.source_file import SourceEntry

type Languages = str | Sequence[str] | None


def create_entries(
    sources: Iterable[str], language: Languages, noun: str = "source", skip_invalid: bool = False
) -> list[SourceEntry]:
    """Validate `sources` and `language`, and return an entry per source.

    With `skip_invalid`, a bad source or a bad item of `language` gives an entry with a skip reason.
    """
    sources = to_string_list(sources, noun)
    if language is None:
        raise AstvecError("this model knows several languages; say which with language=...")
    if isinstance(language, str):
        language = [get_language(language).name] * len(sources)
    if len(languages := list(language)) != len(sources):
        raise AstvecError(f"got {len(languages)} languages for {len(sources)} {noun}s")
    entries = []
    for index, (source, name) in enumerate(zip(sources, languages, strict=True)):
        try:
            check_string(source, noun, index)
            entries.append(SourceEntry("", get_language(str(name)).name, len(source), source))
        except AstvecError as error:
            if not skip_invalid:
                raise
            entries.append(SourceEntry("", code="", skip_reason=str(error)))
    return entries


def to_string_list(values: Iterable[str], noun: str) -> list[str]:
    """Return `values` as a list. Raise `AstvecError` for a single string or a table."""
    if isinstance(values, str | bytes):
        raise AstvecError(f"expected a list of {noun}s; put a single one in brackets")
    if len(getattr(values, "shape", ())) > 1:  # iterating over a data frame yields its header
        raise AstvecError(f"expected a list of {noun}s, not a table; give its column of code")
    return list(values)


def check_string(value: object, noun: str, index: int) -> None:
    """Raise `AstvecError` unless `value`, the `noun` at `index`, is a string."""
    if not isinstance(value, str):
        raise AstvecError(f"{noun} {index} is {type(value).__name__}, not str")
