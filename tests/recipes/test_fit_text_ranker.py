"""Tests of the labelled text queries, and of the recipes that fit the rankers of `search`."""

import math

import numpy as np
import pytest

pytest.importorskip("sklearn")
pytest.importorskip("torch")

from astvec.index.tables import Location
from astvec.retrieval.text_confidence import predict_answer
from astvec.retrieval.text_ranker import compute_shares, load_text_ranker, stack_features
from benchmarks import text_search
from recipes import fit_code_ranking, fit_text_ranker
from recipes.search_queries import (
    LabeledQuery,
    Source,
    Target,
    read_description_sets,
    read_question_sets,
)


@pytest.fixture
def query_sets(repositories_directory):
    """Return the generated project once per source, with unanswerable questions."""
    (project,) = read_description_sets("fitting")
    answerable = project.queries[:4]
    unanswerable = [LabeledQuery(text, []) for text in ("rotate a quaternion", "resize an image")]
    return [
        project._replace(source=Source.SEMBLE, queries=answerable),
        project._replace(source=Source.QUESTIONS, queries=answerable + unanswerable),
        project._replace(queries=answerable),
    ]


def test_ndcg_counts_the_first_hit_of_each_target():
    hits = [Location(path, "f", "python", 10, 20, None) for path in ("x.py", "a/b.py", "a/b.py")]
    query = LabeledQuery("", [Target("b.py"), Target("x.py", "", 30, 40)])
    gain = 1 / math.log2(3)
    assert query.evaluate(hits, Source.SEMBLE) == pytest.approx(gain / (1 + gain))


def test_fitting_and_test_questions_share_no_project():
    fitting, test = (
        {query_set.repository for query_set in read_question_sets(split)}
        for split in ("fitting", "test")
    )
    assert fitting and test and fitting.isdisjoint(test)


def test_fitted_text_ranker_finds_answers_and_refuses_others(
    query_sets, repositories_directory, bundled_model, monkeypatch
):
    monkeypatch.setattr(fit_text_ranker, "_STEP_COUNT", 20)
    examples = fit_text_ranker.read_examples(query_sets, repositories_directory, bundled_model)
    examples = [item._replace(repository=str(k % 4)) for k, item in enumerate(examples)]
    ranker = fit_text_ranker.fit_ranker(examples, bundled_model)
    assert [item.shape for item in ranker] == [item.shape for item in load_text_ranker()]
    for example in examples:
        distributions = ranker.compute_distributions(stack_features(example.candidates))
        best = compute_shares(ranker, example.candidates, distributions).argmax()
        is_answered = predict_answer(ranker, example.candidates, distributions) > 0.5
        assert is_answered == example.is_target[:, best].any() == bool(example.query.targets)


def test_benchmark_reports_ranking_and_refusals(query_sets, repositories_directory):
    outcomes = list(text_search.run_queries(query_sets[1:2], repositories_directory))
    assert list(text_search.build_summary_table(outcomes))[1:] == [
        ["questions", 4, "top 5 1.000", "0%"],
        ["questions without an answer", 2, "", "100%"],
    ]
    _, *rows = text_search.build_calibration_table(outcomes)
    assert sum(row[1] for row in rows) == 10 * len(outcomes)


def test_code_penalties_recover_the_weights_that_chose_the_originals():
    generator = np.random.default_rng(0)
    features = generator.normal(size=(2000, 20, 3)).astype(np.float32)
    logits = features @ [4, -2, 0] + generator.gumbel(size=features.shape[:2])
    features = np.take_along_axis(features, np.argsort(-logits)[:, :, None], axis=1)
    assert fit_code_ranking.fit_penalties(features) == pytest.approx([-0.5, 0], abs=0.05)
