"""Functions from the examples, for tests that create clones of them."""

from tests.support.files import ROOT

INVOICES = (ROOT / "examples/billing/invoices.py").read_text().split("\n\n\n")
TOTAL, NOTICES, EXPORT = (text.rstrip() + "\n" for text in INVOICES[1:])
STEPS = [
    "conn = pool.acquire(timeout=5)", "conn.begin()", "cursor = conn.cursor()",
    "cursor.execute(query, params)", "rows = cursor.fetchall()", "count = len(rows)",
    "cursor.close()", "conn.commit()", "pool.release(conn)", "stats.add('rows', count)",
]  # fmt: skip


def with_steps(function, steps=STEPS):
    """Return `function` with the statements in `steps` inserted before its first loop."""
    prefix, suffix = function.split("    for ", 1)
    return prefix + "".join(f"    {step}\n" for step in steps) + "    for " + suffix


def found(report):
    """Return each group's kind, with its members as `path:name`."""
    return [
        (group["kind"], [f"{member['path']}:{member['name']}" for member in group["members"]])
        for group in report["groups"]
    ]
