"""Train with the command line, and evaluate on the test split. Results in WORK are reused.

python -m benchmarks.training DATA WORK poj104 ojclone poj104-unseen
python -m benchmarks.training DATA WORK poj104 -- --arch gte-transformer --seed 1
"""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.support.cli import Arguments, create_parser
from benchmarks.support.commands import run_astvec, run_evaluate
from benchmarks.support.training_tasks import TASKS, prepare_task

type TrainingResult = dict[str, Any]


def train_and_evaluate(
    task: str, train_options: Sequence[str], data_directory: Path, work_directory: Path
) -> TrainingResult:
    """Return the test metrics, the best validation epoch, the times and the model's directory."""
    run_name = "_".join([task, *(option.strip("-") for option in train_options)])
    model_directory = work_directory / run_name
    result_path = work_directory / f"{run_name}.json"
    if not result_path.exists():
        work_directory.mkdir(parents=True, exist_ok=True)
        model_type, inputs = prepare_task(task, data_directory, work_directory)
        training = run_astvec("train", model_type, *inputs, "-o", model_directory, *train_options)
        result = run_evaluate(*inputs, "--model", model_directory, "--keep-seen")
        for key in ("classes", "most_confused"):
            result.pop(key, None)
        manifest = json.loads((model_directory / "model.json").read_text())
        result |= {
            "valid": manifest["training"]["best"],
            "seconds": round(training.seconds),
            "cpu_seconds": round(training.cpu_seconds),
        }
        result_path.write_text(json.dumps(result))
    return json.loads(result_path.read_text()) | {"model": str(model_directory)}


def main(arguments: Arguments = None) -> None:
    """Run the benchmark. The arguments after `--` are passed to `astvec train`."""
    arguments = sys.argv[1:] if arguments is None else arguments
    separator_index = arguments.index("--") if "--" in arguments else len(arguments)
    parser = create_parser(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("tasks", nargs="+", choices=TASKS)
    options = parser.parse_args(arguments[:separator_index])
    train_options = arguments[separator_index + 1 :]
    for task in options.tasks:
        print(task, train_and_evaluate(task, train_options, options.data, options.work), flush=True)


if __name__ == "__main__":
    main()
