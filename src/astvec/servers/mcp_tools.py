"""The handlers of the MCP tools. Results are truncated, because they consume an agent's context."""

import re
from dataclasses import replace
from itertools import dropwhile, takewhile
from typing import Any

from astvec.clones.report import ReportGroup, ReportMember, SkippedFile
from astvec.index.tables import Location
from astvec.languages.registry import LANGUAGES
from astvec.reporters.diagnostics import create_diagnostic
from astvec.reporters.review import build_listings, format_review_summary
from astvec.reporters.snippets import SnippetReader
from astvec.reporters.terminal import format_location, format_skipped_counts, format_skipped_files
from astvec.reporters.text import format_clone_summary, format_member_tags, select_shown_members
from astvec.retrieval.query import CodeQuery, Query, TextQuery, infer_query
from astvec.servers.workspace import Workspace
from astvec.syntax.fragments import WHOLE_FILE

type Json = dict[str, Any]

# The limits of one result.
MAX_MATCH_COUNT = 5
MAX_FINDING_COUNT = 20
MAX_GROUP_COUNT = 10
MAX_SKIPPED_FILE_COUNT = 10
MAX_LOCATION_COUNT = 4  # per finding or group
MAX_TEXT_LENGTH = 200  # characters of a signature or of documentation
# The lines that are searched for a function's doc comment and for its signature.
MAX_COMMENT_LINE_COUNT = 60
MAX_SIGNATURE_LINE_COUNT = 60

# A decorator, attribute or template header, which may be between a doc comment and a signature.
# A line such as `@objc func run() {` is the signature itself.
_ANNOTATION = re.compile(
    r"\s*+(?!(?:@\w+(?:\([^()]*\))? +)+[A-Za-z])(?:@\w|#\[|\[\w.*\]$|template\s*<)"
)
# A callback's body starts within the parentheses of the call that it is passed to.
_CALLBACK_HEADER = re.compile(r"(?:(?:\)|=>) ?\{|\bfunction ?\([^()]*\))\s*$")
_COMMENT = re.compile(r"\s*(?://[/!]?|---|--(?=\s|$)|/\*+|\*+/?|#+(?=\s|$))\s?(.*?)(?:\*/)?\s*$")
_DOCSTRING = re.compile(r"""\s*[ru]?(?:\"\"\"|''')\s*(.*?)(?:\"\"\"|'''|\n\s*\n)""", re.DOTALL)


def search_description(workspace: Workspace, description: str) -> Json:
    """Return the result of the `search` tool."""
    return _run_search(workspace, TextQuery(description))


def search_code(workspace: Workspace, code: str, language: str | None) -> Json:
    """Return the result of the `find_similar` tool."""
    return _run_search(workspace, infer_query(code, language, workspace.entries))


def review_changes(workspace: Workspace, since: str) -> Json:
    """Return the result of the `review` tool."""
    report = workspace.review_changes(since, unsaved={})
    findings = []
    for finding in report.findings[:MAX_FINDING_COUNT]:
        diagnostic = create_diagnostic(finding)
        item: Json = {
            "type": finding.type.value,
            "blocking": finding.blocking,
            "message": diagnostic.format_message(str, lambda _, related: related.name),
            "place": format_location(finding.location),
            "others": list(map(format_location, finding.related_locations[:MAX_LOCATION_COUNT])),
        }
        if finding.edits:
            item["lines"] = [listing.lines for listing in build_listings(finding)]
        findings.append(item)
    return {
        "summary": format_review_summary(report),
        "findings": findings,
        **_list_skipped_files(report.skipped),
    }


def list_clones(workspace: Workspace, path: str) -> Json:
    """Return the result of the `clones` tool."""
    report = workspace.find_clones(path)
    return {
        "summary": format_clone_summary(report),
        "first_groups": list(map(_describe_group, report.listed_groups[:MAX_GROUP_COUNT])),
        **_list_skipped_files(report.skipped),
    }


def _describe_group(group: ReportGroup) -> Json:
    """Return the outline of a clone group, with the member to keep if it has one."""
    locations = []
    for member in select_shown_members(group, MAX_LOCATION_COUNT):
        tags = format_member_tags(group, member)
        locations.append(_format_member(member) + (f" ({tags})" if tags else ""))
    outline: Json = {
        "kind": group.kind.value,
        "lines": group.line_count,
        "count": len(group.members),
        "places": locations,
    }
    if group.canonical_member:
        outline["keep"] = _format_member(group.canonical_member)
    return outline


def _format_member(member: ReportMember) -> str:
    return f"{format_location(member.location)} {member.location.name}"


def _run_search(workspace: Workspace, query: Query) -> Json:
    """Return a verdict, and an outline of each match."""
    result = workspace.search(query, MAX_MATCH_COUNT)
    # A wrong verdict on a description often comes with the right match, so the hits stay.
    hits = [] if result.has_no_match and isinstance(query, CodeQuery) else result.hits
    if not result.has_no_match:
        verdict = "These may do the job. Read the first before you write a new one."
    elif hits:
        verdict = "Nothing similar. The closest are unlikely to do the job."
    else:
        verdict = "Nothing similar."
    reader = SnippetReader()
    matches = [
        {
            "place": format_location(hit.location),
            "signature": _shorten_text(_read_signature(reader, hit.location)),
            "documentation": _shorten_text(_read_documentation(reader, hit.location)),
            "probability": hit.probability,
            "score": hit.score,
        }
        for hit in hits
    ]
    skipped = _list_skipped_files(workspace.list_skipped_files())
    return {"verdict": verdict, "matches": matches, **skipped}


def _list_skipped_files(skipped: list[SkippedFile]) -> Json:
    """Return the `skipped` field of a result, which is absent if everything was read."""
    lines = format_skipped_files(skipped)
    if (omitted_count := len(lines) - MAX_SKIPPED_FILE_COUNT) > 0:
        lines[MAX_SKIPPED_FILE_COUNT:] = [f"... and {omitted_count:,} more"]
    lines += format_skipped_counts(skipped)
    return {"skipped": lines} if lines else {}


def _read_signature(reader: SnippetReader, location: Location) -> str:
    """Return a definition's first lines, up to the one that closes its parameter list."""
    if location.name == WHOLE_FILE:
        return ""
    lines = reader.read_lines(location)[:MAX_SIGNATURE_LINE_COUNT]
    signature = ""
    for line in lines:
        signature += f"\n{line}"
        if signature.count("(") <= signature.count(")") or _CALLBACK_HEADER.search(line):
            if not _ANNOTATION.match(signature):
                break
            signature = ""
    return signature.removeprefix("\n")


def _read_documentation(reader: SnippetReader, location: Location) -> str:
    """Return the first paragraph of a definition's docstring, or else the comment above it."""
    if LANGUAGES[location.language].docstrings:
        text, signature = "\n".join(reader.read_lines(location)), _read_signature(reader, location)
        if docstring := _DOCSTRING.match(text, text.find(signature) + len(signature)):
            return docstring[1]
    preceding = replace(
        location,
        start_line=max(location.start_line - MAX_COMMENT_LINE_COUNT, 1),
        end_line=location.start_line - 1,
    )
    lines_upward = dropwhile(_ANNOTATION.match, reversed(reader.read_lines(preceding)))
    comments = takewhile(bool, map(_COMMENT.match, lines_upward))
    return " ".join(reversed([comment[1] for comment in comments if comment]))


def _shorten_text(text: str) -> str:
    """Collapse the whitespace in `text`, and truncate it to `MAX_TEXT_LENGTH`."""
    return " ".join(text.split())[:MAX_TEXT_LENGTH]
