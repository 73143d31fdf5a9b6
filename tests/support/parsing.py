"""Helpers for the tests of parsing and tokenization."""

from astvec.index.extraction import extract_tables
from astvec.languages.registry import LANGUAGES
from astvec.syntax.parser import parse_source
from astvec.syntax.tree import flatten_trees


def parses_cleanly(code, language):
    """Return whether `code` parses as one unit without errors."""
    units = parse_source(code, LANGUAGES[language]).units
    return [unit.error_byte_count for unit in units] == [0]


def extract_fragment_table(code, language):
    """Return the index's table of the fragments of `code`."""
    tree = flatten_trees([parse_source(code, LANGUAGES[language], for_functions=True)])
    return extract_tables(tree).fragments
