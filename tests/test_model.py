"""Tests of `astvec.load` and the public `Model` class."""

import subprocess
import sys

import numpy as np
import pandas
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import astvec
from astvec.inference.similarity import compute_pair_scores
from astvec.model import BUNDLED_MODEL_DIRECTORY
from tests.support.samples import SAMPLES, disguise_sample, prefixes
from tests.support.toy_data import make_toy_program, make_toy_rows

SOURCES = list(SAMPLES.values())
LANGUAGES = list(SAMPLES)
GCD = {
    "python": "def gcd(a, b):\n    while b:\n        a, b = b, a % b\n    return a",
    "java": "int gcd(int x, int y) { return y == 0 ? x : gcd(y, x % y); }",
    "go": "func Gcd(m, n int) int { for n != 0 { m, n = n, m%n }; return m }",
}


def test_bundled_model_is_at_most_25_mb():
    assert sum(path.stat().st_size for path in BUNDLED_MODEL_DIRECTORY.iterdir()) <= 25e6


def test_encode_preserves_order_across_languages():
    model = astvec.load()
    vectors = model.encode(SOURCES, LANGUAGES)
    assert (vectors.dtype, vectors.shape) == (np.float32, (len(SOURCES), model.width))
    reversed_vectors = model.encode(SOURCES[::-1], LANGUAGES[::-1])
    np.testing.assert_allclose(reversed_vectors[::-1], vectors, atol=1e-5)


def test_encode_accepts_empty_list():
    model = astvec.load()
    assert model.encode([], "c").shape == (0, model.width)


@pytest.mark.parametrize(
    ("sources", "language", "message"),
    [
        (["x = 1", "# nothing"], "python", "source 1: no code in it"),
        (["x = 1", None], "python", "source 1 is NoneType"),
        ("x = 1", "python", "expected a list"),
        (pandas.DataFrame({"code": ["x = 1"]}), "python", "column"),
        (["x"], "cobol", "unknown language"),
        (["x"], ["c", "c"], "2 languages for 1"),
        (["x"], None, "say which"),
    ],
)
def test_encode_rejects_invalid_arguments(sources, language, message):
    with pytest.raises(astvec.AstvecError, match=message):
        astvec.load().encode(sources, language)


@settings(max_examples=5)
@given(prefixes, st.randoms(use_true_random=True))
def test_tree_vector_and_score_ignore_layout_comments_and_local_names(prefix, rng):
    model = astvec.load()
    tree_dim = model.saved.encoder.architecture.tree_dim
    disguised = [disguise_sample(language, prefix, rng) for language in LANGUAGES]
    np.testing.assert_allclose(
        model.encode(disguised, LANGUAGES)[:, :tree_dim],
        model.encode(SOURCES, LANGUAGES)[:, :tree_dim],
        atol=1e-6,
    )
    scores = model.compare(disguised, SOURCES, LANGUAGES)
    np.testing.assert_allclose(scores.diagonal(), 1, atol=1e-3)


def test_compare_ranks_same_algorithm_first_across_languages():
    candidates = [GCD["java"], GCD["go"], *SOURCES]
    languages = ["java", "go", *LANGUAGES]
    (scores,) = astvec.load().compare([GCD["python"]], candidates, "python", languages)
    assert scores[:2].min() > scores[2:].max() + 0.2


def test_score_is_symmetric_and_independent_of_batch():
    model = astvec.load()
    sources = [*GCD.values(), *SOURCES]
    languages = [*GCD, *LANGUAGES]
    scores = model.compare(sources, language=languages)
    assert 0 <= scores.min() < scores.max() <= 1
    np.testing.assert_allclose(scores, scores.T, atol=1e-5)
    for column in (1, 11):
        pair_score = model.compare(sources[:1], [sources[column]], "python", languages[column])
        assert pair_score[0, 0] == pytest.approx(scores[0, column], abs=1e-5)

    encoded = model._encode_sources(sources, languages, with_sparse_features=True)
    rows, columns = np.indices(scores.shape).reshape(2, -1)
    pair_scores = compute_pair_scores(model.saved.fitted, encoded.representations, rows, columns)
    np.testing.assert_allclose(pair_scores, scores.ravel(), atol=1e-5)


def test_compare_does_not_split_language_list_between_sides():
    with pytest.raises(astvec.AstvecError, match="2 languages for 1"):
        astvec.load().compare([GCD["python"]], [GCD["java"]], ["python", "java"])


def test_compare_uses_cosine_without_similarity_head(classifier):
    model = astvec.load(classifier)
    sources = [make_toy_program("adding", seed) for seed in range(3)]
    vectors = model.encode(sources)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    np.testing.assert_allclose(model.compare(sources), vectors @ vectors.T, atol=1e-5)


@pytest.mark.parametrize("language", LANGUAGES)
@settings(max_examples=25)
@given(data=st.data())
def test_arbitrary_text_gives_finite_score_or_no_code_error(language, data):
    code = SAMPLES[language]
    offsets = st.integers(0, len(code))
    start, stop = sorted(data.draw(st.tuples(offsets, offsets)))
    invalid_unicode = st.binary().map(lambda raw: raw.decode(errors="surrogateescape"))
    noise = data.draw(st.text() | invalid_unicode)
    for text in (noise, code[:start] + noise + code[stop:], code[start:stop]):
        try:
            assert np.isfinite(astvec.load().compare([text], language=language)).all()
        except astvec.AstvecError as error:
            assert str(error) == "source 0: no code in it"


