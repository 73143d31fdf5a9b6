"""Compare plagiarism detection by astvec, copydetect and the algorithm of Dolos.

    npm install --prefix NODE @dodona/dolos-core
    python -m benchmarks.plagiarism DATA IRPLAG NODE [--split valid]

Dolos's core receives the kinds of tree-sitter's named nodes, each in brackets, and has no default
threshold. AUC is computed per cohort, and averaged with each cohort's number of copies as weight.
An original and its copies are an exact cluster if they are reported as one, with nobody else.
copydetect's clusters are the connected components of its reported pairs.
"""

import json
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score
from tree_sitter import Node
lazy import copydetect

import astvec
from astvec.clones.schema import CloneReportJson
from astvec.languages.registry import LANGUAGES, detect_language
from astvec.syntax.parser import parse_source
from benchmarks.support.cli import Arguments, create_parser, print_table
from recipes.cohorts import HONEST_LABEL, IRPLAG_HELP, LabeledCohort, find_components, read_datasets

type Pair = tuple[int, int]  # the indices of two files, in ascending order
type Detector = Callable[[list[Path], list[Pair]], Detection]

NEGATIVE_QUANTILE = 0.97
COPYDETECT_KGRAM_SIZE = 25
COPYDETECT_WINDOW_SIZE = 1
COPYDETECT_THRESHOLD = 0.33

_DOLOS_SCRIPT = """
import { readFileSync } from "node:fs";
import { File, FingerprintIndex, Region, TokenizedFile } from "@dodona/dolos-core";

const KGRAM_SIZE = 23;
const WINDOW_SIZE = 17;
const [programs, pairs] = JSON.parse(readFileSync(0, "utf-8"));
const files = programs.map((tokens, id) => {
  const regions = tokens.map((_, line) => new Region(line, 0, line, 1));
  return new TokenizedFile(new File(`${id}`, ""), tokens, regions);
});
const index = new FingerprintIndex(KGRAM_SIZE, WINDOW_SIZE);
index.addFiles(files);
const scores = pairs.map(([left, right]) => index.getPair(files[left], files[right]).similarity);
console.log(JSON.stringify(scores));
"""


class Detection(NamedTuple):
    """A detector's results for the requested pairs."""

    scores: list[float]
    is_reported: list[bool]  # at default settings; empty if the detector has no threshold
    clusters: list[set[int]]  # likewise


def detect_with_astvec(files: list[Path], pairs: list[Pair]) -> Detection:
    """Score `pairs` with `astvec clones --unit file`."""

    def get_index(path: str) -> int:
        return int(Path(path).stem)

    def get_pair_scores(report: CloneReportJson) -> dict[Pair, float]:
        scores = {}
        for group in report["groups"]:
            left, right = sorted(get_index(member["path"]) for member in group["members"])
            scores[left, right] = group["score"]
        return scores

    report = astvec.find_clones(files, unit="file", jobs=1)
    reported = get_pair_scores(report)
    all_scores = get_pair_scores(astvec.find_clones(files, unit="file", threshold=0, jobs=1))
    return Detection(
        [all_scores.get(pair, 0) for pair in pairs],
        [pair in reported for pair in pairs],
        [set(map(get_index, cluster["members"])) for cluster in report["clusters"]],
    )


def detect_with_copydetect(files: list[Path], pairs: list[Pair]) -> Detection:
    """Score `pairs` by the larger of copydetect's two overlap fractions."""
    fingerprints = [
        copydetect.CodeFingerprint(str(path), COPYDETECT_KGRAM_SIZE, COPYDETECT_WINDOW_SIZE)
        for path in files
    ]
    scores = [
        max(copydetect.compare_files(fingerprints[left], fingerprints[right])[1])
        for left, right in pairs
    ]
    is_reported = [score > COPYDETECT_THRESHOLD for score in scores]
    return Detection(scores, is_reported, find_components(len(files), compress(pairs, is_reported)))


