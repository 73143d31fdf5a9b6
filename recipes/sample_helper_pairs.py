"""Sample unlabeled pairs that a scan lists or nearly lists, for labeling.

This writes the code of the pairs to OUTPUT/NAME.txt, one file per project and without scores, and
their positions to OUTPUT/pairs.csv. Label each as `recipes/helpers/README.md` describes, and append
the pairs of named functions to `candidates.csv` and the others to `regions.csv`. The test projects
are left out.
"""

import csv
import random
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from textwrap import dedent

import numpy as np

from astvec.clones.context import CloneInstance, CloneType, ScanContext
from astvec.clones.detector import detect_clones
from astvec.clones.equivalence import find_function_classes
from astvec.clones.locations import locate_instances, to_regions
from astvec.clones.ranking import predict_merge
from astvec.clones.semantic import find_neighbor_classes, predict_equivalence
from astvec.index.builder import Indexer
from astvec.index.embeddings import FragmentEncoder, FragmentFilter
from astvec.index.tables import Index, Location
from astvec.matching.near_miss import DEFAULT_NEAR_MISS_THRESHOLD, create_near_miss_scorer
from astvec.model import load
from astvec.sources.containers import split_lines
from astvec.sources.source_file import read_source
from recipes.arguments import create_parser
from recipes.helper_pairs import read_candidate_pairs, read_helper_projects, read_project_files
from recipes.repositories import ensure_repository

type Pair = tuple[CloneInstance, CloneInstance]

_MIN_PROBABILITY = 0.12  # few pairs below it are duplicates, so their labels would teach little
_MAX_PAIR_COUNTS = {"equal": 70, "rewritten": 70, "edited": 20, "other": 10}  # per project
_MAX_FILE_COUNT = 900  # per project, in the order of their paths
_MAX_EXCERPT_LINE_COUNT = 30


def find_plausible_pairs(index: Index, encoder: FragmentEncoder) -> Iterator[tuple[str, Pair]]:
    """Yield the pairs above `_MIN_PROBABILITY`, each with its key in `_MAX_PAIR_COUNTS`."""
    file_sides = np.zeros(len(index.files), np.intp)
    context = ScanContext(index, file_sides, 5, DEFAULT_NEAR_MISS_THRESHOLD)
    classes, scorer = find_function_classes(context), create_near_miss_scorer(index)
    starts = classes.members.offsets[:-1][classes.members.lengths > 1]
    neighbors = np.stack(find_neighbor_classes(context, classes, encoder))
    for category, ids in (
        ("equal", classes.members.values[[starts, starts + 1]]),
        ("rewritten", classes.representatives[neighbors]),
    ):
        for left, right in ids.T[predict_equivalence(index, scorer, *ids) >= _MIN_PROBABILITY]:
            instances = (context.create_instance(i, CloneType.SEMANTIC) for i in (left, right))
            yield category, tuple(instances)

    groups = detect_clones(context, scorer)
    left, right = ([group[position] for group in groups] for position in (0, -1))
    is_function = to_regions(index, left).is_function(index)
    probabilities = predict_merge(index, scorer, left, right).merge_probability
    for i in np.flatnonzero(probabilities >= _MIN_PROBABILITY):
        yield "edited" if is_function[i] else "other", (left[i], right[i])


def sample_pairs(pairs: list[tuple[str, Pair]]) -> list[Pair]:
    """Return a random sample of each category, in which no code occurs twice."""
    sample, used_starts = defaultdict(list), set[int]()
    for category, pair in random.Random(0).sample(pairs, len(pairs)):
        starts = {instance.start for instance in pair}
        if len(sample[category]) < _MAX_PAIR_COUNTS[category] and used_starts.isdisjoint(starts):
            sample[category].append(pair)
            used_starts |= starts
    return [*category_pairs for category_pairs in sample.values()]


def format_excerpt(index: Index, instance: CloneInstance, location: Location) -> str:
    """Return the path and the first lines of an instance."""
    lines = split_lines(read_source(index.files[instance.file_index].entry).text)
    lines = [
        line[:150] for line in lines[location.start_line - 1 : location.end_line] if line.strip()
    ]
    code = dedent("\n".join(lines[:_MAX_EXCERPT_LINE_COUNT]))
    suffix = "\n..." if len(lines) > _MAX_EXCERPT_LINE_COUNT else ""
    return f"-- {location.path}:{location.start_line} ({location.name})\n{code}{suffix}\n"


def main(repositories: Path, output_directory: Path) -> None:
    """Write the sheets and the positions."""
    encoder = FragmentEncoder(load().saved, FragmentFilter.FUNCTIONS)
    output_directory.mkdir(parents=True, exist_ok=True)
    rows: list[list[object]] = []
    for project in read_helper_projects():
        if project.split == "test":
            continue
        repository = ensure_repository(project.name, repositories)
        entries = read_project_files(project, repository, project.commit)[:_MAX_FILE_COUNT]
        index = Indexer(True, None).build(entries, encoder)
        labeled = {frozenset((pair.left, pair.right)) for pair in read_candidate_pairs(project)}
        items = []
        for pair in sample_pairs(list(find_plausible_pairs(index, encoder))):
            locations = locate_instances(index, list(pair))
            if frozenset((item.path, item.start_line) for item in locations) in labeled:
                continue
            excerpts = map(format_excerpt, [index] * 2, pair, locations, strict=True)
            items.append("".join([f"### {len(rows)}\n", *excerpts]))
            regions = to_regions(index, list(pair))
            kind = "function" if regions.is_function(index).all() else "fragment"
            positions = [*(item.path, item.start_line, item.end_line) for item in locations]
            rows.append([project.name, *positions, "block" if regions.is_block[0] else kind])
        sheet = output_directory / f"{project.name.replace('/', '+')}.txt"
        sheet.write_text("".join(items), "utf-8", errors="replace")
    with (output_directory / "pairs.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


if __name__ == "__main__":
    options = create_parser(__doc__, "repositories", "output").parse_args()
    main(options.repositories, options.output)
