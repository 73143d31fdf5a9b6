"""The weighting of fingerprints."""

import re

import pytest

from tests.support.billing import NOTICES, TOTAL
from tests.support.samples import SAMPLES
from tests.support.submissions import INDEPENDENT_SOLUTIONS, get_pairs


def test_starter_code_has_no_weight(scan):
    files = {
        "handout/start.py": SAMPLES["python"],
        "class/a.py": SAMPLES["python"] + TOTAL,
        "class/b.py": SAMPLES["python"] + NOTICES,
    }
    assert len(scan(files, "class", "--unit", "file")["groups"]) == 1
    assert scan({}, "class", "--unit", "file", "--starter", "handout")["groups"] == []
    assert scan({}, ".", "--unit", "file", "--starter", "handout")["groups"] == []


def test_code_common_in_the_cohort_has_low_weight(scan):
    files = {f"class/s{n}/given.py": SAMPLES["python"] for n in range(12)}
    files |= {
        f"class/s{n}/own.py": f"print(step{n}(data, {n}) + extra{n}.part{n}[{n}])"
        for n in range(12)
    }
    files |= {f"class/s{n}/deep/work.py": TOTAL for n in (3, 7)}
    assert get_pairs(scan(files, "class", "--unit", "folder")) == [["class/s3", "class/s7"]]
    assert get_pairs(scan({}, *(f"class/s{n}" for n in range(12)), "--unit", "folder")) == [
        ["class/s3", "class/s7"]
    ]


SHORT_PROGRAM = """
class {type} {{
    static double {field};
    public static void main(String[] args) {{
        Scanner in = new Scanner(System.in);
        System.out.print("{prompt}");
        double width = in.nextDouble();
        double height = in.nextDouble();
        {statements}
        System.out.println("{answer}" + {field} + edge);
    }}
}}
"""


def make_short_program(number, type_name="Main", field="area", is_swapped=False):
    statements = [f"{field} = width * height;", "double edge = 2 * (width + height);"]
    return SHORT_PROGRAM.format(
        type=type_name,
        field=field,
        prompt=f"Enter{'.' * number} the sides{':' * number} ",
        answer=f"Result{'!' * number} is{'=' * number} ",
        statements="\n".join(statements[::-1] if is_swapped else statements),
    )


def test_string_literals_distinguish_a_short_copy_from_solutions_with_the_same_structure(scan):
    files = {f"s{number}.java": make_short_program(number) for number in range(12)}
    files["t.java"] = make_short_program(4, "Mine", "size", is_swapped=True)
    assert get_pairs(scan(files, "--unit", "file")) == [["s4.java", "t.java"]]


def test_other_names_of_types_and_fields_are_a_renaming(scan):
    files = {"a.java": make_short_program(1), "b.java": make_short_program(1, "Mine", "size")}
    (pair,) = scan(files, "--unit", "file")["groups"]
    assert (pair["score"], pair["kind"]) == (1, "renamed")


def test_rewording_does_not_hide_a_long_copy(scan):
    def make_program(word):
        lines = (f"print('{word}{number} {word} {number}{word}')\n" for number in range(40))
        return TOTAL + NOTICES + SAMPLES["python"] + "".join(lines)

    files = {"a.py": make_program("one"), "b.py": make_program("two")}
    assert scan(files, "--unit", "file")["groups"][0]["score"] > 0.5


def test_common_literals_are_no_evidence(scan):
    files = {
        "a.py": "def f(a):\n    return g(a[0], 1, 100, '%d\\n', ' ')",
        "b.py": "for b in h(' ', 1):\n    b.c = 100 - 0\n    yield '%d\\n'",
    }
    assert scan(files, "--unit", "file", "--threshold", "0")["groups"][0]["score"] < 0.1


@pytest.mark.parametrize("options", [(), ("--starter", "start.py")])
def test_equal_small_edits_of_starter_code_are_no_pair(scan, options):
    files = {f"c/s{n}.py": TOTAL + code for n, code in enumerate(INDEPENDENT_SOLUTIONS)}
    files |= {f"c/{name}.py": TOTAL + "print(42)" for name in "ab"}
    assert scan(files | {"start.py": TOTAL}, "c", "--unit", "file", *options)["groups"] == []


def test_score_is_at_most_one_if_only_one_side_calls_the_shared_code(scan):
    library = TOTAL + NOTICES + SAMPLES["python"]
    calls = "".join(f"{name}()\n" for name in re.findall(r"def (\w+)", library))
    entry_point = "def main():\n    pass\n"
    files = {"a.py": library + entry_point, "b.py": library + entry_point + calls}
    assert scan(files, "--unit", "file")["groups"][0]["score"] == 1
