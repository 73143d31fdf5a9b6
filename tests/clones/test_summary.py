"""The share of duplicated lines."""

from tests.support.billing import NOTICES, TOTAL
from tests.support.files import write_files


def test_summary_counts_each_duplicated_line_once_by_directory_and_tests_separately(scan, cli):
    files = {
        "app/a.py": TOTAL + NOTICES,
        "app/deep/b.py": TOTAL,
        "tests/test_a.py": TOTAL + "x = 1\n",
    }
    summary = scan(files)["summary"]
    # Without its docstring, TOTAL has 11 lines of code, and so has NOTICES.
    assert summary["code"] == {"lines": 33, "duplicated_lines": 22, "share": 0.6667}
    assert (summary["tests"]["duplicated_lines"], summary["duplicated_lines"]) == (11, 33)
    assert {
        directory["path"]: (directory["lines"], directory["duplicated_lines"])
        for directory in summary["folders"]
    } == {
        "app": (33, 22),
        "app/deep": (11, 11),
        "tests": (12, 11),
    }
    assert "duplicated: 66.7% of the code and 91.7% of the tests" in cli("clones", ".").out


def test_fail_over_compares_the_duplicated_share(cli, tmp_path):
    write_files(tmp_path, {"a.py": TOTAL + NOTICES, "b.py": TOTAL})
    assert cli("clones", ".", "--fail-over", "67%").status == 0
    result = cli("clones", ".", "--fail-over", 66)
    assert (result.status, "66.67%" in result.err) == (1, True)
    assert cli("clones", ".", "--fail-over", 101).failed_with("from 0 to 100")


def test_inline_tests_count_as_tests(scan):
    body = "".join(f"    assert_eq!(parse(input{n}), expected.get({n}));\n" for n in range(6))
    tests = "".join(f"  #[test]\n  fn {name}() {{\n{body}  }}\n" for name in ("first", "second"))
    code = f"fn parse(x: i32) -> i32 {{\n  x + 1\n}}\n#[cfg(test)]\nmod tests {{\n{tests}}}\n"
    summary = scan({"a.rs": code})["summary"]
    assert (summary["code"]["lines"], summary["code"]["duplicated_lines"]) == (3, 0)
    assert summary["tests"]["share"] > 0.7
