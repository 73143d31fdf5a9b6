"""Fit the bundled model's similarity score: the IDF weights, and the MLP that combines cosines."""

from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from astvec.features.sparse import SPARSE_FEATURE_NAMES
from astvec.inference.similarity import (
    Representations,
    SimilarityFeatures,
    apply_monotonic_mlp,
    apply_tfidf,
    compute_feature_matrices,
    compute_score_matrix,
)
from astvec.metrics import find_best_threshold
from astvec.model import BUNDLED_MODEL_DIRECTORY
from astvec.network.encoder import Encoder
from astvec.network.serialization import SavedModel, load_model, save_model
from astvec.utils.arrays import Floats, expand_row_indices, normalize_rows
from recipes.arguments import create_parser
from recipes.datasets import (
    Program,
    extract_functions,
    read_contest_training_programs,
    read_solutions,
)
from recipes.evaluation_sets import (
    EvaluationSet,
    LabeledPairSet,
    MultipleChoiceSet,
    build_evaluation_sets,
    sample_per_label,
)
from recipes.obfuscation import obfuscate_randomly
from recipes.pretraining_data import ProgramKind, parse_programs
from recipes.projects import read_project, read_training_projects
from recipes.rewrite_sets import RewriteSet, read_rewrite_sets

type FittedArrays = dict[str, NDArray[Any]]
# The `SimilarityFeatures` as [queries, candidates, features]. Each first candidate is the positive.
type RankingLists = Floats

# The weight of each validation set in the loss. The ports are simulated from the revisions.
LOSS_WEIGHTS = {
    "poj": 0.3,
    "atcoder cpp": 2.2,
    "atcoder java": 2.6,
    "atcoder python": 0.3,
    "atcoder across": 0.3,
    "conplag": 3.0,
    "obfuscated": 0.2,
    "revisions": 0.1,
    "ports": 0.6,
    "exercises": 0.4,
    "algorithms": 0.4,
    "rewrites": 2.0,
}
_SAMPLE_SIZES = {
    ProgramKind.CONTEST: 12_000,
    ProgramKind.SOLUTION: 8000,
    ProgramKind.LIBRARY: 50_000,
}
_MAX_PROJECT_BYTES = 200_000
_PROBE_SAMPLE_SIZE = 6000  # programs of each kind

_MAX_IDF_FEATURE_COUNT = 120_000  # for each kind of sparse feature
_MIN_DOCUMENT_FREQUENCY = 2e-4  # is added to every frequency, which bounds the IDF
_STRATUM_SIZE_SMOOTHING = 200  # programs; discounts the frequencies in a small stratum

_MAX_CHOICE_QUERY_COUNT = 1200
_PAIR_SAMPLE_SIZE = 4000
_RETRIEVAL_QUERY_COUNT = 1500
_RANDOM_NEGATIVE_COUNT = 30
_HARD_NEGATIVE_COUNT = 24
# A port keeps most of its words, but has another language's syntax trees.
_PORT_FEATURE_SCALES = np.array([0.8, 0.9, 0, 0.6, 0.8, 0, 1], np.float32)

_COSINE_COUNT = 5  # the leading `SimilarityFeatures`
_CONTEXT_FEATURE_COUNT = 2  # the remaining ones
_HIDDEN_UNIT_COUNT = 16
_STEP_COUNT = 700
_LEARNING_RATE = 0.05
_L2_PENALTY = 5e-5  # keeps the function smooth
_MAX_LOGIT_SCALE = 60
_PROBABILITY_SMOOTHING = 0.05  # bounds the loss of a query that no score can get right


def sample_programs(
    data_directory: Path, corpus_directory: Path, repositories_directory: Path
) -> dict[ProgramKind, list[Program]]:
    """Sample training programs of each kind."""
    project_rows = [
        {
            "project": project.name,
            "family": project.name,
            "revision": "new",
            "path": path,
            "language": source.language,
            "code": source.text,
        }
        for project in read_training_projects()
        for path, source in read_project(
            project, repositories_directory, _MAX_PROJECT_BYTES
        ).items()
    ]
    programs_by_kind = {
        ProgramKind.CONTEST: read_contest_training_programs(data_directory),
        ProgramKind.SOLUTION: read_solutions(corpus_directory, "train"),
        ProgramKind.LIBRARY: extract_functions(project_rows, "train"),
    }
    rng = Random(0)
    return {
        kind: rng.sample(programs, min(_SAMPLE_SIZES[kind], len(programs)))
        for kind, programs in programs_by_kind.items()
    }


