"""A network with its trained weights, for inference. On a CPU it does not need PyTorch."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from astvec.errors import AstvecError, require_extra
from astvec.features.extractor import count_subtokens
from astvec.features.forest import Forest
from astvec.features.statements import PreprocessingConfig
from astvec.features.subtokens import ProgramTexts
from astvec.network.backends.numpy import NumpyBackend
from astvec.network.config import Architecture
from astvec.network.forward import (
    TEXT_ENCODERS,
    encode_programs,
    get_preprocessing_config,
    prepare_batch,
    select_weights,
)
from astvec.network.vocabulary import Vocabulary
from astvec.utils.arrays import Floats, Ragged, split_by_cost
lazy from astvec.network.module import TorchEncoder, find_device

# In nodes or statements, by device. On a CPU, a batch's states should fit in the cache.
_MAX_BATCH_COST = {"cpu": 24_000, "cuda": 1_000_000}


@dataclass(frozen=True, eq=False)
class Encoder:
    """An architecture with its vocabularies and NumPy weights."""

    architecture: Architecture
    vocabulary: Vocabulary
    weights: dict[str, Floats]
    text_vocabulary: Vocabulary | None = None  # None if there is no text encoder

    @property
    def preprocessing(self) -> PreprocessingConfig:
        """The preprocessing that this network's input forests need."""
        return get_preprocessing_config(self.architecture)

    def encode(self, forest: Forest, device: str = "cpu") -> Floats:
        """Return the vectors [programs, vector_dim], computed in batches of bounded size."""
        if not len(forest):
            return np.empty((0, self.architecture.vector_dim), np.float32)
        encode_batch = self._encode_on_cpu if device == "cpu" else move_to_gpu(self).encode
        # A whole-program tree is a single statement, so there the node count sets the cost.
        costs = forest.lengths * max(1, len(forest.label) / len(forest.statements))
        if costs.sum() <= _MAX_BATCH_COST[device]:
            return encode_batch(forest)
        vectors = np.empty((len(forest), self.architecture.vector_dim), np.float32)
        order = np.argsort(forest.lengths, kind="stable")
        for batch in split_by_cost(costs[order], _MAX_BATCH_COST[device]):
            vectors[order[batch]] = encode_batch(forest.select(order[batch]))
        return vectors

    def count_text_subtokens(self, texts: list[str]) -> Ragged:
        """Return the input of `encode_subtokens` for each of `texts`."""
        return count_subtokens(ProgramTexts.from_prose(texts), self.architecture.tokenizer)

    def encode_subtokens(self, subtoken_counts: Ragged) -> Floats:
        """Return the unit vectors [texts, vector_dim] of texts, with zeros in the tree part."""
        if self.text_vocabulary is None:
            raise AstvecError("this model cannot encode text: it was trained without --words")
        text_encoder = TEXT_ENCODERS[self.architecture.tokenizer]
        bags = text_encoder.build_bags(self.text_vocabulary, subtoken_counts)
        vectors = text_encoder.encode(NumpyBackend(), select_weights(self.weights, "words"), bags)
        return np.pad(vectors, ((0, 0), (self.architecture.tree_dim, 0)))

    def _encode_on_cpu(self, forest: Forest) -> Floats:
        batch = prepare_batch(forest, self.architecture, self.vocabulary, self.text_vocabulary)
        return encode_programs(NumpyBackend(), self.weights, batch, self.architecture)

    def to_torch(self) -> TorchEncoder:
        """Return a trainable copy. Raise `AstvecError` if PyTorch is not installed."""
        with require_extra("train", "this"):
            return TorchEncoder.from_encoder(self)


@lru_cache(maxsize=2)
def move_to_gpu(encoder: Encoder) -> TorchEncoder:
    """Return a cached copy of `encoder` on the GPU, in evaluation mode."""
    return encoder.to_torch().to(find_device("cuda")).eval()
