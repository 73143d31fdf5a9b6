from recipes import build_corpus
from recipes.build_corpus import SOURCES_PATH, read_corpus_sources
from recipes.datasets import read_table
from tests.support.recipe_data import write_repository


def test_pinned_sources_are_readable():
    kinds = {source.kind for source in read_corpus_sources(SOURCES_PATH)}
    assert kinds == {"library", "exercism", "algorithms", "leetcode"}


def test_corpus_follows_moved_files_and_omits_excluded_ones(run_recipe, tmp_path, monkeypatch):
    exercise = {"exercises/practice/two-fer/.meta/example.py": "print('two')\n"}
    [exercises_commit] = write_repository(tmp_path, "example/exercises", exercise)
    new_files = {
        "src/core.py": "value = 2\n",
        "src/test_core.py": "assert value\n",
        "src/tables.py": "# Do not edit\nvalue = 3\n",
        "src/copyleft.py": "# GNU General Public License\nvalue = 4\n",
        "src/skipped.py": "value = 5\n",
    }
    old, new = write_repository(tmp_path, "example/library", {"core.py": "value = 1\n"}, new_files)
    sources_path = tmp_path / "sources.toml"
    sources_path.write_text(
        f"""
        ["example/exercises"]
        kind = "exercism"
        new = "{exercises_commit}"
        folders.python = ["exercises"]

        ["example/library"]
        kind = "library"
        new = "{new}"
        old = "{old}"
        folders.python = ["src"]
        skip = "skipped"
        split = "train"
        """
    )
    monkeypatch.setattr(build_corpus, "SOURCES_PATH", sources_path)

    run_recipe(build_corpus, tmp_path / "corpus", "--repositories", tmp_path)

    [solution] = read_table(tmp_path / "corpus/solutions.parquet")
    assert solution["label"] == "exercism/two-fer"
    rows = read_table(tmp_path / "corpus/libraries.parquet")
    assert [(row["revision"], row["path"], row["code"]) for row in rows] == [
        ("new", "src/core.py", "value = 2\n"),
        ("old", "src/core.py", "value = 1\n"),
    ]
