"""The language server's queries of a workspace, with their results in the protocol's types."""

from collections.abc import Iterator, Mapping

from lsprotocol import types

from astvec.clones.report import SkippedFile
from astvec.index.tables import Location
from astvec.reporters.diagnostics import Diagnostic, list_diagnostics
from astvec.reporters.terminal import format_location, format_skipped_counts, format_skipped_files
from astvec.reporters.text import NO_MATCH_MESSAGE
from astvec.retrieval.query import CodeQuery
from astvec.servers.documents import Document, Project
from astvec.servers.workspace import Workspace
from astvec.sources.snapshots import detect_script_language
from astvec.sources.source_file import SourceEntry

# The results of the `astvec.similar` command, which have to fit in one message.
MAX_SIMILAR_FUNCTION_COUNT = 5

_SEVERITIES = {
    "error": types.DiagnosticSeverity.Warning,  # a clone still compiles
    "warning": types.DiagnosticSeverity.Warning,
    "note": types.DiagnosticSeverity.Information,
}


def review_documents(
    workspace: Workspace, project: Project, documents: Mapping[str, Document]
) -> tuple[list[list[types.Diagnostic]], str]:
    """Return the diagnostics of each of `documents`, and a message about all skipped files."""
    buffers = {path: document.encode_text() for path, document in documents.items()}
    report = workspace.review_changes(None, buffers)
    diagnostics = list_diagnostics(report)
    results = [
        [
            *(
                _convert_diagnostic(diagnostic, document, project)
                for diagnostic in diagnostics
                if diagnostic.location.path == path and not diagnostic.location.cell
            ),
            *_create_skip_diagnostics(report.skipped, path, document),
        ]
        for path, document in documents.items()
    ]
    skipped = sorted(report.skipped, key=lambda file: file.path not in documents)  # open ones first
    lines = [*format_skipped_files(skipped), *format_skipped_counts(skipped)]
    return results, "\n".join(f"{project.client_root.name}: {line}" for line in lines)


def find_similar_functions(
    workspace: Workspace, project: Project, path: str, document: Document, line_index: int
) -> tuple[list[types.Location], str]:
    """Return the matches for the function at `line_index`, and a message that lists them."""
    data = document.encode_text()
    entry = SourceEntry(path, detect_script_language(path, data), data=data)
    result = workspace.search(CodeQuery(entry, line_index + 1), MAX_SIMILAR_FUNCTION_COUNT)
    lines = [NO_MATCH_MESSAGE] if result.has_no_match else []
    lines += [
        f"{hit.score:.2f}  {format_location(hit.location)}  {hit.location.name}"
        for hit in result.hits
    ]
    return [_convert_location(hit.location, project) for hit in result.hits], "\n".join(lines)


def _create_skip_diagnostics(
    skipped: list[SkippedFile], path: str, document: Document
) -> Iterator[types.Diagnostic]:
    """Yield a diagnostic if the file at `path` was not read, so that it does not look clean.

    Unparsed lines are only logged, because nearly every keystroke leaves one.
    """
    files = [file for file in skipped if file.path == path and not file.unparsed_line_count]
    for message in format_skipped_files(files):
        yield types.Diagnostic(
            range=document.get_line_range(0),
            message=message,
            severity=types.DiagnosticSeverity.Information,
            code="skipped",
            source="astvec",
        )


def _convert_diagnostic(
    diagnostic: Diagnostic, document: Document, project: Project
) -> types.Diagnostic:
    """Convert `diagnostic`. Only its first line is underlined, so that the code stays readable."""
    return types.Diagnostic(
        range=document.get_line_range(diagnostic.location.start_line - 1),
        message=diagnostic.format_message(
            str, lambda _, related: f"{related.name} ({related.path}:{related.start_line})"
        ),
        severity=_SEVERITIES[diagnostic.level],
        code=diagnostic.rule,
        source="astvec",
        related_information=[
            types.DiagnosticRelatedInformation(_convert_location(location, project), location.name)
            for location in diagnostic.related_locations
        ],
    )


def _convert_location(location: Location, project: Project) -> types.Location:
    """Convert `location`. A cell's lines do not map to the notebook file, so it gets line 0."""
    start_line, end_line = (0, 0) if location.cell else (location.start_line - 1, location.end_line)
    line_range = types.Range(types.Position(start_line, 0), types.Position(end_line, 0))
    return types.Location((project.client_root / location.path).as_uri(), line_range)
