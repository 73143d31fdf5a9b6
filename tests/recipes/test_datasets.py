from recipes.datasets import read_library_functions


def test_revisions_of_a_function_share_its_label(corpus_directory):
    functions = read_library_functions(corpus_directory, "valid")
    old, new = (function for function in functions if function.name == "scale_price")
    assert (old.revision, new.revision) == ("old", "new")
    assert old.label == new.label == "valid/library/scaleprice"
    assert new.description == "Return the result of scale price for all items."
