"""PHP."""

import re

from astvec.languages.spec import DefinitionRule, Language


def _add_opening_tag(text: bytes) -> bytes:
    """Start PHP mode in a snippet, which would otherwise parse as HTML."""
    starts_in_code = re.match(rb"\s*(?:function|class|public|private|protected|static)\s", text)
    has_tag = re.search(rb"<\?(?:php|=|\s)", text, re.IGNORECASE) or re.match(rb"\s*<", text)
    return text if has_tag and not starts_in_code else b"<?php " + text


PHP = Language(
    name="php",
    suffixes=".php .phtml",
    interpreters=("php",),
    # Source text
    grammar_entry_points="tree_sitter_php.language_php",
    rewrites=(_add_opening_tag,),
    function_header_pattern=r".*\bfunction\b",
    class_bodies="declaration_list",
    # Functions
    functions="function_definition method_declaration",
    bodies="compound_statement",
    lambdas="anonymous_function arrow_function",
    lambda_bindings="assignment_expression.left",
    lambda_names="name variable_name",
    parameter_lists="formal_parameters",
    argument_lists="arguments",
    declarator_functions="function_definition",
    # Statements
    statements="*_statement else_if_clause catch_clause finally_clause",
    blocks="compound_statement colon_block declaration_list switch_block",
    sequences="else_clause text_interpolation",
    else_parents="else_clause",
    wrappers="expression_statement parenthesized_expression argument string encapsed_string "
    "array_element_initializer visibility_modifier primitive_type named_type",
    declarations="*declaration",
    expression_statements="expression_statement",
    # Leaves
    comments="comment",
    comment_pattern=rb"#(?!\[).*|//.*|/\*(?s:.*?)(?:\*/|\Z)",
    dropped="php_tag php_end_tag empty_statement heredoc_start heredoc_end",
    strings="string_content nowdoc_string text",
    atoms="variable_name",
    positional_separator_parents="for_statement",
    label_aliases={"method_declaration": "function_definition"},  # as it parses outside its class
    # Variables
    variables="variable_name function_call_expression>name",
    classes="declaration_list",
    non_local_pattern=r"[^$]|\$(?:this|GLOBALS|_[A-Z]+)$",
    has_implicit_declarations=True,
    # Tokens
    literals="escape_sequence",
    # What a formatter may change
    quote_equivalence="without_escapes",
    # Renaming
    keyed_names="property_promotion_parameter>variable_name",
    shared_declarations="global_declaration",
    # Fragments
    types="class_declaration interface_declaration trait_declaration enum_declaration "
    "anonymous_class",
    operations="binary_expression update_expression augmented_assignment_expression "
    "print_intrinsic echo_statement",
    directives="*namespace*",
    script_boundaries="text text_interpolation compound_statement",
    # Names of fragments
    type_names="name",
    calls="*call_expression object_creation_expression",
    named_values="*assignment* pair array_element_initializer property_declaration",
    value_wrappers="parenthesized_expression argument",
    constructor_names=("__construct",),
    # Definitions other than functions
    definition_rules=(
        DefinitionRule("class", "class_declaration.name"),
        DefinitionRule("interface", "interface_declaration.name trait_declaration.name"),
        DefinitionRule("enum", "enum_declaration.name"),
        DefinitionRule("module", "namespace_definition.name"),
        DefinitionRule("constant", "const_element"),
    ),
    definition_names="name",
    # Imports
    imports="php_tag namespace_use_declaration declare_statement require*_expression "
    "include*_expression",
    import_bindings="assignment_expression pair",
    namespace_names="namespace_definition>namespace_name",
    import_guards="if_statement try_statement",
    clauses="*_clause",
    # Other boilerplate
    decorators="attribute_list",
)