def serialize_tree(node: Node) -> Iterator[str]:
    """Yield the kinds of the named nodes in preorder, with brackets and without comments."""
    if "comment" not in node.type:
        yield from ("(", node.type)
        for child in node.named_children:
            yield from serialize_tree(child)
        yield ")"


def detect_with_dolos(node_directory: Path, files: list[Path], pairs: list[Pair]) -> Detection:
    """Score `pairs` with the Dolos package that is installed in `node_directory`."""
    programs = []
    for path in files:
        parsed = parse_source(path.read_text(), LANGUAGES[detect_language(path.name) or ""])
        programs.append([token for unit in parsed.units for token in serialize_tree(unit.root)])
    output = subprocess.check_output(
        ["node", "--input-type=module", "-e", _DOLOS_SCRIPT],
        cwd=node_directory,
        input=json.dumps([programs, pairs]),
        text=True,
    )
    return Detection([score or 0 for score in json.loads(output)], [], [])


def evaluate_detector(detect: Detector, cohorts: list[LabeledCohort]) -> dict[str, str]:
    """Return the formatted metrics of `detect`, by row title."""
    aucs, copy_counts = [], []
    all_labels, all_scores, is_reported, is_exact_cluster = [], [], [], []
    for cohort in cohorts:
        with tempfile.TemporaryDirectory() as directory:
            cohort.write_files(Path(directory))
            files = sorted(Path(directory).iterdir(), key=lambda path: int(path.stem))
            detection = detect(files, list(cohort.pair_labels))
        is_copy = [label != HONEST_LABEL for label in cohort.pair_labels.values()]
        if any(is_copy) and not all(is_copy):
            aucs.append(roc_auc_score(is_copy, detection.scores))
            copy_counts.append(sum(is_copy))
        all_labels += cohort.pair_labels.values()
        all_scores += detection.scores
        is_reported += detection.is_reported
        is_exact_cluster += [group in detection.clusters for group in cohort.list_copy_groups()]

    def format_rate(outcomes: list[bool]) -> str:
        return f"{np.mean(outcomes):.1%}" if is_reported else ""

    labels, scores = np.array(all_labels), np.array(all_scores)
    is_honest = labels == HONEST_LABEL
    metrics = {}
    if aucs:
        recall = (scores[~is_honest] > np.quantile(scores[is_honest], NEGATIVE_QUANTILE)).mean()
        metrics = {
            "AUC within a class": f"{np.average(aucs, weights=copy_counts):.3f}",
            f"Copies above {NEGATIVE_QUANTILE:.0%} of the honest pairs": f"{recall:.0%}",
            f"Exact clusters, of {len(is_exact_cluster):,}": format_rate(is_exact_cluster),
            f"Listed by default, of {(~is_honest).sum():,} copies": format_rate(
                list(compress(is_reported, ~is_honest))
            ),
        }
    for label in np.unique(labels):
        has_label = labels == label
        rate = format_rate(list(compress(is_reported, has_label)))
        metrics[f"Listed by default, of {has_label.sum():,}: {label}"] = rate
    return metrics


def main(arguments: Arguments = None) -> None:
    """Run the benchmark."""
    parser = create_parser(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("irplag", type=Path, help=IRPLAG_HELP)
    parser.add_argument("node", type=Path, help="the npm prefix that has @dodona/dolos-core")
    parser.add_argument("--split", choices=("valid", "test"), default="test")
    options = parser.parse_args(arguments)
    detectors: dict[str, Detector] = {
        "astvec": detect_with_astvec,
        "copydetect": detect_with_copydetect,
        "Dolos": partial(detect_with_dolos, options.node),
    }
    for name, cohorts in read_datasets(options.data, options.irplag, options.split).items():
        columns = [evaluate_detector(detect, cohorts) for detect in detectors.values()]
        rows = [[title, *(column[title] for column in columns)] for title in columns[0]]
        print_table([[f"{name}, {len(cohorts)} classes", *detectors], *rows])


if __name__ == "__main__":
    main()
