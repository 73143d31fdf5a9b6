"""The Markdown renderer."""

from tests.support.reports import SPECIAL_FILE_NAME


def test_backticks_in_paths_and_code_do_not_close_their_delimiters(cli, changed_repository):
    output = cli("review", "--format", "markdown").out
    assert f"`` {SPECIAL_FILE_NAME}:1-12 `` in `invoice_total`\n````diff\n" in output
    assert "\n- 5  if invoice.paid or days < 7:\n+ 5  if invoice.paid or days < 9:\n" in output


def test_top_limits_the_findings_and_counts_the_rest(cli, changed_repository):
    assert "... and 1 more." in cli("review", "--format", "markdown", "--top", 1).out


def test_group_members_are_list_items(cli, changed_repository):
    assert "- `a.py:1-12` in `invoice_total`" in cli("clones", ".", "--format", "markdown").out
