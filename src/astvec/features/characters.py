"""Character 4-grams of the source text, a sparse feature set of classifiers trained on few rows.

They keep what the other sets drop: case, punctuation, type annotations and inner comments.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from astvec.features.programs import Programs
from astvec.features.sparse import count_features
from astvec.syntax.batch import Source
from astvec.utils.arrays import Ragged, compute_offsets, expand_row_indices

CHARACTER_FEATURE_NAME = "characters"


def count_character_ngrams(texts: Sequence[str]) -> Ragged:
    """Count the 4-grams of the UTF-8 bytes of each word, padded with a space on either side.

    A 4-gram is its own feature, as a 32-bit integer. Words are separated by white space.
    """
    # The double space at each end keeps a 4-gram from spanning two texts.
    padded = [f"  {' '.join(text.split())}  ".encode(errors="replace") for text in texts]
    data = np.frombuffer(b"".join(padded), np.uint8).astype(np.uint32)
    rows = expand_row_indices(compute_offsets(np.array(list(map(len, padded)), np.intp)))
    ngrams = data[:-3] << 24 | data[1:-2] << 16 | data[2:-1] << 8 | data[3:]
    is_in_word = (data[1:-2] != ord(" ")) & (data[2:-1] != ord(" "))
    return count_features(len(texts), rows[:-3][is_in_word], ngrams[is_in_word])


def add_character_features(programs: Programs, sources: Sequence[Source]) -> Programs:
    """Return whole-file `programs` with the 4-grams of their `sources` as a sparse feature set."""
    texts = [sources[location.source_index].text for location in programs.locations]
    counts = {CHARACTER_FEATURE_NAME: count_character_ngrams(texts)}
    return replace(programs, sparse_features=programs.sparse_features | counts)
