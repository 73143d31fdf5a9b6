"""Extraction of code from container formats: component scripts and notebook cells."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from astvec.errors import AstvecError, SourceError
from astvec.languages.registry import detect_language, get_language
from astvec.syntax.batch import Source

COMPONENT_SUFFIXES = (".vue", ".svelte", ".astro")
NOTEBOOK_SUFFIX = ".ipynb"

_LINE_BREAK = re.compile(r"\r\n|\r|\n")

_QUOTED = r"""(?:"[^"]*"|'[^']*')"""
# An expression of a template, whose strings may hold markup: {@html "<script>"}
_EXPRESSION = r"""\{(?:"[^"\n]*"|'[^'\n]*'|`[^`]*`|[^{}"'`])*+\}"""
_MARKUP_TOKEN = re.compile(
    rf"<!--.*?(?:-->|\Z)|{_EXPRESSION}|</(?P<closed>[\w:.-]+)"
    rf"""|<(?P<name>[A-Za-z][\w:.-]*+)(?P<attributes>(?:{_QUOTED}|{_EXPRESSION}|[^<>"'])*+)>""",
    re.DOTALL,
)
_RAW_TEXT_ELEMENTS = ("script", "style", "textarea")  # their content is no markup
_ATTRIBUTE = re.compile(rf"""([^\s=]+)\s*=\s*({_QUOTED}|\S+)""")
_SCRIPT_TYPE = re.compile(r"|module|\w+/(?:x-)?(?:(?:java|ecma|type)script|babel|[jt]sx?)")
_TYPESCRIPT_NAMES = ("ts", "tsx", "typescript")
_JAVASCRIPT_NAMES = ("js", "jsx", "javascript", "babel")
_FRONT_MATTER = re.compile(r"\ufeff?\s*---(?P<code>.*?)[\r\n]---", re.DOTALL)
# IPython's magics, shell escapes and help requests.
_IPYTHON_COMMAND = re.compile(
    r"([ \t]*)(?:[\w, ]+=[ \t]*)?(?:%[A-Za-z]|![\w./ ]).*|\?.*|[\w.]+\?\??"
)
_CELL_MAGIC = re.compile(r"\s*%%(?P<name>\S+)(?P<arguments>[^\r\n]*)")
_FILE_MAGICS = ("writefile", "file", "write_and_run")
# The cell magics that run their body in the kernel's language.
_WRAPPER_MAGICS = re.compile(
    r"time\w*|capture|prun|debug|memit|snakeviz|px|pyspark|ipytest|run_pytest|manim"
)


class _Script(NamedTuple):
    """The content of a `<script>` element or of front matter."""

    start: int
    stop: int
    language: str  # as the `lang` attribute names it


class _Cell(NamedTuple):
    """The code of a notebook's cell, with IPython's own syntax blanked."""

    language: str  # empty if astvec does not read it
    lines: list[str]


def split_lines(text: str) -> list[str]:
    """Split `text` at CRLF, CR and LF. `str.splitlines` would split at a form feed too."""
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")


def extract_component_scripts(text: str, suffix: str) -> Source:
    """Return the scripts of a file with one of `COMPONENT_SUFFIXES`, at their line numbers."""
    front_matter = _FRONT_MATTER.match(text) if suffix == ".astro" else None
    scripts = [_Script(*front_matter.span("code"), "ts")] if front_matter else []
    scripts += _find_scripts(text, front_matter.end() if front_matter else 0, suffix)
    is_typed = suffix == ".astro" or any(script.language in _TYPESCRIPT_NAMES for script in scripts)
    parts: list[str] = []
    omitted_lines, position = [], 0
    for start, stop, language in scripts:
        line_break_count = len(_LINE_BREAK.findall(text, position, start))
        if language in _TYPESCRIPT_NAMES + _JAVASCRIPT_NAMES:
            parts += ["\n" * line_break_count or ";" * bool(position), text[start:stop]]
            position = stop
        else:
            first_line = len(_LINE_BREAK.findall(text, 0, start)) + 1
            omitted_lines += _number_nonblank_lines(split_lines(text[start:stop]), first_line)
    language = "typescript" if is_typed else "javascript"
    return Source("".join(parts), language, omitted_lines=omitted_lines)


