"""Functions that were edited between two releases, as examples of near-miss clones."""

import os
import re
import textwrap
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from astvec.languages.registry import LANGUAGES
from astvec.sources.discovery import find_sources
from astvec.sources.source_file import load_sources
from astvec.syntax.parser import parse_source
from recipes.datasets import Program, extract_functions, get_file_suffix, read_library_functions
from recipes.evaluation_sets import find_edited_functions, mask_function_name


class RevisionPairs(NamedTuple):
    """One project's functions, with their names masked. `old[i]` was edited into `new[i]`."""

    old: list[Program]
    new: list[Program]
    distractors: list[Program]  # the other functions of the new release

    @property
    def language(self) -> str:
        """The language family, for which the near-miss score has one distance scale."""
        language = self.old[0].language
        return language if language in ("python", "javascript") else "others"


def read_revision_pairs(
    corpus_directory: Path, split: str, releases: list[list[Path]]
) -> list[RevisionPairs]:
    """Return the edited functions of each project that has any.

    The projects are the corpus's libraries in `split`, and `releases`, each of which holds the
    directories of an old and a new release.
    """
    functions_by_family = defaultdict(list)
    for function in read_library_functions(corpus_directory, split):
        functions_by_family[function.label.split("/")[0]].append(function)
    projects = [*functions_by_family.values(), *(_read_releases(old, new) for old, new in releases)]
    return [pairs for pairs in map(_pair_revisions, projects) if pairs.old]


def write_sides(root: Path, left: list[Program], right: list[Program]) -> None:
    """Write each function to a file named by its index, in `root/left` or `root/right`."""
    for side, functions in (("left", left), ("right", right)):
        (root / side).mkdir()
        for index, function in enumerate(functions):
            path = root / side / f"{index}{get_file_suffix(function.language)}"
            path.write_text(to_standalone_source(function))


def strip_comments(function: Program) -> Program:
    """Remove comment lines and docstrings, so that they count for neither length nor similarity."""
    marker = "#" if function.language in ("python", "ruby") else "//"
    comment = rf'''(?s:r?""".*?"""|/\*.*?\*/)|{marker}.*'''
    return function._replace(code=re.sub(rf"(?m)^[ \t]*(?:{comment})[ \t]*\n", "", function.code))


def to_standalone_source(function: Program) -> str:
    """Return the function as a valid source file, for tools that reject a bare method."""
    code = textwrap.dedent(function.code)
    if function.language == "php":
        return f"<?php class W {{\n{code}\n}}"
    parsed = parse_source(code + "\n", LANGUAGES[function.language])
    needs_class = parsed.units[0].text.startswith(b"class W")  # the parser had to add this wrapper
    return f"class W {{\n{code}\n}}" if needs_class else code


def _pair_revisions(project_functions: list[Program]) -> RevisionPairs:
    functions = list(map(strip_comments, project_functions))
    pairs = find_edited_functions(functions)
    edited_code_by_file = defaultdict(list)
    for _, new in pairs:
        edited_code_by_file[new.origin].append(new.code)
    # A function that contains an edited one, or is nested in it, shares its code.
    distractors = [
        mask_function_name(function)
        for function in functions
        if function.revision == "new"
        and not any(
            function.code in code or code in function.code
            for code in edited_code_by_file[function.origin]
        )
    ]
    return RevisionPairs(
        [mask_function_name(old) for old, _ in pairs],
        [mask_function_name(new) for _, new in pairs],
        distractors,
    )


def _read_releases(old_directory: Path, new_directory: Path) -> list[Program]:
    """Return the functions of both releases of a project."""
    rows = []
    for revision, root in (("old", old_directory), ("new", new_directory)):
        entries = find_sources([str(root)])
        rows += [
            {
                "project": new_directory.name,
                "family": new_directory.name,
                "revision": revision,
                "path": os.path.relpath(entry.path, root),
                "language": source.language,
                "code": source.text,
            }
            for entry, source in zip(entries, load_sources(entries), strict=True)
        ]
    return extract_functions(rows, "test")
