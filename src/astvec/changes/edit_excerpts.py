"""The source lines that a report shows for an inconsistent change."""

from dataclasses import replace

from rapidfuzz.distance import Postfix, Prefix

from astvec.changes.findings import Edit, Excerpt
from astvec.changes.hunks import EditedFunction, Function, Hunk


def build_edit(
    edited: EditedFunction, hunk: Hunk, sibling: Function, sibling_statements: slice
) -> Edit:
    """Return the lines of `hunk`, and the corresponding lines of the sibling clone.

    A statement may span many lines, so the lines that the hunk leaves unchanged are trimmed.
    """
    removed = _read_statements(edited.old, hunk.old)
    added = _read_statements(edited.new, hunk.new)
    unedited = _read_statements(sibling, sibling_statements)
    old_lines = [line.strip() for line in removed.lines]
    new_lines = [line.strip() for line in added.lines]
    if old_lines != new_lines:  # otherwise only the indentation changed, and all lines are shown
        prefix_length = Prefix.similarity(old_lines, new_lines)
        suffix_length = Postfix.similarity(old_lines[prefix_length:], new_lines[prefix_length:])
        if len(unedited.lines) == len(old_lines):
            unedited = _trim_excerpt(unedited, prefix_length, suffix_length)
        removed = _trim_excerpt(removed, prefix_length, suffix_length)
        added = _trim_excerpt(added, prefix_length, suffix_length)
    if not unedited.lines:  # show the two lines between which the insertion is missing
        next_line = unedited.location.start_line
        location = replace(unedited.location, start_line=max(next_line - 1, 1), end_line=next_line)
        unedited = sibling.revision.read_excerpt(sibling.file_index, location)
    return Edit(removed, added, unedited)


def _read_statements(function: Function, statements: slice) -> Excerpt:
    """Return the lines of `statements`. An empty slice gives no lines, at its insertion point."""
    index, fragment_id = function.index, function.fragment_id
    if following := function.statement_tokens[statements.start :]:
        first_line = index.lines.find_line_numbers(following[0][:1])[0]
    else:
        first_line = index.fragments.last_line[fragment_id] + 1
    tokens = function.statement_tokens[statements]
    last_line = index.lines.find_line_numbers(tokens[-1][-1:])[0] if tokens else first_line - 1
    file = index.files[function.file_index]
    location = file.locate(index.names[fragment_id], int(first_line), int(last_line))
    return function.revision.read_excerpt(function.file_index, location)


def _trim_excerpt(excerpt: Excerpt, prefix_length: int, suffix_length: int) -> Excerpt:
    """Return `excerpt` without its first `prefix_length` and its last `suffix_length` lines."""
    location = replace(
        excerpt.location,
        start_line=excerpt.location.start_line + prefix_length,
        end_line=excerpt.location.end_line - suffix_length,
    )
    return Excerpt(location, excerpt.lines[prefix_length : len(excerpt.lines) - suffix_length])
