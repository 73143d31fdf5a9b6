"""C#."""

from astvec.languages.c import FUNCTION_HEADER_PATTERN, resolve_conditionals
from astvec.languages.spec import DefinitionRule, Language

CSHARP = Language(
    name="csharp",
    aliases=("c#", "c_sharp"),
    suffixes=".cs .csx",
    interpreters=("dotnet",),
    # Source text
    grammar_entry_points="tree_sitter_c_sharp.language",
    repairs=(resolve_conditionals,),
    function_header_pattern=FUNCTION_HEADER_PATTERN,
    class_bodies="declaration_list",
    # Functions
    functions="method_declaration constructor_declaration destructor_declaration "
    "*operator_declaration local_function_statement accessor_declaration",
    bodies="block arrow_expression_clause",
    lambdas="lambda_expression anonymous_method_expression",
    lambda_bindings="variable_declarator.name",
    lambda_names="identifier",
    parameter_lists="parameter_list",
    argument_lists="argument_list",
    declarators="variable_declarator",
    # Statements
    statements="*_statement catch_clause finally_clause "
    "file_scoped_namespace_declaration>*_declaration",
    blocks="block declaration_list switch_body accessor_list",
    sequences="global_statement",
    else_parents="if_statement",
    wrappers="expression_statement local_declaration_statement parenthesized_expression "
    "argument modifier implicit_type string_literal character_literal raw_string_literal "
    "boolean_literal interpolation bracketed_argument_list",
    declarations="*declaration",
    expression_statements="expression_statement",
    # Leaves
    comments="*comment preproc_*region",
    dropped="empty_statement interpolation_brace interpolation_start interpolation_quote "
    "raw_string_start raw_string_end preproc_pragma",
    strings="string_literal_content string_content raw_string_content "
    "character_literal_content verbatim_string_literal",
    positional_separator_parents="for_statement",
    label_aliases={"local_function_statement": "method_declaration"},  # as a bare method parses
    # Variables
    variables="identifier implicit_parameter",
    key_value_pairs="argument",
    binders="variable_declarator.name parameter.name parameter_list.name "
    "lambda_expression.parameters foreach_statement.left catch_declaration.name "
    "declaration_expression.name *_pattern.name parenthesized_variable_designation.name "
    "from_clause.name let_clause.name",
    scopes="for_statement foreach_statement catch_clause block",
    classes="declaration_list",
    # Tokens
    literals="escape_sequence interpolation_format_clause",
    unparsed_text="preproc_arg",
    # What a formatter may change
    tuples="tuple_*",
    # Renaming
    keyed_names="anonymous_object_creation_expression>identifier",
    shared_declarations="global_attribute global_statement",
    has_overloading=True,
    # Fragments
    closures="property_declaration>arrow_expression_clause "
    "indexer_declaration>arrow_expression_clause",
    expression_bodies="arrow_expression_clause",
    types="class_declaration struct_declaration interface_declaration record_declaration "
    "enum_declaration",
    operations="binary_expression",
    directives="preproc_* *namespace_declaration",
    file_namespaces="file_scoped_namespace_declaration",
    # Names of fragments
    type_names="identifier",
    calls="invocation_expression object_creation_expression",
    named_values="variable_declarator assignment_expression property_declaration",
    value_wrappers="parenthesized_expression argument as_expression",
    # Definitions other than functions
    definition_rules=(
        DefinitionRule("class", "class_declaration.name record_declaration.name"),
        DefinitionRule("interface", "interface_declaration.name"),
        DefinitionRule("struct", "struct_declaration.name"),
        DefinitionRule("enum", "enum_declaration.name"),
        DefinitionRule("type", "delegate_declaration.name"),
        DefinitionRule("module", "*namespace_declaration.name"),
        DefinitionRule(
            "constant", "variable_declarator.name", rb"[^{]*?\b(?:const|static readonly)\b"
        ),
    ),
    # Imports
    imports="using_directive extern_alias_directive",
    import_bindings="variable_declarator assignment_expression",
    variable_declarators="variable_declarator",
    namespace_names="file_scoped_namespace_declaration>qualified_name "
    "file_scoped_namespace_declaration>identifier",
    import_guards="if_statement try_statement preproc_if",
    clauses="*_clause",
    preprocessor_branches="preproc_if preproc_el*",
    # Other boilerplate
    decorators="attribute_list",
    constructor_initializers="constructor_initializer",
    test_attribute_pattern=rb"\[(?<![\w)\]]\[)(?:Fact|Theory|Test(?:Case|Method)?)[(,\]]",
)
