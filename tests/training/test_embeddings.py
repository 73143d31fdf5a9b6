"""The vocabulary and the initial embeddings of a trained model."""

import numpy as np

import astvec
from astvec.network.vocabulary import hash_label_features
from tests.support.files import write_jsonl
from tests.support.toy_data import make_toy_rows
from tests.support.training import read_manifest


def test_vocabulary_comes_only_from_training_rows(cli, tmp_path):
    rows = [
        row | {"split": ["train", "train", "val", "TEST"][index % 4]}
        for index, row in enumerate(make_toy_rows(8))
    ]
    for row in rows:
        row["code"] += f"only{row['split'].lower()}()"
    data = write_jsonl(tmp_path / "data.jsonl", rows)
    cli("train", "classifier", data, "-o", "model", "--epochs", 1)
    vocabulary = astvec.load("model").saved.encoder.vocabulary
    hashes, offsets = hash_label_features(["onlytrain", "onlyval", "onlytest"])
    assert np.isin(hashes[offsets[:-1]], vocabulary.feature_hashes).tolist() == [True, False, False]


def test_word2vec_changes_weights_deterministically(cli, toy_directory):
    runs = {"word2vec": ["--word2vec"], "repeated": ["--word2vec"], "default": []}
    for output_directory, options in runs.items():
        cli("train", "classifier", toy_directory, "-o", output_directory, "--epochs", 1, *options)
    weights = {name: read_manifest(name)["weights"] for name in runs}
    assert weights["word2vec"] == weights["repeated"] != weights["default"]
