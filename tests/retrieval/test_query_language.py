import pytest

from astvec.retrieval.query import infer_query
from astvec.sources.source_file import SourceEntry


@pytest.mark.parametrize(
    ("code", "paths", "is_bash"),
    [
        ("total = items[0] + 1;", [], False),
        ("total = items[0] +", ["a.py", "b.py", "c.sh"], False),
        ('grep -c "$name" log | sort', ["a.sh", "b.sh", "c.py"], True),
        ('count() { grep -c "$1" log | sort; }', ["a.py"], True),
    ],
)
def test_code_is_bash_only_with_a_function_or_among_shell_scripts(code, paths, is_bash):
    query = infer_query(code, None, [SourceEntry(path, None) for path in paths])
    assert (query.entry.language == "bash") == is_bash
