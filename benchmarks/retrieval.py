"""Measure the retrieval of a function from its project, given a rewrite or a description of it.

    python -m benchmarks.retrieval REPOSITORIES [--split validation] [--transformer-projects 8]

The Transformer baselines are slow, so a second table compares them on the smallest projects only.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
lazy from sentence_transformers import SentenceTransformer

import astvec
from astvec.index.tables import Index
from astvec.index.text_vectors import encode_texts
from astvec.inference.similarity import compute_score_matrix
from astvec.retrieval.ranking import apply_mismatch_penalties
from astvec.utils.arrays import Floats, Indices, normalize_rows
from benchmarks.support.baselines import MINILM_MODEL, create_subtoken_vectorizer
from benchmarks.support.cli import Arguments, Row, create_parser, print_table
from recipes.distillation import TEACHER_MODEL_NAME
from recipes.fit_match_probability import compute_search_features
from recipes.rewrite_sets import RewriteSet, compute_ranks, read_rewrite_sets

# The scores of a project's rewrites, and of its descriptions, against its functions.
type Scores = tuple[Floats, Floats]
type Scorer = Callable[[RewriteSet], Scores]

MAX_TRANSFORMER_TOKEN_COUNT = 256
_COMMENT_OR_ANNOTATION_PREFIXES = "//", "/*", "*", "#", "@", "["


def score_with_search(model: astvec.Model, project: RewriteSet) -> Scores:
    """Score code as `astvec search` does, and descriptions by the text encoder alone."""
    rewrites = project.index.embeddings.take(project.rewrites)
    candidates = project.index.embeddings.take(project.candidates)
    code_scores = compute_score_matrix(model.saved.fitted, rewrites, candidates)
    code_scores = apply_mismatch_penalties(code_scores, project.compute_mismatches())
    text_vectors = normalize_rows(
        candidates.vectors[:, model.saved.encoder.architecture.tree_dim :]
    )
    return code_scores, encode_texts(model.saved.encoder, project.queries) @ text_vectors.T


def score_with_vectors(model: astvec.Model, dim: int, project: RewriteSet) -> Scores:
    """Score by the dot product of the first `dim` dimensions of astvec's vectors."""
    vectors = project.index.embeddings.vectors[:, :dim]
    text_vectors = model.encode_text(project.queries)[:, :dim]
    candidates = vectors[project.candidates].T
    return vectors[project.rewrites] @ candidates, text_vectors @ candidates


def read_function_texts(index: Index, embedding_indices: Indices) -> list[str]:
    """Return each function with the comments and annotations above it, without indentation."""
    texts = []
    for fragment_id in index.embedded_fragment_ids[embedding_indices].tolist():
        location = index.get_location(fragment_id)
        content = index.files[index.fragment_file[fragment_id]].entry.data or b""
        lines = content.decode().split("\n")
        start = location.start_line - 1
        while start and lines[start - 1].lstrip().startswith(_COMMENT_OR_ANNOTATION_PREFIXES):
            start -= 1
        texts.append("\n".join(line.strip() for line in lines[start : location.end_line]))
    return texts


def score_with_tfidf(project: RewriteSet) -> Scores:
    """Score by the cosine of TF-IDF vectors over subtokens."""
    vectorizer = create_subtoken_vectorizer()
    candidates = vectorizer.fit_transform(read_function_texts(project.index, project.candidates)).T
    rewrites = vectorizer.transform(read_function_texts(project.index, project.rewrites))
    descriptions = vectorizer.transform(project.queries)
    return (rewrites @ candidates).toarray(), (descriptions @ candidates).toarray()


def load_transformer_scorer(name: str) -> Scorer:
    """Return a scorer that uses the cosine of a pretrained sentence encoder."""
    transformer = SentenceTransformer(name, device="cpu").bfloat16()
    transformer.max_seq_length = MAX_TRANSFORMER_TOKEN_COUNT
    encode = partial(transformer.encode, normalize_embeddings=True)

    def score(project: RewriteSet) -> Scores:
        candidates = encode(read_function_texts(project.index, project.candidates)).T
        rewrites = encode(read_function_texts(project.index, project.rewrites))
        return rewrites @ candidates, encode(project.queries) @ candidates

    return score


def build_recall_table(scorers: dict[str, Scorer], projects: list[RewriteSet]) -> Iterator[Row]:
    """Yield each scorer's recall at 1 and 5 for rewrites, and at 5 for descriptions."""
    title = f"{sum(len(project.queries) for project in projects)} cases in {len(projects)} projects"
    yield [title, "Top 1", "Top 5", "By description, top 5"]
    for name, score in scorers.items():
        project_ranks = [
            [compute_ranks(scores, project.answers) for scores in score(project)]
            for project in projects
        ]
        code_ranks, text_ranks = np.concatenate(project_ranks, axis=1)  # 0 is the best rank
        hit_masks = code_ranks < 1, code_ranks < 5, text_ranks < 5
        yield [name, *(f"{is_hit.mean():.2f}" for is_hit in hit_masks)]


def report_match_probability(model: astvec.Model, projects: list[RewriteSet]) -> None:
    """Print how often the pair classifier accepts the original, and a wrong hit in its absence."""
    fitted = model.saved.fitted
    recall, false_positive_rate = compute_search_features(model.saved, projects).compute_rates(
        fitted["judge/search"], fitted["judge/named"][0]
    )
    print(f"code queries: recall {recall:.2f}, false positive rate {false_positive_rate:.2f}")


def main(arguments: Arguments = None) -> None:
    """Run the benchmark."""
    parser = create_parser(__doc__)
    parser.add_argument("repositories", type=Path)
    parser.add_argument("--split", choices=("validation", "test"), default="test")
    parser.add_argument("--transformer-projects", type=int, default=8, metavar="COUNT")
    options = parser.parse_args(arguments)
    model = astvec.load()
    tree_dim = model.saved.encoder.architecture.tree_dim
    projects = read_rewrite_sets(options.split, options.repositories, model.saved)
    scorers: dict[str, Scorer] = {
        "`search`": partial(score_with_search, model),
        "The vector's cosine": partial(score_with_vectors, model, model.width),
        "Its tree part alone": partial(score_with_vectors, model, tree_dim),
        "TF-IDF": score_with_tfidf,
    }
    print_table(build_recall_table(scorers, projects))
    report_match_probability(model, projects)
    if options.transformer_projects:
        projects.sort(key=lambda project: len(project.candidates))
        scorers |= {
            name: load_transformer_scorer(name) for name in (MINILM_MODEL, TEACHER_MODEL_NAME)
        }
        print_table(build_recall_table(scorers, projects[: options.transformer_projects]))


if __name__ == "__main__":
    main()
