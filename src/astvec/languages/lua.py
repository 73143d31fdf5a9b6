"""Lua."""

from astvec.languages.spec import DefinitionRule, Language, create_substitution

# The grammar lets a string without a closing quote run to the end of the file.
_remove_unterminated_strings = create_substitution(
    rb"""(?:--)?\[(=*)\[[\s\S]*?(?:\]\1\]|\Z)|--.*"""
    rb"""|(["'])(?:\\z\s*|\\[\s\S]|(?!\2).)*+\2|(?P<unterminated>["'].*)""",
    lambda match: b"" if match["unterminated"] else match[0],
)

# `Queue = {}`, `Queue = class()` or `Queue = Base:extend()`, but not `M = {}`.
_CLASS_PATTERN = rb"(?:local )?[A-Z][a-z]\w* = (?:\{\s*\}|setmetatable\b|[\w.:]*(?i:class|extend))"
_CONSTANT_PATTERN = rb"(?:local )?(?:\w+\.)?(?:[A-Z]\w+ *=(?! *require\b)|\w+ <const>)"

LUA = Language(
    name="lua",
    aliases=("luajit",),
    suffixes=".lua",
    interpreters=("lua", "luajit", "texlua"),
    # Source text
    grammar_entry_points="tree_sitter_lua.language",
    repairs=(_remove_unterminated_strings,),
    function_header_pattern=r".*\bfunction\b(?!.*\bend\b)",
    # Functions
    functions="function_declaration",
    lambdas="function_definition",
    lambda_bindings="assignment_statement field.name",
    lambda_names="identifier string_content",
    parameter_lists="parameters",
    argument_lists="arguments",
    qualified_names="*_index_expression",
    # Statements
    statements="elseif_statement",
    blocks="block",
    sequences="else_statement",
    else_parents="else_statement",
    wrappers="parenthesized_expression expression_list variable_list string field",
    declarations="variable_declaration",
    # Leaves
    comments="comment hash_bang_line",
    comment_pattern=rb"--\[=*\[(?s:.*?)(?:\]=*\]|\Z)|--.*",
    dropped="empty_statement",
    strings="string_content",
    # Variables
    variables="identifier",
    non_variables="attribute>identifier",
    method_operator=":",
    key_value_pairs="field",
    binders="variable_declaration parameters for_generic_clause for_numeric_clause.name",
    binding_patterns="assignment_statement variable_list",
    late_binders="variable_declaration for_generic_clause",
    scopes="block for_statement",
    callees="function_call>identifier",
    # Tokens
    extra_identifier_bytes=b"",
    extra_keywords="break",
    # What a formatter may change
    quote_equivalence="always",
    # Fragments
    operations="binary_expression",
    # Names of fragments
    calls="function_call",
    named_values="assignment_statement field",
    value_wrappers="parenthesized_expression expression_list",
    # Definitions other than functions. A module or a class is a table.
    definition_rules=(
        DefinitionRule("class", "assignment_statement", _CLASS_PATTERN),
        DefinitionRule("constant", "assignment_statement", _CONSTANT_PATTERN),
    ),
    receiver_pattern=rb"(?:function\s+)?(?:\w+\.)*(\w+)[.:]\w+\s*[(=]",
    # Imports
    import_functions="require",
    import_calls="function_call",
    import_bindings="field",
    import_guards="if_statement",
    clauses="else*_statement",
)
