"""Python 2 and 3."""

import re
from functools import reduce

from astvec.errors import SourceError
from astvec.languages.spec import DefinitionRule, Language, chain_rewrites, create_substitution

# From about 380 levels the grammar overruns a buffer and crashes. Python itself allows 100.
MAX_INDENT_LEVELS = 300
_BACKSLASH_ONLY_LINE = re.compile(rb" *\\\n")

# Brackets with their content, nested up to three deep.
_BRACKETED = reduce(
    lambda inner, _: rb"[\[({](?:[^\[\](){}]|%s)*+[\])}]" % inner, range(3), rb"(?!)"
)

# Syntax that is newer than the grammar.
_remove_new_syntax = chain_rewrites(
    # `lazy import os`
    create_substitution(rb"^([ \t]*)lazy[ \t]+(?=import\b|from\b)", rb"\1"),
    # The default in `def f[T = int]`
    create_substitution(
        rb"\b(?:def|class|type)[ \t]+\w+\[(?:[^\[\]]|\[[^\[\]]*\])*\]",
        lambda header: re.sub(rb"=(?:[^\[\],\n]|\[[^\[\]\n]*\])*", b"", header[0]),
    ),
)

# `{**table for table in tables}`, `[*(a or b) for ...]`. The grammar accepts a single star before
# a name. The `for` must belong to the star's own bracket.
_remove_comprehension_unpacking = create_substitution(
    rb"([\[({]\s*)\*(?:\*|(?!\w))(?=(?:[^\[\](){},]|%s)*?\bfor\b)" % _BRACKETED, rb"\1"
)

_BRACKET_OR_SKIPPED_TEXT = re.compile(
    rb"(?P<open>[\[({])|(?P<close>[\])}])|#[^\n]*"
    rb"""|(?P<quote>"{3}|'{3}|"|')(?:\\.|(?!(?P=quote)).)*+(?P=quote)?""",
    re.DOTALL,
)


def _indent_continuation_lines(text: bytes) -> bytes:
    """Indent the lines in brackets at least as far as their statement, as the grammar requires."""
    parts, position = [], 0
    pending: list[tuple[int, int]] = []  # the code between the tokens since the outermost bracket
    depth = previous_stop = 0
    for token in _BRACKET_OR_SKIPPED_TEXT.finditer(text):
        if depth:
            pending.append((previous_stop, token.start()))
        previous_stop = token.end()
        depth = max(0, depth + bool(token["open"]) - bool(token["close"]))
        if depth or not pending:
            continue
        if text.find(b"\n", pending[0][0], previous_stop) >= 0:
            line = text[text.rfind(b"\n", 0, pending[0][0]) + 1 : pending[0][0]]
            indent = line[: len(line) - len(line.lstrip())]
            for start, stop in pending:
                code = re.sub(rb"\n(?!\n|%s)" % indent, b"\n" + indent, text[start:stop])
                parts += [text[position:start], code]
                position = stop
        pending.clear()
    return b"".join([*parts, text[position:]])


def _check_indent_levels(text: bytes) -> bytes:
    """Return `text`, or raise `SourceError` if it has over `MAX_INDENT_LEVELS` indent widths."""
    if b" " * MAX_INDENT_LEVELS in text or _has_irregular_indents(text):
        indents = set(re.findall(rb"[\n\f]((?:[ \t]|\\\n)+)", text))
        widths = {indent.count(b" ") + 8 * indent.count(b"\t") for indent in indents}
        if len(widths) > MAX_INDENT_LEVELS:
            raise SourceError(f"more than the limit of {MAX_INDENT_LEVELS} depths of indentation")
    return text


def _has_irregular_indents(text: bytes) -> bool:
    """Return whether tabs, form feeds or lines with only a backslash may add to an indent."""
    line_starts = (text.rfind(b"\n", 0, end.start()) + 1 for end in re.finditer(rb"\\\n", text))
    return (
        b"\t" in text
        or b"\f" in text
        or any(_BACKSLASH_ONLY_LINE.match(text, start) for start in line_starts)
    )


PYTHON = Language(
    name="python",
    aliases=("python2", "python3"),
    suffixes=".py .pyw",
    interpreters=("python", "pypy", "uv"),
    # Source text
    grammar_entry_points="tree_sitter_python.language",
    rewrites=(_check_indent_levels,),
    repairs=(_remove_new_syntax,),
    function_recovery_rewrites=(_remove_comprehension_unpacking, _indent_continuation_lines),
    function_header_pattern=r"(?:async\s+)?def\b",
    # Functions
    functions="function_definition",
    lambdas="lambda",
    lambda_bindings="assignment.left",
    lambda_names="identifier",
    parameter_lists="parameters lambda_parameters",
    argument_lists="argument_list",
    declarator_functions="function_definition",
    # Statements
    statements="elif_clause except_clause finally_clause",
    blocks="block",
    sequences="else_clause decorated_definition",
    else_parents="else_clause",
    wrappers="expression_statement parenthesized_expression string type dotted_name "
    "case_pattern with_clause with_item interpolation",
    expression_statements="expression_statement",
    # Leaves
    comments="comment",
    comment_pattern=rb"#.*|\"\"\"(?s:.*?)\"\"\"|'''(?s:.*?)'''",
    dropped="string_end line_continuation",
    docstrings="string concatenated_string",
    strings="string_content",
    positional_separator_parents="slice",
    deleted_text_patterns={"string_start": r"""["'uUfF]"""},
    # Optional types
    type_annotations="type",
    typed_wrappers="typed_parameter",
    untyped_kinds={"typed_default_parameter": "default_parameter"},
    # Variables
    variables="identifier",
    non_variables="type>identifier",
    key_value_pairs="keyword_argument keyword_pattern dotted_name",
    binders="*parameters assignment.left augmented_assignment.left for_statement.left "
    "for_in_clause.left named_expression.name as_pattern_target case_pattern",
    binding_patterns="pattern_list tuple_pattern list_pattern *splat_pattern "
    "*default_parameter.name typed_parameter tuple list union_pattern keyword_pattern as_pattern "
    "dotted_name",
    late_binders="*parameters",
    global_declarations="global_statement",
    scopes="*_comprehension generator_expression",
    classes="class_definition",
    # Tokens
    literals="format_specifier",
    has_significant_newlines=True,
    indented_blocks="block",
    # What a formatter may change
    quote_equivalence="always",
    string_openers="string_start",
    tuples="tuple tuple_pattern subscript",
    parenthesized="parenthesized_expression",
    expression_parents="return_statement raise_statement assert_statement assignment "
    "augmented_assignment pair keyword_argument argument_list if_statement elif_clause "
    "while_statement expression_statement",
    needs_parentheses="yield named_expression",
    # Renaming
    shared_declarations="global_statement nonlocal_statement",
    # Fragments
    types="class_definition",
    operations="binary_operator comparison_operator augmented_assignment print_statement",
    # Names of fragments
    type_names="identifier",
    calls="call",
    named_values="assignment augmented_assignment pair keyword_argument",
    value_wrappers="parenthesized_expression expression_list",
    constructor_names=("__init__",),
    # Definitions other than functions
    definition_rules=(
        DefinitionRule("class", "class_definition.name"),
        DefinitionRule("type", "type_alias_statement.left"),
        DefinitionRule("constant", "assignment.left", rb"_*[A-Z]\w*\s*[:=]"),
    ),
    # Imports
    imports="*import_statement import_from_statement",
    export_lists="__all__",
    import_bindings="assignment pair",
    import_guards="if_statement try_statement",
    clauses="*_clause",
    # Other boilerplate
    decorators="decorator",
)
