"""The network's inputs: forests of subtrees, subtoken counts and sparse features."""

from typing import Literal

# The input of a text encoder: words cut to six letters, or whole words and their subwords.
type Tokenizer = Literal["stems", "subwords"]