def _find_scripts(text: str, position: int, suffix: str) -> Iterator[_Script]:
    """Yield the scripts after `position`. In Vue and Svelte, only top-level ones are real."""
    last_closing_tags = {tag[1]: tag.start() for tag in re.finditer(r"</([\w:.-]+)", text)}
    outer_name, depth = "", 0  # the open top-level element, and how many of its name are open
    while token := _MARKUP_TOKEN.search(text, position):
        position, name = token.end(), token["name"]
        if depth and token["closed"] == outer_name:
            depth -= 1
        if not name or token["attributes"].endswith("/"):
            continue
        is_closed = last_closing_tags.get(name, -1) >= position
        is_custom_block = suffix == ".vue" and not depth and name != "template"
        if name in _RAW_TEXT_ELEMENTS or is_custom_block:
            stop = text.find(f"</{name}", position) if is_closed else len(text)
            is_script = name == "script" and (not depth or suffix == ".astro")
            if is_script and (language := _get_script_language(token["attributes"])):
                yield _Script(position, stop, language)
            if is_closed or is_script:
                position = stop
        elif is_closed and (not depth or name == outer_name):
            outer_name, depth = name, depth + 1


def _get_script_language(attributes: str) -> str:
    """Return the language of a script with `attributes`, or "" if it holds data."""
    values = {name: value.strip("\"'") for name, value in _ATTRIBUTE.findall(attributes.lower())}
    is_code = _SCRIPT_TYPE.fullmatch(values.get("type", ""))
    return (values.get("lang") or "js") if is_code else ""


def _number_nonblank_lines(lines: list[str], first_line: int) -> list[int]:
    return [number for number, line in enumerate(lines, first_line) if line.strip()]


def extract_notebook_code(text: str) -> Source:
    """Return the code cells of a Jupyter notebook as one source."""
    try:
        notebook = json.loads(text.removeprefix("\ufeff"))
        kernel_language = _get_kernel_language(notebook.get("metadata") or {})
        cells = [
            _read_cell("".join(cell["source"]), kernel_language)
            if cell["cell_type"] == "code"
            else _Cell("", [])
            for cell in notebook["cells"]
        ]
    except SourceError:
        raise
    except ValueError, KeyError, TypeError, AttributeError, RecursionError:
        raise SourceError("not a notebook in Jupyter's format 4") from None
    language = _select_language(cells, kernel_language)
    lines: list[str] = []
    cell_start_lines, omitted_lines = [], []
    for cell in cells:
        cell_start_lines.append(len(lines) + 1)
        if cell.language == language:
            lines += cell.lines
        else:
            omitted_lines += _number_nonblank_lines(cell.lines, len(lines) + 1)
            lines += [""] * len(cell.lines)
    return Source("\n".join(lines), language, cell_start_lines, omitted_lines=omitted_lines)


def _select_language(cells: list[_Cell], kernel_language: str) -> str:
    """Return `kernel_language`, unless all code is in other languages: then the most used one."""
    line_counts: Counter[str] = Counter()
    for cell in cells:
        if cell.language:
            line_counts[cell.language] += len(_number_nonblank_lines(cell.lines, 1))
    if line_counts[kernel_language] or not line_counts.total():
        return kernel_language
    return line_counts.most_common(1)[0][0]


def _get_kernel_language(metadata: dict[str, Any]) -> str:
    name = metadata.get("kernelspec", {}).get("language")
    name = name or metadata.get("language_info", {}).get("name") or "python"
    try:
        return get_language(re.sub(r"(?<=\+\+)\d+$", "", name)).name  # C++17
    except AstvecError:
        raise SourceError(f"a notebook in {name}, which astvec does not read") from None


def _read_cell(code: str, kernel_language: str) -> _Cell:
    lines = split_lines(code.rstrip())
    magic = _CELL_MAGIC.match(code)
    if magic:
        lines[len(_LINE_BREAK.findall(magic[0]))] = ""
        if not _WRAPPER_MAGICS.fullmatch(magic["name"]):
            return _Cell(_detect_magic_language(magic["name"], magic["arguments"]), lines)
    if kernel_language == "python":
        lines = [_remove_ipython_command(line) for line in lines]
    return _Cell(kernel_language, lines)


def _detect_magic_language(name: str, arguments: str) -> str:
    """Return the language under `%%writefile a.c`, `%%script ruby` or `%%js`, or else ""."""
    operands = [word.strip("\"'") for word in arguments.split() if not word.startswith("-")]
    if name in _FILE_MAGICS:
        return detect_language(" ".join(operands)) or ""
    try:
        return get_language(operands[0] if name == "script" and operands else name).name
    except AstvecError:
        return ""


def _remove_ipython_command(line: str) -> str:
    if line.startswith("%%"):
        return ""
    if command := _IPYTHON_COMMAND.fullmatch(line):
        return f"{command[1]}pass" if command[1] else ""
    return line
