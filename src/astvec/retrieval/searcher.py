"""The `search` command and `astvec.search`: from a query and paths to the best matches."""

from collections.abc import Sequence
from numbers import Integral

from astvec.errors import AstvecError
from astvec.index.builder import Indexer
from astvec.index.embeddings import FragmentEncoder, FragmentFilter
from astvec.index.tables import IndexedFile
from astvec.model import Model, load
from astvec.retrieval.query import Query, TextQuery, infer_query
from astvec.retrieval.results import SearchHitJson, SearchResult
from astvec.sources.config import resolve_config, validate_setting
from astvec.sources.selection import Paths, select_files, to_path_list
from astvec.sources.skipping import (
    count_left_out,
    count_unsupported_languages,
    format_notice,
    format_unparsed_total,
    is_summarized_reason,
)
from astvec.sources.source_file import SourceEntry
from astvec.utils.messages import format_count, logger
lazy from astvec.index.definition_builder import DefinitionIndexer
lazy from astvec.retrieval.code_search import search_by_code
lazy from astvec.retrieval.corpus import build_corpus
lazy from astvec.retrieval.description import analyze_description
lazy from astvec.retrieval.text_search import search_by_text


def search(
    code_or_text: str,
    paths: Paths = ".",
    *,
    top: int = 10,
    language: str | None = None,
    exclude: Sequence[str] = (),
    all_files: bool = False,
    model: Model | None = None,
    cache: bool = True,
) -> list[SearchHitJson]:
    """Find the functions that are most similar to some code, or what a description asks for.

    Args:
        code_or_text: Source code, a description in English, or the name of a definition. The
            last two find types, constants and files as well as functions.
        paths: The files and directories to search.
        top: The number of results.
        language: The language of the code. By default, the one that it parses best as.
        exclude: Patterns of paths to skip, as in `.gitignore`.
        all_files: Whether to read vendored, generated and minified files too.
        model: The model to use. By default, the bundled one.
        cache: Whether to read and write the cache of parsed files.

    Returns:
        The hits, best first, as `astvec search --format json` prints them.

    Raises:
        AstvecError: If an argument is invalid, or `paths` contain no function.
    """
    if not isinstance(code_or_text, str) or not code_or_text.strip():
        raise AstvecError(
            f"code_or_text should be some code or a description, not {code_or_text!r}"
        )
    if not isinstance(top, Integral) or top < 1:
        raise AstvecError(f"top should be a positive integer, not {top!r}")
    entries = select_search_files(
        to_path_list(paths), validate_setting("exclude", exclude), all_files
    )
    query = infer_query(code_or_text, language, entries)
    result, files = run_query(model or load(), query, entries, top, cache)
    log_skipped_files(files)
    return [hit.as_json() for hit in result.hits]


def select_search_files(
    paths: list[str], exclude: Sequence[str], all_files: bool
) -> list[SourceEntry]:
    """Return the files under `paths` that a search reads."""
    config = resolve_config(paths, {"all_files": all_files or None})
    return [file.entry for file in select_files([paths], config, exclude, None)]


def run_query(
    model: Model, query: Query, entries: list[SourceEntry], top: int, cached: bool
) -> tuple[SearchResult, list[IndexedFile]]:
    """Index `entries` as `query` needs, and return the `top` hits and the indexed files."""
    if isinstance(query, TextQuery):
        description = analyze_description(query.text)
        definitions = DefinitionIndexer(model.saved, cached, model.jobs).build(entries)
        result = search_by_text(model.saved.encoder, description, build_corpus(definitions), top)
        return result, definitions.files
    encoder = FragmentEncoder(model.saved, FragmentFilter.CODE, model.device)
    index = Indexer(cached, model.jobs).build(entries, encoder)
    return search_by_code(model, query, index, top), index.files


def log_skipped_files(files: list[IndexedFile], list_all: bool = False) -> None:
    """Log one line that counts what was not read of `files`, or with `list_all` one per file."""
    notices = {file.entry.path: file.notice for file in files if file.notice}
    if list_all or len(notices) <= 1:
        for path, notice in notices.items():
            logger.warning("%s", format_notice(path, notice))
        return
    skipped = {file.entry.path: file.skip_reason for file in files if file.skip_reason}
    counts = count_left_out(skipped.values()) | count_unsupported_languages(skipped.values())
    clauses = [f"{count:,} {label}" for label, count in counts.items() if count]
    failures = [
        f"{path}: {reason}" for path, reason in skipped.items() if not is_summarized_reason(reason)
    ]
    if failures:
        clauses.append(
            f"{len(failures):,} unreadable ({failures[0]}{', ...' if failures[1:] else ''})"
        )
    summaries = [
        f"skipped {format_count(len(skipped), 'file')}: {', '.join(clauses)}" if skipped else "",
        format_unparsed_total(notices.values()),
    ]
    logger.warning("%s", "; ".join(filter(None, summaries)))
