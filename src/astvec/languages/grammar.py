"""A loaded tree-sitter grammar, which compiles selectors to lookup tables by kind id."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache
from importlib import import_module

import numpy as np
import tree_sitter

from astvec.languages.spec import Language, Selector
from astvec.utils.arrays import Indices, Mask

# Delimiters, which add nothing to the shape of the tree.
_PUNCTUATION = (*"()[]{},;:.\"'`\n\0", '"""', 'R"', "${", "#{", "do", "end", "then")


class Grammar:
    """One grammar as one language uses it. Each table has an entry per kind id."""

    def __init__(self, language: Language, entry_point: str) -> None:
        module_name, function_name = entry_point.split(".")
        self.language = language
        self.tree_sitter_language = tree_sitter.Language(
            getattr(import_module(module_name), function_name)()
        )
        kind_ids = range(self.tree_sitter_language.node_kind_count)
        # tree-sitter gives error nodes the id 65535. Here they get the last entry.
        self.kinds = [
            self.tree_sitter_language.node_kind_for_id(kind_id) or "" for kind_id in kind_ids
        ] + ["ERROR"]
        self.is_named = np.array(
            [*map(self.tree_sitter_language.node_kind_is_named, kind_ids), True]
        )
        self._ids_by_kind: dict[str, list[int]] = {}
        for kind_id, kind in enumerate(self.kinds):
            self._ids_by_kind.setdefault(kind, []).append(kind_id)
        self._table_cache: dict[tuple[str, ...] | Selector, Mask] = {}
        self.is_punctuation = self.get_token_table(*_PUNCTUATION)
        anonymous_kinds = [
            self.kinds[kind_id] for kind_id in np.flatnonzero(~self.is_named).tolist()
        ]
        self.keywords = " ".join(
            [*filter(str.isalpha, anonymous_kinds), *language.extra_keywords.split()]
        )
        self.labels = [
            f"<{language.label_aliases.get(kind, kind)}>" if is_named else kind
            for kind, is_named in zip(self.kinds, self.is_named.tolist(), strict=True)
        ]

    def get_kind_table(self, selector: Selector) -> Mask:
        """Return which named kinds `selector` lists, ignoring its `parent>kind` entries."""
        if selector not in self._table_cache:
            patterns = [entry.partition(".")[0] for entry in selector.split()]
            kinds = [kind for pattern in patterns for kind in self._expand_wildcards(pattern)]
            self._table_cache[selector] = self.is_named & self._build_table(kinds)
        return self._table_cache[selector]

    def has_kind(self, selector: Selector, node: tree_sitter.Node) -> bool:
        """Return whether `selector` lists the kind of `node`."""
        return bool(self.get_kind_table(selector)[min(node.kind_id, len(self.kinds) - 1)])

    def get_token_table(self, *texts: str) -> Mask:
        """Return which anonymous kinds are one of the keywords or operators in `texts`."""
        if texts not in self._table_cache:
            self._table_cache[texts] = ~self.is_named & self._build_table(texts)
        return self._table_cache[texts]

    def _expand_wildcards(self, pattern: str) -> list[str]:
        if "*" not in pattern:
            return [pattern]
        # The substring test spares most patterns their compilation to a regular expression.
        literal = max(pattern.split("*"), key=len)
        return [
            kind for kind in self._ids_by_kind if literal in kind and fnmatchcase(kind, pattern)
        ]

    def _build_table(self, kinds: Iterable[str]) -> Mask:
        table = np.zeros(len(self.kinds), bool)
        table[[kind_id for kind in kinds for kind_id in self._ids_by_kind.get(kind, ())]] = True
        return table


@cache
def load_grammar(language: Language, entry_point: str) -> Grammar:
    """Return the grammar that `entry_point`, one of `language.grammar_entry_points`, creates."""
    return Grammar(language, entry_point)


@cache
def build_field_table(grammar: Grammar, selector: Selector) -> Indices:
    """Return, by kind id, the field id in the `kind.field` entries of `selector`.

    It is 0 for other kinds, and -1 if the grammar has no such field.
    """
    field_ids = np.zeros(len(grammar.kinds), np.intp)
    for entry in selector.split():
        pattern, _, field = entry.partition(".")
        if field:
            field_ids[grammar.get_kind_table(pattern)] = (
                grammar.tree_sitter_language.field_id_for_name(field) or -1
            )
    return field_ids
