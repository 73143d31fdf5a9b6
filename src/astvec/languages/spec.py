"""The description of a language, and helpers for writing its source rewrites.

A `Selector` selects syntax nodes by kind. It holds space-separated entries of these forms, in
which `*` is a wildcard:

    kind           the nodes of this kind
    kind.field     the same, and the field of theirs in which the relevant children lie
    parent>kind    the nodes of this kind whose parent is a `parent`
    parent>>kind   the same, if they are the only child

Every entry must match a kind of one of the language's grammars, which a test checks.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Literal, NamedTuple

type Selector = str

# A transformation of source text. It must keep every line at its line number.
type Rewrite = Callable[[bytes], bytes]

# When `'text'` equals `"text"`.
type QuoteEquivalence = Literal["never", "always", "without_escapes"]

# An `interface` is also a trait or a protocol, a `type` any other named type or an alias, and a
# `module` also a namespace. An `extension` adds members to a type, as Rust's `impl` does.
type DefinitionKind = Literal[
    "class", "interface", "struct", "enum", "type", "module", "extension", "constant", "macro"
]


class DefinitionRule(NamedTuple):
    """Selects the definitions of one kind."""

    kind: DefinitionKind
    nodes: Selector  # the name lies in the given field, or without fields in the first child
    header_pattern: bytes = b""  # must match at the start of the node's statement


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Language:
    """All that astvec knows about one language. A feature that it lacks keeps its default.

    The sections from "Source text" to "Variables" define the network's input. Stored models
    depend on them, so a change there needs a new `SYNTAX_VERSION`.
    """

    # Identification
    name: str
    aliases: tuple[str, ...] = ()  # other spellings of `name`; the suffixes are accepted too
    suffixes: str  # space-separated
    # Other languages' suffixes, each with a regular expression for the files that are in this one.
    shared_suffixes: dict[str, str] = field(default_factory=dict)
    interpreters: tuple[str, ...] = ()  # in a shebang line, without a version number
    dialect_of: str = ""  # the language with whose code this one's is compared
    may_be_bundled: bool = False  # files may be minified, or be release builds of a library

    # Source text
    # Space-separated `module.function`. The later ones are tried on syntax errors.
    grammar_entry_points: str
    rewrites: tuple[Rewrite, ...] = ()  # always applied
    repairs: tuple[Rewrite, ...] = ()  # tried on syntax errors, and kept unless they add errors
    # Repairs that are tried only when looking for functions, so that file vectors stay the same.
    # They are kept if they remove errors.
    function_recovery_rewrites: tuple[Rewrite, ...] = ()
    function_header_pattern: str  # matches a function's first line, for error recovery
    absorbs_extra_braces: bool = False  # an unmatched `}` extends the function before it
    # If set, a source with errors is also parsed inside `class W { ... }`, as a bare method needs.
    class_bodies: Selector = ""

    # Functions
    functions: Selector
    bodies: Selector = ""  # if set, a function without such a child is only a declaration
    lambdas: Selector = ""  # count as functions if they have a `name` field or a binding
    lambda_bindings: Selector = ""  # assign a lambda to the target in the given field
    lambda_names: Selector = ""  # the last of these leaves in that target is the lambda's name
    parameter_lists: Selector = ""
    unlisted_parameters: Selector = ""  # children of their function, without a list around them
    argument_lists: Selector = ""
    # Its group 1 is the bracket that opens the `macro_arguments` in which functions may be defined.
    item_macro_pattern: bytes = b""
    # For functions that have no `name` field:
    declarators: Selector = ""  # the name lies inside these
    declarator_functions: Selector = ""  # misparsed if they have no declarator
    qualified_names: Selector = ""  # the name is their last part
    template_arguments: Selector = ""  # follow the name
    conversion_operators: Selector = ""  # named by their text up to `(`
    keyword_names: dict[str, str] = field(default_factory=dict)  # the name of each kind's nodes

    # Statements
    statements: Selector = ""  # besides the named children of `blocks` and `sequences`
    blocks: Selector = ""  # statement lists that the network sees between block and end markers
    sequences: Selector = ""  # statement lists without markers
    else_parents: Selector = ""  # their `else` keyword is a statement of its own
    unbraced_body_parents: Selector = ""  # their child after `)` or `else` is a statement
    wrappers: Selector = ""  # replaced by their child if they have only one
    declarations: Selector = ""
    expression_statements: Selector = ""

    # Leaves
    comments: Selector
    dropped: Selector = ""  # removed from the tree, as comments are
    docstrings: Selector = ""  # removed if they make up a whole expression statement
    strings: Selector = ""  # the text of a string, read as one leaf whatever children it has
    atoms: Selector = ""  # read as one leaf too, but no strings
    has_nested_tokens: bool = False  # keywords and operators may have children, which are removed
    positional_separator_parents: Selector = ""  # their `:` and `;` carry meaning, as in `a[1:]`
    # By kind, a regular expression for what to delete from the leaf's text.
    deleted_text_patterns: dict[str, str] = field(default_factory=dict)
    label_aliases: dict[str, str] = field(default_factory=dict)  # kinds labeled as another kind

    # Optional types
    type_annotations: Selector = ""  # type annotations, which say little about what code does
    typed_wrappers: Selector = ""  # count as `wrappers` once their type is removed
    # The kind that a node of each kind would have without its type.
    untyped_kinds: dict[str, str] = field(default_factory=dict)

    # Variables
    variables: Selector  # the leaves that may name a variable
    non_variables: Selector = ""  # exceptions, besides the names after a member access operator
    method_operator: str = ""  # a member access operator that is none in other languages
    # These are variables too if their parent matches the pattern, as in the shell's `read line`.
    variable_arguments: Selector = ""
    variable_command_pattern: bytes = b""
    key_value_pairs: Selector = ""  # if they have several children, the first is no variable
    binders: Selector = ""  # declare the variables among their children
    binding_patterns: Selector = ""  # pass a binder's declaration down to their children
    conditional_binders: Selector = ""  # declare only the children at which the pattern matches
    binding_condition_pattern: bytes = b""
    # Their variables are visible only from their end: `x := x + 1` reads an outer `x`.
    late_binders: Selector = ""
    global_declarations: Selector = ""  # their variables are not local to the function
    scopes: Selector = ""  # besides `functions`, `lambdas` and `classes`
    classes: Selector = ""  # scopes whose variables are fields, which are never masked
    non_local_pattern: str = ""  # matches the names that are never local variables
    callees: Selector = ""  # names that are called, even if no `(` follows
    has_implicit_declarations: bool = False  # using a variable declares it
    has_function_namespace: bool = False  # `f(x)` never refers to a variable `f`

    # Tokens
    # Matches a comment or a docstring without a parse. Only the prefilter of `dedup` uses it.
    comment_pattern: bytes = rb"//.*|/\*(?s:.*?)(?:\*/|\Z)"
    extra_identifier_bytes: bytes = b"$"  # besides letters, digits and `_`
    extra_keywords: str = ""  # space-separated; the grammar has them as named nodes
    words: Selector = ""  # one token each, whatever symbols they contain
    templates: Selector = ""  # strings whose text between their children has no nodes
    literals: Selector = ""  # besides `strings`, text in which spaces are significant
    markup_text: Selector = ""  # the `strings` in which spaces around words are only layout
    unparsed_text: Selector = ""  # leaves whose text is code, as a macro's body is
    macro_arguments: Selector = ""  # string literals directly in these are format strings
    format_argument_pattern: bytes = b""  # its group 1 is a variable that a format string names
    placeholder_pattern: str = ""  # matches the same names in any string, for format 1 baselines
    field_lists: Selector = ""  # their named children are statements
    has_significant_newlines: bool = False  # a line break can end a statement
    indented_blocks: Selector = ""  # no token marks their end

    # What a formatter may change
    quote_equivalence: QuoteEquivalence = "never"
    string_openers: Selector = ""  # may start with a redundant `u`
    optional_token_parents: Selector = ""  # their keywords and brackets are redundant
    braced_variables: Selector = ""  # `${name}`, which equals `$name` if it has no other children
    tuples: Selector = ""  # their only comma is significant, as in `(a,)`
    # Only with `has_significant_newlines`:
    has_optional_semicolons: bool = False  # a line break can replace any that ends a statement
    parenthesized: Selector = ""
    expression_parents: Selector = ""  # parentheses around their whole child are redundant...
    needs_parentheses: Selector = ""  # ...unless that child is one of these
    markup_elements: Selector = ""  # parentheses around these are always redundant
    arrow_parameter_lists: Selector = ""  # need no parentheses around one bare parameter
    bare_parameters: Selector = ""  # such a parameter's name, and any node that only wraps it

    # Renaming
    keyed_names: Selector = ""  # uses of a variable whose spelling is also a key: `{width}`
    shorthand_keys: Selector = ""  # the `keyed_names` that use a variable only without a value
    # With a first keyword such as `extern` or `global`, these also name something elsewhere.
    shared_declarations: Selector = ""
    macro_parameters: Selector = ""
    markup_tags: Selector = ""  # variables only if capitalized
    # A method can call another without `self`, and that one may have the same name.
    has_overloading: bool = False

    # Fragments
    closures: Selector = ""  # anonymous functions, besides `lambdas`
    expression_bodies: Selector = ""  # the `closures` that belong to their parent declaration
    types: Selector = ""
    macros: Selector = ""
    macro_declarators: Selector = ""  # start the function that `TEST(a, b) { ... }` parses as
    macro_blocks: Selector = ""  # follow the call that `TEST("a") { ... }` parses as
    self_parameters: Selector = ""  # not counted as parameters
    operations: Selector = ""  # besides calls and branches, the work that makes a script
    directives: Selector = ""  # a top-level statement that contains one is no part of a script
    script_boundaries: Selector = ""  # top-level nodes that are no part of a script
    file_namespaces: Selector = ""  # skipped at the start of a file, as imports are

    # Names of fragments
    type_names: Selector = ""  # the first such child names a type or a macro
    unnamed_types: Selector = ""  # named by their header
    typedefs: Selector = ""  # the name follows the type that they wrap
    calls: Selector = ""  # a closure that is an argument is named after the callee
    named_values: Selector = ""  # a closure that is their value is named after their key
    value_wrappers: Selector = ""  # may stand between a closure and what it is named after
    exports: Selector = ""  # a closure in one is the default export
    constructor_names: tuple[str, ...] = ()  # besides the name of the class

    # Definitions other than functions
    definition_rules: tuple[DefinitionRule, ...] = ()  # the first one that matches applies
    definition_names: Selector = "*identifier"  # the leaves that may name a definition
    # Matches at the start of a method that is defined outside its type. Group 1 is the type.
    receiver_pattern: bytes = b""

    # Imports
    imports: Selector = ""
    import_functions: str = ""  # space-separated names, such as `require`
    export_lists: str = ""  # space-separated variables, whose statements count as imports
    import_calls: Selector = ""  # the calls that may be of those functions
    import_bindings: Selector = ""  # an import extends up to one of these, or to its statement
    variable_declarators: Selector = ""  # their parent is an import if all of them are
    reexports: Selector = ""  # make their parent an import
    namespace_names: Selector = ""  # end a namespace header, which counts as an import
    import_guards: Selector = ""  # count as an import if they hold little but imports
    clauses: Selector = ""  # not counted among a guard's statements
    preprocessor_branches: Selector = ""  # an import directly in one does not extend to it

    # Other boilerplate
    decorators: Selector = ""  # also attributes, and annotations in Java's sense
    signatures: Selector = ""  # always stubs
    abstract_method_parents: Selector = ""  # their functions without a body are stubs
    constructor_initializers: Selector = ""  # a function that has one is no stub
    test_attribute_pattern: bytes = b""  # matches at an attribute that marks its item as a test

    @property
    def family(self) -> str:
        """The name that this language shares with its dialects."""
        return self.dialect_of or self.name

    @property
    def callables(self) -> Selector:
        """The selector of both `functions` and `lambdas`."""
        return f"{self.functions} {self.lambdas}"


def create_substitution(
    pattern: bytes, replacement: bytes | Callable[[re.Match[bytes]], bytes]
) -> Rewrite:
    """Return a rewrite that replaces each match of `pattern`, in multiline mode."""
    return lambda text: re.sub(pattern, replacement, text, flags=re.MULTILINE)


def chain_rewrites(*rewrites: Rewrite) -> Rewrite:
    """Return a rewrite that applies all `rewrites` in order."""
    return partial(reduce, lambda text, rewrite: rewrite(text), rewrites)
