"""The reasons for which files are skipped, and their logging."""

from collections import Counter
from collections.abc import Iterable
from enum import StrEnum
from textwrap import shorten
from typing import Self

from astvec.syntax.batch import count_unparsed_lines
from astvec.utils.messages import format_count, logger

_UNSUPPORTED_SUFFIX = ", a language that astvec does not read"
_MAX_LOGGED_FILES = 3  # per summarized reason, and of the partly parsed ones
_MAX_NOTICE_WIDTH = 100  # characters; a longer list of unparsed lines is cut off


class SkipReason(StrEnum):
    """The reasons that code tests for. Any other reason is the message of a `SourceError`."""

    VENDORED = "vendored"
    GENERATED = "generated"
    MINIFIED = "minified"
    EXCLUDED = "excluded"
    NOT_SOURCE = "no source code in it"


_LEFT_OUT = (SkipReason.VENDORED, SkipReason.GENERATED, SkipReason.MINIFIED, SkipReason.EXCLUDED)


def format_unsupported_reason(language: str) -> str:
    """Return the skip reason of a file in a `language` that astvec does not support."""
    return language + _UNSUPPORTED_SUFFIX


def get_unsupported_language(reason: str) -> str | None:
    """Return the language if `reason` is a result of `format_unsupported_reason`."""
    language, suffix, _ = reason.rpartition(_UNSUPPORTED_SUFFIX)
    return language if suffix else None


def count_left_out(reasons: Iterable[str]) -> dict[str, int]:
    """Return the numbers of vendored, generated, minified and excluded files."""
    counts = Counter(reasons)
    return {reason.value: counts[reason] for reason in _LEFT_OUT}


def count_unsupported_languages(reasons: Iterable[str]) -> dict[str, int]:
    """Return the number of files in each unsupported language, the most frequent first."""
    return dict(Counter(filter(None, map(get_unsupported_language, reasons))).most_common())


def is_summarized_reason(reason: str) -> bool:
    """Return whether files with `reason` can be so many that they are counted, not listed."""
    return reason in _LEFT_OUT or bool(get_unsupported_language(reason))


def format_notice(name: str, reason: str) -> str:
    """Return the line that says what was not read of the file or row `name`."""
    if count_unparsed_lines(reason):
        return f"partly read {name}: {shorten(reason, _MAX_NOTICE_WIDTH, placeholder=' ...')}"
    return f"skipped {name}: {reason}"


def format_unparsed_total(reasons: Iterable[str]) -> str:
    """Return the number of unparsed lines and of their files, or "" if `reasons` name none."""
    counts = [*filter(None, map(count_unparsed_lines, reasons))]
    if not counts:
        return ""
    return f"{format_count(sum(counts), 'line')} not parsed in {format_count(len(counts), 'file')}"


class SkipLogger:
    """Logs skipped and partly read files. Of a frequent kind it logs a few, and on exit a count."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._unparsed_notices: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for reason, count in self._counts.items():
            if count > _MAX_LOGGED_FILES and is_summarized_reason(reason):
                logger.warning("skipped %s more: %s", f"{count - _MAX_LOGGED_FILES:,}", reason)
        if len(self._unparsed_notices) > _MAX_LOGGED_FILES:
            logger.warning("in all, %s", format_unparsed_total(self._unparsed_notices))

    def record(self, name: str, reason: str) -> None:
        """Count and log the file or row `name`. `reason` may be a notice of unparsed lines."""
        if count_unparsed_lines(reason):
            self._unparsed_notices.append(reason)
            is_logged = len(self._unparsed_notices) <= _MAX_LOGGED_FILES
        else:
            self._counts[reason] += 1
            is_logged = self._counts[reason] <= _MAX_LOGGED_FILES or not is_summarized_reason(
                reason
            )
        if is_logged:
            logger.warning("%s", format_notice(name, reason))
