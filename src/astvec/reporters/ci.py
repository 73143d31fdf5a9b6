"""Renderers for CI services: SARIF 2.1.0, GitLab Code Quality and GitHub workflow commands."""

import json
import os
import re
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from xxhash import xxh3_128_hexdigest

from astvec.changes.findings import ReviewReport
from astvec.clones.report import CloneReport
from astvec.index.tables import Location
from astvec.reporters.base import RenderOptions
from astvec.reporters.diagnostics import Diagnostic, list_diagnostics
from astvec.reporters.snippets import SnippetReader
from astvec.reporters.terminal import format_skipped_files, join_lines
from astvec.sources.discovery import list_repository_ancestors
from astvec.utils.messages import escape_control_characters, logger
from astvec.utils.paths import to_relative_path
from astvec.version import __version__

# GitHub shows no more results, and rejects a file with five times as many.
MAX_SARIF_RESULT_COUNT = 5000
# GitHub shows no more annotations of one level for a step.
MAX_ANNOTATION_COUNT = 10

_MERGE_HELP = (
    "Keep one of the copies and use it at both locations, or mark it with `astvec: ignore`."
)
_REUSE_HELP = "If the other function does the job, use that one. This is advice, and may be wrong."
# The description and the help text of each rule.
_RULES = {
    "exact": ("Equal to other code but for layout and comments", _MERGE_HELP),
    "renamed": ("Equal to other code after renaming", _MERGE_HELP),
    "near-miss": ("An edited copy of other code", _MERGE_HELP),
    "block": ("A token sequence that also occurs elsewhere", _MERGE_HELP),
    "semantic": ("Written differently from other code, but perhaps doing the same", _REUSE_HELP),
    "copy": ("The change adds a copy of other code, or lengthens one", _MERGE_HELP),
    "diverged": (
        "The change edits one copy of some code, but not another",
        "If the edit is a fix, make it in the other copy too, or merge the two.",
    ),
    "exists": ("A new function probably does what an old one does", _REUSE_HELP),
}
_GITLAB_SEVERITIES = {"error": "major", "warning": "minor", "note": "info"}
# An underscore between two alphanumeric characters is not markup.
_MARKDOWN_SYNTAX = re.compile(r"[\\\[\]<>*`!&@~|]|(?<![^\W_])_|_(?![^\W_])")
# All that a backslash escapes in a plain text message (SARIF 2.1.0, section 3.11.6).
_SARIF_LINK_SYNTAX = re.compile(r"[\\\[\]]")


class _LocationResolver:
    """Converts locations to paths from the repository root, and to lines of a notebook's JSON."""

    def __init__(self) -> None:
        self.get_line_range = SnippetReader().get_file_line_range
        self._list_ancestors = cache(lambda path: list_repository_ancestors(Path(path).resolve()))
        self._resolve_path = cache(self._find_repository_path)

    def get_path(self, location: Location) -> str:
        """Return the path from the repository root, or unchanged outside a repository."""
        return self._resolve_path(location.path)

    def get_uri(self, location: Location) -> str:
        """Return the path of `location` as a URI reference. It is absolute on another drive."""
        path = self.get_path(location)
        return Path(path).as_uri() if os.path.isabs(path) else quote(os.fsencode(path))

    def format_position(self, location: Location) -> str:
        """Return `path:line` for the first line of `location`."""
        return f"{self.get_path(location)}:{self.get_line_range(location)[0]}"

    def _find_repository_path(self, path: str) -> str:
        if ancestors := self._list_ancestors(os.path.dirname(path)):
            return to_relative_path(os.path.realpath(path), ancestors[0])
        return path


def render_sarif(report: CloneReport | ReviewReport, _: RenderOptions) -> str:
    """Return a SARIF log of the first `MAX_SARIF_RESULT_COUNT` diagnostics."""
    resolver, diagnostics = _LocationResolver(), list_diagnostics(report)
    fingerprints = _compute_fingerprints(diagnostics, resolver)
    # With a baseline, only new clones have diagnostics.
    has_baseline = isinstance(report, CloneReport) and report.has_baseline
    results = [
        _build_sarif_result(diagnostic, fingerprint, resolver)
        | ({"baselineState": "new"} if has_baseline else {})
        for diagnostic, fingerprint in zip(
            diagnostics[:MAX_SARIF_RESULT_COUNT], fingerprints, strict=False
        )
    ]
    rules = [
        {
            "id": rule,
            "shortDescription": {"text": description},
            "fullDescription": {"text": f"{description}."},
            "help": {"text": help_text},
        }
        for rule, (description, help_text) in _RULES.items()
    ]
    run: dict[str, Any] = {
        "tool": {"driver": {"name": "astvec", "version": __version__, "rules": rules}},
        "results": results,
    }
    warnings = format_skipped_files(report.skipped)
    if len(diagnostics) > len(results):
        warnings.append(f"SARIF holds the first {len(results):,} of {len(diagnostics):,} findings")
        logger.warning(warnings[-1])
    if warnings:
        notifications = [
            {"level": "warning", "message": {"text": _escape_sarif(warning)}}
            for warning in warnings
        ]
        run["invocations"] = [
            {"executionSuccessful": True, "toolExecutionNotifications": notifications}
        ]
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}) + "\n"


