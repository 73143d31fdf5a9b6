"""Sampling of the text encoder's batches: pairs of views that should have the same vector."""

from typing import NamedTuple

import numpy as np

from astvec.features.words import Field
from astvec.utils.arrays import Floats, Indices, Mask, Ragged, compute_offsets, expand_row_indices
from recipes.text_encoder_examples import (
    NEIGHBOR_COUNT,
    PARAPHRASE_COUNT,
    Examples,
    mine_hard_negatives,
    mine_same_name_pairs,
)

NAME, SUMMARY, DETAILS, BODY = Field
_CLUSTER_SIZE = 4  # a function and its hard negatives
_QUERY_KEEP_PROBABILITY = 0.8  # of each token
_REWRITE_KEEP_PROBABILITY = 0.7
_DEFAULT_KEEP_PROBABILITY = 0.92


class ViewField(NamedTuple):
    """Tokens that go into the views: one field of one row for each view."""

    rows: Indices
    field: Field
    as_field: Field | None = None  # the field in the view, if it is another
    keep_probability: float | Floats | Mask = _DEFAULT_KEEP_PROBABILITY  # in all views, or in each


class Batch(NamedTuple):
    """Queries, of which the i-th matches the i-th target. Further targets are negatives."""

    queries: Ragged
    targets: Ragged
    is_ignored: Mask | None = None  # [queries, targets]: the pairs that may be false negatives


