"""The transformations with which students hide a copy, as text substitutions on C, C++ and Java.

The results need not compile: they only show the score which properties survive obfuscation.
"""

import re
from collections.abc import Callable
from random import Random

from recipes.datasets import Program

type Obfuscation = Callable[[str, Random], str]

_OPERAND = r"[\w\[\].]+"
_MIRRORED_OPERATORS = {"<": ">", ">": "<", "<=": ">=", ">=": "<=", "==": "==", "!=": "!="}
# A pattern and its replacement, by name. `obfuscate_randomly` applies them in this order.
_SUBSTITUTIONS: dict[str, tuple[str, str | Callable[[re.Match[str]], str]]] = {
    "for_to_while": (
        r"for\s*\(([^;]*);([^;]*);([^(){};]*)\)\s*\{([^{}]*)\}",
        r"\1; while (\2) {\4 \3; }",
    ),
    "while_to_do": (r"while\s*\(([^(){};]*)\)\s*\{([^{}]*)\}", r"do {\2} while (\1);"),
    "expand_increment": (r"\b(\w+)\+\+", r"\1 += 1"),
    "expand_assignment": (rf"({_OPERAND})\s*([-+*/])=", r"\1 = \1 \2 "),
    "mirror_comparison": (
        rf"\(({_OPERAND})\s*([<>]=?|[=!]=)\s*({_OPERAND})\)",
        lambda match: f"({match[3]} {_MIRRORED_OPERATORS[match[2]]} {match[1]})",
    ),
    "swap_branches": (
        r"if\s*\(([^(){};]*)\)\s*(\{[^{}]*\})\s*else\s*(\{[^{}]*\})",
        r"if (!(\1)) \3 else \2",
    ),
    "split_initializer": (r"(?m)^(\s*)(int|long|double|float) (\w+)\s*=", r"\1\2 \3;\n\1\3 ="),
    "split_declaration": (r"(?m)^(\s*)(int|long|double|float) (\w+),", r"\1\2 \3;\n\1\2 "),
    "add_temporary": (
        rf"(?m)^(\s*)({_OPERAND})\s*=([^=;]*[-+*/][^=;]*);",
        r"\1int spare =\3; \2 = spare;",
    ),
    "swap_assignments": (
        r"(?m)^([ \t]*[\w\[\] ]+=[^;{}\n]*;\n)([ \t]*[\w\[\] ]+=[^;{}\n]*;\n)",
        r"\2\1",
    ),
    "add_braces": (
        r"\b((?:if|for)\s*\([^(){}]*\))\s*(?!if|for|while)(\w[^;{}]*;)",
        r"\1 { \2 }",
    ),
}
_COMMENT_PATTERN = re.compile(r"(?<![:\"])//.*|/\*(?s:.*?)\*/")
# The groups are the text before `main`, and its header up to the opening brace.
_MAIN_PATTERN = re.compile(r"(?s)^(.*?)((?:public static )?\w+ main\s*\([^)]*\)\s*\{)")


def obfuscate_randomly(code: str, rng: Random) -> str:
    """Apply a random subset of the substitutions, and perhaps move `main` and change a constant."""
    probability = rng.uniform(0.5, 1)
    for pattern, replacement in _SUBSTITUTIONS.values():
        if rng.random() < probability:
            code = re.sub(pattern, replacement, code)
    if rng.random() < probability / 2:
        code = _MAIN_PATTERN.sub(r"\1\2 moved(); }\nvoid moved() {", code, count=1)
    if rng.random() < 0.3:
        code = re.sub(r"\b\d{3,}\b", lambda match: str(int(match[0]) + 7), code, count=1)
    return code


def obfuscate_program(program: Program, obfuscation_name: str, rng: Random) -> Program:
    """Apply `OBFUSCATIONS[obfuscation_name]` to the program, without its comments and names."""
    code = OBFUSCATIONS[obfuscation_name](_COMMENT_PATTERN.sub("", program.code), rng)
    variables = re.findall(r"\b(?:int|long|double|float|char|String)[\s\[\]*]+([a-z]\w*)", code)
    for index, name in enumerate(sorted(set(variables) - {"main", "long", "int", "double"})):
        # The lookahead requires an even number of quotes up to the end of the line.
        pattern = rf"""(?m)(?<![\w.'])\b{name}\b(?=[^"\n]*(?:"[^"\n]*"[^"\n]*)*$)"""
        code = re.sub(pattern, f"v{index}", code)
    return program._replace(code=code)


