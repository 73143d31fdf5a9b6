"""Compare classifiers trained on 200 functions with TF-IDF and with SetFit's recipe on MiniLM.

    python -m benchmarks.classification REPOSITORIES WORK [--split validation]

The task is to predict a function's directory or file in its project. No project was trained on.
Each class has 40 training functions, of which astvec holds out a fifth, and up to 100 for testing.
A second table checks `explain`: it compares removing the top statements with removing random ones.
"""

import random
from collections import Counter, defaultdict
from itertools import chain
from pathlib import Path, PurePosixPath

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import astvec
from benchmarks.support.baselines import create_subtoken_vectorizer
from benchmarks.support.checkouts import load_pinned_projects
from benchmarks.support.cli import Arguments, create_parser, print_table
from benchmarks.support.commands import run_astvec, run_evaluate
from benchmarks.support.programs import extract_functions, write_programs
from benchmarks.support.setfit import predict_with_setfit
from recipes.datasets import Program
from recipes.projects import read_project

PROJECTS_BY_SPLIT = {
    "validation": (
        "duke-git/lancet sphinx-doc/sphinx apache/commons-text openlayers/openlayers "
        "apache/commons-codec pytest-dev/pytest serde-rs/json symfony/console petgraph/petgraph "
        "icsharpcode/SharpZipLib pallets/werkzeug"
    ),
    "test": "cakephp/cakephp apache/commons-collections valyala/fasthttp",
}
CLASS_COUNT = 5
TRAIN_COUNT = 40  # this and the next two are per class
MIN_TEST_COUNT = 11
MAX_TEST_COUNT = 100
MIN_LINE_COUNT = 4
EXPLAINED_COUNT = 100  # test functions per project
REMOVED_COUNT = 2  # statements per function


def select_largest_classes(
    functions: list[Program], by_directory: bool
) -> dict[str, list[Program]]:
    """Group `functions` by directory or by file, and return the `CLASS_COUNT` largest groups."""
    classes = defaultdict(list)
    for function in functions:
        label = str(PurePosixPath(function.origin).parent) if by_directory else function.origin
        classes[label].append(function)
    return dict(sorted(classes.items(), key=lambda item: -len(item[1]))[:CLASS_COUNT])


def build_dataset(functions: list[Program]) -> list[Program]:
    """Label and split `functions`, by directory if enough directories are large, else by file."""
    distinct_functions = {function.code: function for function in functions}.values()
    functions = [
        function
        for function in distinct_functions
        if function.code.count("\n") + 1 >= MIN_LINE_COUNT
    ]
    classes = select_largest_classes(functions, by_directory=True)
    if len(classes) < CLASS_COUNT or min(map(len, classes.values())) < TRAIN_COUNT + MIN_TEST_COUNT:
        classes = select_largest_classes(functions, by_directory=False)
    rng = random.Random(0)
    dataset = []
    for label, members in classes.items():
        sample = rng.sample(members, min(TRAIN_COUNT + MAX_TEST_COUNT, len(members)))
        dataset += [
            function._replace(label=label, split="train" if index < TRAIN_COUNT else "test")
            for index, function in enumerate(sample)
        ]
    return dataset


def get_examples(dataset: list[Program], split: str) -> tuple[list[str], list[str]]:
    """Return the sources and the labels of `split`."""
    programs = [program for program in dataset if program.split == split]
    return [program.code for program in programs], [program.label for program in programs]


def evaluate_tfidf(dataset: list[Program]) -> float:
    """Return the test accuracy of logistic regression on TF-IDF features."""
    pipeline = make_pipeline(create_subtoken_vectorizer(), LogisticRegression(alpha=1 / 30))
    return pipeline.fit(*get_examples(dataset, "train")).score(*get_examples(dataset, "test"))


def evaluate_setfit(dataset: list[Program], iteration_count: int) -> float:
    """Return the test accuracy of SetFit's recipe."""
    sources, labels = get_examples(dataset, "test")
    predictions = predict_with_setfit(*get_examples(dataset, "train"), sources, iteration_count)
    return float(np.mean(predictions == labels))


def measure_explanations(model: astvec.Model, dataset: list[Program]) -> tuple[float, float]:
    """Return the mean fall in probability without the top statements, and without random ones.

    Their lines are deleted from the text. Only statements that share no line with another count,
    and never a function's first one, so that the text stays a function.
    """
    rng = random.Random(0)
    programs = [program for program in dataset if program.split == "test"]
    drops = []
    for program in rng.sample(programs, min(EXPLAINED_COUNT, len(programs))):
        explanation = model.explain(program.code, program.language)
        ranges = [set(range(first, last + 1)) for first, last in explanation.lines.tolist()]
        statement_counts = Counter(chain.from_iterable(ranges))
        candidates = [
            index
            for index in np.argsort(-explanation.contributions).tolist()
            if index and all(statement_counts[line] == 1 for line in ranges[index])
        ]
        if len(candidates) <= REMOVED_COUNT:
            continue
        variants = [
            delete_lines(program.code, set().union(*(ranges[index] for index in removed)))
            for removed in (candidates[:REMOVED_COUNT], rng.sample(candidates, REMOVED_COUNT))
        ]
        probabilities = model.probabilities(variants, program.language)
        class_index = model.classes.index(explanation.label)
        drops.append(explanation.probability - probabilities[:, class_index])
    top_drop, random_drop = np.mean(drops, axis=0).tolist()
    return top_drop, random_drop


def delete_lines(code: str, line_numbers: set[int]) -> str:
    """Return `code` without the 1-based `line_numbers`."""
    lines = enumerate(code.split("\n"), 1)
    return "\n".join(line for number, line in lines if number not in line_numbers)


def main(arguments: Arguments = None) -> None:
    """Run the benchmark."""
    parser = create_parser(__doc__)
    parser.add_argument("repositories", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--split", choices=PROJECTS_BY_SPLIT, default="test")
    parser.add_argument(
        "--setfit-iterations",
        type=int,
        default=20,
        help="SetFit's positive pairs per example; 0 skips its fine-tuning, which is slow on a CPU",
    )
    options = parser.parse_args(arguments)
    pinned_projects = load_pinned_projects()
    rows = [["", "Scored", "astvec", "TF-IDF", "SetFit"]]
    explanation_rows = [["Fall in probability", "Top statements", "Random statements"]]
    for name in PROJECTS_BY_SPLIT[options.split].split():
        project, _ = pinned_projects[name]
        files = read_project(project, options.repositories).items()
        dataset = build_dataset(extract_functions(files, "test"))
        model_directory = options.work / Path(name).name
        table = write_programs(model_directory.with_suffix(".parquet"), dataset)
        run_astvec("train", "classifier", table, "-o", model_directory)
        report = run_evaluate(table, "--model", model_directory, "--keep-seen")
        setfit_accuracy = evaluate_setfit(dataset, options.setfit_iterations)
        accuracies = report["accuracy"], evaluate_tfidf(dataset), setfit_accuracy
        rows.append([name, report["programs"], *(f"{accuracy:.1%}" for accuracy in accuracies)])
        drops = measure_explanations(astvec.load(model_directory), dataset)
        explanation_rows.append([name, *(f"{drop:.3f}" for drop in drops)])
    print_table(rows)
    print_table(explanation_rows)


if __name__ == "__main__":
    main()
