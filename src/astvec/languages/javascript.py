"""JavaScript and TypeScript, with JSX."""

from dataclasses import replace

from astvec.languages.c import CONTROL_KEYWORDS
from astvec.languages.spec import DefinitionRule, Language, chain_rewrites, create_substitution

# Syntax that the grammar lacks.
_remove_new_syntax = chain_rewrites(
    create_substitution(rb"^(import|export) (?:defer|type) (?=\*)", rb"\1 "),
    create_substitution(rb"^(export .* from \S+) with \{.*\}", rb"\1"),
    create_substitution(rb"(<|, )(?:in out|in|out) (?=[A-Z])", rb"\1"),  # variance annotations
    create_substitution(rb"\bstatic accessor ", b"static "),
    create_substitution(rb"""\bimport\((["'])[^"'\n]*\1\)(?=\.[A-Z]|>)""", b"imported"),  # a type
    # Flow's components and hooks
    create_substitution(
        rb"^((?:export )?(?:default )?)(?:component|hook) (?=\w+[(<])", rb"\1function "
    ),
)

# A `const`, or a `var` in upper case, that is no destructuring and no import.
_CONSTANT_PATTERN = rb"(?:(?:declare )?const [\w$]|var [A-Z][A-Z\d_]+\b)(?!.*\brequire\()"

TYPESCRIPT = Language(
    name="typescript",
    suffixes=".ts .tsx .mts .cts",
    interpreters=("bun", "deno", "ts-node", "tsx"),
    dialect_of="javascript",
    # Source text
    grammar_entry_points=(
        "tree_sitter_typescript.language_typescript tree_sitter_typescript.language_tsx"
    ),
    function_recovery_rewrites=(_remove_new_syntax,),
    function_header_pattern=r".*\bfunction\b|.*=>\s*\{\s*$"
    rf"|(?!(?:{CONTROL_KEYWORDS})\b)[\w#*][\w#*<>, ]*\(.*\{{\s*$",
    class_bodies="class_body",
    # Functions
    functions="function_declaration generator_function_declaration method_definition",
    lambdas="arrow_function function_expression generator_function",
    lambda_bindings="variable_declarator.name assignment_expression.left pair.key "
    "public_field_definition.name",
    lambda_names="*identifier string_fragment",
    parameter_lists="formal_parameters type_parameters",
    argument_lists="arguments",
    declarators="variable_declarator",
    # Statements
    statements="*_statement switch_case>*_declaration switch_default>*_declaration "
    "catch_clause finally_clause",
    blocks="statement_block class_body switch_body interface_body",
    sequences="else_clause export_statement",
    else_parents="else_clause",
    wrappers="expression_statement parenthesized_expression string template_substitution "
    "type_annotation predefined_type required_parameter accessibility_modifier",
    declarations="*declaration",
    expression_statements="expression_statement",
    # Leaves
    comments="*comment hash_bang_line",
    dropped="empty_statement",
    strings="string_fragment jsx_text regex_pattern",
    positional_separator_parents="for_statement",
    deleted_text_patterns={"jsx_text": r"^\s+|\s+$"},
    # Optional types
    type_annotations="type_annotation type_arguments type_parameters",
    # Variables
    variables="identifier shorthand_property_identifier shorthand_property_identifier_pattern",
    binders="variable_declarator.name formal_parameters arrow_function.parameter "
    "catch_clause.parameter for_in_statement.left",
    binding_patterns="array_pattern object_pattern rest_pattern pair_pattern.value "
    "assignment_pattern.left object_assignment_pattern.left required_parameter.pattern "
    "optional_parameter.pattern",
    # Tokens
    literals="escape_sequence",
    markup_text="jsx_text",
    field_lists="object_type",
    has_significant_newlines=True,
    # What a formatter may change
    quote_equivalence="always",
    tuples="tuple_type",
    parenthesized="parenthesized_expression",
    expression_parents="return_statement throw_statement assignment_expression assignment_pattern "
    "augmented_assignment_expression variable_declarator arrow_function jsx_expression pair "
    "arguments if_statement while_statement expression_statement",
    needs_parentheses="sequence_expression yield_expression object *function* class",
    markup_elements="jsx_*element",
    arrow_parameter_lists="arrow_function>formal_parameters",
    bare_parameters="identifier required_parameter",
    # Renaming
    keyed_names="shorthand_property_identifier*",
    shared_declarations="required_parameter optional_parameter",
    markup_tags="jsx_*_element>identifier",
    # Fragments
    types="class *class_declaration interface_declaration type_alias_declaration enum_declaration",
    operations="binary_expression update_expression augmented_assignment_expression",
    directives="*namespace* internal_module",
    # Names of fragments
    type_names="*identifier template_type",
    calls="call_expression new_expression",
    named_values="variable_declarator *assignment* pair jsx_attribute *field_definition",
    value_wrappers="parenthesized_expression jsx_expression as_expression satisfies_expression",
    exports="export_statement",
    constructor_names=("constructor",),
    # Definitions other than functions
    definition_rules=(
        DefinitionRule("class", "class.name *class_declaration.name"),
        DefinitionRule("class", "variable_declarator.name", rb"\w+ [\w$]+ = class\b"),
        DefinitionRule("interface", "interface_declaration.name"),
        DefinitionRule("enum", "enum_declaration.name"),
        DefinitionRule("type", "type_alias_declaration.name"),
        DefinitionRule("module", "internal_module.name module.name"),
        DefinitionRule("constant", "variable_declarator.name", _CONSTANT_PATTERN),
        DefinitionRule("constant", "public_field_definition.name", rb"(?:\w+ )?static\b"),
    ),
    receiver_pattern=rb"([\w$]+)\.prototype\.",
    # Imports
    imports="import_statement import_alias",
    import_functions="require",
    import_calls="call_expression",
    import_bindings="variable_declarator assignment_expression assignment_pattern pair",
    variable_declarators="variable_declarator",
    reexports="export_statement>export_clause export_statement>string",
    import_guards="if_statement try_statement",
    clauses="*_clause",
    # Other boilerplate
    decorators="decorator *_type_annotation asserts_annotation type_predicate_annotation",
    signatures="function_signature abstract_method_signature class_body>method_signature",
)

# JavaScript falls back on the TSX grammar, so it needs TypeScript's kinds besides its own.
JAVASCRIPT = replace(
    TYPESCRIPT,
    name="javascript",
    suffixes=".js .jsx .mjs .cjs",
    interpreters=("node", "nodejs"),
    may_be_bundled=True,
    grammar_entry_points="tree_sitter_javascript.language tree_sitter_typescript.language_tsx",
    lambda_bindings=f"{TYPESCRIPT.lambda_bindings} field_definition.property",
    definition_rules=(
        *TYPESCRIPT.definition_rules,
        DefinitionRule("constant", "field_definition.property", rb"static\b"),
    ),
    label_aliases={"field_definition": "assignment_expression"},  # as it parses outside its class
)
