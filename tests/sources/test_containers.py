"""Tests of code in notebooks, components and scripts without a suffix."""

import json

import pyarrow.parquet as pq
import pytest

from astvec.sources.containers import extract_component_scripts, extract_notebook_code
from tests.support.billing import TOTAL, found
from tests.support.files import write_files


def format_notebook(*cells):
    """Return the JSON of a notebook, given the type and the text of each cell."""
    records = [{"cell_type": kind, "source": text.splitlines(True)} for kind, text in cells]
    return json.dumps({"cells": records, "metadata": {}, "nbformat": 4}, indent=1)


CONTAINERS = {
    "n.ipynb": format_notebook(("markdown", "# Bills"), ("code", "%%bash\nls -l"), ("code", "!pip list\n" + TOTAL)),
    "p.astro": "---\nfunction first(a: number) { return a }\n---\n<p/>\n<script>function second() {}</script>",
    "v.vue": '<!-- <script>function no() {}</script> -->\n<script setup lang="ts" generic="T extends A<B>">\nfunction third(a: T) {}\n</script>',
    "tool": "#!/usr/bin/env -S node --no-warnings\nfunction fourth() {}",
}  # fmt: skip


@pytest.fixture
def project(tmp_path):
    return write_files(tmp_path, CONTAINERS | {"a.py": TOTAL})


def test_clone_in_notebook_is_located_by_cell_and_by_file_line(cli, project):
    (group,) = cli("clones", ".", "--format", "json").json["groups"]
    starts = [(member.get("cell"), member["start_line"]) for member in group["members"]]
    assert starts == [(None, 1), (3, 2)]
    assert "n.ipynb:cell 3:2-13" in cli("clones", ".").out
    line_number = cli("clones", ".", "--format", "gitlab").json[1]["location"]["lines"]["begin"]
    assert "def invoice_total" in CONTAINERS["n.ipynb"].split("\n")[line_number - 1]


def test_embed_reads_every_container(cli, project):
    cli("embed", *CONTAINERS, "-o", "vectors.parquet")
    assert pq.read_table("vectors.parquet")["id"].to_pylist() == [
        "n.ipynb:cell 3:2:invoice_total",
        "p.astro:2:first",
        "p.astro:5:second",
        "v.vue:3:third",
        "tool:2:fourth",
    ]


def test_notebook_cell_works_as_query_and_as_hit(cli, project):
    assert cli("search", "n.ipynb:cell 3:5", ".", "--format", "json").json[0]["path"] == "a.py"
    assert "def invoice_total(" in cli("search", "a.py", ".", "--top", 1).out


def test_inspect_reads_component(cli, project):
    assert "third" in cli("inspect", "v.vue").out


def test_malformed_notebook_is_skipped(scan):
    (skipped,) = scan({"a.py": TOTAL, "n.ipynb": '{"cells": 3}'})["skipped"]
    assert "not a notebook" in skipped["reason"]


@pytest.mark.parametrize(
    ("before", "after"), [("x = foo(1,", ""), ('text = """', '"""'), ("class A(", "1)")]
)
def test_unfinished_cell_does_not_hide_other_cells(scan, before, after):
    notebook = format_notebook(("code", before), ("code", TOTAL), ("code", after))
    assert found(scan({"a.py": TOTAL, "n.ipynb": notebook})) == [
        ("exact", ["a.py:invoice_total", "n.ipynb:invoice_total"])
    ]


@pytest.mark.parametrize(
    "magic",
    ["%%writefile cost.py", '%%file -a "my cost.py"', "%%python3", "%%script python", "%%px"],
)
def test_code_under_cell_magic_is_read(magic):
    source = extract_notebook_code(format_notebook(("code", f"{magic}\n{TOTAL}"), ("code", "go()")))
    assert source.text == f"\n{TOTAL}go()"


def test_submission_under_writefile_is_compared(scan):
    notebook = format_notebook(("code", "%%writefile cost.py\n" + TOTAL), ("code", "import cost"))
    report = scan({"ann/a.py": TOTAL, "bob/n.ipynb": notebook}, "--unit", "folder")
    assert len(report["groups"]) == 1


def test_cell_in_another_language_is_omitted_unless_it_is_the_only_code():
    cells = [("code", "%%writefile a.c\nint f() {}"), ("code", "!gcc a.c")]
    assert extract_notebook_code(format_notebook(*cells))[:2] == ("\nint f() {}\n", "c")
    source = extract_notebook_code(format_notebook(*cells, ("code", "go()")))
    assert (source.language, source.omitted_lines) == ("python", [2])


@pytest.mark.parametrize(
    ("suffix", "markup"),
    [
        (".vue", "<template><template/><template></template><script>fake()</script></template>"),
        (".vue", "<docs>Write `<script>` or <script>fake()</script></docs>"),
        (".vue", '<template><a title="</template><script>fake()</script>"/></template>'),
        (".vue", '<script type="x-shader/x-vertex">fake()</script>'),
        (".svelte", "{@html `<script>fake(${a})</script>`}<br>"),
        (".svelte", "<svelte:head><script>fake()</script></svelte:head>"),
        (".svelte", "<Script>fake()</Script><a on:click={() => a < b}>it's</a>"),
        (".svelte", '<style>a::after { content: "<script>fake()" }</style>'),
    ],
)
def test_only_real_scripts_are_taken_from_a_component(suffix, markup):
    text = f'{markup}\n<script data-type="json">real()</script>\n{markup}'
    assert extract_component_scripts(text, suffix).text == "\nreal()"


def test_script_in_an_unsupported_language_is_omitted():
    source = extract_component_scripts('<script lang="coffee">\nf = -> 1\n</script>', ".vue")
    assert (source.text, source.omitted_lines) == ("", [2])
