"""Fit the ranker of search by description and its confidence, and write their weights.

The network is fitted to the fitting projects of `search_queries`. The gate, the confidence and its
threshold are fitted to the network's cross-validated predictions, with whole projects held out.
The test projects are left to `benchmarks.text_search`.
"""

from collections.abc import Iterable, Iterator
from itertools import batched
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from safetensors.numpy import save_file
from sklearn.model_selection import GroupKFold

import astvec
from astvec.index.tables import Location
from astvec.network.serialization import SavedModel
from astvec.retrieval.description import analyze_description
from astvec.retrieval.text_confidence import (
    compute_answer_inputs,
    compute_encoder_fingerprint,
    compute_hit_inputs,
    predict_answer,
)
from astvec.retrieval.text_features import Candidates
from astvec.retrieval.text_ranker import (
    DEFINITION_OUTPUT,
    FILE_OUTPUT,
    OUTPUTS,
    RANKER_PATH,
    TextRanker,
    compute_gate_inputs,
    compute_shares,
    stack_features,
)
from astvec.retrieval.text_search import find_candidates
from astvec.sources.source_file import SourceEntry
from astvec.utils.arrays import Floats, Mask
from recipes.arguments import create_parser
from recipes.regression import fit_logistic
from recipes.search_queries import LabeledQuery, QuerySet, Source, index_entries, read_query_sets

# The share of answerable questions that are refused. The goal is at most 10% on new projects, and
# this leaves room for the sampling error of about 200 questions.
REFUSAL_RATE = 0.06
# The assumed share of queries without an answer, to which the probabilities are calibrated.
UNANSWERABLE_RATE = 0.2

# The following values were chosen by cross-validation.
# The weight of a query in the loss of each output. semble's labels are mostly whole files.
_LOSS_WEIGHTS = {
    Source.SEMBLE: {FILE_OUTPUT: 1.0, DEFINITION_OUTPUT: 0.1},
    Source.QUESTIONS: {FILE_OUTPUT: 0.3, DEFINITION_OUTPUT: 1.0},
    Source.DESCRIPTIONS: {FILE_OUTPUT: 0.3, DEFINITION_OUTPUT: 0.7},
}
_SECONDARY_TARGET_WEIGHT = 0.35  # relative to a query's first file
_TOPIC_WEIGHT = 2.7  # in the gate's loss: a needless file costs less than a missing one
# In the confidence's loss. Only the questions include some without an answer, so the other sources
# would teach it their style.
_OTHER_SOURCE_WEIGHT = 0.15
_SAMPLE_WEIGHT = 0.5
_SAMPLE_QUERY_COUNT = 3  # whose answers are in one sample of files
_ANSWER_PENALTY = 0.003
_HIT_PENALTY = 0.0001
_UNIT_COUNT = 16
_L2_PENALTY = 0.01
_LEARNING_RATE = 0.03
_STEP_COUNT = 100
_FOLD_COUNT = 4
_CALIBRATED_HIT_COUNT = 5


class Example(NamedTuple):
    """A query with its shortlist."""

    source: Source
    repository: str
    query: LabeledQuery
    candidates: Candidates
    locations: list[Location]  # of the candidates
    is_target: Mask  # [targets, candidates]
    is_sample: bool = False  # whether only a few files of the project were searched


def read_examples(
    query_sets: Iterable[QuerySet], repositories: Path, model: SavedModel
) -> Iterator[Example]:
    """Index each project, and yield its queries. Questions are also asked of small parts of it."""
    random = Random(0)
    for query_set in query_sets:
        entries = query_set.read_entries(repositories)
        examples = list(_build_examples(query_set, entries, model))
        yield from examples
        if query_set.source != Source.QUESTIONS:
            continue
        found = [example for example in examples if example.is_target.any()]
        unanswerable = [query for query in query_set.queries if not query.targets]
        for batch in batched(random.sample(found, len(found)), _SAMPLE_QUERY_COUNT, strict=False):
            paths = {item.locations[item.is_target.any(0).argmax()].path for item in batch}
            paths |= {entry.path for entry in random.choices(entries, k=random.randrange(10))}
            queries = [item.query for item in batch] + random.choices(unanswerable, k=len(batch))
            sample = [entry for entry in entries if entry.path in paths]
            for example in _build_examples(query_set._replace(queries=queries), sample, model):
                yield example._replace(is_sample=True)


def _build_examples(
    query_set: QuerySet, entries: list[SourceEntry], model: SavedModel
) -> Iterator[Example]:
    corpus = index_entries(entries, model)
    for query in query_set.queries:
        candidates = find_candidates(model.encoder, analyze_description(query.text), corpus)
        locations = list(map(corpus.index.get_location, candidates.ids))
        is_target = np.array([[*map(target.matches, locations)] for target in query.targets], bool)
        is_target = is_target.reshape(-1, len(locations))
        yield Example(
            query_set.source, query_set.repository, query, candidates, locations, is_target
        )


