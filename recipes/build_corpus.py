"""Build solutions.parquet and libraries.parquet from the repositories pinned in sources.toml."""

import argparse
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path, PurePosixPath

import chardet
import pyarrow as pa
import pyarrow.parquet as pq

from recipes.path_filters import TEST_PATH_PATTERN, is_library_path
from recipes.problems import (
    Solution,
    assign_splits,
    find_algorithm_solutions,
    find_exercism_solutions,
    find_leetcode_solutions,
    hash_to_unit_interval,
)
from recipes.repositories import ensure_repository, iterate_blobs, read_blob_bytes

SOURCES_PATH = Path(__file__).with_name("sources.toml")
MAX_FILE_BYTES = 200_000
MAX_LIBRARY_BYTES = 1_500_000  # for each language and revision
MAX_MEAN_LINE_LENGTH = 200  # a file with longer lines is minified
SUFFIXES = {
    "bash": (".sh", ".bash"),
    "c": (".c", ".h"),
    "cpp": (".cc", ".cpp", ".h", ".hpp"),
    "csharp": (".cs",),
    "go": (".go",),
    "java": (".java",),
    "javascript": (".js", ".mjs"),
    "kotlin": (".kt",),
    "lua": (".lua",),
    "php": (".php",),
    "python": (".py",),
    "ruby": (".rb",),
    "rust": (".rs",),
    "scala": (".scala",),
    "swift": (".swift",),
    "typescript": (".ts",),
}
COPYLEFT_PATTERN = re.compile(r"GNU\W+((Lesser|Library|Affero)\W+)?General\W+Public|Mozilla Public")
_GENERATED_PATTERN = re.compile(
    r"do not (edit|modify)|auto-?generated|generated (by|from|code|file)", re.IGNORECASE
)
# Files that cite Rosetta Code or Code Jam may derive from them, and are always excluded.
_EXCLUDED_CITATION_PATTERN = re.compile(r"rosetta.?code|code.?jam", re.IGNORECASE)
_RUST_TEST_MODULE_PATTERN = re.compile(
    r"^#\[cfg\((all\()?test\b.*\n(#\[.*\n)*(pub\S* )?mod \w+ \{", re.MULTILINE
)

type BlobIds = dict[str, str]  # by path


@dataclass(frozen=True)
class CorpusSource:
    """One repository of sources.toml, whose header explains the keys."""

    name: str
    kind: str
    new_commit: str
    old_commit: str  # empty if there is none
    directories: dict[str, list[str]]  # by language
    skip_pattern: str
    family: str
    split: str

    def filter_blobs(self, blob_ids: BlobIds) -> BlobIds:
        """Return the blobs whose paths do not match `skip_pattern`."""
        return {
            path: blob_id
            for path, blob_id in blob_ids.items()
            if not (self.skip_pattern and re.search(self.skip_pattern, path))
        }


def read_corpus_sources(path: Path) -> list[CorpusSource]:
    """Return the repositories that a file in the format of sources.toml lists."""
    return [
        CorpusSource(
            name=name,
            kind=table["kind"],
            new_commit=table["new"],
            old_commit=table.get("old", ""),
            directories=table["folders"],
            skip_pattern=table.get("skip", ""),
            family=table.get("family") or name,
            split=table.get("split", ""),
        )
        for name, table in tomllib.loads(path.read_text(encoding="utf-8")).items()
    ]


def list_blobs(repository: Path, commit: str, directories: list[str], language: str) -> BlobIds:
    """Return the non-empty source files in `directories` that have at most `MAX_FILE_BYTES`."""
    return {
        blob.path: blob.object_id
        for blob in iterate_blobs(repository, commit, *directories)
        if blob.path.endswith(SUFFIXES[language]) and 0 < blob.size <= MAX_FILE_BYTES
    }


def read_blobs(repository: Path, blob_ids: BlobIds) -> dict[str, str]:
    """Return the code of each path, without a Rust file's trailing test module.

    Omit blank files, and those that cite an excluded data set.
    """
    files = {}
    for path, content in zip(blob_ids, read_blob_bytes(repository, blob_ids.values()), strict=True):
        code = content.decode(chardet.detect(content)["encoding"] or "utf-8", errors="replace")
        if path.endswith(".rs") and (test_module := _RUST_TEST_MODULE_PATTERN.search(code)):
            code = code[: test_module.start()]
        if code.strip() and not _EXCLUDED_CITATION_PATTERN.search(code):
            files[path] = code
    return files


