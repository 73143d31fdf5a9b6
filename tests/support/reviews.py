"""Source code for the tests of `astvec review` and the servers."""

import re

from tests.support.billing import NOTICES, TOTAL
from tests.support.files import ROOT

RENAMED_TOTAL = TOTAL.replace("invoice_total", "amount").replace("subtotal", "net")
# Two independent implementations of the edit distance.
PYTHON_EDIT_DISTANCE = (ROOT / "examples/reports/stock.py").read_text().split("\n\n\n")[-1]
JAVASCRIPT_EDIT_DISTANCE = (ROOT / "examples/web/suggest.js").read_text()
# The initial commit in the tests of the servers.
SERVED_FILES = {
    "a.py": TOTAL + NOTICES,
    "web/b.js": f"/** Counts the edits. */\n{JAVASCRIPT_EDIT_DISTANCE}",
    "c.py": NOTICES,
}


def add_guard(function):
    """Return `TOTAL` or `RENAMED_TOTAL` with an early return inserted."""
    guard = "    if not items:\n        return 0\n"
    return re.sub(r"    (subtotal|net) = 0\n", lambda match: guard + match[0], function)
