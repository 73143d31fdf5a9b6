"""Train the subword text encoder, and put it into the bundled model. An interrupted run resumes.

Its embeddings start from those of the base model's stem encoder.
"""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from sklearn.linear_model import Ridge
from torch import Tensor, nn
from torch.nn import functional

from astvec.features.statements import PreprocessingConfig
from astvec.features.subtokens import hash_stem
from astvec.model import BUNDLED_MODEL_DIRECTORY
from astvec.network.backends.torch import TorchBackend
from astvec.network.encoder import Encoder
from astvec.network.serialization import load_model, save_model
from astvec.network.subword_encoder import encode_tokens
from astvec.network.vocabulary import Vocabulary
from astvec.utils.arrays import Floats, Ragged, split_by_cost
from astvec.utils.files import write_atomically
from recipes.arguments import create_parser
from recipes.datasets import read_solutions
from recipes.distillation import distill_summaries, load_word_teacher
from recipes.positive_pairs import read_helper_pairs
from recipes.pretraining_data import get_subtoken_counts, parse_programs
from recipes.subword_vocabulary import build_subword_vocabulary, learn_subwords
from recipes.text_encoder_batches import Batch, BatchSampler
from recipes.text_encoder_data import read_function_corpus
from recipes.text_encoder_examples import Examples, build_examples

_BACKEND = TorchBackend()
_PREPROCESSING = PreprocessingConfig(hide_types=True, with_subtokens=True, tokenizer="subwords")
_TOKENS_PER_BLOCK = 200_000
_ROLE_DIM = 6  # the dimensions in which a target starts with the opposite sign
# Most views hide a field, so training would not learn the gains that suit whole functions.
_FIELD_GAINS = 0.75, 1.05, 0.65, 1.25


@dataclass(frozen=True)
class TextEncoderConfig:
    """The hyperparameters. The defaults were chosen on the fitting and validation rewrites."""

    vocabulary_size: int = 48_000  # with the buckets, the most that keep the model under 25 MB
    bucket_count: int = 2048
    distilled_summary_count: int = 57_344
    round_count: int = 1  # each mines hard negatives anew, and ends with a checkpoint
    steps_per_round: int = 400  # four times as many lower the accuracy on descriptions
    embedding_learning_rate: float = 0.006
    learning_rate: float = 0.001  # of the other weights
    temperature: float = 0.06
    teacher_temperature: float = 0.08
    distillation_weight: float = 0.5
    # The pairs of each kind in a step. A kind's weight in the loss is proportional to its count.
    description_count: int = 384
    foreign_description_count: int = 192
    rewrite_count: int = 256
    solution_count: int = 64
    helper_count: int = 160
    conversion_count: int = 48
    distilled_count: int = 192


