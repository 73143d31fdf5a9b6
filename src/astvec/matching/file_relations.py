"""How two files are related: by their paths, and by the functions that both define."""

import re
from functools import lru_cache
from pathlib import PurePosixPath

import numpy as np

from astvec.features.subtokens import split_subtokens
from astvec.index.tables import Index
from astvec.syntax.fragments import FragmentKind
from astvec.utils.arrays import Indices, Mask

SHARED_MODULE_PATH = re.compile(r"(?i)util|helper|common|shared|support")
_PATH_PATTERNS = {
    "in_shared_module": SHARED_MODULE_PATH,
    # As in `open_windows.go`.
    "for_platform": re.compile(
        r"(?i)(?:^|[/_.-])(?:win(?:dows|32|64)?|unix|posix|linux|darwin|macos|osx|ios|android|apple"
        r"|\w*bsd|wasm\w*|wasi|jvm|native|js|browser|arm(?:64)?|amd64|x86|x64|other|stub)(?:main)?"
        r"[/_.-](?!$)"
    ),
    # Such files are often deployed or run alone, and cannot import each other.
    "is_standalone": re.compile(
        r"(?:^|/)(?:scripts?|tools?|docs?|templates?|hooks|bin|plugins|skills|migrations?)/"
    ),
}
_PATH_PARTS = ("file_name", "suffix", "first_file_word", "last_file_word")
_MAX_DISTANCE = 4  # in directories between a file and the common ancestor
_MAX_SHARED_NAME_COUNT = 30
_PATH_CACHE_SIZE = 1 << 16  # a scan classifies pairs from the same files in several rounds


def compare_files(
    index: Index, file_indices: Indices, have_same_name: Mask
) -> dict[str, np.ndarray]:
    """Return the features of the pairs of files `file_indices`, which is [2, pairs].

    `have_same_name` marks the pairs whose own functions share a name, which does not count.
    """
    distinct_indices, sides = np.unique(file_indices, return_inverse=True)
    paths = [index.files[i].entry.path for i in distinct_indices.tolist()]
    matches, parts, ancestors = (
        np.array(column)[sides] for column in zip(*map(_describe_path, paths), strict=True)
    )
    features = {"same_file": sides[0] == sides[1]}
    for name, is_match in zip(_PATH_PATTERNS, np.moveaxis(matches, 2, 0), strict=True):
        features[f"both_{name}"] = is_match.all(0)
        features[f"one_{name}"] = is_match[0] != is_match[1]
    for name, is_same in zip(_PATH_PARTS, (parts[0] == parts[1]).T, strict=True):
        features[f"same_{name}"] = is_same

    is_common = ancestors[0][:, :, None] == ancestors[1][:, None, :]
    distances = np.stack([(~is_common.any(axis)).cumprod(1).sum(1) for axis in (1, 2)])
    features["same_directory"] = distances.max(0) == 0
    features["min_directory_distance"] = distances.min(0)
    features["max_directory_distance"] = distances.max(0)
    return features | _compare_function_names(index, distinct_indices, sides, have_same_name)


@lru_cache(maxsize=_PATH_CACHE_SIZE)
def _describe_path(path: str) -> tuple[list[bool], list[int], list[int]]:
    """Return the matches of `_PATH_PATTERNS`, and hashes of `_PATH_PARTS` and of the ancestors."""
    *directories, name = path.split("/")
    words = split_subtokens(PurePosixPath(name).stem)
    ancestors = (directories[: max(len(directories) - up, 0)] for up in range(_MAX_DISTANCE))
    return (
        [bool(pattern.search(path)) for pattern in _PATH_PATTERNS.values()],
        list(map(hash, (name, name.rpartition(".")[2], words[:1], words[-1:]))),
        [hash(tuple(ancestor)) for ancestor in ancestors],
    )


def _compare_function_names(
    index: Index, file_indices: Indices, sides: Indices, have_same_name: Mask
) -> dict[str, np.ndarray]:
    """Measure whether two files define the same functions, as variants of one interface do."""
    function_ids = np.flatnonzero(index.fragments.kind == FragmentKind.FUNCTION)
    bounds = np.searchsorted(function_ids, index.fragment_offsets[[file_indices, file_indices + 1]])
    names = [
        set(map(index.names.__getitem__, function_ids[start:stop].tolist()))
        for start, stop in bounds.T.tolist()
    ]
    counts = np.array(list(map(len, names)))[sides]
    shared = np.array(
        [
            0 if left == right else len(names[left] & names[right])
            for left, right in sides.T.tolist()
        ]
    )
    shared = np.maximum(shared - have_same_name, 0)
    return {
        "shared_function_count": np.log1p(shared.clip(max=_MAX_SHARED_NAME_COUNT)),
        "min_shared_function_ratio": shared / (counts.max(0) + 1),
        "max_shared_function_ratio": shared / (counts.min(0) + 1),
    }
