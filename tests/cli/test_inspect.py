"""`astvec inspect`."""

from tests.support.files import write_files


def test_inspect_prints_statements_between_block_markers(cli, tmp_path):
    write_files(tmp_path, {"a.py": "def f(x):\n    return x + 'y'"})
    assert cli("inspect", "a.py", "--hide-names").out.splitlines() == [
        "(function_definition def <name> (parameters <name>))",
        "<block>",
        '  (return_statement return (binary_operator <name> + "y"))',
        "<end>",
    ]
