"""The text renderer of clone reports."""


def test_top_limits_the_groups_and_counts_the_rest(cli, example_project):
    output = cli("clones", "src", "--top", 1, "--all-groups").out
    assert output.split("Written differently")[0].count("implementations") == 1
    assert "... and 2 more" in output
    assert "\x1b" not in output
    assert output.splitlines()[-1].startswith("7 files scanned: 4 groups")