def collect_solutions(sources: list[CorpusSource], repositories_directory: Path) -> list[Solution]:
    """Return the distinct solutions of the collections `sources`, each with its split."""
    finders_by_kind = {
        "exercism": find_exercism_solutions,
        "algorithms": find_algorithm_solutions,
        "leetcode": partial(find_leetcode_solutions, slugs={}),
    }
    solutions: dict[tuple[str, str], Solution] = {}
    for source in sources:
        repository = ensure_repository(source.name, repositories_directory)
        for language, directories in source.directories.items():
            blob_ids = list_blobs(repository, source.new_commit, directories, language)
            # Only one layout mixes tests with solutions; in the others "test" is part of a title.
            blob_ids = {
                path: blob_id
                for path, blob_id in source.filter_blobs(blob_ids).items()
                if not (source.kind == "algorithms" and TEST_PATH_PATTERN.search(path))
            }
            for path, slug, code in finders_by_kind[source.kind](read_blobs(repository, blob_ids)):
                if source.split == "test" or not COPYLEFT_PATTERN.search(code):
                    solution = Solution(
                        id=f"{source.name}/{path}",
                        language=language,
                        code=code,
                        label=f"{source.kind}/{slug}",
                        split=source.split,
                        source=source.name,
                    )
                    # One text under two labels could leak from one split into another.
                    solutions.setdefault((language, code), solution)
    return assign_splits(list(solutions.values()))


def collect_library_files(
    source: CorpusSource, repositories_directory: Path
) -> Iterator[dict[str, str]]:
    """Yield the rows of libraries.parquet for the new and the old revision of one library."""
    repository = ensure_repository(source.name, repositories_directory)
    for language, directories in source.directories.items():
        blob_ids = list_blobs(repository, source.new_commit, directories, language)
        revisions = {"new": _limit_total_size(_read_library_files(source, repository, blob_ids))}
        if source.old_commit:
            old_blob_ids = _follow_moves(
                list_blobs(repository, source.new_commit, ["."], language),
                list_blobs(repository, source.old_commit, ["."], language),
            )
            blob_ids = {
                path: old_blob_ids[path] for path in revisions["new"] if path in old_blob_ids
            }
            revisions["old"] = _read_library_files(source, repository, blob_ids)
        for revision, files in revisions.items():
            for path, code in files.items():
                yield {
                    "project": source.name,
                    "family": source.family,
                    "revision": revision,
                    "path": path,
                    "language": language,
                    "code": code,
                    "split": source.split,
                }


def _read_library_files(
    source: CorpusSource, repository: Path, blob_ids: BlobIds
) -> dict[str, str]:
    """Return the code of each path, except tests and generated, minified or copyleft files."""
    blob_ids = {
        path: blob_id
        for path, blob_id in source.filter_blobs(blob_ids).items()
        if is_library_path(path)
    }
    return {
        path: code
        for path, code in read_blobs(repository, blob_ids).items()
        if not (_GENERATED_PATTERN.search(code[:1000]) or COPYLEFT_PATTERN.search(code))
        and len(code) < MAX_MEAN_LINE_LENGTH * (code.count("\n") + 1)
    }


def _limit_total_size(files: dict[str, str]) -> dict[str, str]:
    """Sample at most `MAX_LIBRARY_BYTES` of files, by stem so that ports keep the same ones."""
    sampled_files = {}
    total_bytes = 0
    for path in sorted(
        files, key=lambda path: (hash_to_unit_interval(PurePosixPath(path).stem), path)
    ):
        total_bytes += len(files[path].encode())
        if total_bytes > MAX_LIBRARY_BYTES:
            break
        sampled_files[path] = files[path]
    return dict(sorted(sampled_files.items()))


def _follow_moves(new_blob_ids: BlobIds, old_blob_ids: BlobIds) -> BlobIds:
    """Return the old blobs by their new paths.

    A file counts as moved if exactly one removed path and one added path have its name.
    """
    removed_paths = defaultdict(list)
    added_paths = defaultdict(list)
    for path in old_blob_ids.keys() ^ new_blob_ids.keys():
        paths_by_name = removed_paths if path in old_blob_ids else added_paths
        paths_by_name[PurePosixPath(path).name].append(path)
    moved = {
        paths[0]: old_blob_ids[removed_paths[name][0]]
        for name, paths in added_paths.items()
        if len(removed_paths[name]) == len(paths) == 1
    }
    return {path: old_blob_ids[path] for path in new_blob_ids if path in old_blob_ids} | moved


def _write_table(rows: list[dict[str, str]], path: Path) -> None:
    pq.write_table(pa.Table.from_pylist(rows), path, compression="zstd")
    print(f"{path}: {len(rows):,} rows")


def main() -> None:
    """Write both tables to the output directory."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the directory for the two tables")
    parser.add_argument(
        "--repositories",
        type=Path,
        required=True,
        metavar="DIR",
        help="the directory of bare git repositories; missing ones are cloned",
    )
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    sources = read_corpus_sources(SOURCES_PATH)

    collections = [source for source in sources if source.kind != "library"]
    solutions = collect_solutions(collections, options.repositories)
    _write_table(list(map(asdict, solutions)), options.output / "solutions.parquet")

    library_rows = [
        row
        for source in sources
        if source.kind == "library"
        for row in collect_library_files(source, options.repositories)
    ]
    _write_table(library_rows, options.output / "libraries.parquet")


if __name__ == "__main__":
    main()
