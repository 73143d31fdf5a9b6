"""Smoke tests of the benchmarks of the network, of training and of retrieval."""

import json
import re
from functools import partial

import numpy as np
import pytest

import astvec
from astvec.cli.main import main
from astvec.index.builder import build_index
from astvec.index.cache import Cache
from astvec.index.embeddings import FragmentEncoder, FragmentFilter
from astvec.network.config import ARCHITECTURES
from astvec.sources.source_file import SourceEntry
from benchmarks import (
    classification,
    few_shot,
    figures,
    gpu,
    network,
    operators,
    papers,
    retrieval,
    similarity,
)
from benchmarks import training as training_benchmark
from benchmarks.support import commands
from benchmarks.support.programs import write_parquet
from recipes.datasets import Program
from recipes.evaluation_sets import EvaluationSet
from recipes.projects import Project
from recipes.rewrite_sets import RewriteSet
from tests.support.billing import EXPORT, NOTICES, TOTAL
from tests.support.files import TESTS
from tests.support.toy_data import CORES, make_toy_program


def make_toy_programs(count_per_class):
    return [
        Program(make_toy_program(label, seed), "python", label, "test", origin=f"{label}/a.py")
        for label in CORES
        for seed in range(count_per_class)
    ]


@pytest.mark.parametrize("architecture", ["xastnn", "astnn", "gte-transformer"])
def test_network_times_all_variants(data_directory, architecture):
    sources = network.sample_sources(data_directory, "codenet_python", 4)
    workload = network.Workload(ARCHITECTURES[architecture], sources)
    variants = [
        workload.prepare_inference(2),
        workload.prepare_reference_inference(2),
        workload.prepare_training(2),
        workload.prepare_reference_training(2),
    ]
    assert min(workload.time_interleaved(*variants, round_count=1)) > 0


@pytest.fixture
def poj_directory(tmp_path):
    """Return a DATA directory whose `poj104` dataset has 20 tiny C++ programs."""
    rows = [
        {"code": f"int f() {{ return {index} + a; }}", "label": str(index % 2), "language": "cpp"}
        for index in range(20)
    ]
    write_parquet(tmp_path / "poj104/programs.parquet", rows)
    return tmp_path


def test_gpu_benchmark_runs_on_cpu(poj_directory, monkeypatch, capsys):
    monkeypatch.setattr(gpu, "REFERENCE_TIMEOUT_SECONDS", 0)
    assert gpu.main([str(poj_directory), "--device", "cpu", "--programs", "20"]) == 0
    output = capsys.readouterr().out
    assert re.search(r"`gte-transformer` (\| [\d.]+ ){3}\| 1 of 4 \|", output)
    assert "neighbor overlap 100.0%" in output


def test_operators_counts_each_architecture(poj_directory, capsys):
    operators.main([str(poj_directory), "--steps", "1"])
    rows = re.findall(r"`(.*)` (?:\| \d{3} ){3}\| 1 \|", capsys.readouterr().out)
    assert rows == list(ARCHITECTURES)


def test_figure_6_includes_batching_of_astnn(poj_directory, monkeypatch):
    sources = network.sample_sources(poj_directory, "poj104", 4)
    monkeypatch.setattr(figures, "sample_sources", lambda *_: sources)
    monkeypatch.setattr(figures, "measure_torch_peak", lambda call: call().nbytes)
    for series in figures.measure_batch_size_scaling(poj_directory).values():
        assert list(series) == ["astvec", "Algorithm 2", "ASTNN's batching"]
        assert list(series["ASTNN's batching"]) == [1, 4]


def test_table_5_measures_more_memory_for_wider_network(poj_directory, monkeypatch):
    sources = network.sample_sources(poj_directory, "poj104", 4) * 16
    monkeypatch.setattr(figures, "sample_sources", lambda *_: sources)
    monkeypatch.setattr(figures, "WIDTHS", [2, 64])
    memory = figures.measure_width_scaling(poj_directory)["peak MB of a batch"]["xastnn"]
    assert memory[64] > memory[2] > 0


