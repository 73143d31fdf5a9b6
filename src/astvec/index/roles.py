"""Assignment of a `TokenRole` to each token."""

import numpy as np
from numpy.typing import NDArray

from astvec.index.tables import (
    CODE_COUNT,
    EXCLUDED_FROM_COMPARISON,
    LITERAL,
    LOCAL,
    TokenCodes,
    TokenRole,
    to_token_codes,
)
from astvec.syntax.bindings import Bindings, match_called_tokens
from astvec.syntax.lexer import STRING, WORD
from astvec.syntax.scopes import SELF_NAMES
from astvec.syntax.tokens import Tokens
from astvec.utils.arrays import Mask
from astvec.utils.hashing import hash_words

_MEMBER_OPERATORS = ". ?. -> ::"


def assign_token_roles(
    tokens: Tokens, bindings: Bindings, codes: TokenCodes, flags: NDArray[np.uint8], is_type: Mask
) -> NDArray[np.uint8]:
    """Return the role of each token. `is_type` marks the optional type annotations."""
    is_word = tokens.token_type == WORD
    is_literal = (flags & LITERAL) != 0
    is_keyword = mask_keywords(tokens, codes)
    roles = np.where(is_word, np.uint8(TokenRole.FREE_NAME), np.uint8(TokenRole.OPERATOR))
    np.putmask(roles, is_keyword, TokenRole.KEYWORD)

    declared = bindings.tokens[bindings.is_top_level]
    is_capitalized = tokens.first_byte[declared] < ord("a")  # or it starts with an underscore
    roles[declared] = np.where(is_capitalized, TokenRole.FILE_CONSTANT, TokenRole.FILE_VARIABLE)
    roles[declared[match_called_tokens(tokens, declared)]] = TokenRole.FILE_FUNCTION

    operators = f"{_MEMBER_OPERATORS} {tokens.tree.grammar.language.method_operator}"
    members = np.flatnonzero(tokens.match_words(operators)[:-1] & is_word[1:]) + 1
    is_on_self = tokens.match_words(" ".join(SELF_NAMES), members - 2)
    roles[members] = np.where(is_on_self, TokenRole.SELF_MEMBER, TokenRole.MEMBER)

    np.putmask(roles, is_literal, TokenRole.NUMBER)
    np.putmask(roles, tokens.token_type == STRING, TokenRole.STRING)
    np.putmask(roles, (flags & (EXCLUDED_FROM_COMPARISON | LOCAL)) != 0, TokenRole.OTHER)
    np.putmask(roles, is_type & is_word, TokenRole.TYPE)
    return roles


def mask_keywords(tokens: Tokens, codes: TokenCodes) -> Mask:
    """Return which `codes` are keywords of the language of `tokens`."""
    is_keyword = np.zeros(CODE_COUNT, bool)
    is_keyword[to_token_codes(hash_words(tokens.tree.grammar.keywords))] = True
    return is_keyword.take(codes)
