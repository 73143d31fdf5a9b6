"""A parsed data set: a forest, and the labeled programs or pairs to train on or to evaluate."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from astvec.datasets.labeled import Dataset, Label, Pairs
from astvec.errors import AstvecError
from astvec.features.characters import add_character_features
from astvec.features.forest import Forest, merge_forests
from astvec.features.programs import Programs, extract_programs
from astvec.features.sparse import SparseFeatures, concatenate_sparse_features
from astvec.features.statements import PreprocessingConfig
from astvec.parallel.pool import map_shards
from astvec.sources.skipping import SkipLogger
from astvec.sources.source_file import SourceEntry, load_sources, split_into_shards
from astvec.utils.arrays import Digests, Indices, Mask
from astvec.utils.hashing import mix_bits


@dataclass(frozen=True, eq=False)
class Examples:
    """Programs with their classes, or pairs of programs with whether they are clones."""

    forest: Forest
    entries: list[SourceEntry]  # of the forest's programs
    sparse_features: SparseFeatures  # of the forest's programs
    programs: Indices  # [examples, 1 or 2]
    # Into `classes`. For pairs, 1 or 0. For multi-label data, [examples, classes] of 1 or 0.
    labels: Indices
    classes: list[str]  # empty for pairs
    splits: NDArray[np.str_]  # all '' where the data has no split
    keys: Digests  # equal for copies, whatever their comments, layout and declared names
    text_keys: Digests  # equal for texts that differ only in white space; for format 1 models

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def are_pairs(self) -> bool:
        """Whether each example is a pair of programs."""
        return bool(self.programs.shape[1] == 2)

    @property
    def is_multilabel(self) -> bool:
        """Whether an example may have any number of classes."""
        return self.labels.ndim == 2

    @property
    def class_sizes(self) -> Indices:
        """The number of examples of each class."""
        if self.is_multilabel:
            return self.labels.sum(axis=0)
        return np.bincount(self.labels, minlength=len(self.classes))

    @property
    def languages(self) -> list[str]:
        """The sorted names of the programs' languages."""
        return sorted({entry.language or "" for entry in self.entries})

    def subset(self, selection: Indices | Mask) -> Examples:
        """Return the selected examples, with only the programs that they use."""
        used, programs = np.unique(self.programs[selection], return_inverse=True)
        return replace(
            self,
            forest=self.forest.select(used),
            entries=[self.entries[index] for index in used.tolist()],
            sparse_features={name: rows.take(used) for name, rows in self.sparse_features.items()},
            programs=programs.reshape(-1, self.programs.shape[1]),
            labels=self.labels[selection],
            splits=self.splits[selection],
            keys=self.keys[selection],
            text_keys=self.text_keys[selection],
        )


def read_examples(
    dataset: Dataset,
    pairs: Pairs | None,
    preprocessing: PreprocessingConfig,
    jobs: int | None,
    with_sparse_features: bool = False,
    with_characters: bool = False,
    only_split: str = "",
) -> Examples:
    """Parse a data set.

    Sources that cannot be parsed are logged and dropped with their pairs.
    """
    if pairs:
        rows, labels = np.array(pairs.rows), np.array(pairs.labels, np.intp)
        splits, classes = pairs.splits, list[str]()
    else:
        classes, labels = _encode_labels(dataset.labels)
        rows, splits = np.arange(len(labels))[:, None], dataset.splits

    row_splits = np.array(splits, "U5")
    if only_split and splits[0]:
        if not (is_selected := row_splits == only_split).any():
            raise AstvecError(f"no {'pair' if pairs else 'row'} has the split {only_split!r}")
        rows, labels, row_splits = rows[is_selected], labels[is_selected], row_splits[is_selected]

    required_rows = np.unique(rows)
    parts, entries, digests, is_parsed = [], [], [], []
    task = partial(
        _read_shard,
        preprocessing=preprocessing,
        with_sparse_features=with_sparse_features,
        with_characters=with_characters,
    )
    shards = split_into_shards(dataset.entries[row] for row in required_rows.tolist())
    with SkipLogger() as skips:
        for shard, (programs, shard_digests) in map_shards(task, shards, jobs):
            for index, reason in (programs.unparsed_notices | programs.skip_reasons).items():
                skips.record(shard[index].display_name, reason)
            parts.append(programs)
            entries += [
                shard[location.source_index]._replace(language=location.language)
                for location in programs.locations
            ]
            digests.append(shard_digests)
            is_parsed += [index not in programs.skip_reasons for index in range(len(shard))]
    program_indices = np.full(len(dataset.entries), -1)
    program_indices[required_rows[is_parsed]] = np.arange(len(entries))
    is_complete = (program_indices[rows] >= 0).all(axis=1)
    if not is_complete.any():
        raise AstvecError("the data holds no program that can be read")
    example_programs = program_indices[rows[is_complete]]
    keys, text_keys = mix_bits(np.concatenate(digests))[example_programs].sum(axis=1).T
    return Examples(
        merge_forests([part.forest for part in parts]),
        entries,
        concatenate_sparse_features([part.sparse_features for part in parts]),
        example_programs,
        labels[is_complete].astype(np.intp),
        classes,
        row_splits[is_complete],
        keys,
        text_keys,
    )


def _encode_labels(labels: list[Label]) -> tuple[list[str], Indices]:
    """Return `Examples.classes` and `Examples.labels`. One list makes the data multi-label."""
    rows = [(label,) if isinstance(label, str) else label for label in labels]
    classes = sorted(set().union(*rows), key=lambda name: (len(name) * name.isdigit(), name))
    class_indices = {name: index for index, name in enumerate(classes)}
    if all(isinstance(label, str) for label in labels):
        return classes, np.array([class_indices[name] for (name,) in rows])
    indicators = np.zeros((len(rows), len(classes)), np.intp)
    for row_indicators, names in zip(indicators, rows, strict=True):
        row_indicators[[class_indices[name] for name in names]] = 1
    return classes, indicators


def _read_shard(
    shard: list[SourceEntry],
    preprocessing: PreprocessingConfig,
    with_sparse_features: bool,
    with_characters: bool,
) -> tuple[Programs, Digests]:
    """Return the programs, and [programs, 2] hashes of their renamed tokens and of their texts."""
    sources = load_sources(shard)
    programs = extract_programs(
        sources, preprocessing, "file", with_sparse_features, with_hashes=True
    )
    if with_characters:
        programs = add_character_features(programs, sources)
    texts = [sources[location.source_index].text for location in programs.locations]
    spaceless = ["".join(text.split()).encode(errors="replace") for text in texts]
    digests = [programs.renamed_hashes[location.source_index] for location in programs.locations]
    return programs, np.array([digests, list(map(xxh3_64_intdigest, spaceless))], np.uint64).T
