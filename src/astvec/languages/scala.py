"""Scala 2 and 3."""

from astvec.languages.spec import DefinitionRule, Language

SCALA = Language(
    name="scala",
    suffixes=".scala .sc",
    interpreters=("scala", "scala-cli", "amm"),
    # Source text
    grammar_entry_points="tree_sitter_scala.language",
    function_header_pattern=r"(?:@?\w+(?:\[\w+\])? )*def\b",
    absorbs_extra_braces=True,
    # Functions
    functions="function_definition",
    lambdas="lambda_expression",
    lambda_bindings="val_definition.pattern",
    lambda_names="identifier",
    parameter_lists="parameters bindings",
    argument_lists="arguments",
    # Statements
    statements="case_clause catch_clause finally_clause case_clause>*_expression "
    "case_clause>*_definition lambda_expression>*_expression lambda_expression>*_definition "
    "extension_definition>*_definition",
    blocks="block indented_block case_block indented_cases *template_body enum_body",
    else_parents="if_expression",
    unbraced_body_parents="if_expression for_expression",
    wrappers="parenthesized_expression boolean_literal access_modifier wildcard",
    # Leaves
    comments="comment block_comment",
    dropped="end_marker",
    strings="string",
    deleted_text_patterns={"string": r'^"+|"+$'},
    # Variables
    variables="identifier",
    non_variables="interpolated_string_expression>identifier",
    key_value_pairs="arguments>assignment_expression",
    binders="val_definition.pattern var_definition.pattern parameter.name binding.name "
    "lambda_expression.parameters case_clause.pattern enumerator",
    binding_patterns="*_pattern identifiers",
    conditional_binders="enumerator",  # `item <- items` declares only `item`
    binding_condition_pattern=r"\w+\s*(?:<-|←|=)".encode(),
    scopes="block indented_block for_expression case_clause",
    classes="*template_body enum_body",
    non_local_pattern=r"[A-Z]",  # constants and objects in patterns
    # Tokens
    extra_identifier_bytes=b"",
    literals="character_literal escape_sequence",
    templates="interpolated_string",
    has_significant_newlines=True,
    indented_blocks="indented_block indented_cases",
    # Renaming
    has_overloading=True,
    # Fragments
    closures="call_expression>block call_expression>case_block infix_expression>block "
    "colon_argument",
    types="class_definition object_definition trait_definition enum_definition package_object",
    operations="infix_expression",
    # Names of fragments
    type_names="identifier",
    calls="call_expression instance_expression infix_expression",
    named_values="val_definition var_definition assignment_expression",
    value_wrappers="parenthesized_expression",
    constructor_names=("this",),
    # Definitions other than functions
    definition_rules=(
        DefinitionRule("class", "class_definition.name object_definition.name"),
        DefinitionRule("interface", "trait_definition.name"),
        DefinitionRule("enum", "enum_definition.name"),
        DefinitionRule("type", "type_definition.name"),
        DefinitionRule("module", "package_object.name"),
        DefinitionRule(
            "constant", "val_definition.pattern", rb"[^=]*?\b(?:val [A-Z]|(?:final|implicit) )"
        ),
        DefinitionRule("constant", "given_definition.name"),
    ),
    # Imports
    imports="import_declaration export_declaration",
    namespace_names="package_clause>package_identifier",
    # Other boilerplate
    decorators="annotation",
)
