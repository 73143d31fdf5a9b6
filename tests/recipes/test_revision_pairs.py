from recipes.revision_pairs import read_revision_pairs
from tests.support.files import write_files
from tests.support.recipe_data import make_function


def test_releases_are_paired_with_masked_names(corpus_directory, tmp_path):
    files = {
        "old/module.py": make_function("scale_price", 0, statement_count=8),
        "new/module.py": make_function("scale_price", 0, statement_count=11),
        "new/added.py": make_function("merge_width", 1),
    }
    write_files(tmp_path, files)
    releases = [[tmp_path / "old", tmp_path / "new"]]
    _, pairs = read_revision_pairs(corpus_directory, "valid", releases)
    assert [len(functions) for functions in pairs] == [1, 1, 1]
    assert pairs.old[0].code.startswith("def masked(")
    assert '"""' not in pairs.old[0].code
