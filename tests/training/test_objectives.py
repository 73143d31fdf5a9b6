"""The similarity objectives and deep supervision."""

import textwrap
from itertools import combinations

import numpy as np
import pytest
import torch

import astvec
from astvec.datasets.examples import read_examples
from astvec.datasets.inputs import TableOptions
from astvec.datasets.labeled import read_dataset
from astvec.network.config import ARCHITECTURES
from astvec.network.forward import get_preprocessing_config
from astvec.training.objectives import ClassSimilarity, DeeplySupervisedClassification
from tests.support.files import write_jsonl
from tests.support.toy_data import CORES, make_toy_program, make_toy_rows
from tests.support.training import evaluate_model


def test_class_similarity_separates_unseen_programs(cli, toy_directory):
    assert cli("train", "similarity", toy_directory, "-o", "model").status == 0
    assert evaluate_model(cli, toy_directory)["map_at_r"] > 0.95
    model = astvec.load("model")
    scores = model.compare(
        [make_toy_program(label, 99) for label in CORES],
        [make_toy_program(label, 98) for label in CORES],
    )
    assert scores.argmax(axis=1).tolist() == list(range(5))
    assert scores[~np.eye(5, dtype=bool)].max() < model.threshold
    assert model.saved.encoder.architecture.hide_names


@pytest.mark.parametrize("has_unseen_classes", [False, True])
def test_collapse_is_penalized_only_for_unseen_classes(toy_directory, has_unseen_classes):
    architecture = ARCHITECTURES["xastnn"]
    dataset = read_dataset(toy_directory, TableOptions())
    examples = read_examples(dataset, None, get_preprocessing_config(architecture), jobs=1)
    train_set = examples.subset(examples.labels < 3) if has_unseen_classes else examples
    objective = ClassSimilarity(
        train_set, examples.subset(examples.labels >= 3), architecture, "cosine"
    )
    generator = torch.Generator().manual_seed(0)
    labels = torch.arange(4).repeat(4)
    collapsed = torch.randn(4, architecture.tree_dim, generator=generator)[labels]
    spread = collapsed + 0.2 * torch.randn(collapsed.shape, generator=generator)
    penalty = objective.compute_loss(collapsed, labels) - objective.compute_loss(spread, labels)
    assert (penalty > 1) == has_unseen_classes


@pytest.mark.parametrize("pair_head", ["cosine", "distance"])
def test_pair_similarity_classifies_held_out_pairs(cli, tmp_path, pair_head):
    rows = make_toy_rows(8)
    data = write_jsonl(tmp_path / "data.jsonl", rows)
    pair_lines = [
        f"{left['id']},{right['id']},{int(left['label'] == right['label'])}"
        for left, right in combinations(rows, 2)
    ]
    (tmp_path / "pairs.csv").write_text("\n".join(["id1,id2,label", *pair_lines]))
    options = "--pairs", "pairs.csv", "--pair-head", pair_head, "--epochs", 12
    assert cli("train", "similarity", data, "-o", "model", *options).status == 0
    report = evaluate_model(cli, data, options=["--pairs", "pairs.csv"])
    assert min(report["precision"], report["recall"], report["f1"]) > 0.9
    assert report["pairs"] == 156


def test_gte_classifier_learns_from_deeply_nested_code(cli, tmp_path):
    rows = make_toy_rows()
    for row in rows:
        for _ in range(6):
            row["code"] = "class Outer:\n" + textwrap.indent(f"size = 1\n{row['code']}", "    ")
    for row in rows[:5]:  # the syntax error splits these programs into two parse units
        row["code"] = f"def broken(a):\n    x = [f(a,\n    return x\n\n{row['code']}"
    data = write_jsonl(tmp_path / "deep.jsonl", rows)
    cli("train", "classifier", data, "-o", "model", "--arch", "gte-transformer", "--width", 32)
    assert evaluate_model(cli, data)["accuracy"] >= 0.8


def test_gte_classifier_trains_with_text_encoder(cli, toy_directory):
    options = "--arch", "gte-ggnn", "--width", 16, "--words", "--epochs", 4
    assert cli("train", "classifier", toy_directory, "-o", "model", *options).status == 0
    assert evaluate_model(cli, toy_directory)["accuracy"] >= 0.8


def test_deep_supervision_batches_index_roots_and_subtrees(toy_directory):
    preprocessing = get_preprocessing_config(ARCHITECTURES["gte-transformer"])
    examples = read_examples(read_dataset(toy_directory, TableOptions()), None, preprocessing, 1)
    objective = DeeplySupervisedClassification(examples, examples, dim=8)
    batch = next(objective.sample_batches(np.random.default_rng(0), len(examples)))
    nodes = objective.train_forest.statements[batch.programs]
    is_root = batch.targets[:, 1] == 1
    assert sorted(nodes[is_root]) == sorted(examples.forest.statements)
    assert examples.forest.height[nodes[~is_root]].min() == 3


@pytest.mark.parametrize("root_count", [2, 6])
def test_deep_supervision_adds_mean_losses_of_roots_and_subtrees(toy_directory, root_count):
    preprocessing = get_preprocessing_config(ARCHITECTURES["gte-transformer"])
    examples = read_examples(read_dataset(toy_directory, TableOptions()), None, preprocessing, 1)
    objective = DeeplySupervisedClassification(examples, examples, dim=8)
    torch.manual_seed(0)
    objective.head["classes/matrix"].data.normal_()
    vectors = torch.nn.functional.batch_norm(torch.randn(6, 8), None, None, training=True)
    labels, is_root = torch.arange(6) % 5, torch.arange(6) < root_count
    losses = objective.compute_example_losses(vectors, labels)
    expected = losses[is_root].mean() + losses[~is_root].mean().nan_to_num()
    actual = objective.compute_loss(vectors, torch.stack([labels, is_root], 1))
    torch.testing.assert_close(actual, expected, atol=1e-3, rtol=0)
