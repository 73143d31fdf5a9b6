"""From source text to flat syntax trees, and the tokens, functions and variables in them."""

from typing import Literal

# What one subtree of the network's input holds.
type Granularity = Literal["statement", "program", "token"]

# Saved models record this version. Increment it with any change to the tree of valid code.
SYNTAX_VERSION = 1
