"""Columnar tables as dataclasses of arrays, and their binary form in the cache."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np

from astvec.utils.arrays import Indices, Mask, compute_offsets


def column(dtype: Any, *shape: int) -> Any:
    """Declare a table field whose cells are stored with `dtype` and `shape`."""
    return field(metadata={"dtype": np.dtype((dtype, shape))})


@dataclass(frozen=True, eq=False)
class ColumnTable:
    """A table in which every field is a `column` with the same number of rows."""

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    @classmethod
    def zeros(cls, row_count: int) -> Self:
        """Return a table of `row_count` rows of zeros."""
        return cls(*(np.zeros(row_count, spec.metadata["dtype"]) for spec in fields(cls)))

    def take(self, rows: Indices | Mask | slice) -> Self:
        """Return a table of the selected rows."""
        return type(self)(*(getattr(self, spec.name)[rows] for spec in fields(self)))

    def serialize(self, offsets: Indices) -> Iterator[bytes]:
        """Yield the bytes of each range of rows between two `offsets`, column after column."""
        columns = [
            np.ascontiguousarray(getattr(self, spec.name), spec.metadata["dtype"].base)
            for spec in fields(self)
        ]
        for start, stop in pairwise(offsets.tolist()):
            yield b"".join([values[start:stop].tobytes() for values in columns])

    @classmethod
    def deserialize(cls, parts: Sequence[memoryview]) -> tuple[Self, Indices]:
        """Return one table from the results of `serialize`, and the row offsets of the parts."""
        dtypes = [spec.metadata["dtype"] for spec in fields(cls)]
        byte_offsets = list(accumulate((dtype.itemsize for dtype in dtypes), initial=0))
        row_counts = [len(part) // byte_offsets[-1] for part in parts]
        columns = []
        for dtype, (start, stop) in zip(dtypes, pairwise(byte_offsets), strict=True):
            chunks = [
                part[start * row_count : stop * row_count]
                for part, row_count in zip(parts, row_counts, strict=True)
            ]
            columns.append(np.frombuffer(b"".join(chunks), dtype))
        return cls(*columns), compute_offsets(np.array(row_counts, np.intp))


def pack_sections(sections: Sequence[bytes]) -> bytes:
    """Return the sections behind a header of 32-bit integers: their count, then their sizes."""
    return b"".join([array("I", [len(sections), *map(len, sections)]), *sections])


def unpack_sections(packed: bytes) -> list[memoryview]:
    """Return the sections of a result of `pack_sections`, without copying them."""
    view = memoryview(packed)
    header_size = 4 + 4 * view[:4].cast("I")[0]
    offsets = accumulate(view[4:header_size].cast("I"), initial=header_size)
    return [view[start:stop] for start, stop in pairwise(offsets)]
