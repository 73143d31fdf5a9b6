"""The options that every renderer receives."""

from typing import NamedTuple


class RenderOptions(NamedTuple):
    """The second argument of a renderer, after the report."""

    summary: str  # the report in one line
    top: int  # the maximum number of items in text and Markdown; 0 for all
    use_color: bool
    jobs: int | None  # the number of worker processes; None for one per core
