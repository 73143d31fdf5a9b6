"""Evaluate `Model.compare`, its features, TF-IDF and MiniLM on held-out problems and projects.

python -m benchmarks.similarity DATA CORPUS [--split valid] [--no-minilm]
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
lazy from sentence_transformers import SentenceTransformer

import astvec
from astvec.inference.similarity import compute_feature_matrices
from astvec.utils.arrays import Floats
from benchmarks.support.baselines import MINILM_MODEL
from benchmarks.support.cli import Arguments, create_parser
from recipes.evaluation_sets import (
    TOKEN_PATTERN,
    EvaluationSet,
    build_evaluation_sets,
    sample_per_label,
)
from recipes.fit_similarity import compute_representations

type Scorer = Callable[[list[str]], Floats]  # returns the scores of all pairs of sources

COLUMNS = "compare", "TF-IDF", "MiniLM", "vector", "tree cosine", "text cosine", "subtree cosine"
POJ_PROGRAMS_PER_PROBLEM = 50  # MiniLM is too slow for all of them


def load_minilm_scorer() -> Scorer:
    """Return a cosine scorer that caches MiniLM's vectors, because the pools overlap."""
    transformer = SentenceTransformer(MINILM_MODEL, device="cpu")
    vectors_by_source: dict[str, Floats] = {}

    def score(sources: list[str]) -> Floats:
        uncached = [source for source in sources if source not in vectors_by_source]
        new_vectors = transformer.encode(uncached, normalize_embeddings=True)
        vectors_by_source.update(zip(uncached, new_vectors, strict=True))
        vectors = np.array([vectors_by_source[source] for source in sources])
        return vectors @ vectors.T

    return score


def evaluate_pool(
    model: astvec.Model, pool: EvaluationSet, minilm: Scorer | None
) -> dict[str, float]:
    """Return the metric of `pool` for each of `COLUMNS`, except MiniLM if `minilm` is None."""
    sources = [program.code for program in pool.programs]
    languages = [program.language for program in pool.programs]
    tfidf = TfidfVectorizer(token_pattern=TOKEN_PATTERN.pattern, sublinear_tf=True).fit_transform(
        sources
    )
    representations = compute_representations(model.saved, pool)
    features = compute_feature_matrices(model.saved.fitted, representations, representations)
    score_matrices = {
        "compare": model.compare(sources, language=languages),
        "TF-IDF": (tfidf @ tfidf.T).toarray(),
        "vector": representations.vectors @ representations.vectors.T,
        "tree cosine": features.tree_cosine,
        "text cosine": features.text_cosine,
        "subtree cosine": features.subtree_cosine,
    }
    if minilm:
        score_matrices["MiniLM"] = minilm(sources)
    return {column: pool.compute_metric(scores) for column, scores in score_matrices.items()}


def main(arguments: Arguments = None) -> None:
    """Run the benchmark."""
    parser = create_parser(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--split", choices=("valid", "test"), default="test")
    parser.add_argument("--no-minilm", action="store_true")
    options = parser.parse_args(arguments)
    model = astvec.load()
    minilm = None if options.no_minilm else load_minilm_scorer()
    pools = build_evaluation_sets(options.data, options.corpus, options.split)
    pools["poj"] = EvaluationSet(sample_per_label(pools["poj"].programs, POJ_PROGRAMS_PER_PROBLEM))
    print("set", "programs", *COLUMNS, sep=", ")
    for name, pool in pools.items():
        # MiniLM is too slow for the many long functions in `revisions`.
        metrics = evaluate_pool(model, pool, None if name == "revisions" else minilm)
        cells = [f"{metrics[column]:.3f}" if column in metrics else "  -  " for column in COLUMNS]
        print(f"{name:15} {len(pool.programs):6}", *cells, flush=True)


if __name__ == "__main__":
    main()
