"""Compare `astvec dedup` with token MinHash, on injected train-test leaks and on speed.

    python -m benchmarks.dedup leaks DATA WORK [--split valid]
    python -m benchmarks.dedup speed PROJECTS WORK
    python -m benchmarks.dedup prefilter TABLE WORK

A leak is a training program with renamed locals, a comment and an extra statement. `leaks` also
writes a sample of the other dropped solutions, to label for `benchmarks.precision score`.
`speed` times both tools on the functions of a directory of projects, and on every tenth of them.
`prefilter` compares a run with one that parses every row.
"""

import random
import re
import sys
import time
from functools import partial
from itertools import batched, chain
from pathlib import Path
from typing import Any
from unittest.mock import patch

import loky

from astvec.datasets.inputs import TableOptions
from astvec.dedup import deduplicator
from astvec.dedup.deduplicator import DEFAULT_THRESHOLD, DedupRequest
from benchmarks.support.cli import Arguments, Row, create_parser, print_table
from benchmarks.support.commands import measure_median_seconds, run_astvec
from benchmarks.support.labeling import Item, Sheet, write_sheets
from benchmarks.support.parse_time import load_directory
from benchmarks.support.programs import (
    extract_functions,
    parses_without_errors,
    rename_locals,
    write_programs,
)
from recipes.datasets import Program, read_contest_programs, read_table
from recipes.evaluation_sets import TOKEN_PATTERN, sample_per_label

QUESTION = (
    "For each item: these are two solutions of contest problems. Are they the same program, apart "
    "from names, layout and light edits? A shared template does not count."
)
COLUMNS = "code", "language"

LEAK_LANGUAGES = "c", "cpp", "java", "python"
MIN_LINE_COUNT = 9
SOLUTIONS_PER_PROBLEM = 100
LEAK_COUNT = 2000
HELD_OUT_COUNT = 2000
LABELED_ITEM_COUNT = 60

SHINGLE_SIZE = 5
JACCARD_THRESHOLD = 0.7
PERMUTATION_COUNT = 128
MINHASH_BATCH_SIZE = 2000

_STATEMENT_END = re.compile(r"\);[ \t]*\r?\n(?!\s*else)")


def create_leak(program: Program, rng: random.Random) -> Program:
    """Return a copy of `program` with renamed locals and an extra statement."""
    code = rename_locals(program).code
    if program.language == "python":
        return program._replace(code=f"{code}\nprint(end='')\n")
    offset = rng.choice([match.end() for match in _STATEMENT_END.finditer(code)] or [0])
    return program._replace(code=f"{code[:offset]}int spare = 42;\n{code[offset:]}")


def extract_shingles(code: str) -> list[bytes]:
    """Return the distinct runs of `SHINGLE_SIZE` tokens. Shorter code is a single shingle."""
    tokens = TOKEN_PATTERN.findall(code)
    starts = range(max(len(tokens) - SHINGLE_SIZE, 0) + 1)
    return list({" ".join(tokens[start : start + SHINGLE_SIZE]).encode() for start in starts})


def compute_minhashes(sources: tuple[str, ...]) -> list[Any]:
    """Return a datasketch `MinHash` per source."""
    from datasketch import MinHash

    return MinHash.bulk(map(extract_shingles, sources), num_perm=PERMUTATION_COUNT)


def deduplicate_with_datasketch(sources: list[str], indexed_count: int) -> list[bool]:
    """Return whether each source matches an earlier one among the first `indexed_count`."""
    from datasketch import MinHashLSH

    lsh = MinHashLSH(JACCARD_THRESHOLD, PERMUTATION_COUNT)
    is_dropped = []
    with loky.ProcessPoolExecutor() as pool:
        batches = pool.map(compute_minhashes, batched(sources, MINHASH_BATCH_SIZE, strict=False))
        for index, minhash in enumerate(chain.from_iterable(batches)):
            is_dropped.append(bool(lsh.query(minhash)))
            if index < indexed_count:
                lsh.insert(index, minhash, check_duplication=False)
    return is_dropped


def format_drop_rates(name: str, is_dropped: list[bool]) -> Row:
    """Return a row with the drop rates of the leaks and of the held-out solutions before them."""
    groups = is_dropped[HELD_OUT_COUNT:], is_dropped[:HELD_OUT_COUNT]
    return [name, *(f"{sum(group) / len(group):.1%}" for group in groups)]


