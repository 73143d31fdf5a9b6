"""The project in the working directory, with an in-memory index that tracks its files."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from astvec.changes.changeset import Changeset, apply_unsaved_edits
from astvec.changes.findings import ReviewReport
from astvec.changes.reviewer import plan_review, review_changeset
from astvec.clones.report import CloneReport, SkippedFile, list_skipped_files
from astvec.errors import AstvecError
from astvec.index.definition_builder import DefinitionIndexer
from astvec.index.embeddings import FragmentEncoder, FragmentFilter
from astvec.model import Model
from astvec.retrieval.code_search import search_by_code
from astvec.retrieval.corpus import Corpus, build_corpus
from astvec.retrieval.description import analyze_description
from astvec.retrieval.query import Query, TextQuery
from astvec.retrieval.results import SearchResult
from astvec.retrieval.searcher import select_search_files
from astvec.retrieval.text_search import search_by_text
from astvec.servers.file_watcher import FileWatcher, list_selection_inputs
from astvec.servers.index_cache import InMemoryIndexer
from astvec.sources.config import ScanConfig, find_config
from astvec.sources.git import Repository, find_repository
from astvec.sources.selection import select_files
from astvec.sources.source_file import SourceEntry, preload_entry
from astvec.tasks.find_clones import plan_scan, scan_files

type _Commits = tuple[list[str | None], list[str]]  # the hashes of `since` and of the heads


class _Watchers(NamedTuple):
    selection: FileWatcher  # the paths that determine which files are selected
    content: FileWatcher  # the selected files


class _ReviewPlan(NamedTuple):
    commits: _Commits  # the plan is valid while these, the settings and the files are unchanged
    changeset: Changeset
    config: ScanConfig


class Workspace:
    """Answers queries about a project, refreshing its index before each. Not thread-safe."""

    def __init__(self, model: Model, use_disk_cache: bool = True) -> None:
        self.model = model
        self.entries: list[SourceEntry] = []
        encoder = FragmentEncoder(model.saved, FragmentFilter.CODE, model.device)
        self._indexer = InMemoryIndexer(encoder, use_disk_cache, model.jobs)
        self._indexed_entries = self.entries
        self._definition_indexer = DefinitionIndexer(model.saved, use_disk_cache, model.jobs)
        self._corpus: Corpus | None = None
        self._watchers: _Watchers | None = None
        self._review_plan: _ReviewPlan | None = None

    def refresh(self) -> bool:
        """Update the index from the file system, and return whether any file had changed."""
        self._refresh_entries()
        if has_changed := self._indexed_entries is not self.entries:
            self._indexer.update_project(self.entries)
            self._indexed_entries = self.entries
        return has_changed

    def refresh_definitions(self) -> Corpus:
        """Update the definition index, which only a text query needs, and return its corpus."""
        self._refresh_entries()
        if not self._corpus:
            self._corpus = build_corpus(self._definition_indexer.build(self.entries))
        return self._corpus

    def list_skipped_files(self) -> list[SkippedFile]:
        """Return the files that the index lacks wholly or in part, as of the last refresh."""
        files = (self._corpus.index if self._corpus else self._indexer.project_index).files
        return list_skipped_files(files)

    def search(self, query: Query, max_hit_count: int) -> SearchResult:
        """Return the project's best matches for `query`."""
        if isinstance(query, TextQuery):
            description, encoder = analyze_description(query.text), self.model.saved.encoder
            return search_by_text(encoder, description, self.refresh_definitions(), max_hit_count)
        self.refresh()
        return search_by_code(self.model, query, self._indexer.project_index, max_hit_count)

    def review_changes(self, since: str | None, unsaved: Mapping[str, bytes]) -> ReviewReport:
        """Review the changes since `since`, or HEAD. `unsaved` has an editor's buffers, by path."""
        self.refresh()
        commits = self._resolve_commits(since)
        if not self._review_plan or self._review_plan.commits != commits:
            changeset, config = plan_review(
                ".", since, staged=False, exclude=(), language=None, settings={}
            )
            self._review_plan = _ReviewPlan(commits, changeset, config)
        unsaved = _drop_excluded_buffers(unsaved, self._review_plan.config)
        return review_changeset(
            apply_unsaved_edits(self._review_plan.changeset, unsaved),
            self._review_plan.config,
            load_model=lambda: self.model,
            all_groups=False,
            indexer=self._indexer,
        )

    def is_review_stale(self) -> bool:
        """Refresh, and return whether a file, a setting or HEAD changed since the last review."""
        self.refresh()
        return not self._review_plan or self._review_plan.commits != self._resolve_commits(None)

    def find_clones(self, path: str) -> CloneReport:
        """Return the clones under `path`, which must be in the project."""
        if not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(os.curdir)):
            raise AstvecError(f"path {path!r} is outside the project")
        self.refresh()
        job = plan_scan([path, None, None], "function", (), None, {})
        return scan_files(job, self.model, self._indexer).report

    @cached_property
    def _repository(self) -> Repository:
        return find_repository(".")

    def _refresh_entries(self) -> None:
        """Update `entries` from the file system. The list is replaced only if it changes."""
        # These are restored only on success, so that nothing is reused after a failure.
        watchers, self._watchers = self._watchers, None
        plan, self._review_plan = self._review_plan, None
        modified_paths = watchers.content.poll_changes() if watchers else set()
        entries = self.entries
        if not watchers or watchers.selection.poll_changes():
            selection_watcher = FileWatcher(list_selection_inputs())
            entries = _select_project_files()
            if plan and plan.config != find_config(["."]):
                plan = None
            watchers = _Watchers(selection_watcher, FileWatcher(entry.path for entry in entries))
        elif modified_paths:
            modified = {
                entry.path: entry
                for entry in _select_project_files()
                if entry.path in modified_paths
            }
            entries = [modified.get(entry.path, entry) for entry in entries]
        if entries is not self.entries:
            entries = list(map(preload_entry, entries))
            if entries != self.entries:
                self.entries, self._corpus, plan = entries, None, None
        self._watchers, self._review_plan = watchers, plan

    def _resolve_commits(self, since: str | None) -> _Commits:
        """Return the commits that determine the base of a review."""
        names = [since] if since and since != "HEAD" else []
        bases = list(map(self._repository.resolve_commit, names))
        return bases, self._repository.list_heads()


def _drop_excluded_buffers(unsaved: Mapping[str, bytes], config: ScanConfig) -> dict[str, bytes]:
    """Return `unsaved` without the new files that would be skipped by their path once saved."""
    new_entries = [SourceEntry(path) for path in unsaved if not os.path.exists(path)]
    files = select_files([["."]], config, (), None, lambda _: new_entries) if new_entries else []
    skipped_paths = {file.entry.path for file in files if file.entry.skip_reason}
    return {path: data for path, data in unsaved.items() if path not in skipped_paths}


def _select_project_files() -> list[SourceEntry]:
    return select_search_files(["."], exclude=(), all_files=False)