def render_gitlab(report: CloneReport | ReviewReport, _: RenderOptions) -> str:
    """Return a GitLab Code Quality report, with an issue per diagnostic."""
    resolver, diagnostics = _LocationResolver(), list_diagnostics(report)
    fingerprints = _compute_fingerprints(diagnostics, resolver)
    issues = [
        {
            "description": diagnostic.format_message(
                _escape_markdown,
                lambda _, related: _escape_markdown(resolver.format_position(related)),
            ),
            "check_name": f"astvec/{diagnostic.rule}",
            "fingerprint": fingerprint,
            "severity": _GITLAB_SEVERITIES[diagnostic.level],
            "categories": ["Duplication"],
            "location": {
                "path": resolver.get_path(diagnostic.location),
                "lines": dict(
                    zip(("begin", "end"), resolver.get_line_range(diagnostic.location), strict=True)
                ),
            },
        }
        for diagnostic, fingerprint in zip(diagnostics, fingerprints, strict=True)
    ]
    return json.dumps(issues) + "\n"


def render_github(report: ReviewReport, options: RenderOptions) -> str:
    """Return a workflow command per diagnostic and per skipped file, and the summary.

    Delimiters are percent-encoded, so that a path or a name cannot inject a command.
    """
    resolver, commands = _LocationResolver(), []
    for diagnostic in list_diagnostics(report):
        start_line, end_line = resolver.get_line_range(diagnostic.location)
        path = re.sub(
            r"[%\r\n:,]", lambda match: quote(match[0]), resolver.get_path(diagnostic.location)
        )
        message = diagnostic.format_message(
            str, lambda _, related: f"{related.name} ({resolver.format_position(related)})"
        )
        level = "notice" if diagnostic.level == "note" else diagnostic.level
        properties = f"file={path},line={start_line},endLine={end_line}"
        commands.append(
            f"::{level} {properties},title=astvec {diagnostic.rule}::{message.replace('%', '%25')}"
        )
    commands += [
        f"::notice title=astvec::{line.replace('%', '%25')}"
        for line in format_skipped_files(report.skipped)
    ]
    lines = list(map(escape_control_characters, commands))
    level_counts = Counter(command.partition(" ")[0] for command in commands)
    if max(level_counts.values(), default=0) > MAX_ANNOTATION_COUNT:
        lines.append(f"GitHub shows {MAX_ANNOTATION_COUNT} annotations a level; this log has all")
    return join_lines([*lines, options.summary])


def _compute_fingerprints(diagnostics: list[Diagnostic], resolver: _LocationResolver) -> list[str]:
    """Return an identifier per diagnostic that is stable when lines or other diagnostics change.

    Only diagnostics with the same path, name and code are numbered, in line order.
    """
    fingerprints = [""] * len(diagnostics)
    occurrence_counts = Counter[tuple[str, ...]]()
    for index, diagnostic in sorted(
        enumerate(diagnostics), key=lambda item: resolver.get_line_range(item[1].location)
    ):
        location, rule = diagnostic.location, diagnostic.rule
        category = rule if rule in ("semantic", "diverged", "exists") else "copy"
        key = (category, resolver.get_path(location), location.name, diagnostic.fingerprint)
        occurrence_counts[key] += 1
        fingerprints[index] = xxh3_128_hexdigest(ascii((*key, occurrence_counts[key])).encode())
    return fingerprints


def _build_sarif_result(
    diagnostic: Diagnostic, fingerprint: str, resolver: _LocationResolver
) -> dict[str, Any]:
    """Return a SARIF result whose message links to its related locations."""
    message = diagnostic.format_message(
        _escape_sarif,
        lambda link_id, related: f"[{_escape_sarif(resolver.format_position(related))}]({link_id})",
    )
    return {
        "ruleId": diagnostic.rule,
        "level": diagnostic.level,
        "message": {"text": message},
        # GitHub shows an alert on a pull request only if all its lines are in the diff.
        "locations": [_build_sarif_location(diagnostic.location, resolver, first_line_only=True)],
        "relatedLocations": [
            {"id": link_id, **_build_sarif_location(related, resolver, first_line_only=False)}
            for link_id, related in enumerate(diagnostic.related_locations, 1)
        ],
        # `upload-sarif` adds `primaryLocationLineHash`, and warns about any value but its own.
        "partialFingerprints": {"astvec/v1": fingerprint},
    }


def _build_sarif_location(
    location: Location, resolver: _LocationResolver, first_line_only: bool
) -> dict[str, Any]:
    start_line, end_line = resolver.get_line_range(location)
    return {
        "physicalLocation": {
            "artifactLocation": {"uri": resolver.get_uri(location)},
            "region": {
                "startLine": start_line,
                "endLine": start_line if first_line_only else end_line,
            },
        }
    }


def _escape_sarif(text: str) -> str:
    """Escape `text` for a plain text message, so that it forms no link and no placeholder."""
    escaped = _SARIF_LINK_SYNTAX.sub(r"\\\g<0>", escape_control_characters(text))
    return escaped.replace("{", "{{").replace("}", "}}")


def _escape_markdown(text: str) -> str:
    """Escape a name or a path, because GitLab renders messages as Markdown."""
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", escape_control_characters(text))
