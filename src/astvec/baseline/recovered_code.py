"""Accepting code that a baseline recorded before the parser could recover its functions.

Such code was stored as top-level tokens, in which no variable was recognized and so none masked.
"""

from dataclasses import replace

import numpy as np

from astvec.index.tables import LOCAL, VARIABLE, Index
from astvec.provenance.function_tokens import FunctionTokens, extract_function_tokens
from astvec.provenance.tracking import track_tokens
from astvec.syntax.fragments import TOP_LEVEL
from astvec.utils.arrays import Mask


def mask_recovered_tokens(
    index: Index, paths: list[str], accepted: list[FunctionTokens], current: list[FunctionTokens]
) -> Mask:
    """Return which tokens occur unmasked in the `accepted` top-level code that `current` lacks."""
    records = sorted({record for record in accepted if record.name == TOP_LEVEL} - {*current})
    record_paths = {record.path for record in records}
    file_paths = {file_index: path for file_index, path in enumerate(paths) if path in record_paths}
    is_recovered = np.zeros(len(index.tokens), bool)
    if file_paths:
        flags = index.tokens.flags & ~np.uint8(LOCAL | VARIABLE)
        unmasked_index = replace(index, tokens=replace(index.tokens, flags=flags))
        unmasked = extract_function_tokens(unmasked_index, file_paths)
        is_recovered[unmasked.token_indices.values] = True
        is_recovered &= ~track_tokens(records, unmasked, len(index.tokens)).is_added
    return is_recovered
