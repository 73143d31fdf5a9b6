"""Vectors for source code, from small neural networks over syntax trees."""

from astvec.errors import AstvecError
from astvec.version import __version__
lazy from astvec.changes.reviewer import review
lazy from astvec.model import Model, load
lazy from astvec.retrieval.searcher import search
lazy from astvec.tasks.find_clones import find_clones
lazy from astvec.training.api import train

__all__ = [
    "AstvecError",
    "Model",
    "__version__",
    "find_clones",
    "load",
    "review",
    "search",
    "train",
]
