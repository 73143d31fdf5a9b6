"""C and C++, and what other languages share with them: function headers and `#if`."""

import re
from dataclasses import replace
from itertools import pairwise

from astvec.languages.spec import DefinitionRule, Language, chain_rewrites, create_substitution

# A line that starts with one of these is no function header, though `(` follows.
CONTROL_KEYWORDS = (
    "if|else|for|foreach|while|do|switch|catch|try|return|new|throw|using|lock|synchronized"
)
FUNCTION_HEADER_PATTERN = (
    rf"(?!(?:{CONTROL_KEYWORDS})\b|.*\b(?:class|record)\b)[\w~<][^=;(]*\([^;]*$"
)

_CONDITIONAL_DIRECTIVE = re.compile(rb"[ \t]*#[ \t]*(if|el|endif)")
_HAS_BODY_PATTERN = rb"[^{]*\{"  # unlike `struct Box;` and `struct Box *box`

# `class DLL_API Box {` would parse as a function named Box.
_remove_class_macros = create_substitution(
    rb"class[ \t]+[A-Z][A-Z0-9_]+[ \t]+(?=(?!final\b)\w+\s*(?:final\s*)?(?:\{|:(?!:)))", b"class "
)

# `Q_OBJECT` or `DECLARE(x)` alone on a line, with no semicolon.
_repair_statement_macros = chain_rewrites(
    create_substitution(rb"^[ \t]*_*[A-Z][A-Z0-9]*_[A-Z0-9_]*[ \t]*$(?!\s*[,})=;])", b""),
    create_substitution(
        rb"^([ \t]*_*[A-Z][A-Z0-9_]+[ \t]*\(.*\))[ \t]*$(?!\s*[{,:)}&|;])", rb"\1;"
    ),
    create_substitution(
        rb"^([ \t]*_*[A-Z][A-Z0-9_]+[ \t]*\(.*\))[ \t]*$(?=\s*\}(?![;,)]))", rb"\1;"
    ),
)

_remove_attribute_macros = chain_rewrites(
    # `API int f(`
    create_substitution(
        rb"^([ \t]*)[A-Z][A-Z0-9_]{2,}[ \t]+(?=[\w:<>]+[ \t*&]+[\w:]+[ \t*&(])", rb"\1"
    ),
    # `int WINAPI f(`, `static int __init f(`, `char __user *p`
    create_substitution(
        rb"\b(int|void|char|long|bool|double|float|BOOL|\w+_t)[ \t]+"
        rb"(?:__[a-z_]+|[A-Z][A-Z0-9_]{2,})[ \t]+(?=\*|[a-zA-Z_])",
        rb"\1 ",
    ),
    # `void f() NOEXCEPT {`
    create_substitution(rb"(\)(?: const)?) [A-Z][A-Z0-9_]{2,}(?=\s*\{|;)", rb"\1"),
)


def resolve_conditionals(text: bytes) -> bytes:
    """Blank the `#if` directives, and all branches but one where they split a statement."""
    lines = text.split(b"\n")
    open_conditionals: list[list[int]] = []  # the line indices of each one's directives so far
    for line_index, line in enumerate(lines):
        directive = _CONDITIONAL_DIRECTIVE.match(line)
        if not directive:
            continue
        if directive[1] == b"if":
            open_conditionals.append([line_index])
        elif open_conditionals:
            open_conditionals[-1].append(line_index)
            if directive[1] == b"endif":
                _blank_conditional(lines, open_conditionals.pop())
    return b"\n".join(lines)


def _blank_conditional(lines: list[bytes], directive_indices: list[int]) -> None:
    """Blank the directives and the discarded branches of one conditional, in place."""
    branches = [slice(start + 1, stop) for start, stop in pairwise(directive_indices)]
    if re.match(rb"\s*#\s*if\s+(?:0|false)\b", lines[directive_indices[0]]):
        discarded = branches[:1] + branches[2:]
    elif all(_has_whole_statements(b"\n".join(lines[branch])) for branch in branches):
        discarded = []
    else:
        discarded = branches[1:]
    for branch in discarded:
        lines[branch] = [b""] * len(lines[branch])
    for line_index in directive_indices:
        while lines[line_index].endswith(b"\\") and line_index + 1 < len(lines):
            lines[line_index] = b""
            line_index += 1
        lines[line_index] = b""


def _has_whole_statements(branch: bytes) -> bool:
    """Return whether `branch`, without comments and directives, is balanced and terminated."""
    code = re.sub(rb"//.*|/\*[\s\S]*?\*/|^[ \t]*#(?:.*\\\n)*.*", b"", branch, flags=re.MULTILINE)
    return code.count(b"{") == code.count(b"}") and code.rstrip()[-1:] in b";}"


# Syntax that the grammar lacks. Many files get here, so most patterns start with a literal, which
# makes their search many times faster.
_remove_new_syntax = chain_rewrites(
    # Modules
    create_substitution(rb"^(?:(?:export )?(?:module\b|import )[^;\n]*;|export )", b""),
    # C++23 and C++26: an explicit object parameter, `consteval`, contracts, expansion statements
    create_substitution(rb"\(this (?=\w)", b"("),
    create_substitution(rb"if !?consteval\b", b"if (true)"),
    create_substitution(rb"\)(?: (?:pre|post)\((?:[^()\n]|\([^()\n]*\))*\))+", b")"),
    create_substitution(rb"template (?=for\b)", b""),
    # C23 and GNU C
    create_substitution(rb"#embed\b.*", b"0"),
    create_substitution(rb"case ([\w']+) \.\.\. [\w']+:", rb"case \1:"),
    # CUDA
    create_substitution(rb"__(?:global|device|host|shared|constant|forceinline)__ ", b""),
    create_substitution(rb"<<<.*>>>(?=\()", b""),
    # Qt
    create_substitution(rb" (?:slots|Q_SLOTS):$", b":"),
    create_substitution(rb"\n([ \t]*)(?:signals|Q_SIGNALS):", rb"\n\1public:"),
)

