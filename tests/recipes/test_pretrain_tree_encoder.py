from dataclasses import replace

import pytest

from astvec.network.serialization import load_model

pytest.importorskip("torch")

from recipes import pretrain_tree_encoder, pretraining_data


def test_pretraining_saves_a_whitened_encoder(
    run_recipe, data_directory, corpus_directory, tmp_path, monkeypatch
):
    schedule = replace(pretrain_tree_encoder.SCHEDULE, epochs=1, steps=2, batch_size=16)
    architecture = replace(pretrain_tree_encoder.ARCHITECTURE, width=8, memory=8)
    monkeypatch.setattr(pretrain_tree_encoder, "SCHEDULE", schedule)
    monkeypatch.setattr(pretrain_tree_encoder, "ARCHITECTURE", architecture)
    monkeypatch.setattr(pretrain_tree_encoder, "WHITENED_DIM", 4)
    monkeypatch.setattr(pretraining_data, "_STOP_WORD_RATIO", 2)
    directories = data_directory, corpus_directory, tmp_path / "work"
    model = load_model(run_recipe(pretrain_tree_encoder, *directories))
    assert model.encoder.architecture.vector_dim == 4
    assert model.training["settings"]["steps"] == 2
