"""The diff of the HTML report, run in Node.js, and its agreement with `clones/diff.py`."""

import json
import random
import subprocess

import pytest
from rapidfuzz.distance import Indel

from tests.support.files import ROOT, write_files
from tests.support.programs import require_programs
from tests.support.reports import read_page_data

PAY = """def pay(files, data, balance, total):
    check(files, data, balance, total)
    entry = files.get("order")
    if entry.is_open and total > 0 and balance > 0:
        entry.close(reason="paid", by=data.user)
        notify(entry.owner, total)
    rest = balance - total
    ledger.add(entry, rest, files.name)
    ledger.flush(balance, total)
    return rest
"""
# Returns the diff of the first member of each group with each other member.
DIFF_FUNCTION = """({ groups, sources }) => groups.flatMap(({ members: [first, ...others] }) => others.map((member) => {
  const decode = (item) => decodeMemberLines(sources[item.path], item);
  return { member, ...diffLines(decode(first), decode(member)) };
}))"""


def run_javascript(function, argument):
    """Return the result of the JavaScript `function`, which can use the modules of the diff."""
    (node,) = require_programs("node")
    script = f"""
        import {{ json }} from "node:stream/consumers";
        import {{ diffLines }} from "./diff.js";
        import {{ computeLcs }} from "./lcs.js";
        import {{ decodeMemberLines }} from "./source-lines.js";
        console.log(JSON.stringify(({function})(await json(process.stdin))));
    """
    command = [node, "--input-type=module", "--eval", script]
    directory = ROOT / "src/astvec/reporters/assets"
    return json.loads(
        subprocess.check_output(command, input=json.dumps(argument).encode(), cwd=directory)
    )


def list_lines(diff, side):
    return [row[side] for row in diff["rows"] if row[side]]


def list_tokens(diff, side, diff_class="differs"):
    lines = list_lines(diff, side)
    return [
        token["text"]
        for line in lines
        for token in line["tokens"]
        if token["diffClass"] == diff_class
    ]


@pytest.fixture
def diff_sources(cli, tmp_path):
    """Return a function that diffs near-misses, and checks that Python lists the same lines."""

    def scan_and_diff(*sources):
        write_files(tmp_path / "p", {f"{index:03}.py": code for index, code in enumerate(sources)})
        cli("clones", "p", "--all-groups", "--no-semantic", "--threshold", "0.4", "-o", "r.html")
        diffs = run_javascript(DIFF_FUNCTION, read_page_data(tmp_path / "r.html"))
        diffs = [diff for diff in diffs if diff["member"]["kind"] == "near-miss"]
        for diff in diffs:
            for side, key in enumerate(("first_differs", "differs")):
                assert [
                    line["displayNumber"]
                    for line in list_lines(diff, side)
                    if line.get("hasMoved")
                    or any(token["diffClass"] == "differs" for token in line["tokens"])
                ] == [line for start, end in diff["member"][key] for line in range(start, end + 1)]
        return diffs

    return scan_and_diff


@pytest.mark.parametrize(
    ("replacements", "expected_left", "expected_right"),
    [
        pytest.param({'"paid"': '"void"'}, "paid", "void", id="literal"),
        pytest.param({"files.get": "data.get"}, "files", "data", id="inconsistent name"),
        pytest.param({"balance - total": "total - balance"}, "- total", "total -", id="swap"),
        pytest.param(
            {"balance - total": "balance - entry.fee - total"},
            "",
            "entry . fee -",
            id="inserted tokens",
        ),
        pytest.param(
            {"    return": "    log(rest)\n    return"}, "", "log ( remainder )", id="inserted line"
        ),
        pytest.param(
            {"    check(files, data, balance, total)\n": ""},
            "check ( files , data , balance , total )",
            "",
            id="deleted line",
        ),
        pytest.param(
            {"(entry, rest,": "(entry,\n        rest,", "> 0:": "> 1:"}, "0", "1", id="line break"
        ),
        pytest.param({"def pay": "def settle", "flush": "sync"}, "flush", "sync", id="own name"),
    ],
)
def test_edits_are_marked_but_consistent_renaming_is_not(
    diff_sources, replacements, expected_left, expected_right
):
    edited = PAY
    for old, new in (replacements | {"rest": "remainder"}).items():
        edited = edited.replace(old, new)
    (diff,) = diff_sources(PAY, edited)
    assert list_tokens(diff, 0) == expected_left.split()
    assert list_tokens(diff, 1) == expected_right.split()
    assert "remainder" in list_tokens(diff, 1, "renamed-token")


