"""Detection of a file's type from its name or its shebang line."""

import os
import re

from astvec.languages.registry import LANGUAGES, detect_language
from astvec.sources.containers import COMPONENT_SUFFIXES, NOTEBOOK_SUFFIX

# By suffix. Such files are counted in reports, so that users know that they were not read.
UNSUPPORTED_LANGUAGES = {
    f".{suffix}": language
    for language, suffixes in {
        "Ada": "adb ads", "Assembly": "asm s", "Clojure": "clj cljs cljc", "COBOL": "cob cbl",
        "CoffeeScript": "coffee", "Crystal": "cr", "CUDA": "cu cuh", "Cython": "pyx pxd",
        "Dart": "dart", "Elixir": "ex exs", "Elm": "elm", "Erlang": "erl hrl", "F#": "fs fsx",
        "Fortran": "f f90 f95 for", "Groovy": "groovy", "Haskell": "hs", "Julia": "jl",
        "Lisp": "lisp el scm rkt", "Nim": "nim", "OCaml": "ml mli",
        "Objective-C or MATLAB": "m mm", "Pascal": "pas", "Perl": "pl pm", "PowerShell": "ps1",
        "R": "r", "Solidity": "sol", "SQL": "sql",
        "Tcl": "tcl", "Visual Basic": "vb", "Zig": "zig", "Zsh": "zsh",
    }.items()
    for suffix in suffixes.split()
}  # fmt: skip
_INTERPRETERS = {
    **{name: language.name for language in LANGUAGES.values() for name in language.interpreters},
    "zsh": "Zsh", "perl": "Perl", "Rscript": "R", "julia": "Julia",
}  # fmt: skip
_MAX_SHEBANG_LENGTH = 200
_INTERPRETER_NAME = re.compile(r"(?<![^/ \t])([A-Za-z-]+)[\d.]*(?!\S)")


def get_suffix(name: str) -> str:
    """Return the last suffix of `name` in lower case."""
    return os.path.splitext(name)[1].lower()


def is_source_name(name: str) -> bool:
    """Return whether `name` is that of a file in a supported language or container format."""
    return bool(detect_language(name)) or get_suffix(name) in (*COMPONENT_SUFFIXES, NOTEBOOK_SUFFIX)


def is_plain_text_name(name: str) -> bool:
    """Return whether `name` has `.txt` or no suffix, as the programs of POJ-104 do."""
    return get_suffix(name) == ".txt" or "." not in name


def detect_inner_language(name: str) -> str | None:
    """Return the language of a source file that was saved as text, such as `Task3.java.txt`."""
    return detect_language(name[: -len(".txt")]) if get_suffix(name) == ".txt" else None


def detect_shebang_language(path: str) -> str | None:
    """Return the language that the file's `#!` line names, which may be an unsupported one."""
    if not os.path.isfile(path):
        return None
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return parse_shebang_language(file.readline(_MAX_SHEBANG_LENGTH))
    except OSError:
        return None


def parse_shebang_language(text: str) -> str | None:
    """Return the language that the `#!` line at the start of `text` names."""
    line = text[:_MAX_SHEBANG_LENGTH].partition("\n")[0]
    words = _INTERPRETER_NAME.findall(line[2:].strip()) if line.startswith("#!") else []
    return next((_INTERPRETERS[word] for word in words if word in _INTERPRETERS), None)
