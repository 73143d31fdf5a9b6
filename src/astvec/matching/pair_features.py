"""The inputs of the pair classifier: how two regions compare, and how they are related."""

from typing import NamedTuple

import numpy as np

from astvec.features.subtokens import stem_label
from astvec.index.tables import BRANCH, EXCLUDED_FROM_SIZE, LOCAL, Index, TokenRole
from astvec.matching.declarations import describe_declarations, hash_names
from astvec.matching.file_relations import compare_files
from astvec.matching.near_miss import NearMissScorer
from astvec.matching.regions import Regions, deduplicate_regions
from astvec.matching.token_sets import build_token_sets
from astvec.syntax.fragments import FragmentKind
from astvec.utils.arrays import Floats, Indices, Ragged, Spans, compute_offsets, concatenate_ranges

type Columns = dict[str, np.ndarray]  # by name, one value per pair

# Few labelled regions exceed these, so larger ones count as this large.
_MAX_LINE_COUNT = 100
_MAX_BRANCH_COUNT = 12
_MAX_PARAMETER_GAP = 2
_MAX_NAME_WORD_COUNT = 4


class PairFeatures(NamedTuple):
    """The features of pairs of regions."""

    columns: Columns
    shared_keys: Ragged  # per pair, the keys of `TokenSets` that both regions have

    def to_matrix(self) -> Floats:
        """Return the columns as [pairs, features]."""
        return np.array(list(self.columns.values()), np.float32).T


def compute_pair_features(
    index: Index, scorer: NearMissScorer, left: Regions, right: Regions
) -> PairFeatures:
    """Return the features of the regions `left[i]` and `right[i]`. Two blocks must be equal.

    The features are symmetric, and depend only on the two regions and their files. So an unrelated
    change cannot make a clone minor.
    """
    regions, sides = deduplicate_regions(left, right)
    names = regions.get_names(index)
    token_sets = build_token_sets(index, regions, names)
    shared_keys = token_sets.intersect(sides)
    name_codes = hash_names(names).astype(np.intp)[sides]
    have_same_name = name_codes[0] == name_codes[1]
    columns = {
        "same_name": have_same_name,
        "one_calls_other": token_sets.has_reference(sides, name_codes[::-1]).any(0),
        **token_sets.measure_overlaps(sides, shared_keys),
        **_compare_texts(index, scorer, left, right),
        **_compare_compositions(index, regions, sides),
        **_compare_declarations(index, regions, sides),
        **_compare_names(names, sides),
        **compare_files(index, index.find_files(regions.tokens.start)[sides], have_same_name),
    }
    return PairFeatures(columns, shared_keys)


def _compare_texts(index: Index, scorer: NearMissScorer, left: Regions, right: Regions) -> Columns:
    """Return the measures of the near-miss score, which are 1 for two blocks."""
    fragments, is_whole = index.fragments, ~left.is_block
    left_ids, right_ids = left.fragment_ids[is_whole], right.fragment_ids[is_whole]
    near_miss = scorer.compute_features(left_ids, right_ids)
    measures = {
        "is_exact": fragments.exact_hash[left_ids] == fragments.exact_hash[right_ids],
        "is_renamed": fragments.renamed_hash[left_ids] == fragments.renamed_hash[right_ids],
        "lcs_similarity": near_miss.lcs_similarity,
        "bigram_cosine": np.nan_to_num(near_miss.bigram_cosine, nan=1),
        "normalized_bigram_cosine": np.nan_to_num(near_miss.normalized_bigram_cosine, nan=1),
    }
    values = np.ones((len(measures), len(left)), np.float32)
    values[:, is_whole] = list(measures.values())
    return dict(zip(measures, values, strict=True))


