"""The indexed code before and after a changeset: the input of every detector of findings."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from astvec.changes.changeset import Changeset
from astvec.changes.findings import Excerpt
from astvec.clones.context import ScanContext
from astvec.index.builder import Indexer
from astvec.index.tables import Index, Location
from astvec.matching.near_miss import NearMissScorer, create_near_miss_scorer
from astvec.provenance.function_tokens import IndexedFunctions, extract_function_tokens
from astvec.provenance.tracking import MergedFunctions, Provenance, track_tokens
from astvec.sources.containers import split_lines
from astvec.sources.source_file import SourceEntry, read_source
from astvec.syntax.fragments import FragmentKind
from astvec.utils.arrays import Indices, Spans

# A function is new if this fraction of its tokens is added. The rest match old code by accident.
MIN_ADDED_TOKEN_RATIO = 0.7


@dataclass(frozen=True, eq=False)
class Revision:
    """The code on one side of a changeset."""

    index: Index  # the changed files come first
    changed: IndexedFunctions  # the functions of the changed files
    _lines_by_file: dict[int, list[str]] = field(default_factory=dict)

    @staticmethod
    def from_index(index: Index) -> Revision:
        """Create a revision from an index that contains only the changed files."""
        paths = dict(enumerate(file.entry.path for file in index.files))
        return Revision(index, extract_function_tokens(index, paths))

    def read_excerpt(self, file_index: int, location: Location) -> Excerpt:
        """Return the lines at `location`, which is in the file `file_index`."""
        file = self.index.files[file_index]
        if file_index not in self._lines_by_file:
            self._lines_by_file[file_index] = split_lines(read_source(file.entry).text)
        lines = location.to_source_lines(file.cell_start_lines)
        return Excerpt(location, self._lines_by_file[file_index][lines.start - 1 : lines.stop - 1])


@dataclass(frozen=True, eq=False)
class Comparison:
    """Two revisions, the provenance of the later one's tokens, and the detection settings."""

    before: Revision
    after: Revision
    provenance: Provenance
    min_lines: int
    threshold: float  # the minimum score of a near-miss clone
    min_function_lines: int = 1

    def replace_index(self, index: Index) -> Comparison:
        """Return a copy whose later revision has `index`, which starts with the changed files."""
        is_added = self.provenance.is_added
        is_added = np.pad(is_added, (0, len(index.tokens) - len(is_added)))
        return replace(
            self,
            after=replace(self.after, index=index),
            provenance=self.provenance._replace(is_added=is_added),
        )

    @cached_property
    def scan_context(self) -> ScanContext:
        """The context for clone detection in the later revision, with all files on one side."""
        file_sides = np.zeros(len(self.after.index.files), np.intp)
        return ScanContext(
            self.after.index, file_sides, self.min_lines, self.threshold, self.min_function_lines
        )

    @cached_property
    def scorer(self) -> NearMissScorer:
        """The near-miss scorer for fragments of the later revision."""
        return create_near_miss_scorer(self.after.index)

    @cached_property
    def new_function_ids(self) -> Indices:
        """The fragment IDs of functions that are not edited, moved or extracted from old code."""
        tokens, fragment_ids = self.after.changed.token_indices, self.after.changed.fragment_ids
        is_added = self.provenance.is_added[tokens.values]
        added_counts = Spans.from_offsets(tokens.offsets).count(is_added)
        is_new = (added_counts >= MIN_ADDED_TOKEN_RATIO * tokens.lengths) & (fragment_ids >= 0)
        new_ids = np.unique(fragment_ids[is_new])
        return new_ids[self.after.index.fragments.kind[new_ids] == FragmentKind.FUNCTION]


def trace_changeset(
    changeset: Changeset, indexer: Indexer
) -> tuple[Revision, Revision, Provenance]:
    """Return the changed files before and after, and the provenance of the later tokens."""

    def build_revision(entries: list[SourceEntry]) -> Revision:
        return Revision.from_index(indexer.build(entries, None))

    before, after = build_revision(changeset.old_files), build_revision(changeset.new_files)
    merged_functions = [
        MergedFunctions(*(build_revision(entries).changed.functions for entries in parent))
        for parent in changeset.merged_parents
    ]
    provenance = track_tokens(
        before.changed.functions, after.changed, len(after.index.tokens), merged_functions
    )
    if merged_files := [*parent.files for parent in changeset.merged_parents]:
        before = build_revision(changeset.old_files + merged_files)  # as `provenance` numbers them
    return before, after, provenance
