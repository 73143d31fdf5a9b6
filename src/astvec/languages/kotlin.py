"""Kotlin."""

from astvec.languages.spec import DefinitionRule, Language, chain_rewrites, create_substitution

# The grammar finds the variable in "${name}", but not in "$name".
_brace_template_variables = create_substitution(
    rb"\$(?<!\\\$)([A-Za-z_\x80-\xff][\w\x80-\xff]*)", rb"${\1}"
)

# The grammar requires a line break or a semicolon after the last member of a class.
_terminate_last_members = create_substitution(
    rb"^(.*\b(?:class|object|interface)\b.*\{.*[^\s;{])(\s*\})", rb"\1;\2"
)

# The grammar lacks guards in `when`, so a guard becomes one more condition.
_replace_when_guards = create_substitution(rb"^([ \t]*!?is [^\s(]+) if (?=.*->)", rb"\1, ")

# The grammar fails on the whole file at `context(log: Logger) fun f()`.
_remove_context_parameters = create_substitution(
    rb"^([ \t]*(?:(?:@?\w+)[ \t]+)*?)context[ \t]*\((?:[^()]|\([^()]*\)){0,1000}\)"
    rb"(?=\s*(?:@|(?:[a-z]+\s+)*(?:fun|val|var|class)\b))",
    lambda match: match[1] + b"\n" * match[0].count(b"\n"),
)

# The same in a function type: `block: context(Logger) () -> Unit`.
_remove_context_types = create_substitution(
    rb"(?<=[:=] )((?:suspend )?)context\([^()\n]*\) ?(?=[\w.<>?, ]*\([^\n]*->)", rb"\1"
)

_remove_new_syntax = chain_rewrites(
    # An explicit backing field becomes a property of its own.
    create_substitution(rb"(\bval \w+: [^=\n]+\s+)(?=field\b *[:=])", rb"\1; val "),
    create_substitution(rb'\$\$+(?=")', b""),  # multi-dollar interpolation
    create_substitution(rb"^([ \t]*)else if (?!\()(?=.*->)", rb"\1"),  # a guard on `else`
    create_substitution(rb"\b(va[lr] )\[([\w, ]+)\](?= =)", rb"\1(\2)"),  # `val [a, b] = pair`
)

KOTLIN = Language(
    name="kotlin",
    suffixes=".kt .kts",
    interpreters=("kotlin",),
    # Source text
    grammar_entry_points="tree_sitter_kotlin.language",
    rewrites=(_brace_template_variables,),
    repairs=(_terminate_last_members, _replace_when_guards),
    function_recovery_rewrites=(
        _remove_context_parameters,
        _remove_context_types,
        _remove_new_syntax,
    ),
    function_header_pattern=r"[\w@ ]*\b(?:fun|constructor)\b",
    class_bodies="class_body enum_class_body",
    # Functions
    functions="function_declaration secondary_constructor anonymous_initializer getter setter",
    bodies="function_body block",
    lambdas="lambda_literal anonymous_function",
    lambda_bindings="property_declaration",
    lambda_names="identifier qualified_identifier",
    parameter_lists="*parameters",
    argument_lists="value_arguments",
    qualified_names="qualified_identifier",
    # Statements
    statements="when_entry catch_block finally_block lambda_literal>*_expression "
    "lambda_literal>*_statement lambda_literal>property_declaration lambda_literal>assignment",
    blocks="block class_body enum_class_body",
    else_parents="if_expression",
    unbraced_body_parents="if_expression for_statement while_statement",
    wrappers="parenthesized_expression value_argument string_literal user_type function_body "
    "variable_declaration annotated_lambda type_projection *_modifier interpolation",
    declarations="*declaration",
    # Leaves
    comments="*comment shebang",
    strings="string_content",
    atoms="character_literal",
    # Variables
    variables="identifier",
    key_value_pairs="value_argument",
    binders="variable_declaration parameter catch_block setter",
    late_binders="property_declaration",
    scopes="block for_statement catch_block when_expression",
    classes="class_body enum_class_body",
    # Tokens
    extra_identifier_bytes=b"",
    literals="escape_sequence character_literal",
    has_significant_newlines=True,
    # What a formatter may change
    parenthesized="parenthesized_expression",
    expression_parents="assignment property_declaration while_statement",
    needs_parentheses="*function*",
    # Renaming
    has_overloading=True,
    # Fragments
    types="class_declaration object_declaration companion_object",
    operations="binary_expression",
    # Names of fragments
    type_names="identifier qualified_identifier",
    calls="call_expression constructor_invocation",
    named_values="assignment property_declaration",
    value_wrappers="parenthesized_expression value_argument annotated_lambda as_expression "
    "property_delegate",
    constructor_names=("constructor",),
    # Definitions other than functions
    definition_rules=(
        DefinitionRule("interface", "class_declaration.name", rb"[^{]*?\binterface\s"),
        DefinitionRule("enum", "class_declaration.name", rb"[^{]*?\benum class\s"),
        DefinitionRule("class", "class_declaration.name object_declaration.name"),
        DefinitionRule("type", "type_alias.type"),
        DefinitionRule("constant", "variable_declaration", rb"[^{=]*?\b(?:const val |val [A-Z])"),
    ),
    receiver_pattern=rb"[^{=]*?\bfun (?:<.*?> )?(?:\w+\.)*(\w+)(?:<[^(]*>)?\??\.\w+\(",
    # Imports
    imports="import package_header",
    import_bindings="assignment",
    # Other boilerplate
    decorators="annotation file_annotation",
    abstract_method_parents="class_body",
    test_attribute_pattern=rb"@(?:Parameterized|Repeated)?Test\b",
)
