"""The columns of a table that astvec reads, and the names that each may have."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

type Aliases = dict[str, tuple[str, ...]]

# The accepted names of each column, preferred first. CodeXGLUE uses most of them.
COLUMN_ALIASES: Aliases = {
    "code": ("code", "func", "content", "text"),
    "label": ("label", "target", "labels"),
    "id": ("id", "idx", "index"),
    "language": ("language", "lang"),
    "split": ("split",),
    "id1": ("id1", "idx1"),
    "id2": ("id2", "idx2"),
}


@dataclass(frozen=True)
class ColumnSelection:
    """The columns that a command reads. It ignores all others, whatever they hold."""

    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    code_column: str | None = None
    # If these are indices of a `ClassLabel` column and not its names, its cells stay indices.
    known_labels: Sequence[str] = ()
    label_column: str | None = None

    @cached_property
    def aliases(self) -> Aliases:
        """The accepted names of each selected column, preferred first."""
        aliases = {name: COLUMN_ALIASES[name] for name in self.required + self.optional}
        for name, column in (("code", self.code_column), ("label", self.label_column)):
            if column and name in aliases:
                aliases[name] = (column.strip().lower(),)
        return aliases

    def describe_missing(self, name: str, header: Iterable[str]) -> str:
        """Return the error message for a `header` that lacks the column `name`."""
        message = f"no column {self.aliases[name][0]!r} among {', '.join(header)[:200]}"
        options = {"code": self.code_column, "label": self.label_column}
        if "code" in self.aliases and name in options and not options[name]:
            message += f"; name it with --{name}-column"
        return message


def find_columns(header: Iterable[str], aliases: Aliases) -> dict[str, str]:
    """Return the spelling in `header` of each known column."""
    spellings = {key.strip().lower(): key for key in header}
    return {
        name: spellings[alias]
        for name, column_aliases in aliases.items()
        for alias in reversed(column_aliases)
        if alias in spellings
    }