def fit_idf(encoder: Encoder, programs: list[Program]) -> FittedArrays:
    """Return the IDF tables, from each feature's highest document frequency in any stratum.

    A stratum holds either the functions or the whole programs of one language.
    """
    parsed = parse_programs(programs, encoder.preprocessing, with_sparse_features=True)
    keys = [f"{programs[index].language} {bool(programs[index].name)}" for index in parsed.indices]
    _, strata, stratum_sizes = np.unique(keys, return_inverse=True, return_counts=True)
    fitted = {}
    for name in SPARSE_FEATURE_NAMES:
        bags = parsed.sparse_features[name]
        features, inverse = np.unique(bags.values["feature"], return_inverse=True)
        cells, document_counts = np.unique(
            inverse * len(stratum_sizes) + strata[expand_row_indices(bags.offsets)],
            return_counts=True,
        )
        cell_features, cell_strata = np.divmod(cells, len(stratum_sizes))
        smoothed_sizes = stratum_sizes[cell_strata] + _STRATUM_SIZE_SMOOTHING
        frequencies = np.zeros(len(features))
        np.maximum.at(frequencies, cell_features, (document_counts - 1) / smoothed_sizes)
        feature_count = min((frequencies > 0).sum(), _MAX_IDF_FEATURE_COUNT)
        selected = np.sort(np.argsort(-frequencies, kind="stable")[:feature_count])
        # The last weight applies to every feature that is not listed.
        weights = -np.log((np.append(frequencies[selected], 0) + _MIN_DOCUMENT_FREQUENCY) / 1.1)
        fitted[f"idf/{name}/features"] = features[selected]
        fitted[f"idf/{name}/weights"] = weights.astype(np.float16)
    return fitted


def fit_contest_probe(
    encoder: Encoder, programs_by_kind: dict[ProgramKind, list[Program]]
) -> Floats:
    """Return the weights, and then the bias, of a linear probe that detects contest programs."""
    samples = {kind: programs[:_PROBE_SAMPLE_SIZE] for kind, programs in programs_by_kind.items()}
    kinds = np.repeat(list(samples), list(map(len, samples.values())))
    programs = [program for sample in samples.values() for program in sample]
    parsed = parse_programs(programs, encoder.preprocessing)
    vectors = normalize_rows(encoder.encode(parsed.forest))
    probe = LogisticRegression(alpha=1 / 30, max_iter=1000)
    probe.fit(vectors, kinds[parsed.indices] == ProgramKind.CONTEST)
    return np.append(probe.coef_, probe.intercept_).astype(np.float32)


def fit_features(
    model: SavedModel, programs_by_kind: dict[ProgramKind, list[Program]]
) -> SavedModel:
    """Return `model` with the arrays that `SimilarityFeatures` need, and a placeholder MLP."""
    encoder = model.encoder
    programs = [program for group in programs_by_kind.values() for program in group]
    fitted = fit_idf(encoder, programs) | {
        "score/contest": fit_contest_probe(encoder, programs_by_kind),
        "score/tree_width": np.array([encoder.architecture.tree_dim]),
        "score/cosines": np.zeros((_COSINE_COUNT, _HIDDEN_UNIT_COUNT), np.float32),
    }
    return replace(model, fitted=fitted)


def compute_representations(model: SavedModel, evaluation_set: EvaluationSet) -> Representations:
    """Return the vectors and TF-IDF features of the set's programs."""
    programs = evaluation_set.programs
    parsed = parse_programs(programs, model.encoder.preprocessing, with_sparse_features=True)
    return Representations(
        normalize_rows(model.encoder.encode(parsed.forest)),
        np.array([program.language for program in programs]),
        apply_tfidf(model.fitted, parsed.sparse_features),
    )


