"""The attributes that mark files as generated or vendored, compared with git's."""

from hypothesis import given
from hypothesis import strategies as st

from astvec.sources.gitattributes import GitAttributes
from tests.support.files import write_files
from tests.support.repositories import git

LINES = st.lists(
    st.builds(
        "{} {}linguist-generated\n".format,
        st.sampled_from(["*.py", "a.py", "api/*.py", "/b.py"]),
        st.sampled_from(["", "-", "!"]),
    ),
    max_size=4,
).map("".join)


@given(root_lines=LINES, nested_lines=LINES)
def test_attributes_equal_those_of_git(tmp_path, root_lines, nested_lines):
    git("init", tmp_path)
    write_files(tmp_path, {".gitattributes": root_lines, "api/.gitattributes": nested_lines})
    attributes = GitAttributes(tmp_path)
    output = git("check-attr", "linguist-generated", "b.py", "api/a.py", "api/b.py", cwd=tmp_path)
    for path, _, value in (line.split(": ") for line in output.splitlines()):
        expected = {} if value == "unspecified" else {"generated": value == "set"}
        assert attributes.get_attributes(str(tmp_path / path)) == expected