def list_objectives(example: Example) -> Iterator[tuple[int, Mask, float]]:
    """Yield the terms of the loss: an output, the candidates that it should choose, a weight."""
    modules, weights = example.candidates.modules, _LOSS_WEIGHTS[example.source]
    is_answer = example.is_target.any(0)
    # Each of semble's targets is required, while those of the other sources are alternatives.
    targets = example.is_target[example.is_target.any(1)]
    targets = targets if example.source == Source.SEMBLE else is_answer[None]
    shares = np.append(1, np.full(len(targets) - 1, _SECONDARY_TARGET_WEIGHT))
    for is_target, share in zip(targets, shares / shares.sum(), strict=True):
        yield FILE_OUTPUT, np.isin(modules, modules[is_target]), share * weights[FILE_OUTPUT]
    # A whole file is a poor answer if one of its definitions is an answer too.
    is_member = is_answer & (example.candidates.features["is_file"] == 0)
    yield DEFINITION_OUTPUT, is_member if is_member.any() else is_answer, weights[DEFINITION_OUTPUT]


def fit_network(examples: list[Example]) -> TextRanker:
    """Return a ranker with only its network, which maximizes the likelihood of the answers."""
    examples = [
        example for example in examples if example.is_target.any() and not example.is_sample
    ]
    matrices = [stack_features(example.candidates) for example in examples]
    features = np.concatenate(matrices)
    mean, scale = features.mean(0), features.std(0) + 0.1
    inputs = torch.tensor((features - mean) / scale)
    offsets = np.cumsum([0, *map(len, matrices)])
    objectives = [
        (query, output, offsets[query] + np.flatnonzero(is_chosen), weight)
        for query, example in enumerate(examples)
        for output, is_chosen, weight in list_objectives(example)
    ]
    queries, outputs, chosen_rows, loss_weights = zip(*objectives, strict=True)
    row_queries = torch.tensor(np.repeat(np.arange(len(examples)), np.diff(offsets)))
    chosen_objectives = torch.tensor(
        np.repeat(np.arange(len(objectives)), [*map(len, chosen_rows)])
    )
    chosen_cells = (
        torch.tensor(np.concatenate(chosen_rows)),
        torch.tensor(outputs)[chosen_objectives],
    )
    objective_cells = torch.tensor(queries), torch.tensor(outputs)
    objective_weights = torch.tensor(np.array(loss_weights)) / sum(loss_weights)

    generator = torch.Generator().manual_seed(0)
    feature_count = features.shape[1]
    hidden_matrix = 0.05 * torch.randn(feature_count, _UNIT_COUNT, generator=generator)
    output_matrix = 0.1 * torch.randn(_UNIT_COUNT, 1, generator=generator).repeat(1, len(OUTPUTS))
    hidden_bias = torch.zeros(_UNIT_COUNT)
    # The outputs share most of their linear weights.
    shared_weights, expert_weights = (
        torch.zeros(feature_count, 1),
        torch.zeros(feature_count, len(OUTPUTS)),
    )
    penalized = [hidden_matrix, output_matrix, shared_weights, expert_weights]
    optimizer = torch.optim.Adam(
        [parameter.requires_grad_() for parameter in (*penalized, hidden_bias)], _LEARNING_RATE
    )
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.05, _STEP_COUNT)
    for _ in range(_STEP_COUNT):
        hidden = torch.relu(inputs @ hidden_matrix + hidden_bias)
        odds = (hidden @ output_matrix + inputs @ (shared_weights + expert_weights)).double().exp()
        totals = odds.new_zeros(len(examples), len(OUTPUTS)).index_add(0, row_queries, odds)
        chosen = odds.new_zeros(len(objectives)).index_add(0, chosen_objectives, odds[chosen_cells])
        loss = objective_weights @ (totals[objective_cells] / chosen).log()
        loss += _L2_PENALTY * sum(parameter.square().sum() for parameter in penalized)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()

    unscaled_matrix = hidden_matrix.detach().numpy() / scale[:, None]
    return TextRanker(
        unscaled_matrix,
        hidden_bias.detach().numpy() - mean @ unscaled_matrix,
        output_matrix.detach().numpy(),
        (shared_weights + expert_weights).detach().numpy() / scale[:, None],
        *np.zeros((len(TextRanker._fields) - 4, 1), np.float32),
    )


