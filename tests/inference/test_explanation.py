"""`Model.explain`."""

import numpy as np
import pytest

import astvec
from astvec.inference import explanation as explanation_module
from tests.support.samples import SAMPLES
from tests.support.toy_data import CORES, make_multilabel_examples, make_toy_program, make_toy_rows


def remove_lines(source, first, last):
    lines = source.split("\n")
    return "\n".join(lines[: first - 1] + lines[last:])


@pytest.mark.parametrize(
    "options",
    [None, {"tree_unit": "transformer"}, {"arch": "xastnn"}, {"arch": "gte-ggnn"}],
    ids=str,
)
def test_removing_top_statement_lowers_probability_more_than_others(classifier, options):
    model = astvec.load(classifier)
    if options:
        sources, labels = zip(
            *((row["code"], row["label"]) for row in make_toy_rows()), strict=True
        )
        model = astvec.train(sources, labels, "python", width=32, memory=16, epochs=10, **options)
    top_drops, random_drops = [], []
    for label in CORES:
        source = make_toy_program(label, 99)
        explanation = model.explain(source, label=label)
        variants = [remove_lines(source, *lines) for lines in explanation.lines]
        drops = (
            explanation.probability - model.probabilities(variants)[:, model.classes.index(label)]
        )
        top_drops.append(drops[explanation.contributions.argmax()])
        random_drops.append(drops.mean())
    assert np.mean(top_drops) > 2 * np.mean(random_drops) > 0


def test_contribution_equals_log_odds_change_of_edited_source(classifier):
    model = astvec.load(classifier)
    source = "def work(data):\n    log.debug(data)\n    print(sorted(data, key=len))\n    pass\n"
    explanation = model.explain(source)
    assert explanation.label == "sorting"
    variants = [source, *(remove_lines(source, line, line) for line in (2, 3, 4))]
    probabilities = model.probabilities(variants)[:, model.classes.index("sorting")].astype(float)
    assert explanation.probability == pytest.approx(probabilities[0], abs=1e-5)
    log_odds = np.log(probabilities / (1 - probabilities))
    np.testing.assert_allclose(explanation.contributions[1:], log_odds[0] - log_odds[1:], atol=0.01)


def test_each_label_of_multilabel_classifier_points_at_its_statement():
    model = astvec.train(*make_multilabel_examples(range(80)), "python", epochs=6)
    source = f"def work(data):\n    {CORES['sorting']}\n    {CORES['opening']}\n    return out\n"
    for label, expected_lines in (("sorting", [2]), ("opening", [3, 4])):
        explanation = model.explain(source, label=label)
        assert explanation.lines[explanation.contributions.argmax(), 0] in expected_lines


def test_long_source_is_subdivided_down_to_top_statement(classifier, monkeypatch):
    monkeypatch.setattr(explanation_module, "_MAX_GROUP_COUNT", 8)
    lines = ["pass"] * 70 + [CORES["sorting"]] + ["pass"] * 29
    explanation = astvec.load(classifier).explain("\n".join(lines), label="sorting")
    assert np.flatnonzero(explanation.contributions > 1).tolist() == [70]


@pytest.mark.parametrize("language", SAMPLES)
def test_explanation_covers_statements_of_every_language(classifier, language):
    model = astvec.load(classifier)
    explanation = model.explain(SAMPLES[language], language)
    (statements,) = model.encode_statements([SAMPLES[language]], language)
    assert np.array_equal(explanation.lines, statements.lines)
    assert np.isfinite(explanation.contributions).all() and explanation.contributions.any()


def test_only_statement_contributes_all_evidence(classifier):
    assert astvec.load(classifier).explain(CORES["sorting"]).contributions[0] > 1


def test_explain_rejects_invalid_arguments(classifier):
    with pytest.raises(astvec.AstvecError, match="no classes"):
        astvec.load().explain("x = 1", "python")
    with pytest.raises(astvec.AstvecError, match="no code"):
        astvec.load(classifier).explain("# nothing")
    with pytest.raises(astvec.AstvecError, match="label: unknown value 'missing'"):
        astvec.load(classifier).explain("x = 1", label="missing")
