"""Rust."""

from astvec.languages.spec import DefinitionRule, Language, chain_rewrites, create_substitution

_PLACEHOLDER_PATTERN = r"(?<=\{)[a-z_]\w*(?=[}:])"  # the name in "{name}"

# `#[test]`, `#[tokio::test(...)]`, `#[rstest]`, `#[cfg(test)]` and `#[cfg(all(unix, test))]`, but
# not `#[cfg(not(test))]` or `#[cfg(any(test, unix))]`, whose items exist outside tests.
_TEST_ATTRIBUTE_PATTERN = (
    rb"#!?\[\s*(?:(?:\w+::)*(?:(?:\w+_|rs|prop)?test|test_case|quickcheck|bench)\s*[(\]]"
    rb"|cfg\(\s*(?:all\((?:(?:[^()]|\((?:[^()]|\([^()]*\))*\)){1,200}?,)?\s*)?test\s*[,)])"
)

# Syntax that the grammar lacks.
_remove_new_syntax = chain_rewrites(
    create_substitution(rb"\bstr!", b"str_!"),  # a macro that is named like a primitive type
    create_substitution(rb"\bsafe (?=fn |static )", b""),
    create_substitution(rb"\bconst (?=(?:unsafe )?(?:trait|impl)\b)|\[const\] |~const ", b""),
    create_substitution(rb"\b(impl(?:<.*>)? )const ", rb"\1"),
    create_substitution(rb"^([ \t]*)become ", rb"\1return "),
)

RUST = Language(
    name="rust",
    suffixes=".rs",
    interpreters=("rust-script",),
    # Source text
    grammar_entry_points="tree_sitter_rust.language",
    function_recovery_rewrites=(_remove_new_syntax,),
    function_header_pattern=r".*\bfn\s+\w",
    # Functions
    functions="function_item",
    lambdas="closure_expression",
    lambda_bindings="let_declaration.pattern",
    lambda_names="*identifier",
    parameter_lists="*parameters",
    argument_lists="arguments",
    item_macro_pattern=rb"!\s*(\{|[(\[](?=\s*(?:[#/]|(?:pub|fn|impl|async|unsafe|const)\b)))",
    # Statements, all of which are children of blocks
    blocks="block declaration_list match_block",
    sequences="else_clause",
    else_parents="else_clause",
    wrappers="expression_statement parenthesized_expression *string_literal match_pattern "
    "boolean_literal visibility_modifier",
    declarations="*declaration",
    expression_statements="expression_statement",
    # Leaves
    comments="*comment shebang",
    dropped="empty_statement",
    strings="string_content",
    deleted_text_patterns={"string_content": _PLACEHOLDER_PATTERN},
    # Variables
    variables="identifier shorthand_field_identifier",
    non_variables="scoped_identifier>identifier macro_invocation>identifier",
    binders="parameter.pattern closure_parameters let_declaration.pattern "
    "let_condition.pattern for_expression.pattern match_arm.pattern",
    binding_patterns="*_pattern",
    late_binders="let_declaration let_condition",
    scopes="block for_expression if_expression while_expression match_arm",
    non_local_pattern=r"[A-Z]",  # constants and variants in patterns
    # Tokens
    literals="escape_sequence char_literal",
    macro_arguments="token_tree",
    format_argument_pattern=rb"\{\{|\{([a-z_]\w*)[}:]",  # `{{` is an escaped brace
    placeholder_pattern=_PLACEHOLDER_PATTERN,
    field_lists="field_declaration_list",
    # What a formatter may change
    tuples="tuple_* token_tree",
    # Renaming
    keyed_names="shorthand_field_identifier shorthand_field_initializer>identifier",
    # Fragments
    types="struct_item enum_item union_item trait_item impl_item mod_item",
    macros="macro_definition",
    self_parameters="self_parameter",
    operations="binary_expression",
    directives="attribute_item",
    # Names of fragments
    type_names="*identifier",
    unnamed_types="impl_item",
    calls="call_expression macro_invocation",
    named_values="assignment_expression compound_assignment_expr field_initializer let_declaration",
    value_wrappers="parenthesized_expression",
    # Definitions other than functions
    definition_rules=(
        DefinitionRule("struct", "struct_item.name union_item.name"),
        DefinitionRule("enum", "enum_item.name"),
        DefinitionRule("interface", "trait_item.name"),
        DefinitionRule("type", "type_item.name"),
        DefinitionRule("module", "mod_item.name", rb"[^;]*\{"),
        DefinitionRule("extension", "impl_item.type"),
        DefinitionRule("constant", "const_item.name static_item.name"),
        DefinitionRule("macro", "macro_definition.name"),
    ),
    definition_names="*identifier primitive_type",
    # Imports
    imports="use_declaration extern_crate_declaration",
    import_bindings="assignment_expression",
    # Other boilerplate
    decorators="attribute_item inner_attribute_item",
    test_attribute_pattern=_TEST_ATTRIBUTE_PATTERN,
)