class BatchSampler:
    """Samples a batch for each kind of positive pair, with hard negatives mined by `vectors`."""

    def __init__(self, examples: Examples, vectors: Floats, rng: np.random.Generator) -> None:
        self.examples = examples
        self.rng = rng
        self.neighbors = mine_hard_negatives(examples, vectors)
        self.same_name_pairs = mine_same_name_pairs(examples, vectors)
        is_documented = examples.is_documented
        self.documented_pairs = self.same_name_pairs[is_documented[self.same_name_pairs[:, 0]]]
        # A project's weight is sublinear in its size, and documented functions teach the most.
        weights = np.bincount(examples.project_ids)[examples.project_ids] ** -0.4
        self.cumulative_weights = np.cumsum(weights * np.where(is_documented, 1, 0.25))
        # The tokens of row r and field f are the row `r * len(Field) + f` of `field_tokens`.
        tokens = examples.tokens
        keys = expand_row_indices(tokens.offsets) * len(Field) + tokens.values["field"]
        counts = np.bincount(keys, minlength=len(tokens) * len(Field))
        self.field_tokens = Ragged(compute_offsets(counts), tokens.values)

    def sample_descriptions(self, count: int) -> Batch:
        """Pair a function's paraphrased summary, or else its name, with the rest of it."""
        points = self.rng.random(count // _CLUSTER_SIZE) * self.cumulative_weights[-1]
        anchors = np.searchsorted(self.cumulative_weights, points)
        columns = self.rng.permutation(NEIGHBOR_COUNT)[: _CLUSTER_SIZE - 1]
        rows = np.append(anchors, self.neighbors[anchors][:, columns])
        is_by_summary = self.examples.is_documented[rows] & self._sample_mask(rows, 0.75)
        paraphrases = self._choose_paraphrases(rows)
        queries = self.build_views(
            ViewField(paraphrases, SUMMARY, None, is_by_summary * _QUERY_KEEP_PROBABILITY),
            ViewField(paraphrases, NAME, SUMMARY, ~is_by_summary),
        )
        # Sometimes the query's own source stays, so that its synonyms are learned.
        shows_source = self._sample_mask(rows, 0.25)
        targets = self.build_views(
            ViewField(rows, NAME, None, is_by_summary | shows_source),
            ViewField(
                rows, SUMMARY, None, (~is_by_summary | shows_source) * _QUERY_KEEP_PROBABILITY
            ),
            ViewField(rows, DETAILS),
            ViewField(rows, BODY),
        )
        return Batch(queries, targets, self._find_duplicates(rows, rows))

    def sample_foreign_descriptions(self, count: int) -> Batch:
        """Pair a function's summary with a function of its name in another project."""
        left, right = self.rng.choice(self.documented_pairs, count).T
        queries = self.build_views(ViewField(self._choose_paraphrases(left), SUMMARY))
        rows = self._add_negatives(right)
        return Batch(queries, self.build_functions(rows), self._find_duplicates(right, rows))

    def sample_rewrites(self, count: int) -> Batch:
        """Pair an undocumented, renamed function with one of its name in another project."""
        left, right = self.rng.choice(self.same_name_pairs, count).T
        queries = self.build_views(
            ViewField(
                self._choose_paraphrases(left), NAME, None, self._sample_mask(left, 0.5) * 0.7
            ),
            ViewField(left, BODY, None, _REWRITE_KEEP_PROBABILITY),
        )
        rows = self._add_negatives(right)
        return Batch(queries, self.build_functions(rows), self._find_duplicates(right, rows))

    def sample_solutions(self, count: int) -> Batch:
        """Pair two solutions of a problem, mostly in two languages."""
        solutions = self.examples.solutions
        weights = np.sqrt(np.minimum(solutions.lengths - 1, 40))
        problems = np.unique(self.rng.choice(len(solutions), count, p=weights / weights.sum()))
        left, right = (self._choose_members(solutions, problems) for _ in range(2))
        return Batch(
            self.build_functions(left),
            self.build_views(ViewField(right, NAME), ViewField(right, BODY)),
        )

    def sample_helpers(self, count: int) -> Batch:
        """Pair a model-written query with a real function of its name, or a synthetic one."""
        examples = self.examples
        helpers = self.rng.permutation(len(examples.helper_names))[:count]
        names, queries, summaries = (
            self._choose_members(groups, helpers)
            for groups in (examples.helper_names, examples.helper_queries, examples.helper_queries)
        )
        is_real = (examples.helper_functions.lengths[helpers] > 0) & self._sample_mask(helpers, 0.7)
        functions = np.zeros_like(helpers)
        functions[is_real] = self._choose_members(examples.helper_functions, helpers[is_real])
        targets = self.build_views(
            *(ViewField(functions, field, None, is_real) for field in Field),
            ViewField(names, SUMMARY, NAME, ~is_real),
            ViewField(summaries, SUMMARY, None, ~is_real * 0.5),
        )
        return Batch(self.build_views(ViewField(queries, SUMMARY)), targets)

    def sample_conversions(self, count: int) -> Batch:
        """Pair two descriptions of a conversion. The inverse conversion is a hard negative."""
        conversions = self.examples.conversions
        even_groups = 2 * self.rng.permutation(len(conversions) // 2)[: count // 2]
        groups = np.append(even_groups, even_groups + 1)
        left, right = (self._choose_members(conversions, groups) for _ in range(2))
        return Batch(
            self.build_views(ViewField(left, SUMMARY, None, 1)),
            self.build_views(ViewField(right, SUMMARY, NAME, 1)),
        )

    def sample_teacher_clusters(self, count: int) -> tuple[Batch, Floats]:
        """Return summaries and their functions, with the teacher's cosines of the summaries."""
        examples = self.examples
        cluster_count = max(1, count // examples.teacher_clusters.shape[1])
        samples = np.unique(self.rng.choice(examples.teacher_clusters, cluster_count))
        rows, vectors = examples.distilled_rows[samples], examples.teacher_vectors[samples]
        queries = self.build_views(ViewField(rows, SUMMARY))
        return Batch(queries, self.build_functions(rows)), vectors @ vectors.T

    def build_functions(self, rows: Indices) -> Ragged:
        """Return views with all fields of `rows`."""
        return self.build_views(*(ViewField(rows, field) for field in Field))

    def build_views(self, *view_fields: ViewField) -> Ragged:
        """Return one row of tokens for each view, sampled from all `view_fields`."""
        view_ids, values = [], []
        view_count = len(view_fields[0].rows)
        for rows, field, as_field, keep_probability in view_fields:
            tokens = self.field_tokens.take(rows * len(Field) + field)
            views = expand_row_indices(tokens.offsets)
            is_kept = self._sample_mask(views, np.broadcast_to(keep_probability, view_count)[views])
            view_ids.append(views[is_kept])
            values.append(tokens.values.compress(is_kept))
            values[-1]["field"] = field if as_field is None else as_field
        views = np.concatenate(view_ids)
        return Ragged(
            compute_offsets(np.bincount(views, minlength=view_count)),
            np.concatenate(values).take(np.argsort(views, kind="stable")),
        )

    def _sample_mask(self, items: Indices, probability: float | Floats) -> Mask:
        return self.rng.random(len(items)) < probability

    def _choose_paraphrases(self, rows: Indices) -> Indices:
        """Return for each function its own row, or that of one of its paraphrases."""
        variants = self.rng.integers(PARAPHRASE_COUNT + 1, size=len(rows))
        return rows + variants * len(self.examples.project_ids)

    def _choose_members(self, groups: Ragged, group_ids: Indices) -> Indices:
        offsets = groups.offsets
        return groups.values[self.rng.integers(offsets[group_ids], offsets[group_ids + 1])]

    def _add_negatives(self, rows: Indices) -> Indices:
        return np.append(
            rows, self.neighbors[rows, self.rng.integers(NEIGHBOR_COUNT, size=len(rows))]
        )

    def _find_duplicates(self, left: Indices, right: Indices) -> Mask:
        """Return which functions have the same name or summary, except each positive pair."""
        name_ids, summary_ids = self.examples.name_ids, self.examples.summary_ids
        is_duplicate: Mask = name_ids[left, None] == name_ids[right]
        is_duplicate |= summary_ids[left, None] == summary_ids[right]
        np.fill_diagonal(is_duplicate, False)
        return is_duplicate
