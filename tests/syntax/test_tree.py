from tests.support.samples import read, statements


def test_statement_order_matches_the_xastnn_paper():
    """The example is figure 2 of that paper."""
    code = """while (i < 5) {
      if (a < 100) { temp = a; a = b; b = temp; }
      else a = a % 100;
      i = i + 1;
    }"""
    assert statements(code, "c", hide=False) == [
        "(while_statement while (binary_expression i < 5))",
        "<block>",  # the figure leaves out the markers of the loop's own block
        "(if_statement if (binary_expression a < 100))",
        "<block>",
        "(assignment_expression temp = a)",
        "(assignment_expression a = b)",
        "(assignment_expression b = temp)",
        "<end>",
        "else",
        "(assignment_expression a = (binary_expression a % 100))",
        "(assignment_expression i = (binary_expression i + 1))",
        "<end>",
    ]


def test_docstrings_and_quote_style_are_ignored():
    with_docstring = statements('def f():\n  """Doc."""\n  return "a"', "python")
    assert with_docstring == statements("def f(): return 'a'", "python")


def test_string_prefixes_and_slice_colons_are_kept():
    assert statements("x = b'a'", "python") != statements("x = 'a'", "python")
    assert statements("x = a[1:]", "python") != statements("x = a[:1]", "python")


def test_equal_subtrees_share_one_node():
    forest = read("f(a + 1)\ng(a + 1)\nf(a + 1)", "python").forest
    assert forest.statements[0] == forest.statements[2] != forest.statements[1]
    assert (forest.label == forest.labels.index("<binary_operator>")).sum() == 1
