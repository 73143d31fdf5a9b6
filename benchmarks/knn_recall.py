"""Measure the recall of the approximate nearest-neighbor search on the functions of a project.

python -m benchmarks.knn_recall PROJECT
"""

import time
from pathlib import Path
from unittest.mock import patch

import numpy as np

import astvec
from astvec.clones import semantic
from astvec.inference import knn
from astvec.inference.knn.edges import NEIGHBOR_COUNT, quantize_vectors
from astvec.utils.arrays import Floats
from benchmarks.support.cli import Arguments, create_parser

QUERY_COUNT = 1500


def capture_search_inputs(project: Path) -> tuple[Floats, float]:
    """Return the vectors and the minimum cosine of the neighbor search in a scan of `project`."""
    with patch.object(semantic, "find_nearest_pairs", wraps=knn.find_nearest_pairs) as spy:
        astvec.find_clones(project, all_files=True, cache=False, jobs=1)
    vectors, _, min_cosine, *_ = spy.call_args.args
    return vectors, min_cosine


def main(arguments: Arguments = None) -> None:
    """Run the benchmark."""
    parser = create_parser(__doc__)
    parser.add_argument("project", type=Path)
    vectors, min_cosine = capture_search_inputs(parser.parse_args(arguments).project)
    start_time = time.perf_counter()
    with patch.object(knn, "_MAX_EXACT_PAIR_COUNT", 0):  # forces the approximate search
        rows, columns, cosines = knn.find_nearest_pairs(vectors, None, min_cosine)
    print(f"{len(vectors):,} vectors in {time.perf_counter() - start_time:.1f} s")

    vectors = quantize_vectors(vectors)
    recalled_count = expected_count = 0
    for query in np.random.default_rng(0).permutation(len(vectors))[:QUERY_COUNT]:
        expected = np.sort(np.delete(vectors @ vectors[query], query))[-NEIGHBOR_COUNT:]
        expected = expected[expected > min_cosine]
        if len(expected):
            # Comparing cosines, not indices, accepts either of two equally near neighbors.
            actual = cosines[(rows == query) | (columns == query)]
            recalled_count += min(len(expected), np.count_nonzero(actual >= expected.min()))
            expected_count += len(expected)
    recall = recalled_count / expected_count
    print(f"recall {recall:.1%} of {expected_count:,} nearest pairs above {min_cosine}")


if __name__ == "__main__":
    main()