def test_figures_measure_peak_memory():
    assert figures.measure_numpy_peak(lambda: np.ones(1000)) >= 8000


def test_training_evaluates_model_and_reuses_result(data_directory, tmp_path, monkeypatch, capsys):
    def run_in_process(*command, measure_memory):
        assert main([str(part) for part in command[len(commands.ASTVEC_COMMAND) :]]) == 0
        return commands.CommandResult(1, 1, 0, capsys.readouterr().out)

    monkeypatch.setattr(commands, "run_command", run_in_process)
    arguments = [str(data_directory), str(tmp_path), "codenet_python", "--", "--epochs", "1"]
    training_benchmark.main(arguments)
    output = capsys.readouterr().out
    assert "accuracy" in json.loads((tmp_path / "codenet_python_epochs_1.json").read_text())

    monkeypatch.delattr(commands, "run_command")
    training_benchmark.main(arguments)
    assert capsys.readouterr().out == output


def test_papers_formats_training_results(tmp_path, monkeypatch, capsys):
    result = {"accuracy": 0.5, "cpu_seconds": 90, "model": str(TESTS / "stored/model-1")}
    monkeypatch.setattr(papers, "train_and_evaluate", lambda *_: result)
    rows = [
        {"code": program.code, "label": program.label, "split": split}
        for program in make_toy_programs(4)
        for split in ("train", "test")
    ]
    write_parquet(tmp_path / "poj104/programs.parquet", rows)
    papers.main([str(tmp_path), str(tmp_path), "table2", "table4", "table5", "gte"])
    output = capsys.readouterr().out
    assert "| `astnn` | 50.00% | 1.5 | 98.1% |" in output
    assert "| SVM on token 1- to 3-grams | 100.00% |" in output


def test_classification_splits_classes_and_fits_baseline():
    dataset = classification.build_dataset(make_toy_programs(60))
    assert {program.label for program in dataset} == set(CORES)
    assert sum(program.split == "train" for program in dataset) == 5 * classification.TRAIN_COUNT
    assert classification.evaluate_tfidf(dataset) > 0.9


def test_few_shot_splits_each_held_out_problem(tmp_path):
    rows = [
        {"code": f"int x = {index};", "language": "cpp", "label": label}
        for label in ("1", "81", "82")
        for index in range(130)
    ]
    write_parquet(tmp_path / "poj104/programs.parquet", rows)
    dataset = few_shot.build_dataset(tmp_path)
    train_labels = [program.label for program in dataset if program.split == "train"]
    assert train_labels == ["81"] * 20 + ["82"] * 20


def test_similarity_evaluates_every_column():
    pool = EvaluationSet(make_toy_programs(3))
    metrics = similarity.evaluate_pool(astvec.load(), pool, lambda sources: np.eye(len(sources)))
    assert set(metrics) == set(similarity.COLUMNS)
    assert all(0 <= value <= 1 for value in metrics.values())


def test_retrieval_scorers_rank_original_first():
    model = astvec.load()
    sources = TOTAL, NOTICES, EXPORT, TOTAL.replace("subtotal", "net")
    entries = [SourceEntry(f"{index}.py", data=code.encode()) for index, code in enumerate(sources)]
    index = build_index(entries, Cache(None), FragmentEncoder(model.saved, FragmentFilter.CODE))
    rewrite_indices, original_indices, candidate_indices = map(np.array, ([3], [0], [0, 1, 2]))
    project = RewriteSet(
        Project("team/billing", "", "python"),
        index,
        ["total of an invoice"],
        rewrite_indices,
        original_indices,
        candidate_indices,
    )
    scorers = {
        "search": partial(retrieval.score_with_search, model),
        "vectors": partial(retrieval.score_with_vectors, model, model.width),
        "TF-IDF": retrieval.score_with_tfidf,
    }
    _, *rows = retrieval.build_recall_table(scorers, [project])
    assert rows == [[name, "1.00", "1.00", "1.00"] for name in scorers]
