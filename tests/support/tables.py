"""Rendering of rows as CSV text."""

import csv
import io


def format_csv(rows, delimiter=","):
    """Return `rows`, which are dicts with the same keys, as CSV with a header."""
    output = io.StringIO()
    writer = csv.DictWriter(output, rows[0], delimiter=delimiter)
    writer.writeheader()
    writer.writerows(rows)
    return output.getvalue()
