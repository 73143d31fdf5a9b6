"""The two teachers of the text encoder: one embeds sentences, and the other single words."""

import json
from functools import cache
from itertools import batched
from pathlib import Path

import numpy as np
import safetensors.numpy
lazy import torch
lazy from huggingface_hub import hf_hub_download
lazy from tokenizers import Tokenizer
lazy from transformers import AutoModel, AutoTokenizer

from astvec.utils.arrays import Floats, normalize_rows
from recipes.text_encoder_data import FunctionCorpus

TEACHER_MODEL_NAME = "ibm-granite/granite-embedding-small-english-r2"
WORD_TEACHER_MODEL_NAME = "minishlab/potion-base-8M"
_TEXTS_PER_FILE = 4096
_TEXTS_PER_BATCH = 32
_MAX_TOKEN_COUNT = 28
_SUMMARY_WORD_COUNTS = range(4, 21)


class WordTeacher:
    """A static embedding model of general English."""

    def __init__(self, tokenizer: Tokenizer, table: Floats) -> None:
        self.tokenizer = tokenizer
        self.table = table

    def list_words(self) -> list[str]:
        """Return its whole English words, the most frequent first."""
        tokens = sorted(self.tokenizer.get_vocab(), key=self.tokenizer.token_to_id)
        return [token for token in tokens if token.isascii() and token.isalpha()]

    def encode_words(self, words: list[str]) -> Floats:
        """Return a unit vector for each of `words`."""
        encodings = self.tokenizer.encode_batch(words, add_special_tokens=False)
        return normalize_rows(np.array([self.table[encoding.ids].sum(0) for encoding in encodings]))


def load_word_teacher() -> WordTeacher:
    """Download the word teacher."""
    return WordTeacher(
        Tokenizer.from_file(hf_hub_download(WORD_TEACHER_MODEL_NAME, "tokenizer.json")),
        safetensors.numpy.load_file(hf_hub_download(WORD_TEACHER_MODEL_NAME, "model.safetensors"))[
            "embeddings"
        ],
    )


def distill_summaries(
    corpus: FunctionCorpus, max_count: int, cache_directory: Path
) -> tuple[list[str], Floats]:
    """Return a sample of the summaries, and the teacher's vectors. Both are cached in chunks."""
    cache_directory.mkdir(parents=True, exist_ok=True)
    texts_path = cache_directory / "texts.json"
    if not texts_path.exists():
        texts_path.write_text(json.dumps(_rank_summaries(corpus)))
    texts = json.loads(texts_path.read_text())[:max_count]
    chunks = []
    for start in range(0, len(texts), _TEXTS_PER_FILE):
        path = cache_directory / f"{start}.npy"
        if not path.exists():
            np.save(path, _encode_texts(texts[start : start + _TEXTS_PER_FILE]).astype(np.float16))
        chunks.append(np.load(path))
    return texts, np.concatenate(chunks).astype(np.float32)


def _rank_summaries(corpus: FunctionCorpus) -> list[str]:
    """Shuffle one summary per name and project, favoring short ones and small projects."""
    summaries_by_name: list[dict[str, str]] = [{} for _ in corpus.projects]
    rows = zip(corpus.project_ids, corpus.names, corpus.summaries, strict=True)
    for project_id, name, summary in rows:
        if len(summary.split()) in _SUMMARY_WORD_COUNTS:
            summaries_by_name[project_id].setdefault(name, summary)
    rng = np.random.default_rng(0)
    keys: dict[str, float] = {}
    for summaries in summaries_by_name:
        for summary in summaries.values():
            cost = len(summaries) ** 0.4 * (len(summary.split()) + 4)
            keys.setdefault(summary, rng.random() * cost)
    return sorted(keys, key=keys.__getitem__)


@cache
def _load_teacher() -> tuple[torch.nn.Module, AutoTokenizer]:
    """Return the sentence teacher in int8, and its tokenizer."""
    teacher = torch.ao.quantization.quantize_dynamic(
        AutoModel.from_pretrained(TEACHER_MODEL_NAME, dtype=torch.float32).eval(),
        {torch.nn.Linear: torch.ao.quantization.per_channel_dynamic_qconfig},
    )
    return teacher, AutoTokenizer.from_pretrained(TEACHER_MODEL_NAME)


def _encode_texts(texts: list[str]) -> Floats:
    """Run the teacher on batches of equal length, which need no padding."""
    teacher, tokenizer = _load_teacher()
    token_ids = tokenizer(texts, truncation=True, max_length=_MAX_TOKEN_COUNT)["input_ids"]
    lengths = np.array(list(map(len, token_ids)))
    vectors = np.zeros((len(texts), teacher.config.hidden_size), np.float32)
    for length in np.unique(lengths):
        for rows in batched(np.flatnonzero(lengths == length), _TEXTS_PER_BATCH, strict=False):
            with torch.inference_mode():
                output = teacher(input_ids=torch.tensor([token_ids[row] for row in rows]))
            vectors[list(rows)] = output.last_hidden_state[:, 0].numpy()
    return normalize_rows(vectors)
