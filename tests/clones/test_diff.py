"""The differing lines of a near-miss."""

from astvec.index.tables import to_token_codes
from astvec.utils.hashing import hash_words
from tests.support.billing import TOTAL


def test_near_miss_reports_its_differing_lines(scan):
    edited = TOTAL.replace("    tax =", "    audit(subtotal)\n    tax =")
    near_miss = scan({"a.py": TOTAL, "b.py": edited})["groups"][0]["members"][1]
    assert (near_miss["differs"], near_miss["first_differs"]) == ([[11, 11]], [])


def test_field_with_the_name_of_its_method_does_not_differ(scan):
    code = TOTAL.replace("(items,", "(self, items,").replace(
        "    tax =", "    self.count = 1\n    tax ="
    )
    files = {
        "a.py": code.replace("invoice_total", "count"),
        "b.py": code.replace("0.95", "0.5"),
    }
    assert scan(files)["groups"][0]["members"][1]["differs"] == [[9, 9]]


def test_name_with_the_code_of_a_block_marker_does_not_move_lines(scan):
    names = [f"name{number}" for number in range(200_000)]
    marker_code, *codes = to_token_codes(hash_words(" ".join(["<end>", *names]))).tolist()
    edited = TOTAL.replace("invoice_total", names[codes.index(marker_code)]).replace("0.95", "0.5")
    assert scan({"a.py": TOTAL, "b.py": edited})["groups"][0]["members"][1]["differs"] == [[9, 9]]
