"""The logger, and the formatting and escaping of text that users see."""

import logging
import re

logger = logging.getLogger("astvec")

# Control characters, bidirectional overrides, and the surrogates of undecodable bytes.
_UNPRINTABLE = re.compile("[\0-\x08\n-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def escape_control_characters(text: str) -> str:
    """Return `text` as one line that cannot control a terminal."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def escape_formula(text: str) -> str:
    """Return `text` as a cell that a spreadsheet will not evaluate.

    A negative number is left as it is.
    """
    text = escape_control_characters(text).replace("\t", "\\t")
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and not text[1:].isdigit()
    return f"'{text}" if is_formula else text


def format_count(count: int, noun: str) -> str:
    """Return `count` with `noun` in the singular or plural, such as "2 files"."""
    plural = "" if count == 1 else "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{plural}"
