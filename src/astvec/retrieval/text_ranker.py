"""The ranker of search by description. `recipes/fit_text_ranker.py` fits it.

A query asks either for one definition ("parse a duration") or for the files about a topic ("how are
sessions stored"). A perceptron with one hidden layer has a softmax over the candidates for each
case, and a logistic gate mixes the two. A file's share goes to its best definition, so the hits of
a topic lie in different files.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load_file

from astvec.index.definition_tables import BODY, DefinitionCategory
from astvec.network.heads import predict_logistic, softmax
from astvec.retrieval.description import normalize_name, split_qualified_name
from astvec.retrieval.text_features import Candidates
from astvec.utils.arrays import Floats, Indices, Mask

RANKER_PATH = Path(__file__).with_suffix(".safetensors")
FILE_OUTPUT, DEFINITION_OUTPUT = OUTPUTS = range(2)

_GATE_FEATURE_NAMES = (
    "query_is_symbol",
    "query_is_question",
    "query_has_conjunction",
    "query_log_length",
    "query_content_share",
    "module_soft_coverage",
    "module_precision",
    "name_is_mentioned",
)
_MIN_SHARE = 1e-12  # keeps logarithms finite
_SYMBOL_ODDS = 9  # at least, of a symbol's best definition against all other candidates
# Among the definitions of a symbol, a type or a function is preferred to an alias or a module.
_CATEGORY_PRIORITIES = {
    DefinitionCategory.TYPE: 3,
    DefinitionCategory.FUNCTION: 3,
    DefinitionCategory.CONSTANT: 2,
    DefinitionCategory.ANONYMOUS: 1,
}


class TextRanker(NamedTuple):
    """The fitted parameters. The field names are the tensor names in `RANKER_PATH`."""

    hidden_matrix: Floats  # [features, units]
    hidden_bias: Floats
    output_matrix: Floats  # [units, outputs]
    linear_matrix: Floats  # [features, outputs]
    gate_weights: Floats
    # The parameters of `text_confidence`:
    answer_weights: Floats
    min_answer_probability: Floats  # the scalar below which a query is said to have no answer
    hit_weights: Floats
    encoder_fingerprint: Floats  # of the text encoder that they were fitted with

    def compute_distributions(self, inputs: Floats) -> Floats:
        """Return [outputs, candidates] probabilities for the feature matrix `inputs`."""
        hidden = np.maximum(inputs @ self.hidden_matrix + self.hidden_bias, 0)
        logits = hidden @ self.output_matrix + inputs @ self.linear_matrix
        return softmax(logits.T).clip(_MIN_SHARE)


@cache
def load_text_ranker() -> TextRanker:
    """Return the bundled ranker."""
    return TextRanker(**load_file(RANKER_PATH))


def stack_features(candidates: Candidates) -> Floats:
    """Return the feature matrix [candidates, features]."""
    return np.stack(list(candidates.features.values()), axis=1)


def compute_gate_inputs(candidates: Candidates, distributions: Floats) -> Floats:
    """Return the features that tell a query for a topic from one for a definition."""
    features = np.array([candidates.features[name] for name in _GATE_FEATURE_NAMES])
    inputs: Floats = features @ distributions[FILE_OUTPUT]
    return inputs


def compute_shares(ranker: TextRanker, candidates: Candidates, distributions: Floats) -> Floats:
    """Return each candidate's probability of being the answer, given that there is one."""
    topic_probability = predict_logistic(
        ranker.gate_weights, compute_gate_inputs(candidates, distributions)
    )
    shares: Floats = (1 - topic_probability) * distributions[DEFINITION_OUTPUT]
    order = np.argsort(-distributions[DEFINITION_OUTPUT], kind="stable")
    modules, first_positions = np.unique(candidates.modules[order], return_index=True)
    file_shares = np.bincount(candidates.modules, distributions[FILE_OUTPUT])[modules]
    shares[order[first_positions]] += topic_probability * file_shares
    # A whole file adds nothing to a hit within it.
    is_redundant = candidates.features["is_file"] > 0
    is_redundant[order[first_positions]] = False
    shares[is_redundant] = _MIN_SHARE
    _promote_enclosing_functions(candidates, shares)
    if (is_definition := find_symbol_definitions(candidates)).any():
        odds = shares[is_definition].max() / (shares[~is_definition].sum() + 1e-9)
        shares[is_definition] *= max(1.0, float(_SYMBOL_ODDS / odds))
    return shares / shares.sum()


def find_symbol_definitions(candidates: Candidates) -> Mask:
    """Return which candidates define the symbol that is the query; none if it is no symbol."""
    positions: Indices = np.flatnonzero(candidates.features["is_symbol"])
    priorities = [_prioritize_definition(candidates, position) for position in positions.tolist()]
    best = max(priorities, default=())
    is_definition = np.zeros(len(candidates.ids), bool)
    is_definition[positions] = [bool(priority) and priority == best for priority in priorities]
    return is_definition


def _promote_enclosing_functions(candidates: Candidates, shares: Floats) -> None:
    """Give a function the larger of its share and that of a closure that makes up most of it."""
    ids, definitions = candidates.ids, candidates.evidence.corpus.index.definitions
    lengths = definitions.term_counts[:, BODY]
    for inner in np.flatnonzero(candidates.features["is_local"])[::-1]:
        parent_id = ids[inner] - definitions.parent_distance[ids[inner]]
        outer = np.searchsorted(ids, parent_id)
        if ids[outer] == parent_id and 2 * lengths[ids[inner]] >= lengths[parent_id]:
            shares[[inner, outer]] = np.sort(shares[[inner, outer]])


def _prioritize_definition(candidates: Candidates, position: int) -> tuple[int, ...]:
    """Return a sort key for a candidate with the symbol's name; empty for a coincidence."""
    corpus, description = candidates.evidence.corpus, candidates.evidence.description
    definition_id = int(candidates.ids[position])
    *qualifiers, symbol = description.symbol
    *name_qualifiers, name = split_qualified_name(corpus.get_name(definition_id))
    scopes = [
        *name_qualifiers,
        corpus.index.owners[definition_id],
        corpus.modules[candidates.modules[position]].name,
    ]
    is_test = bool(candidates.features["is_test"][position])
    if is_test and symbol.isalpha() and symbol.islower() and not qualifiers:
        return ()  # an English word, and a fixture of that name
    return (
        bool(qualifiers) and normalize_name(qualifiers[-1]) in map(normalize_name, scopes),
        name == symbol,
        not is_test,
        _CATEGORY_PRIORITIES.get(corpus.index.definitions.category[definition_id], 0),
    )
