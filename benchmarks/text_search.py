"""Measure search by description on the test projects: its ranking, verdicts and probabilities.

    python -m benchmarks.text_search REPOSITORIES SEMBLE_CHECKOUT

semble's figure is its stored result for the same projects and queries.
"""

import json
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

import astvec
from astvec.retrieval.description import analyze_description
from astvec.retrieval.results import SearchResult
from astvec.retrieval.text_search import search_by_text
from benchmarks.support.cli import Arguments, Row, create_parser, print_table
from recipes.search_queries import (
    LabeledQuery,
    QuerySet,
    Source,
    index_entries,
    read_query_sets,
    read_semble_projects,
)

SEMBLE_RESULTS = "benchmarks/results/semble-hybrid-679fdc0f4556.json"
PROBABILITY_BINS = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.001)
_HIT_COUNT = 10


class Outcome(NamedTuple):
    """A query and its result."""

    query_set: QuerySet
    query: LabeledQuery
    result: SearchResult

    @property
    def metric(self) -> float:
        """The NDCG@10 or the top-5 accuracy, depending on the query's source."""
        locations = [hit.location for hit in self.result.hits]
        return self.query.evaluate(locations, self.query_set.source)


def run_queries(query_sets: Iterable[QuerySet], repositories: Path) -> Iterator[Outcome]:
    """Index each project, and search it for each of its queries."""
    model = astvec.load().saved
    for query_set in query_sets:
        corpus = index_entries(query_set.read_entries(repositories), model)
        for query in query_set.queries:
            description = analyze_description(query.text)
            result = search_by_text(model.encoder, description, corpus, _HIT_COUNT)
            yield Outcome(query_set, query, result)


def build_summary_table(outcomes: list[Outcome]) -> Iterator[Row]:
    """Yield each source's metric and rate of refusals, with and without an answer."""
    yield ["Queries", "Count", "Result", "Told that there is no answer"]
    groups: dict[tuple[Source, bool], list[Outcome]] = {}
    for outcome in outcomes:
        groups.setdefault((outcome.query_set.source, bool(outcome.query.targets)), []).append(
            outcome
        )
    for (source, is_answerable), group in groups.items():
        metric = np.mean([outcome.metric for outcome in group])
        yield [
            source if is_answerable else f"{source} without an answer",
            len(group),
            f"{source.metric_name} {metric:.3f}" if is_answerable else "",
            f"{np.mean([outcome.result.has_no_match for outcome in group]):.0%}",
        ]


def build_calibration_table(outcomes: list[Outcome]) -> Iterator[Row]:
    """Yield how often the hits in each range of probabilities are labelled as answers."""
    probabilities, is_answer = np.array(
        [
            (hit.probability, any(target.matches(hit.location) for target in query.targets))
            for _, query, result in outcomes
            for hit in result.hits
        ],
        float,
    ).T
    yield ["Probability", "Hits", "Mean probability", "Answers"]
    for low, high in pairwise(PROBABILITY_BINS):
        if (in_bin := (probabilities >= low) & (probabilities < high)).any():
            means = (f"{values[in_bin].mean():.0%}" for values in (probabilities, is_answer))
            yield [f"{low:.0%} to {high:.0%}", in_bin.sum(), *means]


def build_semble_table(outcomes: list[Outcome], checkout: Path) -> Iterator[Row]:
    """Yield the NDCG@10 of both tools for each project, and its mean over all queries."""
    stored = json.loads((checkout / SEMBLE_RESULTS).read_text("utf-8"))["repos"]
    projects = read_semble_projects(checkout)
    semble_scores = {projects[item["repo"]].repository: item["ndcg10"] for item in stored}
    repositories = np.array([outcome.query_set.repository for outcome in outcomes])
    scores = np.array(
        [(item.metric, semble_scores[item.query_set.repository]) for item in outcomes]
    )
    yield ["NDCG@10", "astvec", "semble"]
    for repository in np.unique(repositories):
        yield [repository, *(f"{mean:.3f}" for mean in scores[repositories == repository].mean(0))]
    yield [f"All {len(scores)} queries", *(f"{mean:.3f}" for mean in scores.mean(0))]


def main(arguments: Arguments = None) -> None:
    """Run the benchmark."""
    parser = create_parser(__doc__)
    parser.add_argument("repositories", type=Path)
    parser.add_argument("semble", type=Path)
    options = parser.parse_args(arguments)
    outcomes = list(run_queries(read_query_sets("test", options.semble), options.repositories))
    by_source = {
        source: [outcome for outcome in outcomes if outcome.query_set.source == source]
        for source in Source
    }
    print_table(build_semble_table(by_source[Source.SEMBLE], options.semble))
    print_table(build_summary_table(outcomes))
    print_table(build_calibration_table(by_source[Source.QUESTIONS]))


if __name__ == "__main__":
    main()
