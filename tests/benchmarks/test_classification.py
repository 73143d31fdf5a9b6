"""The SetFit baseline and the check of explanations in `benchmarks.classification`."""

import astvec
from benchmarks.classification import measure_explanations
from benchmarks.support.setfit import sample_pairs
from recipes.datasets import Program
from tests.support.toy_data import CORES, make_toy_program


def test_top_statements_matter_more_than_random_ones(classifier):
    dataset = [Program(make_toy_program(label, 99), "python", label, "test") for label in CORES]
    top_drop, random_drop = measure_explanations(astvec.load(classifier), dataset)
    assert top_drop > random_drop + 0.2


def test_setfit_pairs_are_balanced_and_labeled_by_class():
    pairs = sample_pairs(["a1", "a2", "b1", "b2"], ["a", "a", "b", "b"], iteration_count=3)
    assert sorted(target for *_, target in pairs) == [0] * 12 + [1] * 12
    assert all(target == (left[0] == right[0]) for left, right, target in pairs)
