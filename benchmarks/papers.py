"""Reproduce the accuracy tables of the xASTNN and GTE papers. Results in WORK are reused.

python -m benchmarks.papers DATA WORK table2 table3 table4 table5 gte
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import astvec
from astvec.network.config import ARCHITECTURES
from benchmarks.figures import WIDTHS
from benchmarks.support.bigclonebench import evaluate_by_clone_type, evaluate_reweighted
from benchmarks.support.cli import Arguments, Row, create_parser, print_table
from benchmarks.training import TrainingResult, train_and_evaluate
from recipes.datasets import read_table
from recipes.evaluation_sets import TOKEN_PATTERN

SHORT_SCHEDULE = "--epochs 2"  # for the ablations and the widths


@dataclass(frozen=True)
class Experiments:
    """Runs experiments on the datasets in one directory, and caches their results in another."""

    data_directory: Path
    work_directory: Path

    def train(self, task: str, options: str = "") -> TrainingResult:
        """Return the result of `astvec train` with the space-separated `options`.

        The architecture is `xastnn` unless they name another.
        """
        options = options if "--arch" in options else f"{options} --arch xastnn"
        return train_and_evaluate(task, options.split(), self.data_directory, self.work_directory)

    def train_ngram_svm(self) -> TrainingResult:
        """Return the POJ-104 accuracy of a linear SVM on the TF-IDF of token 1- to 3-grams."""
        result_path = self.work_directory / "svm.json"
        if not result_path.exists():
            rows = read_table(self.data_directory / "poj104/programs.parquet")

            def get_examples(split: str) -> tuple[list[str], list[str]]:
                split_rows = [row for row in rows if row["split"] == split]
                return [row["code"] for row in split_rows], [row["label"] for row in split_rows]

            vectorizer = TfidfVectorizer(
                token_pattern=TOKEN_PATTERN.pattern, ngram_range=(1, 3), min_df=3, sublinear_tf=True
            )
            svm = make_pipeline(vectorizer, LinearSVC(random_state=0)).fit(*get_examples("train"))
            result_path.write_text(json.dumps({"accuracy": svm.score(*get_examples("test"))}))
        return json.loads(result_path.read_text())


def format_accuracy(result: TrainingResult) -> str:
    """Return the test accuracy as a percentage."""
    return f"{result['accuracy']:.2%}"


def format_cpu_minutes(result: TrainingResult) -> str:
    """Return the CPU time of the training in minutes."""
    return f"{result['cpu_seconds'] / 60:.1f}"


def build_classification_table(experiments: Experiments) -> Iterator[Row]:
    """Yield the POJ-104 accuracy of each architecture (xASTNN, Table 2)."""
    yield ["POJ-104", "Accuracy", "Core-minutes", "xASTNN paper"]
    results = [experiments.train("poj104", options) for options in ("", "--seed 1", "--seed 2")]
    accuracies = sorted(result["accuracy"] for result in results)
    summary = f"{sum(accuracies) / 3:.2%} ({accuracies[0]:.2%} to {accuracies[-1]:.2%})"
    title = "`xastnn`, mean and range of three seeds"
    yield [title, summary, format_cpu_minutes(results[1]), "98.5%"]

    published = {
        "astnn": "98.1%",
        "gte-ggnn": "96.1% (plain GGNN)",
        "gte-treelstm": "86.0% (plain TreeLSTM)",
    }
    for name in ARCHITECTURES:
        if name == "xastnn":
            continue
        result = experiments.train("poj104", f"--arch {name}")
        title = f"`{name}`"
        yield [title, format_accuracy(result), format_cpu_minutes(result), published.get(name, "")]
    yield [
        "SVM on token 1- to 3-grams",
        format_accuracy(experiments.train_ngram_svm()),
        "",
        "84.7%",
    ]


def build_clone_detection_table(experiments: Experiments) -> Iterator[Row]:
    """Yield the metrics on OJClone and BigCloneBench (xASTNN, Table 3)."""
    yield ["Pairs", "Model", "Names", "Precision", "Recall", "F1"]
    models = {"`xastnn`": "", "`astnn`, distance head": "--arch astnn --pair-head distance"}
    name_options = {"kept": "--no-hide-names", "hidden": ""}
    for title, task, evaluate in (
        ("OJClone", "ojclone", None),
        ("OJClone, test problems unseen", "ojclone-unseen", None),
        ("`bcb_astnn`, weighted by type", "bcb_astnn", evaluate_by_clone_type),
        ("`bcb`, validation threshold", "bcb", None),
        ("`bcb`, validation reweighted", "bcb", evaluate_reweighted),
    ):
        for name, names in product(models, name_options):
            result = experiments.train(task, f"{models[name]} {name_options[names]}")
            if evaluate:
                result = evaluate(experiments.data_directory / task, astvec.load(result["model"]))
            metrics = [f"{result[key]:.3f}" for key in ("precision", "recall", "f1")]
            yield [title, name, names, *metrics]


def build_ablation_table(experiments: Experiments) -> Iterator[Row]:
    """Yield the POJ-104 accuracy with one component replaced (xASTNN, Table 4)."""
    yield ["POJ-104", "Option", "Accuracy", "Paper"]
    for title, options, published in (
        ("xASTNN", "", "98.5%"),
        ("Program subtrees", "--subtrees program", "95.2%"),
        ("Token subtrees", "--subtrees token", "97.1%"),
        ("No GRvU", "--tree-unit none", "82.7%"),
        ("A plain recursive unit", "--tree-unit plain", "98.1%"),
        ("No GRU", "--readout max", "97.6%"),
        ("A plain RNN", "--readout rnn", "98.1%"),
        ("GTE's Transformer unit", "--tree-unit transformer", ""),
    ):
        result = experiments.train("poj104", f"{SHORT_SCHEDULE} {options}")
        yield [title, f"`{options}`" if options else "", format_accuracy(result), published]


def build_dimension_table(experiments: Experiments) -> Iterator[Row]:
    """Yield the POJ-104 accuracy, time and size per hidden dimension (xASTNN, Table 5)."""
    published = dict(
        zip(WIDTHS, (6.5, 22.9, 70.4, 90.4, 95.8, 97.6, 98.4, 98.4, 98.5, 98.5), strict=True)
    )
    results = []
    for dim in published:
        options = "" if dim == 128 else f"--width {dim} --memory {dim}"  # 128 is the default
        results.append(experiments.train("poj104", f"{SHORT_SCHEDULE} {options}"))
    weight_files = [next(Path(result["model"]).glob("*.safetensors")) for result in results]
    yield ["Width", *published]
    yield ["Accuracy", *(f"{result['accuracy']:.1%}" for result in results)]
    yield ["Paper", *(f"{accuracy}%" for accuracy in published.values())]
    yield ["Core-minutes", *map(format_cpu_minutes, results)]
    yield ["Weights, MB", *(f"{path.stat().st_size / 1e6:.1f}" for path in weight_files)]


def build_gte_table(experiments: Experiments) -> Iterator[Row]:
    """Yield the accuracy of each architecture on the tasks of the GTE paper."""
    yield ["", "`codenet_python`", "Core-minutes", "`codenet_cpp`", "`atcoder`, Java"]
    models = {name: f"--arch {name}" for name in ARCHITECTURES}
    models["xastnn --tree-unit transformer"] = "--tree-unit transformer"
    for name, options in models.items():
        result = experiments.train("codenet_python", options)
        other_accuracies = ["", ""]
        if name in ("xastnn", "gte-transformer"):
            other_accuracies = [
                format_accuracy(experiments.train(task, f"--epochs 10 {options}"))
                for task in ("codenet_cpp", "atcoder_java")
            ]
        yield [f"`{name}`", format_accuracy(result), format_cpu_minutes(result), *other_accuracies]


TABLES = {
    "table2": build_classification_table,
    "table3": build_clone_detection_table,
    "table4": build_ablation_table,
    "table5": build_dimension_table,
    "gte": build_gte_table,
}


def main(arguments: Arguments = None) -> None:
    """Run the benchmark."""
    parser = create_parser(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("tables", nargs="+", choices=TABLES)
    options = parser.parse_args(arguments)
    for name in options.tables:
        print_table(TABLES[name](Experiments(options.data, options.work)))


if __name__ == "__main__":
    main()
