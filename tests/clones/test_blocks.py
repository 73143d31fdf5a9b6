"""Block clones: repeats of tokens that are not whole fragments."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from astvec.index.minhash import winnow_kgrams
from astvec.index.tables import KgramTable
from astvec.matching.repeats import find_repeats
from tests.support.billing import EXPORT, STEPS, TOTAL, with_steps
from tests.support.clone_reports import summarize_locations


def test_pasted_statements_are_a_block_even_if_renamed_or_undeclared(scan):
    original = with_steps(EXPORT.replace("folder, archive", "folder, archive, pool, query"))
    pasted = with_steps(TOTAL, [step.replace("conn", "link") for step in STEPS])
    (group,) = scan({"a.py": original, "b.py": pasted})["groups"]
    assert group["kind"] == "block"
    assert [
        (member["name"], member["start_line"], member["end_line"]) for member in group["members"]
    ] == [
        ("export_invoices", 12, 21),
        ("invoice_total", 4, 13),
    ]


def test_long_repeat_inside_one_expression_is_a_block(scan):
    entries = "".join(f"        'key{n}': row.field{n}(),\n" for n in range(54))

    def build_function(word):
        statements = "".join(
            f"    {word}{n}.{word}_{n}({word.upper()}{n}.{word}.{word}{n}s)\n" for n in range(60)
        )
        return f"def {word}(row):\n{statements}    return {word}({{\n{entries}    }})\n"

    assert summarize_locations(
        scan({"a.py": build_function("export"), "b.py": build_function("audit")})
    ) == [("block", ["a.py:62-117 export", "b.py:62-117 audit"])]


def test_consecutive_short_methods_in_different_classes_are_one_block(scan):
    shared = "".join(
        f"    def get{n}(self):\n        return self.data[{n}].part{n}()\n\n" for n in range(8)
    )
    report = scan(
        {"a.py": f"class A:\n{shared}    x = 1", "b.py": f"class B(Base):\n    y = f()\n{shared}"}
    )
    assert summarize_locations(report) == [
        ("block", ["a.py:2-24 get0 ... get7", "b.py:3-25 get0 ... get7"])
    ]


def test_tandem_repeat_forms_one_group(scan):
    (group,) = scan({"a.py": with_steps(TOTAL, STEPS * 4)})["groups"]
    assert [member["start_line"] for member in group["members"]] == [4, 14, 24, 34]


@given(st.integers(0, 999), st.integers(31, 200))
def test_planted_repeat_is_found_at_its_full_length(seed, length):
    rng = np.random.default_rng(seed)
    codes = rng.integers(2, 5000, 1000).astype(np.uint16)
    first, second = rng.integers(1, 250), rng.integers(501, 750)
    codes[second : second + length] = codes[first : first + length]
    codes[[first - 1, first + length]] = 6000
    file_offsets = np.array([0, 500, 1000])
    kgrams = KgramTable(*winnow_kgrams(codes, file_offsets, 0))
    repeats = find_repeats(codes, codes, kgrams, file_offsets)
    assert list(zip(repeats.first, repeats.second, repeats.length, strict=True)) == [
        (first, second, length)
    ]


def test_block_requires_consistently_renamed_variables(scan):
    methods = ["load", "merge", "filter", "sort", "index", "encode", "sign", "upload", "verify"]

    def build_steps(receivers):
        calls = zip(receivers, methods, strict=True)
        return [f"{name}.{method}(limit.{method}_size, retry=True)" for name, method in calls]

    original = with_steps(EXPORT.replace("archive):", "a, b, c, limit):"), build_steps("abc" * 3))

    def scan_kinds(receivers):
        pasted = with_steps(TOTAL.replace("rates):", "x, y, z, limit):"), build_steps(receivers))
        report = scan({"a.py": original, "b.py": pasted}, "--no-semantic")
        return [group["kind"] for group in report["groups"]]

    assert scan_kinds("xyzxyzxyz") == ["block"]
    assert scan_kinds("xxxyyyzzz") == []


def test_block_starts_and_ends_at_whole_statements(scan):
    shared = "".join(f"    {step}\n" for step in STEPS)
    template = "def {0}(pool, query):\n{1}    check(\n        {2},\n        pool.size,\n    )\n{3}    if query.ready:\n        {4}\n"
    first = template.format("first", "    x = 1\n" * 14, "[1, 2]", shared, "raise Stop")
    second = template.format(
        "second", "    del pool.cache[query.key]\n" * 14, "other()", shared, "pass"
    )
    (group,) = scan({"a.py": first, "b.py": second}, "--threshold", 0.99)["groups"]
    assert group["kind"] == "block"
    lines = [(member["start_line"], member["end_line"]) for member in group["members"]]
    assert lines == [(20, 19 + len(STEPS))] * 2