def build_obfuscation_set(programs: list[Program]) -> LabeledPairSet:
    """Pair sampled programs with an obfuscated copy, and with other solutions of their problem."""
    rng = Random(0)
    originals = sample_per_label(programs, 20)
    copies = [program._replace(code=obfuscate_randomly(program.code, rng)) for program in originals]
    original_count = len(originals)
    pairs = [(index, original_count + index) for index in range(original_count)]
    pairs += [
        (left, right)
        for left in range(original_count)
        for right in range(left)
        if originals[left].label == originals[right].label
    ]
    is_copy = np.arange(len(pairs)) < original_count
    return LabeledPairSet(originals + copies, np.array(pairs), is_copy)


def sample_ranking_lists(
    evaluation_set: EvaluationSet, feature_matrices: SimilarityFeatures, rng: np.random.Generator
) -> RankingLists:
    """Sample queries of the set, each with one positive and some negatives."""
    features = np.stack(feature_matrices, axis=-1)
    if isinstance(evaluation_set, MultipleChoiceSet):
        rows = rng.permutation(len(evaluation_set.queries))[:_MAX_CHOICE_QUERY_COUNT]
        queries, candidates = evaluation_set.queries[rows], evaluation_set.candidates[rows]
        return select_hard_negatives(features[queries[:, None], candidates])
    if isinstance(evaluation_set, LabeledPairSet):
        pair_features = features[evaluation_set.pairs[:, 0], evaluation_set.pairs[:, 1]]
        positives = rng.choice(pair_features[evaluation_set.is_copy], _PAIR_SAMPLE_SIZE)
        negatives = rng.choice(pair_features[~evaluation_set.is_copy], _PAIR_SAMPLE_SIZE)
        return np.stack([positives, negatives], axis=1)
    labels = evaluation_set.labels
    has_positive = np.bincount(labels)[labels] > 1
    lists = []
    for query in rng.choice(np.flatnonzero(has_positive), _RETRIEVAL_QUERY_COUNT).tolist():
        positives = np.flatnonzero(labels == labels[query])
        negatives = rng.choice(np.flatnonzero(labels != labels[query]), _RANDOM_NEGATIVE_COUNT)
        lists.append(features[query, [rng.choice(positives[positives != query]), *negatives]])
    return np.stack(lists)


def select_hard_negatives(lists: RankingLists) -> RankingLists:
    """Keep each positive, and the negatives with the highest sum of positive cosine z-scores."""
    cosines = lists[:, 1:, :_COSINE_COUNT]
    deviations = cosines.std(axis=1, keepdims=True) + 0.02
    hardness = ((cosines - cosines.mean(axis=1, keepdims=True)) / deviations).clip(0).sum(2)
    negatives = np.argsort(-hardness)[:, :_HARD_NEGATIVE_COUNT] + 1
    columns = np.insert(negatives, 0, 0, axis=1)
    return np.take_along_axis(lists, columns[:, :, None], axis=1)


def build_rewrite_lists(model: SavedModel, rewrite_sets: list[RewriteSet]) -> RankingLists:
    """Return a list for each rewrite, with its original and the hard negatives of its project."""
    lists = []
    for rewrite_set in rewrite_sets:
        embeddings = rewrite_set.index.embeddings
        matrices = compute_feature_matrices(
            model.fitted,
            embeddings.take(rewrite_set.rewrites),
            embeddings.take(rewrite_set.candidates),
        )
        features = np.stack(matrices, axis=-1)
        for row, answer in enumerate(rewrite_set.answers.tolist()):
            lists.append(select_hard_negatives(np.roll(features[row], -answer, axis=0)[None]))
    return np.concatenate(lists)


def build_ranking_lists(
    model: SavedModel, validation_sets: dict[str, EvaluationSet], rewrite_sets: list[RewriteSet]
) -> dict[str, RankingLists]:
    """Return the lists for each name in `LOSS_WEIGHTS`."""
    obfuscation_set = build_obfuscation_set(
        validation_sets["poj"].programs + validation_sets["atcoder java"].programs
    )
    rng = np.random.default_rng(0)
    lists = {}
    for name, evaluation_set in (validation_sets | {"obfuscated": obfuscation_set}).items():
        representations = compute_representations(model, evaluation_set)
        matrices = compute_feature_matrices(model.fitted, representations, representations)
        lists[name] = sample_ranking_lists(evaluation_set, matrices, rng)
    lists["ports"] = lists["revisions"] * _PORT_FEATURE_SCALES
    lists["rewrites"] = build_rewrite_lists(model, rewrite_sets)
    return lists