class TextEncoderModule(nn.Module):
    """The weights in training. An embedding is the sum of three terms, which `export` adds up.

    One is the word's own, one is shared by the words of its stem, and one is a linear map of the
    word teacher's vector. The last two move the words that training rarely or never sees.
    """

    def __init__(
        self, base: Encoder, subwords: list[str], word_vectors: Floats, bucket_count: int
    ) -> None:
        super().__init__()
        assert base.text_vocabulary is not None
        stems = np.array(list(map(hash_stem, subwords)), np.uint64)
        base_rows = base.text_vocabulary.lookup_rows(stems)
        table = base.weights["words/embedding"][base_rows].astype(np.float32)
        # A word whose stem the base model lacks keeps half of its hash bucket, as its identity.
        is_known = base_rows < len(base.text_vocabulary.feature_hashes)
        predictions = Ridge().fit(word_vectors[is_known], table[is_known]).predict(word_vectors)
        table[~is_known] = table[~is_known] / 2 + predictions[~is_known] * 2
        dim = table.shape[1]
        buckets = torch.randn(bucket_count, dim) * float(table.std()) / 2

        self.stem_ids = torch.from_numpy(
            np.unique(np.append(stems, np.zeros(bucket_count, np.uint64)), return_inverse=True)[1]
        )
        self.word_vectors = functional.pad(torch.from_numpy(word_vectors), (0, 0, 0, bucket_count))
        self.word_table = nn.Parameter(torch.cat([torch.from_numpy(table), buckets]))
        self.stem_table = nn.Parameter(torch.zeros(int(self.stem_ids.max()) + 1, dim))
        self.word_projection = nn.Parameter(torch.zeros(word_vectors.shape[1], dim))
        self.weights = nn.ParameterDict(
            {
                "target_gain": torch.where(torch.arange(dim) < _ROLE_DIM, -1.0, 1.0),
                "field_gain": torch.tensor(_FIELD_GAINS),
                "floor_gain": torch.full((len(_FIELD_GAINS),), float(table.std()) * dim**0.5),
            }
        )
        self.weights["field_gain"].requires_grad_(False)

    def compute_embeddings(self, rows: Tensor) -> Tensor:
        """Return the embeddings of `rows`. The gradients of the two tables are sparse."""
        return (
            functional.embedding(rows, self.word_table, sparse=True)
            + functional.embedding(self.stem_ids[rows], self.stem_table, sparse=True)
            + self.word_vectors[rows] @ self.word_projection
        )

    def forward(self, tokens: Ragged) -> Tensor:
        """Return the vector of each row of `tokens`."""
        is_used = np.bincount(tokens.values["row"]) > 0
        values = tokens.values.copy()
        values["row"] = (np.cumsum(is_used) - 1)[values["row"]]
        table = self.compute_embeddings(torch.from_numpy(np.flatnonzero(is_used)))
        weights = dict(self.weights.items()) | {"embedding": table}
        return encode_tokens(_BACKEND, weights, Ragged(tokens.offsets, values))

    @torch.no_grad()
    def encode_functions(self, examples: Examples) -> Floats:
        """Return the vectors of the corpus's functions."""
        lengths = examples.tokens.lengths[: len(examples.project_ids)]
        blocks = split_by_cost(lengths, _TOKENS_PER_BLOCK)
        return torch.cat([self(examples.tokens.take(rows)) for rows in blocks]).numpy()

    @torch.no_grad()
    def export(self) -> dict[str, Floats]:
        """Return the weights of the subword encoder."""
        table = self.compute_embeddings(torch.arange(len(self.word_table)))
        weights = dict(self.weights.items()) | {"embedding": table}
        return {name: weight.numpy(force=True).copy() for name, weight in weights.items()}


def compute_loss(
    module: TextEncoderModule, sampler: BatchSampler, config: TextEncoderConfig
) -> Tensor:
    """Return the InfoNCE loss of one batch of each kind, plus the distillation loss."""
    batches = [
        sampler.sample_descriptions(config.description_count),
        sampler.sample_foreign_descriptions(config.foreign_description_count),
        sampler.sample_rewrites(config.rewrite_count),
        sampler.sample_solutions(config.solution_count),
        sampler.sample_helpers(config.helper_count),
        sampler.sample_conversions(config.conversion_count),
    ]
    distilled, teacher_cosines = sampler.sample_teacher_clusters(config.distilled_count)
    views = [part for batch in (*batches, distilled) for part in (batch.queries, batch.targets)]
    vectors = module(Ragged.concatenate(views)).split(list(map(len, views)))
    *logits, student_logits = (
        queries @ targets.T / config.temperature
        for queries, targets in zip(vectors[::2], vectors[1::2], strict=True)
    )
    losses = list(map(_compute_info_nce, batches, logits, strict=True))

    # A summary should rank the other functions as the teacher ranks their summaries.
    is_self = torch.eye(len(student_logits), dtype=torch.bool)
    teacher_logits = torch.from_numpy(teacher_cosines) / config.teacher_temperature
    distillation_loss = functional.cross_entropy(
        student_logits.masked_fill(is_self, -100),
        teacher_logits.masked_fill(is_self, -100).softmax(1),
    )
    return torch.cat(losses).mean() + config.distillation_weight * distillation_loss


def _compute_info_nce(batch: Batch, logits: Tensor) -> Tensor:
    if batch.is_ignored is not None:
        logits = logits.masked_fill(torch.from_numpy(batch.is_ignored), -100)
    return functional.cross_entropy(logits, torch.arange(len(logits)), reduction="none")


