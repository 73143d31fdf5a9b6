"""Compare fine-tuning the bundled model with training from scratch, on 20 examples per class.

    python -m benchmarks.few_shot DATA WORK

The classes are POJ-104 problems that the bundled model was not trained on.
"""

from pathlib import Path

from benchmarks.support.cli import Arguments, create_parser
from benchmarks.support.commands import run_astvec, run_evaluate
from benchmarks.support.programs import write_programs
from recipes.datasets import Program, read_contest_programs
from recipes.evaluation_sets import sample_per_label

CLASS_SIZE = 120
TRAIN_COUNT = 20  # per class
SEED_COUNT = 3
METRICS = {"classifier": "accuracy", "similarity": "map_at_r"}
INITIALIZATIONS = ("--arch", "xastnn"), ("--from", "bundled")


def build_dataset(data_directory: Path) -> list[Program]:
    """Return `CLASS_SIZE` programs per held-out problem, with `TRAIN_COUNT` for training."""
    programs = read_contest_programs(data_directory, ("poj104",))
    sample = sample_per_label(
        (program for program in programs if program.split == "test"), CLASS_SIZE
    )
    return [
        program._replace(split="train" if index % CLASS_SIZE < TRAIN_COUNT else "test")
        for index, program in enumerate(sample)
    ]


def main(arguments: Arguments = None) -> None:
    """Run the benchmark."""
    parser = create_parser(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    options = parser.parse_args(arguments)
    table = write_programs(options.work / "few_shot.parquet", build_dataset(options.data))
    model_directory = options.work / "few_shot"
    print("bundled without fine-tuning: map_at_r", run_evaluate(table)["map_at_r"])
    for task, metric in METRICS.items():
        command = "train", task, table, "-o", model_directory
        for initialization in INITIALIZATIONS:
            scores = []
            for seed in range(SEED_COUNT):
                run_astvec(*command, *initialization, "--seed", seed)
                scores.append(run_evaluate(table, "--model", model_directory)[metric])
            print(task, *initialization, metric, *(f"{score:.4f}" for score in scores), flush=True)


if __name__ == "__main__":
    main()