def test_line_in_another_block_differs(diff_sources):
    (diff,) = diff_sources(PAY, PAY.replace("        notify", "    notify"))
    assert diff["member"]["differs"] == diff["member"]["first_differs"] == [[6, 6]]


@pytest.mark.parametrize(
    ("callee", "expected"), [("files.{}", ["count"]), ('log("{}").get', ["count"]), ("{}", [])]
)
def test_own_name_is_renamed_only_in_a_recursive_call(diff_sources, callee, expected):
    left, right = (
        PAY.replace("pay", name).replace("files.get", callee.format(name))
        for name in ("count", "index")
    )
    (diff,) = diff_sources(left, right + "    assert rest\n")
    assert list_tokens(diff, 0) == expected


def test_identical_lines_are_not_marked_if_other_lines_suggest_a_renaming(diff_sources):
    calls = "".join(f"    {name}(NAME, 1)\n" for name in ("a", "b", "c", "d", "e", "f"))
    left, right = (
        PAY.replace("    return", calls.replace("NAME", name) + "    return")
        for name in ("files", "data")
    )
    (diff,) = diff_sources(left, right)
    assert diff["member"]["differs"] == diff["member"]["first_differs"] == [[10, 15]]


def test_edited_line_is_paired_with_the_most_similar_line(diff_sources):
    added_lines = (
        "    audit(entry, 1)\n    ledger.add(entry, rest, files.id)\n    log(files.name)\n"
    )
    (diff,) = diff_sources(
        PAY, PAY.replace("    ledger.add(entry, rest, files.name)\n", added_lines)
    )
    rows = [[line and line["displayNumber"] for line in row] for row in diff["rows"]]
    assert rows[7:10] == [[None, 8], [8, 9], [None, 10]]
    assert list_tokens(diff, 0) == ["name"]


def test_appended_item_does_not_mark_the_previous_line(diff_sources):
    left = PAY.replace("by=data.user)", "\n            by=data.user,\n        )")
    (diff,) = diff_sources(left, left.replace("user,\n", "user,\n            at=now,\n"))
    assert diff["member"]["differs"] == [[7, 7]]


@pytest.mark.parametrize("seed", range(3))
def test_javascript_and_python_agree_on_random_edits(diff_sources, seed):
    generator = random.Random(seed)
    words = ["files", "data", "balance", "total", "entry", "rest", "ledger", "other"]

    def edit_randomly():
        lines = PAY.splitlines(keepends=True)
        lines.insert(generator.choice([1, 2, 6, 7, 8, 9]), lines[generator.choice([1, 2, 6, 7, 8])])
        code = "".join(lines)
        for _ in range(generator.randint(1, 3)):
            old, new = generator.sample(words, 2)
            code = code.replace(
                old, generator.choice([new, old + "2"]), generator.choice([1, 2, -1])
            )
        return code.replace(", ", ",\n            ", generator.randint(0, 5))

    assert len(diff_sources(PAY, *(edit_randomly() for _ in range(40)))) > 20


def test_lcs_breaks_ties_like_rapidfuzz():
    generator = random.Random(0)
    cases = [
        [generator.choices("abc", k=generator.randrange(150)) for _ in "lr"] for _ in range(200)
    ]
    assert run_javascript("(cases) => cases.map((sides) => computeLcs(...sides))", cases) == [
        [
            [block.a + offset, block.b + offset]
            for block in Indel.opcodes(*case).as_matching_blocks()
            for offset in range(block.size)
        ]
        for case in cases
    ]


def test_very_large_pair_is_aligned_by_lines_and_flagged_as_approximate():
    function = """(lineCount) => {
      const [left, right] = ["a", "b"].map((edit) => Array.from({ length: lineCount }, (_, index) => ({
        depth: 0,
        tokens: [..."f(x,y,z)", index % 1000 ? String(index) : edit].map((key) => ({ key })),
      })));
      const { isApproximate } = diffLines(left, right);
      return [isApproximate, left.flatMap((line) => line.tokens).filter((token) => token.diffClass).length];
    }"""
    assert run_javascript(function, 4001) == [True, 5]
