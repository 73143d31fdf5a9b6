"""Ruby."""

from astvec.languages.spec import DefinitionRule, Language

RUBY = Language(
    name="ruby",
    suffixes=".rb .rake",
    interpreters=("ruby", "jruby"),
    # Source text
    grammar_entry_points="tree_sitter_ruby.language",
    function_header_pattern=r"(?:\w+ )?def\b",
    # Functions
    functions="method singleton_method",
    lambdas="lambda",
    lambda_bindings="assignment.left",
    lambda_names="identifier constant",
    parameter_lists="*parameters",
    argument_lists="argument_list",
    # Statements
    statements="elsif when in_clause",
    blocks="body_statement block_body then do begin",
    sequences="else ensure",
    else_parents="else",
    wrappers="parenthesized_statements string interpolation nil",
    # Leaves
    comments="comment",
    comment_pattern=rb"#(?!\{).*|\n=begin(?s:.*?)(?:\n=end|\Z)",
    dropped="empty_statement heredoc_end uninterpreted",
    strings="string_content heredoc_content",
    label_aliases={"block": "do_block"},
    # Variables
    variables="identifier",
    binders="*_parameters assignment.left operator_assignment.left for.pattern "
    "exception_variable in_clause.pattern",
    binding_patterns="optional_parameter.name keyword_parameter.name *splat_parameter "
    "block_parameter destructured_* left_assignment_list rest_assignment array_pattern "
    "find_pattern keyword_pattern.value hash_pattern as_pattern alternative_pattern",
    scopes="block do_block",
    has_function_namespace=True,
    # Tokens
    literals="escape_sequence",
    has_significant_newlines=True,
    # What a formatter may change
    quote_equivalence="without_escapes",
    tuples="destructured_*",
    # Renaming
    keyed_names="keyword_parameter>identifier pair>hash_key_symbol",
    shorthand_keys="hash_key_symbol",
    shared_declarations="global_variable optional_parameter",
    has_overloading=True,
    # Fragments
    closures="call>block call>do_block",
    types="class module singleton_class",
    operations="binary",
    # Names of fragments
    type_names="identifier constant scope_resolution",
    calls="call",
    named_values="*assignment* pair",
    constructor_names=("initialize",),
    # Definitions other than functions
    definition_rules=(
        DefinitionRule("class", "class.name"),
        DefinitionRule("module", "module.name"),
        DefinitionRule("constant", "assignment.left", rb"[A-Z][\w:]*\s*="),
    ),
    definition_names="constant",
    # Imports
    import_functions="require require_relative autoload",
    import_calls="call",
    import_bindings="assignment pair",
    import_guards="if unless *_modifier begin",
    clauses="in_clause",
)