def train_module(
    module: TextEncoderModule, examples: Examples, config: TextEncoderConfig, checkpoint_path: Path
) -> None:
    """Train with Adam and a linearly decaying learning rate, from the checkpoint if it matches."""
    optimizers = [
        torch.optim.SparseAdam(
            [module.word_table, module.stem_table], config.embedding_learning_rate
        ),
        torch.optim.Adam([module.word_projection], config.embedding_learning_rate),
        torch.optim.Adam(module.weights.values(), config.learning_rate),
    ]
    for round_index in range(_load_checkpoint(module, config, checkpoint_path), config.round_count):
        rng = np.random.default_rng(round_index)
        sampler = BatchSampler(examples, module.encode_functions(examples), rng)
        losses = []
        for step in range(config.steps_per_round):
            progress = (round_index + step / config.steps_per_round) / config.round_count
            loss = compute_loss(module, sampler, config)
            loss.backward()
            for optimizer in optimizers:
                optimizer.param_groups[0]["lr"] = optimizer.defaults["lr"] * (1 - progress)
                optimizer.step()
                optimizer.zero_grad()
            losses.append(loss.item())
        print(f"round {round_index + 1}: loss {np.mean(losses):.3f}", flush=True)
        metadata = {"config": json.dumps(asdict(config)), "round": str(round_index + 1)}
        write_atomically(checkpoint_path, safetensors.torch.save(module.state_dict(), metadata))


def _load_checkpoint(module: TextEncoderModule, config: TextEncoderConfig, path: Path) -> int:
    """Load the weights and return the next round, or return 0 if no checkpoint has `config`.

    Adam's moments are not stored, since it recovers them in a few steps.
    """
    if not path.exists():
        return 0
    with safetensors.safe_open(path, "pt") as file:
        metadata = file.metadata()
    if metadata.get("config") != json.dumps(asdict(config)):
        return 0
    module.load_state_dict(safetensors.torch.load_file(path))
    return int(metadata["round"])


def replace_text_encoder(
    encoder: Encoder, weights: dict[str, Floats], vocabulary: Vocabulary
) -> Encoder:
    """Return the tree encoder of `encoder`, combined with a subword encoder."""
    return replace(
        encoder,
        architecture=replace(encoder.architecture, tokenizer="subwords"),
        weights=encoder.weights | {f"words/{name}": weight for name, weight in weights.items()},
        text_vocabulary=vocabulary,
    )


def prepare_training(
    corpus_directory: Path,
    repositories_directory: Path,
    work_directory: Path,
    config: TextEncoderConfig,
) -> tuple[list[str], Floats, Examples]:
    """Return the subwords, the word teacher's vectors of them, and the training examples."""
    corpus = read_function_corpus(repositories_directory, work_directory)
    word_teacher = load_word_teacher()
    subwords = learn_subwords(corpus, word_teacher.list_words(), config.vocabulary_size)
    solutions = read_solutions(corpus_directory, "train")
    parsed = parse_programs(solutions, _PREPROCESSING)
    subtoken_counts = [get_subtoken_counts(parsed.forest)]
    labels = [solutions[index].label for index in parsed.indices]
    # Two duplicated helpers count as the solutions of one problem.
    for functions, pairs in read_helper_pairs(_PREPROCESSING, repositories_directory):
        subtoken_counts.append(get_subtoken_counts(functions.forest).take(pairs.ravel()))
        labels += [f"helper {len(labels) + index // 2 * 2}" for index in range(pairs.size)]
    examples = build_examples(
        corpus,
        build_subword_vocabulary(subwords, config.bucket_count),
        Ragged.concatenate(subtoken_counts),
        labels,
        distill_summaries(corpus, config.distilled_summary_count, work_directory / "teacher"),
    )
    return subwords, word_teacher.encode_words(subwords), examples


def main() -> None:
    """Replace the bundled model by the base model with a newly trained text encoder."""
    options = create_parser(__doc__, "base", "corpus", "repositories", "work").parse_args()
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    config = TextEncoderConfig()
    base = load_model(options.base)
    subwords, word_vectors, examples = prepare_training(
        options.corpus, options.repositories, options.work, config
    )
    module = TextEncoderModule(base.encoder, subwords, word_vectors, config.bucket_count)
    train_module(module, examples, config, options.work / "subwords.safetensors")
    vocabulary = build_subword_vocabulary(subwords, config.bucket_count)
    model = replace(
        base,
        encoder=replace_text_encoder(base.encoder, module.export(), vocabulary),
        training=base.training | {"subwords": asdict(config)},
    )
    save_model(model, BUNDLED_MODEL_DIRECTORY, half=True)


if __name__ == "__main__":
    main()
