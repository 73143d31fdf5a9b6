import re

from hypothesis import given
from hypothesis import strategies as st

from astvec.reporters.highlighting import highlight_tree
from astvec.syntax.batch import Source, parse_batch

PIECES = ["größe = '日本'", "if a:", "    b()", "# é \xa0", '"""x', "", " ", "y\xa0= 😀"]


def highlight_sources(texts, language):
    """Return the lines of each text by number."""
    files = []

    def process_tree(source_indices, tree):
        highlighted = highlight_tree(tree, None)
        files.extend(dict(highlighted.extract_lines(i, None)) for i in range(len(source_indices)))

    parse_batch([Source(text, language) for text in texts], process_tree, for_functions=True)
    return files


def test_line_has_segment_kinds_lengths_and_depth():
    _, lines = highlight_sources(["int a;", 'int f(int é) {\n  g(é, "ü"); // c\n}\n\n'], "c")
    assert list(lines) == [1, 2, 3]
    assert lines[2].segments == " 2v1p1l1p1 1s1s1s1p1p1 1c4"
    assert [line.depth for line in lines.values()] == [0, 1, 0]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=5), min_size=1, max_size=3))
def test_segments_cover_each_line_in_characters(files):
    files = [[*lines, "z = 1"] for lines in files]
    highlighted_files = highlight_sources(map("\n".join, files), "python")
    for expected, lines in zip(files, highlighted_files, strict=True):
        assert [line.text for line in lines.values()] == expected
        for line in lines.values():
            assert sum(map(int, re.findall(r"\d+", line.segments))) == len(line.text)
