"""A definition index with the statistics that ranking needs and that no query changes."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from astvec.errors import AstvecError
from astvec.index.definition_tables import DefinitionCategory, DefinitionIndex
from astvec.index.terms import extract_term_rows
from astvec.utils.arrays import Floats, Indices, Mask, Ragged, expand_row_indices, normalize_rows
from astvec.utils.paths import remove_common_directory

_PACKAGE_FILE_STEMS = ("__init__", "index", "init", "lib", "mod")
_SHIM_PATH = re.compile(
    r"(?:^|[/_.-])(?:compat|legacy|deprecated|shims?|polyfills?|v\d)[/_.-]|\.d\.ts$", re.IGNORECASE
)


class Module(NamedTuple):
    """What the path of a file says about it."""

    name: str  # the file's stem, or the directory of a file such as `__init__.py`
    directory: str  # below the directory that all files share
    is_package_file: bool
    is_shim: bool  # it keeps an old interface working, or only declares one


@dataclass(frozen=True, eq=False)
class Corpus:
    """The searched definitions. Its modules are the files that have any."""

    index: DefinitionIndex
    modules: list[Module]
    module_offsets: Indices  # [modules + 1] into the definitions
    definition_module: Indices  # [definitions]
    is_file: Mask  # [definitions]
    module_name_terms: Ragged
    relative_lengths: Floats  # [fields, definitions] to the mean of the files, or of the others
    centroid: Floats  # of the modules' vectors

    @property
    def module_ids(self) -> Indices:
        """The definition id of each module."""
        return self.module_offsets[:-1]

    def get_name(self, definition_id: int) -> str:
        """Return the name of a definition, which for a file is that of its module."""
        if self.is_file[definition_id]:
            return self.modules[self.definition_module[definition_id]].name
        return self.index.names[definition_id]


def build_corpus(index: DefinitionIndex) -> Corpus:
    """Return the corpus of `index`, or raise `AstvecError` if that is empty."""
    definitions = index.definitions
    if not len(definitions):
        raise AstvecError("found no functions to search")
    is_file = definitions.category == DefinitionCategory.FILE
    module_ids = np.flatnonzero(is_file)
    module_offsets = np.append(module_ids, len(definitions))
    paths = [index.files[file].entry.path for file in index.definition_file[module_ids].tolist()]
    modules = list(map(_parse_module_path, remove_common_directory(paths)))

    lengths = definitions.term_counts.T.astype(np.float32, order="C")
    for is_selected in (is_file, ~is_file):
        mean_lengths = lengths @ is_selected / max(int(is_selected.sum()), 1)
        np.divide(lengths, mean_lengths[:, None] + 1, out=lengths, where=is_selected)
    return Corpus(
        index=index,
        modules=modules,
        module_offsets=module_offsets,
        definition_module=expand_row_indices(module_offsets),
        is_file=is_file,
        module_name_terms=extract_term_rows([module.name for module in modules]),
        relative_lengths=lengths,
        centroid=normalize_rows(index.take_vectors(module_ids).sum(0, keepdims=True))[0],
    )


def _parse_module_path(path: str) -> Module:
    directory, _, file_name = path.rpartition("/")
    name = file_name.rpartition(".")[0] or file_name
    is_package_file = name in _PACKAGE_FILE_STEMS
    if is_package_file and directory:
        directory, _, name = directory.rpartition("/")
    return Module(name, directory, is_package_file, bool(_SHIM_PATH.search(path)))
