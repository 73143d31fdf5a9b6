"""The pipeline from sources to a forest, with one program per file or per function."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from astvec.features.extractor import ProgramExtractor
from astvec.features.forest import Forest, merge_forests
from astvec.features.sparse import (
    SparseFeatures,
    concatenate_sparse_features,
    extract_sparse_features,
)
from astvec.features.statements import PreprocessingConfig
from astvec.syntax.alpha_equivalence import hash_whole_files
from astvec.syntax.batch import Source, parse_batch, to_cell_lines
from astvec.syntax.tree import Tree

type ProgramUnit = Literal["file", "function"]

NO_CODE_MESSAGE = "no code in it"


class ProgramLocation(NamedTuple):
    """The position of a program in its source."""

    source_index: int
    language: str
    name: str  # empty for a whole file
    start_line: int
    end_line: int
    cell: int | None = None  # the 1-based cell of a notebook, from whose first line the lines count


@dataclass(frozen=True)
class Programs:
    """The programs of some sources, ordered by source and then by line."""

    forest: Forest
    locations: list[ProgramLocation]
    sparse_features: SparseFeatures  # empty unless requested
    skip_reasons: dict[int, str]  # by source index
    renamed_hashes: dict[int, int]  # by source index; empty unless requested
    unparsed_notices: dict[int, str]  # by source index


def extract_programs(
    sources: Sequence[Source],
    preprocessing: PreprocessingConfig,
    unit: ProgramUnit = "file",
    with_sparse_features: bool = False,
    with_hashes: bool = False,
) -> Programs:
    """Parse `sources`, and return the network's input for each of their non-empty programs."""
    renamed_hashes: dict[int, int] = {}
    locations: list[ProgramLocation] = []

    def extract_tree(source_indices: list[int], tree: Tree) -> tuple[Forest, SparseFeatures]:
        extractor = ProgramExtractor(tree, unit == "file", hide_types=preprocessing.hide_types)
        locations.extend(
            ProgramLocation(source_indices[source], tree.grammar.language.name, name, first, last)
            for source, name, first, last in extractor.iterate_locations()
        )
        if with_hashes:
            renamed_hashes.update(zip(source_indices, hash_whole_files(tree)[1], strict=True))
        forest = extractor.build_forest(preprocessing)
        if not with_sparse_features:
            return forest, {}
        return forest, extract_sparse_features(extractor, preprocessing)

    results, skip_reasons, unparsed_notices = parse_batch(
        sources, extract_tree, for_functions=unit == "function"
    )
    if not results:
        empty = extract_programs([Source("", "c")], preprocessing, unit, with_sparse_features)
        return replace(empty, skip_reasons=skip_reasons)

    forest = merge_forests([tree_forest for tree_forest, _ in results])
    features = concatenate_sparse_features([tree_features for _, tree_features in results])
    if unit == "file":
        for index in np.flatnonzero(forest.lengths == 0).tolist():
            skip_reasons[locations[index].source_index] = NO_CODE_MESSAGE
    order = np.flatnonzero(forest.lengths).tolist()
    order.sort(key=lambda index: (locations[index].source_index, locations[index].start_line))
    if unit != "file" or order != list(range(len(forest))):
        rows = np.array(order, np.intp)
        forest = forest.select(rows)
        features = {name: values.take(rows) for name, values in features.items()}
    return Programs(
        forest,
        [_to_cell_location(locations[index], sources) for index in order],
        features,
        dict(sorted(skip_reasons.items())),
        renamed_hashes,
        unparsed_notices,
    )


def _to_cell_location(location: ProgramLocation, sources: Sequence[Source]) -> ProgramLocation:
    """Return the location of a notebook's function relative to its cell, and any other as it is."""
    cell_start_lines = sources[location.source_index].cell_start_lines
    if not (cell_start_lines and location.name):
        return location
    cell, start, end = to_cell_lines(cell_start_lines, location.start_line, location.end_line)
    return location._replace(cell=cell, start_line=start, end_line=end)
