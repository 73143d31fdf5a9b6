"""Tests of `astvec dedup`."""

import csv
import random
from typing import NamedTuple

import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from astvec.cli.main import main
from astvec.dedup import deduplicator
from tests.support.billing import EXPORT, NOTICES, TOTAL
from tests.support.files import write_files, write_jsonl
from tests.support.samples import SAMPLES, disguise_sample, prefixes

RENAMED = TOTAL.replace("invoice_total", "due").replace("subtotal", "net")
EDITED = RENAMED.replace("    tax =", "    check(net)\n    tax =")


class OutputRow(NamedTuple):
    cluster: int
    match: str = ""  # empty if the row is kept
    kind: str = ""


@pytest.fixture(autouse=True, scope="module", params=["all_rows", "prefilter"])
def select_mode(request):
    """Run each test with and without the prefilter, which must not change a result."""
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "prefilter":
            patch.setattr(deduplicator, "MIN_PREFILTER_ROW_COUNT", 1)
        yield


@pytest.fixture
def run_dedup(cli, tmp_path):
    """Return a function that deduplicates Python sources and returns an `OutputRow` for each."""

    def run(sources, *options):
        write_jsonl(tmp_path / "table.jsonl", [{"content": source} for source in sources])
        result = cli("dedup", "table.jsonl", "--language", "python", "-o", "output.csv", *options)
        assert result.status == 0, result.err
        rows = list(csv.DictReader((tmp_path / "output.csv").read_text().splitlines()))
        assert [row["id"] for row in rows] == [str(index) for index in range(len(sources))]
        assert all((row["keep"] == "True") == (not row["match"]) for row in rows)
        return [OutputRow(int(row["cluster"]), row["match"], row["kind"]) for row in rows]

    return run


def test_duplicate_refers_to_earlier_row(run_dedup):
    sources = [TOTAL, "", NOTICES, "# only a comment", f"# note\n{TOTAL}", RENAMED, EDITED, EDITED]
    assert run_dedup(sources) == [
        *map(OutputRow, range(4)),
        OutputRow(0, "0", "exact"),
        OutputRow(0, "0", "renamed"),
        OutputRow(0, "0", "near-miss"),
        OutputRow(0, "0", "near-miss"),
    ]
    assert run_dedup(sources, "--threshold", 1)[6] == OutputRow(6)


def test_top_level_variables_of_script_may_be_renamed(run_dedup):
    script = "total = 0\nfor i in range(int(input())):\n    total += i * i\nprint(total)\n"
    renamed = "s = 0\nfor k in range(int(input())):\n    s += k * k\nprint(s)\n"
    assert run_dedup([script, renamed])[1].kind == "renamed"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (">= 100", "> 100"),
        ("0.95", "0.85"),
        ("round(", "min("),
        ("rates.get", "rates.pop"),
        ("subtotal + tax", "subtotal + tax + 1"),
        ("subtotal + tax", "subtotal + subtotal"),
        ("subtotal + tax, 2", "subtotal + tax(2)"),
    ],
)
def test_short_function_with_replaced_statement_is_kept(run_dedup, old, new):
    assert old in TOTAL
    assert run_dedup([TOTAL, TOTAL.replace(old, new)])[1] == OutputRow(1)


def format_steps(steps):
    """Return a function with one distinct statement for each number in `steps`."""
    lines = [f"    x = op{step}(x, c{step}.v{step}, {step})\n" for step in steps]
    return f"def f(x):\n{''.join(lines)}    return x\n"


def test_long_function_with_replaced_statement_is_dropped(run_dedup):
    source = format_steps(range(30))
    assert run_dedup([source, source.replace("op7", "other")])[1] == OutputRow(0, "0", "near-miss")


@pytest.mark.parametrize(
    ("body", "kind"), [("None", ""), ("self.a", ""), ("self.a + 1", "renamed")]
)
def test_name_of_function_counts_only_if_body_is_trivial(run_dedup, body, kind):
    sources = [f"def {name}(self):\n    return {body}\n" for name in ("width", "height")]
    assert run_dedup(sources)[1].kind == kind


def test_very_short_function_with_inserted_statement_is_dropped(run_dedup):
    source = "def mean(xs):\n    total = sum(xs)\n{}    return total / len(xs)\n"
    assert run_dedup([source.format(""), source.format("    unused = 0\n")])[1].kind == "near-miss"


def test_unparsed_lines_are_named(cli, tmp_path):
    write_jsonl(tmp_path / "table.jsonl", [{"code": f"{TOTAL})) $ ((\n", "lang": "python"}] * 2)
    assert "partly read table.jsonl, id 0" in cli("dedup", "table.jsonl", "-o", "output.csv").err


def test_other_solution_in_shared_template_is_kept(run_dedup):
    template = format_steps(range(200)) + "def main():\n    n = int(input())\n    print({})\n"
    assert run_dedup([template.format("n // 3"), template.format("n > 999")])[1] == OutputRow(1)