def measure_leak_detection(data_directory: Path, work_directory: Path, split: str) -> None:
    """Print the drop rates per threshold, and write the sheet of dropped held-out solutions."""
    eligible = (
        program
        for program in read_contest_programs(data_directory)
        if program.split == split
        and program.language in LEAK_LANGUAGES
        and program.code.count("\n") >= MIN_LINE_COUNT
    )
    programs = sample_per_label(eligible, SOLUTIONS_PER_PROBLEM)
    rng = random.Random(0)
    rng.shuffle(programs)
    held_out, train = programs[:HELD_OUT_COUNT], programs[HELD_OUT_COUNT:]
    # Renaming would break a program whose macros the grammar cannot parse.
    originals = list(filter(parses_without_errors, train))[:LEAK_COUNT]
    test = held_out + [create_leak(program, rng) for program in originals]
    test_table = write_programs(work_directory / "test.parquet", test, COLUMNS)
    train_table = write_programs(work_directory / "train.parquet", train, COLUMNS)
    output = work_directory / "output.parquet"

    def deduplicate(threshold: float) -> list[dict[str, Any]]:
        options = "--against", train_table, "--threshold", threshold, "-o", output
        run_astvec("dedup", test_table, *options)
        return read_table(output)

    thresholds = 0.85, 0.9, 0.96, 1, DEFAULT_THRESHOLD
    results = {threshold: deduplicate(threshold) for threshold in thresholds}
    rows = [
        format_drop_rates(f"From {threshold}", [not row["keep"] for row in result])
        for threshold, result in results.items()
    ]
    is_dropped = deduplicate_with_datasketch([program.code for program in train + test], len(train))
    rows.append(format_drop_rates("Token MinHash", is_dropped[len(train) :]))
    header = [f"Against {len(train):,} programs", "Leaks caught", "Other solutions dropped"]
    print_table([header, *rows])

    dropped_rows = [row for row in results[DEFAULT_THRESHOLD][:HELD_OUT_COUNT] if not row["keep"]]
    items = []
    for row in rng.sample(dropped_rows, min(LABELED_ITEM_COUNT, len(dropped_rows))):
        dropped_code = held_out[int(row["id"])].code
        matched_code = train[int(row["match"])].code
        items.append(Item(row["kind"], f"--- first\n{dropped_code}\n--- second\n{matched_code}"))
    write_sheets(work_directory, {"dropped": Sheet(QUESTION, items)})


def measure_speed(projects_directory: Path, work_directory: Path) -> None:
    """Print the times of both tools, and astvec's memory. A sample has fewer copies per row."""
    functions = extract_functions(load_directory(projects_directory).items(), "train")
    rows: list[Row] = [["Functions", "`dedup`", "datasketch", "Speedup", "Memory of `dedup`"]]
    for name, sample in (("tenth", functions[::10]), ("functions", functions)):
        table = write_programs(work_directory / f"{name}.parquet", sample, COLUMNS)
        deduplicate = partial(run_astvec, "dedup", table, "-o", work_directory / "output.parquet")
        sources = [function.code for function in sample]
        run_baseline = partial(deduplicate_with_datasketch, sources, len(sources))
        megabytes = deduplicate(measure_memory=True).peak_megabytes
        seconds, baseline_seconds = (
            measure_median_seconds(run, 3) for run in (deduplicate, run_baseline)
        )
        times = f"{seconds:.1f} s", f"{baseline_seconds:.1f} s", f"{baseline_seconds / seconds:.1f}"
        rows.append([f"{len(sample):,}", *times, f"{megabytes:.0f} MB"])
    print_table(rows)


def measure_prefilter(table: Path, work_directory: Path) -> None:
    """Print the CPU time and the copies found in `table`, with and without the prefilter."""
    request = DedupRequest(table, None, TableOptions(), jobs=1)
    kinds = "exact", "renamed", "near-miss"
    rows: list[Row] = [["Rows parsed", "CPU time", *kinds]]
    for name, min_row_count in (("Candidates", 1), ("All", sys.maxsize)):
        with patch.object(deduplicator, "MIN_PREFILTER_ROW_COUNT", min_row_count):
            start_time = time.process_time()
            counts = deduplicator.deduplicate(request, work_directory / "output.parquet")
        seconds = time.process_time() - start_time
        rows.append([name, f"{seconds:.1f} s", *(f"{counts[kind]:,}" for kind in kinds)])
    print_table(rows)


def main(arguments: Arguments = None) -> None:
    """Run the benchmark."""
    parser = create_parser(__doc__)
    parser.add_argument("command", choices=("leaks", "speed", "prefilter"))
    parser.add_argument("input", type=Path, help="DATA, PROJECTS or TABLE")
    parser.add_argument("work", type=Path)
    parser.add_argument("--split", choices=("valid", "test"), default="test")
    options = parser.parse_args(arguments)
    if options.command == "leaks":
        measure_leak_detection(options.input, options.work, options.split)
    elif options.command == "prefilter":
        measure_prefilter(options.input, options.work)
    else:
        measure_speed(options.input, options.work)


if __name__ == "__main__":
    main()
