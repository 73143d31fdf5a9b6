"""The functions on which the text encoder is trained, as names, documentation and body labels."""

from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import loky
import numpy as np
from numpy.typing import NDArray

from astvec.features.subtokens import MAX_DOCUMENTATION_BYTES, ProgramTexts, split_subtokens
from astvec.features.words import split_documentation, split_prose
from astvec.syntax.batch import parse_batch
from astvec.syntax.documentation import find_documentation
from astvec.syntax.functions import find_functions
from astvec.syntax.tree import Tree
from astvec.utils.arrays import Indices
from astvec.utils.files import replace_atomically
from recipes.projects import Project, read_project, read_training_projects

MAX_PROJECT_BYTES = 5_000_000  # so that no project dominates its language
MIN_FUNCTION_NODES = 25  # smaller functions only forward a value
_MAX_LABEL_LENGTH = 120  # characters; `split_subtokens` reads no more


@dataclass
class FunctionCorpus:
    """The functions of each project. A row counts functions across all projects."""

    projects: list[ProgramTexts]

    @cached_property
    def project_ids(self) -> Indices:
        """The project of each row."""
        function_counts = [texts.program_count for texts in self.projects]
        return np.repeat(np.arange(len(self.projects)), function_counts)

    @cached_property
    def names(self) -> list[str]:
        """The words of each row's name, separated by spaces."""
        return [" ".join(split_subtokens(name)) for texts in self.projects for name in texts.names]

    @cached_property
    def summaries(self) -> list[str]:
        """The words of the first sentence of each row's documentation, separated by spaces."""
        return [
            " ".join(split_prose(split_documentation(documentation)[0]))
            for texts in self.projects
            for documentation in texts.documentation
        ]


def read_function_corpus(repositories_directory: Path, work_directory: Path) -> FunctionCorpus:
    """Return the functions of all training projects. Each is cached in `work_directory`."""
    cache_directory = work_directory / "functions"
    cache_directory.mkdir(parents=True, exist_ok=True)
    cache_project = partial(
        _cache_project,
        repositories_directory=repositories_directory,
        cache_directory=cache_directory,
    )
    with loky.ProcessPoolExecutor() as executor:
        paths = list(executor.map(cache_project, read_training_projects()))
    return FunctionCorpus(list(map(_load_project, paths)))


def _cache_project(project: Project, repositories_directory: Path, cache_directory: Path) -> Path:
    """Return the path of the project's .npz file, and write it if it is absent."""
    path = cache_directory / f"{project.name.replace('/', '+')}.npz"
    if path.exists():
        return path
    names: list[str] = []
    documentation: list[str] = []
    label_ids: dict[str, int] = {}

    def process_tree(_: list[int], tree: Tree) -> tuple[Indices, Indices]:
        functions = find_functions(tree, tree.depth == 1)
        rows = np.flatnonzero(tree.end[functions.nodes] - functions.nodes >= MIN_FUNCTION_NODES)
        nodes = functions.nodes[rows]
        names.extend(functions.names[row] for row in rows.tolist())
        documentation.extend(
            tree.text[start : min(stop, start + MAX_DOCUMENTATION_BYTES)].decode(errors="replace")
            for start, stop in find_documentation(tree, nodes, with_doc_nodes=True)
        )
        texts, text_ids = tree.leaf_texts
        annotations = tree.find_nodes(tree.grammar.language.type_annotations)
        is_body = (text_ids >= 0) & ~tree.mask_subtrees(annotations)
        is_body[functions.name_nodes[functions.name_nodes >= 0]] = False
        leaves = np.flatnonzero(is_body)
        programs, positions = tree.get_subtree_spans(nodes).find_contained(leaves)
        ids = [label_ids.setdefault(text[:_MAX_LABEL_LENGTH], len(label_ids)) for text in texts]
        body_labels = np.array(ids, np.int32)[text_ids[leaves[positions]]]
        return np.bincount(programs, minlength=len(nodes)), body_labels

    sources = list(read_project(project, repositories_directory, MAX_PROJECT_BYTES).values())
    parts = parse_batch(sources, process_tree, for_functions=True).results
    lengths, bodies = map(np.concatenate, zip(*parts, strict=True))
    with replace_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        np.savez(
            file,
            names=_pack_strings(names),
            docs=_pack_strings(documentation),
            labels=_pack_strings(list(label_ids)),
            lengths=lengths,
            bodies=bodies,
        )
    return path


def _load_project(path: Path) -> ProgramTexts:
    with np.load(path) as arrays:
        rows = np.arange(len(arrays["lengths"]))
        return ProgramTexts(
            program_count=len(rows),
            names=_unpack_strings(arrays["names"]),
            documentation=_unpack_strings(arrays["docs"]),
            labels=_unpack_strings(arrays["labels"]),
            functions=(rows, rows),
            body_labels=(np.repeat(rows, arrays["lengths"]), arrays["bodies"].astype(np.intp)),
        )


def _pack_strings(strings: list[str]) -> NDArray[np.uint8]:
    text = "".join(f"{string.replace('\0', ' ')}\0" for string in strings)
    return np.frombuffer(text.encode(), np.uint8)


def _unpack_strings(packed: NDArray[np.uint8]) -> list[str]:
    return packed.tobytes().decode().split("\0")[:-1]
