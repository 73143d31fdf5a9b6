from dataclasses import asdict
from functools import partial

import numpy as np
import pytest

from astvec.network.serialization import load_model
from tests.support.files import TESTS, write_files

pytest.importorskip("torch")
pytest.importorskip("sklearn")

from recipes import paraphrasing, text_encoder_examples, train_text_encoder
from recipes.train_text_encoder import TextEncoderConfig


def test_default_config_is_that_of_the_bundled_model(bundled_model):
    assert asdict(TextEncoderConfig()) == bundled_model.training["subwords"]


def test_training_saves_a_text_encoder_and_resumes(
    run_recipe,
    corpus_directory,
    repositories_directory,
    work_directory,
    tmp_path,
    monkeypatch,
    capsys,
):
    tokenizers = pytest.importorskip("tokenizers")
    from recipes.distillation import WordTeacher

    # Random vectors replace both teachers. With its vectors in the cache, one is not loaded.
    rng = np.random.default_rng(0)
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel({"?": 0, "price": 1}, "?"))
    word_teacher = WordTeacher(tokenizer, rng.standard_normal((2, 4), np.float32))
    monkeypatch.setattr(train_text_encoder, "load_word_teacher", lambda: word_teacher)
    (work_directory / "teacher").mkdir()
    np.save(work_directory / "teacher/0.npy", rng.normal(size=(16, 12)))
    paraphrases = {"queries.txt": "scalePrice: raise the cost\n", "synonyms.txt": "price, cost\n"}
    monkeypatch.setattr(paraphrasing, "PARAPHRASES_DIRECTORY", write_files(tmp_path, paraphrases))
    # The tiny base model gives all functions of one name nearly the same vector.
    monkeypatch.setattr(text_encoder_examples, "_MAX_NEGATIVE_COSINE", 2)
    create_config = partial(TextEncoderConfig, distilled_summary_count=16, steps_per_round=1)
    monkeypatch.setattr(train_text_encoder, "TextEncoderConfig", create_config)
    monkeypatch.setattr("torch.set_flush_denormal", lambda _: True)  # would affect later tests
    arguments = TESTS / "stored/model-2", corpus_directory, repositories_directory, work_directory

    encoder = load_model(run_recipe(train_text_encoder, *arguments)).encoder
    assert encoder.architecture.tokenizer == "subwords"
    assert "round 1: loss" in capsys.readouterr().out

    resumed_weights = load_model(run_recipe(train_text_encoder, *arguments)).encoder.weights
    assert np.array_equal(resumed_weights["words/embedding"], encoder.weights["words/embedding"])
    assert "round" not in capsys.readouterr().out
