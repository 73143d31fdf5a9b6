"""SetFit's recipe (Tunstall et al. 2022): contrastive fine-tuning, then logistic regression."""

import random
from itertools import batched

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
lazy import torch
lazy from sentence_transformers import SentenceTransformer
lazy from sentence_transformers.util import batch_to_device
lazy from transformers import get_linear_schedule_with_warmup

from benchmarks.support.baselines import MINILM_MODEL

_BATCH_SIZE = 16  # pairs
_CHUNK_SIZE = 4  # texts
_LEARNING_RATE = 2e-5

type Pair = tuple[str, str, float]  # two texts and their target cosine


def predict_with_setfit(
    texts: list[str], labels: list[str], test_texts: list[str], iteration_count: int
) -> NDArray[np.str_]:
    """Train on `texts`, and return the predicted label of each of `test_texts`."""
    model = SentenceTransformer(MINILM_MODEL)
    if iteration_count:
        _fine_tune(model, sample_pairs(texts, labels, iteration_count))
    head = LogisticRegression().fit(model.encode(texts), labels)
    return head.predict(model.encode(test_texts))


def sample_pairs(texts: list[str], labels: list[str], iteration_count: int) -> list[Pair]:
    """Return `iteration_count` positive and as many negative pairs per text, shuffled."""
    rng = random.Random(0)
    pairs = []
    for text, label in zip(texts, labels, strict=True):
        for is_positive in (True, False):
            partners = [
                other
                for other, other_label in zip(texts, labels, strict=True)
                if (other_label == label) == is_positive
            ]
            sample = rng.choices(partners, k=iteration_count)
            pairs += [(text, partner, float(is_positive)) for partner in sample]
    rng.shuffle(pairs)
    return pairs


def _embed_by_length(model: SentenceTransformer, texts: list[str]) -> torch.Tensor:
    """Return the differentiable embeddings of `texts`. Chunks of similar length save padding."""
    order = np.argsort(list(map(len, texts)))
    embeddings = []
    for chunk in batched(order, _CHUNK_SIZE, strict=False):
        inputs = model.preprocess([texts[index] for index in chunk])
        embeddings.append(model(batch_to_device(inputs, model.device))["sentence_embedding"])
    return torch.cat(embeddings)[np.argsort(order)]


def _fine_tune(model: SentenceTransformer, pairs: list[Pair]) -> None:
    """Train for one epoch on the squared error of the cosine."""
    torch.manual_seed(0)
    batches = list(batched(pairs, _BATCH_SIZE, strict=False))
    optimizer = torch.optim.AdamW(model.parameters(), _LEARNING_RATE)
    scheduler = get_linear_schedule_with_warmup(optimizer, len(batches) // 10, len(batches))
    model.train()
    for batch in batches:
        left, right, targets = zip(*batch, strict=True)
        cosines = torch.cosine_similarity(*_embed_by_length(model, [*left, *right]).chunk(2))
        (cosines - torch.tensor(targets, device=model.device)).square().mean().backward()
        optimizer.step()
        scheduler.step()
        optimizer.zero_grad()
