"""Fit the penalties of a search by code, and print the weights for `retrieval/ranking.py`."""

from pathlib import Path

import numpy as np
import torch

import astvec
from astvec.inference.similarity import compute_score_matrix
from astvec.network.serialization import SavedModel
from astvec.utils.arrays import Floats
from recipes.arguments import create_parser
from recipes.rewrite_sets import RewriteSet, read_rewrite_sets

_NEGATIVE_COUNT = 19  # the best other functions, which the original should outrank


def compute_features(model: SavedModel, project: RewriteSet) -> Floats:
    """Return log scores and mismatches as [rewrites, candidates, features], the original first."""
    embeddings = project.index.embeddings
    scores = compute_score_matrix(
        model.fitted, embeddings.take(project.rewrites), embeddings.take(project.candidates)
    )
    features = np.dstack([np.log(scores + 1e-3), project.compute_mismatches()])
    scores[np.arange(len(scores)), project.answers] = np.inf
    best = np.argsort(-scores)[:, : 1 + _NEGATIVE_COUNT]
    return np.take_along_axis(features, best[:, :, None], axis=1)


def fit_penalties(features: Floats) -> Floats:
    """Return the weights of a softmax over each list, relative to that of the log score."""
    # No penalty can promote an original that is not among the best by its score.
    inputs = torch.tensor(features[features[:, 0, 0] >= features[:, -1, 0]])
    weights = torch.zeros(inputs.shape[-1], requires_grad=True)
    optimizer = torch.optim.LBFGS([weights], max_iter=100, line_search_fn="strong_wolfe")

    def compute_loss() -> torch.Tensor:
        optimizer.zero_grad()
        loss = -(inputs @ weights).log_softmax(1)[:, 0].mean()
        loss.backward()
        return loss

    optimizer.step(compute_loss)
    relative_weights: Floats = (weights[1:] / weights[0]).detach().numpy()
    return relative_weights


def main(repositories: Path) -> None:
    """Fit the weights to the fitting and validation rewrites."""
    model = astvec.load().saved
    features = [
        compute_features(model, project)
        for split in ("fitting", "validation")
        for project in read_rewrite_sets(split, repositories, model)
    ]
    weights = fit_penalties(np.concatenate(features))
    print(f"_MISMATCH_WEIGHTS = {tuple(weights.astype(float).round(3).tolist())}")


if __name__ == "__main__":
    main(create_parser(__doc__, "repositories").parse_args().repositories)
