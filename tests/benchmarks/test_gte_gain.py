"""Tests of the plain GGNN and the flat Transformer, and of the benchmark that trains them."""

import json

import numpy as np
import pytest
import torch

from astvec.features.programs import extract_programs
from astvec.network.config import ARCHITECTURES
from astvec.network.forward import get_preprocessing_config
from astvec.syntax.batch import Source
from astvec.training.embeddings import build_vocabulary
from benchmarks import gte_gain
from benchmarks.support.plain_networks import FlatTransformer, PlainGgnn, expand_trees, list_tokens
from tests.support.toy_data import CORES, make_toy_program


def build_forest(*texts):
    preprocessing = get_preprocessing_config(ARCHITECTURES["gte-ggnn"])
    return extract_programs([Source(text, "python") for text in texts], preprocessing).forest


def test_list_tokens_keeps_source_order_of_shared_subtrees():
    forest = build_forest("y = f(a + 1) * (a + 1)", "z = a + 1")
    tokens = [" ".join(forest.labels[label] for label in row) for row in list_tokens(forest)]
    assert tokens == ["y = f a + 1 * a + 1", "z = a + 1"]


def test_expand_trees_lists_each_occurrence_under_its_parent():
    forest = build_forest("y = f(a + 1) * (a + 1)", "z = a + 1")
    nodes, parents, programs = expand_trees(forest)
    is_a = forest.label[nodes] == forest.labels.index("a")
    assert np.bincount(programs[is_a]).tolist() == [2, 1]
    for position, node in enumerate(nodes):
        expected = forest.children[forest.child_offsets[node] : forest.child_offsets[node + 1]]
        assert nodes[len(forest) :][parents == position].tolist() == expected.tolist()


@pytest.mark.parametrize("network_class", [PlainGgnn, FlatTransformer])
def test_vector_does_not_depend_on_batch(network_class):
    forest = build_forest(*(make_toy_program(label, seed) for label in CORES for seed in range(4)))
    network = network_class(build_vocabulary(forest), 8, 0.0)
    singles = [network(forest.select(np.array([index]))) for index in range(len(forest))]
    torch.testing.assert_close(network(forest), torch.cat(singles), atol=1e-4, rtol=0)


@pytest.mark.parametrize("name", ["ggnn", "transformer", "gte-ggnn"])
def test_network_learns_toy_classes(name, data_directory, tmp_path):
    options = ["codenet_python", "--networks", name, "--epochs", "5"]
    gte_gain.main([str(data_directory), str(tmp_path), *options])
    result = json.loads((tmp_path / f"codenet_python_plain_{name}_epochs_5.json").read_text())
    assert result["valid"] >= 0.6  # chance is 0.2