def cross_validate(examples: list[Example]) -> list[Floats]:
    """Return each example's distributions, from a network that was fitted without its project."""
    distributions = {}
    groups = [example.repository for example in examples]
    for train, held_out in GroupKFold(_FOLD_COUNT).split(groups, groups=groups):
        ranker = fit_network([examples[index] for index in train])
        for index in held_out:
            inputs = stack_features(examples[index].candidates)
            distributions[index] = ranker.compute_distributions(inputs)
    return [distributions[index] for index in range(len(examples))]


def fit_gate(examples: list[Example], distributions: list[Floats]) -> Floats:
    """Return the weights that separate semble's queries, which ask for files, from the others."""
    pairs = zip(examples, distributions, strict=True)
    inputs = np.array([compute_gate_inputs(example.candidates, item) for example, item in pairs])
    is_topic = np.array([example.source == Source.SEMBLE for example in examples])
    weights = np.where(is_topic, _TOPIC_WEIGHT, [not example.is_sample for example in examples])
    return fit_logistic(inputs, is_topic, weights, _L2_PENALTY)


def fit_confidence(
    ranker: TextRanker, examples: list[Example], distributions: list[Floats]
) -> TextRanker:
    """Return `ranker` with its confidence, and print the cross-validated results."""
    pairs = [
        (item.candidates, output) for item, output in zip(examples, distributions, strict=True)
    ]
    sources = np.array([example.source for example in examples])
    is_sample = np.array([example.is_sample for example in examples])
    is_answerable = np.array([bool(example.query.targets) for example in examples])
    weights = np.where(sources == Source.QUESTIONS, 1, _OTHER_SOURCE_WEIGHT)
    weights[is_sample] = _SAMPLE_WEIGHT
    odds = UNANSWERABLE_RATE / (1 - UNANSWERABLE_RATE)
    weights[~is_answerable] *= odds * weights[is_answerable].sum() / weights[~is_answerable].sum()
    inputs = np.array([compute_answer_inputs(*pair) for pair in pairs])
    ranker = ranker._replace(
        answer_weights=fit_logistic(inputs, is_answerable, weights, _ANSWER_PENALTY)
    )
    probabilities = np.array([predict_answer(ranker, *pair) for pair in pairs])
    is_question = (sources == Source.QUESTIONS) & ~is_sample
    threshold = np.quantile(probabilities[is_question & is_answerable], REFUSAL_RATE)

    hit_rows, metrics = [], np.zeros(len(examples))
    for index in np.flatnonzero(is_answerable):
        example, shares = examples[index], compute_shares(ranker, *pairs[index])
        order = np.argsort(-shares, kind="stable")
        metrics[index] = example.query.evaluate(
            [example.locations[i] for i in order], example.source
        )
        best = order[:_CALIBRATED_HIT_COUNT]
        hit_inputs = compute_hit_inputs(shares[best], probabilities[index])
        hit_rows.append(
            (hit_inputs, example.is_target.any(0)[best], np.full(len(best), weights[index]))
        )
    hit_inputs, is_answer, hit_weights = map(np.concatenate, zip(*hit_rows, strict=True))

    groups = {str(source): (sources == source) & ~is_sample for source in Source}
    for name, in_group in (groups | {"questions on samples": is_sample}).items():
        refusals = [
            f"{(probabilities[is_selected] < threshold).sum()} of {is_selected.sum()}"
            for is_selected in (in_group & is_answerable, in_group & ~is_answerable)
        ]
        metric = metrics[in_group & is_answerable].mean()
        print(f"{name}: {metric:.3f}; refused {refusals[0]} with an answer, {refusals[1]} without")
    return ranker._replace(
        min_answer_probability=np.float32([threshold]),
        hit_weights=fit_logistic(hit_inputs, is_answer, hit_weights, _HIT_PENALTY),
    )


def fit_ranker(examples: list[Example], model: SavedModel) -> TextRanker:
    """Return the complete ranker for the text encoder of `model`."""
    distributions = cross_validate(examples)
    ranker = fit_network(examples)._replace(
        gate_weights=fit_gate(examples, distributions),
        encoder_fingerprint=compute_encoder_fingerprint(model.encoder),
    )
    return fit_confidence(ranker, examples, distributions)


def main() -> None:
    """Fit the ranker, and overwrite the bundled one."""
    parser = create_parser(__doc__, "repositories")
    parser.add_argument("semble", type=Path, help="a checkout of github.com/MinishLab/semble")
    parser.add_argument("--model", help="the model's directory (default: the bundled model)")
    options = parser.parse_args()
    model = astvec.load(options.model).saved
    query_sets = read_query_sets("fitting", options.semble)
    ranker = fit_ranker(list(read_examples(query_sets, options.repositories, model)), model)
    tensors = ranker._asdict().items()
    save_file({name: values.astype(np.float32, "C") for name, values in tensors}, RANKER_PATH)


if __name__ == "__main__":
    main()
