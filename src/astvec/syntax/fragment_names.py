"""Display names for closures, types and macros, derived from the code around them."""

import re

from astvec.syntax.tree import Tree

ANONYMOUS = "<anonymous>"

# At the end of a text: `name` or `receiver.name`, before any type arguments.
_CALLEE = re.compile(r"(?:[\w$]+(?:\.|->|::))?[\w$]+[!?]?(?=\s*(?:<[^()]*>)?\s*$)")
# At the start of an argument list: a string (group 2) or a symbol (group 3).
_TITLE = re.compile(r"""\(?\s*(?:(["'`])((?:\\.|(?!\1).)*)\1|:(\w+))""", re.DOTALL)
# At the end of a text: the key or variable to which a value is assigned.
_KEY = re.compile(r"""([\w$-]+)["'\]]*\s*(?::[^=]*=|:=|=>|[:=])[\s({]*$""")
# These bound the length of a name, and the time that the regular expressions take.
_MAX_CONTEXT_BYTES = 200
_MAX_CALLEE_LENGTH = 80


def derive_closure_name(tree: Tree, closure: int) -> str:
    """Return a name such as `it("books a room")`, `items.each`, or `Card` in `Card = memo(...)`."""
    language = tree.grammar.language
    if tree.has_kind(language.expression_bodies, closure):  # a property or an indexer
        header = _get_text_between(tree, tree.parent[closure], closure)
        return "this[]" if header.rstrip().endswith("]") else _find_callee(header) or ANONYMOUS
    transparent = f"{language.value_wrappers} {language.argument_lists} {language.calls}"
    node, callee = closure, ""
    while tree.depth[node]:
        parent = int(tree.parent[node])
        is_argument = (
            tree.has_kind(language.calls, parent) and tree.start[parent] < tree.start[node]
        )
        if is_argument and not callee:
            callee, title = _find_callee_and_title(tree, parent, node)
            if title:
                return f'{callee}("{title}")'
        elif tree.has_kind(language.exports, parent):
            return "export default"
        elif tree.has_kind(language.named_values, parent):
            key = _KEY.search(_get_text_between(tree, parent, node))
            return key[1].lstrip("$") if key else callee or ANONYMOUS
        elif not tree.has_kind(transparent, parent):
            break
        node = parent
    return callee or ANONYMOUS


def derive_macro_block_name(tree: Tree, call: int, block: int) -> str:
    """Return the header of `TEST_CASE("title") { ... }` or `TEST(Suite, Name) { ... }`."""
    return " ".join(_get_text_between(tree, call, block).split())


def derive_type_name(tree: Tree, node: int) -> tuple[int, str]:
    """Return the leaf that names the type or macro `node`, or -1, and its display name."""
    language = tree.grammar.language
    children = tree.get_children(node)
    if tree.has_kind(language.unnamed_types, node):
        header = tree.text[tree.start[node] : tree.start[children[-1]]].split(b"where")[0]
        return -1, " ".join(header[:_MAX_CONTEXT_BYTES].decode(errors="replace").split())
    if tree.has_kind(language.typedefs, tree.parent[node]) and tree.end[node] < len(tree):
        children.append(int(tree.end[node]))  # typedef struct { ... } Name;
    for child in children:
        if tree.has_kind(language.type_names, child):
            return child if tree.is_word[child] else -1, tree.get_text(child)[:_MAX_CONTEXT_BYTES]
    return -1, derive_closure_name(tree, node)


def _find_callee_and_title(tree: Tree, call: int, child: int) -> tuple[str, str]:
    """Return what `call` calls, and its first argument if that is a string or a symbol.

    `child` is its argument list, or a trailing block that follows any argument list.
    """
    argument_lists = tree.grammar.language.argument_lists
    arguments = child
    if not tree.has_kind(argument_lists, child):
        previous = child - 1
        while previous > call and not tree.has_kind(argument_lists, previous):
            previous = int(tree.parent[previous])
        arguments = previous if previous > call else child
    start = tree.start[arguments]
    title = _TITLE.match(tree.text[start : start + _MAX_CONTEXT_BYTES].decode(errors="replace"))
    callee = _find_callee(_get_text_between(tree, call, arguments))
    return callee, " ".join((title[2] or title[3] or "").split()) if title else ""


def _get_text_between(tree: Tree, first_node: int, next_node: int) -> str:
    """Return the end of the text from the start of `first_node` to that of `next_node`."""
    start, stop = tree.start[first_node], tree.start[next_node]
    return tree.text[max(start, stop - _MAX_CONTEXT_BYTES) : stop].decode(errors="replace")


def _find_callee(text: str) -> str:
    match = _CALLEE.search(text[-_MAX_CALLEE_LENGTH:])
    return match[0] if match else ""
