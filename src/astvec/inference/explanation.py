"""The contribution of each statement to a classifier's prediction, measured by occlusion.

The winners of max pooling would explain only the tree encoder. Occlusion also covers the text
encoder and the sparse features, which decide most predictions of a classifier trained on few rows.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import batched, compress

import numpy as np

from astvec.errors import SourceError
from astvec.features.characters import CHARACTER_FEATURE_NAME, count_character_ngrams
from astvec.features.extractor import ProgramExtractor
from astvec.features.occlusion import find_statement_lines, occlude_statements
from astvec.features.programs import NO_CODE_MESSAGE
from astvec.features.sparse import extract_sparse_features
from astvec.inference.classification import (
    compute_label_logits,
    compute_log_odds,
    compute_probabilities,
    has_character_features,
    has_sparse_classifier,
)
from astvec.inference.similarity import apply_tfidf
from astvec.languages.registry import get_language
from astvec.network.serialization import SavedModel
from astvec.syntax.batch import Source
from astvec.syntax.parser import parse_source
from astvec.syntax.tree import flatten_trees
from astvec.utils.arrays import Floats, Indices, Spans

# Each occlusion encodes the whole program. To keep the time from growing quadratically, a longer
# program is occluded in this many runs of statements, of which the most important are subdivided.
_MAX_GROUP_COUNT = 128
_SUBDIVISION_COUNT = 8
_BATCH_NODE_COUNT = 200_000  # of the copies that are encoded together


@dataclass(frozen=True, eq=False)
class Explanation:
    """The evidence for one label of one source.

    Attributes:
        label: The label that is explained.
        probability: Its probability.
        lines: The first and the last line of each statement, from 1: [statements, 2].
        contributions: By how much the label's log-odds fall without each statement: [statements].
            A negative value is evidence against the label.
    """

    label: str
    probability: float
    lines: Indices
    contributions: Floats


def explain_source(
    model: SavedModel, source: Source, class_index: int | None, device: str
) -> Explanation:
    """Explain the class `class_index`, or the most probable one. Raise `SourceError` on failure."""
    parsed = parse_source(
        source.text, get_language(source.language), False, source.cell_start_lines
    )
    hide_types = model.encoder.architecture.hide_types
    extractor = ProgramExtractor(flatten_trees([parsed]), whole_files=True, hide_types=hide_types)
    lines = find_statement_lines(extractor)
    if not extractor.roles.kept.any():
        raise SourceError(NO_CODE_MESSAGE)
    logits = _compute_logits(model, extractor, [source.text], device)
    class_index = int(logits.argmax()) if class_index is None else class_index
    log_odds = compute_log_odds(model.fitted, logits, class_index)

    source_lines = source.text.split("\n")

    def measure_drops(groups: Sequence[Indices]) -> Floats:
        """Return by how much the log-odds fall without each group of statements."""
        texts = (_remove_lines(source_lines, lines[group]) for group in groups)
        copies = occlude_statements(parsed, groups, hide_types)
        occluded_logits = _compute_logits(model, copies, texts, device)
        return log_odds - compute_log_odds(model.fitted, occluded_logits, class_index)

    contributions = np.zeros(len(lines), np.float32)
    batch_size = max(1, _BATCH_NODE_COUNT // len(extractor.tree))
    groups = _split_group(np.arange(len(lines)), _MAX_GROUP_COUNT)
    while groups:
        batches = batched(groups, batch_size, strict=False)
        drops = np.concatenate(list(map(measure_drops, batches)))
        for group, drop in zip(groups, drops, strict=True):
            contributions[group] = drop / len(group)
        divisible = [groups[index] for index in np.argsort(-abs(drops)) if len(groups[index]) > 1]
        groups = [
            part
            for group in divisible[: _MAX_GROUP_COUNT // _SUBDIVISION_COUNT]
            for part in _split_group(group, _SUBDIVISION_COUNT)
        ]
    probability = float(compute_probabilities(model.fitted, logits)[0, class_index])
    return Explanation(model.classes[class_index], probability, lines, contributions)


def _split_group(statements: Indices, max_count: int) -> list[Indices]:
    return [part for part in np.array_split(statements, max_count) if len(part)]


def _remove_lines(lines: list[str], ranges: Indices) -> str:
    """Return the text of `lines` without the 1-based, inclusive line `ranges` [n, 2]."""
    is_removed = Spans(ranges[:, 0] - 1, ranges[:, 1].clip(max=len(lines))).to_mask(len(lines))
    return "\n".join(compress(lines, ~is_removed))


def _compute_logits(
    model: SavedModel, extractor: ProgramExtractor, texts: Iterable[str], device: str
) -> Floats:
    """Return the [programs, classes] logits of programs with `texts`, or 0 for an empty one."""
    preprocessing = model.encoder.preprocessing
    forest = extractor.build_forest(preprocessing)
    logits = np.zeros((len(forest), len(model.classes)), np.float32)
    if len(programs := np.flatnonzero(forest.lengths)):
        needs_counts = has_sparse_classifier(model.fitted)
        counts = extract_sparse_features(extractor, preprocessing) if needs_counts else {}
        if has_character_features(model.fitted):
            counts[CHARACTER_FEATURE_NAME] = count_character_ngrams(list(texts))
        logits[programs] = compute_label_logits(
            model.fitted,
            model.encoder.encode(forest.select(programs), device),
            apply_tfidf(model.fitted, {name: rows.take(programs) for name, rows in counts.items()}),
        )
    return logits
