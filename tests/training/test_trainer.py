"""Determinism and checkpoints of the training loop."""

from copy import deepcopy

import pytest
import torch

from astvec.training import trainer
from astvec.training.optimizer import create_optimizers
from tests.support.networks import build_network
from tests.support.training import read_manifest


def test_weights_depend_on_seed_and_not_on_job_count(cli, toy_directory):
    runs = {"serial": ["--jobs", 1], "parallel": ["--jobs", 2], "reseeded": ["--seed", 1]}
    for output_directory, options in runs.items():
        cli("train", "classifier", toy_directory, "-o", output_directory, "--epochs", 2, *options)
    weights = {name: read_manifest(name)["weights"] for name in runs}
    assert weights["serial"] == weights["parallel"] != weights["reseeded"]


@pytest.mark.parametrize("architecture", ["xastnn", "gte-ggnn"])
def test_resumed_run_matches_uninterrupted_run(cli, toy_directory, monkeypatch, architecture):
    command = ["train", "classifier", toy_directory, "--arch", architecture, "--epochs", 4, "-o"]
    cli(*command, "uninterrupted")
    save_checkpoint = trainer._save_checkpoint

    def interrupt_after_epoch_2(checkpoint, model, optimizers, curve, best_state):
        save_checkpoint(checkpoint, model, optimizers, curve, best_state)
        if len(curve) == 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(trainer, "_MAX_CHECKPOINT_TIME_FRACTION", 1)
        patch.setattr(trainer, "_save_checkpoint", interrupt_after_epoch_2)
        assert cli(*command, "interrupted").status == 130
    result = cli("classify", toy_directory, "--model", "interrupted")
    assert result.failed_with("run the same command to resume")
    assert "resuming after epoch 2" in cli(*command, "interrupted").err
    assert read_manifest("interrupted") == read_manifest("uninterrupted")


@pytest.mark.parametrize("value", [torch.inf, torch.nan])
@pytest.mark.parametrize("weight_name", ["embedding", "unit/gates"])
def test_step_with_non_finite_gradient_changes_nothing(value, weight_name):
    module, forest = build_network("xastnn", ["x = f(a + 1, g(b))"])
    optimizers = create_optimizers(module, learning_rate=0.1, weight_decay=0.1)

    def copy_state():
        states = [optimizer.state_dict()["state"] for optimizer in optimizers]
        return deepcopy([module.state_dict(), *states])

    module(forest).sum().backward()
    assert not trainer.step_optimizers(module, optimizers, 0.1, map)
    expected = copy_state()
    module(forest).sum().backward()
    module.weights[weight_name].grad[0, 0] = value
    assert trainer.step_optimizers(module, optimizers, 0.1, map)
    torch.testing.assert_close(copy_state(), expected, atol=0, rtol=0)
