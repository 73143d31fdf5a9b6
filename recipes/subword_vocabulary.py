"""The subword vocabulary of the text encoder, learned by byte-pair encoding."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain

import numpy as np
lazy from tokenizers import Tokenizer, models, trainers

from astvec.features.subtokens import split_subtokens
from astvec.features.words import hash_word, split_prose
from astvec.network.vocabulary import Vocabulary
from recipes.text_encoder_data import FunctionCorpus

_MIN_PROJECT_COUNT = 3  # that have a whole word of the vocabulary


def learn_subwords(corpus: FunctionCorpus, english_words: Iterable[str], size: int) -> list[str]:
    """Return at most `size` subwords and words, in the order of their hashes.

    A word counts once per project, so that no project's jargon fills the vocabulary. A quarter of
    the entries are learned subwords. `english_words` cover queries in words that code rarely uses.
    """
    project_counts: Counter[str] = Counter()
    for texts in corpus.projects:
        project_counts.update(
            {
                *chain.from_iterable(map(split_subtokens, texts.names + texts.labels)),
                *chain.from_iterable(map(split_prose, texts.documentation)),
            }
        )
    ranked_words = sorted(project_counts, key=lambda word: (-project_counts[word], word))
    tokenizer = Tokenizer(models.BPE())
    tokenizer.train_from_iterator(
        (
            word
            for word in ranked_words
            if word.isascii() and word.isalpha()
            for _ in range(project_counts[word])
        ),
        trainers.BpeTrainer(vocab_size=size // 4, show_progress=False),
    )
    subwords = sorted(tokenizer.get_vocab(), key=tokenizer.token_to_id)
    frequent_words = [word for word in ranked_words if project_counts[word] >= _MIN_PROJECT_COUNT]
    entries = list(dict.fromkeys(chain(subwords, frequent_words, english_words)))[:size]
    entries_by_hash = {hash_word(entry): entry for entry in reversed(entries)}
    return [entries_by_hash[value] for value in sorted(entries_by_hash)]


def build_subword_vocabulary(subwords: list[str], bucket_count: int) -> Vocabulary:
    """Return the vocabulary whose rows are those of `subwords`, from `learn_subwords`."""
    return Vocabulary(np.array(list(map(hash_word, subwords)), np.uint64), bucket_count)
