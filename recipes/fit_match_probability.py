"""Fit the bundled model's probability that a hit of a code query matches, and its threshold."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from astvec.inference.similarity import compute_score_matrix
from astvec.matching.near_miss import create_near_miss_scorer
from astvec.model import BUNDLED_MODEL_DIRECTORY
from astvec.network.heads import predict_logistic
from astvec.network.serialization import SavedModel, load_model, save_model
from astvec.retrieval.match_probability import Neighbors, compute_code_features
from astvec.utils.arrays import Floats, Mask, normalize_rows
from recipes.arguments import create_parser
from recipes.regression import fit_logistic
from recipes.rewrite_sets import RewriteSet, read_rewrite_sets

# How often a search by code may report a match although the original was removed.
SEARCH_FALSE_POSITIVE_RATE = 0.1
_L2_PENALTY = 2
_HIT_COUNT = 5  # that get a probability


class SearchFeatures(NamedTuple):
    """The features of each search's best hits, as [searches, hits, features]."""

    present: Floats
    is_original: Mask  # [searches, hits]
    removed: Floats  # of the same search with the original removed

    def build_examples(self) -> tuple[Floats, Mask]:
        """Return the originals as positives, and the two best hits without them as negatives."""
        features = np.concatenate(
            [self.present[self.is_original], *self.removed[:, :2].swapaxes(0, 1)]
        )
        return features, np.arange(len(features)) < self.is_original.sum()

    def fit_threshold(self, weights: Floats, false_positive_rate: float) -> float:
        """Return the probability that searches without the original exceed at the given rate."""
        probabilities = predict_logistic(weights, self.removed).max(1)
        return float(np.quantile(probabilities, 1 - false_positive_rate))

    def compute_rates(self, weights: Floats, threshold: float) -> tuple[float, float]:
        """Return how often the original is a match, and how often something is without it."""
        is_match = (predict_logistic(weights, self.present) >= threshold) & self.is_original
        is_false_match = predict_logistic(weights, self.removed) >= threshold
        return is_match.any(1).mean(), is_false_match.any(1).mean()


def compute_search_features(model: SavedModel, projects: list[RewriteSet]) -> SearchFeatures:
    """Search for each rewrite, with and without its original."""
    present, is_original, removed = [], [], []
    for project in projects:
        embeddings, scorer = project.index.embeddings, create_near_miss_scorer(project.index)
        candidates = embeddings.take(project.candidates)
        unit_vectors = normalize_rows(candidates.vectors)
        queries = embeddings.take(project.rewrites)
        score_matrix = compute_score_matrix(model.fitted, queries, candidates)
        for scores, rewrite, answer in zip(
            score_matrix, project.rewrites, project.answers, strict=True
        ):
            positions = np.arange(len(scores))
            for rows, kept in ((present, positions), (removed, np.delete(positions, answer))):
                best = np.argsort(-scores[kept])[:_HIT_COUNT]
                kept_indices = project.candidates[kept]
                features = compute_code_features(
                    model.fitted,
                    project.index,
                    scorer,
                    np.full(_HIT_COUNT, rewrite),
                    kept_indices[best],
                    Neighbors(kept_indices, unit_vectors[kept]),
                )
                rows.append(np.stack(features, axis=1))
            is_original.append(np.argsort(-scores)[:_HIT_COUNT] == answer)
    return SearchFeatures(np.array(present), np.array(is_original), np.array(removed))


def main(repositories: Path) -> None:
    """Fit the weights and the threshold, and store them in the bundled model."""
    model = load_model(BUNDLED_MODEL_DIRECTORY)
    fitting, validation = (
        compute_search_features(model, read_rewrite_sets(split, repositories, model))
        for split in ("fitting", "validation")
    )
    weights = fit_logistic(*fitting.build_examples(), None, _L2_PENALTY)
    both = SearchFeatures._make(map(np.concatenate, zip(fitting, validation, strict=True)))
    threshold = both.fit_threshold(weights, SEARCH_FALSE_POSITIVE_RATE)
    recall, false_positive_rate = validation.compute_rates(weights, threshold)
    print(f"validation: recall {recall:.1%}, false positive rate {false_positive_rate:.1%}")
    fitted = {**model.fitted, "judge/search": weights, "judge/named": np.float32([threshold])}
    save_model(replace(model, fitted=fitted), BUNDLED_MODEL_DIRECTORY, half=True)


if __name__ == "__main__":
    main(create_parser(__doc__, "repositories").parse_args().repositories)
