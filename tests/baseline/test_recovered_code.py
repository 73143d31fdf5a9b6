"""Tests of baselines that were written while some functions did not parse."""

import json

from tests.support.files import write_files

CART = """class Cart {
    val items: List<String>
        field = mutableListOf()
}

fun tally(items: List<Int>): Int {
    var total = 0
    for (item in items) {
        if (item > 100) {
            total += discount(item, 9)
        } else {
            total += regular(item, 5)
        }
        audit(total, item, 7)
    }
    return total
}
"""
# What a baseline held for `CART` when the backing field hid its function.
STORED_TOKENS = "4aQ_x1rd_sjNY5x1CdCK2sefTk58Tdu26JT4726jTnZ2Tzv2"


def test_recovered_function_stays_accepted_and_its_copy_is_new(cli, tmp_path):
    records = [[path, "<top level>", STORED_TOKENS] for path in ("a.kt", "b.kt")]
    baseline = {"format": "astvec-baseline", "format_version": 2, "code": records, "groups": []}
    write_files(tmp_path, {"a.kt": CART, "b.kt": CART, "clones.json": json.dumps(baseline)})
    arguments = ("clones", ".", "--baseline", "clones.json", "--format", "json")
    assert cli(*arguments).json["summary"]["new"] == 0
    write_files(tmp_path, {"c.kt": CART})
    assert cli(*arguments).json["summary"]["new"] == 1
