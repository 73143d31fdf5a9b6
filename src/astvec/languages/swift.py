"""Swift."""

from astvec.languages.c import resolve_conditionals
from astvec.languages.spec import DefinitionRule, Language, chain_rewrites, create_substitution

_MODIFIERS_PATTERN = rb"(?:(?:@\w+(?:\(.*\))?|[a-z]+(?:\(\w+\))?)\s+)*?"

# The grammar lacks the empty tuple as a value, as in `.success(())`.
_replace_empty_tuples = create_substitution(
    rb"(\(|[:,=] |\breturn )\(\)(?! *(?:->|in\b|async\b|throws\b|\{))", rb"\1nil"
)

# Syntax that the grammar lacks.
_remove_new_syntax = chain_rewrites(
    create_substitution(rb"^[ \t]*(?:@_lifetime|#warning|#error)\(.*\)$", b""),
    create_substitution(rb"(\bswitch|\breturn|=) (?:consume|unsafe) (?=\w)", rb"\1 "),
    create_substitution(rb"\b[A-Z]\w*::(?=\w)", b""),  # a module selector
)

SWIFT = Language(
    name="swift",
    suffixes=".swift",
    interpreters=("swift",),
    # Source text
    grammar_entry_points="tree_sitter_swift.language",
    repairs=(_replace_empty_tuples, _remove_new_syntax, resolve_conditionals),
    function_header_pattern=r"(?:@?\w+(?:\(\w+\))? )*(?:func |init[?!]?[(<]|deinit\b|subscript\b)",
    # Functions. A property's getter or observer is a lambda that its declaration names.
    functions="function_declaration init_declaration deinit_declaration subscript_declaration",
    bodies="function_body computed_property",
    lambdas="lambda_literal willset_didset_block property_declaration>computed_property",
    lambda_bindings="property_declaration.name",
    lambda_names="simple_identifier",
    unlisted_parameters="parameter",
    argument_lists="value_arguments",
    template_arguments="type_parameters",
    keyword_names={"init_declaration": "init"},  # also `init?`
    # Statements
    statements="switch_entry catch_block computed_getter computed_setter *set_clause "
    "if_statement>else if_statement>if_statement",
    blocks="statements class_body enum_class_body protocol_body",
    wrappers="function_body call_suffix navigation_suffix value_argument value_argument_label "
    "directly_assignable_expression tuple_expression *string_literal interpolated_expression "
    "boolean_literal self_expression user_type type_annotation pattern switch_pattern "
    "value_binding_pattern try_operator *_modifier",
    # Leaves
    comments="comment multiline_comment shebang_line",
    strings="*line_str_text raw_str_part raw_str_end_part",
    has_nested_tokens=True,
    # Variables
    variables="simple_identifier",
    non_variables="value_argument_label>simple_identifier enum_entry>simple_identifier",
    binders="pattern parameter.name lambda_parameter.name computed_setter *set_clause "
    "if_statement.bound_identifier guard_statement.bound_identifier "
    "while_statement.bound_identifier",
    # `if let name` and `if let name = name` unwrap a variable, which keeps its identity.
    conditional_binders="if_statement guard_statement while_statement",
    binding_condition_pattern=rb"(\w+)\s*(?::[^=\n]*)?=(?!\s*\1\b)",
    late_binders="property_declaration",
    scopes="statements for_statement if_statement while_statement switch_entry catch_block "
    "computed_setter *set_clause",
    classes="class_body enum_class_body protocol_body",
    # Tokens
    extra_keywords="as catch default else rethrows throw throws where",
    literals="str_escaped_char regex_literal",
    has_significant_newlines=True,
    # Renaming
    has_overloading=True,
    # Fragments
    types="class_declaration protocol_declaration",
    operations="additive_expression multiplicative_expression comparison_expression",
    directives="directive",
    # Names of fragments
    type_names="type_identifier user_type",
    calls="call_expression constructor_expression",
    named_values="assignment property_declaration",
    value_wrappers="call_suffix constructor_suffix value_argument tuple_expression",
    constructor_names=("init",),
    # Definitions other than functions
    definition_rules=(
        DefinitionRule("struct", "class_declaration.name", _MODIFIERS_PATTERN + rb"struct\s"),
        DefinitionRule("enum", "class_declaration.name", _MODIFIERS_PATTERN + rb"enum\s"),
        DefinitionRule("extension", "class_declaration.name", _MODIFIERS_PATTERN + rb"extension\s"),
        DefinitionRule("class", "class_declaration.name"),
        DefinitionRule("interface", "protocol_declaration.name"),
        DefinitionRule("type", "typealias_declaration.name", rb"[^=]*="),
        DefinitionRule("constant", "property_declaration.name", rb"[^=]*?\blet \w+[^=]*="),
    ),
    # Imports
    imports="import_declaration",
    # Other boilerplate
    decorators="attribute",
    test_attribute_pattern=rb"@(?:Test|Suite)\b",
)
