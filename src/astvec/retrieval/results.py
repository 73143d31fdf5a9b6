"""The result of a search."""

from dataclasses import dataclass
from typing import NotRequired, cast

from astvec.index.tables import Location, LocationJson


class SearchHitJson(LocationJson):
    """A definition that `search` found."""

    score: float
    probability: NotRequired[float]


@dataclass(frozen=True)
class SearchHit:
    """A definition that matches a query."""

    location: Location
    score: float
    probability: float | None  # that it is an answer; None if that is not calibrated

    def as_json(self) -> SearchHitJson:
        """Return its JSON form."""
        hit = cast(SearchHitJson, {**self.location.as_json(), "score": self.score})
        if self.probability is not None:
            hit["probability"] = self.probability
        return hit


@dataclass(frozen=True)
class SearchResult:
    """The best hits of a query."""

    hits: list[SearchHit]
    has_no_match: bool  # whether the project seems to have no answer
