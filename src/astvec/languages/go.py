"""Go."""

from astvec.languages.spec import DefinitionRule, Language, chain_rewrites, create_substitution

# Syntax that the grammar lacks.
_remove_new_syntax = chain_rewrites(
    # The type parameters of a method
    create_substitution(rb"^(func \([^()\n]*\) \w+)\[.*?\](?=\()", rb"\1"),
    # `new(1 + 2)`: the grammar expects a type, unless the callee is in parentheses.
    create_substitution(rb"\bnew\((?![\w.*\[\]]+\)(?<!\d\)))", b"(new)("),
)

GO = Language(
    name="go",
    aliases=("golang",),
    suffixes=".go",
    # Source text
    grammar_entry_points="tree_sitter_go.language",
    function_recovery_rewrites=(_remove_new_syntax,),
    function_header_pattern=r"func\b",
    # Functions
    functions="function_declaration method_declaration",
    bodies="block",
    lambdas="func_literal",
    lambda_bindings="short_var_declaration.left assignment_statement.left var_spec.name",
    lambda_names="*identifier",
    parameter_lists="parameter_list",
    argument_lists="argument_list",
    # Statements
    statements="if_statement>if_statement *_case",
    blocks="block",
    sequences="statement_list",
    else_parents="if_statement",
    wrappers="expression_statement parenthesized_expression expression_list literal_element "
    "*_string_literal",
    declarations="*declaration",
    expression_statements="expression_statement",
    # Leaves
    comments="comment",
    dropped="empty_statement",
    strings="*_string_literal_content",
    positional_separator_parents="slice_expression for_clause",
    # Variables
    variables="identifier",
    key_value_pairs="keyed_element",
    binders="parameter_declaration.name variadic_parameter_declaration.name var_spec.name "
    "short_var_declaration.left const_spec.name range_clause.left receive_statement.left "
    "type_switch_statement.alias",
    binding_patterns="expression_list",
    late_binders="short_var_declaration var_spec parameter_list",
    scopes="block if_statement for_statement *_switch_statement *_case function_type",
    # Tokens
    literals="escape_sequence rune_literal",
    field_lists="field_declaration_list",
    has_significant_newlines=True,
    # What a formatter may change
    parenthesized="parenthesized_expression",
    expression_parents="return_statement assignment_statement argument_list if_statement "
    "expression_statement",
    needs_parentheses="function_declaration function_type",
    # Fragments
    types="type_spec",
    operations="binary_expression",
    # Names of fragments
    type_names="*identifier",
    calls="call_expression",
    named_values="assignment_statement keyed_element short_var_declaration var_spec",
    value_wrappers="parenthesized_expression literal_element expression_list",
    # Definitions other than functions
    definition_rules=(
        DefinitionRule("struct", "type_spec.name", rb"(?:type )?\w+(?:\[.*?\])?\s+struct\b"),
        DefinitionRule("interface", "type_spec.name", rb"(?:type )?\w+(?:\[.*?\])?\s+interface\b"),
        DefinitionRule("type", "type_spec.name type_alias.name"),
        DefinitionRule("constant", "const_spec.name var_spec.name"),
    ),
    receiver_pattern=rb"func\s*\(\s*(?:\w+\s+)?\*?(\w+)",
    # Imports
    imports="import_declaration package_clause",
    import_bindings="assignment_statement",
    import_guards="if_statement",
    clauses="*_clause",
)
