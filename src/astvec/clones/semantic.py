"""Detection of `semantic` (Type 4) clones: nearest neighbors by embedding, then a classifier."""

from collections import Counter
from itertools import pairwise

import numpy as np
from xxhash import xxh3_64_intdigest

from astvec.clones.context import CloneGroup, CloneType, ScanContext
from astvec.clones.equivalence import EquivalenceClasses
from astvec.index.embeddings import FragmentEncoder
from astvec.index.memo import Memo, combine_keys
from astvec.index.minhash import estimate_set_cosines
from astvec.index.tables import Index
from astvec.inference.knn import find_nearest_pairs, is_search_exact
from astvec.inference.knn.edges import Edges
from astvec.inference.knn.incremental import update_nearest_pairs
from astvec.matching.clustering import build_star_clusters
from astvec.matching.near_miss import NearMissScorer
from astvec.matching.pair_classifier import classify_functions, load_pair_classifier
from astvec.utils.arrays import Floats, Indices, Ragged, Spans, expand_row_indices

# Of the labelled duplicates that are not copies, 9 in 10 have at least this cosine. A lower one
# would add many pairs to classify.
MIN_COSINE = 0.69
_MAX_SIZE_RATIO = 3  # of the larger function to the smaller
# Of the labelled rewrites that the classifier accepts, 99% reach this. It spares 4 pairs in 10.
_MIN_BIGRAM_COSINE = 0.38
# Of the most frequent names of a class. More would fill a function's list of nearest neighbors.
_MAX_NAME_COUNT = 4


def find_semantic_groups(
    context: ScanContext,
    classes: EquivalenceClasses,
    scorer: NearMissScorer,
    encoder: FragmentEncoder,
) -> list[CloneGroup]:
    """Return groups of functions that are not equal, but can probably replace each other.

    `classes` are those of `find_function_classes`. `context.index` must be built with `encoder`.
    """
    variants = _select_variants(context, classes)

    def score_classes(left: Indices, right: Indices) -> Floats:
        left_variants = variants.take(left)
        right_variants = variants.take(np.repeat(right, left_variants.lengths))
        left_ids = np.repeat(left_variants.values, right_variants.lengths)
        probabilities = predict_equivalence(
            context.index, scorer, left_ids, right_variants.values, context.memo
        )
        offsets = right_variants.offsets[left_variants.offsets]
        return Ragged(offsets, probabilities).reduce_rows(np.maximum)

    left, right = find_neighbor_classes(context, classes, encoder)
    stars = build_star_clusters(
        left,
        right,
        score_classes(left, right),
        classes.members.lengths,
        score_classes,
        load_pair_classifier().min_equivalence.item(),
    )
    return [
        [
            context.create_instance(function_id, CloneType.SEMANTIC, score)
            for class_id, score in star.items()
            for function_id in classes.members[class_id].tolist()
        ]
        for star in stars
    ]


def predict_equivalence(
    index: Index,
    scorer: NearMissScorer,
    left_ids: Indices,
    right_ids: Indices,
    memo: Memo | None = None,
) -> Floats:
    """Return the probability that the functions of each pair do the same job.

    It is 0 if one contains the other, or if their sizes or their tokens are far apart.
    """
    fragments = index.fragments
    sizes = fragments.size[np.stack([left_ids, right_ids])]
    is_plausible = sizes.max(0) <= _MAX_SIZE_RATIO * sizes.min(0)
    is_plausible &= ~fragments.is_nested(left_ids, right_ids)
    bits = fragments.normalized_bigram_bits
    # The estimate is NaN for very long functions, which therefore stay plausible.
    is_plausible &= ~(estimate_set_cosines(bits, left_ids, bits, right_ids) < _MIN_BIGRAM_COSINE)
    probabilities = np.zeros(len(left_ids), np.float32)
    prediction = classify_functions(
        index, scorer, left_ids[is_plausible], right_ids[is_plausible], memo
    )
    probabilities[is_plausible] = prediction.equivalence
    return probabilities


