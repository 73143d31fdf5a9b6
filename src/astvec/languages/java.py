"""Java."""

from astvec.languages.c import FUNCTION_HEADER_PATTERN
from astvec.languages.spec import DefinitionRule, Language, chain_rewrites, create_substitution

# Syntax that the grammar lacks.
_remove_new_syntax = chain_rewrites(
    create_substitution(rb"^import module ", b"import "),
    create_substitution(rb"\bvalue (?=(?:class|record) [A-Z])", b""),
    create_substitution(rb"@\w+ *(?=\.\.\.)", b""),  # `String @Nullable ... names`
    # A constructor call after other statements becomes a method call.
    create_substitution(rb"(;\s*)(super|this)\(", rb"\1\2.init("),
)

JAVA = Language(
    name="java",
    suffixes=".java",
    interpreters=("java",),
    # Source text
    grammar_entry_points="tree_sitter_java.language",
    function_recovery_rewrites=(_remove_new_syntax,),
    function_header_pattern=FUNCTION_HEADER_PATTERN,
    class_bodies="class_body",
    # Functions
    functions="method_declaration *constructor_declaration",
    bodies="block constructor_body",
    lambdas="lambda_expression",
    lambda_bindings="variable_declarator.name",
    lambda_names="*identifier string_fragment",
    parameter_lists="*parameters",
    argument_lists="argument_list",
    declarators="variable_declarator",
    # Statements
    statements="*_statement local_variable_declaration catch_clause finally_clause",
    blocks="block constructor_body class_body interface_body enum_body switch_block",
    sequences="switch_block_statement_group enum_body_declarations",
    else_parents="if_statement",
    wrappers="expression_statement parenthesized_expression string_literal integral_type "
    "floating_point_type",
    declarations="*declaration",
    expression_statements="expression_statement",
    # Leaves
    comments="*comment",
    strings="*string_fragment",
    positional_separator_parents="for_statement",
    # Variables
    variables="identifier",
    key_value_pairs="element_value_pair",
    binders="variable_declarator.name *formal_parameter.name inferred_parameters "
    "lambda_expression.parameters enhanced_for_statement.name resource.name "
    "instanceof_expression.name type_pattern record_pattern_component",
    scopes="block constructor_body *for_statement catch_clause try_with_resources_statement",
    classes="class_body interface_body enum_body",
    has_function_namespace=True,
    # Tokens
    literals="escape_sequence character_literal",
    # Renaming
    has_overloading=True,
    # Fragments
    types="class_declaration interface_declaration record_declaration enum_declaration "
    "annotation_type_declaration",
    operations="binary_* update_expression",
    # Names of fragments
    type_names="*identifier",
    calls="*_invocation object_creation_expression",
    named_values="variable_declarator assignment_expression",
    value_wrappers="parenthesized_expression",
    # Definitions other than functions
    definition_rules=(
        DefinitionRule("class", "class_declaration.name record_declaration.name"),
        DefinitionRule("interface", "interface_declaration.name annotation_type_declaration.name"),
        DefinitionRule("enum", "enum_declaration.name"),
        DefinitionRule(
            "constant", "variable_declarator.name", rb"[^{]*?\b(?:static final|final static)\b"
        ),
        DefinitionRule("constant", "constant_declaration.declarator"),
    ),
    # Imports
    imports="import_declaration package_declaration",
    import_bindings="variable_declarator assignment_expression",
    variable_declarators="variable_declarator",
    import_guards="if_statement try_statement",
    clauses="catch_clause finally_clause",
    # Other boilerplate
    decorators="annotation marker_annotation",
    abstract_method_parents="class_body",
    test_attribute_pattern=rb"@(?:Parameterized|Repeated)?Test\b",
)