@pytest.mark.parametrize("seed", range(3))
def test_every_dropped_row_matches_a_kept_row(run_dedup, seed):
    starts = random.Random(seed).choices(range(30), k=60)
    rows = run_dedup([format_steps(range(start, start + 30)) for start in starts])
    matches = {index: int(row.match) for index, row in enumerate(rows) if row.match}
    assert any(row.kind == "near-miss" for row in rows)
    for index, match in matches.items():
        assert match not in matches
        assert abs(starts[index] - starts[match]) <= 2


@pytest.mark.parametrize(
    ("callee", "is_copy"), [("self.data.", False), ("", False), ("self.", True)]
)
def test_call_with_name_of_method_is_renamed_only_if_recursive(run_dedup, callee, is_copy):
    template = (
        "class Text:\n  def {0}(self, sub, start=0):\n    if isinstance(sub, Text):\n"
        "      sub = sub.data\n    return {1}{0}(sub, start)\n"
    )
    rows = run_dedup([template.format(name, callee) for name in ("count", "index")])
    assert bool(rows[1].match) == is_copy


@pytest.mark.parametrize(
    ("language", "template"),
    [
        ("python", 'def {0}(text):\n    """{1}"""\n'),
        ("python", 'from typing import List\ndef {0}(text: List):\n    """{1}"""\n    pass\n'),
        ("python", TOTAL + 'def {0}(text):\n    """{1}"""\n'),
        ("javascript", "// {1}\nfunction {0}(text) {{\n"),
        ("java", "class A {{\n  /** {1} */\n  void {0}(String text) {{}}\n}}"),
        ("go", "// {1}\nfunc {0}(text string) bool {{\n}}"),
        ("rust", "/// {1}\nfn {0}(text: &str) -> bool {{ todo!() }}"),
        ("ruby", "# {1}\ndef {0}(text)\nend"),
    ],
)
def test_prompts_are_copies_only_with_equal_documentation(run_dedup, language, template):
    prompts = [("f", "Parse a date."), ("g", "Test a prime."), ("f", "Sort."), ("f", "Sort. ")]
    rows = run_dedup([template.format(*prompt) for prompt in prompts], "--language", language)
    assert [row.match for row in rows] == ["", "", "", "2"]


def test_against_drops_only_matches_of_reference_table(run_dedup, tmp_path):
    write_jsonl(tmp_path / "train.jsonl", [{"id": "a", "text": EXPORT}, {"id": "b", "text": TOTAL}])
    assert run_dedup([NOTICES, NOTICES, EDITED, EXPORT, EDITED], "--against", "train.jsonl") == [
        OutputRow(0),
        OutputRow(1),
        OutputRow(2, "b", "near-miss"),
        OutputRow(3, "a", "exact"),
        OutputRow(2, "b", "near-miss"),
    ]


@pytest.fixture
def shard_directory(tmp_path):
    directory = tmp_path / "shards"
    write_files(directory, {"_SUCCESS": ""})
    (directory / "nested").mkdir()
    for name, sources in (("a", [TOTAL, None]), ("nested/b", [NOTICES, RENAMED])):
        frame = pandas.DataFrame({"body": sources, "lang": "Python"})
        frame.to_parquet(directory / f"{name}.parquet")
    return directory


def test_shards_are_read_as_one_table(cli, shard_directory):
    command = "dedup", shard_directory, "-o", "output.parquet"
    assert cli(*command).failed_with("--code-column")
    result = cli(*command, "--code-column", "Body")
    assert "id 1: no code in it" in result.err
    assert "kept 3 of 4 rows" in result.err
    last_row = pandas.read_parquet("output.parquet").iloc[3].tolist()
    assert last_row == ["3", False, 0, "0", "renamed", 1.0]


@pytest.mark.parametrize(
    ("input_path", "output_path", "message"),
    [
        ("shards", "shards/output.parquet", "among the shards"),
        ("shards/a.parquet", "shards/a.parquet", "is an input"),
        ("shards", "output.txt", ".parquet or a .csv"),
    ],
)
def test_invalid_output_path_is_rejected(cli, shard_directory, input_path, output_path, message):
    assert cli("dedup", input_path, "-o", output_path).failed_with(message)


@given(prefixes, st.randoms())
@settings(max_examples=5)
def test_disguised_copy_clusters_with_original_in_every_language(tmp_path_factory, prefix, rng):
    originals = [{"code": code, "language": language} for language, code in SAMPLES.items()]
    copies = [row | {"code": disguise_sample(row["language"], prefix, rng)} for row in originals]
    table = write_jsonl(tmp_path_factory.mktemp("dedup") / "table.jsonl", originals + copies)
    output = table.with_name("output.parquet")
    assert main(["dedup", str(table), "-o", str(output)]) == 0
    assert pandas.read_parquet(output)["cluster"].tolist() == [*range(len(SAMPLES))] * 2