def find_neighbor_classes(
    context: ScanContext, classes: EquivalenceClasses, encoder: FragmentEncoder
) -> tuple[Indices, Indices]:
    """Return the pairs of class ids that are nearest neighbors within a language family."""
    index = context.index
    function_ids = index.embedded_fragment_ids
    rows = np.searchsorted(function_ids, _select_variants(context, classes).values)
    families, sides = index.fragments.family[function_ids[rows]], context.sides[function_ids[rows]]

    pairs = [np.zeros((2, 0), np.intp)]
    for family in sorted(set(families.tolist())):
        queries = rows[(families == family) & (sides == 0)]
        targets = rows[(families == family) & (sides == 1)] if context.is_two_sided else queries
        vectors = encoder.select_text_vectors(index.embeddings.vectors, queries)
        if context.is_two_sided:
            target_vectors = encoder.select_text_vectors(index.embeddings.vectors, targets)
            edges = find_nearest_pairs(vectors, target_vectors, MIN_COSINE, encoder.device)
        elif encoder.device != "cpu" or not is_search_exact(len(vectors)):
            edges = find_nearest_pairs(vectors, None, MIN_COSINE, encoder.device)
        else:
            tokens = index.fragments.tokens.take(function_ids[queries])
            edges = _find_neighbors_with_memo(context.memo, f"neighbors {family}", tokens, vectors)
        pairs.append(np.stack([queries[edges[0]], targets[edges[1]]]))
    left, right = classes.class_ids[function_ids[np.hstack(pairs)]]
    pair_keys = np.minimum(left, right) << 32 | np.maximum(left, right)
    first_indices = np.unique(pair_keys, return_index=True)[1]
    kept = first_indices[left[first_indices] != right[first_indices]]
    return left[kept], right[kept]


def _select_variants(context: ScanContext, classes: EquivalenceClasses) -> Ragged:
    """Return the functions that stand for each class: one per name and side, up to a limit.

    A function's name affects its vector and the classifier, so a single one would make the result
    depend on the order of the files.
    """
    index, members = context.index, classes.members
    members = members.filter_values(np.isin(members.values, index.embedded_fragment_ids))
    is_selected = np.zeros(len(index.fragments), bool)
    is_selected[members.values] = np.repeat(members.lengths == 1, members.lengths)
    for class_id in np.flatnonzero(members.lengths > 1).tolist():
        function_ids = members[class_id].tolist()
        for side in (0, 1):
            side_ids = [i for i in function_ids if context.sides.item(i) == side]
            is_selected[_select_frequent_names(index, side_ids)] = True
    return members.filter_values(is_selected[members.values])


def _select_frequent_names(index: Index, function_ids: list[int]) -> list[int]:
    """Return the first of `function_ids` for each of their most frequent names."""
    names = [index.names[function_id] for function_id in function_ids]
    counts = Counter(sorted(names))  # which breaks ties alphabetically
    return [function_ids[names.index(name)] for name, _ in counts.most_common(_MAX_NAME_COUNT)]


def _find_neighbors_with_memo(memo: Memo, name: str, tokens: Spans, vectors: Floats) -> Edges:
    """Return the nearest pairs among the `vectors` of `tokens`, starting from the previous ones.

    The memo's table `name` has for each vector, in order, the edges in which it is the first.
    """
    # The vectors are part of the keys, because they depend on the model and on comments too.
    vector_hashes = np.array([xxh3_64_intdigest(vector.data) for vector in vectors], np.uint64)
    keys = combine_keys(memo.hash_spans(tokens), vector_hashes)
    rows_by_key = {key: row for row, key in enumerate(keys.tolist())}
    new_rows = np.array([rows_by_key.get(key, -1) for key in memo.previous[name]], np.intp)
    previous = memo.previous[name].values()
    targets = Ragged.from_rows([row_targets for row_targets, _ in previous], np.intp)
    cosines = np.array([*row_cosines for _, row_cosines in previous], np.float32)
    previous_edges = expand_row_indices(targets.offsets), targets.values, cosines
    edges = update_nearest_pairs(vectors, previous_edges, new_rows, MIN_COSINE)
    edges = edges or find_nearest_pairs(vectors, None, MIN_COSINE)
    bounds = np.searchsorted(edges[0], np.arange(len(vectors) + 1)).tolist()
    target_list, cosine_list = edges[1].tolist(), edges[2].tolist()
    memo.current[name] = {
        key: (target_list[start:stop], cosine_list[start:stop])
        for key, (start, stop) in zip(rows_by_key, pairwise(bounds), strict=True)
    }
    return edges
