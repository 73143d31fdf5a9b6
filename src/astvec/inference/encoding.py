"""Encoding sources to vectors and sparse features, in this process or in workers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, islice, pairwise

import numpy as np

from astvec.features.characters import add_character_features
from astvec.features.forest import Forest, merge_forests
from astvec.features.programs import ProgramLocation, Programs, ProgramUnit, extract_programs
from astvec.features.sparse import SparseFeatures, concatenate_sparse_features
from astvec.inference.classification import has_character_features
from astvec.inference.similarity import Representations, apply_tfidf
from astvec.network.serialization import SavedModel
from astvec.parallel.pool import map_shards
from astvec.parallel.progress import show_progress
from astvec.sources.skipping import SkipLogger
from astvec.sources.source_file import SourceEntry, load_sources, split_into_shards
from astvec.utils.arrays import Floats, normalize_rows

GPU_SHARDS = 16  # merged into one batch for a GPU


@dataclass(frozen=True)
class EncodingRequest:
    """Which programs of a source to encode, and whether with their sparse features."""

    unit: ProgramUnit
    with_sparse_features: bool = False


@dataclass(frozen=True, eq=False)
class EncodedPrograms:
    """The encoded programs of some entries."""

    entries: Sequence[SourceEntry]
    locations: list[ProgramLocation]  # their source indices refer to `entries`
    vectors: Floats
    sparse_features: SparseFeatures
    skip_reasons: dict[int, str]
    unparsed_notices: dict[int, str]

    @property
    def notices(self) -> list[tuple[str, str]]:
        """The display name and the reason of each entry that was not completely read."""
        reasons = self.unparsed_notices | self.skip_reasons
        return [(self.entries[index].display_name, reason) for index, reason in reasons.items()]

    @property
    def representations(self) -> Representations:
        """The input of the similarity score."""
        languages = np.array([location.language for location in self.locations], str)
        return Representations(self.vectors, languages, self.sparse_features)


def encode_forests(model: SavedModel, forests: Sequence[Forest], device: str) -> list[Floats]:
    """Return the vectors of each of `forests`, which are computed as one batch."""
    vectors = model.encoder.encode(merge_forests(forests), device)
    if model.task == "similarity" and "distance/weights" not in model.fitted:
        vectors = normalize_rows(vectors)
    bounds = pairwise(accumulate(map(len, forests), initial=0))
    return [vectors[start:stop] for start, stop in bounds]


def encode_shard(
    shard: Sequence[SourceEntry], model: SavedModel, request: EncodingRequest
) -> EncodedPrograms:
    """Encode `shard` on the CPU. The result omits the entries, which the caller has."""
    programs = _extract_shard(shard, model, request)
    (vectors,) = encode_forests(model, [programs.forest], "cpu")
    return _attach_vectors((), programs, vectors)


def encode_entries(
    model: SavedModel,
    entries: Iterable[SourceEntry],
    request: EncodingRequest,
    jobs: int | None,
    device: str,
) -> Iterator[EncodedPrograms]:
    """Yield the encoded shards in order. With a GPU, workers parse and this process encodes."""
    if device == "cpu":
        task = partial(encode_shard, model=model, request=request)
        for shard, encoded in map_shards(task, split_into_shards(entries), jobs):
            yield replace(encoded, entries=shard)
        return
    results = map_shards(
        partial(_extract_shard, model=model, request=request), split_into_shards(entries), jobs
    )
    while batch := list(islice(results, GPU_SHARDS)):
        parts = encode_forests(model, [programs.forest for _, programs in batch], device)
        for (shard, programs), vectors in zip(batch, parts, strict=True):
            yield _attach_vectors(shard, programs, vectors)


def _attach_vectors(
    entries: Sequence[SourceEntry], programs: Programs, vectors: Floats
) -> EncodedPrograms:
    return EncodedPrograms(
        entries,
        programs.locations,
        vectors,
        programs.sparse_features,
        programs.skip_reasons,
        programs.unparsed_notices,
    )


def _extract_shard(
    shard: Sequence[SourceEntry], model: SavedModel, request: EncodingRequest
) -> Programs:
    sources = load_sources(shard)
    programs = extract_programs(
        sources, model.encoder.preprocessing, request.unit, request.with_sparse_features
    )
    if request.with_sparse_features and has_character_features(model.fitted):
        programs = add_character_features(programs, sources)
    return replace(programs, sparse_features=apply_tfidf(model.fitted, programs.sparse_features))


def concatenate_encoded(parts: Sequence[EncodedPrograms]) -> EncodedPrograms:
    """Return the programs of all `parts` in order."""
    if len(parts) == 1:
        return parts[0]
    entries: list[SourceEntry] = []
    locations, skip_reasons, unparsed_notices = [], dict[int, str](), dict[int, str]()
    for part in parts:
        locations += [
            ProgramLocation(location.source_index + len(entries), *location[1:])
            for location in part.locations
        ]
        skip_reasons |= {
            source + len(entries): reason for source, reason in part.skip_reasons.items()
        }
        unparsed_notices |= {
            source + len(entries): notice for source, notice in part.unparsed_notices.items()
        }
        entries += part.entries
    vectors = np.concatenate([part.vectors for part in parts])
    return EncodedPrograms(
        entries,
        locations,
        vectors,
        concatenate_sparse_features([part.sparse_features for part in parts]),
        skip_reasons,
        unparsed_notices,
    )


def report_progress(parts: Iterable[EncodedPrograms]) -> Iterator[EncodedPrograms]:
    """Yield `parts` while showing progress and logging what was not read."""
    with show_progress(None) as advance, SkipLogger() as skip_logger:
        for part in parts:
            advance(len(part.entries))
            for name, reason in part.notices:
                skip_logger.record(name, reason)
            yield part