CPP = Language(
    name="cpp",
    suffixes=".cpp .cc .cxx .c++ .hpp .hh .hxx .h++ .ipp .tpp",
    # Much C++ parses as C without an error, but wrongly, so a header's text has to decide.
    shared_suffixes={
        ".h": r"^[ \t]*(?:(?:class|namespace)\b[\w \t]*\s*[{:]|template[ \t]*<"
        r"|using[ \t]+\w+[^\n]*;|(?:public|private|protected):)|^[^/*\n\"]*\w::\w"
    },
    dialect_of="c",
    # Source text
    grammar_entry_points="tree_sitter_cpp.language",
    rewrites=(_remove_class_macros,),
    repairs=(resolve_conditionals, _repair_statement_macros, _remove_attribute_macros),
    function_recovery_rewrites=(_remove_new_syntax,),
    function_header_pattern=FUNCTION_HEADER_PATTERN,
    # Functions
    functions="function_definition",
    bodies="compound_statement try_statement",
    lambdas="lambda_expression",
    lambda_bindings="init_declarator.declarator",
    lambda_names="*identifier",
    parameter_lists="parameter_list",
    argument_lists="argument_list",
    declarators="*_declarator",
    declarator_functions="function_definition",
    qualified_names="qualified_identifier template_function template_method",
    template_arguments="template_argument_list",
    conversion_operators="operator_cast",
    # Statements
    statements="*_statement for_range_loop catch_clause function_definition",
    blocks="compound_statement field_declaration_list declaration_list",
    sequences="else_clause preproc_else",
    else_parents="else_clause",
    wrappers="expression_statement parenthesized_expression condition_clause string_literal "
    "char_literal raw_string_literal type_qualifier storage_class_specifier type_descriptor "
    "subscript_argument_list placeholder_type_specifier",
    declarations="*declaration",
    expression_statements="expression_statement",
    # Leaves
    comments="comment",
    dropped="raw_string_delimiter",
    strings="string_content raw_string_content character",
    positional_separator_parents="for_statement",
    deleted_text_patterns={"preproc_arg": r"//.*|/\*[\s\S]*?\*/|\\\n|\s+"},  # comments and layout
    # Variables. `vector<int> a(n);` parses as a prototype with a parameter of type n.
    variables="identifier parameter_declaration>>type_identifier",
    binders="declaration.declarator *parameter_declaration.declarator "
    "for_range_loop.declarator lambda_capture_initializer.left",
    binding_patterns="init_declarator.declarator pointer_declarator.declarator "
    "array_declarator.declarator function_declarator.declarator parenthesized_declarator "
    "reference_declarator structured_binding_declarator variadic_declarator",
    scopes="compound_statement for_statement for_range_loop if_statement while_statement "
    "switch_statement catch_clause",
    classes="field_declaration_list",
    # Tokens
    literals="escape_sequence system_lib_string",
    unparsed_text="preproc_arg",
    field_lists="field_declaration_list",
    # Renaming
    shared_declarations="declaration",
    macro_parameters="preproc_params>identifier",
    has_overloading=True,
    # Fragments
    types="class_specifier struct_specifier union_specifier enum_specifier",
    macros="preproc_function_def preproc_def",
    macro_declarators="function_declarator",
    macro_blocks="compound_statement",
    operations="binary_expression update_expression",
    directives="preproc_* *namespace* linkage_specification",
    script_boundaries="compound_statement",
    # Names of fragments
    type_names="*identifier template_type",
    typedefs="type_definition",
    calls="call_expression new_expression",
    named_values="assignment_expression field_initializer init_declarator",
    value_wrappers="parenthesized_expression",
    # Definitions other than functions
    definition_rules=(
        DefinitionRule("class", "class_specifier.name", _HAS_BODY_PATTERN),
        DefinitionRule("struct", "struct_specifier.name union_specifier.name", _HAS_BODY_PATTERN),
        DefinitionRule("enum", "enum_specifier.name", _HAS_BODY_PATTERN),
        DefinitionRule("type", "type_definition.declarator alias_declaration.name"),
        DefinitionRule("interface", "concept_definition.name"),
        DefinitionRule("module", "namespace_definition.name"),
        DefinitionRule("constant", "init_declarator.declarator", rb"[^=(]*\bconst(?:expr)?\b"),
        DefinitionRule(
            "constant", "field_declaration.declarator", rb"[^=({]*\bstatic const[^=(]*[={]"
        ),
        DefinitionRule("macro", "preproc_function_def.name"),
        DefinitionRule("macro", "preproc_def.name", rb"#\s*define\s+\w+[ \t]+\S"),
    ),
    receiver_pattern=rb"[^({=]*?\b(\w+)(?:<[^(]*>)?::(?:~?\w+\s*\(|operator\b)",
    # Imports
    imports="preproc_include using_declaration",
    import_bindings="assignment_expression",
    import_guards="if_statement try_statement preproc_if preproc_ifdef",
    clauses="*_clause",
    preprocessor_branches="preproc_if preproc_ifdef preproc_el*",
    # Other boilerplate
    decorators="attribute_declaration",
    constructor_initializers="field_initializer_list",
)

# C falls back on the C++ grammar, so it needs the same kinds.
C = replace(
    CPP,
    name="c",
    suffixes=".c .h",
    shared_suffixes={},
    grammar_entry_points="tree_sitter_c.language tree_sitter_cpp.language",
    keyed_names="function_declarator>identifier",  # a local prototype names an outer function
)