def _compare_compositions(index: Index, regions: Regions, sides: Indices) -> Columns:
    """Return the sizes, and the share of each token role, which tells logic from plumbing."""
    spans = regions.compared_tokens
    positions = concatenate_ranges(spans.start, spans.lengths)
    flags = index.tokens.flags.take(positions)
    rows = Spans.from_offsets(compute_offsets(spans.lengths))
    sizes = np.log1p(rows.count((flags & EXCLUDED_FROM_SIZE) == 0))[sides]
    branch_counts = rows.count((flags & BRANCH) != 0)[sides]
    line_counts = index.lines.find_row_spans(regions.tokens).lengths[sides]
    columns = {
        "min_size": sizes.min(0),
        "size_gap": np.ptp(sizes, axis=0),
        "min_branch_count": np.log1p(branch_counts.min(0).clip(max=_MAX_BRANCH_COUNT)),
        "branch_gap": np.ptp(np.log1p(branch_counts), axis=0),
        "min_line_count": np.log(line_counts.min(0).clip(max=_MAX_LINE_COUNT)),
        "min_local_share": (rows.count((flags & LOCAL) != 0) / spans.lengths)[sides].min(0),
    }
    cells = np.repeat(np.arange(len(spans)) * len(TokenRole), spans.lengths)
    cells += index.tokens.role.take(positions)
    counts = np.bincount(cells, minlength=len(spans) * len(TokenRole)).reshape(-1, len(TokenRole))
    shares = np.sqrt(counts / spans.lengths[:, None], dtype=np.float32)[sides].min(0)
    return columns | {f"min_{role.name.lower()}_share": shares[:, role] for role in TokenRole}


def _compare_declarations(index: Index, regions: Regions, sides: Indices) -> Columns:
    """Describe the fragments that the regions are or lie in."""
    fragments, fragment_ids = index.fragments, regions.fragment_ids
    kinds = np.where(fragment_ids >= 0, fragments.kind[fragment_ids], FragmentKind.FILE)
    is_function = kinds == FragmentKind.FUNCTION
    parameter_counts = (fragments.parameter_count[fragment_ids] * is_function)[sides]
    coverages = regions.tokens.lengths / fragments.tokens.take(fragment_ids).lengths
    coverages = (coverages.clip(max=1) * (is_function | ~regions.is_block))[sides]
    left_ids, right_ids = fragment_ids[sides]
    columns = {
        "is_block": regions.is_block[sides[0]],
        "is_closure": (kinds == FragmentKind.CLOSURE)[sides].any(0),
        "is_type": (kinds == FragmentKind.TYPE)[sides].any(0),
        "is_top_level": (kinds <= FragmentKind.SCRIPT)[sides].any(0),
        "min_coverage": coverages.min(0),
        "max_coverage": coverages.max(0),
        "same_fragment": (left_ids == right_ids) & (left_ids >= 0),
        "same_parent": (fragments.parent[left_ids] == fragments.parent[right_ids])
        & (np.minimum(left_ids, right_ids) >= 0),
        "has_no_parameter": parameter_counts.max(0) == 0,
        "parameter_gap": np.ptp(parameter_counts, axis=0).clip(max=_MAX_PARAMETER_GAP),
    }
    declarations = describe_declarations(index, fragment_ids[is_function])
    for name, function_values in declarations._asdict().items():
        values = np.zeros(len(regions), bool)
        values[is_function] = function_values
        columns[f"both_{name}"] = values[sides].all(0)
        columns[f"one_{name}"] = values[sides[0]] != values[sides[1]]
    return columns


def _compare_names(names: list[str], sides: Indices) -> Columns:
    """Compare the ends of two names. The first word is often the verb, as in `parseDate`."""
    summaries = [
        (stems[0], stems[-1], len(stems)) if stems else (0, 0, 0)
        for stems in map(stem_label, names)
    ]
    first_words, last_words, word_counts = np.array(summaries).T[:, sides]
    return {
        "same_first_word": first_words[0] == first_words[1],
        "same_last_word": last_words[0] == last_words[1],
        "min_name_word_count": word_counts.min(0).clip(max=_MAX_NAME_WORD_COUNT),
    }
