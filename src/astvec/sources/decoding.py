"""Decoding bytes to text."""

import chardet

from astvec.errors import SourceError


def detect_encoding(data: bytes) -> str:
    """Return the encoding of `data`, or raise `SourceError` if it is binary."""
    result = chardet.detect(
        data, max_bytes=len(data) or 1, encoding_era=chardet.EncodingEra.MODERN_WEB
    )
    if not (encoding := result["encoding"]):
        raise SourceError("binary data, not text")
    return encoding.replace("ascii", "utf-8")  # `data` may be only the start of a file


def decode_text(data: bytes) -> str:
    """Return `data` as text in its detected encoding."""
    return data.decode(detect_encoding(data), errors="replace")
