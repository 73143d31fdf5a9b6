"""The order of groups, and which of them are minor."""

import pytest

from tests.support.billing import EXPORT, TOTAL
from tests.support.clone_reports import summarize_groups
from tests.support.files import write_files

JAVA_BEAN = (
    "class %s {\n"
    + "".join(
        f"  int get{name}() {{\n    return my{name};\n  }}\n  void set{name}(int it) {{\n    my{name} = it;\n  }}\n"
        for name in ("Width", "Height", "Depth")
    )
    + "}\n"
)
RUST_CALLS = (
    "fn sums() {\n" + "".join(f"    let v{n} = step{n}(&input, {n});\n" for n in range(10)) + "}\n"
)
MIRRORED_SEARCH = """def %s_index(items, needle):
    position = %s
    while 0 <= position < len(items):
        if items[position] == needle:
            return position
        position %s 1
    return None
"""


@pytest.mark.parametrize(
    "files",
    [
        {"test_a.py": EXPORT, "test_b.py": EXPORT},
        {"A.java": JAVA_BEAN % "A", "B.java": JAVA_BEAN % "B"},
        {
            "a.py": MIRRORED_SEARCH % ("first", "0", "+=")
            + MIRRORED_SEARCH % ("last", "len(items) - 1", "-=")
        },
        {
            "a.rs": f"mod tests {{\n{RUST_CALLS}}}",
            "b.rs": f"fn f() {{}}\nmod tests {{\n{RUST_CALLS}fn g() {{}}}}",
        },
        *(
            {"a.rs": template % RUST_CALLS, "b.rs": "fn f() {}\n" + template % RUST_CALLS}
            for template in ("#[test]\n%s", "#[tokio::test]\n%s", "#[cfg(test)]\nmod checks {\n%s}")
        ),
    ],
    ids=[
        "tests",
        "accessors",
        "mirrored",
        "mod tests",
        "#[test]",
        "#[tokio::test]",
        "#[cfg(test)]",
    ],
)
def test_minor_group_is_counted_but_is_not_listed_and_passes_the_gate(scan, cli, files):
    assert [group["minor"] for group in scan(files)["groups"]] == [True]
    result = cli("clones", ".", "--fail-on-new")
    assert (result.status, "places" in result.out, "1 minor" in result.out) == (0, False, True)
    assert "2 places, minor" in cli("clones", ".", "--all-groups").out
    assert cli("clones", ".", "--format", "gitlab").json == []


def test_ten_equal_lines_of_logic_are_never_minor(scan):
    (group,) = scan({f"{name}/calls.rs": RUST_CALLS for name in ("unix", "windows")})["groups"]
    assert (group["worth"] < 0.4, group["minor"]) == (True, False)


def test_equal_members_are_split_from_a_minor_near_miss_group(scan, tmp_path):
    near_misses = {
        f"unix/{n}.rs": RUST_CALLS.replace(f"step{n}", "other").replace("input", f"at.x{n}", 6)
        for n in range(6)
    }
    assert all(group["minor"] for group in scan(near_misses)["groups"])
    write_files(tmp_path, {"unix/copy.rs": near_misses["unix/3.rs"]})
    assert summarize_groups(scan({}))[0] == ("exact", ["unix/3.rs:sums", "unix/copy.rs:sums"])
    assert [group["minor"] for group in scan({})["groups"]] == [False, True]


def test_logic_ranks_above_a_list_of_calls(scan):
    groups = scan({"a.rs": RUST_CALLS, "b.rs": RUST_CALLS, "c.py": TOTAL, "d.py": TOTAL})["groups"]
    assert [group["members"][0]["path"] for group in groups] == ["c.py", "a.rs"]


def test_duplicated_tests_rank_below_duplicated_code(scan):
    report = scan({"tests/a.py": EXPORT, "tests/b.py": EXPORT, "x.py": TOTAL, "y.py": TOTAL})
    assert [group["members"][0]["path"] for group in report["groups"]] == ["x.py", "tests/a.py"]


def test_cfg_not_test_is_not_a_test_attribute(scan):
    code = "#[cfg(not(test))]\n" + RUST_CALLS
    report = scan({"a.rs": code, "b.rs": "fn f() {}\n" + code})
    assert [group["minor"] for group in report["groups"]] == [False]
