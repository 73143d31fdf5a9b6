"""Bash, and the POSIX shell."""

import re

from astvec.languages.spec import DefinitionRule, Language, chain_rewrites, create_substitution

# The grammar fails on a `case` pattern that mixes quotes with several other parts.
_simplify_case_patterns = create_substitution(
    rb"""^([ \t]*)(?=.*[*\]]["']|.*["'][*\[])"""
    rb"""(?:"(?:\\.|[^"\\\n])*"|'[^'\n]*'|\\.|[^\s"'\\()#$]| \| )++\)""",
    rb"\1*)",
)

# It also fails on some operands of an expansion: `${a%%]*}`, `${a#*\"}`, `${a:+$b;}`.
_remove_expansion_operands = create_substitution(
    rb"\$\{\w+(?P<operand>(?:[#%]|:[-+$])(?:\\.|\$\{[^{}\n]*\}|[^}\n])*+)\}",
    lambda match: (
        match[0].replace(match["operand"], b"")
        if re.search(rb"[\\\];]|:\$", match["operand"])
        else match[0]
    ),
)

_remove_unsupported_syntax = chain_rewrites(
    create_substitution(rb"\b(?:0x|\d+#)(?=\$)", b""),  # the base in `$((16#$digits))`
    create_substitution(rb"(?<=\d)<>", b"<"),  # open for reading and writing
)

# A command that takes the names of variables, or the condition of `for ((i = 0; i < n; i++))`.
_VARIABLE_COMMAND_PATTERN = (
    rb"(?:\w+=\S* )*(?:read|mapfile|readarray|getopts)\s|\w+ ?[<>][^;\n]*;[^;\n]*\)\)"
)

BASH = Language(
    name="bash",
    aliases=("shell",),
    suffixes=".sh .bash",
    interpreters=("bash", "sh", "dash", "ash", "ksh"),
    # Source text
    grammar_entry_points="tree_sitter_bash.language",
    repairs=(_simplify_case_patterns, _remove_expansion_operands, _remove_unsupported_syntax),
    function_header_pattern=r"(?:function\s+)?[\w:.-]+\s*\(\)|function\s+[\w:.-]+\s*(?:\{|$)",
    # Functions
    functions="function_definition",
    # Statements. The branches of `if` and `case` have no block node.
    statements="if_statement>* elif_clause>* subshell>* case_item case_item>*command "
    "case_item>*_statement case_item>variable_assignment* case_item>list case_item>pipeline",
    blocks="compound_statement do_group",
    sequences="else_clause",
    else_parents="else_clause",
    wrappers="command_name string",
    # Leaves
    comments="comment",
    comment_pattern=rb"#(?<![^\s;]#).*",
    dropped="heredoc_start heredoc_end",
    strings="string_content raw_string ansi_c_string heredoc_content",
    positional_separator_parents="c_style_for_statement",
    deleted_text_patterns={"raw_string": r"^'|'$"},
    # Variables. A function's own variables count as local without `local`, which POSIX lacks.
    variables="variable_name function_definition>word command_name>word subscript>word "
    "postfix_expression>word",
    variable_arguments="command>word binary_expression>word",
    variable_command_pattern=_VARIABLE_COMMAND_PATTERN,
    binders="variable_assignment.name declaration_command for_statement.variable command.argument",
    non_local_pattern=r"[A-Z\d_]+$",  # the environment, and the positional parameters
    callees="command_name>word",
    has_function_namespace=True,
    # Tokens
    extra_identifier_bytes=b"",
    extra_keywords="break continue exit return",
    words="command>word command_name>word function_definition>word test_operator",
    literals="concatenation>word regex extglob_pattern",
    templates="string heredoc_body",
    has_significant_newlines=True,
    # What a formatter may change
    optional_token_parents="function_definition",  # `function f {` is `f() {`
    braced_variables="expansion",
    has_optional_semicolons=True,
    # Renaming
    shared_declarations="declaration_command",
    # Fragments
    operations="command",
    # Definitions other than functions
    definition_rules=(
        DefinitionRule(
            "constant", "variable_assignment.name", rb"readonly |(?:\w+ (?:-\w+ )?)?[A-Z_]\w*="
        ),
    ),
    definition_names="variable_name",
    # Imports
    import_functions="source .",
    import_calls="command",
    import_guards="if_statement",
    clauses="*_clause",
)