def _chain_substitutions(*names: str) -> Obfuscation:
    def apply_substitutions(code: str, _: Random) -> str:
        for name in names:
            code = re.sub(*_SUBSTITUTIONS[name], code)
        return code

    return apply_substitutions


def _insert_dead_statements(code: str, rng: Random) -> str:
    """Insert a statement without effect after most statements."""

    def append_statement(line: re.Match[str]) -> str:
        name = f"spare{line.start()}"
        value = rng.randrange(99)
        statements = [
            f"int {name} = {value};",
            f"long {name};",
            f"int {name} = 1; {name} *= {value};",
            f"if ({value} < 0) {{ int {name} = {value}; }}",
        ]
        return f"{line[0]}{rng.choice(statements)}\n" if rng.random() < 0.7 else line[0]

    return re.sub(r"(?m)^[ \t]+.*;[ \t]*\r?\n(?!\s*else)", append_statement, code)


def _extract_methods(code: str, _: Random) -> str:
    """Move the body of each innermost loop into a new function."""
    methods: list[str] = []

    def replace_body(loop: re.Match[str]) -> str:
        method_name = f"step{len(methods)}"
        variables = sorted(set(re.findall(r"\b[a-z]\b", loop[2])))
        parameters = ", ".join(f"int {variable}" for variable in variables)
        methods.append(f"static void {method_name}({parameters}) {{{loop[2]}}}\n")
        return f"{loop[1]} {method_name}({', '.join(variables)}); }}"

    code = re.sub(r"((?:for|while)\s*\([^{}]*?\)\s*\{)([^{}]*)\}", replace_body, code)
    return _MAIN_PATTERN.sub(lambda match: match[1] + "".join(methods) + match[2], code, count=1)


def _add_padding(code: str, rng: Random) -> str:
    """Add generated functions that `main` calls, in total twice as long as the program."""

    def generate_sum(term_count: int) -> str:
        return " + ".join(
            f"{rng.choice('ab')} {rng.choice('+-*/%^&')} {rng.randrange(999)}"
            for _ in range(term_count)
        )

    function_count = len(code) // 60
    padding = "".join(
        f"static int pad{index}(int a, int b) {{\n"
        f"  if (a < {generate_sum(1)}) b = {generate_sum(3)};\n"
        f"  return {f'pad{index - 1}(a, b)' if index else 'b'} + {generate_sum(2)};\n}}\n"
        for index in range(function_count)
    )
    call = f" pad{function_count - 1}(1, 2);"
    return _MAIN_PATTERN.sub(lambda match: match[1] + padding + match[2] + call, code, count=1)


def _reword_strings(code: str, rng: Random) -> str:
    """Rewrite the messages, which are the string literals with several words."""

    def reword_string(string: re.Match[str]) -> str:
        words = string[1].split()
        if len(words) < 2 or "%" in string[1]:
            return string[0]
        words[rng.randrange(len(words))] = f"word{string.start()}"
        return f'"{" ".join(words).capitalize()}: "'

    return re.sub(r'"((?:[^"\\\n]|\\.)*)"', reword_string, code)


def _combine_obfuscations(code: str, rng: Random) -> str:
    return _insert_dead_statements(obfuscate_randomly(_extract_methods(code, rng), rng), rng)


OBFUSCATIONS: dict[str, Obfuscation] = {
    "dead statements": _insert_dead_statements,
    "other loops": _chain_substitutions(
        "while_to_do", "for_to_while", "expand_increment", "expand_assignment", "mirror_comparison"
    ),
    "reordered": _chain_substitutions("swap_assignments", "swap_branches", "split_initializer"),
    "extracted methods": _extract_methods,
    "reworded": _reword_strings,
    "padded": _add_padding,
    "all at once": _combine_obfuscations,
}
