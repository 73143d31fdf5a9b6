"""Time `astvec review` and jscpd on the latest commits of a repository.

    python -m benchmarks.review_latency REPOSITORY [--commits 10]

For the cached time, the cache holds what the review of an earlier change would leave.
"""

import statistics
from collections import defaultdict
from contextlib import chdir
from pathlib import Path

import astvec
from astvec.index.builder import Indexer
from astvec.index.embeddings import FragmentEncoder, FragmentFilter
from astvec.languages.registry import LANGUAGES
from astvec.retrieval.searcher import select_search_files
from benchmarks.support.checkouts import list_recent_commits
from benchmarks.support.cli import Arguments, create_parser, print_table, resolve_path
from benchmarks.support.commands import get_script_path, run_command, run_git, use_temporary_cache
from benchmarks.support.parse_time import count_lines, load_directory


def warm_cache(revision: str) -> None:
    """Fill the cache as the review of a new function does, in every language of `revision`."""
    run_git("checkout", "--force", revision)
    entries = [entry for entry in select_search_files(["."], (), False) if not entry.is_test]
    encoder = FragmentEncoder(astvec.load().saved, FragmentFilter.FUNCTIONS)
    Indexer(True, None).build(entries, encoder)


def main(arguments: Arguments = None) -> None:
    """Run the benchmark."""
    parser = create_parser(__doc__)
    parser.add_argument("repository", type=resolve_path)
    parser.add_argument("--commits", type=int, default=10)
    options = parser.parse_args(arguments)
    review = [get_script_path("astvec"), "review", "--since", "HEAD~"]
    jscpd = [get_script_path("jscpd"), ".", "--similarity", "--baseline-from-ref", "HEAD~"]
    durations = defaultdict(list)
    with use_temporary_cache() as directory:
        commands = {
            "`review`, cached": review,
            "`review`, no cache": [*review, "--no-cache"],
            "jscpd": [*jscpd, "-r", "json", "-o", directory / "jscpd"],
        }
        run_git("clone", "--shared", options.repository, directory / "checkout")
        with chdir(directory / "checkout"):
            line_count = count_lines(load_directory(Path()).values())
            for commit in reversed(list_recent_commits(LANGUAGES, options.commits)):
                warm_cache(f"{commit}~")
                run_git("checkout", "--force", commit)
                for name, command in commands.items():
                    durations[name].append(run_command(*command).seconds)
    rows = [
        [name, f"{statistics.median(seconds):.2f} s", f"{max(seconds):.2f} s"]
        for name, seconds in durations.items()
    ]
    print_table([[f"{line_count:,} lines", "Median", "Slowest"], *rows])


if __name__ == "__main__":
    main()
