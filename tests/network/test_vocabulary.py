"""The mapping from labels to embedding table rows."""

from dataclasses import replace

from tests.support.networks import build_network


def test_unseen_identifiers_share_rows_through_subtokens():
    module, _ = build_network("xastnn", ["readFile(userName)"] * 3)
    vocabulary = replace(module.vocabulary, bucket_count=4096)

    def get_rows(label):
        return set(vocabulary.build_bags([label]).rows.tolist())

    assert get_rows("user_file") < get_rows("readFile") | get_rows("userName")
    assert get_rows("zebraCount") & get_rows("zebra_total")
    assert not get_rows("zebra") & get_rows("giraffe")
