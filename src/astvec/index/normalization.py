"""Token normalization: replacing the names that a copy may change with one placeholder."""

from enum import Enum

import numpy as np
from numpy.typing import NDArray

from astvec.index.tables import BOUNDARY, LOCAL, NO_MATCH, VARIABLE, TokenCodes
from astvec.utils.arrays import Mask


class Normalization(Enum):
    """Which tokens are replaced with the placeholder `ANY_NAME`."""

    LOCALS = "parameters and local variables"
    ALL_VARIABLES = "locals, and all other variables that are not called"
    BLOCKS = "variables that are not called; imports and ignored code match nothing"


_MASKED_FLAGS = {
    Normalization.LOCALS: LOCAL,
    Normalization.ALL_VARIABLES: LOCAL | VARIABLE,
    Normalization.BLOCKS: VARIABLE,
}


def normalize_tokens(
    codes: TokenCodes, flags: NDArray[np.uint8], mode: Normalization
) -> TokenCodes:
    """Return a copy of `codes`, normalized by `mode`. Both arrays are `TokenTable` columns."""
    normalized = mask_names(codes, (flags & _MASKED_FLAGS[mode]) != 0)
    if mode is Normalization.BLOCKS:
        np.putmask(normalized, (flags & BOUNDARY) != 0, NO_MATCH)
    return normalized


def mask_names(codes: TokenCodes, is_masked: Mask) -> TokenCodes:
    """Return a copy of `codes` with `ANY_NAME`, which is 0, where `is_masked` is set."""
    return codes * ~is_masked


def to_token_string(codes: TokenCodes) -> str:
    """Return a string with one character per token, which RapidFuzz compares fastest."""
    return str(codes.astype("<u2", copy=False).data, "utf-16-le")