def fit_monotonic_mlp(lists: dict[str, RankingLists]) -> FittedArrays:
    """Return the MLP's weights, fitted with a listwise softmax loss and a logit scale per set."""
    torch.manual_seed(0)
    inputs = {name: torch.tensor(features) for name, features in lists.items()}
    log_cosine_weights = torch.randn(_COSINE_COUNT, _HIDDEN_UNIT_COUNT) - 0.7
    output_logits = torch.zeros(_HIDDEN_UNIT_COUNT)
    context_weights = torch.randn(_CONTEXT_FEATURE_COUNT, _HIDDEN_UNIT_COUNT)
    bias = torch.randn(_HIDDEN_UNIT_COUNT) * 0.5 - 1
    log_scales = torch.full((len(LOSS_WEIGHTS),), 3.0)
    parameters = [log_cosine_weights, output_logits, context_weights, bias, log_scales]
    optimizer = torch.optim.Adam([tensor.requires_grad_() for tensor in parameters], _LEARNING_RATE)

    def compute_weights() -> dict[str, torch.Tensor]:
        # Positive cosine and output weights make the score monotonic in each cosine.
        return {
            "score/cosines": log_cosine_weights.exp(),
            "score/units": output_logits.softmax(0),
            "score/context": context_weights,
            "score/bias": bias,
        }

    for _ in range(_STEP_COUNT):
        weights = compute_weights()
        loss = _L2_PENALTY * weights["score/cosines"].square().sum()
        for (name, loss_weight), scale in zip(LOSS_WEIGHTS.items(), log_scales.exp(), strict=True):
            scores = apply_monotonic_mlp(weights, inputs[name], torch.tanh)
            probabilities = (scores * scale.clamp(max=_MAX_LOGIT_SCALE)).softmax(1)[:, 0]
            loss = loss - loss_weight * (probabilities + _PROBABILITY_SMOOTHING).log().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return {name: weight.detach().numpy() for name, weight in compute_weights().items()}


def calibrate_scores(model: SavedModel, validation_sets: dict[str, EvaluationSet]) -> SavedModel:
    """Return `model` with the exponent for cross-language scores, and the clone threshold."""
    fitted = model.fitted | {"score/across": np.ones(1, np.float32)}
    exercises = validation_sets["exercises"]
    representations = compute_representations(model, exercises)
    scores = compute_score_matrix(fitted, representations, representations)
    is_negative = exercises.labels[:, None] != exercises.labels
    is_same_language = representations.languages[:, None] == representations.languages
    # The exponent equates the 99th percentiles of the negatives within and across languages.
    within_language = np.quantile(scores[is_negative & is_same_language], 0.99)
    across_languages = np.quantile(scores[is_negative & ~is_same_language], 0.99)
    fitted["score/across"] *= np.log(within_language) / np.log(across_languages)

    contests = validation_sets["atcoder python"]
    representations = compute_representations(model, contests)
    left, right = np.triu_indices(len(representations), 1)
    scores = compute_score_matrix(fitted, representations, representations)[left, right]
    threshold, _ = find_best_threshold(scores, contests.labels[left] == contests.labels[right])
    return replace(model, fitted=fitted, threshold=threshold)


def main() -> None:
    """Replace all fitted arrays of the bundled model, and its threshold."""
    options = create_parser(__doc__, "data", "corpus", "repositories").parse_args()
    programs_by_kind = sample_programs(options.data, options.corpus, options.repositories)
    model = fit_features(load_model(BUNDLED_MODEL_DIRECTORY), programs_by_kind)
    validation_sets = build_evaluation_sets(options.data, options.corpus, "valid")
    rewrite_sets = read_rewrite_sets("fitting", options.repositories, model)
    mlp_weights = fit_monotonic_mlp(build_ranking_lists(model, validation_sets, rewrite_sets))
    model = calibrate_scores(replace(model, fitted=model.fitted | mlp_weights), validation_sets)
    save_model(model, BUNDLED_MODEL_DIRECTORY, half=True)


if __name__ == "__main__":
    main()
