"""Every node kind and field that a language lists exists in one of its grammars."""

import re
from dataclasses import fields, replace

import pytest

from astvec.languages.grammar import load_grammar
from astvec.languages.registry import LANGUAGES
from astvec.languages.spec import Language, Selector

SELECTOR_FIELDS = [field.name for field in fields(Language) if field.type is Selector]


def list_entries(language):
    """Return the selector entries of `language`, and the kinds in its dictionaries."""
    entries = [entry for name in SELECTOR_FIELDS for entry in getattr(language, name).split()]
    entries += [*rule.nodes.split() for rule in language.definition_rules]
    for kind_map in (language.label_aliases, language.untyped_kinds):
        entries += [*kind_map, *kind_map.values()]
    return [*entries, *language.deleted_text_patterns, *language.keyword_names]


def matches_grammar(entry, grammar):
    kinds, _, field = entry.partition(".")
    has_kinds = all(grammar.get_kind_table(kind).any() for kind in re.split(">>?", kinds))
    return has_kinds and (not field or bool(grammar.tree_sitter_language.field_id_for_name(field)))


def find_unmatched_entries(language):
    grammars = [
        load_grammar(language, entry_point) for entry_point in language.grammar_entry_points.split()
    ]
    return [
        entry
        for entry in list_entries(language)
        if not any(matches_grammar(entry, grammar) for grammar in grammars)
    ]


@pytest.mark.parametrize("name", LANGUAGES)
def test_every_entry_matches_a_grammar(name):
    assert find_unmatched_entries(LANGUAGES[name]) == []


@pytest.mark.parametrize(
    "entry",
    [
        "asignment",
        "*_statment",
        "assignment.lefft",
        "asignment.left",
        "typ>identifier",
        "type>>identifer",
        "compound_statement",  # a kind of other grammars
        "def",  # a keyword
    ],
)
def test_misspelled_entry_is_detected(entry):
    assert find_unmatched_entries(replace(LANGUAGES["python"], binders=entry)) == [entry]


def test_misspelled_dictionary_key_is_detected():
    language = replace(LANGUAGES["python"], deleted_text_patterns={"string_strat": "u"})
    assert find_unmatched_entries(language) == ["string_strat"]