def test_torch_module_matches_encode_and_trains_in_custom_loop():
    model = astvec.load()
    sources = [row["code"] for row in make_toy_rows(12)]
    module = model.to_torch()
    forest = model.parse(sources, "python")
    vectors = torch.nn.functional.normalize(module(forest)).detach()
    np.testing.assert_allclose(vectors, model.encode(sources, "python"), atol=1e-4)

    optimizer = torch.optim.Adam(module.parameters())
    losses = []
    for _ in range(3):
        optimizer.zero_grad()
        loss = module(forest.select(np.arange(8))).var(0).sum()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    assert losses[-1] < losses[0]


def test_inference_needs_no_pytorch_and_no_main_guard(tmp_path):
    script = tmp_path / "script.py"
    script.write_text("""
import sys
sys.modules["torch"] = None
import astvec
from astvec.cli.main import main
print(astvec.load(jobs=2).encode(["x = 1 # " + "." * 3000] * 600, "python").shape)
sys.exit(main(["train", "classifier", "data", "-o", "model"]))
""")
    process = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert (process.returncode, process.stdout) == (2, "(600, 256)\n")
    assert "pip install 'astvec[train]'" in process.stderr


def test_load_downloads_hub_name_unless_owner_is_directory(cli, classifier, tmp_path, monkeypatch):
    def mock_download(repository, revision, allow_patterns):
        if repository != "team/sorter":
            raise FileNotFoundError("404 Client Error\nsecond line")
        model_files = [path for path in classifier.iterdir() if path.name != "README.md"]
        assert all(any(map(path.match, allow_patterns)) for path in model_files)
        return str(classifier)

    monkeypatch.setattr("huggingface_hub.snapshot_download", mock_download)
    assert astvec.load("team/sorter").classes == astvec.load(classifier).classes
    assert cli("classify", ".", "--model", "team/missing").failed_with("failed: 404 Client Error")
    (tmp_path / "team").mkdir()
    assert cli("classify", ".", "--model", "team/sorter").failed_with("no such directory")


def test_revision_selects_snapshot_of_hub_repository(classifier, monkeypatch):
    def mock_download(repository, revision, allow_patterns):
        return str({None: BUNDLED_MODEL_DIRECTORY, "v1": classifier}[revision])

    monkeypatch.setattr("huggingface_hub.snapshot_download", mock_download)
    assert astvec.load("team/sorter", revision="v1").digest == astvec.load(classifier).digest
    assert astvec.load("team/sorter").digest == astvec.load().digest
    for folder in (None, classifier):
        with pytest.raises(astvec.AstvecError, match="revision='v1' needs a repository"):
            astvec.load(folder, revision="v1")


@given(st.lists(st.sampled_from([*GCD, "", "# comment", None, np.nan, "cobol"]), max_size=8))
def test_errors_nan_replaces_only_bad_rows(keys):
    model = astvec.load()
    sources = [GCD.get(key, key) for key in keys]
    languages = [key if key in (*GCD, "cobol") else "python" for key in keys]
    vectors = model.encode(sources, languages, errors="nan")
    assert (vectors.dtype, vectors.shape) == (np.float32, (len(keys), model.width))
    for key, vector in zip(keys, vectors, strict=True):
        expected = model.encode([GCD[key]], key)[0] if key in GCD else np.nan
        np.testing.assert_allclose(vector, expected, atol=1e-5)


def test_errors_nan_still_rejects_invalid_arguments():
    with pytest.raises(astvec.AstvecError, match="unknown language"):
        astvec.load().encode(["x = 1"], "cobol", errors="nan")
    with pytest.raises(astvec.AstvecError, match="errors: unknown value 'skip'"):
        astvec.load().encode(["x = 1"], "python", errors="skip")


def test_save_preserves_digest_and_vectors(classifier, tmp_path):
    for model in (astvec.load(), astvec.load(classifier)):
        model.save(tmp_path)
        loaded = astvec.load(tmp_path)
        assert loaded.digest == model.digest
        assert np.array_equal(loaded.encode(SOURCES, LANGUAGES), model.encode(SOURCES, LANGUAGES))
    assert astvec.load().digest != astvec.load(classifier).digest


def test_torch_module_becomes_similarity_model(tmp_path):
    model, sources = astvec.load(), [GCD["python"], SAMPLES["python"]]
    module = model.to_torch()
    module.weights["embedding"].data *= 0.5
    astvec.Model.from_torch(module, "python", threshold=0.7).save(tmp_path)
    loaded = astvec.load(tmp_path)
    expected = torch.nn.functional.normalize(module(model.parse(sources, "python"))).detach()
    np.testing.assert_allclose(loaded.encode(sources), expected, atol=1e-4)
    assert (loaded.threshold, loaded.classes) == (0.7, [])


def test_torch_module_with_linear_head_becomes_classifier(tmp_path):
    model, sources = astvec.load(), [GCD["python"], SAMPLES["python"]]
    module, head = model.to_torch(), torch.nn.Linear(model.width, 3)
    astvec.Model.from_torch(module, "python", head=head, classes=["a", "b", "c"]).save(tmp_path)
    expected = head(module(model.parse(sources, "python"))).softmax(1).detach()
    np.testing.assert_allclose(astvec.load(tmp_path).probabilities(sources), expected, atol=1e-4)
    with pytest.raises(astvec.AstvecError, match=r"head should be Linear\(\d+, 2\)"):
        astvec.Model.from_torch(module, head=head, classes=["a", "b"])
    with pytest.raises(astvec.AstvecError, match="to_torch"):
        astvec.Model.from_torch(head)
